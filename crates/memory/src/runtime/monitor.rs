//! Counters of pending work, activity and failures.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result, catch_panic};
use crate::store::read_transaction::StoreCounts;

/// Since the service started.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Failures {
    /// Rounds of grading that failed, each of which is tried again.
    pub grading: u64,
    /// Times that the judge gave no usable answer, so that the local result was used.
    pub judge: u64,
    /// Failed steps of the other background workers. Each worker continues after one.
    #[serde(default)]
    pub workers: u64,
    pub last: Option<String>,
}

#[derive(Default)]
pub(crate) struct Monitor {
    /// As of the last commit.
    counts: Mutex<StoreCounts>,
    failures: Mutex<Failures>,
    pub unloaded_spaces: AtomicUsize,
    /// Vectors that are being committed and indexed.
    pub unindexed_vectors: AtomicUsize,
    edit_boundaries: AtomicU64,
    activity: AtomicU64,
}

impl Monitor {
    pub fn new(counts: StoreCounts) -> Self {
        Self { counts: Mutex::new(counts), ..Self::default() }
    }

    pub fn counts(&self) -> StoreCounts {
        *self.counts.lock()
    }

    pub fn failures(&self) -> Failures {
        self.failures.lock().clone()
    }

    /// Logs a failure of the background work `name`, and counts it in the field that `get_counter` selects.
    pub fn report_failure(&self, get_counter: fn(&mut Failures) -> &mut u64, name: &str, error: &Error) {
        if !matches!(error, Error::Closed) {
            tracing::error!("{name} failed, and the service continues: {error}");
            self.record_failure(get_counter, format!("{name}: {error}"));
        }
    }

    pub fn record_failure(&self, get_counter: fn(&mut Failures) -> &mut u64, message: String) {
        let mut failures = self.failures.lock();
        *get_counter(&mut failures) += 1;
        failures.last = Some(message);
    }

    /// Runs the part of the background work `name` that concerns one item. If it panics, which it would do again, the
    /// failure is reported and the result is `None`, so that the item is skipped.
    pub fn skip_on_panic<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        match catch_panic(work) {
            Err(error @ Error::Panicked) => {
                self.report_failure(|failures| &mut failures.workers, name, &error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Increases with each commit and each search.
    pub fn activity(&self) -> u64 {
        self.activity.load(Ordering::Relaxed)
    }

    pub fn record_activity(&self) {
        self.activity.fetch_add(1, Ordering::Relaxed);
    }

    /// Increases at the start and at the end of each edit.
    pub fn edit_boundaries(&self) -> u64 {
        self.edit_boundaries.load(Ordering::Relaxed)
    }

    pub(super) fn record_edit_boundary(&self) {
        self.edit_boundaries.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn set_counts(&self, counts: StoreCounts) {
        *self.counts.lock() = counts;
    }
}
