//! Search, and the links and conflicts between memories.

pub(crate) mod catch_up;
pub mod conflicts;
pub mod graph;
pub mod neighbours;
pub(crate) mod retrieval;
pub mod search;
