//! dsh-memory's folder.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;
use jiyi_memory::operations::memories::lessons::LessonDraft;
use jiyi_memory::operations::transfer::import::Imported;
use jiyi_memory::record::labels::{Kind, State, Zone};
use jiyi_memory::record::lesson::{Lesson, Source};
use jiyi_memory::record::mood::{Feeling, MoodState};
use jiyi_memory::write::draft::Draft;
use jiyi_text::surrogates::replace_lone_surrogates;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantArray;

use super::dsh_chain;
use super::dsh_record::Record;
use super::progress::report_progress;
use super::timestamps::{to_timestamp, to_zoned_time};
use crate::error::{Error, Result};
use crate::fingerprint::compute_fingerprint;
use crate::item::{Item, ItemSink};
use crate::options::ParseOptions;
use crate::text::open_text;

pub const FILE: &str = "memory.json";
/// A zone, and the tags that stand for it, whole or before a colon. The first that matches wins.
const ZONE_TAGS: [(Zone, &[&str]); 5] = [
    (Zone::Vault, &["vault", "secret", "暗号", "password"]),
    (Zone::Identity, &["personality", "self"]),
    (Zone::Relationship, &["profile", "qq"]),
    (Zone::Learning, &["learning"]),
    (Zone::Life, &["life", "qzone", "说说", "voice"]),
];
/// A generated profile quotes at least this much of a record.
const QUOTED_CHARACTERS: usize = 16;

#[derive(Deserialize)]
struct Store {
    version: u64,
    items: Vec<Record>,
}

pub fn is_store(file: &Path) -> bool {
    parse::<Store>(file).is_ok() || file.with_file_name("memory-chain.jsonl").exists()
}

pub fn read(folder: &Path, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let Store { version, items } = parse(&folder.join(FILE))?;
    if version != 1 {
        return Err(Error::Refused(format!("{FILE} has version {version}, and only 1 is known")));
    }
    dsh_chain::check(folder, &items).into_iter().try_for_each(|remark| emit(Item::Remark(remark)))?;
    let kept: HashMap<&str, &Record> = items
        .iter()
        .filter(|record| record.state.as_deref() != Some("purged"))
        .map(|record| (&*record.id, record))
        .collect();
    let vault = vault_of(&items);
    for (done, record) in items.iter().enumerate() {
        report_progress(done, items.len(), emit)?;
        if !kept.contains_key(&*record.id) {
            emit(Item::Skipped { location: record.id.clone(), reason: "the plugin had purged it" })?;
            continue;
        }
        let zone = if vault.contains(&*record.id) { Zone::Vault } else { record.zone() };
        if zone != record.zone() {
            emit(Item::Remark(format!("{} holds text from the vault, and goes there", record.id)))?;
        }
        let was_retired = record.meta.contains_key("archivedStrength") || record.absorbed_into().is_some();
        if record.is_archived() && was_retired && (record.pinned || matches!(zone, Zone::Identity | Zone::Vault)) {
            emit(Item::Remark(format!(
                "{} should never have faded or been merged, but the plugin had archived it",
                record.id
            )))?;
        }
        emit(Item::from_result(record.id.clone(), Ok(record.memory(zone, &kept, &vault, options))))?;
    }
    let optional = |name: &str, emit: ItemSink| match parse::<Value>(&folder.join(name)) {
        Err(error) if folder.join(name).exists() => {
            emit(Item::Unreadable { location: name.into(), problem: error.to_string() }).map(|()| Value::Null)
        }
        found => Ok(found.unwrap_or_default()),
    };
    for entry in optional("learning.json", emit)?["entries"].as_array().into_iter().flatten() {
        emit(Item::from_result(format!("learning {}", entry["id"]), lesson(entry, options)))?;
    }
    let (personality, emotion) = (optional("personality.json", emit)?, optional("emotion-state.json", emit)?);
    let feelings =
        emotion["self"]["vector"].as_array().into_iter().flatten().filter_map(|value| Some(value.as_f64()? as f32));
    let mood = MoodState {
        as_of: to_timestamp(emotion["self"]["updatedAt"].as_f64().or(personality["updatedAt"].as_f64()).unwrap_or(0.0)),
        feelings: Feeling::VARIANTS.iter().copied().zip(feelings).collect(),
        character: serde_json::from_value(personality["traits"].clone()).unwrap_or_default(),
        experience: personality["xp"].as_u64().unwrap_or(0),
        ..MoodState::default()
    };
    if personality.is_null() && emotion.is_null() { Ok(()) } else { emit(Item::Mood(mood)) }
}

impl Record {
    fn zone(&self) -> Zone {
        let has_tag = |names: &[&str]| {
            self.tags.iter().any(|tag| names.contains(&tag.to_lowercase().split(':').next().unwrap_or_default()))
        };
        let by_tag = || ZONE_TAGS.into_iter().find(|(_, names)| has_tag(names)).map(|(zone, _)| zone);
        let stored = serde_json::from_value(self.zone.clone().into()).ok();
        stored.or_else(by_tag).unwrap_or(match () {
            _ if self.text.starts_with("[画像]") => Zone::Relationship,
            _ if self.kind.as_deref() == Some("semantic") => Zone::Semantic,
            _ => Zone::Episodic,
        })
    }

    fn is_archived(&self) -> bool {
        self.state.as_deref() == Some("archived")
    }

