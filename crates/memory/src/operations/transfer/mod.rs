//! Moves memories in bulk: into a space, out of it, and between its scopes.

pub mod export;
pub mod import;
pub mod rescope;
