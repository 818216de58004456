//! Which of the things that a note names does it say are there now?
//!
//! Notes also name what to avoid, what to create, what has gone, what is planned, and examples. None is a claim.

use crate::sentence::{Form, Sentence, Token};
use crate::words::Words;

/// Anywhere in a note, these put all of it in another time or place.
static ELSEWHERE: Words = Words::new(
    "removed deleted dropped retired deprecated obsolete legacy renamed moved replaced superseded formerly former \
     previously originally historically anymore was were had gone planned todo tbd future proposed upcoming \
     eventually would could might hypothetical gitignored git-ignored untracked uncommitted upstream sibling \
     sister nonexistent non-existent absent missing forbidden banned prohibited yet someday ❌ 🚫 ✗ eliminado \
     obsoleto pendiente removido futuro supprimé obsolète entfernt veraltet geplant did didn't wasn't weren't hadn't \
     assumed",
);
const ELSEWHERE_PHRASES: [[&str; 2]; 15] = [
    ["no", "longer"],
    ["not", "exist"],
    ["doesn't", "exist"],
    ["don't", "exist"],
    ["not", "committed"],
    ["not", "tracked"],
    ["not", "checked"],
    ["not", "implemented"],
    ["not", "used"],
    ["not", "in"],
    ["if", "present"],
    ["when", "present"],
    ["if", "available"],
    ["it", "exists"],
    ["will", "be"],
];
/// One of these before one of the next puts a note in another code base.
static OTHER: Words = Words::new("other another separate different partner neighbouring neighboring");
static CODE_BASES: Words = Words::new("repo repository service project team app codebase");
/// What follows one of these, in its clause, is denied, supposed, or only an example.
static UNASSERTING: Words = Words::new(
    "no not never don't dont doesn't isn't aren't won't can't cannot shouldn't mustn't nor neither none without avoid \
     avoids avoiding instead rather unlike than over vs versus replaces replace replacing remove delete drop stop ban \
     e.g eg ex example examples like such say similar if unless whether consider may maybe either old wrong bad \
     create add introduce rename name named call-it prefix prefixed suffix optional optionally will becomes ported",
);
/// What is looked for need not be found.
static SEEKING: Words = Words::new("look looks looking check checks checking search searches searching scan scans");
/// A file that follows one of these comes to be when something runs.
static MAKING: Words = Words::new(
    "creates created creating write writes written writing generate generates generated save saves saved output \
     outputs produce produces produced emit emits stored persists persisted cached downloads downloaded copy copies \
     copied put place placed into installs installed builds compiles new adds adding scaffolds",
);
/// In a heading or a lead, these do the same for all that stands under it.
static OTHER_SECTIONS: Words = Words::new(
    "roadmap planned plan plans future todo todos proposed proposal ideas backlog upcoming changelog history \
     deprecated removed deleted legacy old obsolete renamed formerly previously avoid never don't don'ts not no \
     anti-pattern anti-patterns antipatterns forbidden banned bad wrong example examples e.g naming template \
     suggested recommended upstream external sibling sister would ❌ 🚫 ejemplo exemplo exemple beispiel evitar \
     éviter vermeiden",
);
/// The commonest words of languages that share English's letters. Their negations are unknown here.
static FOREIGN: Words = Words::new(
    "de la el los las para con una que não nao uma em le les des est pour pas une der das und nicht mit ist für di \
     che non het een niet nie się och inte ve bir için yang dan tidak",
);

