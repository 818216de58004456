//! With the real models, which are downloaded on first use.

use std::sync::LazyLock;

use crate::Relation::*;
use crate::*;

static READER: LazyLock<Reader> = LazyLock::new(|| Reader::load(&Model::embedding(), &Model::entailment()).unwrap());

#[test]
fn beliefs_conflict_only_when_they_are_about_one_thing() {
    let padded = format!("{}The billing queue is Kafka.", "The weather was mild all through the spring. ".repeat(20));
    for (established, incoming, wanted) in [
        ("The billing queue is RabbitMQ", "The billing queue is Kafka", Contradicts),
        ("The billing queue is RabbitMQ", &padded, Contradicts),
        ("The billing queue is Kafka", &padded, NotChecked),
        ("Kim is an engineer at Initech", "Kim administers Initech's DNS", Unrelated),
        ("Staging listens on port 8080", "Production listens on port 443", Unrelated),
        ("The API listens on 8080 in staging", "The API listens on 443 in production", Unrelated),
        ("The read timeout is 30 seconds", "The write timeout is 60 seconds", Unrelated),
        ("The billing service listens on port 8000", "The payments service listens on port 8005", Unrelated),
        ("npm pack talks to the registry", "npm outdated talks to the registry", Unrelated),
        ("Kim has two cats", "Lee has three cats", Unrelated),
        ("Kim: Lives in Porto", "Lee: Lives in Oslo", Unrelated),
        ("Kim Lee: Was born in 1990", "Kim Nowak: Was born in 1985", Unrelated),
        ("Kim: Lives in Porto", "Kim lives in Oslo", Contradicts),
        ("Kim works at Initech", "Kim works at Globex", Contradicts),
        ("Kim began a pottery course two years ago", "Kim has taken up the banjo", Unrelated),
        ("Kim baked a plum cake last spring", "Kim baked rye bread for a neighbour", Unrelated),
        (
            "Kim carved a wooden bowl in memory of her years at sea",
            "Kim wove a large tapestry that tells of her time as a sailor and the friends she made on board",
            Unrelated,
        ),
        (
            "Kim is taking swimming lessons with her sons at the town pool",
            "Kim built a small pond in the garden with floats and water toys for her sons",
            Unrelated,
        ),
        ("Kim reviewed the billing patch", "Kim reviewed the search patch", Unrelated),
        ("Kim sings in a choir on Mondays", "Kim has left the choir", Contradicts),
        ("The call starts at 16:00 UTC", "The call starts at 17:00 CET", Agrees),
        ("Kim Nowak joined on March 3, 2021", "On March 3, 2019, Kim Nowak joined", Contradicts),
        (
            "It is a Java library for parsing invoices, kept by Initech since 2019",
            "Jackdaw is a board game",
            Contradicts,
        ),
        ("Kim keeps bees, grows tomatoes and spends most evenings restoring an old boat", "Kim plays chess", Unrelated),
        ("Nowak began the migration in April", "Kim Nowak began the migration in June", Contradicts),
        ("Kim speaks Polish", "Kim speaks Dutch", Unrelated),
        ("Kim speaks Polish", "Kim does not speak Polish", Contradicts),
        ("The lock timeout is 120 seconds", "The lock timeout is two minutes", Agrees),
        ("The lock timeout is 120 seconds", "The lock timeout is three minutes", Contradicts),
        ("总部在大阪", "总部在东京", NotChecked),
    ] {
        assert_eq!(READER.relation(established, incoming).unwrap(), wanted, "{established} | {incoming}");
    }
}

#[test]
fn only_english_is_read() {
    for text in [
        "Kim speaks Polish",
        "Is vegetarian",
        "nginx proxies grpc to the pods",
        "The head office is in 大阪",
        "api port 80",
    ] {
        assert!(READER.embedder().is_english(text), "{text}");
    }
    for text in [
        "Der Server ist down",
        "Le délai est de 30 secondes",
        "La cola de facturación es Kafka",
        "Kim mówi po polsku",
        "De server draait in Amsterdam",
        "Il server è a Milano",
        "Sunucu İstanbul'da çalışıyor",
        "Сервер Kafka работает",
        "billing queue 是 Kafka 而不是别的",
        "12345",
    ] {
        assert!(!READER.embedder().is_english(text), "{text}");
    }
}

/// The figures are those that the Sentence Transformers manual gives for these sentences. Quantising moves the
/// third decimal place.
#[test]
fn embeddings_match_the_published_ones_in_any_batch() {
    let texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."];
    let together = READER.embedder().embed(&texts).unwrap();
    assert!((together[0].similarity(&together[1]) - 0.6660).abs() < 1e-2);
    assert!((together[0].similarity(&together[2]) - 0.1046).abs() < 1e-2);
    assert!(READER.embedder().embed(&texts[2..]).unwrap()[0].similarity(&together[2]) > 0.9999);
}

#[test]
fn labels_are_found_by_name_and_nothing_is_half_read() {
    let small = Entailment::load(&Model::small_entailment()).unwrap();
    assert!(small.score("The door is open.", "The door is shut.").unwrap().unwrap().contradicts > 0.9);
    assert!(small.score("A man is eating pizza.", "A man eats something.").unwrap().unwrap().entails > 0.9);
    assert_eq!(small.score("The door is open.", &"Very open. ".repeat(300)).unwrap(), None);
}

#[test]
fn a_missing_or_wrong_model_is_named() {
    let error = |model| Entailment::load(&model).err().unwrap().to_string();
    assert!(error(Model::new("no/such-model")).contains("there is no model at no/such-model"));
    assert!(error(Model::embedding()).contains("not a DeBERTa-v3 entailment model"));
}

/// The chances that PyTorch gives with the published weights. Quantising must not move them far.
#[test]
fn the_quantised_model_agrees_with_the_published_one() {
    let model = Entailment::load(&Model::entailment()).unwrap();
    let long = "The night shift checks the valves and writes down the pressure. ".repeat(14) + "The east gate is shut.";
    for (premise, hypothesis, entails, contradicts) in [
        ("The ferry leaves at dawn from the north pier.", "A boat departs in the morning.", 0.998, 0.000),
        ("The ferry leaves at dawn.", "The ferry is painted blue.", 0.000, 0.000),
        (&long, "The east gate is open.", 0.002, 0.997),
    ] {
        let scores = model.score(premise, hypothesis).unwrap().unwrap();
        assert!(
            (scores.entails - entails).abs() < 0.01 && (scores.contradicts - contradicts).abs() < 0.01,
            "{scores:?}"
        );
    }
}
