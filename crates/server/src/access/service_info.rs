//! How commands on this machine find a running service and verify that it is theirs.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use jiyi_memory::store::atomic_file::AtomicFile;
use jiyi_memory::store::directory::DataDirectory;
use serde::{Deserialize, Serialize};

use super::secrets::sign_message;

/// What a running service writes to its data directory. The field names are keys of `service.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct ServiceInfo {
    pub address: SocketAddr,
    pub pid: u32,
    /// Generated for this run. The service proves that it knows it, and then accepts it as a token, so a token from the
    /// environment is never written to disk.
    pub secret: String,
    pub token_from_environment: bool,
}

impl ServiceInfo {
    pub fn read(directory: &DataDirectory) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(get_path(directory)).ok()?).ok()
    }

    pub fn write(&self, directory: &DataDirectory) -> io::Result<()> {
        AtomicFile::with_text(&get_path(directory), &serde_json::to_string(self)?)?.commit()
    }

    pub fn remove(directory: &DataDirectory) -> io::Result<()> {
        std::fs::remove_file(get_path(directory))
    }

    /// Returns the reply to `GET /healthz?challenge=`. After a crash, another program may be listening at the address.
    pub fn sign_challenge(&self, challenge: &str) -> String {
        sign_message(&self.secret, challenge)
    }
}

fn get_path(directory: &DataDirectory) -> PathBuf {
    directory.path().join("service.json")
}
