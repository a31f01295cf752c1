//! The open store: opening, transactions and copies.

use std::fs::File;

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use redb::ReadableDatabase;

use crate::error::{Error, Result, catch_panic};
use crate::limits::reject_field;
use crate::settings::Lifetime;
use crate::store::atomic_file::AtomicFile;
use crate::store::audit::signer::Signer;
use crate::store::change::StoreChange;
use crate::store::compact::{CommitLog, copy_database};
use crate::store::directory::{DataDirectory, create_private_file};
use crate::store::file_identity::FileIdentity;
use crate::store::handle::{DatabaseHandle, DatabaseOpener};
use crate::store::inspect::{inspect_store, read_format};
use crate::store::migrate::migrate_to_current_format;
use crate::store::read_transaction::StoreReadTransaction;
use crate::store::secret::StoreSecret;
use crate::store::tables::{FORMAT, configure_database};
use crate::store::write_transaction::run_transaction;

/// A command with no service verifies every page of a store up to this size. A service always does.
const MAX_BYTES_VERIFIED_PER_COMMAND: u64 = 64 << 20;
/// A compaction lets writes continue while it applies a larger log than this, for at most this many rounds.
const MAX_FINAL_LOG_BYTES: usize = 256 << 10;
const MAX_CATCH_UP_ROUNDS: usize = 16;

pub struct Store {
    database: DatabaseHandle,
    directory: DataDirectory,
    lock: File,
    signer: Signer,
    secret: StoreSecret,
    /// Held for the length of a commit.
    write_state: Mutex<WriteState>,
    compaction_lock: Mutex<()>,
    /// Shared by the changes whose chunks are stored and whose rows are not.
    chunk_lock: RwLock<()>,
}

#[derive(Default)]
struct WriteState {
    is_closed: bool,
    /// `None` if the database is not a file.
    identity: Option<FileIdentity>,
    /// Present during a compaction.
    log: Option<CommitLog>,
}

