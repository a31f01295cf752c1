//! Text to vectors: finds or downloads a BERT sentence model and runs it on the CPU.
//!
//! [`load`] gives an [`Embedder`]. This crate knows nothing of memories.

mod catalogue;
mod embedder;
mod error;
mod hub;
mod load;
mod model_directory;
mod pooling;
mod precision;
mod profile;
mod reference;
mod role;
mod thread_pools;
mod tokenize;
mod transfer;
mod tuned;
mod weights;

pub use embedder::{Embedder, Embedding};
pub use error::{Error, Result};
pub use hub::{Hub, Progress};
pub use load::{LoadOptions, Source, load};
pub use precision::Precision;
pub use profile::{Profile, SimilarityBaseline};
pub use role::Role;
pub use thread_pools::JobPriority;
