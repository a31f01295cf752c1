//! Checks the chain, and reconciles it with the store in both directions.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::limits::reject_field;
use crate::record::lifecycle::Seq;
use crate::record::time::Time;
use crate::store::audit::append::LAST_BLOCK;
use crate::store::audit::event::{Action, ChainEvent, ChainPosition, ChainSignature, Digest, compute_key_fingerprint};
use crate::store::database::Store;
use crate::store::read_transaction::{AuditedRow, StoreReadTransaction};

const MAX_PROBLEMS: usize = 20;

/// What an earlier verification printed, kept where whoever can change the store cannot reach it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Anchor {
    /// The chain must pass through this head.
    pub head: Option<String>,
    /// The chain must be signed by the key with this fingerprint.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    pub ok: bool,
    pub events: u64,
    pub memories: u64,
    /// The chain's length and hash. Null while it is empty, as is `key`.
    pub head: Option<String>,
    /// The fingerprint of the key that signed the head.
    pub key: Option<String>,
    /// The folder has no signing key, so only a given `key` shows who signed.
    pub key_missing: bool,
    pub rotations: Vec<Rotation>,
    /// The first 20 of `problem_count`.
    pub problems: Vec<String>,
    pub problem_count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rotation {
    pub event: u64,
    pub at: Time,
    /// The fingerprint of the key that signed until then.
    pub old_key: String,
}

/// The digests that the store must hold for one record, according to the chain.
#[derive(Default)]
struct ExpectedDigests {
    current: Option<Digest>,
    revisions: BTreeSet<Digest>,
}

type ExpectedRecords = HashMap<String, HashMap<Seq, ExpectedDigests>>;

pub(crate) fn verify_chain(store: &Store, time_zone: &TimeZone, anchor: &Anchor) -> Result<Verification> {
    let head = anchor.head.as_deref().map(parse_head).transpose()?;
    let key = anchor.key.as_deref().map(parse_fingerprint).transpose()?;
    let (signer, store, mut report, mut expected) =
        (store.signer(), store.read()?, Verification::default(), ExpectedRecords::default());
    let mut contains_head = false;
    let signature = report.visit_events(&store, |report, before, event, after| {
        contains_head |= Some(after) == head;
        match event {
            ChainEvent::Rotation { second, previous_signature } => {
                if !previous_signature.is_valid_at(&before) {
                    report.add_problem(format!("the signature over the first {} events was not valid", before.length));
                }
                let instant = Timestamp::from_second(second).unwrap_or_default();
                let at = Time::in_zone(instant, time_zone);
                report.rotations.push(Rotation {
                    event: after.length,
                    at,
                    old_key: compute_key_fingerprint(&previous_signature.key),
                });
            }
            change => report.replay_event(&mut expected, change, after.length),
        }
    })?;
    report.key_missing = signature.is_some() && signer.get_public_key()?.is_none();
    report.key = signature.map(|signature| compute_key_fingerprint(&signature.key));
    if let Some((signature, own_key)) =
        signature.zip(signer.get_public_key()?).filter(|(signature, own_key)| signature.key != *own_key)
    {
        let (signing_key, own_key) = (compute_key_fingerprint(&signature.key), compute_key_fingerprint(&own_key));
        report.add_problem(format!("the chain is signed by the key {signing_key}, not by this folder's key {own_key}"));
    }
    if let Some(head) = head.filter(|_| !contains_head) {
        report.add_problem(format!("the chain does not pass through the given head, at event {}", head.length));
    }
    if let Some(key) = key.filter(|key| report.key.as_ref() != Some(key)) {
        report.add_problem(format!("the chain is not signed by the given key {key}"));
    }
    report.reconcile(&store, expected)?;
    Ok(Verification { ok: report.problem_count == 0, ..report })
}