impl Store {
    /// `now` dates the audit events of a migration.
    pub fn open(directory: &DataDirectory, lifetime: Lifetime, now: Timestamp) -> Result<Self> {
        let (lock, path) = (directory.lock_store()?, directory.store_path());
        // An interrupted compaction leaves a copy, from which later deletes would not erase anything.
        drop(std::fs::remove_file(directory.next_store_path()));
        if directory.staging_path().exists() {
            drop(directory.clear_staging_directory());
        }
        directory.check_store_link()?;
        if directory.has_store() {
            let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_BYTES_VERIFIED_PER_COMMAND);
            inspect_store(&path, lifetime == Lifetime::Service || is_small)?;
        } else {
            create_empty_store(directory).map_err(|error| Error::from_file("create", &path, error))?;
        }
        let store = Self::open_with(directory, lock, Box::new(move || configure_database().open(&path)), now)?;
        store.write_state.lock().identity = Some(FileIdentity::new(directory.store_path())?);
        Ok(store)
    }

    pub fn open_with(directory: &DataDirectory, lock: File, opener: DatabaseOpener, now: Timestamp) -> Result<Self> {
        let (path, signer) = (directory.store_path(), Signer::new(directory.signing_key_path()));
        let database = DatabaseHandle::new(opener).map_err(|error| Error::from_file("open", &path, error))?;
        let format = read_format(&*database.get()?, &path)?;
        if format != Some(FORMAT) {
            run_transaction(&*database.get()?, &signer, now, |store| migrate_to_current_format(store, format, now))?;
        }
        let secret = StoreReadTransaction::new(database.get()?)?.get_secret()?;
        let (write_state, compaction_lock) = (Mutex::default(), Mutex::default());
        Ok(Self {
            database,
            directory: directory.clone(),
            lock,
            signer,
            secret,
            write_state,
            compaction_lock,
            chunk_lock: RwLock::default(),
        })
    }

    pub fn directory(&self) -> &DataDirectory {
        &self.directory
    }

    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    pub fn secret(&self) -> &StoreSecret {
        &self.secret
    }

    /// Returns a snapshot of everything committed so far.
    pub fn read(&self) -> Result<StoreReadTransaction> {
        StoreReadTransaction::new(self.database.get()?)
    }

    /// Applies `changes` as one transaction, which is durable when this returns `Ok`. `now` dates its audit events.
    pub fn commit(&self, changes: Vec<StoreChange>, now: Timestamp) -> Result<()> {
        if self.write_state.lock().log.as_ref().is_some_and(CommitLog::is_full) {
            drop(self.compaction_lock.lock());
        }
        let state = &mut *self.write_state.lock();
        self.check_writable(state)?;
        state.identity.iter_mut().for_each(FileIdentity::forget_header);
        state.log.iter_mut().for_each(CommitLog::begin_commit);
        let write = || run_transaction(&*self.database.get()?, &self.signer, now, |store| store.apply(&changes));
        write().inspect_err(|_| self.database.reset())?;
        state.identity.iter_mut().try_for_each(FileIdentity::record_commit)?;
        if let Some(log) = &mut state.log {
            log.end_commit(changes, now);
        }
        Ok(())
    }

    /// No compaction begins while `work` runs, because its copy would leave out the chunks that no row names yet.
    pub fn protect_chunks<T>(&self, work: impl FnOnce() -> T) -> T {
        let _chunk_guard = self.chunk_lock.read();
        work()
    }

    /// Replaces the file with a copy that holds none of the text that was deleted before this call. Writes continue, and
    /// are applied to the copy afterwards.
    pub fn compact(&self) -> Result<()> {
        // In this order, because a holder of `chunk_lock` may be waiting for `compaction_lock`.
        let chunk_guard = self.chunk_lock.write();
        let _compaction_guard = self.compaction_lock.lock();
        let outcome = catch_panic(|| self.replace_with_copy(chunk_guard));
        self.write_state.lock().log = None;
        outcome.inspect_err(|_| drop(std::fs::remove_file(self.directory.next_store_path())))
    }

    /// Makes `target` a data directory with the store's current content and signing key. Returns the copy's size in bytes.
    pub fn back_up(&self, target: &DataDirectory) -> Result<u64> {
        let to_error = |error| Error::Invalid(format!("folder: {}: {error}", target.path().display()));
        target.create().map_err(to_error)?;
        if target.has_store() {
            return reject_field("folder", format!("{} holds a store already", target.path().display()));
        }
        let copy = || {
            let database = self.database.get()?;
            copy_database(&database.begin_read()?, &target.next_store_path())?.close().map_err(Error::from_storage)?;
            copy_signing_key(&self.directory, target).map_err(to_error)?;
            target.promote_next_store().and_then(|()| target.store_path().metadata()).map_err(to_error)
        };
        Ok(copy().inspect_err(|_| drop(std::fs::remove_file(target.next_store_path())))?.len())
    }

    /// Waits for a commit in progress. Later ones fail.
    pub fn close(&self) -> Result<()> {
        let state = &mut *self.write_state.lock();
        let closed = match self.check_writable(state) {
            Err(Error::Closed) => return Ok(()),
            Err(error @ Error::Replaced(_)) => Err(error),
            _ => self.database.close(),
        };
        state.is_closed = true;
        closed.and(self.lock.unlock().map_err(Error::from_storage))
    }

    fn check_writable(&self, state: &WriteState) -> Result<()> {
        let outcome =
            if state.is_closed { Err(Error::Closed) } else { state.identity.iter().try_for_each(FileIdentity::check) };
        if let Err(Error::Replaced(_)) = outcome {
            self.database.abandon();
        }
        outcome
    }

    fn replace_with_copy(&self, chunk_guard: RwLockWriteGuard<()>) -> Result<()> {
        let (database, snapshot) = {
            let mut state = self.write_state.lock();
            self.check_writable(&state)?;
            state.log = Some(CommitLog::default());
            let database = self.database.get()?;
            (database.clone(), database.begin_read()?)
        };
        drop(chunk_guard);
        let copy = copy_database(&snapshot, &self.directory.next_store_path())?;
        drop((snapshot, database));
        let mut round = 0;
        let (mut state, log) = loop {
            let mut state = self.write_state.lock();
            let log = state.log.replace(CommitLog::default()).unwrap_or_default();
            if log.bytes() <= MAX_FINAL_LOG_BYTES || round == MAX_CATCH_UP_ROUNDS {
                break (state, log);
            }
            drop(state);
            log.replay(&copy, &self.signer)?;
            round += 1;
        };
        log.replay(&copy, &self.signer)?;
        self.check_writable(&state)?;
        let renamed = self.directory.promote_next_store().map_err(Error::from_storage);
        if !self.directory.next_store_path().exists() {
            let old_database = self.database.replace(copy);
            // If this fails, the old identity refuses every commit, which loses nothing.
            state.identity = Some(FileIdentity::new(self.directory.store_path())?);
            drop(state);
            drop(old_database);
        }
        renamed
    }
}

/// Does nothing if `source` has no key.
pub(super) fn copy_signing_key(source: &DataDirectory, target: &DataDirectory) -> std::io::Result<()> {
    let path = source.signing_key_path();
    if path.exists() { AtomicFile::copy_file(&path, &target.signing_key_path()) } else { Ok(()) }
}

/// The file is renamed only when it is complete, so that a kill leaves no file that looks damaged.
fn create_empty_store(directory: &DataDirectory) -> std::io::Result<()> {
    let path = directory.next_store_path();
    create_private_file(&path)?;
    configure_database().create(&path).map_err(std::io::Error::other)?.close().map_err(std::io::Error::other)?;
    directory.promote_next_store()
}