/// Anti-pattern, forbidden, removed, planned and example, in Chinese, Japanese, Korean and Russian.
const FOREIGN_CUES: [&str; 30] = [
    "反模式",
    "禁止",
    "不要",
    "不得",
    "避免",
    "删除",
    "移除",
    "废弃",
    "计划",
    "规划",
    "待办",
    "示例",
    "例如",
    "生成",
    "削除",
    "廃止",
    "予定",
    "例",
    "禁",
    "금지",
    "삭제",
    "제거",
    "예정",
    "예시",
    "생성",
    "запрещ",
    "удал",
    "устарев",
    "план",
    "пример",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mood {
    Asserted,
    /// As a file, it need not be there until something has run.
    Made,
    Unasserted,
}

/// The mood of each token.
pub(crate) fn of(note: &Sentence, section: &Sentence, lead: &Sentence) -> Vec<Mood> {
    let words: Vec<_> = note.tokens.iter().map(|token| token.word.as_str()).collect();
    let is_elsewhere = words.iter().any(|word| ELSEWHERE.has(word) || *word == "?")
        || words.windows(2).any(|pair| ELSEWHERE_PHRASES.iter().any(|phrase| phrase == pair))
        || [note, section, lead].into_iter().any(names_another_code_base);
    let has_foreign_cue = |text: &Sentence| {
        text.words().any(|word| !word.is_ascii() && FOREIGN_CUES.iter().any(|cue| word.contains(cue)))
    };
    let is_under_cue = section.tokens.iter().any(|token| OTHER_SECTIONS.has(&token.word))
        || lead.tokens.split(|token| token.word == ">").any(unasserts_what_follows);
    if is_elsewhere || is_under_cue || [note, section, lead].into_iter().any(has_foreign_cue) {
        return vec![Mood::Unasserted; words.len()];
    }
    let is_english = is_english(note);
    let opening = match lead.words().last() {
        _ if lead.words().any(|word| MAKING.has(word) || word == "create") => Mood::Made,
        Some("like" | "as") => Mood::Unasserted,
        _ => Mood::Asserted,
    };
    // A bracket starts in the mood around it, and what is said inside it ends with it.
    let (mut moods, mut current, mut outer) = (Vec::new(), opening, Vec::new());
    for (at, word) in words.iter().enumerate() {
        match *word {
            "(" => outer.push(current),
            ")" => current = outer.pop().unwrap_or(current),
            ";" => current = opening,
            "default" if note.word_before(at, 1) == "(" => current = opening,
            "for" if SEEKING.has(note.word_before(at, 1)) => current = Mood::Unasserted,
            _ if UNASSERTING.has(word) => current = Mood::Unasserted,
            _ if MAKING.has(word) && current == Mood::Asserted => current = Mood::Made,
            _ => {}
        }
        let is_understood = is_english || note.is_subject(at) || note.tokens[at].form == Form::Target;
        moods.push(if is_understood { as_followed(current, &words[at + 1..]) } else { Mood::Unasserted });
    }
    moods
}

fn names_another_code_base(text: &Sentence) -> bool {
    let singular = |word: &str| word.trim_end_matches("'s").trim_end_matches('s').to_owned();
    text.tokens.windows(2).any(|pair| OTHER.has(&pair[0].word) && CODE_BASES.has(&singular(&pair[1].word)))
}

/// A label, or a sentence that ends in a colon, speaks of what follows it. Any other sentence only sets the time.
fn unasserts_what_follows(lead: &[Token]) -> bool {
    /// The most words in a label such as "Things to avoid".
    const LABEL: usize = 6;
    let introduces =
        lead.len() <= LABEL || lead.last().is_some_and(|last| last.word == ":") || lead.iter().any(|it| it.word == "|");
    let mut is_aside = false;
    lead.iter().any(|Token { word, .. }| {
        is_aside = word == "(" || (is_aside && word != ")");
        let is_remark = is_aside && matches!(word.as_str(), "no" | "not" | "e.g");
        let is_before = word == "before" && (lead.len() <= 2 || lead.iter().any(|it| it.word == "after"));
        ELSEWHERE.has(word) || is_before || (introduces && OTHER_SECTIONS.has(word) && !is_remark)
    })
}

/// "`a` is not there", "`a` → `b`" and "`a` is generated" each take back what the words before `a` allowed.
fn as_followed(mood: Mood, rest: &[&str]) -> Mood {
    let is_joining = |word: &&str| matches!(*word, "is" | "are" | "gets" | "(" | ":" | "-" | "—" | "|");
    match rest.iter().copied().find(|word| !is_joining(word)).unwrap_or("") {
        "not" | "isn't" | "aren't" | "never" | "→" | "->" | "=>" | "if" | "optional" | "style" | "etc" => {
            Mood::Unasserted
        }
        word if mood == Mood::Asserted && (word.ends_with("ed") && MAKING.has(word) || word == "auto-generated") => {
            Mood::Made
        }
        _ => mood,
    }
}

fn is_english(note: &Sentence) -> bool {
    !note
        .words()
        .any(|word| FOREIGN.has(word) || word.chars().filter(|it| it.is_alphabetic() && !it.is_ascii()).count() > 1)
}
