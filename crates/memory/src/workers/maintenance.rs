//! Runs maintenance after each interval of `idle_timeout` with no commit and no search, and in a service that is never
//! idle, after `MAX_POSTPONED_INTERVALS` of them.

use jiff::SignedDuration;

use crate::access::rights::Authorized;
use crate::operations::maintenance::consolidation::{ConsolidationRequest, consolidate_until};
use crate::operations::memories::purge::purge_expired;
use crate::runtime::Runtime;
use crate::runtime::storage::rewrite_store;
use crate::store::tables::PendingErasure;
use crate::workers::supervisor::run_step;

const MAX_POSTPONED_INTERVALS: u32 = 6;

pub fn run_maintenance_worker(runtime: &Runtime) {
    let mut busy_interval_count = 0;
    while !runtime.queues.is_closed() {
        let (activity, timeout) = (runtime.monitor.activity(), runtime.settings().idle_timeout);
        let is_timeout_unchanged = || runtime.settings().idle_timeout == timeout;
        runtime.queues.sleep_while(timeout, is_timeout_unchanged);
        if !is_timeout_unchanged() || runtime.queues.is_closed() {
            continue;
        }
        busy_interval_count += 1;
        // By the stored time too, so that restarts cannot postpone an erasure.
        let is_overdue = |erasure: PendingErasure| {
            runtime.now().duration_since(erasure.since).as_secs_f64()
                >= (timeout * MAX_POSTPONED_INTERVALS).as_secs_f64()
        };
        if runtime.monitor.activity() == activity
            || busy_interval_count >= MAX_POSTPONED_INTERVALS
            || runtime.monitor.counts().pending_erasure.is_some_and(is_overdue)
        {
            busy_interval_count = 0;
            run_maintenance(runtime);
        }
    }
}

/// Each step is supervised by itself, so that a failure in one space stops neither the others nor the erasure.
fn run_maintenance(runtime: &Runtime) {
    let settings = runtime.settings();
    runtime.working_memory.remove_expired(&settings, runtime.now());
    let written_until = runtime.now() - SignedDuration::from_hours(24 * i64::from(settings.consolidate_after_days));
    for space in runtime.list_spaces() {
        let caller = Authorized::owner(space.name.clone());
        run_step(runtime, "maintenance", || purge_expired(runtime, &caller).map(drop));
        if settings.auto_consolidate {
            let request = ConsolidationRequest::default();
            run_step(runtime, "maintenance", || consolidate_until(runtime, &caller, &request, written_until).map(drop));
        }
    }
    run_step(runtime, "maintenance", || {
        runtime.check_open()?;
        if runtime.monitor.counts().pending_erasure.is_some() { rewrite_store(runtime) } else { Ok(()) }
    });
}
