//! dsh-memory-hybrid's SQLite file, in which each row holds JSON.

use std::collections::HashMap;
use std::path::Path;

use jiyi_memory::operations::transfer::import::Imported;
use jiyi_memory::record::labels::{Kind, State};
use jiyi_memory::record::mood::MoodState;
use jiyi_memory::record::usage::Review;
use jiyi_memory::write::draft::Draft;
use jiyi_scope::find_project_scope;
use jiyi_text::surrogates::replace_lone_surrogates;
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;
use serde_json::Value;

use super::progress::report_progress;
use super::sqlite::count_rows;
use super::timestamps::{to_timestamp, to_zoned_time};
use crate::error::{Error, Result};
use crate::item::{Item, ItemSink};
use crate::options::ParseOptions;

pub const MEMORIES: &str = "u_memory_hybrid__memories";
/// A row goes dormant by itself once its retention is under this.
const DORMANT_BELOW: f64 = 0.05;
/// Tables whose rows are no memories, with their filters.
const LEFT_OUT: [(&str, &str, &str); 2] = [
    ("u_memory_hybrid__journal", "", "it is a queued job, whose text was never guarded"),
    ("_backup", "WHERE unit = 'memory_hybrid'", "the plugin set it aside as invalid"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    #[serde(default)]
    text: String,
    kind: Option<Kind>,
    tier: Option<String>,
    importance: Option<f64>,
    stability: Option<f64>,
    #[serde(default)]
    recall_count: u64,
    created_at: Option<f64>,
    last_recall_at: Option<f64>,
    forgot_at: Option<f64>,
    scope: Option<String>,
    source: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    tainted: Option<bool>,
}

pub fn read(database: &Connection, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let version =
        database.query_row("SELECT version FROM meta WHERE unit = 'memory_hybrid'", [], |row| row.get::<_, i64>(0));
    if let Some(version) = version.ok().filter(|version| !(1..=2).contains(version)) {
        return Err(Error::Refused(format!(
            "it has version {version} of dsh-memory-hybrid's layout, and only 1 and 2 are known"
        )));
    }
    if database.table_exists(None, MEMORIES)? {
        read_memories(database, options, emit)?;
    }
    for (table, filter, reason) in LEFT_OUT {
        if database.table_exists(None, table)? {
            for key in
                database.prepare(&format!("SELECT key FROM {table} {filter}"))?.query_map([], |row| row.get(0))?
            {
                emit(Item::Skipped { location: key?, reason })?;
            }
        }
    }
    let global = database
        .query_row("SELECT body FROM _global WHERE unit = 'memory_hybrid'", [], |row| row.get::<_, String>(0))
        .optional();
    let Some(global) = global.ok().flatten().and_then(|json| serde_json::from_str::<Value>(&json).ok()) else {
        return Ok(());
    };
    let number = |value: &Value| value.as_f64().unwrap_or(0.0);
    let (valence, arousal) = (number(&global["emaV"]) as f32, number(&global["emaA"]) as f32);
    let experience = number(&global["stats"]["turnsSeen"]) as u64;
    emit(Item::Mood(MoodState {
        as_of: to_timestamp(number(&global["moodAt"])),
        valence,
        arousal,
        experience,
        ..MoodState::default()
    }))
}

fn read_memories(database: &Connection, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let (total, mut scopes) = (count_rows(database, MEMORIES)?, HashMap::<String, Option<String>>::new());
    let mut statement = database.prepare(&format!("SELECT key, ver, body FROM {MEMORIES} ORDER BY key"))?;
    for (done, row) in statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?.enumerate() {
        let (key, version, json): (String, i64, String) = row?;
        report_progress(done, total, emit)?;
        let body = serde_json::from_str::<Body>(&replace_lone_surrogates(&json))
            .ok()
            .filter(|body| (1..=2).contains(&version) && !body.text.trim().is_empty());
        let Some(body) = body else {
            emit(Item::Skipped {
                location: key,
                reason: "it is empty or invalid, so the plugin does not show it either",
            })?;
            continue;
        };
        let given = body.scope.clone().unwrap_or("global".into());
        if !scopes.contains_key(&given) {
            scopes.insert(given.clone(), scope_for(&given, emit)?);
        }
        emit(Item::from_result(key.clone(), Ok(memory(&key, body, scopes[&given].clone(), options))))?;
    }
    Ok(())
}

fn scope_for(given: &str, emit: ItemSink) -> Result<Option<String>> {
    let directory = given.strip_prefix("dir:").map(Path::new).filter(|directory| directory.is_absolute());
    let mapped = directory.and_then(|directory| find_project_scope(directory).ok().flatten());
    if given != "global" && mapped.is_none() {
        let way = format!("jiyi rescope '{given}' \"$(jiyi scope FOLDER)\", or jiyi rescope '{given}' --global");
        emit(Item::Remark(format!(
            "the scope {given} is no git repository here, and is kept as it is. To move it: {way}"
        )))?;
    }
    Ok(mapped.or(Some(given.into())).filter(|scope| scope != "global"))
}

fn memory(key: &str, body: Body, scope: Option<String>, options: &ParseOptions) -> Imported {
    let (stability, last_used) = (body.stability.unwrap_or(3.0).max(0.01), body.last_recall_at.or(body.created_at));
    let retention =
        body.forgot_at.zip(last_used).map(|(forgotten, used)| ((used - forgotten) / 86_400_000.0 / stability).exp());
    // It has one mark for both. What was still strong must have been put to sleep.
    let rest = if retention >= Some(DORMANT_BELOW) { State::Asleep } else { State::Dormant };
    let is_dormant = body.tier.as_deref() == Some("dormant");
    let reviewed = last_used.filter(|_| body.recall_count > 0 || is_dormant);
    let memory = Draft {
        id: Some(format!("hybrid:{key}")),
        text: body.text,
        at: body.created_at.map(|at| to_zoned_time(at, options)),
        kind: body.kind.or(Some(Kind::Semantic)),
        importance: Some(body.importance.unwrap_or(0.4).clamp(0.0, 1.0)),
        speaker: body.source.filter(|source| source == "user" || source == "assistant"),
        // The rest are pieces of the text, which would keep it after an edit or a mask.
        tags: Some(body.tags.into_iter().filter(|tag| tag.starts_with("topic:")).collect()),
        scope,
        ..Draft::default()
    };
    Imported {
        memory,
        state: is_dormant.then_some(rest),
        review: reviewed
            .map(|at| Review { stability: stability.min(36_500.0) as f32, ..Review::new_initial(to_timestamp(at)) }),
        recalls: Some(body.recall_count),
        tainted: body.tainted,
        ..Imported::default()
    }
}
