//! Signals that compare a memory, or the turns around it, with the query.

use foldhash::HashMap;
use jiyi_index::{Doc, TermSet};
use jiyi_text::dates::DayRange;
use jiyi_text::features::TextFeatures;

use crate::search::evidence::{Evidence, KeywordMatches};
use crate::search::query::QueryTerms;
use crate::search::signals::scaling::{max_elementwise, scale_to_maximum};
use crate::settings::ranking::DirectSignal;

/// Scores are scaled so that the best is 1, unless the best match is poor. A similarity is poor below this many of the
/// model's spreads.
const GOOD_SIMILARITY_SPREADS: f32 = 2.0;
/// The same threshold for a query that names only a date.
const GOOD_DATE_SIMILARITY_SPREADS: f32 = 16.0;
/// A keyword match is poor if it has neither this share of the query's term weight nor [`GOOD_RARE_TERM_COUNT`] rare
/// terms.
const GOOD_TERM_COVERAGE: f32 = 0.5;
const GOOD_RARE_TERM_COUNT: f32 = 2.0;
/// The weight of a term that is matched in a neighbour, by distance.
const PRECEDING_WEIGHTS: [f32; 4] = [0.8, 0.7, 0.5, 0.4];
const FOLLOWING_WEIGHTS: [f32; 3] = [0.5, 0.5, 0.3];
const NEIGHBOUR_SIMILARITY_WEIGHT: f32 = 0.9;
/// A longer period is less specific, and its signals are discounted.
const MAX_SPECIFIC_PERIOD_DAYS: f32 = 45.0;
/// A date mention of up to this many days, such as "last week", fully matches each of its days.
const MAX_PRECISE_MENTION_DAYS: f32 = 7.0;
const PROXIMITY_DECAY_DAYS: f32 = 15.0;
const CONCISE_TERM_COUNT: f32 = 8.0;
const SUBSTANTIAL_TERM_COUNT: f32 = 50.0;
const LONG_TERM_COUNT: f32 = 500.0;
/// A note's value for the signals that separate informative turns from small talk. It is that of a good turn, because a
/// note is stored deliberately.
const NOTE_DEFAULT_VALUE: f32 = 0.7;
/// The `concise` value of every turn: about that of a text of typical turn length.
const TURN_CONCISENESS: f32 = 0.55;

/// The candidates, and the values that several signals share.
pub struct DirectSignalInput<'a> {
    pub evidence: &'a Evidence<'a>,
    docs: &'a [Doc],
    /// The similarity and the keyword score that are scaled to 1.
    similarity_scale: f32,
    keyword_scale: f32,
    semantic_scores: Vec<f32>,
    keyword_scores: Vec<f32>,
}

impl<'a> DirectSignalInput<'a> {
    pub fn new(evidence: &'a Evidence, docs: &'a [Doc]) -> Self {
        let mut input = Self {
            evidence,
            docs,
            similarity_scale: 0.0,
            keyword_scale: 0.0,
            semantic_scores: Vec::new(),
            keyword_scores: Vec::new(),
        };
        let similarities = docs.iter().filter_map(|&doc| evidence.get_similarity(doc));
        input.similarity_scale = similarities.fold(input.get_min_similarity_scale(), f32::max);
        input.keyword_scale = input.compute_keyword_scale(&evidence.major);
        input.keyword_scores = input.compute_keyword_scores(&evidence.major);
        input.semantic_scores = input.map_candidates(|doc| input.get_semantic_score(doc));
        input
    }

