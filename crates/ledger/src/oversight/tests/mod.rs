//! Oversight, on a hive that restarts before every block.

mod approvals;
mod beliefs;
mod decisions;
mod decoys;
mod figures;
mod receipts;
mod requests;
mod sampling;
mod timers;

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{
    ActionReport, ActionRequest, Card, CaseQuery, CaseStep, CaseSummary, Choice, Decide, Intent, Obstacle, Oversee,
    Stage,
};
use credence_protocol::standing::Ruling;
use credence_protocol::{Change, Command, Digest, EventKind, Fraction, Refusal, Role, from_json};

use crate::Reader;
use crate::tests::hive::{Hive, actor, name};

const WHY: &str = "I read the change, and its beliefs hold.";

/// Has panels for the kinds `drop` (irreversible), `deploy` (required), `scale` (recommended) and `log` (a low-tier
/// notification). Its agent has trust 0.3. There are also `second`, a reviewer, and `junior` and `planter`.
fn overseen() -> Hive {
    let mut hive = Hive::strict();
    hive.certifies = true;
    hive.panel(r#"{"kind": "drop", "reversibility": "irreversible"}"#);
    hive.panel(r#"{"kind": "deploy", "by_hand_seconds": 600}"#);
    hive.panel(r#"{"kind": "scale", "level": "recommended"}"#);
    hive.panel(r#"{"kind": "log", "level": "notification", "tier": "low"}"#);
    for (called, role) in [("second", Role::Reviewer), ("junior", Role::Junior), ("planter", Role::Planter)] {
        hive.approve(Change::AddActor(actor(called, role)));
    }
    hive.trust_agent(30);
    hive
}

fn intent(target: &str) -> Option<Intent> {
    Some(Intent { operation: "drop".into(), target: target.into() })
}

fn reasoned(case: Digest, choice: Choice) -> Decide {
    Decide { rationale: Some(WHY.into()), ..Decide::new(case, choice) }
}

fn applied(case: Digest) -> ActionReport {
    ActionReport { did: intent("users"), ..ActionReport::new(case, Stage::Applied) }
}

impl Hive {
    fn panel(&mut self, json: &str) {
        self.approve(Change::SetPanel(from_json(json.as_bytes()).unwrap()));
    }

    fn trust_agent(&mut self, percent: u32) {
        let ruling = Ruling::Bootstrap { level: Fraction::percent(percent), domain: None };
        self.approve(Change::Rule { name: name("agent"), ruling });
    }

    fn oversee(&mut self, signer: &str, command: Oversee) -> Result<Receipt, Refusal> {
        match self.send(signer, Command::Oversee(command.into())) {
            Receipt::Refused(refusal) => Err(refusal),
            receipt => Ok(receipt),
        }
    }

    /// One that was never sent before.
    fn request(&self, kind: &str) -> ActionRequest {
        let key = name(&self.ledger.head().height.to_string());
        ActionRequest { intent: intent("users"), ..ActionRequest::new(key, name(kind), "DROP TABLE users;") }
    }

    fn ask_for(&mut self, request: ActionRequest) -> Result<Card, Refusal> {
        let Receipt::Opened { case } = self.oversee("agent", Oversee::Act(request))? else { panic!() };
        Ok(self.card(case))
    }

    #[track_caller]
    fn act(&mut self, kind: &str) -> Digest {
        self.ask_for(self.request(kind)).unwrap().case.id
    }

    pub fn decide(&mut self, signer: &str, decide: Decide) -> Result<Card, Refusal> {
        let case = decide.case;
        self.oversee(signer, Oversee::Decide(decide)).map(|_| self.card(case))
    }

    fn report(&mut self, report: ActionReport) -> Result<Card, Refusal> {
        let case = report.case;
        self.oversee("agent", Oversee::Report(report)).map(|_| self.card(case))
    }

    fn card(&self, id: Digest) -> Card {
        Reader::new(&self.store).card(&id, &actor("reviewer", Role::Reviewer)).unwrap().unwrap()
    }

    pub fn queue(&self) -> Vec<CaseSummary> {
        Reader::new(&self.store).cases(&CaseQuery::default(), &actor("reviewer", Role::Reviewer)).unwrap().cases
    }

    /// What the log holds about a case.
    fn steps(&self, id: Digest) -> Vec<CaseStep> {
        let entries = Reader::new(&self.store).entries(0..self.ledger.head().log.size(), &actor("admin0", Role::Admin));
        let step = |what| if let EventKind::Case(it) = what { (it.case == id).then_some(it.step) } else { None };
        entries.unwrap().into_iter().filter_map(|entry| step(entry.event.what)).collect()
    }

    /// Checks that `command` is refused, that the log gives `reason`, and that the case has not moved.
    #[track_caller]
    fn refuses(&mut self, signer: &str, id: Digest, command: Oversee, reason: Obstacle) {
        let admin = actor("admin0", Role::Admin);
        let card = |hive: &Self| Reader::new(&hive.store).card(&id, &admin).unwrap();
        let unrefused = |card: Option<Card>| card.map(|card| Card { refusals: Vec::new(), ..card });
        let before = card(self);
        let refusal = self.oversee(signer, command).unwrap_err();
        let logged = self.steps(id).pop();
        assert!(matches!(logged, Some(CaseStep::Refused { reason: it, .. }) if it == reason), "{refusal}: {logged:?}");
        assert_eq!(unrefused(card(self)), unrefused(before));
    }
}
