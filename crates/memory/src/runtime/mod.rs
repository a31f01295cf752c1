//! The state that operations and workers share: settings, the clock, the store, open spaces and the model.
//!
//! The store is private to this module, so the layers above read only through a view and write only through an edit.

pub mod classifier;
pub mod clock;
mod commits;
mod edits;
pub(crate) mod indexing;
pub mod judge;
pub mod model;
pub(crate) mod model_loading;
pub mod model_slot;
pub mod monitor;
pub(crate) mod queues;
pub(crate) mod reviews;
mod spaces;
pub(crate) mod storage;
pub(crate) mod vault_accesses;
pub(crate) mod working_memory;

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use parking_lot::RwLock;

use crate::catalog::entry::CatalogConfig;
use crate::catalog::space::Space;
use crate::error::{Error, Result};
use crate::prompt::line::measure_fact_line;
use crate::record::forgetting::Forgetting;
use crate::record::space_name::SpaceName;
use crate::record::time::Time;
use crate::runtime::clock::Clock;
use crate::runtime::judge::JudgeClient;
use crate::runtime::model_slot::ModelSlot;
use crate::runtime::monitor::Monitor;
use crate::runtime::queues::WorkQueues;
use crate::runtime::vault_accesses::VaultAccesses;
use crate::runtime::working_memory::WorkingMemory;
use crate::settings::{Lifetime, Settings};
use crate::store::change::StoreChange;
use crate::store::database::Store;
use crate::store::directory::DataDirectory;
use crate::store::tables::PurgeCurve;
use crate::write::writer::Writer;

pub struct Runtime {
    settings: ArcSwap<Settings>,
    clock: Arc<dyn Clock>,
    lifetime: Lifetime,
    store: Store,
    writer: Writer,
    spaces: RwLock<BTreeMap<SpaceName, Arc<Space>>>,
    judge_client: Option<Box<dyn JudgeClient>>,
    pub(crate) model: ModelSlot,
    pub(crate) queues: WorkQueues,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) working_memory: WorkingMemory,
    pub(crate) vault_accesses: VaultAccesses,
}

/// What a runtime is made from, apart from the store.
pub struct RuntimeOptions {
    pub settings: Settings,
    pub lifetime: Lifetime,
    pub clock: Arc<dyn Clock>,
    /// With `None`, the `judge` setting has no effect.
    pub judge_client: Option<Box<dyn JudgeClient>>,
}

impl Runtime {
    pub(crate) fn new(
        store: Store,
        RuntimeOptions { settings, lifetime, clock, judge_client }: RuntimeOptions,
    ) -> Result<Self> {
        let snapshot = store.read()?;
        if snapshot.get_purge_curve()?.is_none() {
            let Forgetting { curve, dormant_below, .. } = settings.forgetting;
            store.commit(
                vec![StoreChange::SetPurgeCurve(PurgeCurve { curve, dormant_below, since: None })],
                clock.now(),
            )?;
        }
        let stored_model = snapshot.get_model()?;
        let counts = snapshot.count_records(stored_model.as_ref().map(|model| &*model.profile.fingerprint))?;
        let create_space =
            |name: SpaceName| (name.clone(), Arc::new(Space::new_unloaded(name, get_catalog_config(&settings))));
        Ok(Self {
            spaces: RwLock::new(snapshot.list_spaces()?.into_iter().map(create_space).collect()),
            model: ModelSlot::new(&settings.model, stored_model),
            settings: ArcSwap::from_pointee(settings),
            monitor: Arc::new(Monitor::new(counts)),
            writer: Writer::default(),
            queues: WorkQueues::default(),
            working_memory: WorkingMemory::default(),
            vault_accesses: VaultAccesses::default(),
            clock,
            lifetime,
            store,
            judge_client,
        })
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The current time in the configured time zone, to the millisecond.
    pub fn local_now(&self) -> Time {
        Time::from_clock_reading(self.now(), &self.settings.load().time_zone)
    }

    pub fn directory(&self) -> &DataDirectory {
        self.store.directory()
    }

    pub(crate) fn judge_client(&self) -> Option<&dyn JudgeClient> {
        self.judge_client.as_deref()
    }

    /// Long work calls this between its steps, so that it does not delay a shutdown.
    pub(crate) fn check_open(&self) -> Result<()> {
        if self.queues.is_closed() { Err(Error::Closed) } else { Ok(()) }
    }
}

fn get_catalog_config(settings: &Settings) -> CatalogConfig {
    CatalogConfig { forgetting: settings.forgetting, time_zone: settings.time_zone.clone(), measure_fact_line }
}
