//! JavaScript can split a UTF-16 surrogate pair, and serializes the lone surrogate as an escape that JSON parsers
//! reject.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

static ESCAPE_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the escape pattern is a valid regex")
});

/// Replaces each lone surrogate escape in `json` with U+FFFD.
pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    ESCAPE_REGEX
        .replace_all(json, |captures: &Captures| captures.get(1).map_or(captures[0].to_owned(), |_| "\u{fffd}".into()))
}
