//! Writes a file so that a crash leaves either the old content or the complete new content.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that only this user can read. It takes its name on commit; dropping it before that removes it.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        Ok(Self { temporary: NamedTempFile::new_in(path.parent().unwrap_or(&path))?, path })
    }

    /// A file that holds `text` and a final line break.
    pub fn with_text(path: &Path, text: &str) -> io::Result<Self> {
        let mut file = Self::create(path)?;
        writeln!(file, "{}", text.trim_end()).map(|()| file)
    }

    /// Replaces any file at `path` with a durable copy of `source`.
    pub fn copy_file(source: &Path, path: &Path) -> io::Result<()> {
        let mut file = Self::create(path)?;
        io::copy(&mut File::open(source)?, file.temporary.as_file_mut()).and_then(|_| file.commit())
    }

    /// Replaces any file at the path.
    pub fn commit(self) -> io::Result<()> {
        self.temporary.as_file().sync_all()?;
        self.temporary.persist(&self.path)?;
        sync_parent_directory(&self.path)
    }

    /// Fails with [`io::ErrorKind::AlreadyExists`] if there is a file at the path.
    pub fn commit_new(self) -> io::Result<()> {
        self.temporary.as_file().sync_all()?;
        self.temporary.persist_noclobber(&self.path)?;
        sync_parent_directory(&self.path)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

/// Until the directory is synced, a power failure can undo a rename to `path`.
pub(super) fn sync_parent_directory(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |directory| File::open(directory)?.sync_all())
}
