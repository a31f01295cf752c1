//! Forgetting: sleep, which can be undone, and delete, which cannot.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::{Filter, Selection, StateFilter};
use crate::error::Result;
use crate::limits::{MAX_PAGE_SIZE, reject_field};
use crate::operations::memories::update::{edit_and_report, edit_memory};
use crate::record::curve::Grade;
use crate::record::labels::State;
use crate::record::lifecycle::{Seq, Sleep};
use crate::record::lookup::Lookup;
use crate::record::memory::Memory;
use crate::record::stored::Record;
use crate::runtime::Runtime;
use crate::write::bulk::BulkAction;
use crate::write::edit::{Edit, EditMode};
use crate::write::excerpts::find_excerpts;
use crate::write::summaries::find_sources;
use crate::write::versions::find_earlier_versions;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeletionRequest {
    /// Matches memories in every state, unless it names one, and the vault only if it names that zone.
    #[serde(default)]
    pub filter: Filter,
    /// Without it, the reply says what would be deleted.
    #[serde(default)]
    pub confirm: bool,
    /// Delete the earlier versions of the matches too.
    #[serde(default)]
    pub history: bool,
}

#[serde_with::apply(usize => #[serde(default, skip_serializing_if = "is_zero")])]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Deletion {
    /// How many memories go, including `copies`.
    #[serde_with(skip_apply)]
    pub matched: usize,
    /// With `confirm`, the same. Otherwise 0.
    #[serde_with(skip_apply)]
    pub deleted: usize,
    /// Those of them that go as a copy of a match, such as a turn's sentences.
    pub copies: usize,
    /// Digests that are dissolved, because fewer than two of their sources stay.
    pub dissolved: usize,
    /// Earlier versions of the matches that stay. `history` deletes them too.
    pub earlier_versions: usize,
    /// Of the first 1,000 memories that go.
    pub ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeleteOptions {
    /// Delete its earlier versions too.
    #[param(required = false)]
    pub history: bool,
}

/// A memory as it was before its delete.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    #[serde(flatten)]
    pub memory: Memory,
    /// The ids of its earlier versions that stay: at most 1,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_versions: Vec<String>,
}

/// What a filter selects, each with its revision, and the earlier versions of those.
#[derive(Default)]
struct DeletionPlan {
    targets: Vec<(Seq, Option<u64>)>,
    earlier_versions: Vec<Seq>,
}

/// Removes the memory from every result until it is woken.
pub fn sleep_memory(runtime: &Runtime, caller: &Authorized<WriteRight>, id: &str) -> Result<Memory> {
    let put_to_sleep = |record: &mut Record| {
        record.slept_at_revision.get_or_insert(record.revision);
        record.sleep.put_to_sleep();
    };
    edit_memory(runtime, caller, id, move |edit, stored| edit.update(stored, put_to_sleep))
}

/// Makes a sleeping or a dormant memory active.
pub fn wake_memory(runtime: &Runtime, caller: &Authorized<WriteRight>, id: &str) -> Result<Memory> {
    edit_memory(runtime, caller, id, |edit, stored| {
        let (now, forgetting, record) = (edit.now.instant, edit.settings.forgetting, &stored.record);
        // A turn may be asleep only because all of its sentences are.
        let mut parts = Vec::new();
        if record.get_stored_state() == State::Asleep {
            parts = [find_excerpts(edit, record)?, find_sources(edit, record)?].concat();
            parts.retain(|part| {
                edit.caller.can_access(&part.record) && part.record.is_in_vault() == record.is_in_vault()
            });
        }
        for woken in [stored.clone()].into_iter().chain(parts) {
            edit.update(woken, |record| {
                (record.sleep, record.woken_at) = (Sleep::Awake, Some(now));
                record.usage.record_use(record.get_curve(&forgetting).compute_review(now, Grade::Good, 1.0));
            })?;
        }
        edit.get_target(&stored.record.id)
    })
}

