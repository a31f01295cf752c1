//! Opens and closes a store, and starts and stops its threads.

use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use crate::error::Result;
use crate::runtime::indexing::schedule_loading;
use crate::runtime::storage::close_store;
use crate::runtime::{Runtime, RuntimeOptions};
use crate::settings::Lifetime;
use crate::settings::model_choice::ModelChoice;
use crate::store::database::Store;
use crate::store::directory::DataDirectory;
use crate::workers::embedding::run_embedding_worker;
use crate::workers::grading::run_grading_worker;
use crate::workers::graphs::run_graph_worker;
use crate::workers::loading::{run_loading_worker, run_model_worker};
use crate::workers::maintenance::run_maintenance_worker;
use crate::workers::reviews::run_review_worker;
use crate::workers::supervisor::spawn_worker;

/// An open store. One process at a time has it; inside that process any number of threads may use it.
pub struct Engine {
    runtime: Arc<Runtime>,

    /// The threads that [`Self::close`] joins.
    workers: Mutex<Vec<JoinHandle<()>>>,
}

impl Engine {
    pub fn open(directory: &DataDirectory, options: RuntimeOptions) -> Result<Self> {
        Self::start(Store::open(directory, options.lifetime, options.clock.now())?, options)
    }

    pub(crate) fn start(store: Store, options: RuntimeOptions) -> Result<Self> {
        let is_service = options.lifetime == Lifetime::Service;
        let runtime = Arc::new(Runtime::new(store, options)?);
        let workers = vec![
            spawn_worker("reviews", &runtime, run_review_worker),
            spawn_worker("embedding", &runtime, run_embedding_worker),
            spawn_worker("graphs", &runtime, run_graph_worker),
        ];
        let engine = Self { runtime, workers: Mutex::new(workers) };
        if is_service {
            schedule_loading(&engine.runtime);
            // Not joined, because loading a large space would delay a shutdown by seconds.
            spawn_worker("loading", &engine.runtime, run_loading_worker);
            // Before grading starts, which waits while the model is loading.
            engine.load_model();
            engine.workers.lock().extend([
                spawn_worker("maintenance", &engine.runtime, run_maintenance_worker),
                spawn_worker("grading", &engine.runtime, run_grading_worker),
            ]);
        }
        Ok(engine)
    }

    /// The first argument of every operation.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Starts loading the model in the background, as a service does when it opens.
    pub fn load_model(&self) {
        if self.runtime.settings().model != ModelChoice::Off {
            self.runtime.model.begin_loading();
            // Not joined, because a download cannot be interrupted.
            spawn_worker("model", &self.runtime, run_model_worker);
        }
    }

    /// Finishes the writes in progress and releases the store. Later calls fail with `Error::Closed`.
    pub fn close(&self) -> Result<()> {
        self.runtime.model.stop_loading();
        self.runtime.queues.close();
        self.workers.lock().drain(..).for_each(|thread| drop(thread.join()));
        close_store(&self.runtime)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::error!("{error}");
        }
    }
}
