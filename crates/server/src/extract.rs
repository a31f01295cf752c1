//! Extractors, with axum's plain-text rejections replaced by errors that name the field.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use http_body_util::BodyExt;
use jiyi_memory::access::caller::{Caller, Grant};
use jiyi_memory::access::reservation::Reservation;
use jiyi_memory::access::rights::{Authorized, Right};
use jiyi_text::surrogates::replace_lone_surrogates;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::admission::wait_for_bytes;
use crate::error::ApiError;

const BODY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// Counts list items and fields. A small one takes about 100 times its JSON size once parsed.
pub const MAX_BODY_VALUES: usize = 500_000;
/// Many clients read no reply until they have sent everything, so this much of an oversized body is read and discarded.
const MAX_DRAINED_BYTES: usize = 16 * MAX_BODY_BYTES;

/// What a byte and a value of a body cost in memory until its reply is sent: parsed, staged, encoded and repeated.
const COST_PER_BYTE: usize = 7;
const COST_PER_VALUE: usize = 200;
/// A larger body is parsed off the network thread.
const MAX_INLINE_BYTES: usize = 64 << 10;

/// A JSON object.
pub struct Body<T>(pub T);

/// The query string.
pub struct Params<T>(pub T);

/// The caller, from a query string that holds nothing but the space. `C` is `Caller` or an `Authorized`.
pub struct InSpace<C = Caller>(pub C);

/// The caller in its space, and the rest of the query string.
pub struct InSpaceWith<T>(pub Caller, pub T);

/// The caller of a route that is about every space, and so ignores `space`.
pub struct AllSpaces<R>(pub Authorized<R>);

/// The caller of a route that touches no space.
pub struct NoSpace(pub Caller);

/// The one parameter of a path.
pub struct Id(pub String);

/// Describes what [`InSpace`] takes.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
pub struct SpaceParam {
    /// Default: `default`.
    space: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoParams {}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_json = content_type
            .and_then(|value| value.split(';').next())
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("application/json"));
        let bytes = read_body(request).await?;
        // The body is optional if every field is.
        if bytes.is_empty()
            && let Ok(value) = parse_json_object("{}")
        {
            return Ok(Self(value));
        }
        if !is_json {
            let message = "Content-Type must be application/json";
            return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", message));
        }
        let text = std::str::from_utf8(&bytes)
            .map_err(|error| ApiError::invalid(format!("the body must be UTF-8: {error}")))?;
        parse_json_object(text).map(Self)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parse_query(decode_query_pairs(parts)?).map(Self)
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for InSpaceWith<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let (spaces, rest): (Vec<_>, _) = decode_query_pairs(parts)?.into_iter().partition(|(name, _)| name == "space");
        if spaces.len() > 1 {
            return Err(ApiError::invalid("space: is given more than once"));
        }
        let caller = get_caller(parts, spaces.first().map(|(_, name)| name.as_str()))?;
        Ok(Self(caller, parse_query(rest)?))
    }
}

impl<S: Sync> FromRequestParts<S> for InSpace {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        InSpaceWith::from_request_parts(parts, state).await.map(|InSpaceWith(caller, NoParams {})| Self(caller))
    }
}

impl<R: Right, S: Sync> FromRequestParts<S> for InSpace<Authorized<R>> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Ok(Self(InSpace::<Caller>::from_request_parts(parts, state).await?.0.authorize()?))
    }
}

impl<R: Right, S: Sync> FromRequestParts<S> for AllSpaces<R> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Ok(Self(get_caller(parts, None)?.authorize()?))
    }
}

impl<S: Sync> FromRequestParts<S> for NoSpace {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        get_caller(parts, None).map(Self)
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        Path::from_request_parts(parts, state)
            .await
            .map(|Path(id)| Self(id))
            .map_err(|error| ApiError::invalid(error.body_text()))
    }
}

