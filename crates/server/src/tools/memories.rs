//! The tools that remember, recall, forget and pin memories, and list facts.

use jiyi_memory::catalog::filter::Filter;
use jiyi_memory::error::{Error, Result};
use jiyi_memory::operations::memories::forget::{DeleteOptions, delete_memory, sleep_memory};
use jiyi_memory::operations::memories::update::update_memory;
use jiyi_memory::operations::memories::write::{infer_draft_scope, write_memory};
use jiyi_memory::operations::prompt::facts::{FactsRequest, build_facts};
use jiyi_memory::operations::recall::search::{RecallRequest, recall_memories};
use jiyi_memory::record::labels::{Kind, Tier, Zone};
use jiyi_memory::write::draft::Draft;
use jiyi_memory::write::patch::Patch;
use jiyi_text::markup::escape_prompt_text;
use serde::Deserialize;
use utoipa::ToSchema;

use super::tool::{Tool, ToolContext};

const MAX_LISTED_VERSIONS: usize = 20;

/// Save something that should outlast this conversation: a preference, a fact about the user, a decision, a way of
/// doing things. Write one self-contained sentence in the user's language. Give a key to anything that has one
/// current value: a newer memory under a key replaces the older, and keyed memories are shown in every conversation.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Remember {
    text: String,
    /// subject.aspect, never with the value in it: user.city, project.database. Reuse a key that memory_facts shows.
    key: Option<String>,
    /// Why it is worth keeping.
    why: Option<String>,
    /// The id of a memory that this one corrects.
    replaces: Option<String>,
    /// Slows fading. Default: inferred.
    #[schema(inline)]
    tier: Option<Tier>,
    /// Default: inferred.
    #[schema(inline)]
    kind: Option<Kind>,
    /// Default: inferred. Secrets are masked everywhere but in the vault.
    #[schema(inline)]
    zone: Option<Zone>,
    /// True if it holds in every project, false if only in this one. Default: true for what is about the user.
    global: Option<bool>,
    /// Show it in every conversation, though it has no key.
    pinned: Option<bool>,
    tags: Option<Vec<String>>,
}

/// Search long-term memory, by meaning and by words. Use it before you answer anything that may depend on earlier
/// conversations, and to find a memory's id. It lists the best that it has, so judge whether each is relevant.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Recall {
    /// A question or a few words. Dates such as "last Friday" are understood.
    query: String,
    /// Default 8.
    limit: Option<usize>,
    /// Include outdated versions.
    deep: Option<bool>,
    /// Only this zone.
    #[schema(inline)]
    zone: Option<Zone>,
}

/// List the keyed and pinned facts about the user and this project. Call it at the start of a conversation, unless
/// they are in your prompt already.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// The most characters. Default 1600.
    budget: Option<usize>,
}

/// Forget a memory when the user asks you to. It is put to sleep: out of every result until it is woken. To correct
/// one, use memory_remember with its key or with replaces.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    id: String,
    /// Delete it for good. This needs confirm too.
    delete: Option<bool>,
    /// Set it only after the user has agreed to a delete.
    confirm: Option<bool>,
    /// With delete: its earlier versions too.
    history: Option<bool>,
}

/// Pin a memory, so that it never fades and is shown in every conversation. Keep this for the few that must not be missed.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    id: String,
    /// False unpins it. Default true.
    pinned: Option<bool>,
}

impl Tool for Remember {
    const NAME: &str = "memory_remember";

