//! Working memory and context compression.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::operations::prompt::compress::{Compression, CompressionRequest};
use jiyi_memory::operations::prompt::session::Messages;
use jiyi_memory::operations::prompt::{compress, session};

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, SpaceParam};

/// Add messages to a session's working memory
#[utoipa::path(post, path = "/v1/sessions/{session}/messages", operation_id = "hold", params(("session" = String, Path), SpaceParam), request_body = Messages, responses((status = OK, description = "All that it now holds", body = Messages)))]
pub async fn add_session_messages(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(session): Id,
    Body(request): Body<Messages>,
) -> Reply<Messages> {
    app.reply(|runtime| session::add_session_messages(runtime, &caller, &session, request))
}

/// Read a session's working memory
#[utoipa::path(get, path = "/v1/sessions/{session}/messages", operation_id = "held", params(("session" = String, Path), SpaceParam), responses((status = OK, description = "Its messages", body = Messages)))]
pub async fn list_session_messages(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Id(session): Id,
) -> Reply<Messages> {
    app.reply(|runtime| session::list_session_messages(runtime, &caller, &session))
}

/// Empty a session's working memory
#[utoipa::path(delete, path = "/v1/sessions/{session}/messages", operation_id = "release", params(("session" = String, Path), SpaceParam), responses((status = OK, description = "The messages that it had", body = Messages)))]
pub async fn clear_session_messages(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(session): Id,
) -> Reply<Messages> {
    app.reply(|runtime| session::clear_session_messages(runtime, &caller, &session))
}

/// Cut a conversation to a budget
#[utoipa::path(post, path = "/v1/compress", operation_id = "compress", params(SpaceParam), request_body = CompressionRequest, responses((status = OK, description = "The text and its parts", body = Compression)))]
pub async fn compress_conversation(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(request): Body<CompressionRequest>,
) -> Reply<Compression> {
    app.reply(|runtime| compress::compress_conversation(runtime, &caller, request))
}
