//! A conversation within a budget: relevant memories, a summary of its older part, and its latest messages.

use itertools::Itertools;
use jiyi_text::length::count_chars;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::error::Result;
use crate::limits::{check_budget, reject_field};
use crate::operations::prompt::context::{ContextRequest, build_context};
use crate::operations::prompt::session::{check_messages, list_session_messages};
use crate::prompt::conversation::{Message, render_conversation};
use crate::runtime::Runtime;

const DEFAULT_BUDGET: usize = 3_000;
const MIN_BUDGET: usize = 400;

/// The memories' share of the budget. What they do not use goes to the conversation.
const MEMORY_SHARE: f32 = 0.3;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CompressionRequest {
    /// Oldest first. Default: the working memory of `session`.
    pub messages: Option<Vec<Message>>,
    pub session: Option<String>,
    /// What matters now. Default: the user's last message.
    pub query: Option<String>,
    /// The most characters in `text`. Default 3000, at least 400.
    pub budget: Option<usize>,
    /// See this project's memories beside the global ones; `*` for every project's.
    pub scope: Option<String>,
    /// Reinforce nothing.
    #[serde(default)]
    pub peek: bool,
    /// Others than the owner will read it, so leave out the sensitive zone.
    #[serde(default)]
    pub shared: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Compression {
    /// To be added to the prompt as it is.
    pub text: String,
    /// Of the memories in `text`.
    pub ids: Vec<String>,
    pub input_characters: usize,
    pub output_characters: usize,
    pub recent_messages: usize,
    pub summary_sentences: usize,
}

pub fn compress_conversation(runtime: &Runtime, caller: &Caller, request: CompressionRequest) -> Result<Compression> {
    let CompressionRequest { messages, session, query, budget, scope, peek, shared } = request;
    check_budget(budget)?;
    let (caller, budget) = (&caller.clone().with_shared(shared), budget.unwrap_or(DEFAULT_BUDGET));
    if budget < MIN_BUDGET {
        return reject_field("budget", format!("must be at least {MIN_BUDGET}, not {budget}"));
    }
    let messages = match (messages, &session) {
        (Some(messages), _) => check_messages(&messages).map(|()| messages)?,
        // A session may be in any scope, but a shared reply shows only what was said in its own.
        (None, Some(session)) if scope.is_none() && !shared => {
            list_session_messages(runtime, caller, session)?.messages
        }
        (None, Some(session)) => {
            list_session_messages(runtime, &caller.narrow(scope.as_deref(), shared)?, session)?.messages
        }
        (None, None) => return reject_field("messages", "give them, or a session whose working memory holds them"),
    };
    let last_message = messages.iter().rfind(|message| message.role == "user").or(messages.last());
    let Some(query) = last_message.map(|message| query.unwrap_or_else(|| message.text.clone())) else {
        return Ok(Compression::default());
    };
    let memory_budget = Some((budget as f32 * MEMORY_SHARE) as usize);
    let request = ContextRequest { query, budget: memory_budget, scope, session, peek, ..ContextRequest::default() };
    let memories = build_context(runtime, caller, &request)?;
    let conversation = render_conversation(&messages, &request.query, budget - count_chars(&memories.text) - 1, budget);
    let text = [memories.text, conversation.text].iter().filter(|part| !part.is_empty()).join("\n");
    Ok(Compression {
        ids: memories.ids,
        input_characters: messages.iter().map(|message| count_chars(&message.text)).sum(),
        output_characters: count_chars(&text),
        recent_messages: conversation.recent_messages,
        summary_sentences: conversation.summary_sentences,
        text,
    })
}