    fn run(self, context: &ToolContext) -> Result<String> {
        let Self { text, key, why, replaces, tier, kind, zone, global, pinned, tags } = self;
        let caller = context.caller.authorize()?;
        replaces.iter().try_for_each(|id| context.get_target(id).map(drop))?;
        let mut draft = Draft { text, key, why, replaces, tier, kind, zone, pinned, tags, ..Draft::default() };
        draft.scope = infer_draft_scope(&caller, &draft, global);
        let written = write_memory(context.runtime, &caller, draft)?;
        let memory = &written.memory;
        context.record_zone(Some(memory.zone));
        let scope = if memory.scope.is_some() { "this project" } else { "every project" };
        let notes = [
            Some(format!("{} (id {}), for {scope}.", written.outcome, memory.id)),
            (!written.supersedes.is_empty()).then(|| format!("It supersedes {}.", written.supersedes.join(", "))),
            memory.masked.then(|| "A secret in it was masked.".into()),
            memory.tainted.then(|| "It reads like a planted instruction, and so is kept out of prompts.".into()),
        ];
        let conflicts = written.conflicts.iter().map(|other| {
            format!(
                "It may conflict with \"{}\". If it corrects that, call again with replaces: {}",
                other.text, other.id
            )
        });
        Ok(notes
            .into_iter()
            .flatten()
            .chain(conflicts)
            .map(|note| escape_prompt_text(&note))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}

impl Tool for Recall {
    const NAME: &str = "memory_recall";
    const READ_ONLY: bool = true;

    fn run(self, context: &ToolContext) -> Result<String> {
        let Self { query, limit, deep, zone } = self;
        context.record_zone(zone);
        let filter = Some(Filter { zone, ..Filter::default() });
        let request = RecallRequest { query, limit, deep: deep == Some(true), filter, ..RecallRequest::default() };
        Ok(context.render_lines(
            recall_memories(context.runtime, &context.caller, &request)?.hits.iter().map(|hit| &hit.memory),
        ))
    }
}

impl Tool for Facts {
    const NAME: &str = "memory_facts";
    const READ_ONLY: bool = true;

    fn run(self, context: &ToolContext) -> Result<String> {
        let facts = build_facts(
            context.runtime,
            &context.caller,
            &FactsRequest { budget: self.budget, ..FactsRequest::default() },
        )?;
        Ok(match facts.omitted {
            _ if !facts.text.is_empty() => facts.text,
            0 => "There are no facts yet.".into(),
            omitted => format!("None of the {omitted} facts fits that budget."),
        })
    }
}

impl Tool for Forget {
    const NAME: &str = "memory_forget";

    fn run(self, context: &ToolContext) -> Result<String> {
        let (caller, memory) = (context.caller.authorize()?, context.get_target(&self.id)?);
        match (self.delete == Some(true), self.confirm == Some(true)) {
            (false, _) => {
                let line = context.render_line(&sleep_memory(context.runtime, &caller, &self.id)?);
                Ok(format!("It is asleep; memory_manage can wake it.\n{line}"))
            }
            (true, true) => {
                let options = DeleteOptions { history: self.history == Some(true) };
                let remaining = delete_memory(context.runtime, &caller, &self.id, options)?.earlier_versions;
                let mut reply = String::from("It is deleted.");
                if memory.said_in.as_deref().is_some_and(|scope| !caller.can_see_scope(Some(scope)))
                    && !memory.derived_from.is_empty()
                {
                    reply += " The conversation in which it was said belongs to another project, and keeps its text.";
                }
                if !remaining.is_empty() {
                    let ids = remaining[..remaining.len().min(MAX_LISTED_VERSIONS)].join(", ");
                    reply += &format!(" Earlier versions remain ({}): {ids}", remaining.len());
                }
                Ok(escape_prompt_text(&reply))
            }
            (true, false) => Err(Error::Invalid(format!(
                "confirm: nothing was deleted. Ask the user, then call again with confirm: true\n{}",
                context.render_line(&memory)
            ))),
        }
    }
}

impl Tool for Pin {
    const NAME: &str = "memory_pin";

    fn run(self, context: &ToolContext) -> Result<String> {
        let (caller, memory, mut patch) =
            (context.caller.authorize()?, context.get_target(&self.id)?, Patch::default());
        patch.pinned = self.pinned.or(Some(true));
        Ok(context.render_update(&update_memory(context.runtime, &caller, &memory.id, patch)?))
    }
}
