//! Format 2 let a memory be superseded by another speaker's, by one dated in the future, and by the answer to a question
//! that differed in an operator. Each such memory gets its true successor, or becomes current again.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::error::Result;
use crate::record::lifecycle::{Seq, Succession};
use crate::record::lookup::{Lookup, Subject};
use crate::record::space_name::SpaceName;
use crate::store::migrate::rows::{update_record, visit_records};
use crate::store::write_transaction::StoreWriteTransaction;

struct Version {
    id: String,
    subject: Subject,
    speaker: Option<String>,
    successor_id: Option<String>,
    is_future: bool,
}

/// The hash of the chain, the sort time and the sequence number.
type Position = (u64, i64, Seq);

pub fn repair_versions(store: &mut StoreWriteTransaction, space: &SpaceName, now: Timestamp) -> Result<()> {
    let mut versions = BTreeMap::<Position, Version>::new();
    visit_records(store, space, |seq, record| {
        let Some((chain, subject)) = record.get_chain().zip(record.get_subject()) else { return };
        let version = Version {
            id: record.id.clone(),
            subject,
            speaker: record.named_speaker().map(String::from),
            successor_id: record.successor_id().map(String::from),
            is_future: record.is_future_version(now),
        };
        versions.insert((Lookup::Chain(chain).compute_hash(), record.get_sort_time(), seq), version);
    })?;
    let by_id: HashMap<&str, &Version> = versions.values().map(|version| (&*version.id, version)).collect();
    for (&(chain, time, seq), version) in &versions {
        let successor = version.successor_id.as_deref().and_then(|id| by_id.get(id));
        let is_wrongly_superseded = successor.is_some_and(|successor| !version.accepts_successor(successor));
        if !is_wrongly_superseded && !version.is_future {
            continue;
        }
        let next = versions.range((chain, time, seq + 1)..=(chain, i64::MAX, Seq::MAX)).next().map(|(_, next)| next);
        update_record(store, space, seq, |record| {
            record.is_scheduled = version.is_future;
            if is_wrongly_superseded {
                record.succession =
                    Succession::new(false, next.filter(|next| !next.is_future).map(|next| next.id.clone()));
            }
        })?;
    }
    Ok(())
}

impl Version {
    /// A successor under another key, or with no named speaker, is taken to be an explicit correction.
    fn accepts_successor(&self, successor: &Self) -> bool {
        let has_other_speaker =
            self.speaker.is_some() && successor.speaker.is_some() && self.speaker != successor.speaker;
        match (&self.subject, &successor.subject) {
            (own, other) if own == other => !successor.is_future && !has_other_speaker,
            (Subject::Question(_), Subject::Question(_)) => false,
            _ => true,
        }
    }
}
