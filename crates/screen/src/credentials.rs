//! Secrets in a submission. Whatever is gossiped reaches every node and validator, so the first node refuses them.

use std::sync::LazyLock;

use credence_protocol::{Invalid, Submission};
use regex::bytes::{Regex, RegexBuilder};

/// Each kind of credential, and its shape. Where a shape has a group `secret`, a placeholder there does not count.
const KINDS: &[(&str, &str)] = &[
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]{0,120}?[A-Za-z0-9+/]{40}"),
    ("a Credence token", r"\bcredence_[0-9a-f]{64}"),
    ("an AWS access key", r"\b(AKIA|ASIA)[0-9A-Z]{16}\b"),
    ("a GitHub or GitLab token", r"\b(gh[pousr]_|github_pat_|glpat-)(?<secret>[\w-]{20,})"),
    ("a Slack token", r"\bxox[abeprs]-(?<secret>[0-9]+-[\w-]{10,})"),
    (
        "an API key",
        r"\b(sk-(\w+-){0,2}|[sr]k_(live|test)_|AIza|hf_|npm_|pypi-)(?<secret>[A-Za-z0-9]{20}[\w-]*|[\w-]{35,})",
    ),
    ("a JSON web token", r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}"),
    ("a bearer token", r"\b(?i:bearer) (?<secret>[\w.~+/-]{20,})"),
    ("a password in a URL", r"://[^\s/:@]*:(?<secret>[^\s/@]{4,})@"),
    (
        "a password or key",
        r#"(?i:(password|passwd|passphrase|secret|(api|access|secret|private)[ _-]?key|(api|access|auth)[ _-]?token)(["']?\s*[:=]\s*|( (for|of|to|on)( \S+){1,3})? is:? )["'`]?)(?<secret>[^\s"'`,;]{7,})"#,
    ),
];

/// Words with a digit in them that follow "the password is" in ordinary text.
const NOT_SECRETS: [&str; 16] = [
    "example", "xxxx", "****", "redacted", "your", "argon2", "pbkdf2", "base64", "base32", "sha-", "sha256", "sha512",
    "ed25519", "aes-", "utf-8", "-bit",
];

/// One pass clears nearly every text.
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    compile(&KINDS.iter().map(|(_, shape)| shape.replace("?<secret>", "")).collect::<Vec<_>>().join("|"))
});
static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| KINDS.iter().map(|(_, shape)| compile(shape)).collect());

/// The error names the kind of credential, and never quotes it.
pub fn refuse_credentials(submission: &Submission) -> Result<(), Invalid> {
    let claim = submission.claim.iter().flat_map(|it| [it.text(), format!("{}={}", it.predicate, it.value)]);
    let context = submission.context.iter().map(|(key, value)| format!("{key}={value}"));
    let derived: Vec<_> = claim.chain(context).collect();
    let texts = submission.content.iter().chain(&submission.evidence).chain(&derived).map(String::as_str);
    let labels = submission.tags.iter().chain(&submission.scope).map(|name| name.as_str());
    refuse_credentials_in("belief", texts.chain(labels))
}

/// The same for any texts, which belong to a `what`.
pub fn refuse_credentials_in<'a>(what: &str, mut texts: impl Iterator<Item = &'a str>) -> Result<(), Invalid> {
    texts.find_map(kind_in).map_or(Ok(()), |kind| {
        Err(Invalid::new(format!(
            "this {what} holds what looks like {kind}, and every node and validator would see it: \
             say where the secret is kept instead"
        )))
    })
}

fn kind_in(text: &str) -> Option<&'static str> {
    let text = Some(text.as_bytes()).filter(|text| ANY.is_match(text))?;
    let holds = |shape: &Regex| {
        shape.captures_iter(text).any(|found| match found.name("secret") {
            Some(secret) => is_secret(&String::from_utf8_lossy(secret.as_bytes())),
            None => !found[0].ends_with(b"EXAMPLE"),
        })
    };
    KINDS.iter().zip(EACH.iter()).find(|(_, shape)| holds(shape)).map(|((kind, _), _)| *kind)
}

/// A secret mixes letters with digits, or is long and in both cases. Words, variables, paths and code are not secrets.
fn is_secret(value: &str) -> bool {
    let count = |class: fn(&u8) -> bool| value.bytes().filter(class).count();
    let (lower, upper, digits) =
        (count(u8::is_ascii_lowercase), count(u8::is_ascii_uppercase), count(u8::is_ascii_digit));
    let is_mixed = (digits > 0 && lower + upper > 0) || (lower >= 8 && upper >= 8);
    let is_variable = lower == 0 && value.contains('_');
    let is_reference = value.starts_with(['$', '%', '/', '~', '.', '&']) || value.contains(['<', '{', '(', '[']);
    let is_address = value.contains("://") || value.contains("::");
    let lower_case = value.to_ascii_lowercase();
    is_mixed
        && !is_variable
        && !is_reference
        && !is_address
        && !NOT_SECRETS.iter().any(|word| lower_case.contains(word))
}

fn compile(shape: &str) -> Regex {
    RegexBuilder::new(shape).unicode(false).build().expect("the shapes are valid")
}
