//! What a memory is. No I/O.

pub(crate) mod curve;
pub mod forgetting;
mod format;
pub(crate) mod guard;
pub mod inference;
pub mod labels;
pub mod ledger;
pub mod lesson;
pub(crate) mod lifecycle;
pub(crate) mod lookup;
pub mod memory;
pub mod meta;
pub mod mood;
mod privacy;
pub(crate) mod quotes;
pub mod space_name;
pub(crate) mod stored;
pub mod time;
pub mod usage;
