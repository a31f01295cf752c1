//! Recall, and the context and facts blocks.

use axum::extract::State;
use jiyi_memory::operations::prompt::context::{Context, ContextRequest};
use jiyi_memory::operations::prompt::facts::{Facts, FactsRequest};
use jiyi_memory::operations::prompt::{context, facts};
use jiyi_memory::operations::recall::search;
use jiyi_memory::operations::recall::search::{Recall, RecallRequest};

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, InSpace, InSpaceWith, SpaceParam};

/// Search memories
#[utoipa::path(post, path = "/v1/recall", operation_id = "recall", params(SpaceParam), request_body = RecallRequest, responses((status = OK, description = "The best matches", body = Recall)))]
pub async fn recall_memories(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(request): Body<RecallRequest>,
) -> Reply<Recall> {
    app.reply(|runtime| search::recall_memories(runtime, &caller, &request))
}

/// Get what is worth adding to a prompt, which is often nothing
#[utoipa::path(post, path = "/v1/context", operation_id = "context", params(SpaceParam), request_body = ContextRequest, responses((status = OK, description = "The block and its memories", body = Context)))]
pub async fn build_context(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(request): Body<ContextRequest>,
) -> Reply<Context> {
    app.reply(|runtime| context::build_context(runtime, &caller, &request))
}

/// Get the keyed and pinned memories as a block for a system prompt
#[utoipa::path(get, path = "/v1/facts", operation_id = "facts", params(SpaceParam, FactsRequest), responses((status = OK, description = "The block and its memories", body = Facts)))]
pub async fn build_facts(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<FactsRequest>,
) -> Reply<Facts> {
    app.reply(|runtime| facts::build_facts(runtime, &caller, &request))
}
