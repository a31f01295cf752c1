//! Text length, measured in characters rather than bytes.

pub fn count_chars(text: &str) -> usize {
    text.chars().count()
}

/// Truncates `text` to `max_chars` characters. If it was longer, the last character of the result is "…".
pub fn truncate_text(text: &str, max_chars: usize) -> String {
    if count_chars(text) <= max_chars {
        text.into()
    } else {
        text.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
    }
}
