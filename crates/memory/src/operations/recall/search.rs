//! Recall: the best matches for a query, relevant or not.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::{Filter, Selection};
use crate::error::Result;
use crate::limits::{MAX_RECALL_HITS, MAX_TEXT_CHARS, check_limit, check_name, check_text};
use crate::operations::maintenance::model::require_model;
use crate::operations::recall::retrieval::Retrieval;
use crate::record::curve::Grade;
use crate::record::memory::Memory;
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::search::results::{ScoredDoc, SearchHit};
use crate::settings::ranking::{RankBy, Weights, list_relevance_signal_names};

const DEFAULT_LIMIT: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallRequest {
    pub query: String,
    /// Default 8.
    #[schema(minimum = 1, maximum = 200)]
    pub limit: Option<usize>,
    /// See this project's memories beside the global ones; `*` for every project's.
    pub scope: Option<String>,
    pub filter: Option<Filter>,
    /// The query's "now".
    pub at: Option<Time>,
    /// Reinforce nothing.
    #[serde(default)]
    pub peek: bool,
    /// Include superseded and merged memories.
    #[serde(default)]
    pub deep: bool,
    /// Others than the owner will read the answer, so leave out the sensitive zone and the vault.
    #[serde(default)]
    pub shared: bool,
    /// Show the parts of each score.
    #[serde(default)]
    pub explain: bool,
    /// Default: the `rank_by` setting.
    pub rank_by: Option<RankBy>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Recall {
    /// Best first.
    pub hits: Vec<Hit>,
    /// False when the answer came from keywords alone.
    pub semantic: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    #[serde(flatten)]
    pub memory: Memory,
    /// From 0 to 1. It orders one recall's hits, and says little across recalls.
    pub score: f32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explain: Option<Explanation>,
}

/// The parts of a score, which is `relevance` times the two factors.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    /// The sum of each signal's value times its weight.
    pub relevance: f32,
    /// The multiplier for the memory's decay.
    pub strength_factor: f32,
    /// The weight of its zone.
    pub zone_factor: f32,
    /// Cosine about the space's mean vector. Null if there is no vector to compare.
    pub similarity: Option<f32>,
    /// Empty unless ranked by `fused`.
    pub signals: Vec<SignalPart>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignalPart {
    pub name: String,
    pub value: f32,
    pub weight: f32,
}

impl RecallRequest {
    /// The checks that [`recall_memories`] makes, for callers that have work to do before it.
    pub fn check(&self) -> Result<()> {
        check_text("query", &self.query, MAX_TEXT_CHARS)?;
        self.limit.map_or(Ok(()), |limit| check_limit(limit, MAX_RECALL_HITS))?;
        self.scope.iter().try_for_each(|scope| check_name("scope", scope))?;
        self.filter.iter().try_for_each(|filter| filter.check().map_err(|error| error.prefix_field("filter")))
    }
}

pub fn recall_memories(runtime: &Runtime, caller: &Caller, request: &RecallRequest) -> Result<Recall> {
    request.check()?;
    let (settings, filter) = (runtime.settings(), request.filter.as_ref());
    // Naming a project in the filter is enough to see it.
    let scope = request.scope.as_deref().or(filter.and_then(|filter| filter.scope.as_deref()));
    let caller = &caller.narrow(scope, request.shared)?;
    let retrieval = Retrieval {
        query: &request.query,
        selection: Selection { filter, ..if request.deep { Selection::HISTORY } else { Selection::default() } },
        is_excluded: &|_| false,
        rank_by: request.rank_by.unwrap_or(settings.rank_by),
        limit: request.limit.unwrap_or(DEFAULT_LIMIT),
        now: request.at.unwrap_or_else(|| runtime.local_now()),
        review_grade: (!request.peek).then_some(Grade::Hard),
    };
    let Some(space) = runtime.find_space(caller.space())? else {
        let semantic = runtime.model.current().is_some() && retrieval.rank_by != RankBy::Keywords;
        return runtime.read(caller, retrieval.selection, |_| Ok(Recall { hits: Vec::new(), semantic }));
    };
    if retrieval.rank_by == RankBy::Vectors {
        require_model(runtime, caller)?;
    }
    retrieval.run(runtime, caller, &space, |results| {
        let hits = results.read_top_hits(retrieval.limit)?;
        // Recall returns its top hits even if they are irrelevant, so being a hit does not wake a memory.
        let is_reviewed =
            |hit: &&SearchHit| !request.peek && (!results.is_dormant(hit) || results.should_wake(hit, &hits));
        let reviewed =
            hits.iter().filter(is_reviewed).flat_map(|hit| [hit.scored.doc, hit.scored.ranked.doc]).collect();
        hits.iter().for_each(|hit| runtime.vault_accesses.record_access(caller, &hit.stored.record, None));
        let hits = hits.into_iter().map(|SearchHit { scored, stored }| Hit {
            memory: results.evidence.view.to_memory(stored),
            score: scored.score(),
            explain: request.explain.then(|| explain_score(scored, &settings.weights)),
        });
        Ok((Recall { hits: hits.collect(), semantic: results.evidence.query_vectors.is_some() }, reviewed))
    })
}

fn explain_score(
    &ScoredDoc { ref ranked, strength_factor, zone_factor, .. }: &ScoredDoc,
    weights: &Weights,
) -> Explanation {
    let parts = list_relevance_signal_names().zip(&ranked.signals).zip(&weights.relevance);
    let signals = parts.map(|((name, &value), &weight)| SignalPart { name, value, weight }).collect();
    Explanation { relevance: ranked.relevance, strength_factor, zone_factor, similarity: ranked.similarity, signals }
}
