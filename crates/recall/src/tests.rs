use std::time::Duration;

use credence_ledger::Ledger;
use credence_protocol::{
    Actor, Change, Command, Contents, Envelope, Genesis, Member, Membership, Network, OrderedBlock, Policy, RULES,
    Role, SecretKey, Status, Submission, ValidatorKind, ValidatorProfile, from_json,
};
use credence_store::{Memory, Overlay, Writes};
use tempfile::TempDir;

use super::*;
use crate::bits::PLACES;

/// A ledger whose beliefs all stay pending, with its index.
struct Shelf {
    ledger: Ledger,
    network: Network,
    store: Memory,
    folder: TempDir,
    index: Index,
}

/// Texts are alike if they start with the same letter.
struct Initials;

impl Model for Initials {
    fn name(&self) -> &str {
        "initials"
    }

    fn dimensions(&self) -> usize {
        512
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Option<Vec<f32>>>, String> {
        let along = |text: &str| {
            (0..512).map(|axis| if axis / 4 == u32::from(text.as_bytes()[0]) { 0.5 } else { 0.0 }).collect()
        };
        Ok(texts.iter().map(|text| text.is_ascii().then(|| along(text))).collect())
    }
}

fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed([seed; 32])
}

impl Shelf {
    fn new() -> Self {
        let member = Member { name: name("node"), owner: name("node"), key: key(0).public(), address: name("node:1") };
        let actor = |seed, called, role| Actor {
            key: Some(key(seed).public()),
            scopes: Grant::All,
            ..Actor::new(name(called), role)
        };
        let profile = ValidatorProfile { kind: ValidatorKind::Agent, domains: Grant::All, capacity: 1, host: None };
        let actors = vec![
            Actor { roles: [Role::Agent, Role::Admin].into(), ..actor(1, "agent", Role::Agent) },
            Actor { validator: Some(profile), ..actor(2, "validator", Role::Validator) },
        ];
        let membership = Membership { epoch: 0, rules: RULES, members: vec![member] };
        let policy = Policy { open_rounds_per_agent: 32_768, ..Policy::for_nodes(1) };
        let network = Network::found(&Genesis { created: Timestamp::ZERO, membership, policy, actors }).unwrap();
        let (mut store, folder) = (Memory::default(), TempDir::new().unwrap());
        store.apply(&credence_ledger::genesis(&network).unwrap());
        let index = Index::open(folder.path(), &Digest::ZERO, None).unwrap();
        Self { ledger: Ledger::open(&store, network.hive()).unwrap().unwrap(), network, store, folder, index }
    }

    fn order(&mut self, commands: &[Command]) {
        let (hive, height) = (self.network.hive(), self.ledger.head().height + 1);
        let expires = Timestamp::ZERO + Duration::from_secs(60);
        let sign = |commands| Envelope::sign(&key(1), &Contents { hive, expires, nonce: height, commands });
        let envelopes = commands.chunks(40).map(sign).collect();
        let block = OrderedBlock { height, time: Timestamp::ZERO, chain: Digest::ZERO, envelopes };
        self.store.apply(&self.ledger.execute(&self.store, &self.network, &block).unwrap().writes);
    }

    /// Each is a text, or a submission in JSON.
    fn add(&mut self, beliefs: &[impl AsRef<str>]) {
        let submission = |text: &str| from_json(text.as_bytes()).unwrap_or_else(|_| Submission::text(text));
        self.order(&beliefs.iter().map(|text| Command::Submit(submission(text.as_ref()).into())).collect::<Vec<_>>());
    }

    fn forget(&mut self, text: &str) {
        let change = Change::Forget { belief: Submission::text(text).statement().unwrap().id() }.into();
        self.order(&[Command::Approve { key: name("forget"), change }]);
    }

    fn reopen(&mut self, model: Option<Arc<dyn Model>>) {
        self.index = Index::open(self.folder.path(), &Digest::ZERO, model).unwrap();
    }

    fn try_find(&self, query: &Query<'_>) -> Result<Vec<u64>, Error> {
        Ok(self.search(query)?.hits.iter().map(|hit| hit.number).collect())
    }

    fn search(&self, query: &Query<'_>) -> Result<Found, Error> {
        let nothing = Writes::default();
        let now = || Overlay { base: &self.store, writes: &nothing };
        self.index.update_words(now, u64::MAX)?;
        self.index.update_meanings(now, u64::MAX)?;
        self.index.search(&self.store, query)
    }

    fn find(&self, text: &str) -> Vec<u64> {
        self.try_find(&query(text)).unwrap()
    }

    fn bytes(&self, kind: &str) -> Vec<Vec<u8>> {
        let files = fs_err::read_dir(self.folder.path().join(kind)).unwrap();
        files.map(|file| fs_err::read(file.unwrap().path()).unwrap()).collect()
    }
}

