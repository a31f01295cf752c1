//! Writes memories, and reports what each supersedes or conflicts with.

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::{ALL_SCOPES, Caller};
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_BATCH_SIZE, MAX_WRITTEN_BYTES, check_count, reject_field};
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::memory::Memory;
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::search::conflicts::{Conflict, find_conflicts};
use crate::write::draft::{CheckedDraft, Draft};
use crate::write::remember::Outcome;

/// The postings read in the search for the conflicts of a single write, and at least for each write of a batch.
const CONFLICT_POSTINGS: usize = 8_000;
const MIN_CONFLICT_POSTINGS: usize = 400;
/// An import can make any number of memories the predecessors of one.
const MAX_PREDECESSORS: usize = 64;

/// A memory as it stands after a write.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Written {
    #[serde(flatten)]
    pub memory: Memory,
    pub outcome: Outcome,
    /// Ids of the versions just before it.
    pub supersedes: Vec<String>,
    /// Earlier memories that it resembles but differs from. If it corrects one, write it again with `replaces`.
    pub conflicts: Vec<Conflict>,
    /// Whether the space is over its capacity, so that its weakest memories are dormant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub over_capacity: bool,
}

pub fn write_memory(runtime: &Runtime, caller: &Authorized<WriteRight>, draft: Draft) -> Result<Written> {
    write_checked_draft(runtime, caller, draft.into_checked()?)
}

/// Writes all of them, in order, or none.
pub fn write_memories(runtime: &Runtime, caller: &Authorized<WriteRight>, drafts: Vec<Draft>) -> Result<Vec<Written>> {
    check_count("memories", drafts.len(), MAX_BATCH_SIZE)?;
    let checked = map_batch(drafts, Draft::into_checked)?;
    let written = runtime.edit(caller, move |edit| {
        let mut written_bytes = 0;
        let write_draft = |checked| {
            let (stored, outcome) = edit.write_draft(checked)?;
            written_bytes += stored.record.measure_bytes();
            // A repeat or an update may be far larger than its draft.
            if outcome != Outcome::Created {
                edit.caller.reserve_reply(stored.record.measure_bytes())?;
            }
            if written_bytes > MAX_WRITTEN_BYTES {
                let problem =
                    format!("the memories so far pass the limit of {} MB for a batch", MAX_WRITTEN_BYTES >> 20);
                return reject_field("text", problem);
            }
            Ok((stored, outcome))
        };
        let written = map_batch(checked, write_draft)?.into_iter();
        // Read again, because a later one may have superseded an earlier one.
        written.map(|(stored, outcome)| Ok((edit.find_by_seq(stored.seq)?.unwrap_or(stored), outcome))).collect()
    })?;
    describe_writes(runtime, caller, written)
}

/// Returns the scope for an agent's draft: the agent's project, unless the draft is global. With no `is_global`, what is
/// about the user is. A correction gets `None`, and so inherits its scope.
pub fn infer_draft_scope(caller: &Caller, draft: &Draft, is_global: Option<bool>) -> Option<String> {
    let is_in_project = draft.replaces.is_none() && !is_global.unwrap_or_else(|| draft.is_personal());
    caller.scope().filter(|scope| is_in_project && *scope != ALL_SCOPES).map(String::from)
}

pub(crate) fn write_checked_draft(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    draft: CheckedDraft,
) -> Result<Written> {
    let written = runtime.edit(caller, move |edit| edit.write_draft(draft))?;
    Ok(describe_writes(runtime, caller, vec![written])?.swap_remove(0))
}

fn describe_writes(runtime: &Runtime, caller: &Caller, written: Vec<(StoredRecord, Outcome)>) -> Result<Vec<Written>> {
    let max_postings = (CONFLICT_POSTINGS / written.len().max(1)).max(MIN_CONFLICT_POSTINGS);
    runtime.read(caller, Selection::default(), |view| {
        let over_capacity = view
            .strength_context()
            .capacity_cutoff
            .is_some_and(|(dormancy_second, _)| dormancy_second > view.now().as_second());
        let describe_write = |(stored, outcome): (StoredRecord, Outcome)| {
            let record = &stored.record;
            runtime.vault_accesses.record_access(caller, record, record.session.as_deref());
            let predecessors = view
                .lookups()
                .find_all(&Lookup::SupersededBy(&record.id))
                .rev()
                .take(MAX_PREDECESSORS)
                .collect_vec()
                .into_iter()
                .rev()
                .filter_map(|seq| view.read_by_seq(seq).transpose());
            let written_before = if outcome == Outcome::Created { stored.seq } else { Seq::MAX };
            let in_scope = caller.with_scope(record.scope.as_deref())?;
            Ok(Written {
                supersedes: predecessors.map_ok(|predecessor| predecessor.record.id).try_collect()?,
                conflicts: find_conflicts(
                    // A conflict is quoted to a model, so a tainted memory is none.
                    &view.reselect(&in_scope, Selection::PROMPT)?,
                    &stored,
                    written_before,
                    max_postings,
                )?,
                memory: view.to_memory(stored),
                over_capacity,
                outcome,
            })
        };
        written.into_par_iter().with_min_len(64).map(describe_write).collect()
    })
}

/// An error names the index of its item.
fn map_batch<A, B>(items: Vec<A>, mut convert: impl FnMut(A) -> Result<B>) -> Result<Vec<B>> {
    let convert_item = |(index, item)| convert(item).map_err(|error| error.prefix_field(format!("memories[{index}]")));
    items.into_iter().enumerate().map(convert_item).collect()
}
