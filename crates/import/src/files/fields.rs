//! A row's or an object's fields, under the names and in the spellings that people use.

use jiyi_memory::operations::transfer::import::Imported;
use jiyi_memory::record::labels::State;
use jiyi_memory::write::draft::Draft;
use jiyi_text::length::truncate_text;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::dates;
use crate::fingerprint::compute_fingerprint;
use crate::item::Item;
use crate::options::ParseOptions;

/// Each field with its other names, in lower case and without spaces or marks. Any other field goes into `meta`.
const NAMES: [(&str, &[&str]); 16] = [
    ("text", &["content", "memory", "note", "fact", "message", "内容", "文本", "记忆", "正文", "笔记"]),
    ("id", &["编号"]),
    ("at", &["date", "time", "datetime", "timestamp", "created", "createdat", "时间", "日期", "创建时间"]),
    ("kind", &[]),
    ("zone", &[]),
    ("importance", &["重要性", "重要度"]),
    ("emotion", &[]),
    ("key", &["factkey", "键"]),
    ("why", &["reason", "原因"]),
    ("scope", &[]),
    ("session", &["会话"]),
    ("speaker", &["说话人"]),
    ("pinned", &["pin", "置顶"]),
    ("tags", &["tag", "标签"]),
    ("meta", &["metadata"]),
    ("state", &[]),
];

pub fn known_as(name: &str) -> Option<&'static str> {
    let bare = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    NAMES.into_iter().find(|(own, others)| *own == bare || others.contains(&&*bare)).map(|(own, _)| own)
}

pub fn memory(mut fields: Map<String, Value>, options: &ParseOptions) -> Result<Imported, String> {
    if let Some(exact) = fields.remove("exact").filter(Value::is_object) {
        let memory =
            Draft { text: fields.get("text").and_then(Value::as_str).unwrap_or_default().into(), ..Draft::default() };
        return Ok(Imported {
            memory,
            exact: Some(serde_json::from_value(exact).map_err(|error| format!("exact: {error}"))?),
            ..Imported::default()
        });
    }
    let (mut known, mut meta) = (Map::new(), Map::new());
    let mut fields: Vec<_> = fields.into_iter().filter(|(_, value)| !value.is_null() && value != "").collect();
    // A field's own name beats another that it may go by.
    fields.sort_by_key(|(name, _)| known_as(name) != Some(&name.to_lowercase()));
    for (name, value) in fields {
        match known_as(&name).filter(|own| !known.contains_key(*own)) {
            Some(own) => known.insert(own.into(), value),
            None => meta.insert(name, value),
        };
    }
    let text = |name: &str| {
        known.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into()))
    };
    match known
        .get("meta")
        .map(|given| given.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or(given.clone()))
    {
        Some(Value::Object(given)) => meta.extend(given),
        other => meta.extend(other.map(|other| ("meta".into(), other))),
    }
    meta.extend(text("id").map(|id| ("source_id".into(), id.into())));
    let tags = known.get("tags").map(|tags| match serde_json::from_value::<Vec<String>>(tags.clone()) {
        Ok(tags) => tags,
        Err(_) => text("tags")
            .unwrap_or_default()
            .split([',', ';', '|', '，', '；', '、'])
            .map(|tag| tag.trim_matches([' ', '"', '[', ']']).into())
            .collect(),
    });
    let mut memory = Draft {
        text: known
            .get("text")
            .filter(|text| !text.is_object() && !text.is_array())
            .and_then(|_| text("text"))
            .ok_or("it has no text")?,
        at: parsed("at", text("at"), |date| dates::parse(date, options))?,
        kind: parsed("kind", text("kind"), choice)?,
        zone: parsed("zone", text("zone"), choice)?,
        importance: parsed("importance", text("importance"), fraction)?,
        emotion: parsed("emotion", text("emotion"), fraction)?,
        pinned: parsed("pinned", text("pinned"), flag)?,
        key: text("key"),
        why: text("why"),
        scope: text("scope"),
        session: text("session"),
        speaker: text("speaker"),
        tags: tags.map(|tags| tags.into_iter().filter(|tag| !tag.is_empty()).collect()),
        meta: Some(meta),
        ..Draft::default()
    };
    // Files number their rows alike, so what a row says is its identity.
    let Draft { text: said, at, key, scope, session, speaker, .. } = &memory;
    memory.id =
        Some(format!("file:{}", compute_fingerprint(&(said, at.map(|at| at.instant), key, scope, session, speaker))));
    let state = parsed("state", text("state"), choice)?.filter(|state| *state != State::Merged);
    Ok(Imported { memory, state, content_id: Some(true), ..Imported::default() })
}

fn parsed<T>(
    name: &str,
    given: Option<String>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    given
        .map(|given| parse(&given).map_err(|problem| format!("{name}: `{}` {problem}", truncate_text(&given, 40))))
        .transpose()
}

fn choice<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    serde_json::from_value(word.to_lowercase().into()).map_err(|error| format!("is refused: {error}"))
}

fn fraction(number: &str) -> Result<f64, String> {
    let (digits, scale) = number.strip_suffix('%').map_or((number, 1.0), |percent| (percent, 100.0));
    let value = digits.trim().replace(',', ".").parse::<f64>().map(|value| value / scale);
    value.ok().filter(|value| (0.0..=1.0).contains(value)).ok_or_else(|| "is no number from 0 to 1".into())
}

fn flag(word: &str) -> Result<bool, String> {
    match &*word.to_lowercase() {
        "true" | "yes" | "y" | "1" | "1.0" | "x" | "是" => Ok(true),
        "false" | "no" | "n" | "0" | "0.0" | "否" => Ok(false),
        _ => Err("is neither true nor false".into()),
    }
}

pub fn parse_item(line: u64, fields: Map<String, Value>, options: &ParseOptions) -> Item {
    Item::from_result(format!("line {line}"), memory(fields, options))
}
