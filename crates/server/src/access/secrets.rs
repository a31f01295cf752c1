//! Generates, stores, compares and signs with secrets.

use std::io::{self, ErrorKind};

use hmac::{Hmac, KeyInit, Mac};
use jiyi_memory::store::atomic_file::AtomicFile;
use jiyi_memory::store::directory::DataDirectory;
use sha2::Sha256;
use subtle::ConstantTimeEq;

/// The tokens that a data directory keeps.
#[derive(Clone, Copy)]
pub enum Secret {
    Main,
    Brain,
}

impl Secret {
    pub fn read_or_create(self, directory: &DataDirectory) -> io::Result<String> {
        let path = directory.path().join(["token", "brain-token"][self as usize]);
        if !path.exists() {
            directory.create()?;
            match AtomicFile::with_text(&path, &generate_secret()?)?.commit_new() {
                // Another process may have created it first.
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        match std::fs::read_to_string(&path)?.trim_start_matches('\u{feff}').trim() {
            "" => Err(io::Error::other(format!("{} is empty; delete it to get a new token", path.display()))),
            token => Ok(token.into()),
        }
    }
}

pub fn generate_secret() -> io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}

pub(super) fn equals_in_constant_time(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.as_bytes()).into()
}

pub(super) fn sign_message(secret: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length");
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}
