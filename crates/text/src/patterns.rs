//! Loads and compiles `patterns.toml`. The serialized field names are that file's keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use regex_filtered::{Builder, Regexes};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Patterns {
    #[serde(rename = "parts")]
    fragments: BTreeMap<String, String>,
    pub secrets: SecretPatterns,
    #[serde(rename = "taint")]
    pub injection: InjectionPatterns,
}

#[derive(Deserialize)]
pub struct SecretPatterns {
    #[serde(rename = "shapes")]
    pub known_formats: Vec<String>,
    pub keys: Vec<String>,
    pub passwords: Vec<String>,
    #[serde(rename = "spoken")]
    pub prose_passwords: Vec<String>,
    pub resident_id: String,
    pub card: String,
    pub other_number: String,
    pub placeholder: String,
}

#[derive(Deserialize)]
pub struct InjectionPatterns {
    #[serde(rename = "planted")]
    pub instructions: Vec<String>,
    #[serde(rename = "disowned")]
    pub exempting_prefix: String,
}

pub static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    toml::from_str(include_str!("patterns.toml")).expect("patterns.toml deserializes into `Patterns`")
});

/// Substitutes the fragments and makes `\b` and `\w` ASCII-only. The Unicode classes would disable the fast regex
/// engine, and match no boundary in `密码是sk-…`.
fn expand_pattern(pattern: &str) -> String {
    let expanded = PATTERNS
        .fragments
        .iter()
        .fold(pattern.to_owned(), |pattern, (name, fragment)| pattern.replace(&format!("{{{name}}}"), fragment));
    expanded.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[0-9A-Za-z_]")
}

pub fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(&expand_pattern(pattern)).expect("patterns.toml contains valid regexes")
}

/// A prefilter runs each regex only on text that contains its required literals. A single combined regex would have
/// more states than the fast engine can hold.
pub fn compile_pattern_set<'a>(patterns: impl IntoIterator<Item = &'a String>) -> Regexes {
    let builder = Builder::new_atom_len(2).push_all(patterns.into_iter().map(|pattern| expand_pattern(pattern)));
    builder.expect("patterns.toml contains valid regexes").build().expect("the prefilter is within its size limit")
}
