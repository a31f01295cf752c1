//! The tool for the ledger and profiles.

use jiyi_memory::error::Result;
use jiyi_memory::operations::people::ledger::{
    EntryDraft, EntryPatch, LedgerRequest, add_entry, list_entries, update_entry,
};
use jiyi_memory::operations::people::profile::{ProfileRequest, get_profile, list_people};
use jiyi_memory::record::ledger::{EntryKind, EntryStatus};
use jiyi_memory::record::time::Time;
use jiyi_text::markup::escape_prompt_text;
use serde::Deserialize;
use utoipa::ToSchema;

use super::tool::{Tool, ToolContext, require_argument};

const MAX_LINES: usize = 40;

/// Keep track of the people in the user's life: what they like and dislike, facts, events, and promises with a due
/// time. What is known of a person comes up whenever they are named, and a promise when it falls due.
/// The action add needs person and text; show needs person; update needs id; list and promises need nothing.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct People {
    #[schema(inline)]
    action: Action,
    /// Their name.
    person: Option<String>,
    text: Option<String>,
    /// Default fact.
    #[schema(inline)]
    kind: Option<EntryKind>,
    /// A promise needs it. RFC 3339 with an offset: 2026-03-09T14:30:00+08:00.
    #[schema(value_type = Option<String>)]
    due: Option<Time>,
    /// Of an entry.
    id: Option<String>,
    #[schema(inline)]
    status: Option<EntryStatus>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    Show,
    Update,
    List,
    Promises,
}

impl Tool for People {
    const NAME: &str = "memory_people";

    fn run(self, context: &ToolContext) -> Result<String> {
        let (Self { action, person, text, kind, due, id, status }, runtime, caller) =
            (self, context.runtime, &context.caller);
        match action {
            Action::Add => {
                let caller = caller.authorize()?;
                let (person, text) = (require_argument("person", person)?, require_argument("text", text)?);
                let draft = EntryDraft { person, text, kind, due, ..EntryDraft::default() };
                Ok(context.render_line(&add_entry(runtime, &caller, draft)?.memory))
            }
            Action::Update => {
                let (id, patch) = (require_argument("id", id)?, EntryPatch { status, text, due, name: None });
                Ok(context.render_line(&update_entry(
                    runtime,
                    &caller.authorize()?,
                    &context.get_target(&id)?.id,
                    patch,
                )?))
            }
            Action::Show => {
                let profile =
                    get_profile(runtime, caller, &require_argument("person", person)?, &ProfileRequest::default())?;
                let topics = (!profile.topics.is_empty())
                    .then(|| format!("\nThey talk of: {}", escape_prompt_text(&profile.topics.join(", "))));
                Ok(context.render_lines(profile.entries.iter().take(MAX_LINES).chain(&profile.sayings))
                    + &topics.unwrap_or_default())
            }
            Action::List => {
                let people = list_people(runtime, caller)?.people.into_iter().take(MAX_LINES);
                let people: Vec<_> = people
                    .map(|person| format!("{} ({} entries)", person.name.unwrap_or(person.person), person.entries))
                    .collect();
                Ok(if people.is_empty() { "Nobody yet.".into() } else { escape_prompt_text(&people.join(", ")) })
            }
            Action::Promises => {
                let request = LedgerRequest {
                    person,
                    kind: Some(EntryKind::Promise),
                    status: status.or(Some(EntryStatus::Active)),
                    limit: Some(MAX_LINES),
                };
                Ok(context.render_lines(&list_entries(runtime, caller, &request)?.entries))
            }
        }
    }
}
