use credence_protocol::oversight::{
    ActionReport, ActionRequest, AuthorityLevel, Because, CaseList, CaseQuery, CaseState, Impact, Obstacle, Oversee,
    Reversibility, Stage, Tier, Verifiability, case_id,
};
use credence_protocol::standing::{Experience, Report, Ruling, TrustCause};
use credence_protocol::{
    Actor, Change, Command, Digest, EventKind, Fraction, Grant, Name, Role, Status, Trigger, Vote,
};

use super::{applied, intent, overseen};
use crate::Reader;
use crate::tests::hive::{DAY, Hive, actor, name, vote};

/// Trust of 1, held with full confidence.
fn trusted() -> Hive {
    let mut hive = overseen();
    let praise = |number: u32| {
        let experience = Experience::Review { domain: Name::GENERAL, cause: TrustCause::TaskOnTime };
        let report = Report { key: name(&number.to_string()), about: name("agent"), experience };
        ("reviewer".to_owned(), Command::Report(report.into()))
    };
    hive.block((0..50).map(praise).collect());
    hive
}

fn level(hive: &mut Hive, kind: &str) -> AuthorityLevel {
    hive.ask_for(hive.request(kind)).unwrap().case.level
}

#[track_caller]
fn refuses(hive: &mut Hive, request: ActionRequest, reason: Obstacle) {
    hive.refuses("agent", case_id(&name("agent"), &request.key), Oversee::Act(request), reason);
}

#[test]
fn the_tier_is_the_highest_of_the_agents_the_panels_and_what_the_properties_demand() {
    let mut hive = overseen();
    type Tighten = fn(&mut ActionRequest);
    let cases: [(&str, Tighten, Tier); 8] = [
        ("log", |_| {}, Tier::Low),
        ("log", |it| it.tier = Some(Tier::Critical), Tier::Critical),
        ("log", |it| it.verifiability = Some(Verifiability::Opaque), Tier::Medium),
        ("log", |it| it.impact = Some(Impact::Critical), Tier::High),
        ("DROP", |it| it.tier = Some(Tier::Low), Tier::High),
        ("deploy", |it| it.tier = Some(Tier::Low), Tier::Medium),
        ("unheard-of", |it| it.tier = Some(Tier::Low), Tier::Medium),
        ("unheard-of", |it| it.reversibility = Some(Reversibility::Irreversible), Tier::High),
    ];
    for (kind, tighten, tier) in cases {
        let mut request = hive.request(kind);
        tighten(&mut request);
        assert_eq!(hive.ask_for(request.clone()).unwrap().case.tier, tier, "{request:?}");
    }
}

