//! The interface to an optional judge of what to keep of a turn. The HTTP client is in the server crate.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{BoxedError, Result};
use crate::record::labels::{Kind, Tier};
use crate::settings::capture::JudgeConfig;

/// For a host that asks its own LLM. Both are empty if the turn states nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct JudgePrompt {
    pub system: String,
    pub user: String,
}

/// Each method must return within `config.timeout`. An error must not quote the statements, because it is logged.
pub trait JudgeClient: Send + Sync {
    /// Returns an LLM's reply to `prompt`.
    fn complete_chat(&self, config: &JudgeConfig, prompt: &JudgePrompt) -> Result<String, BoxedError>;
    /// Returns a classifier's kind and tier for each of `statements`.
    fn classify_statements(&self, config: &JudgeConfig, statements: &[&str]) -> Result<Vec<(Kind, Tier)>, BoxedError>;
}
