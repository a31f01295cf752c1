//! The dashboard's files. They hold no data, so they need no token.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::Embed;

use crate::app::App;
use crate::error::ApiError;

/// A host on this machine, such as DSH, may frame it.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; require-trusted-types-for 'script'; frame-ancestors http://localhost:* http://127.0.0.1:*";

#[derive(Embed)]
#[folder = "dashboard"]
struct Assets;

pub fn build_routes() -> Router<App> {
    Router::new().route("/", get(async |headers: HeaderMap| serve_asset("index.html", &headers))).route(
        "/assets/{*path}",
        get(async |Path(path): Path<String>, headers: HeaderMap| serve_asset(&path, &headers)),
    )
}

fn serve_asset(path: &str, headers: &HeaderMap) -> Result<Response, ApiError> {
    let file = Assets::get(path)
        .ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "no_such_route", "there is no such file"))?;
    let (etag, content_type) = (
        format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12])),
        format!("{}; charset=utf-8", file.metadata.mimetype()),
    );
    let response_headers = [
        (header::CONTENT_TYPE, &*content_type),
        (header::ETAG, &etag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    let is_cached = headers.get(header::IF_NONE_MATCH).is_some_and(|cached_etag| *cached_etag == etag);
    Ok(if is_cached {
        (StatusCode::NOT_MODIFIED, response_headers).into_response()
    } else {
        (response_headers, file.data).into_response()
    })
}
