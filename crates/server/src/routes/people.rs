//! The ledger and profiles.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::operations::memories::write::Written;
use jiyi_memory::operations::people::context::{PeopleContext, PeopleContextRequest};
use jiyi_memory::operations::people::ledger::{DueRequest, Entries, EntryDraft, EntryPatch, LedgerRequest};
use jiyi_memory::operations::people::profile::{People, Profile, ProfileRequest};
use jiyi_memory::operations::people::{context, ledger, profile};
use jiyi_memory::record::memory::Memory;

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, InSpaceWith, SpaceParam};

/// List the people that a space knows
#[utoipa::path(get, path = "/v1/people", operation_id = "people", params(SpaceParam), responses((status = OK, description = "The people", body = People)))]
pub async fn list_people(State(app): State<App>, InSpace(caller): InSpace) -> Reply<People> {
    app.reply(|runtime| profile::list_people(runtime, &caller))
}

/// A person's entries and profile
#[utoipa::path(get, path = "/v1/people/{person}", operation_id = "profile", params(("person" = String, Path), SpaceParam, ProfileRequest), responses((status = OK, description = "The profile", body = Profile)))]
pub async fn get_profile(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<ProfileRequest>,
    Id(person): Id,
) -> Reply<Profile> {
    app.reply(|runtime| profile::get_profile(runtime, &caller, &person, &request))
}

/// Add an entry to the ledger
#[utoipa::path(post, path = "/v1/ledger", params(SpaceParam), request_body = EntryDraft, responses((status = OK, description = "Its memory", body = Written)))]
pub async fn add_entry(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<EntryDraft>,
) -> Reply<Written> {
    app.reply(|runtime| ledger::add_entry(runtime, &caller, request))
}

/// List entries
#[utoipa::path(get, path = "/v1/ledger", operation_id = "ledger", params(SpaceParam, LedgerRequest), responses((status = OK, description = "Their memories", body = Entries)))]
pub async fn list_entries(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<LedgerRequest>,
) -> Reply<Entries> {
    app.reply(|runtime| ledger::list_entries(runtime, &caller, &request))
}

/// Change an entry
#[utoipa::path(patch, path = "/v1/ledger/{id}", operation_id = "change_entry", params(("id" = String, Path), SpaceParam), request_body = EntryPatch, responses((status = OK, description = "Its memory", body = Memory)))]
pub async fn update_entry(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
    Body(request): Body<EntryPatch>,
) -> Reply<Memory> {
    app.reply(|runtime| ledger::update_entry(runtime, &caller, &id, request))
}

/// List the promises that are due and were not brought up lately
#[utoipa::path(post, path = "/v1/ledger/due", operation_id = "due", params(SpaceParam), request_body = DueRequest, responses((status = OK, description = "Their memories", body = Entries)))]
pub async fn list_due_promises(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(request): Body<DueRequest>,
) -> Reply<Entries> {
    app.reply(|runtime| ledger::list_due_promises(runtime, &caller, &request))
}

/// Get what is known of named people, as a block for a prompt
#[utoipa::path(post, path = "/v1/ledger/digest", operation_id = "digest", params(SpaceParam), request_body = PeopleContextRequest, responses((status = OK, description = "The block and its memories", body = PeopleContext)))]
pub async fn build_people_context(
    State(app): State<App>,
    InSpace(caller): InSpace,
    Body(request): Body<PeopleContextRequest>,
) -> Reply<PeopleContext> {
    app.reply(|runtime| context::build_people_context(runtime, &caller, &request))
}
