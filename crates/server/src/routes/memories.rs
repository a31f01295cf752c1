//! Writes, reads, updates and deletes memories.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::catalog::filter::Filter;
use jiyi_memory::operations::memories::lessons::LessonDraft;
use jiyi_memory::operations::memories::read::{ListRequest, Page};
use jiyi_memory::operations::memories::write::Written;
use jiyi_memory::operations::memories::{forget, lessons, read, update, write};
use jiyi_memory::record::labels::{Kind, Zone};
use jiyi_memory::record::memory::Memory;
use jiyi_memory::record::time::Time;
use jiyi_memory::write::draft::Draft;
use jiyi_memory::write::patch::Patch;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, InSpaceWith, SpaceParam};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[schema(max_items = 1000)]
    #[serde(deserialize_with = "jiyi_memory::limits::deserialize_batch")]
    memories: Vec<Draft>,
}

#[derive(Serialize, ToSchema)]
pub struct WrittenBatch {
    memories: Vec<Written>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ListParams {
    /// Default 50.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    cursor: Option<String>,
    zone: Option<Zone>,
    kind: Option<Kind>,
    /// Separated by commas. A memory must have all of them.
    tags: Option<String>,
    scope: Option<String>,
    session: Option<String>,
    speaker: Option<String>,
    key: Option<String>,
    pinned: Option<bool>,
    tainted: Option<bool>,
    state: Option<jiyi_memory::record::labels::State>,
    since: Option<Time>,
    until: Option<Time>,
}

/// Store a memory
#[utoipa::path(post, path = "/v1/memories", operation_id = "create", params(SpaceParam), request_body = Draft, responses((status = OK, description = "The memory", body = Written)))]
pub async fn write_memory(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(draft): Body<Draft>,
) -> Reply<Written> {
    app.reply(|runtime| write::write_memory(runtime, &caller, draft))
}

/// Store several memories, all or none
#[utoipa::path(post, path = "/v1/memories/batch", operation_id = "create_batch", params(SpaceParam), request_body = Batch, responses((status = OK, description = "The memories, in order", body = WrittenBatch)))]
pub async fn write_memories(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(batch): Body<Batch>,
) -> Reply<WrittenBatch> {
    app.reply(|runtime| Ok(WrittenBatch { memories: write::write_memories(runtime, &caller, batch.memories)? }))
}

/// List memories, last written first
#[utoipa::path(get, path = "/v1/memories", operation_id = "list", params(SpaceParam, ListParams), responses((status = OK, description = "One page", body = Page)))]
pub async fn list_memories(
    State(app): State<App>,
    InSpaceWith(caller, params): InSpaceWith<ListParams>,
) -> Reply<Page> {
    let ListParams {
        limit,
        cursor,
        zone,
        kind,
        tags,
        scope,
        session,
        speaker,
        key,
        pinned,
        tainted,
        state,
        since,
        until,
    } = params;
    let tags = tags.map(|tags| tags.split(',').map(String::from).collect());
    let filter = Filter { zone, kind, tags, scope, session, speaker, key, pinned, tainted, state, since, until };
    app.reply(|runtime| read::list_memories(runtime, &caller, &ListRequest { filter, limit, cursor }))
}

/// Read a memory
#[utoipa::path(get, path = "/v1/memories/{id}", operation_id = "get", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "The memory", body = Memory)))]
pub async fn get_memory(State(app): State<App>, InSpace(caller): InSpace, Id(id): Id) -> Reply<Memory> {
    app.reply(|runtime| read::get_memory(runtime, &caller, &id))
}

/// Edit a memory
#[utoipa::path(patch, path = "/v1/memories/{id}", operation_id = "patch", params(("id" = String, Path), SpaceParam), request_body = Patch, responses((status = OK, description = "The memory", body = update::Updated)))]
pub async fn update_memory(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
    Body(patch): Body<Patch>,
) -> Reply<update::Updated> {
    app.reply(|runtime| update::update_memory(runtime, &caller, &id, patch))
}

/// Delete a memory
#[utoipa::path(delete, path = "/v1/memories/{id}", operation_id = "delete", params(("id" = String, Path), SpaceParam, forget::DeleteOptions), responses((status = OK, description = "The memory as it was", body = forget::Deleted)))]
pub async fn delete_memory(
    State(app): State<App>,
    InSpaceWith(caller, options): InSpaceWith<forget::DeleteOptions>,
    Id(id): Id,
) -> Reply<forget::Deleted> {
    app.reply(|runtime| forget::delete_memory(runtime, &caller.authorize()?, &id, options))
}

/// Store the answer to a question
///
/// A newer answer to the same question supersedes the older.
#[utoipa::path(post, path = "/v1/learning", operation_id = "learn", params(SpaceParam), request_body = LessonDraft, responses((status = OK, description = "The memory", body = Written)))]
pub async fn write_lesson(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<LessonDraft>,
) -> Reply<Written> {
    app.reply(|runtime| lessons::write_lesson(runtime, &caller, request))
}
