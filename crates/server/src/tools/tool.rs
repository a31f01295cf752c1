//! What every tool implements and receives.

use std::cell::Cell;

use jiyi_memory::access::caller::Caller;
use jiyi_memory::error::{Error, Result};
use jiyi_memory::operations::memories::read::get_memory;
use jiyi_memory::operations::memories::update::Updated;
use jiyi_memory::prompt::line::{render_tool_line, render_tool_lines};
use jiyi_memory::record::labels::Zone;
use jiyi_memory::record::memory::Memory;
use jiyi_memory::runtime::Runtime;
use jiyi_text::markup::escape_prompt_text;
use serde::de::DeserializeOwned;
use utoipa::PartialSchema;

/// The doc comments of the type and of its fields are what the model reads.
pub trait Tool: DeserializeOwned + PartialSchema {
    const NAME: &str;
    const READ_ONLY: bool = false;

    fn run(self, context: &ToolContext) -> Result<String>;
}

pub struct ToolContext<'a> {
    pub runtime: &'a Runtime,
    pub caller: Caller,
    has_touched_vault: Cell<bool>,
}

impl<'a> ToolContext<'a> {
    pub fn new(runtime: &'a Runtime, caller: Caller) -> Self {
        Self { runtime, caller, has_touched_vault: Cell::new(false) }
    }

    pub fn has_touched_vault(&self) -> bool {
        self.has_touched_vault.get()
    }

    /// Records that the call read or wrote `zone`, so that the host can keep its turn in the vault.
    pub fn record_zone(&self, zone: Option<Zone>) {
        self.has_touched_vault.update(|has_touched| has_touched || zone == Some(Zone::Vault));
    }

    pub fn render_line(&self, memory: &Memory) -> String {
        render_tool_line(memory, &self.runtime.settings().time_zone)
    }

    pub fn render_lines<'m>(&self, memories: impl IntoIterator<Item = &'m Memory>) -> String {
        render_tool_lines(memories, &self.runtime.settings().time_zone)
    }

    /// Like [`Self::render_line`], with what the edit superseded.
    pub fn render_update(&self, Updated { memory, supersedes }: &Updated) -> String {
        let note = (!supersedes.is_empty())
            .then(|| format!("\nIt supersedes {}.", escape_prompt_text(&supersedes.join(", "))));
        self.render_line(memory) + &note.unwrap_or_default()
    }

    /// Returns the memory that the call is about to change, and records its zone.
    pub fn get_target(&self, id: &str) -> Result<Memory> {
        get_memory(self.runtime, &self.caller, id).inspect(|memory| self.record_zone(Some(memory.zone)))
    }
}

pub fn require_argument<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::Invalid(format!("{name}: this action needs it")))
}
