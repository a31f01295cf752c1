//! Checks a store without modifying it, so that one that is damaged or too new is refused unchanged.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::panic::catch_unwind;
use std::path::Path;

use parking_lot::Mutex;
use redb::{BackendError, DatabaseError, ReadableDatabase, StorageBackend, StorageError, TableError, TableHandle};

use crate::error::{Cause, Error, Result};
use crate::store::tables::{FORMAT, FORMAT_KEY, META, configure_database, is_known_table, read_meta};

/// A redb backend that reads a file and keeps all writes in RAM.
#[derive(Debug)]
struct CopyOnWriteBackend(Mutex<CopyOnWriteState>);

#[derive(Debug)]
struct CopyOnWriteState {
    file: File,
    length: u64,
    writes: Vec<(u64, Vec<u8>)>,
}

/// With `check_integrity`, every page's checksum is checked, which reads the whole file.
pub fn inspect_store(path: &Path, check_integrity: bool) -> Result<()> {
    let to_damaged_error = |source: Cause| Error::Damaged { path: path.into(), source };
    let inspect = || {
        let mut builder = configure_database();
        builder.set_check_integrity_on_open(check_integrity);
        let outcome = match builder.open_read_only(path) {
            // After an unclean shutdown, redb must repair the file before it can be read.
            Err(DatabaseError::RepairAborted) => builder
                .create_with_backend(CopyOnWriteBackend::open(path)?)
                .map(|database| read_format(&database, path)),
            opened => opened.map(|database| read_format(&database, path)),
        };
        match outcome {
            Err(DatabaseError::DatabaseAlreadyOpen) => Err(Error::InUse(path.into())),
            Err(DatabaseError::Storage(StorageError::Io(error))) if error.raw_os_error().is_some() => {
                Err(Error::from_file("read", path, error))
            }
            Err(error) => Err(to_damaged_error(Cause::new(error))),
            Ok(Err(Error::Storage(cause))) => Err(to_damaged_error(cause)),
            Ok(format) => format.map(drop),
        }
    };
    // redb would make a new store of it.
    if path.metadata().map_err(|error| Error::from_file("read", path, error))?.len() == 0 {
        return Err(to_damaged_error(Cause::new("it is empty")));
    }
    catch_unwind(inspect).unwrap_or_else(|_| Err(to_damaged_error(Cause::new("redb cannot parse it"))))
}

/// Returns the format version, or `None` for an empty store. Fails if the version is missing or newer than [`FORMAT`].
pub fn read_format(database: &impl ReadableDatabase, path: &Path) -> Result<Option<u32>> {
    let transaction = database.begin_read()?;
    let found = match transaction.open_table(META) {
        Err(TableError::TableDoesNotExist(_)) if transaction.list_tables()?.next().is_none() => return Ok(None),
        table => {
            read_meta::<u32>(&table?, FORMAT_KEY)?.ok_or_else(|| Error::from_storage("it has no format version"))?
        }
    };
    if found > FORMAT {
        return Err(Error::NewerFormat { path: path.into(), found, supported: FORMAT });
    }
    // A compaction or a backup would drop its rows.
    match transaction.list_tables()?.find(|table| !is_known_table(table.name())) {
        Some(table) => Err(Error::Invalid(format!(
            "the store at {} has the table `{}`, which this jiyi does not know; upgrade jiyi",
            path.display(),
            table.name()
        ))),
        None => Ok(Some(found)),
    }
}

impl CopyOnWriteBackend {
    fn open(path: &Path) -> Result<Self> {
        let (length, file) =
            File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))).map_err(Error::from_storage)?;
        Ok(Self(Mutex::new(CopyOnWriteState { file, length, writes: Vec::new() })))
    }
}

impl StorageBackend for CopyOnWriteBackend {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let CopyOnWriteState { file, writes, .. } = &mut *self.0.lock();
        file.seek(SeekFrom::Start(offset))?;
        let read_count = file.read(out)?;
        out[read_count..].fill(0);
        for (start, bytes) in writes {
            let (overlap_start, overlap_end) =
                (offset.max(*start), (offset + out.len() as u64).min(*start + bytes.len() as u64));
            if overlap_start < overlap_end {
                out[(overlap_start - offset) as usize..(overlap_end - offset) as usize]
                    .copy_from_slice(&bytes[(overlap_start - *start) as usize..(overlap_end - *start) as usize]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.0.lock().length = length;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.lock().writes.push((offset, data.into()));
        Ok(())
    }
}
