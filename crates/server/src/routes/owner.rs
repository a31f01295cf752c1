//! What only the owner may do to a running service: settings, signing a browser in, and stopping it.

use std::path::PathBuf;

use axum::extract::State;
use axum::http::StatusCode;
use jiyi_memory::access::rights::AdminRight;
use jiyi_memory::error::Error;
use jiyi_memory::operations::maintenance::status::{Status, get_status};
use jiyi_memory::operations::maintenance::store;
use jiyi_scope::find_project_scope;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::error::{ApiError, JsonReply, Reply};
use crate::extract::{AllSpaces, Body, Params};
use crate::settings_file::Setting;

#[derive(Serialize, ToSchema)]
pub struct Settings {
    settings: Vec<Setting>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Code {
    code: String,
}

#[derive(Serialize, ToSchema)]
pub struct Session {
    /// A bearer token with the owner's rights, for 90 days.
    token: String,
}

#[derive(Serialize, ToSchema)]
pub struct SignInLink {
    url: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ScopeParams {
    /// On the service's machine.
    #[param(value_type = String)]
    dir: PathBuf,
}

#[derive(Serialize, ToSchema)]
pub struct Project {
    /// Null outside a git repository.
    scope: Option<String>,
}

/// List the settings
#[utoipa::path(get, path = "/v1/settings", operation_id = "settings", responses((status = OK, description = "Each with its value", body = Settings)))]
pub async fn list_settings(State(app): State<App>, AllSpaces(_): AllSpaces<AdminRight>) -> Reply<Settings> {
    Ok(JsonReply::new(Settings { settings: app.require_service()?.settings_file.list().map_err(ApiError::invalid)? }))
}

/// Change settings, and save them to `config.toml`
#[utoipa::path(patch, path = "/v1/settings", request_body = Object, responses((status = OK, description = "Each with its value", body = Settings)))]
pub async fn change_settings(
    State(app): State<App>,
    AllSpaces(caller): AllSpaces<AdminRight>,
    Body(changes): Body<Map<String, Value>>,
) -> Reply<Settings> {
    let service = app.require_service()?;
    app.run(|runtime| {
        service
            .settings_file
            .change(changes, &|settings| store::change_settings(runtime, &caller, settings))
            .map_err(Error::Invalid)
    })?;
    list_settings(State(app), AllSpaces(caller)).await
}

/// Make a link that signs one browser in, within ten minutes
#[utoipa::path(post, path = "/v1/sign-in-links", operation_id = "sign_in_link", responses((status = OK, description = "The link", body = SignInLink)))]
pub async fn create_sign_in_link(State(app): State<App>, AllSpaces(_): AllSpaces<AdminRight>) -> Reply<SignInLink> {
    Ok(JsonReply::new(SignInLink {
        url: app.require_service()?.credentials.create_sign_in_link().map_err(|_| ApiError::panicked())?,
    }))
}

/// Trade such a link's code for a session
#[utoipa::path(post, path = "/sign-in", security(()), request_body = Code, responses((status = OK, description = "The session", body = Session)))]
pub async fn sign_in(State(app): State<App>, Body(Code { code }): Body<Code>) -> Reply<Session> {
    let refusal = || {
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "this link is used or too old; `jiyi open` makes a new one",
        )
    };
    Ok(JsonReply::new(Session {
        token: app.require_service()?.credentials.sign_in(&code, app.engine.runtime().now()).ok_or_else(refusal)?,
    }))
}

/// The scope of a folder's git repository
#[utoipa::path(get, path = "/v1/scope", operation_id = "scope", params(ScopeParams), responses((status = OK, description = "The scope", body = Project)))]
pub async fn find_scope(
    State(app): State<App>,
    AllSpaces(_): AllSpaces<AdminRight>,
    Params(ScopeParams { dir }): Params<ScopeParams>,
) -> Reply<Project> {
    let scope = app.run(move |_| Ok(find_project_scope(&dir)))?;
    Ok(JsonReply::new(Project { scope: scope.map_err(|error| ApiError::invalid(format!("dir: {error}")))? }))
}

/// Stop the service
#[utoipa::path(post, path = "/v1/stop", operation_id = "stop", responses((status = OK, description = "Its last status", body = Status)))]
pub async fn stop_service(State(app): State<App>, AllSpaces(caller): AllSpaces<AdminRight>) -> Reply<Status> {
    app.require_service()?.stop.notify_one();
    Ok(JsonReply::new(get_status(app.engine.runtime(), &caller.authorize()?)))
}
