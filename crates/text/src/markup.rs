//! Prompt markup: strips it from captured messages, and escapes it in text that goes into a prompt.

use std::sync::LazyLock;

use regex::Regex;

use crate::cues::Cue;
use crate::fold::fold;
use crate::sentences::{get_span, remove_spans, split_sentences};

/// The tag of every prompt block starts with this.
pub const PROMPT_TAG_PREFIX: &str = "remembered";

const MAX_HEARTBEAT_BYTES: usize = 90;

static BLOCK_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    let tags = [
        "remembered",
        "remembered-facts",
        "remembered-talk",
        "remembered-people",
        "system-reminder",
        "system_reminder",
    ];
    Regex::new(&tags.map(|tag| format!("(?s:<{tag}>.*?</{tag}>)")).join("|"))
        .expect("the block pattern is a valid regex")
});

/// Removes the machine-generated parts of `message`: jiyi's prompt blocks, a host's system reminders, and heartbeats.
pub fn strip_host_markup(message: &str) -> String {
    let text = BLOCK_REGEX.replace_all(message, "");
    let heartbeat_spans =
        split_sentences(&text).filter(|sentence| is_heartbeat(sentence)).map(|sentence| get_span(sentence, &text));
    remove_spans(&text, heartbeat_spans)
}

fn is_heartbeat(sentence: &str) -> bool {
    let folded = if sentence.len() <= MAX_HEARTBEAT_BYTES { fold(sentence) } else { return false };
    // 't' and 'z' are allowed because an ISO 8601 timestamp contains them.
    Cue::Pulse.is_in(&folded)
        && !folded.contains('?')
        && !Cue::Heartbeat.remove_from(&folded).contains(|c: char| c.is_alphabetic() && !matches!(c, 't' | 'z'))
}

/// Collapses `text` to one line and escapes each `<` that could start a prompt tag, in any case, width or spacing.
pub fn escape_prompt_text(text: &str) -> String {
    let text = text.trim().replace('\n', " ↵ ");
    let words: Vec<&str> =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    replace_tag_starts(&words.join(" "), "&lt;")
}

/// Puts `replacement` in place of each `<` that could start a prompt tag.
pub fn replace_tag_starts(line: &str, replacement: &str) -> String {
    let starts_with_tag = |rest: &str| {
        let letters: String = rest.chars().filter(|c| c.is_alphanumeric()).take(PROMPT_TAG_PREFIX.len()).collect();
        fold(&letters).starts_with(PROMPT_TAG_PREFIX)
    };
    let mut segments = line.split_inclusive(['<', '＜', '﹤']).peekable();
    let mut escaped = String::new();
    while let Some(segment) = segments.next() {
        escaped += segment;
        if segments.peek().is_some_and(|rest| starts_with_tag(rest)) {
            escaped.pop();
            escaped += replacement;
        }
    }
    escaped
}
