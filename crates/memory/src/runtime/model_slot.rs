//! Holds the model in use, and the loading status that is reported when there is none.

use std::sync::Arc;
use std::time::Duration;

use jiyi_embed::{Progress, Source};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::runtime::model::Model;
use crate::settings::model_choice::ModelChoice;
use crate::store::tables::StoredModel;

const NOT_STARTED_REASON: &str = "it is loaded when the service or a recall needs it";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelStatus {
    pub name: String,
    pub state: ModelState,
    /// Why it failed, what loading is waiting for, or why the default model was not used.
    pub reason: Option<String>,
    pub download: Option<Download>,
    pub dimensions: Option<usize>,
    /// `int8`, or `f32` if int8 did not agree with it on this model.
    #[schema(value_type = Option<String>)]
    pub precision: Option<jiyi_embed::Precision>,
    pub fingerprint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ModelState {
    Loading,
    Ready,
    Failed,
    Off,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Download {
    pub file: String,
    /// In bytes.
    pub done: u64,
    pub total: u64,
}

pub(crate) struct ModelSlot {
    inner: Mutex<Inner>,
    changed: Condvar,
}

struct Inner {
    current: Option<Arc<Model>>,
    stored: Option<Arc<StoredModel>>,
    name: String,
    state: ModelState,
    reason: Option<String>,
    download: Option<Download>,
    /// Set when the load that began at startup is cancelled.
    is_loading_stopped: bool,
}

impl ModelSlot {
    pub fn new(choice: &ModelChoice, stored: Option<StoredModel>) -> Self {
        let name = match (choice, &stored) {
            (ModelChoice::Stored, Some(stored)) => stored.name.clone(),
            (ModelChoice::Stored, None) => Source::preferred().to_string(),
            (named, _) => named.to_string(),
        };
        let (state, reason) = (ModelState::Off, (*choice != ModelChoice::Off).then(|| NOT_STARTED_REASON.into()));
        let stored = stored.map(Arc::new);
        let inner = Inner { current: None, stored, name, state, reason, download: None, is_loading_stopped: false };
        Self { inner: Mutex::new(inner), changed: Condvar::new() }
    }

    pub fn current(&self) -> Option<Arc<Model>> {
        self.inner.lock().current.clone()
    }

    pub fn stored(&self) -> Option<Arc<StoredModel>> {
        self.inner.lock().stored.clone()
    }

    pub fn get_status(&self) -> ModelStatus {
        let inner = self.inner.lock();
        let embedder = inner.current.as_ref().map(|model| &model.embedder);
        ModelStatus {
            name: inner.name.clone(),
            state: inner.state,
            reason: inner.reason.clone().or_else(|| embedder?.fallback_note().map(String::from)),
            download: inner.download.clone(),
            dimensions: embedder.map(|embedder| embedder.dimensions()),
            precision: embedder.map(|embedder| embedder.precision()),
            fingerprint: embedder.map(|embedder| embedder.profile().fingerprint.clone()),
        }
    }

    pub fn begin_loading(&self) {
        let mut inner = self.inner.lock();
        (inner.state, inner.reason) = (ModelState::Loading, None);
    }

    pub(super) fn report_progress(&self, progress: Progress) {
        let (model, reason, download) = match progress {
            Progress::Downloading { model, file, done, total } => {
                let reason = format!("downloading {file} of {model}");
                (model, reason, Some(Download { file, done, total }))
            }
            Progress::Connecting { model, endpoint } => (model.clone(), format!("asking {endpoint} for {model}"), None),
            Progress::Retrying { model, reason } => (model, format!("retrying the download: {reason}"), None),
            Progress::Preparing { model } => (model.clone(), format!("preparing {model}"), None),
        };
        let mut inner = self.inner.lock();
        // The state remains `Failed` during retries, until a download makes progress.
        if inner.state == ModelState::Failed && download.as_ref().is_none_or(|download| download.done == 0) {
            return;
        }
        if matches!(inner.state, ModelState::Loading | ModelState::Failed) {
            (inner.name, inner.state) = (model, ModelState::Loading);
        }
        (inner.reason, inner.download) = (Some(reason), download);
    }

    /// A model that is already loaded remains in use.
    pub fn record_failure(&self, reason: String) {
        let mut inner = self.inner.lock();
        (inner.reason, inner.download) = (None, None);
        if matches!(inner.state, ModelState::Loading | ModelState::Failed) {
            (inner.state, inner.reason) = (ModelState::Failed, Some(reason));
        }
    }

    pub(super) fn set_stored(&self, stored: StoredModel) {
        self.inner.lock().stored = Some(Arc::new(stored));
    }

    /// With `None`, turns the model off.
    pub(super) fn set_current(&self, model: Option<Arc<Model>>) {
        let mut inner = self.inner.lock();
        inner.name = model.as_ref().map_or_else(|| ModelChoice::Off.to_string(), |model| model.embedder.name().into());
        inner.state = if model.is_some() { ModelState::Ready } else { ModelState::Off };
        (inner.current, inner.reason, inner.download) = (model, None, None);
    }

    pub fn stop_loading(&self) {
        self.inner.lock().is_loading_stopped = true;
        self.changed.notify_all();
    }

    /// Waits up to `delay`, and returns false if the load that began at startup has been cancelled.
    pub(super) fn should_load_after(&self, delay: Duration) -> bool {
        let mut inner = self.inner.lock();
        self.changed.wait_while_for(&mut inner, |inner| !inner.is_loading_stopped, delay);
        !inner.is_loading_stopped
    }
}
