//! Keeps a worker running after a failure or a panic.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use crate::error::{Result, catch_panic};
use crate::runtime::Runtime;
use crate::runtime::monitor::Failures;

const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Starts a thread that runs `run`, and runs it again if it panics.
pub fn spawn_worker(name: &'static str, runtime: &Arc<Runtime>, run: fn(&Runtime)) -> JoinHandle<()> {
    let runtime = runtime.clone();
    let supervise = move || {
        let run_once = || {
            run(&runtime);
            Ok(())
        };
        while !run_step(&runtime, name, run_once) && !runtime.queues.is_closed() {
            wait_before_retry(&runtime);
        }
    };
    std::thread::Builder::new().name(name.into()).spawn(supervise).expect("the system can start a thread")
}

/// Runs one step of the worker `name`, and returns whether it succeeded. A failure or a panic is logged and counted.
pub fn run_step(runtime: &Runtime, name: &str, step: impl FnOnce() -> Result<()>) -> bool {
    run_counted_step(runtime, name, |failures| &mut failures.workers, step)
}

/// Like [`run_step`]. `get_counter` selects the count to increment.
pub fn run_counted_step(
    runtime: &Runtime,
    name: &str,
    get_counter: fn(&mut Failures) -> &mut u64,
    step: impl FnOnce() -> Result<()>,
) -> bool {
    catch_panic(step).inspect_err(|error| runtime.monitor.report_failure(get_counter, name, error)).is_ok()
}

/// Keeps a persistent failure from using a whole core.
pub fn wait_before_retry(runtime: &Runtime) {
    runtime.queues.sleep(RETRY_DELAY);
}
