//! The protocol of DSH-Brain-Memory's service, so that its plugin and its panel work unchanged.

mod fields;
mod ledger;
mod memories;
mod replies;

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use jiyi_memory::access::caller::Caller;
use jiyi_memory::error::Result;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::runtime::Runtime;
use serde_json::{Value, json};

use self::fields::Fields;
use crate::app::App;
use crate::error::ApiError;
use crate::extract::{parse_json_object, read_body};

type Operation = fn(&Runtime, &Caller, &Fields) -> Result<Value>;

pub fn build_routes() -> Router<App> {
    Router::new().route("/brain/{token}/{*route}", any(handle_request))
}

async fn handle_request(
    State(app): State<App>,
    Path((token, route)): Path<(String, String)>,
    request: Request,
) -> Response {
    match dispatch_request(&app, &token, &route, request).await {
        Ok(mut reply) => {
            reply["ok"] = reply.get("error").is_none().into();
            Json(reply).into_response()
        }
        Err(error) => (error.status, Json(json!({"ok": false, "error": error.message}))).into_response(),
    }
}

async fn dispatch_request(app: &App, token: &str, route: &str, request: Request) -> Result<Value, ApiError> {
    if !app.require_service()?.credentials.is_brain_token(token) {
        return Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "wrong token; `jiyi token --brain` prints it",
        ));
    }
    let operation: Operation = match (request.method().as_str(), route.trim_matches('/')) {
        ("POST", "write") => memories::handle_write,
        ("POST", "recall") => memories::handle_recall,
        ("POST", "context") => memories::handle_context,
        ("POST" | "GET", "facts") => memories::handle_facts,
        ("POST", "delete") => memories::handle_delete,
        ("POST", "decay") => memories::handle_decay,
        ("POST", "recompute") => memories::handle_recompute,
        ("POST", "reindex") => memories::handle_reindex,
        ("GET", "stats" | "health") => memories::handle_stats,
        ("GET", "graph") => memories::handle_graph,
        ("POST", "ledger/add") => ledger::handle_add,
        ("POST", "ledger/list") => ledger::handle_list,
        ("POST", "ledger/update") => ledger::handle_update,
        ("POST", "ledger/digest") => ledger::handle_digest,
        ("POST", "ledger/due") => ledger::handle_due,
        ("GET", "ledger/people") => ledger::handle_people,
        _ => return Err(ApiError::new(StatusCode::NOT_FOUND, "no_such_route", "not found")),
    };
    // The protocol has no spaces, no projects and no vault.
    let caller =
        Caller::owner(SpaceName::default()).into_agent(None).with_reservation(request.extensions().get().cloned());
    let body = String::from_utf8(read_body(request).await?).map_err(|_| ApiError::invalid("the body must be UTF-8"))?;
    let fields = Fields(parse_json_object(if body.trim().is_empty() { "{}" } else { &body })?);
    app.run(|runtime| operation(runtime, &caller, &fields))
}