    /// Returns the value of `signal` for each candidate.
    pub fn compute_signal(&self, signal: DirectSignal) -> Vec<f32> {
        let evidence = self.evidence;
        match signal {
            DirectSignal::Meaning => self.semantic_scores.clone(),
            DirectSignal::MeaningOfPart => compute_meaning_of_part(self),
            DirectSignal::Words => self.keyword_scores.clone(),
            DirectSignal::WordsOfPart => compute_words_of_part(self),
            DirectSignal::Characters => self.compute_keyword_scores(&evidence.minor),
            DirectSignal::WordsNearby => compute_words_nearby(self),
            DirectSignal::MeaningNearby => compute_meaning_nearby(self),
            DirectSignal::WordsInSession => compute_words_in_session(self),
            DirectSignal::AnswersWords => {
                self.map_preceding_questions(|doc| evidence.major.matches.get(doc).score / self.keyword_scale)
            }
            DirectSignal::AnswersMeaning => self.map_preceding_questions(|doc| self.get_semantic_score(doc)),
            DirectSignal::Speaker => self.map_candidates(|doc| f32::from(evidence.is_by_named_speaker(doc))),
            DirectSignal::InPeriod => self.map_periods(|doc, period| compute_in_period(self, doc, period)),
            DirectSignal::NearPeriod => self.map_periods(|doc, period| compute_near_period(self, doc, period)),
            DirectSignal::TellsWhen => self
                .map_candidates(|doc| f32::from(evidence.query.asks_when && !self.get_features(doc).dates.is_empty())),
            DirectSignal::Concise => {
                self.map_notes(|length| 1.0 - length.max(CONCISE_TERM_COUNT).ln() / LONG_TERM_COUNT.ln())
            }
            DirectSignal::Substantial => {
                self.map_turns(|doc| self.count_terms(doc).ln_1p() / SUBSTANTIAL_TERM_COUNT.ln())
            }
            DirectSignal::Statement => self.map_turns(|doc| 1.0 - self.get_features(doc).question_ratio),
            DirectSignal::AboutSelf => self.map_turns(|doc| self.get_features(doc).first_person_ratio),
            DirectSignal::Dated => self.map_turns(|doc| f32::from(!self.get_features(doc).dates.is_empty())),
            DirectSignal::Opening => {
                self.map_turns(|doc| (-(evidence.view.adjacency().list_before(doc).take(8).count() as f32) / 3.0).exp())
            }
        }
    }

    fn map_candidates(&self, get_value: impl Fn(Doc) -> f32) -> Vec<f32> {
        self.docs.iter().map(|&doc| get_value(doc).clamp(0.0, 1.0)).collect()
    }

    /// Falls back to the keyword score for a memory with no vector, so that a pending embedding does not lower its
    /// rank.
    fn get_semantic_score(&self, doc: Doc) -> f32 {
        let get_keyword_score = || self.evidence.major.matches.get(doc).score / self.keyword_scale;
        self.evidence
            .get_similarity(doc)
            .map_or_else(get_keyword_score, |similarity| similarity / self.similarity_scale)
    }

    fn get_min_similarity_scale(&self) -> f32 {
        // The vector of a bare date is near every text with a date in it, whichever date that is.
        let spreads =
            if self.evidence.query.is_about_date { GOOD_DATE_SIMILARITY_SPREADS } else { GOOD_SIMILARITY_SPREADS };
        self.evidence.query_vectors.map_or(1.0, |query_vectors| spreads * query_vectors.baseline.spread)
    }

    fn compute_keyword_scores(&self, keywords: &KeywordMatches) -> Vec<f32> {
        let scale = self.compute_keyword_scale(keywords);
        self.map_candidates(|doc| keywords.matches.get(doc).score / scale)
    }

    /// Returns the score that is scaled to 1. The quality of the best match is computed from its terms, because the
    /// score is low for any long text.
    fn compute_keyword_scale(&self, keywords: &KeywordMatches) -> f32 {
        let matches = self.docs.iter().map(|&doc| keywords.matches.get(doc));
        let (score, weight) = matches.fold((0.0f32, 0.0f32), |max, found| {
            (max.0.max(found.score), max.1.max(keywords.terms.sum_weights(found.terms)))
        });
        (score / compute_match_quality(weight, &keywords.terms, keywords.terms.total_weight)).max(f32::EPSILON)
    }

