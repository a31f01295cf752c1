//! Group commit with no thread of its own: jobs that arrive while a group is processed form the next group.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::{Result, catch_panic};

const MAX_GROUP_SIZE: usize = 256;

pub struct GroupQueue<J> {
    state: Mutex<QueueState<J>>,
    group_finished: Condvar,
}

struct QueueState<J> {
    jobs: VecDeque<(J, Arc<OnceLock<Result<()>>>)>,
    is_processing: bool,
}

impl<J> Default for GroupQueue<J> {
    fn default() -> Self {
        Self {
            state: Mutex::new(QueueState { jobs: VecDeque::new(), is_processing: false }),
            group_finished: Condvar::new(),
        }
    }
}

impl<J> GroupQueue<J> {
    /// Returns the outcome of the group that `job` was in. One of that group's callers runs `process` for all of them.
    pub fn run(&self, job: J, process: impl Fn(Vec<J>) -> Result<()>) -> Result<()> {
        let (own_outcome, mut state) = (Arc::new(OnceLock::new()), self.state.lock());
        state.jobs.push_back((job, own_outcome.clone()));
        loop {
            self.group_finished.wait_while(&mut state, |state| state.is_processing && own_outcome.get().is_none());
            if let Some(outcome) = own_outcome.get() {
                return outcome.clone();
            }
            state.is_processing = true;
            let group_size = state.jobs.len().min(MAX_GROUP_SIZE);
            let (jobs, outcomes): (Vec<_>, Vec<_>) = state.jobs.drain(..group_size).unzip();
            let outcome = MutexGuard::unlocked(&mut state, || catch_panic(|| process(jobs)));
            outcomes.iter().for_each(|slot| drop(slot.set(outcome.clone())));
            state.is_processing = false;
            self.group_finished.notify_all();
        }
    }
}
