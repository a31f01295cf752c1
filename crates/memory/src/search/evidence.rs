//! The keyword matches and vector similarities of one query, for any memory of the space.

use std::cell::RefCell;

use foldhash::HashMap;
use jiyi_embed::SimilarityBaseline;
use jiyi_index::{Direction, Doc, Field, Matches, Similarities, VectorIndex};
use jiyi_math::normalize;

use crate::catalog::speakers::Speaker;
use crate::catalog::view::View;
use crate::search::query::{Query, QueryTerms};

/// Two notes have an affinity of 1 from this similarity, in units of [`SimilarityBaseline::spread`].
const FULL_AFFINITY_SPREADS: f32 = 3.0;
/// Notes further apart than this have an affinity of 0, even if they are adjacent.
const MAX_NOTE_GAP_SECONDS: i64 = 86_400;

pub struct Evidence<'a> {
    pub view: &'a View<'a>,
    pub query: &'a Query,
    pub speakers: Vec<&'a Speaker>,
    pub major: KeywordMatches<'a>,
    pub minor: KeywordMatches<'a>,
    /// `None` with no model.
    pub query_vectors: Option<&'a QueryVectors<'a>>,
    /// The results of [`Self::get_similarity`].
    similarity_cache: RefCell<HashMap<Doc, Option<f32>>>,
}

pub struct KeywordMatches<'a> {
    pub terms: QueryTerms,
    pub matches: Matches<'a>,
}

pub struct QueryVectors<'a> {
    pub index: &'a VectorIndex,
    pub similarities: Similarities<'a>,
    pub baseline: &'a SimilarityBaseline,
    /// One for each part of the query, as in `part_directions`.
    pub part_vectors: &'a [Vec<f32>],
    pub part_directions: Vec<Direction>,
    /// The direction of the parts' weighted mean.
    pub mean_direction: Direction,
    /// The vector to search the index with for `mean_direction`.
    pub target: Vec<f32>,
}

impl<'a> Evidence<'a> {
    pub fn new(view: &'a View<'a>, query: &'a Query, query_vectors: Option<&'a QueryVectors<'a>>) -> Self {
        let (index, speakers) = (view.keywords(), query.find_named_speakers(view));
        let search_field = |field: &'a Field, terms: QueryTerms| KeywordMatches {
            matches: field.search(terms.weighted.iter().copied()),
            terms,
        };
        let major = search_field(&index.major, query.weigh_major_terms(&index.major, &speakers));
        Self {
            view,
            query,
            speakers,
            major,
            minor: search_field(&index.minor, query.weigh_minor_terms(&index.minor)),
            query_vectors,
            similarity_cache: RefCell::new(HashMap::with_capacity_and_hasher(256, Default::default())),
        }
    }

    pub fn get_similarity(&self, doc: Doc) -> Option<f32> {
        let query_vectors = self.query_vectors.as_ref()?;
        *self
            .similarity_cache
            .borrow_mut()
            .entry(doc)
            .or_insert_with(|| query_vectors.similarities.to_query(doc, &query_vectors.mean_direction))
    }

    /// Whether the query names the speaker of `doc` or, if `doc` has no speaker, one that its text mentions.
    pub fn is_by_named_speaker(&self, doc: Doc) -> bool {
        self.speakers.iter().any(|named| match &self.view.entry(doc).attributes.speaker {
            Some(speaker) => *speaker == named.name,
            None => named.terms.iter().any(|&term| self.view.keywords().major.has(doc, term)),
        })
    }

    pub fn is_turn(&self, doc: Doc) -> bool {
        self.view.entry(doc).attributes.session.is_some()
    }

    /// Returns how strongly two adjacent memories are related, from 0 to 1. It is 1 for turns of a session. For notes
    /// it depends on their similarity, because unrelated notes are often written consecutively.
    pub fn compute_affinity(&self, a: Doc, b: Doc) -> f32 {
        if self.is_turn(a) {
            return 1.0;
        }
        let gap = self.view.entry(a).attributes.at.as_second() - self.view.entry(b).attributes.at.as_second();
        let query_vectors = self.query_vectors.as_ref().filter(|_| gap.abs() <= MAX_NOTE_GAP_SECONDS);
        let affinity = query_vectors.and_then(|query_vectors| {
            Some(query_vectors.similarities.between(a, b)? / (FULL_AFFINITY_SPREADS * query_vectors.baseline.spread))
        });
        affinity.map_or(0.0, |affinity| affinity.clamp(0.0, 1.0))
    }

    /// Returns the preceding turn, if it contains a question.
    pub fn find_preceding_question(&self, doc: Doc) -> Option<Doc> {
        self.view
            .adjacency()
            .list_before(doc)
            .next()
            .filter(|&before| self.is_turn(doc) && self.view.entry(before).features.question_ratio > 0.0)
    }
}

impl<'a> QueryVectors<'a> {
    pub fn new(
        index: &'a VectorIndex,
        baseline: &'a SimilarityBaseline,
        query: &Query,
        part_vectors: &'a [Vec<f32>],
    ) -> Self {
        let mut mean_vector = vec![0.0; part_vectors[0].len()];
        for (part, vector) in query.parts.iter().zip(part_vectors) {
            mean_vector.iter_mut().zip(vector).for_each(|(sum, value)| *sum += part.weight * value);
        }
        let mean_vector = normalize(mean_vector);
        let similarities = index.similarities();
        let part_directions = part_vectors.iter().map(|vector| similarities.direction(vector)).collect();
        Self {
            index,
            baseline,
            part_vectors,
            part_directions,
            mean_direction: similarities.direction(&mean_vector),
            target: similarities.get_search_target(&mean_vector),
            similarities,
        }
    }
}

/// A candidate with its relevance.
pub struct RankedDoc {
    pub doc: Doc,
    pub relevance: f32,
    pub similarity: Option<f32>,
    /// In the order of the relevance weights. Empty for a baseline.
    pub signals: Vec<f32>,
}
