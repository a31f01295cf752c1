//! The queues of spaces that wait for a background worker.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::{Condvar, Mutex};

use crate::catalog::space::Space;
use crate::record::space_name::SpaceName;
use crate::runtime::reviews::ReviewQueue;

#[derive(Default)]
pub struct WorkQueues {
    pub loading: SpaceQueue,
    pub embedding: SpaceQueue,
    pub graphs: SpaceQueue,
    pub grading: SpaceQueue,
    pub reviews: ReviewQueue,
    /// Held while a graph is saved, or all are removed.
    pub graph_files_lock: Mutex<()>,
    is_closed: Mutex<bool>,
    sleepers: Condvar,
}

impl WorkQueues {
    pub fn close(&self) {
        *self.is_closed.lock() = true;
        self.sleepers.notify_all();
        [&self.loading, &self.embedding, &self.graphs, &self.grading].into_iter().for_each(SpaceQueue::close);
        self.reviews.close();
    }

    pub fn is_closed(&self) -> bool {
        *self.is_closed.lock()
    }

    /// Sleeps for `duration`, or until the queues are closed.
    pub fn sleep(&self, duration: Duration) {
        self.sleep_while(duration, || true);
    }

    /// Like [`Self::sleep`], and also returns if `condition` is false after [`Self::wake_sleepers`].
    pub fn sleep_while(&self, duration: Duration, condition: impl Fn() -> bool) {
        self.sleepers.wait_while_for(&mut self.is_closed.lock(), |is_closed| !*is_closed && condition(), duration);
    }

    pub fn wake_sleepers(&self) {
        // The lock keeps a sleeper from missing this between its check and its wait.
        let _guard = self.is_closed.lock();
        self.sleepers.notify_all();
    }
}

/// A FIFO queue that holds each space at most once. A worker processes one batch and requeues the space, so that a
/// large space does not starve the others.
#[derive(Default)]
pub struct SpaceQueue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    spaces: VecDeque<Arc<Space>>,
    names: HashSet<SpaceName>,
    is_closed: bool,
}

impl SpaceQueue {
    /// Returns false if the space is queued already.
    pub fn push(&self, space: &Arc<Space>) -> bool {
        let mut state = self.state.lock();
        let is_new = state.names.insert(space.name.clone());
        if is_new {
            state.spaces.push_back(space.clone());
            self.changed.notify_all();
        }
        is_new
    }

    /// Blocks until a space is queued. Returns `None` once the queue is closed.
    pub fn pop(&self) -> Option<Arc<Space>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.spaces.is_empty() && !state.is_closed);
        state.pop()
    }

    pub fn try_pop(&self) -> Option<Arc<Space>> {
        self.state.lock().pop()
    }

    fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

impl QueueState {
    fn pop(&mut self) -> Option<Arc<Space>> {
        let space = self.spaces.pop_front().filter(|_| !self.is_closed)?;
        self.names.remove(&space.name);
        Some(space)
    }
}