pub fn delete_memory(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    id: &str,
    options: DeleteOptions,
) -> Result<Deleted> {
    let (memory, earlier_versions) = edit_and_report(runtime, caller, id, move |edit, stored| {
        let versions = find_earlier_versions(edit, &stored, &mut HashSet::default())?;
        let deleted_versions = versions.iter().copied().filter(|_| options.history).sorted().rev();
        [stored.seq].into_iter().chain(deleted_versions).try_for_each(|seq| edit.delete(seq))?;
        let remaining = versions.iter().filter_map(|seq| edit.find_by_seq(*seq).transpose());
        Ok((stored, remaining.map_ok(|version| version.record.id).take(MAX_PAGE_SIZE).try_collect()?))
    })?;
    Ok(Deleted { memory, earlier_versions })
}

pub fn delete_memories(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    DeletionRequest { filter, confirm, history }: &DeletionRequest,
) -> Result<Deletion> {
    filter.check().map_err(|error| error.prefix_field("filter"))?;
    if filter.is_empty() {
        return reject_field("filter", "must name at least one condition");
    }
    let matches: Vec<(Seq, u64)> = runtime.read(caller, Selection::new(filter, StateFilter::Erasure), |view| {
        let entries = view.list_written_before(Seq::MAX).filter(|&doc| view.is_visible(doc)).map(|doc| view.entry(doc));
        // Latest first, so that one search finds the earlier versions of a whole chain.
        let entries = entries.sorted_by_key(|entry| Reverse(entry.last_stated_at));
        Ok(entries.map(|entry| (entry.seq, entry.revision)).collect())
    })?;
    let mut plan = runtime.preview(caller, |edit| plan_deletion(edit, filter, &matches))?;
    if *history {
        plan.targets.extend(plan.earlier_versions.iter().map(|seq| (*seq, None)));
    }
    let effects = runtime.edit_in_bulk(caller, EditMode::from_dry_run(!confirm), BulkAction::Delete, &plan.targets)?;
    let deleted_seqs: HashSet<Seq> = effects.deleted.iter().map(|(seq, _)| *seq).collect();
    let direct_count = matches
        .iter()
        .map(|(seq, _)| seq)
        .chain(&plan.earlier_versions)
        .unique()
        .filter(|seq| deleted_seqs.contains(seq))
        .count();
    Ok(Deletion {
        matched: deleted_seqs.len(),
        deleted: if *confirm { deleted_seqs.len() } else { 0 },
        copies: deleted_seqs.len() - direct_count,
        dissolved: effects.dissolved_count,
        earlier_versions: plan.earlier_versions.iter().filter(|seq| !deleted_seqs.contains(seq)).count(),
        ids: effects.deleted.into_iter().take(MAX_PAGE_SIZE).map(|(_, id)| id).collect(),
    })
}

fn plan_deletion(edit: &Edit, filter: &Filter, matches: &[(Seq, u64)]) -> Result<DeletionPlan> {
    let (mut plan, mut seen) = (DeletionPlan::default(), HashSet::default());
    for &(seq, revision) in matches {
        let Some(stored) = edit.find_by_seq(seq)? else { continue };
        if !is_left_to_sources(edit, filter, &stored.record)? {
            plan.earlier_versions.extend(find_earlier_versions(edit, &stored, &mut seen)?);
            plan.targets.push((seq, Some(revision)));
        }
    }
    // Last written first is the fast order for the indexes.
    plan.targets.sort_unstable_by(|a, b| b.cmp(a));
    Ok(plan)
}

/// Whether `record` matches only by what it inherited from one of its sources, so that deleting it would reach others
/// that do not match. It is then deleted only if it follows them.
fn is_left_to_sources(edit: &Edit, filter: &Filter, record: &Record) -> Result<bool> {
    if record.said_in.is_none() || record.excerpt().is_none() || !filter.selects_conversations() {
        return Ok(!find_sources(edit, record)?.is_empty());
    }
    let has_turns = edit.find_first(&Lookup::Quoting(&record.id), |_| true)?.is_some();
    Ok(if record.follows_sources() { has_turns } else { filter.session.is_some() })
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
