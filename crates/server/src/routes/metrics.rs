//! Metrics for Prometheus.

use std::sync::atomic::AtomicU64;

use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use jiyi_memory::access::caller::Grant;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::operations::maintenance::status::get_status;
use jiyi_memory::runtime::model_slot::ModelState;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::app::App;
use crate::error::ApiError;

/// Figures for Prometheus
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", responses((status = OK, description = "OpenMetrics text", content_type = "application/openmetrics-text", body = String)))]
pub async fn export_metrics(State(app): State<App>, Extension(grant): Extension<Grant>) -> Result<Response, ApiError> {
    let caller = Authorized::for_metrics(grant)?;
    let (status, mut registry, mut text) =
        (get_status(app.engine.runtime(), &caller), Registry::with_prefix("jiyi"), String::new());
    registry.register("request_seconds", "Time to answer", app.require_service()?.metrics.durations.clone());
    let gauges = [
        ("memories", "Memories in every state and space", status.memories),
        ("spaces", "Spaces", status.spaces),
        ("pending", "Background work that will change answers", status.pending),
        (
            "unerased_memories",
            "Deleted memories whose text waits for a compaction",
            status.unerased.map_or(0, |unerased| unerased.memories),
        ),
        ("model_ready", "Whether the model answers", (status.model.state == ModelState::Ready).into()),
        ("grading_failures", "Failed rounds of grading since the start", status.failures.grading),
        ("judge_failures", "Unusable answers of the judge since the start", status.failures.judge),
        ("worker_failures", "Failed steps of other background workers since the start", status.failures.workers),
    ];
    for (name, help, value) in gauges {
        let gauge = Gauge::<u64, AtomicU64>::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|_| ApiError::panicked())?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