fn query(text: &str) -> Query<'_> {
    static NO_PAIRS: BTreeMap<Name, String> = BTreeMap::new();
    Query {
        text,
        has_operators: true,
        by_words: true,
        by_meaning: true,
        scopes: &Grant::All,
        context: &NO_PAIRS,
        when: When::Ever,
        admits: &|_| Admission::Yes,
        agent: None,
        adds_own: false,
        offset: 0,
        limit: 5,
    }
}

#[test]
fn words_are_found_in_any_script_and_form() {
    let mut shelf = Shelf::new();
    shelf.add(&[
        "本社は大阪にあります",
        "大学は東京です",
        "The Café retries failed_jobs",
        "ΟΔΌΣ Straße",
        "สำนักงานอยู่ที่กรุงเทพ",
        "मुख्यालय दिल्ली में है",
        "서울에 있다",
        "APIは8080番",
    ]);
    for (text, found) in [
        ("大阪", &[0][..]),
        ("大", &[1, 0]),
        ("what is the cafe?", &[2]),
        ("retry", &[2]),
        ("failing job", &[2]),
        ("the", &[2]),
        ("οδος", &[3]),
        ("STRASSE", &[3]),
        ("กรุงเทพ", &[4]),
        ("दिल्ली", &[5]),
        ("서울", &[6]),
        ("ＡＰＩ", &[7]),
        ("8080", &[7]),
        ("what is the moon", &[]),
        ("?!", &[]),
        ("", &[7, 6, 5, 4, 3]),
    ] {
        assert_eq!(shelf.find(text), found, "{text}");
    }
}

#[test]
fn rarer_words_then_shorter_texts_then_newer_beliefs_rank_first() {
    let mut shelf = Shelf::new();
    shelf.add(&["billing queue", "billing queue is long", "billing day", "mail queue", "print queue"]);
    assert_eq!(shelf.find("billing queue"), [0, 1, 2, 4, 3]);
    let is_confirmed = |mark: Mark| if mark.status == Status::Confirmed { Admission::Yes } else { Admission::No };
    assert_eq!(shelf.try_find(&Query { admits: &is_confirmed, ..query("queue") }).unwrap(), [0; 0]);
}

