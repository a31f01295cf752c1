//! Turns, and the mood that they move.

use axum::extract::State;
use jiyi_memory::access::rights::{Authorized, WriteRight};
use jiyi_memory::operations::capture::judge::JudgeAnswer;
use jiyi_memory::operations::capture::mood::{Mood, MoodChange};
use jiyi_memory::operations::capture::turns::{Captured, Turn};
use jiyi_memory::operations::capture::{judge, mood, turns};
use jiyi_memory::record::memory::Memory;
use jiyi_memory::runtime::judge::JudgePrompt;

use crate::app::App;
use crate::error::Reply;
use crate::extract::{Body, Id, InSpace, SpaceParam};

/// Store a finished turn
///
/// Answers once it is durable. Grading follows; `pending` in the status counts it.
#[utoipa::path(post, path = "/v1/turns", operation_id = "capture", params(SpaceParam), request_body = Turn, responses((status = OK, description = "What was stored", body = Captured)))]
pub async fn capture_turn(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<Turn>,
) -> Reply<Captured> {
    app.reply(|runtime| turns::capture_turn(runtime, &caller, request))
}

/// Get a prompt that asks your own LLM what to keep of a turn
///
/// `id` is that of the user's side.
#[utoipa::path(get, path = "/v1/turns/{id}/judge", operation_id = "judge_prompt", params(("id" = String, Path), SpaceParam), responses((status = OK, description = "The prompt", body = JudgePrompt)))]
pub async fn build_judge_prompt(State(app): State<App>, InSpace(caller): InSpace, Id(id): Id) -> Reply<JudgePrompt> {
    app.reply(|runtime| judge::build_judge_prompt(runtime, &caller, &id))
}

/// Hand in that LLM's answer
#[utoipa::path(post, path = "/v1/turns/{id}/judge", operation_id = "apply_answer", params(("id" = String, Path), SpaceParam), request_body = JudgeAnswer, responses((status = OK, description = "The user's side", body = Memory)))]
pub async fn apply_judge_answer(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Id(id): Id,
    Body(request): Body<JudgeAnswer>,
) -> Reply<Memory> {
    app.reply(|runtime| judge::apply_judge_answer(runtime, &caller, &id, request))
}

/// Read a space's mood and character
#[utoipa::path(get, path = "/v1/mood", operation_id = "mood", params(SpaceParam), responses((status = OK, description = "The mood", body = Mood)))]
pub async fn get_mood(State(app): State<App>, InSpace(caller): InSpace) -> Reply<Mood> {
    app.reply(|runtime| mood::get_mood(runtime, &caller))
}

/// Set its feelings
#[utoipa::path(post, path = "/v1/mood", params(SpaceParam), request_body = MoodChange, responses((status = OK, description = "The mood", body = Mood)))]
pub async fn set_mood(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<MoodChange>,
) -> Reply<Mood> {
    app.reply(|runtime| mood::set_mood(runtime, &caller, request))
}

/// Reset mood and character
#[utoipa::path(delete, path = "/v1/mood", params(SpaceParam), responses((status = OK, description = "The mood", body = Mood)))]
pub async fn reset_mood(State(app): State<App>, InSpace(caller): InSpace<Authorized<WriteRight>>) -> Reply<Mood> {
    app.reply(|runtime| mood::reset_mood(runtime, &caller))
}
