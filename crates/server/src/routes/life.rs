//! What happens to a memory after it is written.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::operations::maintenance::consolidation;
use jiyi_memory::operations::maintenance::consolidation::{Consolidation, ConsolidationRequest};
use jiyi_memory::operations::memories::forget::{Deletion, DeletionRequest};
use jiyi_memory::operations::memories::history::History;
use jiyi_memory::operations::memories::stats::Stats;
use jiyi_memory::operations::memories::strength::{Plot, Simulation};
use jiyi_memory::operations::memories::{forget, history, stats, strength, update};
use jiyi_memory::operations::transfer::rescope;
use jiyi_memory::operations::transfer::rescope::{Rescoped, Rescoping};
use jiyi_memory::record::memory::Memory;

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, NoSpace, SpaceParam};

/// Take a memory out of every result until it is woken
#[utoipa::path(post, path = "/v1/memories/{id}/sleep", operation_id = "sleep", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "The memory", body = Memory)))]
pub async fn sleep_memory(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
) -> Reply<Memory> {
    app.reply(|runtime| forget::sleep_memory(runtime, &caller, &id))
}

/// Make a sleeping or a dormant memory active
#[utoipa::path(post, path = "/v1/memories/{id}/wake", operation_id = "wake", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "The memory", body = Memory)))]
pub async fn wake_memory(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
) -> Reply<Memory> {
    app.reply(|runtime| forget::wake_memory(runtime, &caller, &id))
}

/// Take back a memory's last sleep, edit, correction or consolidation
#[utoipa::path(post, path = "/v1/memories/{id}/undo", operation_id = "undo", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "The memory", body = Memory)))]
pub async fn undo_change(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
) -> Reply<Memory> {
    app.reply(|runtime| update::undo_change(runtime, &caller, &id))
}

/// A memory's other versions and its earlier wordings
#[utoipa::path(get, path = "/v1/memories/{id}/history", operation_id = "history", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "Its history", body = History)))]
pub async fn get_history(State(app): State<App>, InSpace(caller): InSpace, Id(id): Id) -> Reply<History> {
    app.reply(|runtime| history::get_history(runtime, &caller, &id))
}

/// Count, or delete, the memories that match a filter
#[utoipa::path(post, path = "/v1/memories/delete", operation_id = "delete_where", params(SpaceParam), request_body = DeletionRequest, responses((status = OK, description = "The counts", body = Deletion)))]
pub async fn delete_memories(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<DeletionRequest>,
) -> Reply<Deletion> {
    app.reply(|runtime| forget::delete_memories(runtime, &caller, &request))
}

/// Fold related episodes into digests, and promote the often used
#[utoipa::path(post, path = "/v1/consolidate", operation_id = "consolidate", params(SpaceParam), request_body = ConsolidationRequest, responses((status = OK, description = "What was done", body = Consolidation)))]
pub async fn consolidate_space(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<ConsolidationRequest>,
) -> Reply<Consolidation> {
    app.reply(|runtime| consolidation::consolidate_space(runtime, &caller, &request))
}

/// Count memories by state, zone, kind, tier and scope
#[utoipa::path(get, path = "/v1/stats", operation_id = "stats", params(SpaceParam), responses((status = OK, description = "The counts", body = Stats)))]
pub async fn get_stats(State(app): State<App>, InSpace(caller): InSpace) -> Reply<Stats> {
    app.reply(|runtime| stats::get_stats(runtime, &caller))
}

/// How long each tier and zone lives under the present settings
#[utoipa::path(get, path = "/v1/simulate", operation_id = "simulate", responses((status = OK, description = "The lives", body = Simulation)))]
pub async fn simulate_forgetting(State(app): State<App>, NoSpace(caller): NoSpace) -> Reply<Simulation> {
    app.reply(|runtime| Ok(strength::simulate_forgetting(runtime, &caller)))
}

/// A memory's forgetting curve, with its reviews
#[utoipa::path(get, path = "/v1/memories/{id}/curve", operation_id = "curve", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "Points to draw", body = Plot)))]
pub async fn plot_strength(State(app): State<App>, InSpace(caller): InSpace, Id(id): Id) -> Reply<Plot> {
    app.reply(|runtime| strength::plot_strength(runtime, &caller, &id))
}

/// Move every memory of one scope to another
#[utoipa::path(post, path = "/v1/rescope", operation_id = "rescope", params(SpaceParam), request_body = Rescoping, responses((status = OK, description = "The count", body = Rescoped)))]
pub async fn rescope_memories(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<Rescoping>,
) -> Reply<Rescoped> {
    app.reply(|runtime| rescope::rescope_memories(runtime, &caller, request))
}
