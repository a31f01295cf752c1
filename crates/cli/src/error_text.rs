//! Errors, as the user reads them.

/// Returns the error with its causes. A cause that an earlier message already quotes is omitted.
pub fn format_error(error: &anyhow::Error) -> String {
    let append_cause =
        |text: String, cause: String| if text.contains(&cause) { text } else { format!("{text}: {cause}") };
    error.chain().map(ToString::to_string).reduce(append_cause).unwrap_or_default()
}
