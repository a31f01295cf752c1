//! Error replies, and the status and code of each core error.

use std::marker::PhantomData;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiyi_memory::error::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The body of every 4xx and 5xx reply.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ErrorReply {
    pub error: ErrorDetail,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    pub code: String,
    /// Names the field or the limit.
    pub message: String,
}

pub type Reply<T> = Result<JsonReply<T>, ApiError>;

/// A `T` that is serialized already, because a large one would stall the other connections of a network thread.
pub struct JsonReply<T>(Vec<u8>, PhantomData<T>);

impl<T: Serialize> JsonReply<T> {
    pub fn new(value: T) -> Self {
        let mut bytes = serde_json::to_vec(&value).expect("a reply has only string keys");
        // It may wait for a slow client, and its reservation covers only its length.
        bytes.shrink_to_fit();
        Self(bytes, PhantomData)
    }
}

impl<T> IntoResponse for JsonReply<T> {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

pub struct ApiError {
    pub status: StatusCode,
    code: &'static str,
    pub message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn overloaded(message: String) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", message)
    }

    pub fn panicked() -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal",
            "the request failed unexpectedly; see the service's log",
        )
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::Invalid(message) => return Self::invalid(message),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::Panicked => return Self::panicked(),
            Error::Overloaded => return Self::overloaded(error.to_string()),
            Error::NotFound(_) | Error::UnknownPerson(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::StaleRevision { .. } => (StatusCode::CONFLICT, "stale_revision"),
            Error::ModelUnavailable(_) | Error::Model(_) | Error::Judge(_) => {
                (StatusCode::SERVICE_UNAVAILABLE, "model_unavailable")
            }
            Error::Closed => (StatusCode::SERVICE_UNAVAILABLE, "shutting_down"),
            Error::InUse(_)
            | Error::Replaced(_)
            | Error::Damaged { .. }
            | Error::NewerFormat { .. }
            | Error::Storage(_) => {
                tracing::error!("{error}");
                (StatusCode::INTERNAL_SERVER_ERROR, "storage")
            }
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let reply = ErrorReply { error: ErrorDetail { code: self.code.into(), message: self.message } };
        // These are rejected before the body is read, so the connection cannot be reused.
        let is_unread =
            matches!(self.code, "unauthorized" | "forbidden" | "foreign_host" | "foreign_origin" | "overloaded");
        let retry = (self.code == "overloaded").then_some([(header::RETRY_AFTER, "1")]);
        (self.status, challenge, retry, is_unread.then_some([(header::CONNECTION, "close")]), Json(reply))
            .into_response()
    }
}
