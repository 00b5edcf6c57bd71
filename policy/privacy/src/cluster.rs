//! The text of a cluster that a rule needs, but that can hold a credential.
//!
//! Both functions are applied as an object is read, and a second application changes nothing. So a dump, a snapshot and
//! the feed of `serve` give the same answers.

use crate::{WITHHELD, credentials};
use sha2::{Digest, Sha256};

const DIGEST_PREFIX: &str = "sha256:";
const DIGEST_BYTES: usize = 16;

/// Stands in for an identifier that is only compared with others, such as `csi.volumeHandle`.
pub fn digest(identifier: &str) -> String {
    let is_hash = |hex: &str| {
        hex.len() == DIGEST_BYTES * 2 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if identifier.is_empty() || identifier.strip_prefix(DIGEST_PREFIX).is_some_and(is_hash) {
        return identifier.to_owned();
    }
    let hash = Sha256::digest(identifier);
    let start = hash
        .first_chunk::<DIGEST_BYTES>()
        .copied()
        .unwrap_or_default();
    format!("{DIGEST_PREFIX}{:032x}", u128::from_be_bytes(start))
}

/// A message of the scheduler or of kubectl, without its URLs and without the words that look like credentials.
pub fn without_credentials(message: &str) -> String {
    let mut words = Vec::new();
    let mut follows_bearer = false;
    for word in message.split(' ') {
        let is_private =
            follows_bearer || word.contains("://") || credentials::secret_start(word).is_some();
        words.push(if is_private { WITHHELD } else { word });
        follows_bearer = word.eq_ignore_ascii_case("bearer");
    }
    words.join(" ")
}

#[test]
fn a_digest_tells_identifiers_apart_and_is_its_own_digest() {
    assert_eq!(digest("abc"), "sha256:ba7816bf8f01cfea414140de5dae2223");
    assert_ne!(digest("abc"), digest("abd"));
    assert_eq!(digest(&digest("abc")), digest("abc"));
}

#[test]
fn a_message_loses_only_its_credentials() {
    let plain = "0/2 nodes are available: 1 node(s) had untolerated taint {example.com/key: a}.";
    assert_eq!(without_credentials(plain), plain);
    let cleaned = without_credentials("Post \"https://a:b@host/x\": token=abc, Bearer def failed");
    assert_eq!(cleaned, "Post withheld withheld Bearer withheld failed");
    assert_eq!(without_credentials(&cleaned), cleaned);
}
