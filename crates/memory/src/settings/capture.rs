//! Settings of capture.

use std::time::Duration;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::limits::{check_name, reject_field};

/// Turns that are not to be captured.
#[derive(Clone, Debug, Default)]
pub struct Exclusions {
    pub scopes: Vec<String>,
    pub patterns: RegexSet,
}

impl Exclusions {
    pub fn new(scopes: Vec<String>, patterns: &[String]) -> Result<Self> {
        let scopes: Vec<String> = scopes.iter().map(|scope| scope.trim().into()).collect();
        scopes.iter().try_for_each(|scope| check_name("exclude_scopes", scope))?;
        RegexSet::new(patterns)
            .map_or_else(|error| reject_field("exclude_patterns", error), |patterns| Ok(Self { scopes, patterns }))
    }

    pub(crate) fn has_scope(&self, scope: &str) -> bool {
        self.scopes.iter().any(|excluded| excluded == scope.trim())
    }
}

/// The endpoint of an optional LLM or classifier that decides what to keep of a turn.
#[derive(Clone)]
pub struct JudgeConfig {
    pub protocol: Protocol,
    /// For `openai`, the base URL before `/chat/completions`.
    pub url: String,
    pub model: Option<String>,
    pub key: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    OpenAi,
    Jev,
}
