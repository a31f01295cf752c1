//! Reads a labelled set: memories, and questions that name the memories which answer them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiyi_memory::operations::recall::search::RecallRequest;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::record::time::Time;
use jiyi_memory::write::draft::Draft;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::text_file;

const SAMPLE_MEMORIES: &str = include_str!("../../sample/memories.jsonl");
const SAMPLE_QUERIES: &str = include_str!("../../sample/queries.jsonl");

/// By the space's name.
pub type LabelledSet = BTreeMap<String, LabelledSpace>;

#[derive(Default)]
pub struct LabelledSpace {
    pub name: SpaceName,
    pub memories: Vec<Draft>,
    pub questions: Vec<Question>,
    ids: HashSet<String>,
    latest: Option<Time>,
}

pub struct Question {
    pub request: RecallRequest,
    pub relevant: HashSet<String>,
    pub category: Option<String>,
}

#[derive(Deserialize)]
struct MemoryRow {
    space: Option<Name>,
    id: Name,
    text: String,
    at: Option<Time>,
    session: Option<Name>,
    speaker: Option<Name>,
}

#[derive(Deserialize)]
struct QueryRow {
    space: Option<Name>,
    query: String,
    at: Option<Time>,
    relevant: Vec<Name>,
    category: Option<Name>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name must be a string or a whole number")]
enum Name {
    Text(String),
    Number(i64),
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        match name {
            Name::Text(text) => text,
            Name::Number(number) => number.to_string(),
        }
    }
}

/// With no folder, the built-in sample.
pub fn read(folder: Option<&Path>) -> Result<LabelledSet> {
    let file = |stem: &str, sample: &str| {
        let Some(folder) = folder else { return Ok((stem.to_owned(), sample.to_owned())) };
        let mut paths = ["jsonl", "jsonl.gz"].into_iter().map(|ending| folder.join(format!("{stem}.{ending}")));
        let path =
            paths.find(|path| path.exists()).with_context(|| format!("{} has no {stem}.jsonl", folder.display()))?;
        let name = path.display().to_string();
        text_file::read(&path).with_context(|| format!("cannot read {name}")).map(|text| (name, text))
    };
    let mut set = LabelledSet::new();
    each_row(&file("memories", SAMPLE_MEMORIES)?, |row| add_memory(&mut set, row))?;
    ensure!(!set.is_empty(), "memories.jsonl holds no memory");
    each_row(&file("queries", SAMPLE_QUERIES)?, |row| add_question(&mut set, row))?;
    set.retain(|_, space| !space.questions.is_empty());
    ensure!(!set.is_empty(), "queries.jsonl holds no question");
    Ok(set)
}

fn each_row<T: DeserializeOwned>((name, text): &(String, String), mut take: impl FnMut(T) -> Result<()>) -> Result<()> {
    for (at, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let row = parse_row(line);
        row.and_then(&mut take).with_context(|| format!("{name}, line {}", at + 1))?;
    }
    Ok(())
}

fn parse_row<T: DeserializeOwned>(line: &str) -> Result<T> {
    let object: Map<String, Value> = serde_json::from_str(line)
        .map_err(|error| anyhow!("each line must be one JSON object; see column {}", error.column()))?;
    Ok(serde_path_to_error::deserialize(Value::Object(object))?)
}

fn space_name(given: Option<Name>) -> String {
    given.map_or_else(|| SpaceName::default().to_string(), String::from)
}

fn add_memory(set: &mut LabelledSet, row: MemoryRow) -> Result<()> {
    let (name, id) = (space_name(row.space), String::from(row.id));
    let space = set.entry(name.clone()).or_default();
    space.name = name.parse()?;
    ensure!(space.ids.insert(id.clone()), "the id `{id}` is used twice in the space `{name}`");
    space.latest = space.latest.into_iter().chain(row.at).max_by_key(|time| time.instant);
    let (session, speaker) = (row.session.map(String::from), row.speaker.map(String::from));
    let draft = Draft { id: Some(id), text: row.text, at: row.at, session, speaker, ..Draft::default() };
    draft.check()?;
    space.memories.push(draft);
    Ok(())
}

fn add_question(set: &mut LabelledSet, row: QueryRow) -> Result<()> {
    let name = space_name(row.space);
    let space = set.get_mut(&name).with_context(|| format!("the space `{name}` has no memories"))?;
    let relevant: HashSet<String> = row.relevant.into_iter().map(String::from).collect();
    ensure!(!relevant.is_empty(), "relevant: must name at least one memory");
    if let Some(unknown) = relevant.difference(&space.ids).next() {
        bail!("relevant: there is no memory `{unknown}` in the space `{name}`");
    }
    let request =
        RecallRequest { query: row.query, at: row.at.or(space.latest), peek: true, ..RecallRequest::default() };
    request.check()?;
    space.questions.push(Question { request, relevant, category: row.category.map(String::from) });
    Ok(())
}
