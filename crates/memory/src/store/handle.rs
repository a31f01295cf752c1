//! The open database. After one I/O error, such as a full disk, redb fails every operation until it is reopened.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use redb::{Database, DatabaseError};

use crate::error::{Error, Result};

/// Timeout for open transactions to end before the database is reopened. `get` waits up to twice this long for the reopen.
const REOPEN_TIMEOUT: Duration = Duration::from_secs(2);

pub type DatabaseOpener = Box<dyn Fn() -> Result<Database, DatabaseError> + Send + Sync>;

pub struct DatabaseHandle {
    /// Each reader holds an `Arc`, so that compaction can replace the database during a read.
    current: RwLock<Option<Arc<Database>>>,
    /// `None` once closed.
    opener: Mutex<Option<DatabaseOpener>>,
    /// A read kept `reset` from dropping the failed database.
    is_reset_pending: AtomicBool,
}

impl DatabaseHandle {
    pub fn new(opener: DatabaseOpener) -> Result<Self, DatabaseError> {
        Ok(Self {
            current: RwLock::new(Some(Arc::new(opener()?))),
            opener: Mutex::new(Some(opener)),
            is_reset_pending: AtomicBool::new(false),
        })
    }

    pub fn get(&self) -> Result<Arc<Database>> {
        if self.is_reset_pending.load(Ordering::SeqCst) {
            let mut current = self.current.write();
            current.take_if(|database| Arc::strong_count(database) == 1);
            self.is_reset_pending.store(current.is_some(), Ordering::SeqCst);
        }
        if let Some(database) = self.current.read().clone() {
            return Ok(database);
        }
        let opener = self
            .opener
            .try_lock_for(2 * REOPEN_TIMEOUT)
            .ok_or_else(|| Error::from_storage("it is being opened again"))?;
        let (open, mut current) = (opener.as_ref().ok_or(Error::Closed)?, self.current.write());
        let database = current.take().map_or_else(|| open().map(Arc::new).map_err(Error::from_storage), Ok)?;
        Ok(current.insert(database).clone())
    }

    /// Returns the old database, because closing a large file takes time that writes should not wait for.
    pub fn replace(&self, database: Database) -> Option<Arc<Database>> {
        let opener = self.opener.lock();
        self.is_reset_pending.store(false, Ordering::SeqCst);
        std::mem::replace(&mut self.current.write(), opener.as_ref().map(|_| Arc::new(database)))
    }

    /// Keeps redb from ever closing the file, which would write to it.
    pub fn abandon(&self) {
        self.opener.lock().take();
        std::mem::forget(self.current.read().clone());
    }

    /// Drops the database, so that the next `get` reopens it. If a read exceeds the timeout, a later `get` drops it.
    pub fn reset(&self) {
        let _opener_guard = self.opener.lock();
        if !self.is_reset_pending.load(Ordering::SeqCst) {
            self.is_reset_pending.store(self.take_exclusive().is_none(), Ordering::SeqCst);
        }
    }

    pub fn close(&self) -> Result<()> {
        self.opener.lock().take();
        self.take_exclusive().map_or(Ok(()), |database| database.close().map_err(Error::from_storage))
    }

    fn take_exclusive(&self) -> Option<Database> {
        let (mut shared, started) = (self.current.write().take()?, Instant::now());
        while started.elapsed() < REOPEN_TIMEOUT {
            shared = match Arc::try_unwrap(shared) {
                Ok(database) => return Some(database),
                Err(shared) => shared,
            };
            std::thread::sleep(Duration::from_millis(1));
        }
        *self.current.write() = Some(shared);
        None
    }
}
