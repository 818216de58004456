use credence_protocol::oversight::{CaseList, CaseQuery, Choice, Obstacle, Oversee, case_id, decoy_seal};
use credence_protocol::{Digest, RefusalCode, Role};

use super::receipts::by_hand;
use super::{applied, overseen, reasoned};
use crate::Reader;
use crate::tests::hive::{Hive, actor, name};

const SALT: Digest = Digest([7; 32]);

impl Hive {
    pub(super) fn plant(&mut self) -> Digest {
        let request = self.request("deploy");
        let seal = decoy_seal(&case_id(&name("agent"), &request.key), &SALT);
        self.oversee("planter", Oversee::SealDecoy { seal }).unwrap();
        self.ask_for(request).unwrap().case.id
    }

    pub(super) fn open_decoy(&mut self, case: Digest) -> Option<RefusalCode> {
        self.oversee("planter", Oversee::OpenDecoy { case, salt: SALT }).err().map(|refusal| refusal.code)
    }
}

#[test]
fn nothing_that_an_agent_or_a_reviewer_can_read_marks_a_decoy_before_it_is_opened() {
    let mut planted = overseen();
    let mut genuine = planted.twin();
    let request = genuine.request("deploy");
    genuine.oversee("planter", Oversee::SealDecoy { seal: Digest::ZERO }).unwrap();
    let case = planted.plant();
    assert_eq!(genuine.ask_for(request).unwrap().case.id, case);
    let readable = |hive: &Hive| {
        [("agent", Role::Agent), ("reviewer", Role::Reviewer), ("junior", Role::Junior)].map(|(called, role)| {
            let (mut reader, who) = (Reader::new(&hive.store), actor(called, role));
            let all = CaseQuery { list: CaseList::All, ..CaseQuery::default() };
            let log = reader.entries(0..hive.ledger.head().log.size(), &who).unwrap();
            (reader.card(&case, &who).unwrap(), reader.cases(&all, &who).unwrap(), reader.audit().unwrap(), log)
        })
    };
    assert_eq!(readable(&planted), readable(&genuine));
    let opened = [planted.open_decoy(case), genuine.open_decoy(case)];
    assert_eq!(opened, [Some(RefusalCode::Conflict), Some(RefusalCode::Forbidden)]);
    assert_eq!(readable(&planted), readable(&genuine));
}

#[test]
fn a_decoy_is_never_applied() {
    let mut hive = overseen();
    let case = hive.plant();
    let digest = hive.decide("reviewer", reasoned(case, Choice::Approve)).unwrap().approved_digest.unwrap();
    assert_eq!([hive.open_decoy(case), hive.open_decoy(case)], [None, None]);
    hive.refuses("agent", case, Oversee::Report(applied(case)), Obstacle::Decoy);
    hive.refuses("admin0", case, by_hand(&hive, "admin0", (case, digest)), Obstacle::Decoy);
    assert_eq!(Reader::new(&hive.store).approval(&case, &actor("agent", Role::Agent)).unwrap(), None);
    assert!(hive.card(case).case.decoy && hive.card(case).approved.is_none());

    let hasty = hive.plant();
    hive.decide("reviewer", reasoned(hasty, Choice::Approve)).unwrap();
    hive.report(applied(hasty)).unwrap();
    assert_eq!(hive.open_decoy(hasty), Some(RefusalCode::Conflict));
}

#[test]
fn a_real_request_cannot_be_called_a_decoy_afterwards() {
    let mut hive = overseen();
    let case = hive.act("deploy");
    hive.decide("reviewer", reasoned(case, Choice::Reject)).unwrap();
    let seal = Oversee::SealDecoy { seal: decoy_seal(&case, &SALT) };
    assert_eq!(hive.oversee("agent", seal.clone()).unwrap_err().code, RefusalCode::Forbidden);
    hive.oversee("planter", seal).unwrap();
    assert_eq!(hive.open_decoy(case), Some(RefusalCode::Forbidden));
}
