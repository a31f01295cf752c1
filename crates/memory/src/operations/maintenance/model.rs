//! Direct use of the embedding model.

use std::sync::Arc;

use jiyi_embed::{JobPriority, Role};

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::{Error, Result};
use crate::limits::{MAX_EMBEDDING_INPUTS, MAX_TEXT_CHARS, check_count, check_text, reject_field};
use crate::runtime::Runtime;
use crate::runtime::indexing::load_vectors;
use crate::runtime::model::Model;
use crate::runtime::model_slot::ModelState;

/// A request to embed more texts than this is bulk work.
const MAX_INTERACTIVE_TEXTS: usize = 8;

/// As much as the embedding worker takes at once, so that the two share the encoder about equally.
const MAX_SLICE_BYTES: usize = 16_000;

/// One text's unit vector.
pub struct TextVector {
    pub values: Vec<f32>,
    pub tokens: usize,
}

/// Returns the model in use, or an error that says why there is none.
pub fn require_model(runtime: &Runtime, _caller: &Caller) -> Result<Arc<Model>> {
    runtime.model.current().ok_or_else(|| {
        let status = runtime.model.get_status();
        let reason = status.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        Error::ModelUnavailable(match status.state {
            ModelState::Off => "the model is off".into(),
            ModelState::Failed => format!("the model failed to load{reason}"),
            ModelState::Loading | ModelState::Ready => format!("the model is still loading{reason}"),
        })
    })
}

/// Checks `texts`, and splits them into the slices in which [`embed_texts`] should get them. Between two slices the
/// encoder is free for other work, and a caller can stop.
pub fn slice_texts(texts: Vec<String>) -> Result<Vec<Vec<String>>> {
    if texts.is_empty() {
        return reject_field("input", "must hold at least one text");
    }
    check_count("input", texts.len(), MAX_EMBEDDING_INPUTS)?;
    texts
        .iter()
        .enumerate()
        .try_for_each(|(index, text)| check_text(&format!("input[{index}]"), text, MAX_TEXT_CHARS))?;
    let (mut slices, mut slice_bytes) = (Vec::<Vec<String>>::new(), MAX_SLICE_BYTES);
    for text in texts {
        if slice_bytes >= MAX_SLICE_BYTES {
            slices.push(Vec::new());
            slice_bytes = 0;
        }
        slice_bytes += text.len();
        slices.last_mut().expect("a slice was just added").push(text);
    }
    Ok(slices)
}

/// Embeds texts with no prefix. A long text gets the mean of its chunks. `total_count` is that of the whole request.
pub fn embed_texts(model: &Model, texts: &[String], total_count: usize) -> Result<Vec<TextVector>> {
    let priority = if total_count <= MAX_INTERACTIVE_TEXTS { JobPriority::Interactive } else { JobPriority::Bulk };
    let embeddings = model.embedder.embed(texts, Role::Plain, priority)?.into_iter();
    Ok(embeddings.map(|embedding| TextVector { tokens: embedding.tokens(), values: embedding.into_pooled() }).collect())
}

/// Returns how many of the space's memories still lack a vector, and starts that work.
pub fn count_missing_vectors(runtime: &Runtime, caller: &Caller) -> Result<usize> {
    let Some(space) = runtime.find_space(caller.space())? else { return Ok(0) };
    load_vectors(runtime, &space)?;
    runtime.read(caller, Selection::default(), |view| Ok(view.vectors().map_or(0, |vectors| vectors.missing.len())))
}
