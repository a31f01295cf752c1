//! An engine on a temporary store.

use anyhow::Result;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::engine::Engine;
use jiyi_memory::limits::MAX_BATCH_SIZE;
use jiyi_memory::operations::maintenance::status::{Status, get_status};
use jiyi_memory::operations::memories::write::{Written, write_memories};
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::runtime::Runtime;
use jiyi_memory::settings::{Lifetime, Settings};
use jiyi_memory::store::directory::DataDirectory;
use jiyi_memory::write::draft::Draft;
use tempfile::TempDir;

use crate::config::Config;
use crate::progress;

pub struct TemporaryStore {
    // Declared first, so that it is dropped before the directory is deleted.
    engine: Engine,
    _directory: TempDir,
}

impl TemporaryStore {
    /// Returns once the model is ready.
    pub fn open(config: &Config, settings: &Settings) -> Result<Self> {
        let directory = tempfile::Builder::new().prefix("jiyi-bench-").tempdir()?;
        let engine = config.open_engine(&DataDirectory::new(directory.path()), settings, Lifetime::Service)?;
        let store = Self { engine, _directory: directory };
        store.wait_until_idle().map(|_| store)
    }

    pub fn runtime(&self) -> &Runtime {
        self.engine.runtime()
    }

    pub fn get_status(&self) -> Status {
        get_status(self.runtime(), &Authorized::owner(SpaceName::default()))
    }

    pub fn wait_until_idle(&self) -> Result<Status> {
        progress::settle(|| Ok(self.get_status()))
    }

    pub fn insert_drafts(&self, space: &SpaceName, drafts: &[Draft]) -> Result<Vec<Written>> {
        let batches = drafts
            .chunks(MAX_BATCH_SIZE)
            .map(|batch| write_memories(self.runtime(), &Authorized::owner(space.clone()), batch.to_vec()));
        Ok(batches.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
