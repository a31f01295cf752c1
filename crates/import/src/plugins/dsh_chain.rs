//! Checks dsh-memory's signed hash chain, and its records against it. What is wrong is reported and costs no memory.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, VerifyingKey};
use itertools::Itertools;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::dsh_record::Record;
use crate::text::open_text;

const MAX_PROBLEMS: usize = 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    seq: u64,
    r#type: String,
    id: String,
    content_hash: String,
    ts: u64,
    prev_hash: String,
    by: String,
    hash: String,
    #[serde(default)]
    sig: String,
}

/// Remarks for the user.
pub fn check(folder: &Path, records: &[Record]) -> Vec<String> {
    let Ok(file) = open_text(&folder.join("memory-chain.jsonl"), None) else {
        return vec!["there is no hash chain to verify".into()];
    };
    let (key, mut last, mut head, mut count) = (public_key(folder), HashMap::new(), None::<Event>, 0);
    let mut problems = Vec::from_iter(key.is_none().then(|| "its public key cannot be read".to_owned()));
    for line in BufReader::new(file).lines().filter_ok(|line| !line.trim().is_empty()) {
        count += 1;
        let Some(event) = line.ok().and_then(|line| serde_json::from_str::<Event>(&line).ok()) else {
            problems.push(format!("event {count} cannot be read, so the check ends there"));
            break;
        };
        let Event { seq, r#type: kind, id, content_hash, ts, prev_hash, by, hash, .. } = &event;
        let is_linked = *seq == count && prev_hash == head.as_ref().map_or("", |head| &head.hash);
        if !is_linked || *hash != sha256(&format!("{seq}|{kind}|{id}|{content_hash}|{ts}|{prev_hash}|{by}")) {
            problems.push(format!("event {count} was altered, or one before it was dropped"));
        } else if key.is_some_and(|key| !is_signed(&event, &key)) {
            problems.push(format!("event {count} has no valid signature"));
        }
        last.insert(id.clone(), (kind == "forget" || kind == "genesis", content_hash.clone()));
        head = Some(event);
    }
    for record in records {
        match last.get(&record.id) {
            None => problems.push(format!("{} is not in it", record.id)),
            Some((_, hash)) if *hash != content_hash(record) => problems.push(format!("{} differs from it", record.id)),
            Some(_) => {}
        }
    }
    let present: HashSet<&String> = records.iter().map(|record| &record.id).collect();
    let vanished = last.iter().filter(|(id, (is_forgotten, _))| !is_forgotten && !present.contains(id));
    problems.extend(vanished.map(|(id, _)| format!("{id} is gone with no forget event")).sorted());
    match problems.len() {
        0 => vec![format!("the hash chain is verified: {count} events, {} records", records.len())],
        all => [format!(
            "the hash chain FAILED verification, with {all} problems; the memories are imported as they stand"
        )]
        .into_iter()
        .chain(problems.into_iter().take(MAX_PROBLEMS).map(|problem| format!("hash chain: {problem}")))
        .collect(),
    }
}

fn public_key(folder: &Path) -> Option<VerifyingKey> {
    let pem = std::io::read_to_string(open_text(&folder.join("memory-chain-pub.pem"), None).ok()?).ok()?;
    let der = BASE64_STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).map(str::trim).join("")).ok()?;
    VerifyingKey::from_bytes(der.last_chunk()?).ok()
}

fn is_signed(event: &Event, key: &VerifyingKey) -> bool {
    let signature = BASE64_STANDARD.decode(&event.sig).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
    signature
        .zip(hex::decode(&event.hash).ok())
        .is_some_and(|(signature, hash)| key.verify_strict(&hash, &signature).is_ok())
}

fn content_hash(record: &Record) -> String {
    let [importance, emotion, valence] =
        [record.importance, record.emotion, record.valence].map(|number| to_fixed(number.unwrap_or(0.0)));
    let [kind, state, zone] =
        [&record.kind, &record.state, &record.zone].map(|word| word.as_deref().unwrap_or_default());
    sha256(
        &[&record.id, kind, &record.text, &importance, &emotion, &valence, state, zone, &record.tags.join("|")]
            .join("\x01"),
    )
}

/// JavaScript's `toFixed(4)`, which rounds a tie away from zero. Ties are the odd multiples of 1/32.
fn to_fixed(number: f64) -> String {
    let is_tie = (number * 32.0).abs() % 2.0 == 1.0;
    format!("{:.4}", if is_tie { number + 1e-6 * number.signum() } else { number + 0.0 })
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn content_hashes_match_the_plugins() {
        let expected: serde_json::Value =
            serde_json::from_str(include_str!("../../../../tests/fixtures/dsh-memory/expected.json")).unwrap();
        for vector in expected["hashVectors"].as_array().unwrap() {
            let record = serde_json::from_str(&jiyi_text::surrogates::replace_lone_surrogates(
                vector["recordJson"].as_str().unwrap(),
            ))
            .unwrap();
            assert_eq!(super::content_hash(&record), vector["contentHash"], "{}", vector["what"]);
        }
    }
}
