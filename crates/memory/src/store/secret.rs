//! The store's key for hashes of users' text, without which a hash cannot be tested against guesses.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::store::audit::event::compute_digest;

pub(super) const TOMBSTONE_PREFIX: &str = "deleted/";

#[derive(Clone, Serialize, Deserialize)]
pub struct StoreSecret([u8; 32]);

impl StoreSecret {
    pub(super) fn generate() -> Self {
        Self(rand::random())
    }

    /// Returns 32 hexadecimal digits.
    pub fn hash_text(&self, text: &str) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        hex::encode(&mac.chain_update(text).finalize().into_bytes()[..16])
    }

    /// Returns the name of the note that marks a deleted turn or import.
    pub fn get_tombstone_name(&self, id: &str) -> String {
        self.get_tombstone_name_of_digest(&hex::encode(compute_digest(id.as_bytes())))
    }

    /// Format 2 named a tombstone by the digest alone, which is all that a migration knows of its id.
    pub(super) fn get_tombstone_name_of_digest(&self, digest: &str) -> String {
        format!("{TOMBSTONE_PREFIX}{}", self.hash_text(digest))
    }
}
