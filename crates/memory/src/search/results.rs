//! A finished ranking: one hit for each family of derived records, and which dormant memories wake.

use std::cell::OnceCell;

use foldhash::HashSet;
use jiyi_embed::Embedder;
use jiyi_index::Doc;

use crate::error::Result;
use crate::limits::MAX_REPLY_BYTES;
use crate::record::stored::{Record, StoredRecord};
use crate::search::evidence::{Evidence, RankedDoc};
use crate::search::gate::{Gate, Judgement};
use crate::search::links::{LinkCandidate, LinkDetector, Relation};
use crate::settings::Settings;

/// The gate's log-odds from which a match is strong.
pub const STRONG_MATCH_LOG_ODDS: f32 = 1.0;
/// An excerpt replaces its turn if it has this share of the turn's score.
const MIN_EXCERPT_SCORE_SHARE: f32 = 0.8;
/// A dormant memory may wake through a link to one of this many top hits.
const MAX_WAKING_HITS: usize = 3;

pub struct ScoredDoc {
    /// The record that matched.
    pub ranked: RankedDoc,
    /// The record that is delivered: the match itself, or its summary.
    pub doc: Doc,
    /// Multipliers of the relevance, for decay and for the zone.
    pub strength_factor: f32,
    pub zone_factor: f32,
}

pub struct SearchHit<'a> {
    pub scored: &'a ScoredDoc,
    pub stored: StoredRecord,
}

pub struct SearchResults<'a> {
    /// Best first.
    scored: Vec<ScoredDoc>,
    pub evidence: &'a Evidence<'a>,
    gate_weights: &'a [f32],
    embedder: Option<&'a Embedder>,
    gate: OnceCell<Gate<'a>>,
}

impl ScoredDoc {
    pub fn score(&self) -> f32 {
        self.ranked.relevance * self.strength_factor * self.zone_factor
    }
}

impl<'a> SearchResults<'a> {
    /// Strength lowers a score by at most the share `decay_weight`, so it reorders near ties and hides nothing.
    pub(super) fn new(
        ranked: Vec<RankedDoc>,
        evidence: &'a Evidence<'a>,
        settings: &'a Settings,
        embedder: Option<&'a Embedder>,
    ) -> Self {
        let view = evidence.view;
        let score_doc = |ranked: RankedDoc| {
            let entry = view.entry(ranked.doc);
            Some(ScoredDoc {
                doc: view.resolve_hit(ranked.doc)?,
                strength_factor: 1.0 - settings.decay_weight * (1.0 - entry.curve.compute_strength(view.now())),
                zone_factor: entry.attributes.zone.policy().weight,
                ranked,
            })
        };
        let get_recency =
            |scored: &ScoredDoc| (view.entry(scored.ranked.doc).attributes.at, view.entry(scored.ranked.doc).seq);
        let mut scored: Vec<ScoredDoc> = ranked.into_iter().filter_map(score_doc).collect();
        scored
            .sort_unstable_by(|a, b| b.score().total_cmp(&a.score()).then_with(|| get_recency(b).cmp(&get_recency(a))));
        Self { scored, evidence, gate_weights: &settings.weights.gate, embedder, gate: OnceCell::new() }
    }

    pub fn judge_relevance(&self, scored: &ScoredDoc) -> Judgement {
        self.gate.get_or_init(|| Gate::new(self.evidence, self.gate_weights)).judge_relevance(scored.ranked.doc)
    }

    /// A turn and its excerpts give one hit, unless several of the excerpts are relevant.
    pub fn read_top_hits(&self, limit: usize) -> Result<Vec<SearchHit<'_>>> {
        let (mut hits, mut seen, mut total_bytes) = (Vec::<SearchHit>::new(), HashSet::default(), 0);
        for scored in self.scored.iter().filter(|scored| seen.insert(scored.doc)) {
            if hits.len() == limit || total_bytes >= MAX_REPLY_BYTES {
                break;
            }
            let Some(stored) = self.evidence.view.read_doc(scored.doc)? else { continue };
            let record = &stored.record;
            let is_excerpt_of =
                |record: &Record, turn: &Record| record.excerpt().is_some() && record.is_derived_from(turn);
            let is_sibling = |other: &Record| {
                record
                    .excerpt()
                    .zip(other.excerpt())
                    .is_some_and(|(a, b)| !a.sources.is_empty() && a.sources.first() == b.sources.first())
            };
            let is_duplicate = hits.iter().map(|hit| &hit.stored.record).any(|other| {
                is_excerpt_of(record, other)
                    || is_excerpt_of(other, record)
                    || (is_sibling(other) && self.judge_relevance(scored).log_odds < 0.0)
            });
            if !is_duplicate && !self.has_better_excerpt(scored, record) {
                total_bytes += record.measure_bytes();
                self.evidence.view.caller().reserve_reply(record.measure_bytes())?;
                hits.push(SearchHit { scored, stored });
            }
        }
        Ok(hits)
    }

    pub fn is_dormant(&self, hit: &SearchHit) -> bool {
        let view = self.evidence.view;
        view.strength_context().is_faded(view.entry(hit.scored.doc).attributes.retention_key)
    }

    /// Whether a dormant memory matches strongly, or is linked to one of the first `hits` that does.
    pub fn should_wake(&self, hit: &SearchHit, hits: &[SearchHit]) -> bool {
        let is_strong = |hit: &SearchHit| self.judge_relevance(hit.scored).log_odds >= STRONG_MATCH_LOG_ODDS;
        let is_linked = |other: &SearchHit| {
            let [a, b] = [hit, other].map(|hit| LinkCandidate::new(hit.scored.doc, hit.stored.record.clone()));
            let link = LinkDetector::new(self.evidence.view, self.embedder).detect_link(&a, &b);
            link.is_some_and(|link| matches!(link.relation, Relation::Related | Relation::Causal))
        };
        is_strong(hit) || hits.iter().take(MAX_WAKING_HITS).any(|other| is_strong(other) && is_linked(other))
    }

    fn has_better_excerpt(&self, turn: &ScoredDoc, record: &Record) -> bool {
        let view = self.evidence.view;
        let derived: Vec<Doc> =
            record.quotes.iter().filter_map(|quote| view.find_doc_by_id(&quote.excerpt_id)).collect();
        let mut near_ties =
            self.scored.iter().take_while(|other| other.score() >= MIN_EXCERPT_SCORE_SHARE * turn.score());
        !derived.is_empty() && near_ties.any(|other| derived.contains(&other.doc))
    }
}
