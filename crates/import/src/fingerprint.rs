use sha2::{Digest, Sha256};

/// A content hash that identifies an item with no stable id.
pub fn compute_fingerprint(parts: &impl serde::Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::json!(parts).to_string())[..10])
}
