//! The protocol's `ledger/*` routes.

use itertools::Itertools;
use jiff::Timestamp;
use jiyi_memory::access::caller::Caller;
use jiyi_memory::error::Result;
use jiyi_memory::operations::memories::read::find_memory_by_number;
use jiyi_memory::operations::people::context::{PeopleContextRequest, build_people_context};
use jiyi_memory::operations::people::ledger::{
    DueRequest, EntryDraft, EntryPatch, LedgerRequest, add_entry, list_due_promises, list_entries, update_entry,
};
use jiyi_memory::operations::people::profile::list_people;
use jiyi_memory::record::ledger::EntryKind;
use jiyi_memory::record::memory::Memory;
use jiyi_memory::record::time::Time;
use jiyi_memory::runtime::Runtime;
use jiyi_memory::write::remember::Outcome;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::fields::Fields;
use super::replies::{UTC_OFFSET, count_days_since, format_block, format_timestamp, refuse_request, round_to_decimals};

const MAX_PEOPLE: usize = 100;
const PEOPLE_CONTEXT_BUDGET: usize = 8_000;

/// Returns early with the protocol's error reply if the value cannot be parsed.
macro_rules! unwrap_or_refuse {
    ($parsed:expr, $message:literal) => {
        match $parsed.transpose() {
            Ok(value) => value,
            Err(_) => return refuse_request($message),
        }
    };
}

pub fn handle_add(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let Some((person, text)) = fields.get_text(&["person", "qq", "name"])?.zip(fields.get_text(&["text"])?) else {
        return refuse_request("person and text are needed");
    };
    let (kind, due) = (
        unwrap_or_refuse!(parse_enum_field(fields, "kind")?, "unknown kind"),
        unwrap_or_refuse!(parse_due_at(fields)?, "due_at is no ISO 8601 time"),
    );
    if kind == Some(EntryKind::Promise) && due.is_none() {
        return refuse_request("a promise needs due_at");
    }
    let mut meta = Map::new();
    for name in ["context_key", "source"] {
        meta.extend(fields.get_text(&[name])?.map(|value| (name.into(), value.into())));
    }
    let (name, importance) = (fields.get_text(&["person_name"])?, fields.get_fraction("importance")?);
    let written = add_entry(
        runtime,
        &caller.authorize()?,
        EntryDraft { person: parse_person_id(&person), name, text, kind, due, importance, meta: Some(meta) },
    )?;
    let id = written.memory.number;
    Ok(if written.outcome == Outcome::Repeated { json!({"id": id, "dedup": true}) } else { json!({"id": id}) })
}

pub fn handle_list(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let (kind, status) = (
        unwrap_or_refuse!(parse_enum_field(fields, "kind")?, "unknown kind"),
        unwrap_or_refuse!(parse_enum_field(fields, "status")?, "unknown status"),
    );
    let (person, limit) =
        (fields.get_text(&["person"])?.as_deref().map(parse_person_id), Some(fields.get_count("limit", 50, 1..=200)?));
    Ok(format_entries(
        &list_entries(runtime, caller, &LedgerRequest { person, kind, status, limit })?.entries,
        runtime.now(),
    ))
}

pub fn handle_update(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let (status, due) = (
        unwrap_or_refuse!(parse_enum_field(fields, "status")?, "unknown status"),
        unwrap_or_refuse!(parse_due_at(fields)?, "due_at is no ISO 8601 time"),
    );
    let patch = EntryPatch { status, due, text: fields.get_text(&["text"])?, name: fields.get_text(&["person_name"])? };
    let found = fields.get_number("id")?.map_or(Ok(None), |id| find_memory_by_number(runtime, caller, id as u64))?;
    match found.filter(|memory| memory.entry.is_some()) {
        None => refuse_request("there is no such entry"),
        Some(_) if matches!(patch, EntryPatch { status: None, due: None, text: None, name: None }) => {
            refuse_request("nothing to change")
        }
        Some(memory) => Ok(json!({"id": update_entry(runtime, &caller.authorize()?, &memory.id, patch)?.number})),
    }
}

pub fn handle_digest(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let (people, limit) = (
        fields.get_texts("persons")?.iter().map(|person| parse_person_id(person)).collect(),
        Some(fields.get_count("limit", 6, 1..=30)?),
    );
    let context = build_people_context(
        runtime,
        caller,
        &PeopleContextRequest { people, limit, budget: Some(PEOPLE_CONTEXT_BUDGET), ..PeopleContextRequest::default() },
    )?;
    Ok(format_block(&context.text, context.ids.len()))
}

pub fn handle_due(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    Ok(format_entries(
        &list_due_promises(runtime, caller, &DueRequest { remind: fields.get_flag("mark")?, limit: None })?.entries,
        runtime.now(),
    ))
}

pub fn handle_people(runtime: &Runtime, caller: &Caller, _: &Fields) -> Result<Value> {
    let people =
        list_people(runtime, caller)?.people.into_iter().filter(|summary| summary.entries > 0).take(MAX_PEOPLE);
    let people = people.map(
        |summary| json!({"person": format_person_id(&summary.person), "person_name": summary.name.unwrap_or_default(), "total": summary.entries}),
    );
    Ok(json!({"people": people.collect_vec()}))
}

fn format_entries(memories: &[Memory], now: Timestamp) -> Value {
    let format_entry = |memory: &Memory| {
        let (entry, format_time) =
            (memory.entry.as_ref()?, |time: Option<Time>| time.map(|time| format_timestamp(time.instant)));
        let get_meta = |name: &str| memory.meta.get_field(name).unwrap_or("".into());
        let mut row = json!({
            "id": memory.number, "person": format_person_id(&entry.person), "person_name": entry.name.as_deref().unwrap_or_default(),
            "kind": entry.kind, "kind_zh": entry.kind.labels()[1], "text": entry.extract_content(&memory.text), "status": entry.status,
            "importance": memory.importance, "context_key": get_meta("context_key"), "source": get_meta("source"),
            "created_at": format_timestamp(memory.at.instant), "updated_at": format_time(entry.closed_at.or(Some(memory.at))),
            "due_at": entry.due, "reminded_at": format_time(entry.reminded_at), "done_at": format_time(entry.closed_at),
        });
        entry
            .due
            .into_iter()
            .for_each(|due| row["due_in_days"] = round_to_decimals(-count_days_since(due.instant, now), 1).into());
        Some(row)
    };
    // The plugin would show a tainted entry to the model with no warning.
    let items = memories.iter().filter(|memory| !memory.tainted).filter_map(format_entry).collect_vec();
    json!({"items": items, "count": items.len()})
}

fn parse_enum_field<T: DeserializeOwned>(fields: &Fields, name: &str) -> Result<Option<serde_json::Result<T>>> {
    Ok(fields.get_text(&[name])?.map(|word| serde_json::from_value(word.into())))
}

fn parse_due_at(fields: &Fields) -> Result<Option<Result<Time, String>>> {
    Ok(fields.get_text(&["due_at"])?.map(|text| Time::parse_in(&text, &UTC_OFFSET.to_time_zone())))
}

/// Converts the protocol's person id to jiyi's: a bare number is a QQ account, and the prefix `name:` is dropped.
fn parse_person_id(person: &str) -> String {
    if person.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("qq:{person}")
    } else {
        person.strip_prefix("name:").unwrap_or(person).into()
    }
}

/// Converts jiyi's person id to the protocol's.
fn format_person_id(person: &str) -> String {
    if person.starts_with("qq:") { person.into() } else { format!("name:{person}") }
}
