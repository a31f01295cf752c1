//! The signing key, which is kept beside the store and created when it is first needed.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use ed25519_dalek::{Signer as _, SigningKey};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::store::atomic_file::AtomicFile;
use crate::store::audit::event::{ChainPosition, ChainSignature};

pub struct Signer {
    path: PathBuf,
    state: Mutex<SignerState>,
}

#[derive(Default)]
struct SignerState {
    key: Option<SigningKey>,
    /// Avoids verifying our own signature at every commit.
    last_signed: Option<(ChainPosition, ChainSignature)>,
}

impl Signer {
    pub fn new(path: PathBuf) -> Self {
        Self { path, state: Mutex::default() }
    }

    pub fn sign_position(&self, position: ChainPosition) -> Result<ChainSignature> {
        let mut state = self.state.lock();
        let key = self.get_or_create_key(&mut state)?;
        let signature = key.sign(&position.to_signed_message());
        let signature = ChainSignature {
            key: key.verifying_key().to_bytes(),
            components: [*signature.r_bytes(), *signature.s_bytes()],
        };
        state.last_signed = Some((position, signature));
        Ok(signature)
    }

    /// Whether `signature` was made with this key over `position`.
    pub fn is_own_signature(&self, signature: &ChainSignature, position: &ChainPosition) -> Result<bool> {
        let mut state = self.state.lock();
        Ok(state.last_signed == Some((*position, *signature))
            || (*self.get_or_create_key(&mut state)?.verifying_key().as_bytes() == signature.key
                && signature.is_valid_at(position)))
    }

    /// `None` if there is no key yet, or it was lost.
    pub fn get_public_key(&self) -> Result<Option<[u8; 32]>> {
        let key = self.state.lock().key.clone().map_or_else(|| self.read_key(), |key| Ok(Some(key)));
        Ok(key
            .map_err(|error| Error::from_file("use the signing key", &self.path, error))?
            .map(|key| key.verifying_key().to_bytes()))
    }

    fn get_or_create_key<'a>(&self, state: &'a mut SignerState) -> Result<&'a SigningKey> {
        let key = state.key.take().map_or_else(|| self.read_key()?.map_or_else(|| self.create_key(), Ok), Ok);
        Ok(state.key.insert(key.map_err(|error| Error::from_file("use the signing key", &self.path, error))?))
    }

    /// Returns `None` if the file is missing or contains no valid key.
    fn read_key(&self) -> io::Result<Option<SigningKey>> {
        let text = match std::fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => String::from_utf8_lossy(&bytes?).replace(|c: char| !c.is_ascii_hexdigit(), ""),
        };
        Ok(hex::FromHex::from_hex(text).ok().map(|secret| SigningKey::from_bytes(&secret)))
    }

    fn create_key(&self) -> io::Result<SigningKey> {
        let secret: [u8; 32] = rand::random();
        AtomicFile::with_text(&self.path, &hex::encode(secret))?.commit()?;
        Ok(SigningKey::from_bytes(&secret))
    }
}
