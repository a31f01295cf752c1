//! The chain as it is stored. Events identify records by sequence number and hold salted digests, never text or ids.

use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::record::lifecycle::Seq;

pub(crate) type ChainHash = [u8; 32];
/// The first 16 bytes of a SHA-256. The store chooses the salt, so a forger needs a second preimage, not a collision.
pub(crate) type Digest = [u8; 16];

/// Fields and variants are stored by their position, here and in [`Action`]: add new variants at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ChainEvent {
    Change {
        second: i64,
        action: Action,
        space: String,
        seq: Seq,
        /// The digest of the replaced record, so that a later edit cannot hide an external change.
        before: Option<Digest>,
        after: Option<Digest>,
    },
    /// The signing key changed. `previous_signature` is the chain's signature before this event.
    Rotation { second: i64, previous_signature: ChainSignature },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Created,
    /// With no change of wording.
    Edited,
    /// Its earlier wording is kept as a revision.
    Reworded,
    /// Text was taken out of it, and its earlier revisions were deleted.
    Redacted,
    Slept,
    Woken,
    Superseded,
    Merged,
    /// No longer superseded or merged.
    Restored,
    Deleted,
    /// The key changed.
    Rotated,
    /// Its oldest earlier wording was dropped, because it had reached the limit of those.
    Trimmed,
}

/// A signature over the chain's length and hash.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChainSignature {
    pub key: [u8; 32],
    /// The Ed25519 components R and s.
    pub components: [[u8; 32]; 2],
}

/// The chain's length and hash after an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChainPosition {
    pub length: u64,
    pub hash: ChainHash,
}

/// One row of the table: consecutive encoded events.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct AuditBlock {
    pub end: ChainPosition,
    /// Only the last block has one. It covers every event, and no older one is kept, so truncation is detected.
    pub signature: Option<ChainSignature>,
    pub events: Vec<u8>,
}

pub(crate) fn compute_digest(bytes: &[u8]) -> Digest {
    *Sha256::digest(bytes).first_chunk().expect("a SHA-256 has 32 bytes")
}

pub(crate) fn compute_key_fingerprint(key: &[u8; 32]) -> String {
    hex::encode(compute_digest(key))
}

impl ChainPosition {
    pub fn advance(self, event: &[u8]) -> Self {
        Self {
            length: self.length + 1,
            hash: Sha256::new().chain_update(self.hash).chain_update(event).finalize().into(),
        }
    }

    /// Returns the bytes that are signed. The prefix is storage format.
    pub fn to_signed_message(self) -> Vec<u8> {
        [b"jiyi audit chain ", &self.length.to_be_bytes()[..], &self.hash].concat()
    }
}

impl ChainSignature {
    pub fn is_valid_at(&self, position: &ChainPosition) -> bool {
        let signature = Signature::from_components(self.components[0], self.components[1]);
        VerifyingKey::from_bytes(&self.key)
            .is_ok_and(|key| key.verify_strict(&position.to_signed_message(), &signature).is_ok())
    }
}

impl AuditBlock {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_vec(self).map_err(Error::from_storage)
    }

    pub fn push(&mut self, event: &ChainEvent) -> Result<()> {
        let bytes = postcard::to_vec(event).map_err(Error::from_storage)?;
        self.end = self.end.advance(&bytes);
        self.events.extend(bytes);
        Ok(())
    }

    /// Yields each event with its bytes. Stops at one that cannot be decoded, which causes a hash mismatch.
    pub fn decode_events(&self) -> impl Iterator<Item = (ChainEvent, &[u8])> {
        let mut rest = &self.events[..];
        std::iter::from_fn(move || {
            let (event, remainder) = postcard::take_from_bytes(rest).ok()?;
            let bytes = &rest[..rest.len() - remainder.len()];
            rest = remainder;
            Some((event, bytes))
        })
    }
}
