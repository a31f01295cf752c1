//! Results, on standard output.

use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use jiyi_memory::record::labels::State;
use jiyi_memory::record::memory::Memory;
use serde::Serialize;

use crate::config::Config;

/// Prints `value` as JSON with `--json`, else as `format_text` formats it.
pub fn print<T: Serialize>(config: &Config, value: &T, format_text: impl FnOnce(&T) -> String) -> Result<()> {
    let printed = if config.json { serde_json::to_string_pretty(value)? } else { format_text(value) };
    if !printed.is_empty() {
        writeln!(io::stdout(), "{printed}")?;
    }
    Ok(())
}

/// Escapes control and bidirectional characters, including line breaks, so that a memory cannot control the terminal.
pub fn escape_line(text: &str) -> String {
    let escape_char = |c: char| match c {
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => c.escape_unicode().to_string(),
        _ if c.is_control() => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape_char).collect()
}

pub fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().collect::<Vec<_>>().join("\n")
}

/// Formats `memory` on one line, with its state unless it is active.
pub fn format_memory(config: &Config, memory: &Memory) -> String {
    let speaker = memory.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
    let state = if memory.state == State::Active { String::new() } else { format!("  ({})", memory.state) };
    let marks = [(memory.tainted, "  (tainted)"), (memory.scheduled, "  (not current yet)")]
        .map(|(is_set, mark)| if is_set { mark } else { "" })
        .concat();
    let due = memory.entry.as_ref().and_then(|entry| entry.due).map(|due| format!("  due {due}")).unwrap_or_default();
    escape_line(&format!(
        "{}  {speaker}{}{due}  [{}]{state}{marks}",
        memory.at.localize(&config.settings.time_zone).date(),
        memory.text,
        memory.id
    ))
}

/// The first `label_column_count` columns are text. The rest are numbers, and are right-aligned.
pub fn build_table(header: &[impl ToString], rows: Vec<Vec<String>>, label_column_count: usize) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header.iter().map(ToString::to_string)).add_rows(rows);
    table.column_iter_mut().skip(label_column_count).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
