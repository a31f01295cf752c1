//! Applies the guard to a record: secrets are masked, and prompt injections are detected.

use jiyi_text::injection::detect_prompt_injection;
use jiyi_text::secrets::{MASK, mask_secrets};
use serde_json::Value;

use crate::record::meta::Meta;
use crate::record::stored::Record;

/// A label stands just before its secret, so only the end of a longer field name matters.
const MAX_LABEL_BYTES: usize = 64;

/// Masks secrets in the free-text fields, unless the record is in the vault, which stores text unchanged.
pub fn mask_record(record: &mut Record) {
    mask_changes(record, None);
}

/// Like [`mask_record`]. Its `meta`, which is slow to check, is skipped if it is that of `old` and was masked there.
pub fn mask_changes(record: &mut Record, old: Option<&Record>) {
    if record.is_in_vault() {
        return;
    }
    let mut has_mask = record.masked && record.meta.as_json().contains(MASK);
    let mut visit = |text: &mut String| has_mask |= mask_secrets(text) || (record.masked && text.contains(MASK));
    let lesson = record.lesson.iter_mut().flat_map(|lesson| {
        let sources = lesson.sources.iter_mut().flat_map(|source| [&mut source.title, &mut source.url]);
        sources.flatten().chain([&mut lesson.question])
    });
    let optional_fields = [&mut record.full_text, &mut record.why, &mut record.key].into_iter().flatten();
    optional_fields.chain([&mut record.text]).chain(&mut record.tags).chain(lesson).for_each(&mut visit);
    if old.is_none_or(|old| old.is_in_vault() || old.meta != record.meta) {
        let mut fields = record.meta.parse().unwrap_or_default();
        fields.iter_mut().for_each(|(name, value)| visit_strings(name, value, &mut visit));
        record.meta = Meta::from(&fields);
    }
    record.masked = has_mask;
}

/// Whether any field that a prompt renders contains a prompt injection.
pub fn is_tainted(record: &Record) -> bool {
    detect_prompt_injection(&record.text)
        || [&record.key, &record.why, &record.speaker].into_iter().flatten().any(|text| detect_prompt_injection(text))
}

/// Visits each string with `name` as a prefix, because only the field name may identify a value as a secret.
fn visit_strings(name: &str, value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => {
            let prefix = format!("{}: ", &name[name.ceil_char_boundary(name.len().saturating_sub(MAX_LABEL_BYTES))..]);
            let mut prefixed = format!("{prefix}{text}");
            visit(&mut prefixed);
            match prefixed.strip_prefix(&prefix) {
                Some(masked) => *text = masked.into(),
                None => visit(text),
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit_strings(name, item, visit)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| visit_strings(name, value, visit)),
        _ => {}
    }
}
