//! The symmetric signatures of Standard Webhooks 1.0.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

const SECRET_PREFIX: &str = "whsec_";
/// The standard's bounds.
const SECRET_BYTES: RangeInclusive<usize> = 24..=64;

/// Each signs every message, so that a receiver can move from one to the next and miss none.
pub(super) struct Secrets(Vec<hmac::Key>);

impl Secrets {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&String::from_utf8(credence_secrets::read_private(path)?)?);
        read().with_context(|| {
            let make = format!("(umask 077; echo {SECRET_PREFIX}$(openssl rand -base64 32) > {})", path.display());
            format!("its `secret_file` is unusable; `{make}` makes one")
        })
    }

    /// No error quotes the text.
    fn parse(text: &str) -> Result<Self> {
        let mut keys = Vec::new();
        for word in text.trim_start_matches('\u{feff}').split_whitespace() {
            let secret = word.strip_prefix(SECRET_PREFIX).and_then(|encoded| STANDARD.decode(encoded).ok());
            let secret = secret.filter(|secret| SECRET_BYTES.contains(&secret.len()));
            let secret = secret.context("a secret is `whsec_`, then 24 to 64 random bytes in base64")?;
            keys.push(hmac::Key::new(hmac::HMAC_SHA256, &secret));
        }
        ensure!(!keys.is_empty(), "it is empty");
        Ok(Self(keys))
    }

    /// The value of the header `webhook-signature`.
    pub fn sign(&self, id: &str, unix_seconds: i64, body: &str) -> String {
        let signed = format!("{id}.{unix_seconds}.{body}");
        let signature = |key| format!("v1,{}", STANDARD.encode(hmac::sign(key, signed.as_bytes())));
        self.0.iter().map(signature).collect::<Vec<_>>().join(" ")
    }
}
