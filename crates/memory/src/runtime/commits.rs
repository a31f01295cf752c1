//! Commits a space's changes to the store, and then to its catalog.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::sync_channel;

use super::Runtime;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::space::{BULK_JOB_NOTE, Space, StoredChange};
use crate::error::{Error, Result, catch_panic};
use crate::record::space_name::SpaceName;
use crate::store::change::{RowChange, StoreChange, take_chunk_commits};
use crate::store::tables::{RecordSource, parse_json};
use crate::write::bulk::BulkJob;
use crate::write::commit::{PendingCommit, PreparedCommit};
use crate::write::edit::{EditContext, EditEffects};
use crate::write::versions::activate_due_versions;

impl Runtime {
    /// Returns once the changes are durable and searchable. Other jobs of the space may share the commit.
    pub(super) fn commit_job<T: Send + 'static>(
        &self,
        name: &SpaceName,
        work: impl FnOnce(&mut PendingCommit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = sync_channel(1);
        let job = Box::new(move |commit: &mut PendingCommit| drop(sender.send(catch_panic(|| work(commit)))));
        self.writer.run_job(name, job, |jobs| {
            // An edit must not come between the batches of a bulk change, which could then delete the edited record.
            if let Some(error @ Error::Storage(_)) = self.finish_due_work_or_report(name) {
                return Err(error);
            }
            self.commit_locked(name, |commit| {
                jobs.into_iter().for_each(|job| job(commit));
                Ok(())
            })
        })?;
        receiver.recv().map_err(|_| Error::Panicked)?
    }

    /// Commits each batch of `job`. The space must be locked.
    pub(super) fn commit_bulk_job(&self, caller: &Authorized<WriteRight>, job: &BulkJob) -> Result<EditEffects> {
        let (mut start, mut effects) = (0, EditEffects::default());
        let outcome = catch_panic(|| {
            while start < job.seqs.len() {
                self.check_open()?;
                let apply_batch = |commit: &mut PendingCommit| {
                    commit.apply_edit(caller, |edit| {
                        Ok((job.apply_batch(edit, start)?, std::mem::take(&mut edit.effects)))
                    })
                };
                let (end, batch_effects) = self.commit_locked(caller.space(), apply_batch)?;
                effects.append(batch_effects);
                start = end;
            }
            Ok(())
        });
        if let Some(space) = self.spaces.read().get(caller.space()) {
            space.has_unfinished_job.store(outcome.is_err(), Ordering::SeqCst);
        }
        outcome.map(|()| effects)
    }

    /// Completes an interrupted bulk change, and activates the versions whose time has come. The space must be locked.
    pub(super) fn finish_due_work(&self, name: &SpaceName) -> Result<()> {
        let Some(space) = self.find_space(name)?.filter(|space| self.has_due_work(space)) else { return Ok(()) };
        let owner = Authorized::owner(name.clone());
        if space.has_unfinished_job.load(Ordering::SeqCst) {
            let job: Option<BulkJob> = parse_json(self.store.read()?.get_note(name, BULK_JOB_NOTE)?)?;
            job.map_or(Ok(()), |job| self.commit_bulk_job(&owner, &job).map(drop))?;
            space.has_unfinished_job.store(false, Ordering::SeqCst);
        }
        self.commit_locked(name, |commit| commit.apply_edit(&owner, activate_due_versions))
    }

    /// Returns the error, which status counts.
    pub(super) fn finish_due_work_or_report(&self, name: &SpaceName) -> Option<Error> {
        let error = catch_panic(|| self.finish_due_work(name)).err()?;
        self.monitor.report_failure(|failures| &mut failures.workers, "deferred changes", &error);
        Some(error)
    }

    /// Completes an interrupted bulk change, without loading a space that has none.
    pub(crate) fn finish_bulk_job(&self, name: &SpaceName) -> Result<()> {
        let has_job = self.store.read()?.get_note(name, BULK_JOB_NOTE)?.is_some();
        if has_job { self.writer.lock_space(name, || self.finish_due_work(name)) } else { Ok(()) }
    }

    pub(super) fn has_due_work(&self, space: &Space) -> bool {
        space.has_unfinished_job.load(Ordering::SeqCst) || space.has_due_versions(self.now())
    }

