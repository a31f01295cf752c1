//! Status, the model, the audit chain, consolidation, and the store as a whole.

pub mod audit;
pub mod consolidation;
pub mod model;
pub mod status;
pub mod store;
