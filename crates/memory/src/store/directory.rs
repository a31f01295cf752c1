//! The data directory's layout and permissions.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::record::space_name::SpaceName;
use crate::store::atomic_file::sync_parent_directory;

#[derive(Clone, Debug)]
pub struct DataDirectory(PathBuf);

impl DataDirectory {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the directory with owner-only permissions, unless it exists.
    pub fn create(&self) -> io::Result<()> {
        create_private_directory(&self.0)
    }

    /// A link to a missing file counts, because its disk may only be unmounted.
    pub fn has_store(&self) -> bool {
        !self.store_path().symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn check_store_link(&self) -> Result<()> {
        match self.store_path().read_link() {
            Ok(target) => Err(Error::Invalid(format!(
                "{} is a link to {}, which is missing; mount its disk, or remove the link",
                self.store_path().display(),
                target.display()
            ))),
            Err(_) => Ok(()),
        }
    }

    /// Whether some process has its store open.
    pub fn is_in_use(&self) -> bool {
        File::open(self.lock_path()).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// Returns the id of the process that last opened its store, if that recorded it.
    pub fn read_owner_process(&self) -> Option<u32> {
        std::fs::read_to_string(self.owner_path()).ok()?.parse().ok()
    }

    /// Takes the store's lock, which is held until the returned file is closed.
    pub(crate) fn lock_store(&self) -> Result<File> {
        let to_error = |error| Error::from_file("open", &self.store_path(), error);
        let lock = self.create().and_then(|()| create_private_file(&self.lock_path())).map_err(to_error)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(self.store_path()),
            TryLockError::Error(error) => to_error(error),
        })?;
        // Only `jiyi stop` reads it, so a full disk must not fail the open.
        let owner_file = create_private_file(&self.owner_path());
        drop(owner_file.and_then(|mut file| file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()))));
        Ok(lock)
    }

    /// If `store.redb` is a link, its target, so that a compaction replaces the file and not the link.
    pub(crate) fn store_path(&self) -> PathBuf {
        let path = self.0.join("store.redb");
        if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
    }

    /// Where compaction builds the next store.
    pub(crate) fn next_store_path(&self) -> PathBuf {
        self.store_path().with_added_extension("next")
    }

    /// Atomically replaces the store with the file at [`Self::next_store_path`].
    pub(crate) fn promote_next_store(&self) -> io::Result<()> {
        std::fs::rename(self.next_store_path(), self.store_path())?;
        sync_parent_directory(&self.store_path())
    }

    /// Locked by the process that has the store open. A lock on the store's file would be lost when compaction replaces
    /// it.
    fn lock_path(&self) -> PathBuf {
        self.0.join("store.lock")
    }

    /// Apart from the lock file, which Windows lets no other process read.
    fn owner_path(&self) -> PathBuf {
        self.0.join("store.pid")
    }

    /// Where a restore verifies its copy of a backup.
    pub(crate) fn staging_path(&self) -> PathBuf {
        self.0.join("jiyi-restore")
    }

    /// Returns the lock of [`Self::staging_path`], after removing what an interrupted restore left there.
    pub(crate) fn clear_staging_directory(&self) -> io::Result<File> {
        let lock = create_private_file(&self.0.join("restore.lock"))?;
        lock.try_lock()?;
        match std::fs::remove_dir_all(self.staging_path()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(lock),
        }
    }

    pub(crate) fn signing_key_path(&self) -> PathBuf {
        self.0.join("audit.key")
    }

    /// Everything in this directory can be rebuilt from the store.
    pub(crate) fn derived_path(&self) -> PathBuf {
        self.0.join("jiyi-derived")
    }

    /// Named by a hash, because a space's name may not be a valid file name.
    pub(crate) fn graph_path(&self, space: &SpaceName) -> PathBuf {
        self.derived_path().join(format!("graph-{:032x}", xxh3_128(space.as_str().as_bytes())))
    }
}

pub(crate) fn create_private_directory(directory: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)
}

/// Opens the file at `path`. A missing one is created with owner-only permissions.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}
