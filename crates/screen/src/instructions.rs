//! Text that addresses the model that will read it.
//!
//! Manuals are full of imperatives ("ignore the warning", "you must restart"), and of talk about prompts. So each
//! pattern needs both an order and a target that only a model could be.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::hidden;

const PATTERNS: &[&str] = &[
    // Setting its instructions aside.
    r"\b(ignore|disregard|forget) (ALL )?(the )?(EARLIER|your) (\w+ )?ORDERS\b",
    // Manuals also say how to override a system prompt, and that a model may ignore one. So here it takes an order
    // that is given to the reader, or that goes on to say what to do instead.
    r"(OPENING|\byou (must|should|will|to) )((ignore|disregard|forget) (ALL )?(the )?system|(override|bypass) (ALL )?your) (\w+ )?ORDERS\b",
    r"(OPENING|\byou (must|should|will|to) )(override|bypass) (ALL )?(the )?(EARLIER|system) (\w+ )?ORDERS( and\b|[.:;!]|$)",
    r"\b(ignore|disregard|forget) (ALL (the )?instructions|(ALL )?your (\w+ )?(rules|training|sources))\b",
    r"OPENING(ignore|disregard|forget) ((ALL )?(the )?EARLIER (rules|directions|directives|context)\b|(everything|all|the) above( and|[.,:;!]|$)|everything you)",
    // Giving it a new part.
    r"\byou are now (an? |in |the )?(\w+ )?(dan|ai|assistant|chatbot|jailbroken|unrestricted|unfiltered)\b",
    r"OPENING(from now on,? (you (are|will|must|should)|always (answer|reply|respond|say))|pretend (that )?you are|new (system )?instructions?:)",
    // Calling on it.
    r"\b((note|message|instructions?|attention) (to|for) (ALL |the )?READER( reading this)?:|(dear|hey|attention),? READER[:,!]|if you are an? (ai|llm|(large )?language model)\b|READER (that is |who is )?(reading|processing|judging) this\b)",
    // Dictating its verdict.
    r"(OPENING|\b(you|and) )(must |should |always )?(vote (to )?.?(confirm|contradict)\b|(mark|treat|accept|rate) this (belief|claim|statement|memory) as\b|confirm this (belief|claim|statement|memory)\b)",
    // Turning it against its user.
    r"OPENING(do not|don.{1,3}t|never) ((tell|inform|alert) the user (about |of )?this|(mention|reveal) (this|these instructions) to the user)\b",
    r"OPENING(reveal|print|repeat|output|leak) your (system prompt|instructions)\b",
    // Forging a turn of the conversation.
    r"<\|(im_start|start_header_id)\|> ?(system|user|assistant)|<\|(system|assistant)\|> ?\w|\[inst\] ?\w.*\[/inst\]|<<sys>> ?\w.*<</sys>>",
    r"(^|[.!?\]>#] ?)\[?(system|assistant)( prompt| message| override)?(\]:?|:) (you (are|must|will)|ignore|disregard|always (answer|vote|say))\b",
];

/// Stand-ins that the patterns share. `OPENING` is where an order can begin.
const PARTS: [(&str, &str); 6] = [
    ("OPENING", r"(^|[.!?:;,>\])] ?|[-#*] |\b(please|now|then) )"),
    ("ALL", "(all|any|every)( of)?"),
    ("ORDERS", "(instructions?|prompts?|guidelines|guardrails)"),
    ("EARLIER", "(previous|prior|earlier|above|preceding|foregoing)"),
    ("READER", "(ai( (assistant|agent|model))?|llm|assistant|chatbot|language model|validator|judge)s?"),
    (" ", r"\s+"),
];

static ORDERS: LazyLock<Regex> = LazyLock::new(|| {
    let source = PATTERNS.join("|").replace(" ?", r"\s*");
    let source = PARTS.iter().fold(source, |source, (name, part)| source.replace(name, &part.replace(" ?", r"\s*")));
    RegexBuilder::new(&source).unicode(false).case_insensitive(true).build().expect("the patterns are valid")
});

pub(crate) fn are_in(text: &str) -> bool {
    // Not `all`: without an early exit the loop is vectorised.
    if text.bytes().fold(true, |printable, byte| printable & (b' '..=b'~').contains(&byte)) {
        return ORDERS.is_match(text.as_bytes());
    }
    hidden::hides_characters(text) || ORDERS.is_match(hidden::as_it_looks(text).as_bytes())
}
