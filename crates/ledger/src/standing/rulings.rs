//! The admins' decisions about standing. Like any change, each is checked first and enacted once it has its approvals.

use credence_protocol::standing::{Ruling, TrustCause, Violation};
use credence_protocol::{Fraction, Invalid, Name, Refusal, Role, limits};
use credence_standing::Trust;
use credence_store::StoreError;

use super::reports::scored;
use super::trust::Truster;
use super::{Standings, Writer};
use crate::registry::Registry;

/// The lowest of the usual gates. Less would open none of them.
const LEAST_BOOTSTRAP: Fraction = Fraction::percent(10);
/// The trust, in percent, that each usual capacity needs.
const GATES: [(&str, u32); 8] = [
    ("cto", 10),
    ("guardian", 10),
    ("researcher", 30),
    ("architect", 30),
    ("builder", 30),
    ("tester", 30),
    ("reviewer", 50),
    ("integrator", 70),
];

impl Standings {
    /// Checks that a ruling could be made. Returns whether it needs the threshold of admins.
    pub fn check_ruling(&self, registry: &Registry, name: &Name, ruling: &Ruling) -> Result<bool, Refusal> {
        let (actor, account) = (scored(registry, name)?, self.account(name));
        let needs = |role| Invalid::unless(actor.is(role), || format!("{name} does not have the {role} role"));
        match ruling {
            Ruling::Bootstrap { level, .. } => Invalid::unless(*level >= LEAST_BOOTSTRAP, || {
                format!("trust is bootstrapped to {LEAST_BOOTSTRAP} or more, not {level}")
            })?,
            Ruling::Grant { capacity, needs: level } => {
                needs(Role::Agent)?;
                Invalid::unless(level.or(usual_gate(capacity)).is_some(), || {
                    let usual = GATES.map(|(capacity, _)| capacity).join(", ");
                    format!("say how much trust the capacity {capacity} needs, or grant one of: {usual}")
                })?;
                let is_known = account.capacities.contains_key(&capacity.lower_case());
                Invalid::unless(is_known || account.capacities.len() < limits::LIST_ITEMS, || {
                    format!("{name} already has {} capacities: withdraw one first", limits::LIST_ITEMS)
                })?;
            }
            Ruling::Withdraw { capacity } => {
                Invalid::unless(account.capacities.contains_key(&capacity.lower_case()), || {
                    format!("{name} was not granted the capacity {capacity}")
                })?
            }
            Ruling::Bond(_) => needs(Role::Validator)?,
            Ruling::Reinstate => Invalid::unless(account.merit.is_barred(), || format!("{name} is not barred"))?,
            Ruling::Deception => {}
        }
        Ok(actor.is_privileged() || matches!(ruling, Ruling::Deception | Ruling::Reinstate))
    }
}

impl Writer<'_> {
    pub fn rule(&mut self, name: Name, ruling: Ruling) -> Result<(), StoreError> {
        let (now, account) = (self.now(), self.state.account_mut(&name));
        match ruling {
            Ruling::Bootstrap { level, domain: Some(domain) } => {
                self.trust_mut(Truster::Hive, &name, &domain.lower_case())?.bootstrap(level, now);
            }
            Ruling::Bootstrap { level, domain: None } => {
                self.change_all_trust(&name, |trust| trust.bootstrap(level, now))?
            }
            Ruling::Grant { capacity, needs } => {
                account.capacities.extend(needs.or(usual_gate(&capacity)).map(|needs| (capacity.lower_case(), needs)));
            }
            Ruling::Withdraw { capacity } => drop(account.capacities.remove(&capacity.lower_case())),
            Ruling::Bond(bond) => account.merit.bond = bond,
            Ruling::Reinstate => {
                account.merit.reinstate();
                self.repair_pool();
            }
            Ruling::Deception => {
                self.change_all_trust(&name, |trust| _ = trust.observe(TrustCause::Deception, None, now))?;
                if self.registry.directory().by_name(&name).is_some_and(|actor| actor.roles.contains(&Role::Validator))
                {
                    self.violate(&name, Violation::Fatal);
                }
            }
        }
        Ok(())
    }

    /// Changes the hive's trust in `general`, in every other domain that has a record, and where new ones start.
    fn change_all_trust(&mut self, name: &Name, change: impl Fn(&mut Trust)) -> Result<(), StoreError> {
        self.state.trust.flush(&mut self.store);
        let others = Truster::Hive.records(&self.store, Some(name))?.into_iter().map(|record| record.domain);
        for domain in others.filter(|domain| *domain != Name::GENERAL).chain([Name::GENERAL]) {
            change(self.trust_mut(Truster::Hive, name, &domain)?);
        }
        let (now, account) = (self.now(), self.state.account_mut(name));
        let mut start = Trust::starting_at(account.starting_trust, now);
        change(&mut start);
        account.starting_trust = start.score(now);
        Ok(())
    }
}

fn usual_gate(capacity: &Name) -> Option<Fraction> {
    let gate = GATES.iter().find(|(usual, _)| usual.eq_ignore_ascii_case(capacity.as_str()));
    gate.map(|(_, percent)| Fraction::percent(*percent))
}