#[test]
fn filters_hold_and_another_scope_moves_no_rank() {
    let mut shelf = Shelf::new();
    shelf.add(&[
        r#"{"content": "red", "scope": "kim", "valid_from": "2025-01-01"}"#,
        r#"{"content": "green", "scope": "kim", "valid_until": "2025-01-01", "context": {"domain": "art"}}"#,
    ]);
    let kim = Grant::Only([name("kim")].into());
    shelf.add(&["green 1", "green 2"]);
    assert_eq!(shelf.try_find(&Query { scopes: &kim, ..query("red green") }).unwrap(), [1, 0]);
    assert_eq!(shelf.find("red green"), [0, 1, 3, 2]);
    let score = |shelf: &Shelf| shelf.search(&Query { scopes: &kim, ..query("red green") }).unwrap().hits[0].score;
    let before = score(&shelf);
    shelf.add(&[r#"{"content": "a long text of another scope, with red in it", "context": {"domain": "other"}}"#]);
    assert_eq!(score(&shelf), before);
    for (date, found) in [("2024-12-31", [1]), ("2025-01-01", [0])] {
        assert_eq!(
            shelf.try_find(&Query { scopes: &kim, when: When::At(date.parse().unwrap()), ..query("") }).unwrap(),
            found
        );
    }
    for (domain, found) in [("art", &[1][..]), ("general", &[3, 2])] {
        let context = &[(Name::DOMAIN, domain.into())].into();
        assert_eq!(shelf.try_find(&Query { context, ..query("green") }).unwrap(), found);
    }
}

#[test]
fn phrases_narrow_and_prefixes_widen() {
    let mut shelf = Shelf::new();
    shelf.add(&["The billing queues are long", "A queue for billing", "Ada is running", "Ada runs loadOrderTotals"]);
    for (text, found) in [
        (r#""billing queue""#, &[0][..]),
        (r#""billing queue" Ada"#, &[0]),
        (r#""queue billing""#, &[]),
        (r#"who said "queue billing" first?"#, &[1, 0]),
        ("runn*", &[2]),
        ("loadOrd*", &[3]),
        ("bil* long", &[0, 1]),
    ] {
        assert_eq!(shelf.find(text), found, "{text}");
    }
    assert_eq!(shelf.try_find(&Query { has_operators: false, ..query(r#""billing queue""#) }).unwrap(), [1, 0]);
}

#[test]
fn pages_fit_together_and_own_beliefs_are_counted_or_added() {
    let mut shelf = Shelf::new();
    shelf.add(&(0..250).map(|n| format!("ticket {n} {}", "about billing ".repeat(n % 7))).collect::<Vec<_>>());
    let whole = shelf.search(&Query { limit: 250, ..query("billing ticket") }).unwrap();
    assert!(whole.hits.is_sorted_by(|a, b| a.score >= b.score) && whole.hits[0].score <= 1.0);
    let page = |offset| shelf.try_find(&Query { offset, limit: 100, ..query("billing ticket") }).unwrap();
    assert!([0, 100, 200].into_iter().flat_map(page).eq(whole.hits.iter().map(|hit| hit.number)));

    for (agent, adds_own, wanted) in [("agent", false, (0, 214)), ("agent", true, (214, 214)), ("other", true, (0, 0))]
    {
        let (agent, admits) = (Some(&name(agent)), &|_| Admission::IfOwn);
        let found = shelf.search(&Query { agent, adds_own, admits, ..query("billing") }).unwrap();
        assert_eq!((found.total, found.own), wanted);
        assert_eq!(found.hits.len() as u64, found.total.min(5));
    }
}

#[test]
fn files_survive_a_restart_damage_a_step_back_and_forgetting() {
    let (mut shelf, last) = (Shelf::new(), PLACES as u64 + 9);
    shelf.add(&["secret word"]);
    let early = shelf.store.clone();
    shelf.add(&(1..=last).map(|n| format!("item {n} group{}", n % 4000)).collect::<Vec<_>>());
    let is_sound = |shelf: &Shelf| {
        assert_eq!(shelf.find("item group389"), [16_389, 12_389, 8389, 4389, 389]);
        assert_eq!(shelf.search(&query("ite*")).unwrap().total, last);
        assert_eq!(
            shelf.search(&query("12*")).unwrap().total,
            (1..=last).filter(|n| [n, &(n % 4000)].iter().any(|it| it.to_string().starts_with("12"))).count() as u64
        );
        assert_eq!(shelf.try_find(&Query { limit: 20, ..query("item") }).unwrap()[19], last - 19);
    };
    is_sound(&shelf);
    shelf.reopen(None);
    assert_eq!(shelf.index.search(&shelf.store, &query("secret")).unwrap().total, 1, "it was not read from its file");

    let (path, mut bytes) = (shelf.folder.path().join("words/000000000000"), shelf.bytes("words").remove(0));
    bytes[..200_000].fill(0);
    fs_err::write(path, bytes).unwrap();
    let many = (0..99).map(|n| format!("{n} ")).collect::<String>();
    assert!(matches!(shelf.try_find(&query(&many)), Err(Error::Damaged)));
    is_sound(&shelf);

    assert!(matches!(shelf.try_find(&query(r#""group item""#)), Err(Error::CommonPhrase)));

    let late = std::mem::replace(&mut shelf.store, early);
    assert_eq!((shelf.find("item secret"), shelf.bytes("words").len()), (vec![0], 0));
    shelf.store = late;
    is_sound(&shelf);

    // Forgotten while the node was down.
    let before = shelf.bytes("words");
    shelf.forget("secret word");
    shelf.reopen(None);
    assert!(shelf.find("secret").is_empty() && shelf.bytes("words")[0].len() < before[0].len());
    assert!(!shelf.bytes("words")[0].windows(6).any(|bytes| bytes == b"secret"));
    shelf.add(&["secret word"]);
    assert_eq!((shelf.find("secret"), shelf.bytes("words")), (vec![0], before));
}

#[test]
fn meanings_join_words_and_are_erased_too() {
    let mut shelf = Shelf::new();
    shelf.reopen(Some(Arc::new(Initials)));
    shelf.add(&["apple", "big axe", "axe handle", "大阪 axe", r#"{"content": "ant", "scope": "kim"}"#]);
    let shared = Grant::Only([Name::SHARED].into());
    let by_meaning =
        |shelf: &Shelf| shelf.try_find(&Query { by_words: false, scopes: &shared, ..query("axe") }).unwrap();
    assert_eq!(by_meaning(&shelf), [2, 0]);
    // What the model cannot read ranks by its words alone.
    assert_eq!(shelf.find("axe"), [2, 3, 4, 0, 1]);

    shelf.forget("apple");
    assert_eq!(by_meaning(&shelf), [2]);
    assert_eq!(shelf.bytes("meanings")[0][..512], [0; 512]);
    shelf.add(&["apple"]);
    shelf.reopen(Some(Arc::new(Initials)));
    assert_eq!(by_meaning(&shelf), [2, 0]);
    shelf.reopen(None);
    assert!(shelf.bytes("meanings").is_empty());
}
