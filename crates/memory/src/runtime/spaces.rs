//! The open spaces, and reading one through a view.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{Runtime, get_catalog_config};
use crate::access::caller::Caller;
use crate::catalog::detached_view::DetachedView;
use crate::catalog::filter::Selection;
use crate::catalog::space::Space;
use crate::catalog::view::View;
use crate::error::Result;
use crate::record::space_name::SpaceName;
use crate::store::tables::{RecordSource, parse_json};

const RETRY_DELAY: Duration = Duration::from_secs(10);

impl Runtime {
    /// Runs `read` on what `caller` may see now. It must not edit the space or read it a second time.
    pub(crate) fn read<T>(
        &self,
        caller: &Caller,
        selection: Selection,
        read: impl FnOnce(&View) -> Result<T>,
    ) -> Result<T> {
        self.read_at(caller, selection, self.now(), read)
    }

    /// Like [`Self::read`], with strength and dormancy as of `now`.
    pub(crate) fn read_at<T>(
        &self,
        caller: &Caller,
        selection: Selection,
        now: Timestamp,
        read: impl FnOnce(&View) -> Result<T>,
    ) -> Result<T> {
        self.open_current_space(caller.space())?.read(&self.store, caller, selection, now, read)
    }

    pub(crate) fn read_detached<'a>(&self, caller: &'a Caller) -> Result<DetachedView<'a>> {
        self.open_current_space(caller.space())?.read_detached(&self.store, caller, self.now())
    }

    /// Reads a note of the caller's space without loading the space. A note holds no memory's text.
    pub(crate) fn read_note<T: DeserializeOwned>(&self, caller: &Caller, name: &str) -> Result<Option<T>> {
        parse_json(self.store.read()?.get_note(caller.space(), name)?)
    }

    /// Returns the loaded space. `None` if nothing was ever written to it.
    pub(crate) fn find_space(&self, name: &SpaceName) -> Result<Option<Arc<Space>>> {
        let Some(space) = self.spaces.read().get(name).cloned() else { return Ok(None) };
        space.load(&self.store, || get_catalog_config(&self.settings.load()))?;
        Ok(Some(space))
    }

    /// Like [`Self::find_space`], with an empty space for `None`. That is registered when its first record is stored.
    pub(crate) fn open_space(&self, name: &SpaceName) -> Result<Arc<Space>> {
        let create_empty = || Arc::new(Space::new_empty(name.clone(), get_catalog_config(&self.settings.load())));
        Ok(self.find_space(name)?.unwrap_or_else(create_empty))
    }

    /// Like [`Self::open_space`], after the changes that are due. The caller must not have locked the space.
    pub(crate) fn open_current_space(&self, name: &SpaceName) -> Result<Arc<Space>> {
        let space = self.open_space(name)?;
        if !self.has_due_work(&space) || space.due_work_failed_at.lock().is_some_and(|at| at.elapsed() < RETRY_DELAY) {
            return Ok(space);
        }
        // A failure, such as a full disk, must not keep the space from being read.
        let error = self.writer.lock_space(name, || self.finish_due_work_or_report(name));
        *space.due_work_failed_at.lock() = error.map(|_| Instant::now());
        self.open_space(name)
    }

    /// Loaded or not.
    pub(crate) fn list_spaces(&self) -> Vec<Arc<Space>> {
        self.spaces.read().values().cloned().collect()
    }
}
