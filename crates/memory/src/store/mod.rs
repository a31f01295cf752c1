//! The redb file, which is the source of truth, and the data directory around it.

pub mod atomic_file;
pub mod audit;
pub(crate) mod change;
mod compact;
pub(crate) mod database;
pub mod directory;
mod encoding;
mod file_identity;
pub(crate) mod handle;
mod inspect;
mod migrate;
mod overflow;
pub(crate) mod read_transaction;
pub mod restore;
pub(crate) mod secret;
pub(crate) mod tables;
pub(crate) mod write_transaction;
