//! In-memory keyword and vector indexes over numbered documents. Knows nothing of models or of the store.

mod doc;
mod keyword;
mod top;
mod vector;

pub use doc::Doc;
pub use keyword::matches::{Match, Matches, TermSet};
pub use keyword::{Field, KeywordIndex};
pub use vector::graph::Graph;
pub use vector::graph_work::GraphWork;
pub use vector::similarity::{Direction, Similarities};
pub use vector::{Encoded, VectorIndex};
