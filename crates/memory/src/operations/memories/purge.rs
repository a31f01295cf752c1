//! Deletes what has been dormant for longer than the purge age, if one is set.

use itertools::Itertools;

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::record::labels::{State, Tier};
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::stored::Record;
use crate::record::time::SECONDS_PER_DAY;
use crate::runtime::Runtime;
use crate::runtime::storage::track_purge_curve;
use crate::write::bulk::BulkAction;
use crate::write::edit::EditMode;

struct Planner<'a> {
    view: &'a View<'a>,
    /// In Unix seconds.
    cutoff: i64,
}

/// Returns the ids of the deleted memories.
pub fn purge_expired(runtime: &Runtime, caller: &Authorized<WriteRight>) -> Result<Vec<String>> {
    // Here, because every compaction starts with a purge, and must erase what an interrupted delete has left.
    runtime.finish_bulk_job(caller.space())?;
    let curve_since = track_purge_curve(runtime)?;
    let Some(days) = runtime.settings().forgetting.purge_after_days else { return Ok(Vec::new()) };
    let cutoff = runtime.now().as_second() - i64::from(days.get()) * SECONDS_PER_DAY;
    // A new curve dates dormancy back to times at which the memory was still active.
    if curve_since.is_some_and(|since| since.as_second() >= cutoff) {
        return Ok(Vec::new());
    }
    let mut targets = runtime.read(caller, Selection::default(), |view| Planner { view, cutoff }.list_targets())?;
    // Newest first is the fast order for the indexes.
    targets.sort_unstable_by(|a, b| b.cmp(a));
    let deleted = runtime.edit_in_bulk(caller, EditMode::Commit, BulkAction::Delete, &targets)?.deleted;
    if !deleted.is_empty() {
        tracing::info!("purged {} memories of the space {}", deleted.len(), caller.space());
    }
    Ok(deleted.into_iter().map(|(_, id)| id).collect())
}

impl Planner<'_> {
    /// A delete reaches a memory's family, so a sentence goes only if all of its turns have expired, and a turn only if
    /// all of its sentences go.
    fn list_targets(&self) -> Result<Vec<(Seq, Option<u64>)>> {
        let faded = self.view.retention().rows().filter(|row| row.retention_key.0 < self.cutoff);
        let (mut targets, mut turns, mut purged_ids) = (Vec::new(), Vec::new(), foldhash::HashSet::default());
        for seq in faded.map(|row| row.retention_key.1) {
            let Some(record) = self.read_expired(seq)? else { continue };
            if !record.quotes.is_empty() {
                turns.push((seq, record.revision, record.quotes));
            } else if !self.has_live_family(&record)? {
                targets.push((seq, Some(record.revision)));
                purged_ids.insert(record.id);
            }
        }
        turns.retain(|(_, _, quotes)| quotes.iter().all(|quote| purged_ids.contains(&quote.excerpt_id)));
        Ok(targets.into_iter().chain(turns.into_iter().map(|(seq, revision, _)| (seq, Some(revision)))).collect_vec())
    }

    fn has_live_family(&self, record: &Record) -> Result<bool> {
        let lookups = self.view.lookups();
        for seq in lookups.find_all(&Lookup::Quoting(&record.id)) {
            if self.read_expired(seq)?.is_none() {
                return Ok(true);
            }
        }
        for seq in record.derived_from().iter().filter(|_| record.is_summary()).filter_map(|id| self.view.find_seq(id))
        {
            if self
                .view
                .read_by_seq(seq)?
                .is_some_and(|source| source.record.pinned || !source.record.quotes.is_empty())
            {
                return Ok(true);
            }
        }
        Ok(lookups.find_all(&Lookup::DerivedFrom(&record.id)).next().is_some())
    }

    /// Returns the record if it has been dormant since before the cutoff, and in this store for as long.
    fn read_expired(&self, seq: Seq) -> Result<Option<Record>> {
        let is_expired = |record: &Record| {
            let forgetting = &self.view.strength_context().forgetting;
            forgetting.get_dormancy_second(&record.get_curve(forgetting)) < self.cutoff
                && record.imported_at.unwrap_or(record.written_at).as_second() < self.cutoff
                && record.get_stored_state() == State::Active
                && record.tier() != Tier::Critical
        };
        Ok(self.view.read_by_seq(seq)?.map(|stored| stored.record).filter(is_expired))
    }
}
