//! The product: records, the store, strength and recall.
//!
//! A surface opens an [`engine::Engine`] and calls [`operations`] with an [`access::caller::Caller`]. Imports point down
//! this list, which `tests/layers.rs` enforces:
//!
//! `engine`, `workers`, `operations`, `runtime`, {`write`, `search`, `prompt`}, `catalog`, `store`, `access`,
//! `settings`, `record`, `limits`, `error`.

pub mod access;
pub mod catalog;
pub mod engine;
pub mod error;
pub mod limits;
pub mod operations;
pub mod prompt;
pub mod record;
pub mod runtime;
pub mod search;
pub mod settings;
pub mod store;
#[cfg(test)]
mod tests;
mod workers;
pub mod write;