    fn map_preceding_questions(&self, get_value: impl Fn(Doc) -> f32) -> Vec<f32> {
        self.map_candidates(|doc| self.evidence.find_preceding_question(doc).map_or(0.0, &get_value))
    }

    fn map_turns(&self, get_value: impl Fn(Doc) -> f32) -> Vec<f32> {
        self.map_candidates(|doc| if self.evidence.is_turn(doc) { get_value(doc) } else { NOTE_DEFAULT_VALUE })
    }

    fn map_notes(&self, get_value: impl Fn(f32) -> f32) -> Vec<f32> {
        self.map_candidates(|doc| {
            if self.evidence.is_turn(doc) { TURN_CONCISENESS } else { get_value(self.count_terms(doc)) }
        })
    }

    fn map_periods(&self, get_value: impl Fn(Doc, DayRange) -> f32) -> Vec<f32> {
        let get_specificity = |period: DayRange| (MAX_SPECIFIC_PERIOD_DAYS / period.count() as f32).sqrt().min(1.0);
        self.map_candidates(|doc| {
            self.evidence
                .query
                .periods
                .iter()
                .map(|&period| get_specificity(period) * get_value(doc, period))
                .fold(0.0, f32::max)
        })
    }

    fn get_features(&self, doc: Doc) -> &TextFeatures {
        &self.evidence.view.entry(doc).features
    }

    fn count_terms(&self, doc: Doc) -> f32 {
        self.evidence.view.keywords().major.length(doc)
    }
}

fn get_good_match_weight(terms: &QueryTerms, total_weight: f32) -> f32 {
    (GOOD_TERM_COVERAGE * total_weight).min(GOOD_RARE_TERM_COUNT * terms.max_rarity).max(f32::EPSILON)
}

fn compute_match_quality(matched_weight: f32, terms: &QueryTerms, total_weight: f32) -> f32 {
    (matched_weight / get_good_match_weight(terms, total_weight)).clamp(f32::EPSILON, 1.0)
}

/// Each part is scaled by its own best match, so that every part of a long query has top results.
fn compute_meaning_of_part(input: &DirectSignalInput) -> Vec<f32> {
    let Some(query_vectors) =
        input.evidence.query_vectors.as_ref().filter(|query_vectors| query_vectors.part_directions.len() > 1)
    else {
        return if input.evidence.query_vectors.is_some() {
            input.semantic_scores.clone()
        } else {
            compute_words_of_part(input)
        };
    };
    let score_part = |direction| {
        let get_part_similarity = |(&doc, semantic_score): (&Doc, &f32)| {
            query_vectors.similarities.to_query(doc, direction).unwrap_or(semantic_score * input.similarity_scale)
        };
        scale_to_maximum(
            input.docs.iter().zip(&input.semantic_scores).map(get_part_similarity).collect(),
            input.get_min_similarity_scale(),
        )
    };
    query_vectors.part_directions.iter().map(score_part).reduce(max_elementwise).unwrap_or_default()
}

fn compute_words_of_part(input: &DirectSignalInput) -> Vec<f32> {
    let KeywordMatches { terms, matches } = &input.evidence.major;
    if terms.part_sets.len() == 1 {
        return input.keyword_scores.clone();
    }
    let score_part = |(&set, &total_weight): (&TermSet, &f32)| {
        let weights: Vec<f32> = input.docs.iter().map(|&doc| terms.sum_weights(matches.get(doc).terms & set)).collect();
        let quality = compute_match_quality(weights.iter().copied().fold(0.0, f32::max), terms, total_weight);
        let field = &input.evidence.view.keywords().major;
        let scores = scale_to_maximum(
            input.docs.iter().zip(weights).map(|(&doc, weight)| weight * field.single_score(doc)).collect(),
            0.0,
        );
        scores.into_iter().map(|score| score * quality).collect()
    };
    terms.part_sets.iter().zip(&terms.part_weights).map(score_part).reduce(max_elementwise).unwrap_or_default()
}

