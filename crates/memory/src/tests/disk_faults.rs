//! Tests the engine on a disk that fails after a set number of operations, and loses some unsynced writes at a power
//! failure.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::prelude::*;
use redb::{BackendError, Database, StorageBackend};

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Filter;
use crate::engine::Engine;
use crate::error::Result;
use crate::operations::maintenance::audit::verify_store;
use crate::operations::maintenance::status::get_status;
use crate::operations::maintenance::store::compact_store;
use crate::operations::memories::forget::{DeleteOptions, DeletionRequest, delete_memories, delete_memory};
use crate::operations::memories::purge::purge_expired;
use crate::operations::memories::read::{ListRequest, list_memories};
use crate::operations::memories::stats::get_stats;
use crate::operations::memories::write::{write_memories, write_memory};
use crate::operations::transfer::export::export_space;
use crate::operations::transfer::rescope::{Rescoping, rescope_memories};
use crate::record::memory::Memory;
use crate::record::space_name::SpaceName;
use crate::runtime::clock::{Clock, SystemClock};
use crate::runtime::{Runtime, RuntimeOptions};
use crate::settings::model_choice::ModelChoice;
use crate::settings::{Lifetime, Settings};
use crate::store::audit::verify::Anchor;
use crate::store::database::Store;
use crate::store::directory::DataDirectory;
use crate::write::draft::Draft;

#[derive(Clone, Debug, Default)]
struct SimulatedDisk(Arc<Mutex<SimulatedDiskState>>);

#[derive(Debug, Default)]
struct SimulatedDiskState {
    synced: Vec<u8>,
    cached: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    /// The number of writes and syncs that will still succeed. `None` is unlimited.
    operations_until_failure: Option<usize>,
}

impl SimulatedDisk {
    fn apply_change(&self, change: impl FnOnce(&mut SimulatedDiskState)) -> Result<(), BackendError> {
        let mut state = self.0.lock();
        state.operations_until_failure = state
            .operations_until_failure
            .map(|remaining| remaining.checked_sub(1).ok_or(std::io::Error::from(std::io::ErrorKind::StorageFull)))
            .transpose()?;
        change(&mut state);
        Ok(())
    }

    fn simulate_power_failure(&self, rng: &mut StdRng) -> Self {
        let state = self.0.lock();
        let mut persisted = state.synced.clone();
        persisted.resize(persisted.len().max(state.cached.len()), 0);
        for (offset, bytes) in state.unsynced.iter().filter(|_| rng.random()) {
            persisted
                .get_mut(*offset..offset + bytes.len())
                .into_iter()
                .for_each(|target| target.copy_from_slice(bytes));
        }
        Self(Arc::new(Mutex::new(SimulatedDiskState {
            synced: persisted.clone(),
            cached: persisted,
            ..SimulatedDiskState::default()
        })))
    }

    fn open_engine(&self, directory: &DataDirectory) -> Engine {
        let (disk, lock) = (self.clone(), tempfile::tempfile().unwrap());
        let opener = Box::new(move || Database::builder().create_with_backend(disk.clone()));
        let store = Store::open_with(directory, lock, opener, SystemClock.now()).unwrap();
        let settings = Settings { model: ModelChoice::Off, ..Settings::default() };
        let options = RuntimeOptions {
            settings,
            lifetime: Lifetime::OneCommand,
            clock: Arc::new(SystemClock),
            judge_client: None,
        };
        Engine::start(store, options).unwrap()
    }
}

