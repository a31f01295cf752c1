//! Health, status, the list of spaces, reindexing and compaction.

use axum::Json;
use axum::extract::State;
use jiyi_memory::access::rights::{AdminRight, InspectRight};
use jiyi_memory::operations::maintenance::status::Status;
use jiyi_memory::operations::maintenance::store::Compaction;
use jiyi_memory::operations::maintenance::{status, store};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::Reply;
use crate::extract::{AllSpaces, Body, Params};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HealthParams {
    /// Sent by jiyi's own commands, to learn whether this is the service that their data folder names.
    challenge: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReindexRequest {
    /// Change to this model first: a name, a folder on the service's machine, or `none`.
    model: Option<String>,
}

/// Whether the service is up
#[utoipa::path(get, path = "/healthz", operation_id = "health", params(HealthParams), security(()), responses((status = OK, description = "It is", body = Health)))]
pub async fn check_health(State(app): State<App>, Params(params): Params<HealthParams>) -> Json<Health> {
    Json(Health {
        status: "ok",
        proof: params
            .challenge
            .zip(app.service)
            .map(|(challenge, service)| service.credentials.service_info.sign_challenge(&challenge)),
    })
}

/// Counts, background work and the model's state
#[utoipa::path(get, path = "/v1/status", operation_id = "status", responses((status = OK, description = "The status", body = Status)))]
pub async fn get_status(State(app): State<App>, AllSpaces(caller): AllSpaces<InspectRight>) -> Json<Status> {
    Json(status::get_status(app.engine.runtime(), &caller))
}

/// Rebuild every index from the store
///
/// Answers once keywords are rebuilt. Vectors and graphs follow; `pending` in the status counts them.
#[utoipa::path(post, path = "/v1/reindex", operation_id = "reindex", request_body = ReindexRequest, responses((status = OK, description = "The status", body = Status)))]
pub async fn reindex_store(
    State(app): State<App>,
    AllSpaces(caller): AllSpaces<AdminRight>,
    Body(request): Body<ReindexRequest>,
) -> Reply<Status> {
    let inspector = caller.authorize()?;
    let model = request.model.map(|model| model.parse()).transpose()?;
    app.reply(|runtime| store::reindex_store(runtime, &caller, model).map(|()| status::get_status(runtime, &inspector)))
}

/// Erase deleted text from every file
///
/// Reads and writes continue meanwhile.
#[utoipa::path(post, path = "/v1/compact", operation_id = "compact", responses((status = OK, description = "It is erased", body = Compaction)))]
pub async fn compact_store(State(app): State<App>, AllSpaces(caller): AllSpaces<AdminRight>) -> Reply<Compaction> {
    app.reply(|runtime| store::compact_store(runtime, &caller))
}

#[derive(Serialize, ToSchema)]
pub struct Spaces {
    spaces: Vec<String>,
}

/// List the spaces
#[utoipa::path(get, path = "/v1/spaces", operation_id = "spaces", responses((status = OK, description = "Their names", body = Spaces)))]
pub async fn list_space_names(State(app): State<App>, AllSpaces(caller): AllSpaces<InspectRight>) -> Json<Spaces> {
    Json(Spaces { spaces: status::list_space_names(app.engine.runtime(), &caller) })
}
