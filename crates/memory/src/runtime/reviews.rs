//! The reviews that searches have earned, which a worker stores so that no reply waits for a commit.

use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex};

use crate::access::rights::{Authorized, WriteRight};
use crate::record::curve::Grade;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;

/// The records that one search delivered.
pub struct Delivery {
    pub seqs: Vec<Seq>,
    pub at: Timestamp,
    pub grade: Grade,
}

#[derive(Default)]
pub struct ReviewQueue {
    state: Mutex<QueueState>,
    changed: Condvar,
    /// Includes those that the worker has taken and not stored yet.
    pending_count: AtomicUsize,
}

#[derive(Default)]
struct QueueState {
    deliveries: HashMap<SpaceName, Vec<Delivery>>,
    is_closed: bool,
}

impl ReviewQueue {
    pub fn push(&self, caller: &Authorized<WriteRight>, delivery: Delivery) {
        self.pending_count.fetch_add(delivery.seqs.len(), Ordering::SeqCst);
        self.state.lock().deliveries.entry(caller.space().clone()).or_default().push(delivery);
        self.changed.notify_one();
    }

    /// Passes each space's deliveries to `store`, until the queue is closed and empty.
    pub fn drain(&self, store: impl Fn(SpaceName, Vec<Delivery>)) {
        loop {
            let mut state = self.state.lock();
            self.changed.wait_while(&mut state, |state| state.deliveries.is_empty() && !state.is_closed);
            let by_space = std::mem::take(&mut state.deliveries);
            drop(state);
            if by_space.is_empty() {
                return;
            }
            for (space, deliveries) in by_space {
                let review_count = deliveries.iter().map(|delivery| delivery.seqs.len()).sum();
                store(space, deliveries);
                self.pending_count.fetch_sub(review_count, Ordering::SeqCst);
            }
        }
    }

    pub fn pending_count(&self) -> usize {
        self.pending_count.load(Ordering::SeqCst)
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}
