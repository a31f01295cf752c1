//! Puts a backup in the place of a data directory's store.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::settings::Lifetime;
use crate::store::atomic_file::sync_parent_directory;
use crate::store::audit::verify::{Anchor, verify_chain};
use crate::store::database::{Store, copy_signing_key};
use crate::store::directory::{DataDirectory, create_private_file};

/// A verified copy of a backup, in the current format. The backup itself is only read.
pub struct StagedBackup {
    _staging_lock: File,
    target: DataDirectory,
    pub memory_count: u64,
}

impl StagedBackup {
    /// Fails, with nothing changed, unless every page of the backup and its audit chain verify.
    pub fn new(backup: &DataDirectory, target: &DataDirectory, now: Timestamp) -> Result<Self> {
        let refuse =
            |problem: &str| Error::Invalid(format!("{} {problem}; nothing was restored", backup.path().display()));
        if !backup.store_path().is_file() {
            return Err(refuse("is not a directory with a store.redb"));
        }
        if backup.store_path().canonicalize().ok() == target.store_path().canonicalize().ok() {
            return Err(refuse("is the data directory itself"));
        }
        if backup.is_in_use() {
            return Err(refuse("is in use, so it cannot be copied whole; make a backup of it"));
        }
        let to_error = |error| Error::from_file("copy", &backup.store_path(), error);
        target.check_store_link()?;
        let lock = target.create().and_then(|()| target.clear_staging_directory());
        let lock = lock.map_err(|error| Error::from_file("start a restore in", target.path(), error))?;
        let (mut restore, staged) = (
            Self { _staging_lock: lock, target: target.clone(), memory_count: 0 },
            DataDirectory::new(target.staging_path()),
        );
        staged.create().and_then(|()| copy_store_files(backup, &staged)).map_err(to_error)?;
        let store = Store::open(&staged, Lifetime::Service, now).map_err(|error| match error {
            Error::Damaged { source, .. } => refuse(&format!("is damaged ({source})")),
            Error::NewerFormat { found, supported, .. } => {
                Error::NewerFormat { path: backup.store_path(), found, supported }
            }
            other => other,
        })?;
        let verification = verify_chain(&store, &TimeZone::UTC, &Anchor::default())?;
        store.close()?;
        restore.memory_count = verification.memories;
        verification
            .problems
            .first()
            .map_or(Ok(restore), |problem| Err(refuse(&format!("fails verification: {problem}"))))
    }

    /// Returns the directory that keeps the replaced store, which is itself a backup. `Error::InUse` changes nothing.
    pub fn install(&self, now: Timestamp) -> Result<Option<PathBuf>> {
        let _lock = self.target.lock_store()?;
        let install = || {
            let kept_path = self.target.store_path().exists().then(|| self.keep_replaced_store(now)).transpose()?;
            copy_store_files(&DataDirectory::new(self.target.staging_path()), &self.target).map(|()| kept_path)
        };
        // The saved graphs may stay: they name their points by content, so they hold no wrong one.
        install().map_err(|error| Error::from_file("replace", &self.target.store_path(), error))
    }

    fn keep_replaced_store(&self, now: Timestamp) -> io::Result<PathBuf> {
        let get_path =
            |number: u32| self.target.path().join(format!("replaced-{}-{number}", now.strftime("%Y%m%dT%H%M%SZ")));
        let kept = DataDirectory::new((1..).map(get_path).find(|path| !path.exists()).expect("the numbers do not end"));
        // Inside the staging directory until it is complete, so that an interruption leaves nothing.
        let partial = DataDirectory::new(self.target.staging_path().join("replaced"));
        partial.create().and_then(|()| copy_store_files(&self.target, &partial))?;
        std::fs::rename(partial.path(), kept.path())?;
        sync_parent_directory(kept.path()).map(|()| kept.path().into())
    }
}

impl Drop for StagedBackup {
    fn drop(&mut self) {
        drop(std::fs::remove_dir_all(self.target.staging_path()));
    }
}

/// The store is first, because a full disk is most likely to fail its copy, which then changes nothing.
fn copy_store_files(source: &DataDirectory, target: &DataDirectory) -> io::Result<()> {
    drop(std::fs::remove_file(target.next_store_path()));
    let mut copy = create_private_file(&target.next_store_path())?;
    io::copy(&mut File::open(source.store_path())?, &mut copy).and_then(|_| copy.sync_all())?;
    drop(copy);
    target.promote_next_store().and_then(|()| copy_signing_key(source, target))
}
