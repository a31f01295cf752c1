//! A session's working memory: its latest messages.

use jiyi_text::fold::fold;
use jiyi_text::privacy::has_private_words;
use jiyi_text::secrets::mask_secrets;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_MESSAGES, MAX_TEXT_CHARS, check_count, check_name, check_text};
use crate::prompt::conversation::Message;
use crate::runtime::Runtime;
use crate::runtime::working_memory::{MessageContent, SessionMessage};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Messages {
    /// Oldest first.
    pub messages: Vec<Message>,
}

/// Returns the session's messages, with these added.
pub fn add_session_messages(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    session: &str,
    Messages { messages }: Messages,
) -> Result<Messages> {
    check_name("session", session)?;
    check_messages(&messages)?;
    let now = runtime.local_now();
    let masked = messages.into_iter().map(|Message { role, mut text, at }| {
        mask_secrets(&mut text);
        SessionMessage { at: at.unwrap_or(now), role, content: MessageContent::Text(text) }
    });
    runtime.working_memory.add_messages(&runtime.settings(), now.instant, caller.space(), session, masked);
    // With no reservation, because the reply to a change must not be refused.
    list_session_messages(runtime, &Caller::clone(caller).with_reservation(None), session)
}

pub fn list_session_messages(runtime: &Runtime, caller: &Caller, session: &str) -> Result<Messages> {
    check_name("session", session)?;
    let buffered = runtime.working_memory.list_messages(&runtime.settings(), runtime.now(), caller.space(), session);
    runtime.read(caller, Selection::PROMPT_HISTORY, |view| {
        let mut messages = Vec::new();
        for SessionMessage { at, role, content } in buffered {
            let text = match content {
                MessageContent::Text(text) => {
                    caller.reserve_reply(text.len())?;
                    Some(text).filter(|text| !(caller.is_shared() && has_private_words(&fold(text))))
                }
                MessageContent::Captured(seq) => {
                    view.read_visible([seq], 1, |side| !side.is_superseded())?.pop().map(|side| side.record.text)
                }
            };
            messages.extend(text.map(|text| Message { role, text, at: Some(at) }));
        }
        Ok(Messages { messages })
    })
}

/// Returns the messages that the session had.
pub fn clear_session_messages(runtime: &Runtime, caller: &Authorized<WriteRight>, session: &str) -> Result<Messages> {
    let messages = list_session_messages(runtime, caller, session)?;
    runtime.working_memory.remove_session(caller.space(), session);
    Ok(messages)
}

pub(super) fn check_messages(messages: &[Message]) -> Result<()> {
    check_count("messages", messages.len(), MAX_MESSAGES)?;
    messages.iter().enumerate().try_for_each(|(index, message)| {
        let checked =
            check_name("role", &message.role).and_then(|()| check_text("text", &message.text, MAX_TEXT_CHARS));
        checked.map_err(|error| error.prefix_field(format!("messages[{index}]")))
    })
}
