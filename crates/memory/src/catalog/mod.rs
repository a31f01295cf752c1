//! A space in RAM, derived from the store. Its records are read only through a view, which is made from a caller.

pub(crate) mod adjacency;
pub(crate) mod dates;
pub(crate) mod detached_view;
pub(crate) mod entry;
pub(crate) mod facts;
pub mod filter;
mod indexes;
pub(crate) mod lookups;
pub(crate) mod people;
pub(crate) mod retention;
pub(crate) mod space;
pub(crate) mod speakers;
pub(crate) mod vectors;
pub(crate) mod view;
mod visibility;
