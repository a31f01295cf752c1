//! Writing, reading, changing and forgetting memories.

pub mod forget;
pub mod history;
pub mod lessons;
pub mod map;
pub(crate) mod purge;
pub mod read;
pub mod stats;
pub mod strength;
pub mod update;
pub mod write;
