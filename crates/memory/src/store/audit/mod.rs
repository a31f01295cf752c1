//! The audit chain: one event for each write, edit, change of state and delete, in the transaction that made it.

pub(crate) mod append;
pub mod event;
pub(crate) mod signer;
pub mod verify;
