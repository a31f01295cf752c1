//! CSV as spreadsheets save it: with any of their delimiters, and perhaps a title above the header.

use std::io::{self, BufReader, Read};

use csv::{ByteRecord, ReaderBuilder};
use serde_json::Map;

use super::fields;
use crate::error::{Error, Result};
use crate::item::Item;
use crate::options::ParseOptions;

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 20;

type Open<'a> = &'a dyn Fn() -> io::Result<BufReader<Box<dyn Read>>>;

pub fn read(open: Open, options: &ParseOptions, emit: &mut dyn FnMut(u64, Item) -> Result<()>) -> Result<()> {
    let rows = |delimiter| {
        Ok::<_, Error>(
            ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(open()?)
                .into_byte_records(),
        )
    };
    let cells = |row: &ByteRecord| {
        row.iter().map(|cell| String::from_utf8_lossy(cell).trim().replace("\r\n", "\n")).collect::<Vec<_>>()
    };
    let mut headers = Vec::new();
    for delimiter in DELIMITERS {
        let candidates = rows(delimiter)?.take(MAX_TITLE_ROWS).map_while(Result::ok).map(|row| cells(&row)).enumerate();
        headers.extend(
            candidates
                .filter(|(_, names)| names.iter().any(|name| fields::known_as(name) == Some("text")))
                .map(|(row_index, names)| (delimiter, row_index, names)),
        );
    }
    let known = |names: &[String]| names.iter().filter_map(|name| fields::known_as(name)).count();
    let best = headers.into_iter().min_by_key(|(_, row_index, names)| (std::cmp::Reverse(known(names)), *row_index));
    let (delimiter, row_index, names) = best.ok_or_else(|| {
        Error::Refused("it has no header row with a column named text, content, memory or 内容".into())
    })?;
    for row in rows(delimiter)?.skip(row_index + 1) {
        let row = row.map_err(io::Error::other)?;
        let (line, mut cells) = (row.position().map_or(0, csv::Position::line), cells(&row));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        // With one column there is nothing to delimit, and a spreadsheet quotes nothing.
        if names.len() == 1 && cells.len() > 1 {
            cells = vec![
                row.iter()
                    .map(String::from_utf8_lossy)
                    .collect::<Vec<_>>()
                    .join(&char::from(delimiter).to_string())
                    .trim()
                    .into(),
            ];
        }
        if cells.is_empty() || cells == names {
            continue;
        }
        let item = match cells.len() > names.len() {
            true => Item::Unreadable {
                location: format!("line {line}"),
                problem: format!("it has {} cells, and the header {}; quote the text", cells.len(), names.len()),
            },
            false => fields::parse_item(
                line,
                Map::from_iter(names.iter().cloned().zip(cells.into_iter().map(Into::into))),
                options,
            ),
        };
        emit(line, item)?;
    }
    Ok(())
}
