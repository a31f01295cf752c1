//! Two thread pools over the same cores, so that a query never waits behind bulk work.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// A bulk job runs its next step after this timeout, so that continuous queries cannot starve it.
const MAX_PAUSE_DURATION: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobPriority {
    /// A small, latency-sensitive job.
    Interactive,
    /// Pauses between steps while interactive jobs run.
    Bulk,
}

pub struct PriorityThreadPools {
    interactive: ThreadPool,
    bulk: ThreadPool,
    interactive_job_count: Mutex<usize>,
    interactive_done: Condvar,
}

impl PriorityThreadPools {
    pub fn new(thread_count: usize) -> Result<Self> {
        let build_pool = |name: &'static str| {
            let builder =
                ThreadPoolBuilder::new().num_threads(thread_count).thread_name(move |index| format!("{name}-{index}"));
            builder.build().map_err(Error::encoder)
        };
        Ok(Self {
            interactive: build_pool("embed-query")?,
            bulk: build_pool("embed-bulk")?,
            interactive_job_count: Mutex::new(0),
            interactive_done: Condvar::new(),
        })
    }

    pub fn thread_count(&self) -> usize {
        self.bulk.current_num_threads()
    }

    pub fn join_bulk<A: Send, B: Send>(&self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        self.bulk.join(a, b)
    }

    /// Runs `work` on the pool for `priority`. `work` receives a yield callback to call between its steps.
    pub fn run<T: Send>(&self, priority: JobPriority, work: impl FnOnce(&(dyn Fn() + Sync)) -> T + Send) -> T {
        match priority {
            JobPriority::Bulk => self.bulk.install(|| work(&|| self.wait_for_interactive_jobs())),
            JobPriority::Interactive => {
                let _guard = InteractiveJobGuard::start(self);
                self.interactive.install(|| work(&|| ()))
            }
        }
    }

    /// Unlike in `ThreadPool::join`, the calling thread steals no work while it waits, so it may hold locks.
    pub fn join_interactive<A: Send, B>(
        &self,
        pool_job: impl FnOnce() -> A + Send,
        local_job: impl FnOnce() -> B,
    ) -> (A, B) {
        let (_guard, mut pool_result) = (InteractiveJobGuard::start(self), None);
        let local_result = self.interactive.in_place_scope(|scope| {
            scope.spawn(|_| pool_result = Some(pool_job()));
            local_job()
        });
        (pool_result.expect("a scope waits for its jobs"), local_result)
    }

    fn wait_for_interactive_jobs(&self) {
        self.interactive_done.wait_while_for(
            &mut self.interactive_job_count.lock(),
            |job_count| *job_count > 0,
            MAX_PAUSE_DURATION,
        );
    }
}

struct InteractiveJobGuard<'a>(&'a PriorityThreadPools);

impl<'a> InteractiveJobGuard<'a> {
    fn start(pools: &'a PriorityThreadPools) -> Self {
        *pools.interactive_job_count.lock() += 1;
        Self(pools)
    }
}

impl Drop for InteractiveJobGuard<'_> {
    fn drop(&mut self) {
        *self.0.interactive_job_count.lock() -= 1;
        self.0.interactive_done.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn interactive_job_runs_while_bulk_jobs_occupy_all_threads() {
        let pools = PriorityThreadPools::new(1).unwrap();
        let (started, released) = (Barrier::new(2), Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| pools.run(JobPriority::Bulk, |_| (started.wait(), released.wait())));
            started.wait();
            assert_eq!(pools.run(JobPriority::Interactive, |_| "answered"), "answered");
            released.wait();
        });
    }
}
