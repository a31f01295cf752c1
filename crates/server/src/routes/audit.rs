//! The audit chain.

use axum::extract::State;
use jiyi_memory::access::rights::InspectRight;
use jiyi_memory::operations::maintenance::audit;
use jiyi_memory::operations::maintenance::audit::{AuditPage, AuditRequest};
use jiyi_memory::store::audit::verify::{Anchor, Verification};

use crate::app::App;
use crate::error::Reply;
use crate::extract::{AllSpaces, Body, InSpaceWith, SpaceParam};

/// Check the audit chain, and reconcile it with the store
#[utoipa::path(post, path = "/v1/verify", operation_id = "verify", request_body = Anchor, responses((status = OK, description = "`ok` says whether they agree", body = Verification)))]
pub async fn verify_store(
    State(app): State<App>,
    AllSpaces(caller): AllSpaces<InspectRight>,
    Body(request): Body<Anchor>,
) -> Reply<Verification> {
    app.reply(|runtime| audit::verify_store(runtime, &caller, &request))
}

/// List a space's events, newest first
#[utoipa::path(get, path = "/v1/audit", operation_id = "audit", params(SpaceParam, AuditRequest), responses((status = OK, description = "One page", body = AuditPage)))]
pub async fn list_audit_events(
    State(app): State<App>,
    InSpaceWith(caller, request): InSpaceWith<AuditRequest>,
) -> Reply<AuditPage> {
    app.reply(|runtime| audit::list_audit_events(runtime, &caller, &request))
}
