//! Detects that the store's file was moved, replaced or overwritten while it is open. A later commit would be lost, or
//! would corrupt the file that took its place.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use crate::error::{Error, Result};

/// redb's header names its last commit, so a copy of any other state has a different one.
const HEADER_BYTES: u64 = 512;

pub struct FileIdentity {
    path: PathBuf,
    expected: FileState,
    /// False after a failed write, which redb may or may not have recorded in the header.
    is_header_known: bool,
}

#[derive(Default)]
struct FileState {
    device_and_inode: (u64, u64),
    header: Vec<u8>,
}

impl FileIdentity {
    pub fn new(path: PathBuf) -> Result<Self> {
        let expected = read_state(&path).map_err(|error| Error::from_file("read", &path, error))?;
        Ok(Self { path, expected, is_header_known: true })
    }

    pub fn check(&self) -> Result<()> {
        let is_unchanged = match read_state(&self.path) {
            Ok(FileState { device_and_inode, header }) => {
                device_and_inode == self.expected.device_and_inode
                    && (!self.is_header_known || header == self.expected.header)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(Error::from_file("read", &self.path, error)),
        };
        if is_unchanged { Ok(()) } else { Err(Error::Replaced(self.path.clone())) }
    }

    pub fn forget_header(&mut self) {
        self.is_header_known = false;
    }

    /// Fails if the file was replaced during the commit, which is then not in the file that the path names.
    pub fn record_commit(&mut self) -> Result<()> {
        let state = read_state(&self.path).map_err(|error| Error::from_file("read", &self.path, error))?;
        if state.device_and_inode != self.expected.device_and_inode {
            return Err(Error::Replaced(self.path.clone()));
        }
        (self.expected, self.is_header_known) = (state, true);
        Ok(())
    }
}

#[cfg(unix)]
fn read_state(path: &std::path::Path) -> io::Result<FileState> {
    use std::os::unix::fs::MetadataExt;
    let (file, mut header) = (File::open(path)?, Vec::new());
    let metadata = file.metadata()?;
    file.take(HEADER_BYTES).read_to_end(&mut header)?;
    Ok(FileState { device_and_inode: (metadata.dev(), metadata.ino()), header })
}

/// On Windows, redb's lock keeps other programs from writing to the file.
#[cfg(not(unix))]
fn read_state(path: &std::path::Path) -> io::Result<FileState> {
    path.metadata().map(|_| FileState::default())
}
