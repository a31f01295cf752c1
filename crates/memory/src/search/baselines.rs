//! The baselines that the ranker is measured against: BM25, vector similarity, and their reciprocal rank fusion.

use foldhash::HashMap;
use jiyi_index::{Doc, Field, Matches};
use jiyi_text::fold::fold;
use jiyi_text::terms::{Term, analyse};

use crate::catalog::view::View;
use crate::search::evidence::{QueryVectors, RankedDoc};
use crate::settings::ranking::RankBy;

/// The number of results in each ranking, unless `limit` is greater.
const MIN_DEPTH: usize = 100;
/// The constant `k` of reciprocal rank fusion.
const RRF_K: f32 = 60.0;
/// The weight of the minor field's BM25 score, relative to the major field's.
const MINOR_WEIGHT: f32 = 0.25;

pub fn rank_by_baseline(
    rank_by: RankBy,
    view: &View,
    query: &str,
    query_vectors: Option<&QueryVectors>,
    limit: usize,
    visible: &dyn Fn(Doc) -> bool,
) -> Vec<RankedDoc> {
    let depth = limit.max(MIN_DEPTH);
    let get_similarity = |doc: Doc| {
        query_vectors.and_then(|query_vectors| query_vectors.similarities.to_query(doc, &query_vectors.mean_direction))
    };
    let by_keywords = || rank_by_keywords(view, query, depth, visible);
    let by_vectors = || {
        let nearest = query_vectors
            .into_iter()
            .flat_map(|query_vectors| query_vectors.index.nearest(&query_vectors.target, depth, visible));
        sort_by_score(nearest.map(|doc| (doc, (1.0 + get_similarity(doc).unwrap_or(0.0)) / 2.0)))
    };
    let scored = match rank_by {
        RankBy::Keywords => by_keywords(),
        RankBy::Vectors => by_vectors(),
        RankBy::Rrf | RankBy::Fused => {
            let mut fused: HashMap<Doc, f32> = HashMap::default();
            for (rank, (doc, _)) in [by_keywords(), by_vectors()].into_iter().flat_map(|ranking| (1u16..).zip(ranking))
            {
                *fused.entry(doc).or_default() += (RRF_K + 1.0) / 2.0 / (RRF_K + f32::from(rank));
            }
            fused.into_iter().collect()
        }
    };
    scored
        .into_iter()
        .map(|(doc, relevance)| RankedDoc { doc, relevance, similarity: get_similarity(doc), signals: Vec::new() })
        .collect()
}

fn rank_by_keywords(view: &View, query: &str, depth: usize, visible: &dyn Fn(Doc) -> bool) -> Vec<(Doc, f32)> {
    fn search_field(field: &Field, mut terms: Vec<Term>) -> Matches<'_> {
        terms.sort_unstable();
        terms.dedup();
        field.search(terms.into_iter().map(|term| (term, field.rarity(term))))
    }
    let terms = analyse(&fold(query));
    let (major, minor) =
        (search_field(&view.keywords().major, terms.major), search_field(&view.keywords().minor, terms.minor));
    let docs = major.best(depth, visible).into_iter().chain(minor.best(depth, visible));
    let mut scored = sort_by_score(docs.map(|doc| (doc, major.get(doc).score + MINOR_WEIGHT * minor.get(doc).score)));
    let max_score = scored.first().map_or(1.0, |best| best.1);
    scored.iter_mut().for_each(|(_, score)| *score /= max_score);
    scored.truncate(depth);
    scored
}

/// Sorts by descending score, and removes duplicates.
fn sort_by_score(scored: impl Iterator<Item = (Doc, f32)>) -> Vec<(Doc, f32)> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    scored.dedup_by_key(|(doc, _)| *doc);
    scored
}
