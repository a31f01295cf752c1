//! The context block: dated lines within a budget of characters.

use jiff::tz::TimeZone;
use jiyi_text::fold::fold;
use jiyi_text::length::count_chars;
use jiyi_text::markup::escape_prompt_text;
use jiyi_text::sentences::split_sentences;
use jiyi_text::terms::{Term, analyse};

use crate::prompt::frame::CONTEXT_FRAME;
use crate::prompt::line::LineParts;
use crate::record::stored::Record;

/// A shorter excerpt is not useful.
const MIN_EXCERPT_CHARS: usize = 40;

const MAX_SHORT_TEXT_BYTES: usize = 1_000;

pub struct ContextBlock {
    lines: String,
    remaining_chars: usize,
    /// So that one long memory does not displace the rest.
    max_line_chars: usize,
    time_zone: TimeZone,
}

impl ContextBlock {
    pub fn new(budget: usize, time_zone: TimeZone) -> Self {
        let remaining_chars = budget.saturating_sub(CONTEXT_FRAME.count_overhead());
        Self { lines: String::new(), remaining_chars, max_line_chars: (remaining_chars / 2).max(400), time_zone }
    }

    /// Adds the memory or, if it is too long, the passage that best matches `terms`. Returns false if none of it fits.
    pub fn add_memory(&mut self, record: &Record, terms: &[(Term, f32)]) -> bool {
        // A summary's lines have their own dates.
        let date = (!record.is_summary()).then(|| record.at.localize(&self.time_zone).date());
        self.add_line(LineParts { date, ..LineParts::default() }, record, terms)
    }

    /// Adds a fact that replaces one in the session's facts block.
    pub fn add_correction(&mut self, record: &Record) -> bool {
        let (date, qualifier) = (Some(record.at.localize(&self.time_zone).date()), Some("corrects an earlier fact"));
        self.add_line(LineParts { date, qualifier, key: record.key.as_deref(), ..LineParts::default() }, record, &[])
    }

    pub fn finish(self) -> String {
        CONTEXT_FRAME.wrap_lines(&self.lines)
    }

    fn add_line(&mut self, parts: LineParts, record: &Record, terms: &[(Term, f32)]) -> bool {
        let parts = LineParts { speaker: record.speaker.as_deref(), ..parts };
        let max_chars = self.remaining_chars.min(self.max_line_chars).saturating_sub(count_chars(&parts.render("")));
        // Checked first, because escaping a long text is slow.
        if max_chars < MIN_EXCERPT_CHARS && record.text.trim().len() > MAX_SHORT_TEXT_BYTES {
            return false;
        }
        let line = match escape_prompt_text(&record.text) {
            text if count_chars(&text) <= max_chars => parts.render(&text),
            text if max_chars >= MIN_EXCERPT_CHARS => parts.render(&extract_best_passage(&text, terms, max_chars)),
            _ => return false,
        };
        self.remaining_chars -= count_chars(&line);
        self.lines += &line;
        true
    }
}

/// Returns at most `max_chars` characters around the sentence that best matches `terms`, with "…" where text is
/// omitted.
fn extract_best_passage(text: &str, terms: &[(Term, f32)], max_chars: usize) -> String {
    // Reserves a character for each ellipsis.
    let passage_chars = max_chars - 2;
    let chunks = split_sentences(text).flat_map(|sentence| {
        let mut rest = sentence;
        std::iter::from_fn(move || {
            let (chunk, after) =
                rest.split_at(rest.char_indices().nth(passage_chars / 2).map_or(rest.len(), |(offset, _)| offset));
            rest = after;
            Some(chunk).filter(|chunk| !chunk.is_empty())
        })
    });
    let score_chunk = |chunk: &str| {
        let chunk_terms = analyse(&fold(chunk)).major;
        terms.iter().filter(|(term, _)| chunk_terms.contains(term)).fold(0.0, |sum, (_, weight)| sum + weight)
    };
    let best =
        chunks.map(|chunk| (score_chunk(chunk), chunk)).reduce(|best, next| if next.0 > best.0 { next } else { best });
    let best_start = best.and_then(|(_, chunk)| text.find(chunk)).map_or(0, |offset| count_chars(&text[..offset]));
    let start = best_start.saturating_sub(passage_chars / 4).min(count_chars(text).saturating_sub(passage_chars));
    let get_ellipsis = |is_truncated: bool| if is_truncated { "…" } else { "" };
    let passage: String = text.chars().skip(start).take(passage_chars).collect();
    format!("{}{passage}{}", get_ellipsis(start > 0), get_ellipsis(start + passage_chars < count_chars(text)))
}
