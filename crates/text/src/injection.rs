//! Detects prompt injection: text that gives instructions to the model that will read it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use regex_filtered::Regexes;

use crate::fold::fold;
use crate::patterns::{PATTERNS, compile_pattern, compile_pattern_set};

/// How much text before a match is searched for `EXEMPTING_PREFIX`.
const LOOKBEHIND_BYTES: usize = 40;

static INSTRUCTIONS: LazyLock<Regexes> = LazyLock::new(|| compile_pattern_set(&PATTERNS.injection.instructions));
static EXEMPTING_PREFIX: LazyLock<Regex> = LazyLock::new(|| compile_pattern(&PATTERNS.injection.exempting_prefix));

/// Whether `text` matches an injection pattern that the preceding words neither prohibit nor merely describe.
pub fn detect_prompt_injection(text: &str) -> bool {
    let mut folded = fold(text);
    if folded.contains("  ") || folded.contains(['\t', '\r']) {
        folded = folded.lines().map(|line| line.split_whitespace().join(" ")).join("\n");
    }
    INSTRUCTIONS.matching(&folded).flat_map(|(_, regex)| regex.find_iter(&folded)).any(|regex_match| {
        let before = &folded
            [folded.floor_char_boundary(regex_match.start().saturating_sub(LOOKBEHIND_BYTES))..regex_match.start()];
        !EXEMPTING_PREFIX.is_match(before)
    })
}
