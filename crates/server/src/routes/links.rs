//! Links between memories.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::operations::memories::map;
use jiyi_memory::operations::memories::map::StarMap;
use jiyi_memory::operations::recall::conflicts::{Disputes, Pair};
use jiyi_memory::operations::recall::graph::{Graph, GraphRequest};
use jiyi_memory::operations::recall::neighbours::Neighbours;
use jiyi_memory::operations::recall::{conflicts, graph, neighbours};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, InSpaceWith, SpaceParam};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LinkParams {
    /// See this project's memories beside the global ones; `*` for every project's. Default: the memory's own.
    scope: Option<String>,
}

/// A memory's neighbours
#[utoipa::path(get, path = "/v1/memories/{id}/links", operation_id = "links", params(("id" = String, Path), SpaceParam, LinkParams), responses((status = OK, description = "Each with its link", body = Neighbours)))]
pub async fn list_neighbours(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<LinkParams>,
    Id(id): Id,
) -> Reply<Neighbours> {
    app.reply(|runtime| neighbours::list_neighbours(runtime, &caller, &id, request.scope.as_deref()))
}

/// The strongest memories and the links among them
#[utoipa::path(get, path = "/v1/graph", operation_id = "graph", params(SpaceParam, GraphRequest), responses((status = OK, description = "A snapshot", body = Graph)))]
pub async fn build_link_graph(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<GraphRequest>,
) -> Reply<Graph> {
    app.reply(|runtime| graph::build_link_graph(runtime, &caller, &request))
}

/// The strongest memories, placed by meaning
#[utoipa::path(get, path = "/v1/map", operation_id = "map", params(SpaceParam, GraphRequest), responses((status = OK, description = "Stars, clusters and links", body = StarMap)))]
pub async fn build_map(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<GraphRequest>,
) -> Reply<StarMap> {
    app.reply(|runtime| map::build_map(runtime, &caller, &request))
}

/// Pairs of memories that resemble each other but differ
#[utoipa::path(get, path = "/v1/conflicts", operation_id = "conflicts", params(SpaceParam), responses((status = OK, description = "The pairs", body = Disputes)))]
pub async fn list_conflicts(State(app): State<App>, InSpace(caller): InSpace) -> Reply<Disputes> {
    app.reply(|runtime| conflicts::list_conflicts(runtime, &caller))
}

/// Note that both of a pair are true
#[utoipa::path(post, path = "/v1/conflicts/dismiss", operation_id = "dismiss", params(SpaceParam), request_body = Pair, responses((status = OK, description = "The pair", body = Pair)))]
pub async fn dismiss_conflict(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<Pair>,
) -> Reply<Pair> {
    app.reply(|runtime| conflicts::dismiss_conflict(runtime, &caller, request))
}
