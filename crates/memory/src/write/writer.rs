//! The order of writes. Each space has its own queue, in which its edits run. Only their encoded results pass through
//! the one queue of the store, so that a slow edit delays no other space.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::error::Result;
use crate::record::space_name::SpaceName;
use crate::store::change::StoreChange;
use crate::write::commit::PendingCommit;
use crate::write::group_queue::GroupQueue;

/// It reports its own result, and changes nothing if it fails.
pub type Job = Box<dyn FnOnce(&mut PendingCommit) + Send>;

#[derive(Default)]
pub struct Writer {
    /// Only the spaces that are being written.
    spaces: Mutex<HashMap<SpaceName, Arc<SpaceWriter>>>,
    store_changes: GroupQueue<StoreChange>,
    commit_lock: Mutex<()>,
}

#[derive(Default)]
struct SpaceWriter {
    jobs: GroupQueue<Job>,
    /// Held from the start of an edit until the catalog has its changes.
    lock: Mutex<()>,
}

impl Writer {
    /// Runs `process` on a group of the space's jobs that includes `job`, with the space locked.
    pub fn run_job(&self, space: &SpaceName, job: Job, process: impl Fn(Vec<Job>) -> Result<()>) -> Result<()> {
        self.use_space_writer(space, |writer| {
            writer.jobs.run(job, |jobs| {
                let _space_guard = writer.lock.lock();
                process(jobs)
            })
        })
    }

    /// The space's edits wait while `work` runs.
    pub fn lock_space<T>(&self, space: &SpaceName, work: impl FnOnce() -> T) -> T {
        self.use_space_writer(space, |writer| {
            let _space_guard = writer.lock.lock();
            work()
        })
    }

    /// Runs `commit` on a group of changes that includes `change`.
    pub fn commit_change(&self, change: StoreChange, commit: impl Fn(Vec<StoreChange>) -> Result<()>) -> Result<()> {
        self.store_changes.run(change, |changes| self.run_between_commits(|| commit(changes)))
    }

    pub fn run_between_commits<T>(&self, work: impl FnOnce() -> T) -> T {
        let _commit_guard = self.commit_lock.lock();
        work()
    }

    fn use_space_writer<T>(&self, space: &SpaceName, work: impl FnOnce(&SpaceWriter) -> T) -> T {
        let writer = self.spaces.lock().entry(space.clone()).or_default().clone();
        let outcome = work(&writer);
        let mut spaces = self.spaces.lock();
        drop(writer);
        if spaces.get(space).is_some_and(|writer| Arc::strong_count(writer) == 1) {
            spaces.remove(space);
        }
        outcome
    }
}
