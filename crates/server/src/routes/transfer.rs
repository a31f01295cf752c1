//! Import, export and backup.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use jiyi_memory::access::rights::{AdminRight, Authorized, WriteRight};
use jiyi_memory::error::catch_panic;
use jiyi_memory::operations::maintenance::store;
use jiyi_memory::operations::transfer::import::{ImportReport, ImportRequest};
use jiyi_memory::operations::transfer::{export, import};
use jiyi_memory::store::directory::DataDirectory;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use utoipa::ToSchema;

use crate::app::App;
use crate::error::{ApiError, JsonReply, Reply};
use crate::extract::{AllSpaces, Body, InSpace, SpaceParam};

const CHUNK_BYTES: usize = 64 << 10;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackupRequest {
    /// An absolute path on the service's machine.
    #[schema(value_type = String)]
    folder: PathBuf,
}

#[derive(Serialize, ToSchema)]
pub struct Backup {
    bytes: u64,
}

struct ChunkWriter(mpsc::Sender<io::Result<Vec<u8>>>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.into())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Stream a space as JSON Lines, in every state and, if the token opens it, with its vault
#[utoipa::path(get, path = "/v1/export", operation_id = "export", params(SpaceParam), responses((status = OK, description = "One memory a line", content_type = "application/x-ndjson", body = String)))]
pub async fn export_space(State(app): State<App>, InSpace(caller): InSpace) -> Result<impl IntoResponse, ApiError> {
    let permit = app.service.as_ref().map(|service| service.admission.admit_export()).transpose()?;
    let (sender, receiver) = mpsc::channel(4);
    // It ends when the connection does, which a client that stops reading causes by a timeout.
    tokio::task::spawn_blocking(move || {
        let _permit = permit;
        let mut output = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(sender.clone()));
        let outcome = catch_panic(|| export::export_space(app.engine.runtime(), &caller, &mut output));
        // Aborts the connection, so that a partial export cannot be mistaken for a complete one.
        outcome.map_err(io::Error::other).flatten().map_err(|error| sender.blocking_send(Err(error)).ok())
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], axum::body::Body::from_stream(ReceiverStream::new(receiver))))
}

/// Make a folder a consistent copy of the store, with its signing key
#[utoipa::path(post, path = "/v1/backup", operation_id = "backup", request_body = BackupRequest, responses((status = OK, description = "Its size", body = Backup)))]
pub async fn back_up_store(
    State(app): State<App>,
    AllSpaces(caller): AllSpaces<AdminRight>,
    Body(request): Body<BackupRequest>,
) -> Reply<Backup> {
    if !request.folder.is_absolute() {
        return Err(ApiError::invalid("folder: must be an absolute path"));
    }
    Ok(JsonReply::new(Backup {
        bytes: app.run(|runtime| store::back_up_store(runtime, &caller, &DataDirectory::new(request.folder)))?,
    }))
}

/// Take in up to 1,000 memories with their past
///
/// It overwrites nothing, and a memory that is refused costs the others nothing.
#[utoipa::path(post, path = "/v1/import", operation_id = "import", params(SpaceParam), request_body = ImportRequest, responses((status = OK, description = "What became of each", body = ImportReport)))]
pub async fn import_memories(
    State(app): State<App>,
    InSpace(caller): InSpace<Authorized<WriteRight>>,
    Body(request): Body<ImportRequest>,
) -> Reply<ImportReport> {
    app.reply(|runtime| import::import_memories(runtime, &caller, request))
}