    fn sources(&self) -> impl Iterator<Item = &str> {
        self.meta.get("mergedFrom").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    fn absorbed_into(&self) -> Option<&str> {
        ["consolidatedInto", "dedupedInto"].into_iter().find_map(|name| self.meta.get(name)?.as_str())
    }

    /// Whether it is its sources' texts, all of them and no more, and so a digest as we know them.
    fn is_digest(&self, kept: &HashMap<&str, &Record>, vault: &HashSet<&str>) -> bool {
        let is_plain = |source: &&&Record| {
            source.absorbed_into() == Some(&self.id)
                && !source.pinned
                && source.sources().next().is_none()
                && vault.contains(&*source.id) == vault.contains(&*self.id)
        };
        let texts: Option<Vec<&str>> =
            self.sources().map(|id| kept.get(id).filter(is_plain).map(|source| source.text.trim())).collect();
        !self.is_archived()
            && texts.is_some_and(|texts| texts.len() > 1 && texts.into_iter().unique().join("；") == self.text)
    }

    fn memory(
        &self,
        zone: Zone,
        kept: &HashMap<&str, &Record>,
        vault: &HashSet<&str>,
        options: &ParseOptions,
    ) -> Imported {
        let absorber = self.absorbed_into().and_then(|id| kept.get(id)).filter(|_| self.is_archived() && !self.pinned);
        let (digest, successor) = (
            absorber.filter(|other| other.is_digest(kept, vault)),
            absorber.filter(|other| other.text.contains(self.text.trim())),
        );
        let was_by_hand = !self.meta.contains_key("archivedStrength") && self.absorbed_into().is_none();
        let has_sender = self.tags.iter().any(|tag| tag.starts_with("sender:"));
        let memory = Draft {
            id: Some(id_of(&self.id)),
            text: self.text.clone(),
            at: self.created_at.map(|at| to_zoned_time(at, options)),
            kind: Some(if self.kind.as_deref() == Some("semantic") { Kind::Semantic } else { Kind::Episodic }),
            zone: Some(zone),
            importance: Some(self.importance.unwrap_or(0.5).clamp(0.0, 1.0)),
            emotion: self.emotion.map(|emotion| emotion.clamp(0.0, 1.0)),
            session: self.source["chat"].as_str().filter(|chat| !chat.is_empty()).map(String::from),
            speaker: self
                .text
                .strip_prefix('[')
                .and_then(|rest| rest.split_once("] "))
                .filter(|_| has_sender)
                .map(|(name, _)| name.into()),
            pinned: Some(self.pinned),
            tags: Some(self.tags.clone()),
            meta: Some(self.meta.clone()),
            ..Draft::default()
        };
        Imported {
            memory,
            state: self.is_archived().then_some(if was_by_hand { State::Asleep } else { State::Dormant }),
            merged_into: digest.map(|digest| id_of(&digest.id)),
            superseded_by: successor.filter(|_| digest.is_none()).map(|successor| id_of(&successor.id)),
            derived_from: self.is_digest(kept, vault).then(|| self.sources().map(id_of).collect()),
            // The plugin never saved a recall, so an old last access says nothing.
            review: None,
            recalls: Some(self.access_count),
            ..Imported::default()
        }
    }
}

/// Those in the vault, those that took in one of them, and generated profiles that quote one.
fn vault_of(records: &[Record]) -> HashSet<&str> {
    let own = records.iter().filter(|record| record.zone() == Zone::Vault).collect_vec();
    let said = |record: &Record| {
        record
            .text
            .split_once("] ")
            .map_or(&*record.text, |(_, said)| said)
            .chars()
            .take(QUOTED_CHARACTERS)
            .collect::<String>()
    };
    let quotes = own.iter().map(|record| said(record)).collect_vec();
    let quoting = records
        .iter()
        .filter(|record| record.text.starts_with("[画像]") && quotes.iter().any(|quote| record.text.contains(quote)));
    let mut vault: HashSet<&str> = own.into_iter().chain(quoting).map(|record| &*record.id).collect();
    let flows = records.iter().flat_map(|record| {
        record
            .sources()
            .map(|source| (source, &*record.id))
            .chain(record.absorbed_into().map(|into| (&*record.id, into)))
    });
    let (flows, mut unread) = (flows.into_group_map(), vault.iter().copied().collect_vec());
    while let Some(id) = unread.pop() {
        unread.extend(flows.get(id).into_iter().flatten().filter(|into| vault.insert(into)));
    }
    vault
}

fn lesson(entry: &Value, options: &ParseOptions) -> Result<Imported, String> {
    let text = |value: &Value| value.as_str().filter(|text| !text.trim().is_empty()).map(String::from);
    let sources = entry["sources"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|source| Source { title: text(&source["title"]), url: text(&source["url"]) });
    let draft = LessonDraft {
        question: text(&entry["question"]).unwrap_or_default(),
        answer: text(&entry["summary"]).unwrap_or_default(),
        sources: Some(sources.collect()),
        confidence: entry["confidence"].as_f64(),
        tags: serde_json::from_value(entry["tags"].clone()).ok(),
        at: entry["updatedAt"].as_f64().or(entry["learnedAt"].as_f64()).map(|at| to_zoned_time(at, options)),
        scope: None,
    };
    let (memory, lesson): (Draft, Lesson) = draft.into_parts().map_err(|error| error.to_string())?;
    let id = Some(id_of(&text(&entry["id"]).unwrap_or_else(|| compute_fingerprint(&lesson.question))));
    let content_id = text(&entry["id"]).is_none().then_some(true);
    Ok(Imported { memory: Draft { id, ..memory }, content_id, lesson: Some(lesson), ..Imported::default() })
}

fn id_of(id: &str) -> String {
    format!("dsh-memory:{id}")
}

fn parse<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let json = std::io::read_to_string(open_text(file, None)?)?;
    let name = file.file_name().unwrap_or_default().display();
    serde_json::from_str(&replace_lone_surrogates(&json))
        .map_err(|error| Error::Refused(format!("{name} is damaged: {error}")))
}