    /// Commits `changes` and updates the counts. It must run between commits.
    pub(super) fn commit_to_store(&self, changes: Vec<StoreChange>) -> Result<()> {
        self.store.commit(changes, self.now())?;
        self.refresh_counts()
    }

    /// Must run between commits. An earlier model's vectors are kept until the current model's are complete, so that
    /// naming a model by mistake loses nothing.
    pub(super) fn refresh_counts(&self) -> Result<()> {
        let fingerprint = self.model.stored().map(|model| model.profile.fingerprint.clone());
        let counts = self.store.read()?.count_records(fingerprint.as_deref())?;
        if let Some(fingerprint) = fingerprint.filter(|_| counts.has_other_vectors && counts.without_vectors == 0) {
            self.store.commit(vec![StoreChange::DropOtherVectors(fingerprint)], self.now())?;
        }
        self.monitor.set_counts(counts);
        Ok(())
    }

    /// Queues whatever background work the space needs.
    pub(crate) fn schedule_background_work(&self, space: &Arc<Space>) {
        if self.model.current().is_some_and(|model| space.count_missing_vectors(model.fingerprint()) != Some(0)) {
            self.queues.embedding.push(space);
        }
        if space.ungraded_count() > 0 {
            self.queues.grading.push(space);
        }
        if space.graph_backlog() > 0 {
            self.queues.graphs.push(space);
        }
    }

    /// Commits what `work` adds. The space must be locked.
    fn commit_locked<T>(&self, name: &SpaceName, work: impl FnOnce(&mut PendingCommit) -> Result<T>) -> Result<T> {
        let (space, settings) = (self.open_space(name)?, self.settings());
        let context =
            EditContext { settings: &settings, now: self.local_now(), space: &space, secret: self.store.secret() };
        let mut commit = PendingCommit::new(context, self.store.read()?);
        let outcome = work(&mut commit)?;
        let PreparedCommit { rows, records, vectors } = commit.finish()?;
        if rows.is_empty() {
            return Ok(outcome);
        }
        // Status counts them until they are indexed, so that it never misses the graph's work that follows.
        let vector_count = vectors.len();
        self.monitor.unindexed_vectors.fetch_add(vector_count, Ordering::SeqCst);
        let committed = self.commit_rows(name, rows);
        // A commit that failed at its last step may be on disk anyway.
        let is_stored = committed.clone().map(|()| true).or_else(|_| self.is_stored(name, records.last()));
        if !records.is_empty() && !matches!(is_stored, Ok(false)) {
            self.spaces.write().entry(name.clone()).or_insert_with(|| space.clone());
        }
        let index_changes = || {
            if is_stored? {
                space.apply_commit(records, vectors);
            }
            Ok(())
        };
        if let Err(error) = catch_panic(index_changes) {
            space.invalidate();
            self.monitor.report_failure(|failures| &mut failures.workers, "indexing", &error);
        }
        self.monitor.unindexed_vectors.fetch_sub(vector_count, Ordering::SeqCst);
        self.monitor.record_activity();
        self.schedule_background_work(&space);
        committed.map(|()| outcome)
    }

    fn commit_rows(&self, name: &SpaceName, mut rows: Vec<RowChange>) -> Result<()> {
        let commit = |rows| {
            self.writer.commit_change(StoreChange::Space(name.clone(), rows), |changes| self.commit_to_store(changes))
        };
        let chunk_commits = take_chunk_commits(&mut rows);
        if chunk_commits.is_empty() {
            return commit(rows);
        }
        let removals = chunk_commits.iter().flatten().filter_map(RowChange::to_chunk_removal).collect();
        let outcome = self.store.protect_chunks(|| chunk_commits.into_iter().chain([rows]).try_for_each(commit));
        // If this fails too, the next compaction drops them.
        outcome.inspect_err(|_| drop(commit(removals)))
    }

    /// Whether the store holds the result of `change`.
    fn is_stored(&self, name: &SpaceName, change: Option<&StoredChange>) -> Result<bool> {
        change.map_or(Ok(false), |(seq, _, new)| Ok(self.store.read()?.get_record(name, *seq)? == *new))
    }
}
