//! Search over a view: parse the query, gather candidates, rank them, and judge their relevance.

mod baselines;
pub mod conflicts;
pub(crate) mod evidence;
pub(crate) mod gate;
mod gather;
pub(crate) mod link_graph;
pub mod links;
pub(crate) mod pipeline;
pub(crate) mod query;
mod ranker;
pub(crate) mod results;
mod signals;
pub(crate) mod topics;
