//! Runs a parsed and embedded query against a view.

use jiyi_embed::Embedder;
use jiyi_index::Doc;

use crate::catalog::entry::CatalogEntry;
use crate::catalog::view::View;
use crate::error::Result;
use crate::search::baselines::rank_by_baseline;
use crate::search::evidence::{Evidence, QueryVectors};
use crate::search::gather::{Candidates, get_main_source_limit};
use crate::search::query::Query;
use crate::search::ranker::Ranker;
use crate::search::results::SearchResults;
use crate::settings::Settings;
use crate::settings::ranking::RankBy;

pub struct Search<'a> {
    pub view: &'a View<'a>,
    pub settings: &'a Settings,
    pub query_text: &'a str,
    pub query: &'a Query,
    /// The model in use, if there is one.
    pub embedder: Option<&'a Embedder>,
    /// One for each part of the query. `None` searches by keywords alone.
    pub query_vectors: Option<&'a [Vec<f32>]>,
    /// Excludes records in addition to those that the view hides.
    pub is_excluded: &'a (dyn Fn(&CatalogEntry) -> bool + Sync),
    pub rank_by: RankBy,
    pub limit: usize,
}

impl Search<'_> {
    pub fn run<T>(self, deliver: impl FnOnce(&SearchResults) -> Result<T>) -> Result<T> {
        let Self { view, settings, query, embedder, limit, .. } = self;
        let vectors = embedder.zip(self.query_vectors).and_then(|(embedder, vectors)| {
            let index = &view.find_vectors(&embedder.profile().fingerprint)?.index;
            (!index.is_empty() || view.record_count() == 0)
                .then(|| QueryVectors::new(index, &embedder.profile().baseline, query, vectors))
        });
        let vectors = vectors.as_ref();
        let is_included = |doc: Doc| !(self.is_excluded)(view.entry(doc));
        let is_candidate =
            |doc: Doc| view.resolve_hit(doc).is_some_and(|delivered| is_included(doc) && is_included(delivered));
        let (evidence, ranked) = if self.rank_by == RankBy::Fused {
            let gather_candidates = || {
                let mut ranker = Ranker::new(Evidence::new(view, query, vectors), &settings.weights);
                let candidates = Candidates::gather(&ranker.evidence, limit, &is_candidate);
                ranker.select_seeds(&candidates.docs).map(|_| (ranker, candidates))
            };
            let (nearest, gathered) = match vectors.zip(embedder) {
                Some((vectors, embedder)) => embedder.join(
                    || vectors.index.nearest(&vectors.target, get_main_source_limit(limit), is_candidate),
                    gather_candidates,
                ),
                None => (Vec::new(), gather_candidates()),
            };
            let (mut ranker, candidates) = gathered?;
            let ranked = ranker.rank(candidates.with_nearest(&ranker.evidence, &nearest))?;
            (ranker.evidence, ranked)
        } else {
            (
                Evidence::new(view, query, vectors),
                rank_by_baseline(self.rank_by, view, self.query_text, vectors, limit, &is_candidate),
            )
        };
        deliver(&SearchResults::new(ranked, &evidence, settings, embedder))
    }
}
