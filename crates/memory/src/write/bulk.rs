//! A change to more records than one commit should hold. It is stored in a note until its last batch is committed, and
//! each batch can be repeated, so after a kill it is simply run again.

use serde::{Deserialize, Serialize};

use crate::catalog::space::BULK_JOB_NOTE;
use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::record::stored::StoredRecord;
use crate::write::edit::Edit;
use crate::write::versions::stage_with_given_history;

/// A batch ends at either of these, because the writes of other spaces wait for its commit.
const MAX_BATCH_RECORDS: usize = 500;
const MAX_BATCH_BYTES: usize = 2 << 20;

/// The field and variant names are stored JSON keys.
#[derive(Serialize, Deserialize)]
pub struct BulkJob {
    pub action: BulkAction,
    pub seqs: Vec<Seq>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BulkAction {
    Delete,
    /// Moves a scope as a whole, so that the links between its records stay as they are.
    Move {
        from: String,
        to: Option<String>,
    },
}

impl BulkJob {
    /// Applies the batch that starts at the index `start`, and returns the index of the next one.
    pub fn apply_batch(&self, edit: &mut Edit, start: usize) -> Result<usize> {
        let (mut end, mut batch_bytes) = (start, 0);
        while end < self.seqs.len() && end - start < MAX_BATCH_RECORDS && batch_bytes < MAX_BATCH_BYTES {
            if let Some(stored) = edit.find_by_seq(self.seqs[end])? {
                batch_bytes += stored.record.measure_bytes();
                self.apply_to(edit, stored)?;
            }
            end += 1;
        }
        if end < self.seqs.len() && start == 0 {
            edit.set_note(BULK_JOB_NOTE, self)?;
        } else if end == self.seqs.len() && edit.has_note(BULK_JOB_NOTE)? {
            edit.remove_note(BULK_JOB_NOTE);
        }
        Ok(end)
    }

    fn apply_to(&self, edit: &mut Edit, StoredRecord { seq, mut record }: StoredRecord) -> Result<()> {
        let BulkAction::Move { from, to } = &self.action else { return edit.delete(seq) };
        let scopes = record.said_in.iter_mut().map(|said_in| &mut said_in.scope).chain([&mut record.scope]);
        scopes.filter(|scope| scope.as_ref() == Some(from)).for_each(|scope| scope.clone_from(to));
        stage_with_given_history(edit, seq, record)
    }
}
