//! The routes, and the OpenAPI description that is generated from them.

mod audit;
mod capture;
mod embeddings;
mod life;
mod links;
mod memories;
mod metrics;
mod owner;
mod people;
mod recall;
mod system;
mod tools;
mod transfer;
mod working;

use std::sync::Arc;

use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use axum::{Extension, Json, Router};
use jiyi_memory::access::caller::Grant;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};
use utoipa::{OpenApi, openapi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::access::guard;
use crate::admission::admit_request;
use crate::app::{App, ServiceState};
use crate::error::{ApiError, ErrorReply};
use crate::metrics::record_request;
use crate::{brain, dashboard, mcp};

#[derive(OpenApi)]
#[openapi(
    info(title = "jiyi", description = "Long-term memory for AI agents."),
    components(schemas(ErrorReply)),
    security(("token" = []))
)]
struct Api;

/// Each handler takes the kind of caller that its operation needs, so no right is checked here.
fn build_operation_routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(memories::list_memories))
        .routes(routes!(memories::get_memory))
        .routes(routes!(recall::recall_memories))
        .routes(routes!(recall::build_context))
        .routes(routes!(recall::build_facts))
        .routes(routes!(life::get_history))
        .routes(routes!(life::plot_strength))
        .routes(routes!(life::get_stats))
        .routes(routes!(life::simulate_forgetting))
        .routes(routes!(links::list_neighbours))
        .routes(routes!(links::build_link_graph))
        .routes(routes!(links::build_map))
        .routes(routes!(links::list_conflicts))
        .routes(routes!(audit::list_audit_events))
        .routes(routes!(working::list_session_messages))
        .routes(routes!(working::compress_conversation))
        .routes(routes!(capture::build_judge_prompt))
        .routes(routes!(capture::get_mood))
        .routes(routes!(people::list_people))
        .routes(routes!(people::get_profile))
        .routes(routes!(people::list_entries))
        .routes(routes!(people::list_due_promises))
        .routes(routes!(people::build_people_context))
        .routes(routes!(transfer::export_space))
        .routes(routes!(tools::list_tools, tools::call_tool))
        .routes(routes!(embeddings::embed_texts))
        .routes(routes!(memories::write_memory))
        .routes(routes!(memories::write_memories))
        .routes(routes!(memories::update_memory, memories::delete_memory))
        .routes(routes!(memories::write_lesson))
        .routes(routes!(life::sleep_memory))
        .routes(routes!(life::wake_memory))
        .routes(routes!(life::undo_change))
        .routes(routes!(life::delete_memories))
        .routes(routes!(life::consolidate_space))
        .routes(routes!(life::rescope_memories))
        .routes(routes!(links::dismiss_conflict))
        .routes(routes!(working::add_session_messages, working::clear_session_messages))
        .routes(routes!(capture::capture_turn))
        .routes(routes!(capture::apply_judge_answer))
        .routes(routes!(capture::set_mood, capture::reset_mood))
        .routes(routes!(people::add_entry))
        .routes(routes!(people::update_entry))
        .routes(routes!(transfer::import_memories))
        .routes(routes!(system::reindex_store))
        .routes(routes!(system::compact_store))
        .routes(routes!(transfer::back_up_store))
        .routes(routes!(owner::list_settings, owner::change_settings))
        .routes(routes!(owner::create_sign_in_link))
        .routes(routes!(owner::find_scope))
        .routes(routes!(owner::stop_service))
        .routes(routes!(system::get_status))
        .routes(routes!(system::list_space_names))
        .routes(routes!(audit::verify_store))
        .routes(routes!(metrics::export_metrics))
}

/// For the process that owns the store, which needs no token.
pub fn build_local_router(app: App) -> Router {
    build_operation_routes().split_for_parts().0.layer(Extension(Grant::UNLIMITED)).with_state(app)
}

pub fn build_service_router(app: App, service: Arc<ServiceState>) -> Router {
    let (guarded, mut description) = build_operation_routes().split_for_parts();
    let (open, open_description) =
        OpenApiRouter::new().routes(routes!(system::check_health)).routes(routes!(owner::sign_in)).split_for_parts();
    description.merge(open_description);
    describe_shared_parts(&mut description);
    let admission = from_fn_with_state(service.admission.clone(), admit_request);
    guarded
        .route("/v1/openapi.json", get(async move || Json(description)))
        .route(
            "/mcp",
            axum::routing::any_service(mcp::build_http_service(app.clone()))
                .layer(axum::middleware::map_request(crate::extract::enforce_body_limits)),
        )
        .fallback(async |uri: Uri| {
            ApiError::new(StatusCode::NOT_FOUND, "no_such_route", format!("there is no route {}", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method| {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                format!("this route does not take {method}"),
            )
        })
        .layer(admission.clone())
        .layer(from_fn_with_state(app.clone(), guard::authenticate))
        .merge(brain::build_routes().merge(open).route_layer(admission).merge(dashboard::build_routes()))
        .layer(from_fn_with_state(service.clone(), guard::reject_foreign_sites))
        .layer(from_fn_with_state(service.metrics.clone(), record_request))
        .with_state(app)
}

/// The token and the error shape are the same on every route.
fn describe_shared_parts(description: &mut openapi::OpenApi) {
    let components = description.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let content = Content::new(Some(Ref::from_schema_name("ErrorReply")));
    let error = ResponseBuilder::new().description("An error").content("application/json", content).build();
    for path in description.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), RefOr::T(error.clone()));
        }
    }
}
