use jiyi_math::{add_scaled, normalize};
use rayon::prelude::*;

use crate::error::Result;
use crate::precision::Precision;
use crate::profile::Profile;
use crate::reference::ReferenceBert;
use crate::role::Role;
use crate::thread_pools::{JobPriority, PriorityThreadPools};
use crate::tokenize::Tokenizer;
use crate::tuned::TunedBert;

/// Tokens in one pass: enough to pay for reading the weights, few enough that the activations stay in cache.
const PASS_TOKENS: usize = 192;
/// A job with more bytes of text than this runs as bulk, whatever its priority.
const INTERACTIVE_BYTES: usize = 16_000;

/// A loaded model. Any number of threads may embed with it at once.
pub struct Embedder {
    pub(crate) name: String,
    pub(crate) fallback_note: Option<String>,
    pub(crate) profile: Profile,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) encoder: Encoder,
    pub(crate) pools: PriorityThreadPools,
}

pub(crate) enum Encoder {
    Tuned(Box<TunedBert>),
    Reference(Box<ReferenceBert>),
}

/// One text's unit vectors: one, unless it was long enough to be cut into chunks.
#[derive(Clone, Debug)]
pub struct Embedding {
    pub chunks: Vec<Vec<f32>>,
    chunk_tokens: Vec<usize>,
}

impl Embedder {
    /// The hub name or the directory, in a form that parses back to a `Source`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why this is not the preferred default, if it was loaded in its place.
    pub fn fallback_note(&self) -> Option<&str> {
        self.fallback_note.as_deref()
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn dimensions(&self) -> usize {
        self.profile.baseline.dimensions()
    }

    pub fn threads(&self) -> usize {
        self.pools.thread_count()
    }

    pub fn precision(&self) -> Precision {
        match self.encoder {
            Encoder::Tuned(_) => Precision::Int8,
            Encoder::Reference(_) => Precision::F32,
        }
    }

    /// Runs `pool_job` on an interactive thread, which is not parked just after a query, and `local_job` on the caller's.
    pub fn join<A: Send, B>(&self, pool_job: impl FnOnce() -> A + Send, local_job: impl FnOnce() -> B) -> (A, B) {
        self.pools.join_interactive(pool_job, local_job)
    }

    /// A text's vectors do not depend on the texts beside it.
    pub fn embed(&self, texts: &[impl AsRef<str> + Sync], role: Role, priority: JobPriority) -> Result<Vec<Embedding>> {
        let bytes: usize = texts.iter().map(|text| text.as_ref().len()).sum();
        self.pools.run(if bytes > INTERACTIVE_BYTES { JobPriority::Bulk } else { priority }, |between_steps| {
            let tokenized = texts.par_iter().map(|text| self.tokenizer.chunks(text.as_ref(), role));
            let tokenized: Vec<Vec<Vec<u32>>> = tokenized.collect::<Result<_>>()?;
            let sequences: Vec<&[u32]> = tokenized.iter().flatten().map(Vec::as_slice).collect();
            let encoded =
                split_into_passes(&sequences).into_par_iter().with_max_len(1).map(|pass| match &self.encoder {
                    Encoder::Tuned(encoder) => encoder.encode(pass, between_steps),
                    Encoder::Reference(encoder) => {
                        between_steps();
                        encoder.encode(pass)
                    }
                });
            let mut vectors = encoded.collect::<Result<Vec<_>>>()?.into_iter().flatten();
            let embedding = |chunks: &Vec<Vec<u32>>| Embedding {
                chunks: vectors.by_ref().take(chunks.len()).collect(),
                chunk_tokens: chunks.iter().map(Vec::len).collect(),
            };
            Ok(tokenized.iter().map(embedding).collect())
        })
    }
}

impl Embedding {
    pub fn tokens(&self) -> usize {
        self.chunk_tokens.iter().sum()
    }

    /// One unit vector for the whole text: the mean of its chunks, weighted by their length.
    pub fn into_pooled(mut self) -> Vec<f32> {
        if self.chunks.len() == 1 {
            return self.chunks.swap_remove(0);
        }
        let mut sum = vec![0.0; self.chunks[0].len()];
        for (chunk, &token_count) in self.chunks.iter().zip(&self.chunk_tokens) {
            add_scaled(&mut sum, chunk, token_count as f32);
        }
        normalize(sum)
    }
}

/// Groups neighbouring sequences into passes of about [`PASS_TOKENS`].
fn split_into_passes<'a>(sequences: &'a [&'a [u32]]) -> Vec<&'a [&'a [u32]]> {
    let mut tokens = 0;
    let closes_pass = |sequence: &&[u32]| {
        tokens += sequence.len();
        tokens >= PASS_TOKENS && std::mem::take(&mut tokens) > 0
    };
    sequences.split_inclusive(closes_pass).collect()
}
