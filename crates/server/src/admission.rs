//! Admits a request only while there is room for it: in the number of requests, and in bytes.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{pending, poll};
use http_body_util::BodyExt;
use jiyi_memory::access::reservation::{MemoryBudget, Reservation};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::ApiError;

const MAX_REQUESTS: usize = 128;
/// Each holds a thread and a snapshot of the store for as long as its client reads.
const MAX_EXPORTS: usize = 16;
/// Further reads wait with no thread, because a thread's stack and allocator pages take megabytes. Writes are not counted, so
/// that those of one space cannot hold up another's.
const MAX_RUNNING_READS: usize = 16;
const READS_BY_POST: [&str; 3] = ["/v1/recall", "/v1/context", "/v1/compress"];
/// It freezes a session's block, and so may wait for its space's writes.
const WRITE_BY_GET: &str = "/v1/facts";
const BUDGET_BYTES: usize = 128 << 20;
/// A large request waits this long for others to end, so that a few clients with large batches are all served.
const RESERVATION_TIMEOUT: Duration = Duration::from_secs(2);
const RESERVATION_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// These take no body and no lock, and an operator needs them most during an overload.
const EXEMPT_PATHS: [&str; 4] = ["/healthz", "/metrics", "/v1/status", "/v1/stop"];

pub struct Admission {
    requests: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    running_reads: Semaphore,
    budget: Arc<MemoryBudget>,
}

/// A reply's bytes, which keep their reservation until the client has read them.
struct ReservedBytes {
    bytes: Bytes,
    _reservation: Arc<Reservation>,
}

impl Default for Admission {
    fn default() -> Self {
        Self {
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
            exports: Arc::new(Semaphore::new(MAX_EXPORTS)),
            running_reads: Semaphore::new(MAX_RUNNING_READS),
            budget: Arc::new(MemoryBudget::new(BUDGET_BYTES)),
        }
    }
}

impl Admission {
    pub fn admit_export(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        acquire_permit(&self.exports, MAX_EXPORTS, "exports")
    }
}

impl AsRef<[u8]> for ReservedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn admit_request(
    State(admission): State<Arc<Admission>>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if EXEMPT_PATHS.contains(&request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let permit = acquire_permit(&admission.requests, MAX_REQUESTS, "requests")?;
    let reservation = Arc::new(Reservation::new(admission.budget.clone()));
    request.extensions_mut().insert(reservation.clone());
    let path = request.uri().path();
    let is_read = (request.method() == Method::GET && path != WRITE_BY_GET) || READS_BY_POST.contains(&path);
    let response = next.run(request);
    let (parts, body) =
        if is_read { poll_with_permit(&admission.running_reads, response).await } else { response.await }.into_parts();
    let body = if body.size_hint().exact().is_some() {
        let bytes = body.collect().await.map_err(|_| ApiError::panicked())?.to_bytes();
        reservation.shrink_to(bytes.len());
        Body::from(Bytes::from_owner(ReservedBytes { bytes, _reservation: reservation }))
    } else {
        // A stream counts as a request until it ends.
        Body::new(body.map_err(move |error| (&permit, error).1))
    };
    Ok(Response::from_parts(parts, body))
}

pub async fn wait_for_bytes(reservation: &Reservation, bytes: usize) -> Result<(), ApiError> {
    let started = Instant::now();
    loop {
        match reservation.grow(bytes) {
            Err(_) if started.elapsed() < RESERVATION_TIMEOUT => tokio::time::sleep(RESERVATION_POLL_INTERVAL).await,
            outcome => return Ok(outcome?),
        }
    }
}

/// Holds a permit only while `future` runs, so that a client that is slow to send its body holds none.
async fn poll_with_permit<T>(permits: &Semaphore, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        let permit = permits.acquire().await;
        if let Poll::Ready(output) = poll!(&mut future) {
            return output;
        }
        drop(permit);
        pending!();
    }
}

fn acquire_permit(permits: &Arc<Semaphore>, limit: usize, name: &str) -> Result<OwnedSemaphorePermit, ApiError> {
    let to_error = |_| ApiError::overloaded(format!("{limit} {name} are under way already; try again shortly"));
    permits.clone().try_acquire_owned().map_err(to_error)
}