impl StorageBackend for SimulatedDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        out.copy_from_slice(&self.0.lock().cached[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.apply_change(|state| state.cached.resize(length as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.apply_change(|state| (state.synced, state.unsynced) = (state.cached.clone(), Vec::new()))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.apply_change(|state| {
            state.cached[offset as usize..][..data.len()].copy_from_slice(data);
            state.unsynced.push((offset as usize, data.into()));
        })
    }
}

/// One client, with a space and ids of its own.
struct Client {
    caller: Authorized<WriteRight>,
    id_prefix: String,
    rng: StdRng,
    acknowledged: BTreeMap<String, String>,
}

impl Client {
    /// Writes and deletes until a request fails. Returns that request's id, and its text unless it was a delete.
    fn write_until_failure(&mut self, runtime: &Runtime, round: usize) -> (String, Option<String>) {
        for step in 0.. {
            let id = format!("{}{}", self.id_prefix, self.rng.random_range(0..8));
            let text = (!self.acknowledged.contains_key(&id) || self.rng.random_bool(0.7))
                .then(|| format!("round {round} step {step}{}", " long".repeat(self.rng.random_range(0..3) * 900)));
            let outcome = match text.clone() {
                Some(text) => {
                    write_memory(runtime, &self.caller, Draft { id: Some(id.clone()), text, ..Draft::default() })
                        .map(drop)
                }
                None => delete_memory(runtime, &self.caller, &id, DeleteOptions::default()).map(drop),
            };
            if outcome.is_err() {
                return (id, text);
            }
            self.acknowledge(id, text);
        }
        unreachable!()
    }

    fn acknowledge(&mut self, id: String, text: Option<String>) {
        self.acknowledged.remove(&id);
        self.acknowledged.extend(text.map(|text| (id, text)));
    }

    /// The failed request may have happened or not. The listing reads the catalog, and the export the store.
    fn check_memories(&mut self, runtime: &Runtime, (failed_id, failed_text): (String, Option<String>), round: usize) {
        let (listed, mut export) =
            (list_memories(runtime, &self.caller, &ListRequest::default()).unwrap().memories, Vec::new());
        export_space(runtime, &self.caller, &mut export).unwrap().unwrap();
        let exported =
            serde_json::Deserializer::from_slice(&export).into_iter::<Memory>().map(Result::unwrap).collect();
        let [listed, exported] = [listed, exported].map(|memories| {
            let own = memories.into_iter().filter(|memory| memory.id.starts_with(&self.id_prefix));
            own.map(|memory| (memory.id, memory.text)).collect::<BTreeMap<_, _>>()
        });
        if exported.get(&failed_id) == failed_text.as_ref() {
            self.acknowledge(failed_id, failed_text);
        }
        assert_eq!((&listed, &exported), (&self.acknowledged, &self.acknowledged), "round {round}");
    }
}

/// Six clients in two spaces, so that a failed commit holds several edits, and the edits of several spaces.
#[test]
fn acknowledged_writes_survive_io_errors_and_power_failures() {
    let round_count = std::env::var("JIYI_TEST_ROUNDS").map_or(60, |round_count| round_count.parse().unwrap());
    let (temporary_directory, mut rng) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(1));
    let (directory, mut disk) = (DataDirectory::new(temporary_directory.path()), SimulatedDisk::default());
    let create_client = |index: u64| Client {
        caller: Authorized::owner(format!("space{}", index % 2).parse().unwrap()),
        id_prefix: format!("client{index}-"),
        rng: StdRng::seed_from_u64(index),
        acknowledged: BTreeMap::new(),
    };
    let (mut engine, mut clients) = (disk.open_engine(&directory), Vec::from_iter((0..6).map(create_client)));
    let owner = Authorized::<WriteRight>::owner(SpaceName::default());
    for round in 0..round_count {
        disk.0.lock().operations_until_failure = Some(rng.random_range(0..200));
        let failed_requests: Vec<_> = std::thread::scope(|scope| {
            let runtime = engine.runtime();
            let threads = Vec::from_iter(
                clients.iter_mut().map(|client| scope.spawn(move || client.write_until_failure(runtime, round))),
            );
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        if rng.random() {
            disk = disk.simulate_power_failure(&mut rng);
            engine = disk.open_engine(&directory);
        } else {
            disk.0.lock().operations_until_failure = None;
        }
        write_memory(
            engine.runtime(),
            &owner,
            Draft { text: format!("writing continues {round}"), ..Draft::default() },
        )
        .unwrap();
        for (client, failed_request) in clients.iter_mut().zip(failed_requests) {
            client.check_memories(engine.runtime(), failed_request, round);
        }
        let verification = verify_store(engine.runtime(), &owner.authorize().unwrap(), &Anchor::default()).unwrap();
        assert_eq!(verification.problems, [""; 0]);
    }
}

#[test]
fn a_bulk_change_that_a_power_failure_interrupts_is_completed_or_has_not_begun() {
    const RECORD_COUNT: usize = 2_200;
    let (mut rng, mut resumed_count) = (StdRng::seed_from_u64(2), 0);
    let owner = Authorized::<WriteRight>::owner(SpaceName::default());
    for (operation_count, is_delete) in [5, 150, 300, 450].into_iter().flat_map(|count| [(count, true), (count, false)])
    {
        let (temporary_directory, disk) = (tempfile::tempdir().unwrap(), SimulatedDisk::default());
        let directory = DataDirectory::new(temporary_directory.path());
        let engine = disk.open_engine(&directory);
        let drafts = Vec::from_iter((0..RECORD_COUNT).map(|index| Draft {
            text: format!("note {index}"),
            scope: Some("old".into()),
            ..Draft::default()
        }));
        drafts.chunks(1_000).for_each(|batch| drop(write_memories(engine.runtime(), &owner, batch.to_vec()).unwrap()));
        disk.0.lock().operations_until_failure = Some(operation_count / if is_delete { 10 } else { 1 });
        let has_failed = if is_delete {
            let filter = Filter { scope: Some("old".into()), ..Filter::default() };
            delete_memories(engine.runtime(), &owner, &DeletionRequest { filter, confirm: true, history: false })
                .is_err()
        } else {
            rescope_memories(engine.runtime(), &owner, Rescoping { from: "old".into(), to: Some("new".into()) })
                .is_err()
        };
        let engine = disk.simulate_power_failure(&mut rng).open_engine(&directory);
        if is_delete && has_failed {
            // The first step of a compaction, which must not leave the text of that delete.
            purge_expired(engine.runtime(), &owner).unwrap();
            assert!(
                [0, RECORD_COUNT as u64].contains(&get_status(engine.runtime(), &owner.authorize().unwrap()).memories)
            );
        }
        let remaining_count = get_stats(engine.runtime(), &owner).unwrap().scopes.get("old").copied().unwrap_or(0);
        assert!(
            [0, RECORD_COUNT as u64].contains(&remaining_count),
            "{remaining_count} remain after {operation_count} operations"
        );
        resumed_count += usize::from(has_failed && remaining_count == 0);
    }
    assert!(resumed_count >= 2, "only {resumed_count} changes were interrupted after their first commit");
}

#[test]
fn writing_resumes_after_a_failure_during_a_long_read() {
    let (temporary_directory, disk) = (tempfile::tempdir().unwrap(), SimulatedDisk::default());
    let (engine, owner) =
        (disk.open_engine(&DataDirectory::new(temporary_directory.path())), Authorized::owner(SpaceName::default()));
    let write = |text: &str| write_memory(engine.runtime(), &owner, Draft { text: text.into(), ..Draft::default() });
    write("before").unwrap();
    let long_read = engine.runtime().read_detached(&owner).unwrap();
    disk.0.lock().operations_until_failure = Some(0);
    assert!(write("failed").is_err());
    disk.0.lock().operations_until_failure = None;
    drop(long_read);
    assert_eq!(write("after").unwrap().memory.number, 2);
}

#[test]
fn a_batch_of_several_commits_is_stored_whole_or_leaves_no_text_after_a_compaction() {
    const RECORD_COUNT: usize = 50;
    let (mut rng, mut outcomes) = (StdRng::seed_from_u64(3), Vec::new());
    let owner = Authorized::<WriteRight>::owner(SpaceName::default());
    for operation_count in [100, 800, 1_200, 5_000] {
        let (temporary_directory, disk) = (tempfile::tempdir().unwrap(), SimulatedDisk::default());
        let directory = DataDirectory::new(temporary_directory.path());
        let engine = disk.open_engine(&directory);
        let create_draft = |index| Draft { text: format!("{index} {}", "marker ".repeat(14_000)), ..Draft::default() };
        disk.0.lock().operations_until_failure = Some(operation_count);
        let is_written =
            write_memories(engine.runtime(), &owner, (0..RECORD_COUNT).map(create_draft).collect()).is_ok();
        let disk = disk.simulate_power_failure(&mut rng);
        let has_marker = |bytes: &[u8]| memchr::memmem::find(bytes, b"marker marker").is_some();
        outcomes.push((is_written, has_marker(&disk.0.lock().synced)));
        let engine = disk.open_engine(&directory);
        let listed = list_memories(engine.runtime(), &owner, &ListRequest::default()).unwrap().memories;
        assert_eq!(listed.len(), if is_written { RECORD_COUNT } else { 0 });
        assert!(listed.iter().all(|memory| memory.text.matches("marker").count() == 14_000));
        // The compaction puts its copy in the place of this file.
        std::fs::write(directory.store_path(), "").unwrap();
        compact_store(engine.runtime(), &owner.authorize().unwrap()).unwrap();
        assert_eq!(has_marker(&std::fs::read(directory.store_path()).unwrap()), is_written);
    }
    assert!(outcomes.contains(&(false, true)) && outcomes.contains(&(true, true)), "{outcomes:?}");
}
