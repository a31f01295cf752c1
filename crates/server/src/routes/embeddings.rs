//! Embeddings in the shape of OpenAI's API.

use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiyi_memory::operations::maintenance::model;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::app::App;
use crate::error::{ApiError, JsonReply, Reply};
use crate::extract::{Body, NoSpace};

/// As an `f32`, and as JSON in a growing buffer.
const BYTES_PER_VALUE: usize = 32;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingsRequest {
    input: Input,
    /// Ignored: there is one model, and the reply names it.
    #[serde(rename = "model")]
    _model: Option<String>,
    encoding_format: Option<Encoding>,
    /// If given, it must be the model's own.
    dimensions: Option<usize>,
    /// Ignored.
    #[serde(rename = "user")]
    _user: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be a string or an array of strings; token ids are not supported")]
enum Input {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

#[derive(Serialize, ToSchema)]
pub struct EmbeddingsReply {
    object: &'static str,
    data: Vec<Embedding>,
    model: String,
    usage: Usage,
}

#[derive(Serialize, ToSchema)]
struct Embedding {
    object: &'static str,
    index: usize,
    embedding: Values,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Values {
    Float(Vec<f32>),
    /// Of little-endian f32.
    Base64(String),
}

#[derive(Serialize, ToSchema)]
struct Usage {
    prompt_tokens: usize,
    total_tokens: usize,
}

/// Embed texts
#[utoipa::path(post, path = "/v1/embeddings", operation_id = "embeddings", request_body = EmbeddingsRequest, responses((status = OK, description = "A unit vector for each text", body = EmbeddingsReply)))]
pub async fn embed_texts(
    State(app): State<App>,
    NoSpace(caller): NoSpace,
    Body(request): Body<EmbeddingsRequest>,
) -> Reply<EmbeddingsReply> {
    let texts = match request.input {
        Input::One(text) => vec![text],
        Input::Many(texts) => texts,
    };
    let (total_count, slices) = (texts.len(), model::slice_texts(texts)?);
    let encoder = model::require_model(app.engine.runtime(), &caller)?;
    let dimensions = encoder.embedder.dimensions();
    if let Some(requested) = request.dimensions.filter(|requested| *requested != dimensions) {
        return Err(ApiError::invalid(format!("dimensions: this model gives {dimensions}, not {requested}")));
    }
    caller.reserve_bytes(total_count * dimensions * BYTES_PER_VALUE)?;
    let (model, mut vectors) = (encoder.embedder.name().to_owned(), Vec::new());
    for slice in slices {
        // Here the server drops this future if the client has left.
        if !vectors.is_empty() {
            tokio::task::yield_now().await;
        }
        vectors.extend(app.run(|_| model::embed_texts(&encoder, &slice, total_count))?);
    }
    let tokens = vectors.iter().map(|vector| vector.tokens).sum();
    let encode = |values: Vec<f32>| match request.encoding_format {
        None | Some(Encoding::Float) => Values::Float(values),
        Some(Encoding::Base64) => Values::Base64(
            BASE64_STANDARD.encode(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>()),
        ),
    };
    let data = vectors.into_iter().enumerate().map(|(index, vector)| Embedding {
        object: "embedding",
        index,
        embedding: encode(vector.values),
    });
    let reply = EmbeddingsReply {
        object: "list",
        data: data.collect(),
        model,
        usage: Usage { prompt_tokens: tokens, total_tokens: tokens },
    };
    if total_count == 1 { Ok(JsonReply::new(reply)) } else { app.reply(|_| Ok(reply)) }
}
