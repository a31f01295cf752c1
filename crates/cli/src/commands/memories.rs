//! Writing, reading and changing single memories.

use anyhow::{Result, ensure};
use jiyi_memory::access::caller::ALL_SCOPES;
use jiyi_memory::operations::memories::forget::{Deleted, Deletion, DeletionRequest};
use jiyi_memory::operations::memories::history::History;
use jiyi_memory::operations::memories::lessons::LessonDraft;
use jiyi_memory::operations::memories::read::Page;
use jiyi_memory::operations::memories::update::Updated;
use jiyi_memory::operations::memories::write::Written;
use jiyi_memory::operations::recall::neighbours::Neighbours;
use jiyi_memory::record::lesson::Source;
use jiyi_memory::record::memory::Memory;
use jiyi_memory::write::draft::Draft;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::arguments::memories::{Delete, Edit, Labels, Learn, List, Qualities, Remember};
use crate::config::Config;
use crate::connection::{Connection, percent_encode};
use crate::local_time::resolve_time;
use crate::output::{self, escape_line, join_lines};
use crate::text_file::words_or_input;

pub fn remember_text(config: &Config, arguments: Remember) -> Result<()> {
    let Remember { text, id, replaces, tier, pin, qualities } = arguments;
    let Qualities { at, importance, key, why, scope, labels } = qualities;
    let Labels { kind, zone, tags, session, speaker } = labels;
    let (text, pinned, at) = (words_or_input(&text)?, pin.then_some(true), resolve_time(at, config)?);
    let filed = Draft { kind, zone, scope, session, speaker, tags, ..Draft::default() };
    let draft = Draft { text, id, at, importance, tier, replaces, key, why, pinned, ..filed };
    print_written(config, &Connection::open(config)?.post("/v1/memories", &draft)?)
}

pub fn learn_answer(config: &Config, Learn { question, answer, sources, confidence, scope }: Learn) -> Result<()> {
    let sources = Some(sources.into_iter().map(|url| Source { title: None, url: Some(url) }).collect());
    let answer = words_or_input(&[answer])?;
    let draft = LessonDraft { question, answer, sources, confidence, scope, ..LessonDraft::default() };
    print_written(config, &Connection::open(config)?.post("/v1/learning", &draft)?)
}

pub(super) fn print_written(config: &Config, written: &Written) -> Result<()> {
    output::print(config, written, |written| format!("{} {}", written.outcome, escape_line(&written.memory.id)))?;
    if !config.json {
        if written.memory.masked {
            eprintln!("A secret in it was masked. To keep one as given, add --zone vault");
        }
        if written.memory.tainted {
            eprintln!("It reads like a planted instruction, so it is kept out of prompts.");
        }
        print_version_notes(&written.memory, &written.supersedes);
        for conflict in &written.conflicts {
            eprintln!(
                "{}",
                escape_line(&format!(
                    "It may conflict with \"{}\"; if it corrects that, add --replaces {}",
                    conflict.text, conflict.id
                ))
            );
        }
    }
    Ok(())
}

pub fn list_memories(config: &Config, List { limit, cursor, scope, conditions }: List) -> Result<()> {
    let mut query = json!(conditions.into_filter(scope, config)?);
    (query["limit"], query["cursor"]) = (json!(limit), json!(cursor));
    let page: Page = Connection::open(config)?.get("/v1/memories", &query)?;
    output::print(config, &page, |page| {
        join_lines(page.memories.iter().map(|memory| output::format_memory(config, memory)))
    })?;
    page.next.iter().filter(|_| !config.json).for_each(|next| eprintln!("For more, add --cursor {next}"));
    Ok(())
}

pub fn show_memory(config: &Config, id: &str) -> Result<()> {
    let memory: Value = Connection::open(config)?.get(&build_memory_path(id, ""), &())?;
    output::print(config, &memory, |memory| {
        let is_set = |value: &Value| ![Value::Null, json!([]), json!({}), json!(false)].contains(value);
        join_lines(memory.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)).map(|(name, value)| {
            format!("{name:14}{}", escape_line(&value.as_str().map_or_else(|| value.to_string(), String::from)))
        }))
    })
}

