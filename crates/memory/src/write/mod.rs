//! Every change to a space. It is staged in an edit, which is then committed, or which a preview discards.

pub(crate) mod bulk;
pub(crate) mod commit;
mod derived_records;
pub mod draft;
pub(crate) mod edit;
pub(crate) mod excerpts;
mod group_queue;
pub(crate) mod mood;
mod mutations;
pub mod patch;
pub mod remember;
pub(crate) mod review;
mod sharing;
pub(crate) mod staging;
pub(crate) mod summaries;
pub(crate) mod undo;
pub(crate) mod versions;
pub(crate) mod writer;
