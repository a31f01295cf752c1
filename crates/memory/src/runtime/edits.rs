//! Runs edits: in the space's queue to commit them, or on a snapshot to preview them.

use super::Runtime;
use crate::access::rights::{Authorized, WriteRight};
use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::write::bulk::{BulkAction, BulkJob};
use crate::write::edit::{Edit, EditContext, EditEffects, EditMode};
use crate::write::staging::UncommittedKeys;

impl Runtime {
    /// Returns once the changes are durable and searchable. If `work` fails, nothing has changed.
    pub(crate) fn edit<T: Send + 'static>(
        &self,
        caller: &Authorized<WriteRight>,
        work: impl FnOnce(&mut Edit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let job_caller = caller.clone();
        self.monitor.record_edit_boundary();
        let outcome = self.commit_job(caller.space(), move |commit| commit.apply_edit(&job_caller, work));
        self.monitor.record_edit_boundary();
        outcome
    }

    /// Runs `work` on a snapshot, which delays no write, and drops its changes.
    pub(crate) fn preview<T>(
        &self,
        caller: &Authorized<WriteRight>,
        work: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        let (space, settings) = (self.open_current_space(caller.space())?, self.settings());
        let context =
            EditContext { settings: &settings, now: self.local_now(), space: &space, secret: self.store.secret() };
        work(&mut Edit::new(caller, context, &self.store.read()?, &mut UncommittedKeys::default())?)
    }

    /// Runs `work` on each of `batches`, and returns its results.
    ///
    /// Each batch is a commit of its own, so that other writes can run in between. In a preview all batches share one
    /// edit, so that each sees the earlier ones.
    pub(crate) fn edit_in_batches<B: Send + 'static, T: Send + 'static>(
        &self,
        caller: &Authorized<WriteRight>,
        mode: EditMode,
        batches: impl IntoIterator<Item = B>,
        work: impl Fn(&mut Edit, B) -> Result<T> + Clone + Send + 'static,
    ) -> Result<Vec<T>> {
        let batches = batches.into_iter().map(|batch| self.check_open().map(|()| batch));
        if mode == EditMode::Preview {
            return self.preview(caller, |edit| batches.map(|batch| work(edit, batch?)).collect());
        }
        let commit_batch = |batch: Result<B>| {
            let (batch, work) = (batch?, work.clone());
            self.edit(caller, move |edit| work(edit, batch))
        };
        batches.map(commit_batch).collect()
    }

    /// Applies `action` to each of `targets`. One that has a revision is skipped if it has been edited since.
    ///
    /// The space's other writes wait until it is complete, and if a kill interrupts it, the next use completes it.
    pub(crate) fn edit_in_bulk(
        &self,
        caller: &Authorized<WriteRight>,
        mode: EditMode,
        action: BulkAction,
        targets: &[(Seq, Option<u64>)],
    ) -> Result<EditEffects> {
        if mode == EditMode::Preview {
            let job = BulkJob { action, seqs: targets.iter().map(|(seq, _)| *seq).collect() };
            return self.preview(caller, |edit| {
                let mut start = 0;
                while start < job.seqs.len() {
                    start = job.apply_batch(edit, start)?;
                }
                Ok(std::mem::take(&mut edit.effects))
            });
        }
        self.writer.lock_space(caller.space(), || {
            self.finish_due_work(caller.space())?;
            let space = self.open_space(caller.space())?;
            let keys = space.resolve_keys();
            let unchanged =
                targets.iter().filter(|(seq, revision)| revision.is_none() || keys.find_revision(*seq) == *revision);
            let seqs = unchanged.map(|(seq, _)| *seq).collect();
            drop(keys);
            self.commit_bulk_job(caller, &BulkJob { action, seqs })
        })
    }
}
