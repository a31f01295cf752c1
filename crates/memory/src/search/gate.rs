//! The relevance gate. The ranker's signals are scaled by the best candidate, so they cannot show that none is
//! relevant. The gate's signals depend only on the memory, the query and the size of the space, and not on strength.

use jiyi_index::{Doc, Field, TermSet};
use jiyi_text::content::is_common_term;
use jiyi_text::dates::DayRange;
use jiyi_text::terms::Term;
use strum::VariantArray;

use crate::search::evidence::{Evidence, KeywordMatches};
use crate::search::query::list_set_bits;
use crate::settings::ranking::GateSignal;

/// Added to the record count when computing rarity, because a small space cannot separate rare terms from common ones.
const PRIOR_MEMORY_COUNT: f32 = 200.0;
/// A memory this far below the best log-odds is rejected, even if it would pass alone.
const MAX_LOG_ODDS_GAP: f32 = 5.0;
/// A runner-up has at least this share of the best ranking score among the memories that passed.
const RUNNER_UP_SCORE_SHARE: f32 = 0.85;
/// A runner-up passes with log-odds down to this far below 0.
const RUNNER_UP_LOG_ODDS_MARGIN: f32 = 2.0;
/// Subtracted from the log-odds that a reply inherits from its question.
const REPLY_LOG_ODDS_PENALTY: f32 = 0.5;
const MAX_SPECIFIC_PERIOD_DAYS: i32 = 31;
/// A longer text is more likely to match by chance.
const SHORT_TEXT_TERM_COUNT: f32 = 24.0;
const COMMON_TERM_WEIGHT: f32 = 0.3;

pub struct Gate<'a> {
    evidence: &'a Evidence<'a>,
    weights: &'a [f32],
    major: Coverage<'a>,
    minor: Coverage<'a>,
}

pub struct Judgement {
    /// The log-odds that the memory is relevant.
    pub log_odds: f32,
    pub signals: [f32; GateSignal::VARIANTS.len()],
}

/// Measures how much of each query part a memory contains. A term of maximum rarity has the weight 1.
struct Coverage<'a> {
    keywords: &'a KeywordMatches<'a>,
    rarities: Vec<f32>,
    part_weights: Vec<f32>,
}

impl<'a> Gate<'a> {
    pub fn new(evidence: &'a Evidence, weights: &'a [f32]) -> Self {
        let (index, record_count) = (evidence.view.keywords(), evidence.view.record_count());
        Self {
            evidence,
            weights,
            major: Coverage::new(&evidence.major, &index.major, record_count),
            minor: Coverage::new(&evidence.minor, &index.minor, record_count),
        }
    }

    /// A reply inherits the judgement of the preceding question, less [`REPLY_LOG_ODDS_PENALTY`], if that is higher.
    pub fn judge_relevance(&self, doc: Doc) -> Judgement {
        let direct = self.judge_best_part(doc);
        let inherited = self.evidence.find_preceding_question(doc).map(|question| self.judge_best_part(question));
        let inherited =
            inherited.map(|inherited| Judgement { log_odds: inherited.log_odds - REPLY_LOG_ODDS_PENALTY, ..inherited });
        inherited.filter(|inherited| inherited.log_odds > direct.log_odds).unwrap_or(direct)
    }

    fn judge_best_part(&self, doc: Doc) -> Judgement {
        let judgements = (0..self.evidence.query.parts.len()).map(|part_index| {
            let signals = self.compute_signals(doc, part_index);
            Judgement {
                log_odds: signals.iter().zip(self.weights).map(|(value, weight)| value * weight).sum(),
                signals,
            }
        });
        judgements.max_by(|a, b| a.log_odds.total_cmp(&b.log_odds)).expect("a query has a part")
    }

