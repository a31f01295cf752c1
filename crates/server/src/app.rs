//! The state that handlers share.

use std::sync::Arc;

use jiyi_memory::engine::Engine;
use jiyi_memory::error::{Result, catch_panic};
use jiyi_memory::runtime::Runtime;
use serde::Serialize;
use tokio::sync::Notify;

use crate::access::credentials::Credentials;
use crate::admission::Admission;
use crate::error::{ApiError, JsonReply, Reply};
use crate::metrics::Metrics;
use crate::settings_file::SettingsFile;

#[derive(Clone)]
pub struct App {
    pub engine: Arc<Engine>,
    /// `None` for a command that calls the routes in its own process.
    pub service: Option<Arc<ServiceState>>,
}

/// What a listening service has in addition to its engine.
pub struct ServiceState {
    pub credentials: Credentials,
    pub settings_file: Box<dyn SettingsFile>,
    pub is_on_loopback: bool,
    pub metrics: Arc<Metrics>,
    pub admission: Arc<Admission>,
    pub stop: Notify,
}

impl App {
    /// Runs an operation to its end even if the client disconnects, and turns a panic into one failed request.
    pub fn run<T>(&self, operation: impl FnOnce(&Runtime) -> Result<T>) -> Result<T, ApiError> {
        // On this thread, because handing it to another and back would cost a tenth of a recall.
        Ok(tokio::task::block_in_place(|| catch_panic(|| operation(self.engine.runtime())))?)
    }

    /// Like [`Self::run`], and serializes the result.
    pub fn reply<T: Serialize>(&self, operation: impl FnOnce(&Runtime) -> Result<T>) -> Reply<T> {
        self.run(|runtime| operation(runtime).map(JsonReply::new))
    }

    pub fn require_service(&self) -> Result<&Arc<ServiceState>, ApiError> {
        self.service.as_ref().ok_or_else(|| ApiError::invalid("this needs a running service"))
    }
}

#[cfg(test)]
mod tests {
    use jiyi_memory::access::caller::Caller;
    use jiyi_memory::operations::memories::stats::get_stats;
    use jiyi_memory::runtime::RuntimeOptions;
    use jiyi_memory::runtime::clock::SystemClock;
    use jiyi_memory::settings::{Lifetime, Settings};
    use jiyi_memory::store::directory::DataDirectory;

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_panic_ends_one_request() {
        let directory = tempfile::tempdir().unwrap();
        let options = RuntimeOptions {
            settings: Settings::default(),
            lifetime: Lifetime::OneCommand,
            clock: Arc::new(SystemClock),
            judge_client: None,
        };
        let app = App {
            engine: Arc::new(Engine::open(&DataDirectory::new(directory.path()), options).unwrap()),
            service: None,
        };
        assert_eq!(app.run::<()>(|_| panic!("on purpose")).unwrap_err().status, 500);
        assert!(app.run(|runtime| get_stats(runtime, &Caller::owner(Default::default()))).is_ok());
    }
}
