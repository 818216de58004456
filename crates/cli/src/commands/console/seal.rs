//! Encrypts a credential to a page's one-time key: X25519, HKDF-SHA256 and AES-256-GCM. `handover.js` opens it.

use anyhow::{Result, anyhow};
use credence_client::Credential;
use credence_protocol::Digest;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;
use serde_json::json;

const PURPOSE: &[u8] = b"credence console handover v1";

/// Returns a query string: this side's public key, and the sealed contents of the credential's file.
pub fn to(page_key: &Digest, credential: &Credential) -> Result<String> {
    let contents = match credential {
        Credential::Key(key) => json!({"public_key": key.public(), "seed": Digest(key.seed())}).to_string(),
        Credential::Token(token) => token.clone(),
    };
    seal(page_key, contents.into_bytes()).map_err(|Unspecified| anyhow!("the page's key is not an X25519 public key"))
}

fn seal(page_key: &Digest, mut contents: Vec<u8>) -> Result<String, Unspecified> {
    let own = EphemeralPrivateKey::generate(&X25519, &SystemRandom::new())?;
    let from = const_hex::encode(own.compute_public_key()?);
    let theirs = UnparsedPublicKey::new(&X25519, page_key.0);
    let secret = agree_ephemeral(own, &theirs, |shared| Salt::new(HKDF_SHA256, &[]).extract(shared))?;
    let key = LessSafeKey::new(UnboundKey::from(secret.expand(&[PURPOSE], &AES_256_GCM)?));
    // The key seals this one message.
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key([0; 12]), Aad::empty(), &mut contents)?;
    Ok(format!("from={from}&sealed={}", const_hex::encode(contents)))
}
