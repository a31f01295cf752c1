//! The links from a turn to the sentences that were promoted from it: each an id, with spans of the turn's text.
//!
//! They are stored in the turn, so that a sentence does not grow however often it is said.

use itertools::Itertools;
use jiyi_text::sentences::locate_clauses;
use xxhash_rust::xxh3::xxh3_64;

use crate::record::lifecycle::{Derivation, Quote, SaidIn, Span};
use crate::record::stored::Record;

/// Replaces a sentence that was removed from a turn.
pub const REDACTION_MARK: &str = "…";
/// An excerpt names its first source and its latest ones.
pub const MAX_NAMED_SOURCES: usize = 16;

impl Record {
    pub fn find_quote(&self, excerpt_id: &str) -> Option<&Quote> {
        self.quotes.iter().find(|quote| quote.excerpt_id == excerpt_id)
    }

    pub fn is_derived_from(&self, source: &Self) -> bool {
        self.derived_from().contains(&source.id) || source.find_quote(&self.id).is_some()
    }

    /// Whether its present wording has the excerpt.
    pub fn has_spans_of(&self, excerpt_id: &str) -> bool {
        self.find_quote(excerpt_id).is_some_and(|quote| !quote.spans.is_empty())
    }

    /// Lists the distinct parts of its text that the excerpt stands for.
    pub fn list_quoted_texts(&self, excerpt_id: &str) -> impl Iterator<Item = &str> + use<'_> {
        let spans = self.find_quote(excerpt_id).into_iter().flat_map(|quote| &quote.spans);
        spans.filter_map(|&(start, end)| self.full_text().get(start..end)).unique()
    }

    /// Links it to the excerpt, and adds the clauses of its text that equal one of `texts` to that link's spans.
    pub fn add_quote<'a>(&mut self, excerpt_id: &str, texts: impl IntoIterator<Item = &'a str>) {
        let spans = locate_spans(self.full_text(), texts);
        match self.quotes.iter_mut().find(|quote| quote.excerpt_id == excerpt_id) {
            Some(quote) => quote.spans = merge_spans(quote.spans.drain(..).chain(spans)),
            None => self.quotes.push(Quote { excerpt_id: excerpt_id.into(), spans }),
        }
    }

    /// Returns the spans of this excerpt in `text`, a wording of a turn of which `known` are other wordings.
    pub fn locate_in(&self, text: &str, known: &[&Self]) -> Vec<Span> {
        let own_text = self.excerpt().filter(|excerpt| !excerpt.is_corrected).map(|_| &*self.text);
        locate_spans(text, known.iter().flat_map(|wording| wording.list_quoted_texts(&self.id)).chain(own_text))
    }

    /// Whether this excerpt is hidden or outdated while `turn` is not, so that the turn must not show it.
    pub fn is_withheld_from(&self, turn: &Self) -> bool {
        let is_hidden = (self.is_asleep() && !turn.is_asleep())
            || (self.is_superseded() && !turn.is_superseded())
            || (self.tainted && !turn.tainted)
            || self.excerpt().is_some_and(|excerpt| excerpt.is_corrected);
        if self.is_in_vault() == turn.is_in_vault() { is_hidden } else { self.is_in_vault() }
    }

    /// Sets `text` to the full text with a gap for each of `excerpts` that is withheld.
    pub fn withhold_excerpts<'a>(&mut self, excerpts: impl IntoIterator<Item = &'a Self>) {
        let withheld = excerpts.into_iter().filter(|excerpt| excerpt.is_withheld_from(self));
        let spans = withheld.filter_map(|excerpt| self.find_quote(&excerpt.id)).flat_map(|quote| quote.spans.clone());
        let text = cut_spans(self.full_text(), spans);
        let full_text = self.full_text.take().unwrap_or_else(|| std::mem::take(&mut self.text));
        (self.full_text, self.text) = (Some(full_text).filter(|full_text| *full_text != text), text);
    }

    /// Removes the link to the excerpt, and its spans from the full text. `text` keeps its gaps.
    pub fn redact_excerpt(&mut self, excerpt_id: &str) {
        let removed = self.quotes.extract_if(.., |quote| quote.excerpt_id == excerpt_id);
        let cuts = merge_spans(removed.flat_map(|quote| quote.spans));
        let full_text = cut_spans(self.full_text(), cuts.iter().copied());
        let cut_bytes_before: Vec<usize> = std::iter::once(0)
            .chain(cuts.iter().scan(0, |total, (start, end)| (*total += end - start, Some(*total)).1))
            .collect();
        // `cut_count` cuts precede `offset`.
        let shift =
            |offset: usize, cut_count: usize| offset - cut_bytes_before[cut_count] + cut_count * REDACTION_MARK.len();
        let shift_span = |&(start, end): &Span| {
            let before_start = cuts.partition_point(|cut| cut.0 <= start);
            let before_end = cuts.partition_point(|cut| cut.1 < end);
            let start = before_start.checked_sub(1).map_or(start, |index| start.max(cuts[index].1));
            let end = cuts.get(before_end).map_or(end, |cut| end.min(cut.0));
            (start < end).then(|| (shift(start, before_start), shift(end, before_end)))
        };
        self.quotes.iter_mut().for_each(|quote| quote.spans = quote.spans.iter().filter_map(shift_span).collect());
        *self.full_text.as_mut().unwrap_or(&mut self.text) = full_text;
        self.full_text.take_if(|full_text| *full_text == self.text);
    }

    /// Names `source_ids` as the latest sources of this excerpt.
    pub fn name_sources(&mut self, source_ids: impl IntoIterator<Item = String>) {
        let Derivation::Excerpt(excerpt) = &mut self.derivation else { return };
        excerpt.sources = excerpt.sources.drain(..).chain(source_ids).unique().collect();
        if excerpt.unlinked_quotes.is_empty() && excerpt.sources.len() > MAX_NAMED_SOURCES {
            excerpt.sources.drain(1..=excerpt.sources.len() - MAX_NAMED_SOURCES);
        }
    }

    /// `None` unless it comes from a conversation.
    pub fn get_said_in(&self) -> Option<SaidIn> {
        self.said_in.clone().or_else(|| self.origin.map(|_| SaidIn { scope: self.scope.clone() }))
    }

    /// Whether it is an excerpt that is deleted and hidden with its sources.
    pub fn follows_sources(&self) -> bool {
        self.excerpt().is_some_and(|excerpt| !excerpt.is_standalone)
    }

    /// Adds what an excerpt of format 2 lacks. `first_source` is the earliest of its turns.
    pub fn upgrade_excerpt(&mut self, first_source: Option<&Self>) {
        if self.follows_sources() && self.said_in.is_none() {
            self.said_in = Some(SaidIn { scope: first_source.map_or(&self.scope, |turn| &turn.scope).clone() });
        }
        let was_moved_to_vault = self.is_in_vault() && !first_source.is_some_and(Self::is_in_vault);
        if let Derivation::Excerpt(excerpt) = &mut self.derivation {
            excerpt.is_standalone |= self.pinned || self.key.is_some() || excerpt.is_corrected || was_moved_to_vault;
        }
    }

    pub fn drop_unlinked_quotes(&mut self) {
        if let Derivation::Excerpt(excerpt) = &mut self.derivation {
            excerpt.unlinked_quotes.clear();
        }
        self.name_sources([]);
    }

    /// Whether the spans are ordered ranges of the full text, which an import must check.
    pub fn has_valid_spans(&self) -> bool {
        let is_valid = |&(start, end): &Span| start < end && self.full_text().get(start..end).is_some();
        self.quotes.iter().all(|quote| quote.spans.iter().all(is_valid))
    }
}

