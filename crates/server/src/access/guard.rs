//! Who may call: the token, and the checks that keep web pages away from a local service.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::app::{App, ServiceState};
use crate::error::ApiError;

pub async fn reject_foreign_sites(
    State(service): State<Arc<ServiceState>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    check_site(&service, &request)?;
    Ok(next.run(request).await)
}

pub async fn authenticate(State(app): State<App>, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let bearer = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let (credentials, now) = (&app.require_service()?.credentials, app.engine.runtime().now());
    let Some(grant) = token.and_then(|token| credentials.find_grant(token, now)) else {
        let message = "send the header `Authorization: Bearer TOKEN`; `jiyi token` prints the token";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message));
    };
    // No operation accepts such a grant. This also covers the routes that call none.
    if request.uri().path() != "/metrics" {
        grant.check_beyond_metrics()?;
    }
    request.extensions_mut().insert(grant);
    Ok(next.run(request).await)
}

fn check_site(service: &ServiceState, request: &Request) -> Result<(), ApiError> {
    let header = |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST).unwrap_or_default();
    // A page can point its own domain at 127.0.0.1, but it cannot choose the Host that the browser sends.
    if service.is_on_loopback && !is_loopback(host) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "foreign_host",
            "the Host header must be localhost or a loopback address",
        ));
    }
    let is_own =
        |origin: &str| origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
    if !header(header::ORIGIN).is_none_or(is_own) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "foreign_origin",
            "requests with another site's Origin are refused",
        ));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}