/// The share of the query's terms in the memory and its neighbours together.
fn compute_words_nearby(input: &DirectSignalInput) -> Vec<f32> {
    let (KeywordMatches { terms, matches }, adjacency) = (&input.evidence.major, input.evidence.view.adjacency());
    let sum_covered_weight = |&doc: &Doc| {
        let mut seen = matches.get(doc).terms;
        let mut weight = terms.sum_weights(seen);
        for (neighbour, factor) in
            adjacency.list_before(doc).zip(PRECEDING_WEIGHTS).chain(adjacency.list_after(doc).zip(FOLLOWING_WEIGHTS))
        {
            let new = matches.get(neighbour).terms & !seen;
            if new != 0 {
                weight += factor * input.evidence.compute_affinity(doc, neighbour) * terms.sum_weights(new);
                seen |= new;
            }
        }
        weight
    };
    scale_to_maximum(
        input.docs.iter().map(sum_covered_weight).collect(),
        get_good_match_weight(terms, terms.total_weight),
    )
}

/// The query's term weight that the candidates of the same session, or for a note of the same day, cover together.
fn compute_words_in_session(input: &DirectSignalInput) -> Vec<f32> {
    let (KeywordMatches { terms, matches }, view) = (&input.evidence.major, input.evidence.view);
    let get_group_key =
        |doc: Doc| view.entry(doc).attributes.session.as_deref().ok_or_else(|| view.dates().get_day(doc));
    // For each group: the terms that at least one candidate has, and those that at least two have.
    let mut groups: HashMap<_, (TermSet, TermSet)> = HashMap::default();
    for &doc in input.docs {
        let ((once, twice), doc_terms) = (groups.entry(get_group_key(doc)).or_default(), matches.get(doc).terms);
        (*once, *twice) = (*once | doc_terms, *twice | (*once & doc_terms));
    }
    let sum_covered_weight = |&doc: &Doc| {
        let (once, twice) = groups[&get_group_key(doc)];
        terms.sum_weights(once) + terms.sum_weights(twice) / 2.0
    };
    scale_to_maximum(
        input.docs.iter().map(sum_covered_weight).collect(),
        get_good_match_weight(terms, terms.total_weight),
    )
}

fn compute_meaning_nearby(input: &DirectSignalInput) -> Vec<f32> {
    let (evidence, adjacency) = (input.evidence, input.evidence.view.adjacency());
    input.map_candidates(|doc| {
        let neighbours = adjacency
            .list_before(doc)
            .take(2)
            .chain(adjacency.list_after(doc).take(1))
            .filter(|_| evidence.is_turn(doc));
        neighbours
            .map(|neighbour| NEIGHBOUR_SIMILARITY_WEIGHT * input.get_semantic_score(neighbour).min(1.0))
            .fold(input.get_semantic_score(doc), f32::max)
    })
}

/// Scores whether `doc` is dated within `period`, or mentions a date range that overlaps it.
fn compute_in_period(input: &DirectSignalInput, doc: Doc, period: DayRange) -> f32 {
    let mention_scores =
        input.get_features(doc).dates.iter().map(|days| {
            (MAX_PRECISE_MENTION_DAYS * period.overlap(*days) as f32 / days.count() as f32).min(1.0).sqrt()
        });
    mention_scores.fold(f32::from(period.distance(input.evidence.view.dates().get_day(doc)) == 0), f32::max)
}

fn compute_near_period(input: &DirectSignalInput, doc: Doc, period: DayRange) -> f32 {
    let distance = period.distance(input.evidence.view.dates().get_day(doc));
    (-distance as f32 / PROXIMITY_DECAY_DAYS).exp().max(compute_in_period(input, doc, period))
}
