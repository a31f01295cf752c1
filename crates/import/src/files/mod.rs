//! JSON Lines, CSV, Markdown and plain text.

mod dates;
mod fields;
mod markdown;
mod table;

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use jiyi_text::surrogates::replace_lone_surrogates;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::item::{Item, ItemSink};
use crate::options::ParseOptions;
use crate::text::open_text;

const LINES_PER_REPORT: u64 = 1_000;

#[derive(Clone, Copy)]
enum Format {
    Json,
    Table,
    Markdown,
    Text,
}

pub fn is_known(path: &Path) -> bool {
    format_of(path).is_some()
}

fn format_of(path: &Path) -> Option<Format> {
    Some(match path.to_string_lossy().to_lowercase().trim_end_matches(".gz").rsplit('.').next()? {
        "jsonl" | "ndjson" | "json" => Format::Json,
        "csv" | "tsv" => Format::Table,
        "md" | "markdown" => Format::Markdown,
        "txt" | "text" => Format::Text,
        _ => return None,
    })
}

pub fn read(path: &Path, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let open = || open_text(path, options.encoding).map(BufReader::new);
    let (total, opening) = survey(open()?, options)?;
    let format = format_of(path).or(opening.starts_with('{').then_some(Format::Json));
    let emit = &mut |line: u64, item: Item| {
        if line.is_multiple_of(LINES_PER_REPORT) {
            emit(Item::Progress { done: line, total })?;
        }
        emit(item)
    };
    match format.ok_or_else(|| {
        Error::Refused(
            "it is no plugin's store, and its name does not end in .jsonl, .json, .csv, .tsv, .md or .txt".into(),
        )
    })? {
        Format::Table => table::read(&open, options, emit),
        Format::Markdown => markdown::notes(&io::read_to_string(open()?)?)
            .into_iter()
            .try_for_each(|(line, fields)| emit(line, fields::parse_item(line, fields, options))),
        Format::Json if opening.starts_with('[') || opening == "{" => {
            read_document(&io::read_to_string(open()?)?, options, emit)
        }
        format => {
            for (number, line) in (1..).zip(open()?.lines()) {
                let line = line?;
                let fields = match (format, line.trim()) {
                    (_, "") => continue,
                    (Format::Json, json) => serde_json::from_str(&replace_lone_surrogates(json))
                        .map_err(|error| format!("it is no JSON object: {error}")),
                    (_, text) => Ok(Map::from_iter([("text".into(), text.into())])),
                };
                emit(
                    number,
                    Item::from_result(
                        format!("line {number}"),
                        fields.and_then(|fields| fields::memory(fields, options)),
                    ),
                )?;
            }
            Ok(())
        }
    }
}

/// One JSON value: an array of memories, an object that holds one, or a stream of objects.
fn read_document(json: &str, options: &ParseOptions, emit: &mut dyn FnMut(u64, Item) -> Result<()>) -> Result<()> {
    let values = serde_json::Deserializer::from_str(&replace_lone_surrogates(json))
        .into_iter()
        .collect::<Result<Vec<Value>, _>>();
    let items = values.map_err(|error| Error::Refused(format!("it is not JSON: {error}")))?.into_iter().flat_map(
        |mut value| {
            let list = ["memories", "results", "items"].into_iter().find(|name| value[name].is_array());
            match list.map_or(value.clone(), |name| value[name].take()) {
                Value::Array(items) => items,
                one => vec![one],
            }
        },
    );
    for (number, value) in (1..).zip(items) {
        let fields =
            if value.is_string() { Some(Map::from_iter([("text".into(), value)])) } else { value.as_object().cloned() };
        let memory =
            fields.ok_or_else(|| "it is no JSON object".into()).and_then(|fields| fields::memory(fields, options));
        emit(number, Item::from_result(format!("item {number}"), memory))?;
    }
    Ok(())
}

/// Counts the lines and finds the first. The whole file is read first, so that none of a garbled one is stored.
fn survey(file: impl BufRead, options: &ParseOptions) -> Result<(u64, String)> {
    let (mut count, mut opening) = (0, String::new());
    for line in file.split(b'\n') {
        count += 1;
        let is_garbled = |line: &String| {
            line.contains('\0') || (options.encoding.is_some() && line.contains(char::REPLACEMENT_CHARACTER))
        };
        let Some(line) = String::from_utf8(line?).ok().filter(|line| !is_garbled(line)) else {
            let name = options.encoding.map_or("UTF-8", |encoding| encoding.name());
            return Err(Error::Refused(format!(
                "line {count} is not {name}, so nothing was imported; name the file's encoding, such as --encoding gbk"
            )));
        };
        if opening.is_empty() {
            opening = line.trim().into();
        }
    }
    Ok((count, opening))
}
