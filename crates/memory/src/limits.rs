//! The limits of a request. Input that exceeds a limit is rejected, never truncated.

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// Characters in a memory's text, a query or a text to embed.
pub const MAX_TEXT_CHARS: usize = 100_000;
pub const MAX_BATCH_SIZE: usize = 1_000;
pub const MAX_RECALL_HITS: usize = 200;
/// Ids in a context request's `exclude`.
pub const MAX_EXCLUDED_IDS: usize = 10_000;
pub const MAX_PAGE_SIZE: usize = 1_000;
/// OpenAI's own limit, so that its clients' batches fit.
pub const MAX_EMBEDDING_INPUTS: usize = 2_048;
/// Characters in a space's name, an id, key, scope, session, speaker or tag.
pub const MAX_NAME_CHARS: usize = 256;
pub const MAX_WHY_CHARS: usize = 2_000;
/// A lesson's sources.
pub const MAX_SOURCES: usize = 16;
/// Nodes in a graph snapshot.
pub const MAX_GRAPH_NODES: usize = 5_000;
/// Messages to compress, or to add to working memory.
pub const MAX_MESSAGES: usize = 10_000;
pub const MAX_TAGS: usize = 64;
pub const MAX_META_BYTES: usize = 64 * 1024;
/// Well under the 128 levels that JSON parsers accept, since a reply nests `meta` further.
pub const MAX_META_DEPTH: usize = 32;

/// Ids in the `derived_from` of an imported digest.
pub const MAX_DIGEST_SOURCES: usize = 1_000;
/// A list of memories in a reply ends early once it has this many bytes.
pub(crate) const MAX_REPLY_BYTES: usize = 16 << 20;
/// Of the memories that one batch writes or repeats, all of which its reply holds.
pub(crate) const MAX_WRITTEN_BYTES: usize = 32 << 20;
/// A memory keeps its latest earlier wordings within both of these.
pub(crate) const MAX_REVISIONS: usize = 1_000;
pub(crate) const MAX_REVISION_BYTES: usize = 8 << 20;

/// Deserializes a list of memories. Fails early past [`MAX_BATCH_SIZE`], because even an empty item takes kilobytes.
pub fn deserialize_batch<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct BatchVisitor<T>(Vec<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for BatchVisitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            while let Some(item) = items.next_element()? {
                if self.0.len() == MAX_BATCH_SIZE {
                    return Err(serde::de::Error::custom(format!(
                        "has too many items, and the limit is {MAX_BATCH_SIZE}"
                    )));
                }
                self.0.push(item);
            }
            Ok(self.0)
        }
    }
    deserializer.deserialize_seq(BatchVisitor(Vec::new()))
}

pub(crate) fn reject_field<T>(field: &str, problem: impl std::fmt::Display) -> Result<T> {
    Err(Error::Invalid(format!("{field}: {problem}")))
}

pub(crate) fn check_text(field: &str, text: &str, max: usize) -> Result<()> {
    let is_invisible =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    if text.chars().all(is_invisible) {
        reject_field(field, "must not be blank")
    } else {
        check_length(field, text, max)
    }
}

pub(crate) fn check_length(field: &str, text: &str, max: usize) -> Result<()> {
    match text.chars().count() {
        length if length > max => reject_field(field, format!("has {length} characters, and the limit is {max}")),
        _ => Ok(()),
    }
}

pub(crate) fn check_name(field: &str, name: &str) -> Result<()> {
    check_text(field, name, MAX_NAME_CHARS)?;
    if name.contains(char::is_control) { reject_field(field, "must not hold control characters") } else { Ok(()) }
}

pub(crate) fn check_count(field: &str, count: usize, max: usize) -> Result<()> {
    if count > max { reject_field(field, format!("has {count} items, and the limit is {max}")) } else { Ok(()) }
}

pub(crate) fn check_limit(limit: usize, max: usize) -> Result<()> {
    if (1..=max).contains(&limit) {
        Ok(())
    } else {
        reject_field("limit", format!("must be from 1 to {max}, not {limit}"))
    }
}

pub(crate) fn check_budget(budget: Option<usize>) -> Result<()> {
    match budget {
        Some(budget) if budget > MAX_TEXT_CHARS => {
            reject_field("budget", format!("must be at most {MAX_TEXT_CHARS}, not {budget}"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_fraction(field: &str, value: f64) -> Result<()> {
    if (0.0..=1.0).contains(&value) { Ok(()) } else { reject_field(field, format!("must be from 0 to 1, not {value}")) }
}

pub(crate) fn check_meta(meta: &Map<String, Value>) -> Result<()> {
    fn measure_depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(measure_depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(measure_depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if meta.values().any(|value| measure_depth(value) >= MAX_META_DEPTH) {
        return reject_field("meta", format!("is nested deeper than the limit of {MAX_META_DEPTH} levels"));
    }
    match serde_json::to_vec(meta)?.len() {
        size if size > MAX_META_BYTES => {
            reject_field("meta", format!("has {size} bytes, and the limit is {MAX_META_BYTES}"))
        }
        _ => Ok(()),
    }
}