#[test]
fn a_request_that_loosens_its_panel_is_refused() {
    let mut hive = overseen();
    hive.panel(r#"{"kind": "pay", "domain": "financial", "capacity": "builder"}"#);
    let loosenings: [fn(&mut ActionRequest); 5] = [
        |it| it.reversibility = Some(Reversibility::Reversible),
        |it| it.verifiability = Some(Verifiability::Inspectable),
        |it| it.impact = Some(Impact::Bounded),
        |it| it.domain = Some(Name::GENERAL),
        |it| it.capacity = Some(name("cto")),
    ];
    for loosen in loosenings {
        let mut request = hive.request("pay");
        loosen(&mut request);
        refuses(&mut hive, request, Obstacle::LoosensPanel);
    }
    assert!(hive.queue().is_empty());
}

#[test]
fn trust_moves_the_level_one_step() {
    use AuthorityLevel::{Notification, Recommended, Required};
    let levels = |hive: &mut Hive| ["deploy", "scale", "log", "unheard-of"].map(|kind| level(hive, kind));
    let mut hive = overseen();
    assert_eq!(levels(&mut hive), [Required, Recommended, Notification, Required]);
    hive.trust_agent(95);
    assert_eq!(levels(&mut hive), [Required, Recommended, Notification, Required], "with no evidence behind it");

    let mut hive = trusted();
    assert_eq!(levels(&mut hive), [Recommended, Notification, Notification, Required]);
    hive.wait(81 * DAY);
    assert_eq!(levels(&mut hive), [Required, Required, Recommended, Required]);
}

#[test]
fn an_agent_cannot_choose_whose_trust_counts_or_where_it_loses_any() {
    let mut hive = overseen();
    let poetry = Some(name("poetry"));
    let ruling = Ruling::Bootstrap { level: Fraction::ONE, domain: poetry.clone() };
    hive.approve(Change::Rule { name: name("agent"), ruling });
    hive.approve(Change::Rule {
        name: name("agent"),
        ruling: Ruling::Grant { capacity: name("integrator"), needs: None },
    });
    hive.panel(r#"{"kind": "merge", "capacity": "integrator"}"#);
    let request = ActionRequest { domain: poetry.clone(), ..hive.request("merge") };
    refuses(&mut hive, request, Obstacle::Gate);

    let card = hive.ask_for(ActionRequest { domain: poetry.clone(), ..hive.request("scale") }).unwrap();
    assert_eq!((card.case.domain, card.own_view.domain), (Name::GENERAL, poetry.clone()));
    assert_eq!(card.case.self_approves_at, Some(hive.now + DAY / 96), "the wait of an agent with little trust");
    let case = hive.ask_for(ActionRequest { domain: poetry, ..hive.request("log") }).unwrap().case.id;
    hive.report(ActionReport { did: intent("orders"), ..applied(case) }).unwrap();
    assert_eq!(level(&mut hive, "log"), AuthorityLevel::Recommended);
}

#[test]
fn no_amount_of_trust_approves_a_high_tier_action() {
    let mut hive = trusted();
    hive.panel(r#"{"kind": "wipe", "level": "notification", "reversibility": "irreversible", "trust_to_lower": 0}"#);
    hive.panel(r#"{"kind": "sign", "level": "recommended", "tier": "critical", "trust_to_lower": 0}"#);
    let own = hive.ask_for(ActionRequest { tier: Some(Tier::High), ..hive.request("log") }).unwrap().case.id;
    let cases = [hive.act("drop"), hive.act("wipe"), hive.act("sign"), own];
    hive.live(15 * DAY, |_, _| None);
    for card in cases.map(|id| hive.card(id)) {
        assert_eq!((card.case.state, card.decisions, card.approved), (CaseState::Expired, vec![], None));
    }
}

#[test]
fn a_capacity_needs_a_grant_and_enough_trust() {
    let mut hive = overseen();
    hive.panel(r#"{"kind": "merge", "capacity": "integrator"}"#);
    let request = hive.request("merge");
    refuses(&mut hive, request.clone(), Obstacle::Gate);
    let ruling = Ruling::Grant { capacity: name("integrator"), needs: None };
    hive.approve(Change::Rule { name: name("agent"), ruling });
    refuses(&mut hive, request.clone(), Obstacle::Gate);
    hive.trust_agent(70);
    assert_eq!(hive.ask_for(request).unwrap().capacity, Some(name("integrator")));
}

#[test]
fn an_action_on_an_unconfirmed_belief_needs_a_person_and_a_high_tier_has_its_beliefs_judged_again() {
    let mut hive = overseen();
    let [sound, unsound] = [true, false].map(|holds| hive.judge(|_| vote(holds)).id);
    let private = hive.put("agent", r#"{"content": "kept apart", "scope": "kim"}"#, Vote::Confirm).id;
    hive.panel(r#"{"kind": "note", "level": "notification", "beliefs": 1}"#);
    let resting =
        |hive: &Hive, kind, beliefs: &[Digest]| ActionRequest { beliefs: beliefs.into(), ..hive.request(kind) };
    for beliefs in [&[][..], &[Digest::ZERO], &[private]] {
        let request = resting(&hive, "note", beliefs);
        refuses(&mut hive, request, Obstacle::Beliefs);
    }
    let card = hive.ask_for(resting(&hive, "note", &[sound])).unwrap();
    assert!(card.case.state == CaseState::Approved && card.case.queued && card.decisions[0].machine);
    let card = hive.ask_for(resting(&hive, "note", &[sound, unsound])).unwrap();
    assert_eq!((card.case.state, card.because), (CaseState::Pending, vec![Because::UnconfirmedBelief]));
    assert_eq!(card.beliefs[1].belief.as_ref().unwrap().status, Status::Contradicted);

    let is_rechecked = |hive: &mut Hive| {
        hive.live(DAY / 24, |_, _| vote(true));
        hive.history(sound).iter().any(|it| matches!(it, EventKind::Reopened { trigger: Trigger::HighStakes, .. }))
    };
    assert!(!is_rechecked(&mut hive));
    hive.ask_for(resting(&hive, "drop", &[sound])).unwrap();
    assert!(is_rechecked(&mut hive));
}

#[test]
fn a_key_names_one_request() {
    let mut hive = overseen();
    let request = hive.request("deploy");
    assert_eq!(hive.ask_for(request.clone()), hive.ask_for(request.clone()));
    refuses(&mut hive, ActionRequest { change: "DROP DATABASE;".into(), ..request }, Obstacle::KeyReused);
    assert_eq!(hive.queue().len(), 1);
}

#[test]
fn an_agent_with_a_full_queue_waits_until_a_case_leaves_it() {
    let mut hive = overseen();
    let request = |number: u32| ActionRequest::new(name(&format!("key{number}")), name("deploy"), "x");
    hive.block((0..4096).map(|it| ("agent".into(), Command::Oversee(Oversee::Act(request(it)).into()))).collect());
    refuses(&mut hive, request(4096), Obstacle::QueueFull);
    assert_eq!(level(&mut hive, "log"), AuthorityLevel::Notification);
    hive.report(ActionReport::new(hive.queue()[0].id, Stage::NotApplied)).unwrap();
    assert!(hive.ask_for(request(4096)).unwrap().case.queued);
}

#[test]
fn bad_text_is_told_what_is_wrong() {
    let mut hive = overseen();
    type Spoil = fn(&mut ActionRequest);
    let faults: [(Spoil, &str); 4] = [
        (|it| it.change = " \n".into(), "`change` is blank"),
        (|it| it.change = "x".repeat(50_000), "over the limit of 49152"),
        (|it| it.context_url = Some("javascript:alert(1)".into()), "must start with https://"),
        (|it| it.kind = name("Belief"), "kept for cases about beliefs"),
    ];
    for (spoil, cause) in faults {
        let mut request = hive.request("deploy");
        spoil(&mut request);
        let refusal = hive.ask_for(request).unwrap_err();
        assert!(refusal.detail.contains(cause), "{refusal}");
    }
}

#[test]
fn lists_are_paged_and_show_each_reader_only_what_is_theirs() {
    let mut hive = overseen();
    for scope in ["shared", "kim", "shared", "shared", "kim"] {
        hive.ask_for(ActionRequest { scope: Some(name(scope)), ..hive.request("deploy") }).unwrap();
    }
    hive.act("log");
    let walk = |list, reader: &Actor| {
        let (mut numbers, mut from) = (Vec::new(), None);
        loop {
            let page = Reader::new(&hive.store).cases(&CaseQuery { list, from, limit: Some(2) }, reader).unwrap();
            numbers.extend(page.cases.iter().map(|case| case.number));
            from = page.next;
            if from.is_none() {
                return (numbers, page.waiting);
            }
        }
    };
    let (reviewer, stranger) = (actor("reviewer", Role::Reviewer), actor("stranger", Role::Agent));
    let of_kim = Actor { scopes: Grant::Only([name("kim")].into()), ..reviewer.clone() };
    assert_eq!(walk(CaseList::Queue, &reviewer), (vec![0, 1, 2, 3, 4], 5));
    assert_eq!(walk(CaseList::All, &actor("agent", Role::Agent)), (vec![5, 4, 3, 2, 1, 0], 5));
    assert_eq!(walk(CaseList::Queue, &of_kim), (vec![1, 4], 2));
    assert_eq!(walk(CaseList::All, &stranger), (vec![], 0));
    let log = |reader| Reader::new(&hive.store).entries(0..hive.ledger.head().log.size(), reader).unwrap().len();
    assert_eq!((log(&of_kim), log(&stranger)), (2, 0));
}
