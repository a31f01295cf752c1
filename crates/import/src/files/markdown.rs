//! Each paragraph, top-level list item and table row is a note, as it was written, tagged with its heading.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Map, Value, json};

const MAX_TAG_CHARS: usize = 100;

/// Each with its line.
pub fn notes(markdown: &str) -> Vec<(u64, Map<String, Value>)> {
    let markdown = &markdown.replace("\r\n", "\n");
    let (mut notes, mut heading, mut read_until) = (Vec::<(usize, String, Option<String>)>::new(), None, 0);
    for (event, span) in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
        .into_offset_iter()
    {
        let (Event::Start(tag), true) = (event, span.start >= read_until) else { continue };
        let source = markdown[span.clone()].lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let (source, last) = (source.trim(), notes.last_mut().filter(|(.., own)| *own == heading));
        match (tag, last) {
            (Tag::Heading { .. }, _) => {
                heading = source
                    .lines()
                    .next()
                    .map(|line| line.trim_matches(['#', ' ']).chars().take(MAX_TAG_CHARS).collect())
            }
            // Code means little without the words that lead to it.
            (Tag::CodeBlock(_), Some((_, text, _))) => *text += &format!("\n{source}"),
            (Tag::Item, _) => notes.push((
                span.start,
                source.split_once(char::is_whitespace).map_or("", |(_, text)| text.trim()).into(),
                heading.clone(),
            )),
            (Tag::TableRow, _) => notes.push((span.start, source.trim_matches(['|', ' ']).into(), heading.clone())),
            (Tag::Paragraph | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock, _) => {
                notes.push((span.start, source.into(), heading.clone()))
            }
            _ => continue,
        }
        read_until = span.end;
    }
    let (mut line, mut counted) = (1, 0);
    let numbered = notes.into_iter().filter(|(_, text, _)| !text.is_empty()).map(|(start, text, heading)| {
        line += markdown[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
        (line, Map::from_iter([("text".into(), text.into()), ("tags".into(), json!(Vec::from_iter(heading)))]))
    });
    numbered.collect()
}
