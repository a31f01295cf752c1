//! The crate's error type.

use std::fmt::{self, Display};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;
pub type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// Each message is complete without its source, because a reply holds only the message.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The request is invalid. The message names the field or the limit, and nothing has changed.
    #[error("{0}")]
    Invalid(String),
    /// The caller lacks a right.
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("there is no memory with the id `{0}` in this space")]
    NotFound(String),
    #[error("this space knows nobody called `{0}`")]
    UnknownPerson(String),
    #[error("revision {given} is stale: the memory is at revision {current}")]
    StaleRevision { given: u64, current: u64 },
    /// The model is off, loading, or failed to load.
    #[error("{0}")]
    ModelUnavailable(String),
    #[error("{0}")]
    Model(#[source] Cause),
    #[error("the judge failed: {0}")]
    Judge(#[source] Cause),
    #[error("another process has the store at {} open", .0.display())]
    InUse(PathBuf),
    #[error("the store at {} has format {found}, and this jiyi reads up to {supported}; upgrade jiyi", path.display())]
    NewerFormat { path: PathBuf, found: u32, supported: u32 },
    #[error(
        "the store at {} is damaged ({source}), and was left as it is. Put a backup in its place with `jiyi restore \
         DIRECTORY`, or move it away and `jiyi import` an export",
path.display()
    )]
    Damaged { path: PathBuf, source: Cause },
    #[error("{} was replaced while in use, so nothing more is written to it. Restart jiyi; use `jiyi restore` to put a backup in place", .0.display())]
    Replaced(PathBuf),
    #[error("requests in progress hold too much memory; try again shortly")]
    Overloaded,
    #[error("the store failed: {0}")]
    Storage(#[source] Cause),
    /// The panic message is omitted, because it can quote a memory.
    #[error("an internal error occurred; see the service's log")]
    Panicked,
    #[error("jiyi is shutting down")]
    Closed,
}

/// An error's source. It is shared, because every job of a failed commit receives the same error.
#[derive(Clone, Debug)]
pub struct Cause(Arc<dyn std::error::Error + Send + Sync>);

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", path.display())]
struct FileError {
    action: &'static str,
    path: PathBuf,
    source: BoxedError,
}

impl Cause {
    pub(crate) fn new(source: impl Into<BoxedError>) -> Self {
        Self(source.into().into())
    }
}

impl Deref for Cause {
    type Target = dyn std::error::Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Error {
    pub(crate) fn from_storage(source: impl Into<BoxedError>) -> Self {
        Self::Storage(Cause::new(source))
    }

    /// `action` completes "cannot … PATH".
    pub(crate) fn from_file(action: &'static str, path: &Path, source: impl Into<BoxedError>) -> Self {
        Self::from_storage(FileError { action, path: path.into(), source: source.into() })
    }

    /// Prefixes the field name of an [`Self::Invalid`] with the part of the request that holds it.
    pub(crate) fn prefix_field(self, parent: impl Display) -> Self {
        match self {
            Self::Invalid(message) => Self::Invalid(format!("{parent}.{message}")),
            other => other,
        }
    }
}

impl From<jiyi_embed::Error> for Error {
    fn from(error: jiyi_embed::Error) -> Self {
        Self::Model(Cause::new(error))
    }
}

macro_rules! convert_to_storage_error {
    ($($source:ty),*) => {
        $(impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::from_storage(error)
            }
        })*
    };
}

convert_to_storage_error!(
    redb::StorageError,
    redb::TableError,
    redb::TransactionError,
    redb::CommitError,
    redb::CursorError,
    serde_json::Error
);

/// Runs `work`, and converts a panic into [`Error::Panicked`].
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Error::Panicked))
}
