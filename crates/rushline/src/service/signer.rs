//! Values that travel through a browser or a mailbox and come back unchanged.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rushline_journal::{Store, StoreError};
use rushline_ledger::Millis;
use serde::{Serialize, de::DeserializeOwned};

/// More than a cookie can hold.
const LONGEST: usize = 4096;

/// Signs with a secret that all nodes share. It does not encrypt: whoever holds a value can read it.
#[derive(Clone)]
pub struct Signer([u8; 32]);

impl Signer {
    /// Blocks.
    pub fn of(store: &dyn Store) -> Result<Self, StoreError> {
        store.secret("sessions", rand::random()).map(Self)
    }

    /// Text that is safe in a URL or a cookie, and good only for `purpose` and before `until`.
    pub fn sign(&self, purpose: &str, value: &impl Serialize, until: Millis) -> String {
        // A value that cannot be written gives text that never verifies.
        let mut bytes = rmp_serde::to_vec(&(until.0, value)).unwrap_or_default();
        bytes.extend(self.seal(purpose, &bytes).as_bytes());
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    }

    pub fn verify<T: DeserializeOwned>(&self, purpose: &str, text: &str, now: Millis) -> Option<T> {
        if text.len() > LONGEST {
            return None;
        }
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (signed, seal) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        // Hashes compare in constant time.
        if self.seal(purpose, signed) != *seal {
            return None;
        }
        let (until, value) = rmp_serde::from_slice(signed).ok()?;
        (now < Millis(until)).then_some(value)
    }

    fn seal(&self, purpose: &str, signed: &[u8]) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        hasher.update(&(purpose.len() as u64).to_le_bytes()).update(purpose.as_bytes());
        hasher.update(signed).finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNER: Signer = Signer([7; 32]);

    fn read(signer: &Signer, purpose: &str, text: &str, now: i64) -> Option<String> {
        signer.verify(purpose, text, Millis(now))
    }

    #[test]
    fn a_value_is_good_for_one_purpose_secret_and_time() {
        let text = SIGNER.sign("link", &"s1", Millis(10));
        assert_eq!(read(&SIGNER, "link", &text, 9).as_deref(), Some("s1"));
        assert_eq!(read(&SIGNER, "link", &text, 10), None);
        assert_eq!(read(&SIGNER, "session", &text, 9), None);
        assert_eq!(read(&Signer([8; 32]), "link", &text, 9), None);
    }

    #[test]
    fn no_change_to_the_text_goes_unnoticed() {
        let text = SIGNER.sign("link", &"s1", Millis(10));
        for place in 0..text.len() {
            assert_eq!(read(&SIGNER, "link", &text[..place], 0), None);
            for other in ('!'..='~').filter(|&other| !text[place..].starts_with(other)) {
                let changed = format!("{}{other}{}", &text[..place], &text[place + 1..]);
                assert_eq!(read(&SIGNER, "link", &changed, 0), None, "{changed}");
            }
        }
    }
}
