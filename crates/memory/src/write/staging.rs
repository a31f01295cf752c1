//! What an edit has changed but not stored.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use crate::catalog::lookups::LookupIndex;
use crate::record::lifecycle::Seq;
use crate::record::stored::Record;

#[derive(Default)]
pub struct StagedChanges {
    pub records: BTreeMap<Seq, StagedRecord>,
    /// JSON by name. `None` removes a note.
    pub notes: BTreeMap<String, Option<String>>,
    /// The sequence numbers that the edit has allocated.
    pub new_seqs: Range<Seq>,
}

#[derive(Default)]
pub struct StagedRecord {
    /// `None` deletes it. Boxed, because the preview of a large delete stages every record at once.
    pub record: Option<Box<Record>>,
    /// Its earlier revisions are to be deleted.
    pub is_redacted: bool,
    /// Wordings that it had in another store, oldest first.
    pub imported_revisions: Vec<Record>,
}

/// A staged change that has not reached the derived records yet.
pub enum PendingChange {
    Update { seq: Seq, old: Record },
    Delete(Record),
}

#[derive(Default)]
pub struct PropagationState {
    /// The number of nested propagations in progress.
    pub depth: usize,
    pub deferred: Vec<PendingChange>,
}

/// The keys of records that the catalog does not know yet. An entry may be stale, so check it against its record.
#[derive(Default)]
pub struct UncommittedKeys {
    pub ids: HashMap<String, Vec<Seq>>,
    pub lookups: LookupIndex,
}
