//! Loads the model and the spaces, so that no request has to.

use std::sync::atomic::Ordering;

use crate::error::Error;
use crate::runtime::Runtime;
use crate::runtime::indexing::load_vectors;
use crate::runtime::model_loading::load_model_with_retries;
use crate::workers::supervisor::run_step;

pub fn run_loading_worker(runtime: &Runtime) {
    while let Some(space) = runtime.queues.loading.pop() {
        run_step(runtime, "loading", || {
            runtime.open_current_space(&space.name)?;
            load_vectors(runtime, &space).map(|()| runtime.schedule_background_work(&space))
        });
        runtime.monitor.unloaded_spaces.fetch_sub(1, Ordering::SeqCst);
    }
}

/// A model that makes loading panic would do so again, so it is marked as failed and not retried.
pub fn run_model_worker(runtime: &Runtime) {
    let load = || {
        load_model_with_retries(runtime);
        Ok(())
    };
    if !run_step(runtime, "model", load) {
        runtime.model.record_failure(Error::Panicked.to_string());
    }
}