    fn compute_signals(&self, doc: Doc, part_index: usize) -> [f32; GateSignal::VARIANTS.len()] {
        let Evidence { view, query, query_vectors, .. } = self.evidence;
        let closeness = query_vectors.as_ref().and_then(|query_vectors| {
            let vector = &query_vectors.part_vectors[part_index];
            query_vectors.similarities.closeness(doc, vector, query_vectors.baseline.usual_cosine(vector))
        });
        let speaker_weight = f32::from(self.evidence.is_by_named_speaker(doc)) * COMMON_TERM_WEIGHT;
        let ((shared, coverage), (shared_characters, characters)) =
            (self.major.compute_overlap(doc, part_index), self.minor.compute_overlap(doc, part_index));
        let matches_period = |period: &DayRange| {
            period.count() <= MAX_SPECIFIC_PERIOD_DAYS && view.dates().is_near_periods(doc, &[*period], 0)
        };
        let is_in_period = query.parts[part_index].is_question && query.periods.iter().any(matches_period);
        let length = (view.keywords().major.length(doc) / SHORT_TEXT_TERM_COUNT).max(1.0).ln();
        let size = (view.record_count() as f32).ln() / 5.0;
        let no_vector = f32::from(closeness.is_none());
        std::array::from_fn(|index| match GateSignal::VARIANTS[index] {
            GateSignal::Closeness => closeness.unwrap_or(0.0),
            GateSignal::Coverage => coverage,
            GateSignal::Shared => (shared + speaker_weight).ln_1p(),
            GateSignal::Characters => characters,
            GateSignal::SharedCharacters => shared_characters.ln_1p(),
            GateSignal::Period => f32::from(is_in_period) * shared.min(1.0),
            GateSignal::OnlyPeriod => f32::from(is_in_period && query.is_about_date),
            GateSignal::Length => length,
            GateSignal::Size => size,
            GateSignal::SizeCloseness => size * closeness.unwrap_or(0.0),
            GateSignal::Constant => 1.0,
            GateSignal::NoVector => no_vector,
            GateSignal::NoVectorCoverage => no_vector * coverage,
        })
    }
}

/// Returns whether each memory passes, given its log-odds and its ranking score.
pub fn find_passing(judged: &[(f32, f32)]) -> Vec<bool> {
    let threshold = judged.iter().map(|(log_odds, _)| log_odds - MAX_LOG_ODDS_GAP).fold(0.0, f32::max);
    let top_score =
        judged.iter().filter(|(log_odds, _)| *log_odds >= threshold).map(|(_, score)| *score).reduce(f32::max);
    let is_runner_up = |score: f32| top_score.is_some_and(|top_score| score >= RUNNER_UP_SCORE_SHARE * top_score);
    judged
        .iter()
        .map(|&(log_odds, score)| {
            log_odds >= threshold || (log_odds >= -RUNNER_UP_LOG_ODDS_MARGIN && is_runner_up(score))
        })
        .collect()
}

impl<'a> Coverage<'a> {
    fn new(keywords: &'a KeywordMatches, field: &Field, record_count: usize) -> Self {
        let smoothed_count = record_count as f32 + PRIOR_MEMORY_COUNT;
        let get_rarity = |term: &Term| {
            let rarity =
                (smoothed_count / (field.documents_with(*term).max(1) as f32 + 0.5)).ln() / (smoothed_count / 1.5).ln();
            if is_common_term(term) { COMMON_TERM_WEIGHT * rarity } else { rarity }
        };
        let terms = &keywords.terms;
        let rarities: Vec<f32> = terms.weighted.iter().map(|(term, _)| get_rarity(term)).collect();
        let sum_part_rarities = |(set, unindexed): (&TermSet, &Vec<Term>)| {
            list_set_bits(set & terms.strong_set).map(|bit| rarities[bit]).chain(unindexed.iter().map(get_rarity)).sum()
        };
        Self {
            part_weights: terms.part_sets.iter().zip(&terms.unindexed_by_part).map(sum_part_rarities).collect(),
            rarities,
            keywords,
        }
    }

    /// Returns the summed rarity of the terms that `doc` shares with the part, and its ratio to the part's total.
    fn compute_overlap(&self, doc: Doc, part_index: usize) -> (f32, f32) {
        let set = self.keywords.matches.get(doc).terms
            & self.keywords.terms.part_sets[part_index]
            & self.keywords.terms.strong_set;
        let shared = list_set_bits(set).fold(0.0, |sum, bit| sum + self.rarities[bit]);
        (shared, shared / (self.part_weights[part_index] + 0.5))
    }
}
