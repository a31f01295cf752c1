//! Consolidation: related episodes are merged into a summary that cites them, and frequently recalled ones are promoted.
//! The sources are kept unchanged, so an undo restores them.

mod episode;
mod merge;
mod plan;

use foldhash::HashSet;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::operations::maintenance::consolidation::merge::{GroupMerge, merge_group};
use crate::operations::maintenance::consolidation::plan::{ConsolidationPlan, plan_consolidation};
use crate::record::lifecycle::{ConsolidationState, Seq};
use crate::record::lookup::Lookup;
use crate::runtime::Runtime;
use crate::write::edit::{Edit, EditMode};

/// The note that holds the sequence number at which the next run starts.
const CURSOR_NOTE: &str = "consolidated";
const CHANGES_PER_COMMIT: usize = 64;
const MAX_LISTED_SUMMARIES: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConsolidationRequest {
    /// Report what would be done, and change nothing.
    pub dry_run: bool,
    /// Look at every episode, not only at those written since the last run.
    pub full: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Consolidation {
    pub dry_run: bool,
    /// Episodes scanned.
    pub scanned: usize,
    /// Episodes merged into digests.
    pub merged: usize,
    /// Digests created or extended.
    pub digests: usize,
    /// Episodes that now count as knowledge.
    pub promoted: usize,
    /// The first 100 of the digests.
    pub groups: Vec<EpisodeSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Digest)]
pub struct EpisodeSummary {
    /// Null if a dry run would make it.
    pub id: Option<String>,
    pub text: String,
    pub sources: Vec<String>,
}

/// It covers the whole space whoever asks, so the summaries are listed only for the owner.
pub fn consolidate_space(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    request: &ConsolidationRequest,
) -> Result<Consolidation> {
    let report = consolidate_until(runtime, &Authorized::owner(caller.space().clone()), request, Timestamp::MAX)?;
    Ok(if caller.is_owner() { report } else { Consolidation { groups: Vec::new(), ..report } })
}

/// Skips what was written after `written_until`.
pub(crate) fn consolidate_until(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    request: &ConsolidationRequest,
    written_until: Timestamp,
) -> Result<Consolidation> {
    let (space, mode) = (runtime.open_space(caller.space())?, EditMode::from_dry_run(request.dry_run));
    let _consolidation_guard = space.consolidation_lock.lock();
    let cursor: Seq = runtime.read_note(caller, CURSOR_NOTE)?.unwrap_or(0);
    let ConsolidationPlan { groups, scanned, next_seq, .. } =
        plan_consolidation(runtime, caller, if request.full { 0 } else { cursor }, written_until)?;
    let grouped: HashSet<Seq> = groups.iter().flat_map(|group| &group.members).map(|member| member.seq).collect();
    let promotable = runtime.read(caller, Selection::default(), |view| {
        Ok(view.lookups().find_all(&Lookup::FrequentlyRecalled).filter(|seq| !grouped.contains(seq)).collect_vec())
    })?;

    let mut report = Consolidation { dry_run: request.dry_run, scanned, ..Consolidation::default() };
    let batches = groups.into_iter().chunks(CHANGES_PER_COMMIT);
    let merges = runtime.edit_in_batches(caller, mode, batches.into_iter().map(Vec::from_iter), |edit, batch| {
        batch.iter().filter_map(|group| merge_group(edit, group).transpose()).collect::<Result<Vec<_>>>()
    })?;
    for GroupMerge { summary, is_new, merged_count } in merges.into_iter().flatten() {
        (report.merged, report.digests) = (report.merged + merged_count, report.digests + 1);
        if report.digests <= MAX_LISTED_SUMMARIES {
            let (sources, has_id) = (summary.derived_from().to_vec(), !(request.dry_run && is_new));
            report.groups.push(EpisodeSummary { id: has_id.then_some(summary.id), text: summary.text, sources });
        }
    }
    let batches = promotable.chunks(CHANGES_PER_COMMIT).map(<[Seq]>::to_vec);
    report.promoted = runtime.edit_in_batches(caller, mode, batches, promote_episodes)?.into_iter().sum();
    runtime.edit_in_batches(caller, mode, (next_seq > cursor).then_some(next_seq), |edit, next_seq| {
        edit.set_note(CURSOR_NOTE, &next_seq)
    })?;
    Ok(report)
}

/// Returns how many were promoted.
fn promote_episodes(edit: &mut Edit, seqs: Vec<Seq>) -> Result<usize> {
    let mut promoted_count = 0;
    for seq in seqs {
        if let Some(stored) = edit.find_by_seq(seq)?.filter(|stored| stored.record.is_consolidation_candidate()) {
            edit.update(stored, |record| record.consolidation = ConsolidationState::Promoted)?;
            promoted_count += 1;
        }
    }
    Ok(promoted_count)
}
