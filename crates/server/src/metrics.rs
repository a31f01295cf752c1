//! Counts and times requests for Prometheus.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

type Labels = [(&'static str, String); 3];

pub struct Metrics {
    pub durations: Family<Labels, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_5, 2.0, 15));
        Self { durations: Family::new_with_constructor(histogram) }
    }
}

/// Only a route's pattern is recorded. A path may hold an id or a token.
pub async fn record_request(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let method =
        ["GET", "POST", "PATCH", "DELETE"].into_iter().find(|method| method == request.method()).unwrap_or("other");
    let started = Instant::now();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    tracing::debug!(method, route, status, seconds, "request");
    metrics
        .durations
        .get_or_create(&[("method", method.into()), ("route", route), ("status", status.to_string())])
        .observe(seconds);
    response
}
