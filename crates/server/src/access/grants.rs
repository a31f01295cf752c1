//! Tokens with limits. Only their hashes are kept.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jiyi_memory::access::caller::Grant;
use jiyi_memory::store::atomic_file::AtomicFile;
use jiyi_memory::store::directory::DataDirectory;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::secrets::generate_secret;

#[derive(Serialize, Deserialize)]
struct IssuedToken {
    sha256: String,
    #[serde(flatten)]
    grant: Grant,
}

/// The file is read at each use, so a change takes effect immediately.
pub struct Grants(PathBuf);

impl Grants {
    pub fn new(directory: &DataDirectory) -> Self {
        Self(directory.path().join("tokens.json"))
    }

    pub fn list(&self) -> io::Result<BTreeMap<String, Grant>> {
        Ok(self.read()?.into_iter().map(|(name, issued)| (name, issued.grant)).collect())
    }

    /// Returns the token, which cannot be shown again.
    pub fn issue(&self, name: &str, grant: Grant) -> io::Result<String> {
        let _lock = self.lock()?;
        let (mut issued, token) = (self.read()?, generate_secret()?);
        if issued.insert(name.into(), IssuedToken { sha256: hash_token(&token), grant }).is_some() {
            return Err(io::Error::other(format!("there is a token named `{name}` already; revoke it first")));
        }
        self.write(&issued).map(|()| token)
    }

    pub fn grant_vault(&self, name: &str) -> io::Result<()> {
        let (_lock, mut issued) = (self.lock()?, self.read()?);
        let grant = &mut issued.get_mut(name).ok_or_else(|| create_unknown_name_error(name))?.grant;
        grant.check_beyond_metrics().map_err(io::Error::other)?;
        grant.vault = true;
        self.write(&issued)
    }

    pub fn revoke(&self, name: &str) -> io::Result<()> {
        let (_lock, mut issued) = (self.lock()?, self.read()?);
        issued.remove(name).ok_or_else(|| create_unknown_name_error(name))?;
        self.write(&issued)
    }

    pub(super) fn find(&self, token: &str) -> Option<Grant> {
        let (issued, hash) = (self.read().inspect_err(|error| tracing::warn!("{error}")).ok()?, hash_token(token));
        issued.into_values().find(|issued| issued.sha256 == hash).map(|issued| issued.grant)
    }

    /// Without it, a token that is created during a revocation could bring the revoked one back.
    fn lock(&self) -> io::Result<File> {
        let file = File::create(self.0.with_extension("lock"))?;
        file.lock().map(|()| file)
    }

    fn write(&self, issued: &BTreeMap<String, IssuedToken>) -> io::Result<()> {
        AtomicFile::with_text(&self.0, &serde_json::to_string_pretty(issued)?)?.commit()
    }

    fn read(&self) -> io::Result<BTreeMap<String, IssuedToken>> {
        match std::fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeMap::new()),
            bytes => serde_json::from_slice(&bytes?)
                .map_err(|error| io::Error::other(format!("{}: {error}", self.0.display()))),
        }
    }
}

fn create_unknown_name_error(name: &str) -> io::Error {
    io::Error::other(format!("there is no token named `{name}`"))
}

fn hash_token(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
