//! Candidate generation: selects the memories that the ranker scores.

use foldhash::HashSet;
use jiyi_index::Doc;
use jiyi_text::dates::Day;

use crate::search::evidence::Evidence;

/// Candidates from each main source, unless the query's `limit` is greater.
const MAIN_SOURCE_LIMIT: usize = 40;
/// Candidates from each secondary source.
const SECONDARY_LIMIT: usize = 16;
/// Widens a period, because an event is often recorded a few days after it happened.
const DATE_MARGIN_DAYS: Day = 3;
/// A period with more memories than this uses a filtered vector search; a smaller one is scanned.
const MAX_SCANNED_DOCS: usize = 4_000;

/// Distinct visible memories, in insertion order.
pub struct Candidates<'a> {
    pub docs: Vec<Doc>,
    seen: HashSet<Doc>,
    pub visible: &'a (dyn Fn(Doc) -> bool + Sync),
}

pub fn get_main_source_limit(limit: usize) -> usize {
    limit.max(MAIN_SOURCE_LIMIT)
}

impl<'a> Candidates<'a> {
    /// Collects the candidates that need no search of the whole vector index. [`Self::with_nearest`] adds the rest.
    pub fn gather(evidence: &Evidence, limit: usize, visible: &'a (dyn Fn(Doc) -> bool + Sync)) -> Self {
        let mut candidates = Self { docs: Vec::new(), seen: HashSet::default(), visible };
        let by_words = evidence.major.matches.best(get_main_source_limit(limit), visible);
        let by_characters = evidence
            .minor
            .matches
            .best(get_main_source_limit(limit).saturating_sub(by_words.len()).max(SECONDARY_LIMIT), visible);
        candidates.add_with_replies(evidence, &by_words);
        candidates.add(by_characters);
        candidates.add_by_parts(evidence);
        candidates.add_by_speaker(evidence);
        candidates.add_by_date(evidence);
        candidates
    }

    pub fn with_nearest(mut self, evidence: &Evidence, nearest: &[Doc]) -> Self {
        self.add_with_replies(evidence, nearest);
        self
    }

    fn add_with_replies(&mut self, evidence: &Evidence, ranked_docs: &[Doc]) {
        let turns = ranked_docs.iter().take(SECONDARY_LIMIT).filter(|&&doc| evidence.is_turn(doc));
        self.add(
            ranked_docs.iter().copied().chain(turns.flat_map(|&doc| evidence.view.adjacency().list_after(doc).take(2))),
        );
    }

    pub fn add(&mut self, docs: impl IntoIterator<Item = Doc>) {
        self.docs.extend(docs.into_iter().filter(|&doc| self.seen.insert(doc) && (self.visible)(doc)));
    }

    /// Searches for each query part separately, because the other parts' matches can outrank its own.
    fn add_by_parts(&mut self, evidence: &Evidence) {
        let (visible, keywords) = (self.visible, &evidence.major);
        for (part_index, part) in evidence.query.parts.iter().enumerate().filter(|_| evidence.query.parts.len() > 1) {
            self.add(keywords.matches.best(SECONDARY_LIMIT / 2, |doc| {
                keywords.matches.get(doc).terms & keywords.terms.part_sets[part_index] != 0 && visible(doc)
            }));
            if let Some(query_vectors) = evidence.query_vectors.as_ref().filter(|_| part.is_primary()) {
                self.add(query_vectors.index.nearest(
                    &query_vectors.similarities.get_search_target(&query_vectors.part_vectors[part_index]),
                    SECONDARY_LIMIT / 2,
                    visible,
                ));
            }
        }
    }

    fn add_by_speaker(&mut self, evidence: &Evidence) {
        let visible = self.visible;
        if !evidence.speakers.is_empty() {
            self.add(
                evidence.major.matches.best(SECONDARY_LIMIT, |doc| evidence.is_by_named_speaker(doc) && visible(doc)),
            );
        }
    }

    fn add_by_date(&mut self, evidence: &Evidence) {
        let (dates, periods, visible) = (evidence.view.dates(), &evidence.query.periods, self.visible);
        if periods.is_empty() {
            return;
        }
        let is_in_range = |doc: Doc| dates.is_near_periods(doc, periods, DATE_MARGIN_DAYS) && visible(doc);
        let docs_in_range: Vec<Doc> = dates
            .list_near_periods(periods, DATE_MARGIN_DAYS)
            .filter(|&doc| visible(doc))
            .take(MAX_SCANNED_DOCS + 1)
            .collect();
        self.add(evidence.major.matches.best(MAIN_SOURCE_LIMIT, is_in_range));
        match &evidence.query_vectors {
            Some(query_vectors) if docs_in_range.len() > MAX_SCANNED_DOCS => {
                self.add(query_vectors.index.nearest(&query_vectors.target, MAIN_SOURCE_LIMIT, is_in_range))
            }
            Some(query_vectors) => {
                self.add(query_vectors.index.nearest_among(&query_vectors.target, MAIN_SOURCE_LIMIT, &docs_in_range))
            }
            None => {}
        }
        // A query such as "What did I do on Friday?" can match only by date.
        let is_in_period = |doc: &Doc| periods.iter().any(|period| period.distance(dates.get_day(*doc)) == 0);
        self.add(docs_in_range.iter().copied().filter(is_in_period).take(SECONDARY_LIMIT));
        self.add(
            docs_in_range
                .into_iter()
                .filter(|doc| !evidence.view.entry(*doc).features.dates.is_empty())
                .take(SECONDARY_LIMIT / 2),
        );
    }
}
