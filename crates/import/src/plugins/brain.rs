//! DSH-Brain-Memory's SQLite file. Its layouts differ, so columns are taken by name, and most may be missing.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::tz::offset;
use jiyi_memory::operations::transfer::import::Imported;
use jiyi_memory::record::labels::{Kind, State, Zone};
use jiyi_memory::record::ledger::{EntryKind, LedgerEntry};
use jiyi_memory::record::time::Time;
use jiyi_memory::record::usage::Review;
use jiyi_memory::write::draft::Draft;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Row};
use serde_json::Map;

use super::progress::report_progress;
use super::sqlite::count_rows;
use crate::error::Result;
use crate::fingerprint::compute_fingerprint;
use crate::item::{Item, ItemSink};

/// From this importance on, it lets nothing fade.
const PROTECTED: f64 = 0.7;
/// Days from a review until it freezes a row, in stabilities.
const FROZEN_AFTER: f64 = 12.79;

pub fn read(database: &Connection, now: Timestamp, emit: ItemSink) -> Result<()> {
    let (mut ids, mut current) = (HashMap::new(), HashMap::<String, i64>::new());
    each_row(database, "documents", |row| {
        let number = row.get("id")?;
        ids.insert(number, id_of("brain", row));
        if let Some(key) = current_key(row)
            && let Some(earlier) = current.insert(key.clone(), number)
        {
            emit(Item::Remark(format!(
                "rows {earlier} and {number} are both current under the key {key}; {number} wins"
            )))?;
        }
        Ok(())
    })?;
    let (total, mut done) = (count_rows(database, "documents")?, 0);
    each_row(database, "documents", |row| {
        let number: i64 = row.get("id")?;
        let winner = current_key(row).map(|key| current[&key]).filter(|winner| *winner != number);
        let successor = column(row, "superseded_by").or(winner);
        done += 1;
        report_progress(done, total, emit)?;
        emit(Item::from_result(
            format!("row {number}"),
            document(row, successor.map(|number| ids.get(&number).cloned()), now),
        ))
    })?;
    if !database.table_exists(None, "ledger")? {
        return Ok(());
    }
    each_row(database, "ledger", |row| {
        let location = format!("ledger row {}", row.get::<_, i64>("id")?);
        if let Some(due) = text(row, "due_at").filter(|_| time(row, "due_at").is_none()) {
            emit(Item::Remark(format!("{location}: its due time `{due}` cannot be read, and is kept in its meta")))?;
        }
        emit(Item::from_result(location, entry(row)))
    })
}

/// `successor` is `Some(None)` if it is gone.
fn document(row: &Row, successor: Option<Option<String>>, now: Timestamp) -> Result<Imported, String> {
    let at = time(row, "created_at").ok_or("its created_at cannot be read")?;
    let fraction = |name| column::<f64>(row, name).map(|value| value.clamp(0.0, 1.0));
    let (importance, personality) = (fraction("base_importance").or(fraction("importance")), fraction("personality"));
    let (weight, closeness) = (importance.unwrap_or(0.4), personality.unwrap_or(0.0));
    let review = Review {
        at: time(row, "last_review_at").or(time(row, "last_access_at")).unwrap_or(at).instant,
        stability: column(row, "fsrs_s").unwrap_or((3.0 + 27.0 * weight) * (1.0 + 0.5 * closeness)).max(0.5) as f32,
        difficulty: column(row, "fsrs_d").unwrap_or(8.0 - 6.0 * closeness).clamp(1.0, 10.0) as f32,
    };
    let is_frozen = now.duration_since(review.at).as_secs_f64() / 86_400.0 > FROZEN_AFTER * f64::from(review.stability);
    let (source, key) = (text(row, "source"), text(row, "fact_key"));
    let session = source.clone().filter(|source| source.starts_with("dsh:") && source != "dsh:manual");
    let memory = Draft {
        id: Some(id_of("brain", row)),
        text: column(row, "text").unwrap_or_default(),
        at: Some(at),
        kind: session.as_ref().map(|_| Kind::Episodic),
        emotion: fraction("emotion"),
        why: text(row, "why"),
        pinned: column(row, "pinned"),
        meta: source.map(|source| Map::from_iter([("source".into(), source.into())])),
        importance,
        personality,
        key,
        session,
        ..Draft::default()
    };
    let states = [
        (column(row, "deleted") == Some(true), State::Asleep),
        (successor.is_some(), State::Superseded),
        (is_frozen, State::Dormant),
    ];
    Ok(Imported {
        memory,
        state: states.into_iter().find(|(holds, _)| *holds).map(|(_, state)| state),
        superseded_by: successor.flatten(),
        review: Some(review),
        recalls: column::<u32>(row, "access_count").map(u64::from),
        lasting: Some(weight >= PROTECTED),
        ..Imported::default()
    })
}

fn entry(row: &Row) -> Result<Imported, String> {
    let (person, word) = (text(row, "person").unwrap_or_default(), |name| serde_json::Value::from(text(row, name)));
    let entry = LedgerEntry {
        person: person.strip_prefix("name:").unwrap_or(&person).into(),
        name: text(row, "person_name"),
        kind: serde_json::from_value::<EntryKind>(word("kind")).map_err(|error| format!("kind: {error}"))?,
        status: serde_json::from_value(word("status")).map_err(|error| format!("status: {error}"))?,
        due: time(row, "due_at"),
        reminded_at: time(row, "reminded_at"),
        closed_at: time(row, "done_at"),
    };
    let noted = ["context_key", "source"].into_iter().chain(entry.due.is_none().then_some("due_at"));
    let memory = Draft {
        id: Some(id_of("brain-ledger", row)),
        text: entry.format_text(&text(row, "text").ok_or("it has no text")?),
        at: time(row, "created_at"),
        kind: Some(entry.kind.memory_kind()),
        zone: Some(Zone::Relationship),
        importance: column::<f64>(row, "importance").map(|value| value.clamp(0.0, 1.0)),
        meta: Some(noted.filter_map(|name| Some((name.into(), text(row, name)?.into()))).collect()),
        ..Draft::default()
    };
    // Its ledger does not fade.
    Ok(Imported { memory, entry: Some(entry), lasting: Some(true), ..Imported::default() })
}

/// Every such file counts its rows from 1.
fn id_of(source: &str, row: &Row) -> String {
    format!(
        "{source}:{}:{}",
        column::<i64>(row, "id").unwrap_or(0),
        &compute_fingerprint(&text(row, "created_at"))[..8]
    )
}

fn current_key(row: &Row) -> Option<String> {
    text(row, "fact_key")
        .filter(|_| column(row, "deleted") != Some(true) && column::<i64>(row, "superseded_by").is_none())
}

fn each_row(database: &Connection, table: &str, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let mut statement = database.prepare(&format!("SELECT * FROM {table} ORDER BY id"))?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

fn column<T: FromSql>(row: &Row, name: &str) -> Option<T> {
    row.get(name).ok()
}

fn text(row: &Row, name: &str) -> Option<String> {
    column::<String>(row, name).filter(|text| !text.trim().is_empty())
}

fn time(row: &Row, name: &str) -> Option<Time> {
    Time::parse_in(&text(row, name)?, &offset(8).to_time_zone()).ok()
}
