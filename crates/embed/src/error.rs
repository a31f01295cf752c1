use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is neither a model folder nor a model name such as BAAI/bge-small-zh-v1.5")]
    UnknownModel(String),
    #[error(
        "{endpoint} refused the model {model} (HTTP {status}); check the name, or set HF_ENDPOINT to another mirror"
    )]
    Refused { endpoint: String, model: String, status: u16 },
    #[error("could not download {model} from {endpoint}: {reason}; HF_ENDPOINT can name a mirror")]
    Download { endpoint: String, model: String, reason: String },
    #[error("{0} is not in the model cache, and HF_HUB_OFFLINE is set")]
    Offline(String),
    #[error("the model file {} is unreadable or damaged: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    #[error("the model cannot be used: {0}")]
    Unsupported(String),
    #[error("the encoder failed: {0}")]
    Encoder(String),
}

impl Error {
    /// Whether the same attempt may succeed later with nothing changed on this machine.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Download { .. })
    }

    pub(crate) fn file(path: &Path, reason: impl Display) -> Self {
        Self::File { path: path.to_owned(), reason: first_line(reason) }
    }

    pub(crate) fn encoder(reason: impl Display) -> Self {
        Self::Encoder(first_line(reason))
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::encoder(error)
    }
}

/// candle appends a backtrace to its messages when `RUST_BACKTRACE` is set.
fn first_line(message: impl Display) -> String {
    message.to_string().lines().next().unwrap_or_default().to_owned()
}
