//! Reviewers and agents report their experience of an actor.

use credence_protocol::api::Receipt;
use credence_protocol::standing::{Experience, Report, TrustCause};
use credence_protocol::{Actor, EventKind, Hasher, Invalid, Name, Refusal, RefusalCode, Role, codec};
use credence_store::View;

use super::trust::{RECORDS, Truster};
use super::{StandingEvent, Table, Writer};
use crate::fault::Fault;
use crate::registry::{Registry, Signer};
use crate::tables::Keys;

impl Writer<'_> {
    pub(crate) fn report(&mut self, signer: &Signer, report: Report) -> Result<Receipt, Fault> {
        let is_review = matches!(report.experience, Experience::Review { .. });
        let by = signer.holding(if is_review { Role::Reviewer } else { Role::Agent })?;
        let seen = Hasher::new("credence report v1").bytes(&by.name).bytes(codec::encode(&report)).finish();
        if self.store.get(&Table::Reports.at(seen))?.is_some() {
            return Ok(Receipt::Done);
        }
        let (about, now) = (scored(self.registry, &report.about)?, self.now());
        Refusal::unless(
            about.name != by.name && !(is_review && about.owner == by.owner),
            RefusalCode::Forbidden,
            || format!("{} cannot vouch for itself, or review an actor with the same owner", by.name),
        )?;
        if let Some(used) = self.registry.check_rate(&self.store, by, now)? {
            self.state.events.tell(StandingEvent::RateUsed(used));
        }
        match &report.experience {
            Experience::Rapport { good, stakes } => {
                self.state.account_mut(&by.name).rapport_with(&report.about).interact(*good, *stakes, now);
            }
            Experience::Review { domain, cause } | Experience::Trust { domain, cause } => {
                Invalid::unless(!matches!(cause, TrustCause::Bootstrap | TrustCause::Correction), || {
                    format!("only admins cause a {cause}: report what happened, or an adjustment")
                })?;
                Invalid::unless(!cause.is_about_hives(), || format!("only a peer hive can cause a {cause}"))?;
                let (truster, domain) =
                    (if is_review { Truster::Hive } else { Truster::Agent(&by.name) }, domain.lower_case());
                let has_room = is_review
                    || self.state.account(&by.name).trusts < RECORDS
                    || self.state.trust_record(&self.store, truster, &report.about, &domain)?.is_some();
                Refusal::unless(has_room, RefusalCode::Conflict, || {
                    format!("{} already keeps {RECORDS} trust records: report in a domain that it has", by.name)
                })?;
                self.trust_mut(truster, &report.about, &domain)?.observe(*cause, Some(by.name.clone()), now);
            }
        }
        self.store.put(Table::Reports.at(seen), &());
        self.log.record(EventKind::Reported {
            by: by.name.clone(),
            about: report.about,
            experience: report.experience,
        });
        Ok(Receipt::Done)
    }
}

pub(super) fn is_scored(actor: &Actor) -> bool {
    actor.roles.contains(&Role::Agent) || actor.roles.contains(&Role::Validator)
}

/// People are sources of authority, and are not scored.
pub(super) fn scored<'a>(registry: &'a Registry, name: &Name) -> Result<&'a Actor, Refusal> {
    let actor = registry.directory().by_name(name).filter(|actor| is_scored(actor));
    actor.map(AsRef::as_ref).ok_or_else(|| {
        Refusal::new(RefusalCode::NotFound, format!("no agent or validator is named {name}: see `credence actor list`"))
    })
}