pub fn print_history(config: &Config, id: &str) -> Result<()> {
    let history: History = Connection::open(config)?.get(&build_memory_path(id, "/history"), &())?;
    output::print(config, &history, |History { versions, revisions }| {
        let revisions =
            revisions.iter().map(|earlier| format!("revision {}  {}", earlier.revision, escape_line(&earlier.text)));
        join_lines(versions.iter().map(|memory| output::format_memory(config, memory)).chain(revisions))
    })
}

pub fn print_links(config: &Config, id: &str) -> Result<()> {
    let found: Neighbours =
        Connection::open(config)?.get(&build_memory_path(id, "/links"), &json!({"scope": ALL_SCOPES}))?;
    output::print(config, &found, |found| {
        join_lines(found.neighbours.iter().map(|other| {
            let way = if other.link.from == id { "->" } else { "<-" };
            format!("{:11} {way} {}", other.link.relation.to_string(), output::format_memory(config, &other.memory))
        }))
    })
}

pub fn edit_memory(config: &Config, Edit { id, text, tainted, clear, qualities }: Edit) -> Result<()> {
    let mut patch = json!(qualities);
    patch["text"] = json!(text.map(|text| words_or_input(&[text])).transpose()?);
    patch["tainted"] = json!(tainted);
    patch["at"] = json!(resolve_time(qualities.at, config)?);
    let given = patch.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let patch: Value = given
        .map(|(name, value)| (name.clone(), value.clone()))
        .chain(clear.into_iter().map(|name| (name, Value::Null)))
        .collect();
    ensure!(patch != json!({}), "name something to change, such as --text");
    print_changed(config, Method::PATCH, &build_memory_path(&id, ""), &patch)
}

pub fn set_pinned(config: &Config, id: &str, pinned: bool) -> Result<()> {
    print_changed(config, Method::PATCH, &build_memory_path(id, ""), &json!({"pinned": pinned}))
}

/// `action` is the last part of its route.
pub fn apply_action(config: &Config, id: &str, action: &str) -> Result<()> {
    print_changed(config, Method::POST, &build_memory_path(id, &format!("/{action}")), &json!({}))
}

pub fn delete_memories(config: &Config, Delete { id, yes, history, scope, conditions }: Delete) -> Result<()> {
    let filter = conditions.into_filter(scope, config)?;
    if let Some(id) = id {
        ensure!(filter == Default::default(), "give an id or conditions, not both");
        let deleted: Deleted =
            Connection::open(config)?.delete(&build_memory_path(&id, ""), &format!("&history={history}"))?;
        if !config.json && !deleted.earlier_versions.is_empty() {
            eprintln!("Its earlier versions remain: {}", escape_line(&deleted.earlier_versions.join(" ")));
        }
        return output::print(config, &deleted, |deleted| {
            format!("deleted {}", output::format_memory(config, &deleted.memory))
        });
    }
    let deletion: Deletion =
        Connection::open(config)?.post("/v1/memories/delete", &DeletionRequest { filter, confirm: yes, history })?;
    output::print(config, &deletion, |&Deletion { matched, deleted, copies, dissolved, earlier_versions, .. }| {
        let summary = if yes {
            format!("deleted {deleted}")
        } else {
            format!("{matched} match; add --yes to delete them for good")
        };
        let notes = [
            (copies, "of them are copies of the others"),
            (dissolved, "digests are dissolved; their other sources stay"),
            (earlier_versions, "earlier versions stay; --history deletes those too"),
        ];
        let notes = notes.into_iter().filter(|(count, _)| *count > 0).map(|(count, note)| format!("{count} {note}"));
        join_lines([summary].into_iter().chain(notes))
    })
}

pub(super) fn print_changed(config: &Config, method: Method, path: &str, body: &Value) -> Result<()> {
    let updated: Updated = Connection::open(config)?.call(method, path, body)?;
    if !config.json {
        print_version_notes(&updated.memory, &updated.supersedes);
    }
    output::print(config, &updated, |updated| output::format_memory(config, &updated.memory))
}

fn print_version_notes(memory: &Memory, superseded_ids: &[String]) {
    superseded_ids.iter().for_each(|id| eprintln!("It supersedes {}.", escape_line(id)));
    if let Some(id) = &memory.superseded_by {
        eprintln!("It is superseded by {}.", escape_line(id));
    }
    if memory.scheduled {
        eprintln!("It is dated {}, and so is not current yet.", memory.at);
    }
}

fn build_memory_path(id: &str, rest: &str) -> String {
    format!("/v1/memories/{}{rest}", percent_encode(id))
}