/// Returns `text` with a mark in the place of each span.
pub fn cut_spans(text: &str, spans: impl IntoIterator<Item = Span>) -> String {
    let (mut output, mut offset) = (String::new(), 0);
    for (start, end) in merge_spans(spans) {
        output.extend([&text[offset..start], REDACTION_MARK]);
        offset = end;
    }
    output + &text[offset..]
}

fn locate_spans<'a>(text: &str, quotes: impl IntoIterator<Item = &'a str>) -> Vec<Span> {
    let ranges = quotes.into_iter().unique().flat_map(|quote| locate_clauses(text, quote));
    merge_spans(ranges.map(|range| (range.start, range.end)))
}

/// Sorts `spans`, and joins those that overlap.
fn merge_spans(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let join = |a: Span, b: Span| if b.0 < a.1 { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) };
    spans.into_iter().sorted_unstable().coalesce(join).collect()
}

/// One byte, because more would let the holder of a store find a deleted sentence by guessing.
pub fn compute_checksum(text: &str) -> u8 {
    xxh3_64(text.as_bytes()) as u8
}

#[cfg(test)]
mod tests {
    use jiyi_text::statements::extract_statements;
    use proptest::prelude::*;

    use super::*;

    fn create_turn(text: &str, quotes: &[(&str, &str)]) -> Record {
        let mut turn = Record { text: text.into(), ..Record::default() };
        quotes.iter().for_each(|(id, quote)| turn.add_quote(id, [*quote]));
        turn
    }

    #[test]
    fn a_redaction_cuts_whole_clauses_and_moves_the_other_spans() {
        let text = "I like tea. I like teaching. I like tea ceremonies, I like tea! 我喜欢茶道，我喜欢茶";
        let mut turn = create_turn(text, &[("a", "I like tea"), ("b", "I like teaching"), ("c", "我喜欢茶")]);
        turn.redact_excerpt("a");
        assert_eq!(turn.list_quoted_texts("b").collect_vec(), ["I like teaching"]);
        turn.redact_excerpt("c");
        assert_eq!(turn.text, "…. I like teaching. I like tea ceremonies, …! 我喜欢茶道，…");
    }

    #[test]
    fn a_redaction_clips_the_spans_that_overlap_it() {
        let mut turn =
            create_turn("one, two, three", &[("a", "two"), ("b", "one, two"), ("c", "two, three"), ("d", "two")]);
        turn.redact_excerpt("a");
        let quoted = ["b", "c", "d"].map(|id| turn.list_quoted_texts(id).join("|"));
        assert_eq!(quoted, ["one, ", ", three", ""]);
    }

    proptest! {
        #[test]
        fn every_statement_is_located(text in "(我喜欢|茶|I like|tea|3|好的|```|[ \u{3000}\r\n.,，。!！;*>-]){0,24}") {
            for statement in extract_statements(&text) {
                prop_assert!(!locate_clauses(&text, statement).is_empty(), "{statement:?} in {text:?}");
            }
        }
    }
}
