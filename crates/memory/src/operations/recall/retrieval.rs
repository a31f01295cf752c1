//! The steps that recall and context share: parse, embed, search, and review what was delivered.

use std::sync::Arc;

use itertools::Itertools;
use jiyi_embed::{JobPriority, Role};
use jiyi_index::Doc;

use crate::access::caller::Caller;
use crate::catalog::entry::CatalogEntry;
use crate::catalog::filter::Selection;
use crate::catalog::space::Space;
use crate::error::Result;
use crate::operations::recall::catch_up::embed_recent_records;
use crate::record::curve::Grade;
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::runtime::indexing::load_vectors;
use crate::runtime::model::Model;
use crate::runtime::reviews::Delivery;
use crate::search::pipeline::Search;
use crate::search::query::Query;
use crate::search::results::SearchResults;
use crate::settings::ranking::RankBy;

pub struct Retrieval<'a> {
    pub query: &'a str,
    pub selection: Selection<'a>,
    /// Excludes records in addition to those that the view hides.
    pub is_excluded: &'a (dyn Fn(&CatalogEntry) -> bool + Sync),
    pub rank_by: RankBy,
    pub limit: usize,
    pub now: Time,
    /// How delivery counts as a review. `None` for a peek.
    pub review_grade: Option<Grade>,
}

impl Retrieval<'_> {
    /// `deliver` builds the reply, and returns it with the records to review. A read-only caller reviews nothing.
    pub fn run<T>(
        &self,
        runtime: &Runtime,
        caller: &Caller,
        space: &Arc<Space>,
        deliver: impl FnOnce(&SearchResults) -> Result<(T, Vec<Doc>)>,
    ) -> Result<T> {
        runtime.monitor.record_activity();
        let (settings, model, now) = (runtime.settings(), runtime.model.current(), self.now.instant);
        let query = runtime.read_at(caller, self.selection, now, |view| {
            Ok(Query::parse(self.query, self.now.localize(&settings.time_zone).date(), view))
        })?;
        // The space is not locked while the model runs.
        let query_vectors = model.as_ref().filter(|_| self.rank_by != RankBy::Keywords).and_then(|model| {
            embed_query(runtime, space, model, &query)
                .inspect_err(|error| tracing::warn!("searching by keywords alone: {error}"))
                .ok()
        });
        runtime.read_at(caller, self.selection, now, |view| {
            let search = Search {
                view,
                settings: &settings,
                query_text: self.query,
                query: &query,
                embedder: model.as_ref().map(|model| &model.embedder),
                query_vectors: query_vectors.as_deref(),
                is_excluded: self.is_excluded,
                rank_by: self.rank_by,
                limit: self.limit,
            };
            let (reply, docs) = search.run(deliver)?;
            if let Some((grade, writer)) = self.review_grade.zip(caller.authorize().ok()) {
                let entries = docs.into_iter().unique().map(|doc| view.entry(doc));
                let due = entries
                    .filter(|entry| entry.curve.compute_review(now, grade, 1.0).is_some())
                    .map(|entry| entry.seq)
                    .collect_vec();
                if !due.is_empty() {
                    runtime.queues.reviews.push(&writer, Delivery { seqs: due, at: now, grade });
                }
            }
            Ok(reply)
        })
    }
}

fn embed_query(runtime: &Runtime, space: &Arc<Space>, model: &Model, query: &Query) -> Result<Vec<Vec<f32>>> {
    load_vectors(runtime, space)?;
    embed_recent_records(runtime, space, model)?;
    model.embed_pooled(&query.parts.iter().map(|part| &*part.text).collect_vec(), Role::Query, JobPriority::Interactive)
}