pub async fn read_body(request: Request) -> Result<Vec<u8>, ApiError> {
    let reservation = request.extensions().get::<Arc<Reservation>>().cloned();
    let reserve = async |bytes: usize| match &reservation {
        Some(reservation) => wait_for_bytes(reservation, bytes).await,
        None => Ok(()),
    };
    let (mut body, mut size) = (request.into_body(), 0);
    // All at once if its length is known, so that concurrent uploads do not each fail halfway.
    let announced = body.size_hint().exact().and_then(|length| usize::try_from(length).ok());
    let mut reserved_size = announced.filter(|length| *length <= MAX_BODY_BYTES).unwrap_or(0);
    let mut bytes = reserve(reserved_size * COST_PER_BYTE).await.map(|()| Vec::with_capacity(reserved_size));
    let to_timeout_error = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body did not arrive in time");
    let deadline = tokio::time::Instant::now() + BODY_TIMEOUT;
    while size <= MAX_DRAINED_BYTES
        && let Some(frame) = tokio::time::timeout_at(deadline, body.frame()).await.map_err(to_timeout_error)?
    {
        let frame = frame.map_err(|error| ApiError::invalid(format!("the body was cut short: {error}")))?;
        let data = frame.into_data().unwrap_or_default();
        size += data.len();
        if size.max(announced.unwrap_or(0)) > MAX_BODY_BYTES {
            let message = format!("the body is over the limit of {} MB", MAX_BODY_BYTES >> 20);
            bytes = Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message));
        } else if bytes.is_ok() && size > reserved_size {
            bytes = reserve((size - reserved_size) * COST_PER_BYTE).await.and(bytes);
            reserved_size = size;
        }
        match &mut bytes {
            Ok(bytes) => bytes.extend_from_slice(&data),
            Err(_) => reservation.iter().for_each(|reservation| reservation.shrink_to(0)),
        }
    }
    let bytes = bytes?;
    let value_count = run_off_network_thread(size, || count_values(&bytes));
    if value_count > MAX_BODY_VALUES {
        let message = format!("the body holds more than the limit of {MAX_BODY_VALUES} list items and fields");
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message));
    }
    reserve(value_count * COST_PER_VALUE).await.map(|()| bytes)
}

/// Runs `work` on `size` bytes. A small one stays on the thread, because moving would cost more than it takes.
fn run_off_network_thread<T>(size: usize, work: impl FnOnce() -> T) -> T {
    if size > MAX_INLINE_BYTES { tokio::task::block_in_place(work) } else { work() }
}

/// Counts values by the commas and opening brackets outside strings.
fn count_values(json: &[u8]) -> usize {
    let (mut bytes, mut is_in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Applies the limits of [`read_body`] to a service that parses the body itself.
pub async fn enforce_body_limits(request: Request) -> Result<Request, ApiError> {
    let (parts, body) = request.into_parts();
    let bytes = read_body(Request::from_parts(parts.clone(), body)).await?;
    Ok(Request::from_parts(parts, bytes.into()))
}

pub fn parse_json_object<T: DeserializeOwned>(text: &str) -> Result<T, ApiError> {
    run_off_network_thread(text.len(), || deserialize_object(text))
}

fn deserialize_object<T: DeserializeOwned>(text: &str) -> Result<T, ApiError> {
    let text = &*replace_lone_surrogates(text.trim_start_matches('\u{feff}'));
    // serde would also take an array, as the fields in order.
    if !text.trim_start().starts_with('{') {
        return Err(ApiError::invalid("the body must be a JSON object"));
    }
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| ApiError::invalid(error.to_string()))?;
    json.end().map_err(|error| ApiError::invalid(format!("the body must be one JSON object: {error}")))?;
    Ok(value)
}

/// The grant is set by authentication or, in process, by the router. A route with neither must not fall back to the owner.
fn get_caller(parts: &Parts, requested_space: Option<&str>) -> Result<Caller, ApiError> {
    let grant = parts.extensions.get::<Grant>().ok_or_else(ApiError::panicked)?;
    Ok(Caller::from_grant(grant.clone(), requested_space)?.with_reservation(parts.extensions.get().cloned()))
}

fn decode_query_pairs(parts: &Parts) -> Result<Vec<(String, String)>, ApiError> {
    let query = parts.uri.query().unwrap_or_default();
    // Decoding would replace invalid UTF-8 with U+FFFD, so two space names could become equal.
    if percent_encoding::percent_decode_str(query).decode_utf8().is_err() {
        return Err(ApiError::invalid("the query string must be percent-encoded UTF-8"));
    }
    Ok(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn parse_query<T: DeserializeOwned>(pairs: Vec<(String, String)>) -> Result<T, ApiError> {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(fields).map_err(|error| ApiError::invalid(error.to_string()))
}
