//! Trust and rapport: who moves them, what they open, and who may read them.

use credence_protocol::api::Receipt;
use credence_protocol::standing::{Experience, Report, Ruling, TrustCause};
use credence_protocol::{Actor, Change, Command, Fraction, Grant, Name, RefusalCode, Role, Stakes, Submission};

use super::hive::{DAY, Hive, actor, name, refusal, vote};
use crate::Reader;

fn rule(hive: &mut Hive, ruling: Ruling) {
    hive.approve(Change::Rule { name: name("agent"), ruling });
}

pub fn bootstrap(hive: &mut Hive, percent: u32) {
    rule(hive, Ruling::Bootstrap { level: Fraction::percent(percent), domain: None });
}

fn report(hive: &mut Hive, by: &str, key: &str, about: &str, experience: Experience) -> Receipt {
    hive.send(by, Command::Report(Box::new(Report { key: name(key), about: name(about), experience })))
}

fn review(domain: &str, cause: TrustCause) -> Experience {
    Experience::Review { domain: name(domain), cause }
}

/// The agent's trust in percent, and whether it may act as a builder.
fn gate(hive: &Hive, domain: &str) -> (u32, bool) {
    let (reader, asked) = (actor("admin0", Role::Admin), (&name("builder"), &name(domain)));
    let gate = Reader::new(&hive.store).gate(&name("agent"), &reader, asked, hive.now).unwrap().unwrap();
    (gate.trust.millionths() / 10_000, gate.open)
}

fn claim(hive: &mut Hive, percent: u32, truth: bool) {
    let id = hive.submit(Submission { confidence: Some(Fraction::percent(percent)), ..hive.fresh() });
    hive.conclude(id, |_, _| vote(true));
    hive.resolve(id, truth);
}

#[test]
fn a_flood_of_true_beliefs_gains_a_tenth_a_day() {
    let mut hive = Hive::new(4);
    claim(&mut hive, 90, true);
    assert_eq!(gate(&hive, "general").0, 0, "only an admin lifts trust from 0");
    bootstrap(&mut hive, 50);
    for expected in [60, 68] {
        (0..30).for_each(|_| claim(&mut hive, 90, true));
        assert_eq!(gate(&hive, "general").0, expected);
        hive.wait(2 * DAY);
    }
}

#[test]
fn asking_is_free_and_asserting_is_not() {
    let mut hive = Hive::new(4);
    bootstrap(&mut hive, 50);
    claim(&mut hive, 70, false);
    assert_eq!(gate(&hive, "general").0, 50);
    claim(&mut hive, 71, false);
    assert_eq!([gate(&hive, "general").0, gate(&hive, "billing").0], [30, 50]);
}

#[test]
fn a_gate_needs_the_capacity_and_the_trust() {
    let mut hive = Hive::new(4);
    bootstrap(&mut hive, 30);
    assert_eq!(gate(&hive, "general"), (30, false));
    rule(&mut hive, Ruling::Grant { capacity: name("Builder"), needs: None });
    assert_eq!(gate(&hive, "general"), (30, true));
    for _ in 0..2 {
        report(&mut hive, "reviewer", "one task", "agent", review("Billing", TrustCause::TaskOnTime));
    }
    hive.now = hive.now + DAY;
    assert_eq!(["general", "billing"].map(|domain| gate(&hive, domain)), [(29, false), (34, true)]);
    assert_eq!(hive.standing("agent").summary.trust, Some(Fraction::from_millionths(315_000)));
    rule(&mut hive, Ruling::Deception);
    assert_eq!(["general", "billing", "new"].map(|domain| gate(&hive, domain).0), [0, 4, 0]);
}

#[test]
fn the_usual_capacities_have_their_gates() {
    let mut hive = Hive::new(1);
    for capacity in ["architect", "builder", "cto", "guardian", "integrator", "researcher", "reviewer", "tester"] {
        rule(&mut hive, Ruling::Grant { capacity: name(capacity), needs: None });
    }
    let needs: Vec<_> = hive.standing("agent").evidence.unwrap().capacities.iter().map(|it| it.needs).collect();
    assert_eq!(needs, [30, 30, 10, 10, 70, 30, 50, 30].map(Fraction::percent));
}

#[test]
fn past_the_limit_of_domains_a_loss_still_counts() {
    let mut hive = Hive::new(1);
    bootstrap(&mut hive, 50);
    for number in 0..255 {
        report(&mut hive, "reviewer", "k", "agent", review(&number.to_string(), TrustCause::RoutineAct));
    }
    report(&mut hive, "reviewer", "k", "agent", review("one too many", TrustCause::Deception));
    assert_eq!((gate(&hive, "one too many").0, hive.standing("agent").evidence.unwrap().trust.len()), (20, 256));
}

#[test]
fn an_agents_own_opinions_grant_nothing() {
    let mut hive = Hive::new(4);
    hive.approve(Change::AddActor(actor("friend", Role::Agent)));
    let praise = Experience::Trust { domain: Name::GENERAL, cause: TrustCause::TaskOnTime };
    assert_eq!(report(&mut hive, "friend", "k", "agent", praise.clone()), Receipt::Done);
    assert_eq!(hive.standing("friend").evidence.unwrap().trusts[0].score, Fraction::percent(35));
    assert_eq!(gate(&hive, "general").0, 0);
    let refused = [("friend", "agent", review("general", TrustCause::TaskOnTime)), ("agent", "agent", praise)];
    for (by, about, experience) in refused {
        assert_eq!(refusal(report(&mut hive, by, "k", about, experience)), Some(RefusalCode::Forbidden));
    }
}

#[test]
fn rapport_steers_the_draw() {
    let seats = |grudges: u32| {
        let mut hive = Hive::new(4);
        for key in 0..grudges {
            report(
                &mut hive,
                "agent",
                &key.to_string(),
                "v0",
                Experience::Rapport { good: false, stakes: Stakes::Critical },
            );
        }
        let verdicts = (0..600).map(|_| hive.judge(|_| vote(true)).verdict.unwrap());
        verdicts.flat_map(|verdict| verdict.ballots).filter(|ballot| ballot.validator == name("v0")).count()
    };
    assert!(seats(10) + 20 < seats(0));
}

#[test]
fn a_reader_of_one_scope_learns_nothing_of_another() {
    let mut hive = Hive::new(4);
    let [kim, lee] =
        ["kim", "lee"].map(|it| Actor { scopes: Grant::Only([name(it)].into()), ..actor(it, Role::Agent) });
    hive.approve(Change::AddActor(kim));
    hive.approve(Change::AddActor(lee.clone()));
    let reader = Reader::new(&hive.store);
    let listed = reader.actors(&lee, &Name::GENERAL, hive.now).unwrap().actors;
    assert_eq!(listed.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["lee", "v0", "v1", "v2", "v3"]);
    let evidence =
        |of| reader.actor(&name(of), &lee, &Name::GENERAL, hive.now).unwrap().map(|it| it.evidence.is_some());
    assert_eq!(["kim", "v0", "lee"].map(evidence), [None, Some(false), Some(true)]);
}