impl Verification {
    /// Calls `visit` with each event and the chain's positions before and after it. Returns the last block's signature.
    fn visit_events(
        &mut self,
        store: &StoreReadTransaction,
        mut visit: impl FnMut(&mut Self, ChainPosition, ChainEvent, ChainPosition),
    ) -> Result<Option<ChainSignature>> {
        let (mut position, mut signature, mut is_empty) = (ChainPosition::default(), None, true);
        for block in store.list_audit_blocks(LAST_BLOCK)? {
            is_empty = false;
            let Some(block) = block? else {
                self.add_problem(format!("the events after number {} cannot be read", position.length));
                continue;
            };
            let first_number = position.length + 1;
            for (event, bytes) in block.decode_events() {
                let before = position;
                position = before.advance(bytes);
                visit(self, before, event, position);
            }
            if position != block.end {
                self.add_problem(format!(
                    "events {first_number} to {} were altered, dropped or added",
                    block.end.length.max(first_number)
                ));
            }
            (position, signature) = (block.end, block.signature);
        }
        if !is_empty && !signature.is_some_and(|signature| signature.is_valid_at(&position)) {
            self.add_problem(format!("there is no valid signature over the chain's end, at event {}", position.length));
        }
        self.events = position.length;
        self.head = (!is_empty).then(|| format!("{}:{}", position.length, hex::encode(position.hash)));
        Ok(signature)
    }

    fn replay_event(&mut self, expected: &mut ExpectedRecords, event: ChainEvent, number: u64) {
        let ChainEvent::Change { action, space, seq, before, after, .. } = event else { return };
        if action == Action::Trimmed {
            let record = expected.get_mut(&space).and_then(|records| records.get_mut(&seq));
            if !record.zip(before).is_some_and(|(record, digest)| record.revisions.remove(&digest)) {
                self.add_problem(format!("event {number} dropped a revision that had been altered outside jiyi"));
            }
            return;
        }
        if after.is_none() {
            return drop(expected.get_mut(&space).map(|records| records.remove(&seq)));
        }
        let record = expected.entry(space).or_default().entry(seq).or_default();
        let was_altered = before != std::mem::replace(&mut record.current, after);
        match action {
            Action::Reworded => record.revisions.extend(before),
            Action::Redacted => record.revisions.clear(),
            _ => {}
        }
        if was_altered {
            self.add_problem(format!("event {number} changed a memory that had been altered outside jiyi"));
        }
    }

    fn reconcile(&mut self, store: &StoreReadTransaction, mut expected: ExpectedRecords) -> Result<()> {
        store.visit_audited_rows(|row: AuditedRow| {
            self.memories += u64::from(!row.is_revision);
            let record = expected.get_mut(row.space).and_then(|records| records.get_mut(&row.seq));
            let problem = match record {
                None => Some("is not in the chain"),
                Some(record) if row.is_revision => {
                    (!record.revisions.remove(&row.digest)).then_some("differs from the chain")
                }
                Some(record) => (record.current.take() != Some(row.digest)).then_some("differs from the chain"),
            };
            if let Some(problem) = problem {
                let (prefix, name) = (if row.is_revision { "a revision of " } else { "" }, row.format_name());
                self.add_problem(format!("{prefix}the memory {name} in the space `{}` {problem}", row.space));
            }
        })?;
        for (space, records) in expected {
            for (seq, record) in records {
                if record.current.is_some() || !record.revisions.is_empty() {
                    let prefix = if record.current.is_some() { "" } else { "a revision of " };
                    self.add_problem(format!(
                        "{prefix}memory number {seq} of the space `{space}` is gone, with no delete in the chain"
                    ));
                }
            }
        }
        Ok(())
    }

    fn add_problem(&mut self, problem: String) {
        self.problem_count += 1;
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        }
    }
}

fn parse_head(text: &str) -> Result<ChainPosition> {
    let parse = || {
        let (length, hash) = text.trim().split_once(':')?;
        Some(ChainPosition { length: length.parse().ok()?, hash: hex::FromHex::from_hex(hash).ok()? })
    };
    parse()
        .map_or_else(|| reject_field("head", "must be as verify printed it: a number, a colon and 64 hex digits"), Ok)
}

fn parse_fingerprint(text: &str) -> Result<String> {
    let digest: Result<Digest, _> = hex::FromHex::from_hex(text.trim());
    digest.map_or_else(
        |_| reject_field("key", "must be as verify printed it: 32 hex digits"),
        |digest| Ok(hex::encode(digest)),
    )
}
