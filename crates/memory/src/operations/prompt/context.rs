//! The context block for a message: the top search hits that pass the relevance gate.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use jiyi_index::Doc;
use jiyi_text::content::is_small_talk;
use jiyi_text::fold::fold;
use jiyi_text::words::Words;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_EXCLUDED_IDS, MAX_TEXT_CHARS, check_budget, check_count, check_limit, check_name, check_text};
use crate::operations::prompt::facts_snapshot::{find_corrections, record_delivered_corrections};
use crate::operations::recall::retrieval::Retrieval;
use crate::prompt::block::ContextBlock;
use crate::record::curve::Grade;
use crate::record::lifecycle::Seq;
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::search::gate::{Judgement, find_passing};
use crate::search::results::{STRONG_MATCH_LOG_ODDS, SearchResults};
use crate::settings::ranking::{GateSignal, RankBy, list_signal_names};

const DEFAULT_BUDGET: usize = 1_200;
/// This many top hits are judged for relevance.
const MAX_JUDGED_HITS: usize = 24;
const MAX_LINES: usize = 8;
/// Dormant memories that enter through a link alone.
const MAX_LINKED_LINES: usize = 2;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextRequest {
    /// The user's message.
    pub query: String,
    /// The most characters in `text`. Default 1200.
    pub budget: Option<usize>,
    /// The most memories in `text`. Default and at most 8.
    pub limit: Option<usize>,
    /// See this project's memories beside the global ones; `*` for every project's.
    pub scope: Option<String>,
    /// The conversation that the prompt belongs to. Its own turns are left out.
    pub session: Option<String>,
    /// Ids to leave out, such as those already in the prompt.
    pub exclude: Option<Vec<String>>,
    /// The query's "now".
    pub at: Option<Time>,
    /// Reinforce nothing.
    #[serde(default)]
    pub peek: bool,
    /// Others than the owner will read the answer, so leave out the sensitive zone.
    #[serde(default)]
    pub shared: bool,
    /// Show the gate's verdict on each memory that was considered.
    #[serde(default)]
    pub explain: bool,
}

/// Both fields are empty when nothing is relevant.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Context {
    /// To be added to the prompt as it is.
    pub text: String,
    /// Of the memories in `text`, in order.
    pub ids: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explain: Vec<Verdict>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: String,
    /// The log-odds that it is relevant. The gate opens at 0.
    pub evidence: f32,
    pub signals: BTreeMap<String, f32>,
}

impl ContextRequest {
    /// The checks that [`build_context`] makes, for callers that have work to do before it.
    pub fn check(&self) -> Result<()> {
        check_text("query", &self.query, MAX_TEXT_CHARS)?;
        self.scope.iter().try_for_each(|scope| check_name("scope", scope))?;
        self.session.iter().try_for_each(|session| check_name("session", session))?;
        check_count("exclude", self.exclude.as_ref().map_or(0, Vec::len), MAX_EXCLUDED_IDS)?;
        self.limit.map_or(Ok(()), |limit| check_limit(limit, MAX_LINES))?;
        check_budget(self.budget)
    }
}

pub fn build_context(runtime: &Runtime, caller: &Caller, request: &ContextRequest) -> Result<Context> {
    request.check()?;
    let caller = &caller.narrow(request.scope.as_deref(), request.shared)?;
    let Some(space) = runtime.find_space(caller.space())? else { return Ok(Context::default()) };
    let (mut block, mut context) = (
        ContextBlock::new(request.budget.unwrap_or(DEFAULT_BUDGET), runtime.settings().time_zone.clone()),
        Context::default(),
    );
    let session = request.session.as_deref();

    let (corrections, excluded) = runtime.read(caller, Selection::PROMPT, |view| {
        // The session's facts block is frozen, so this is its only way to learn of a change.
        let mut corrections = session.map_or(Ok(Vec::new()), |session| find_corrections(view, session))?;
        corrections.retain(|fact| block.add_correction(&fact.record));
        let excluded = request.exclude.iter().flatten().filter_map(|id| view.find_seq(id));
        let excluded: HashSet<Seq> = excluded.chain(corrections.iter().map(|fact| fact.seq)).collect();
        Ok((corrections, excluded))
    })?;
    context.ids.extend(corrections.iter().map(|fact| fact.record.id.clone()));

    if !is_small_talk(&fold(&request.query)) {
        let retrieval = Retrieval {
            query: &request.query,
            selection: Selection::PROMPT,
            is_excluded: &|entry| {
                excluded.contains(&entry.seq) || session.is_some_and(|session| entry.attributes.is_turn_of(session))
            },
            rank_by: if runtime.settings().rank_by == RankBy::Rrf { RankBy::Rrf } else { RankBy::Fused },
            limit: MAX_JUDGED_HITS,
            now: request.at.unwrap_or_else(|| runtime.local_now()),
            review_grade: (!request.peek).then_some(Grade::Good),
        };
        retrieval.run(runtime, caller, &space, |results| {
            Ok(((), add_relevant_hits(results, request, &mut block, &mut context)?))
        })?;
    }
    if let Some((session, writer)) = session.filter(|_| !request.peek).zip(caller.authorize().ok()) {
        record_delivered_corrections(runtime, &writer, session, &corrections)?;
    }
    Ok(Context { text: block.finish(), ..context })
}

/// Returns the records to review.
fn add_relevant_hits(
    results: &SearchResults,
    request: &ContextRequest,
    block: &mut ContextBlock,
    context: &mut Context,
) -> Result<Vec<Doc>> {
    let hits = results.read_top_hits(MAX_JUDGED_HITS)?;
    let judgements: Vec<Judgement> = hits.iter().map(|hit| results.judge_relevance(hit.scored)).collect();
    let scores = hits.iter().map(|hit| hit.scored.ranked.relevance);
    let passing = find_passing(&judgements.iter().map(|judgement| judgement.log_odds).zip(scores).collect_vec());
    let (mut docs, mut added, mut linked_count) = (Vec::new(), Vec::<Words>::new(), 0);
    for ((hit, judgement), passes) in hits.iter().zip(judgements).zip(passing) {
        let record = &hit.stored.record;
        if request.explain {
            let signals = list_signal_names::<GateSignal>().zip(judgement.signals).collect();
            context.explain.push(Verdict { id: record.id.clone(), evidence: judgement.log_odds, signals });
        }
        let is_relevant = match results.is_dormant(hit) {
            _ if added.len() == request.limit.unwrap_or(MAX_LINES) => false,
            true => (passes || linked_count < MAX_LINKED_LINES) && results.should_wake(hit, &hits),
            // Most turns are not useful in a prompt, so a turn must be a strong match.
            false => passes && (record.origin.is_none() || judgement.log_odds >= STRONG_MATCH_LOG_ODDS),
        };
        let Some(words) = is_relevant.then(|| record.to_words()) else { continue };
        // Two long texts may differ only after their compared prefixes.
        let is_whole = record.get_text_prefix().len() == record.text.len();
        let is_new = !is_small_talk(&fold(record.get_text_prefix()))
            && !(is_whole && added.iter().any(|earlier| earlier.restates(&words)));
        if is_new && block.add_memory(record, &results.evidence.major.terms.weighted) {
            linked_count += usize::from(!passes);
            added.push(words);
            context.ids.push(record.id.clone());
            docs.extend([hit.scored.doc, hit.scored.ranked.doc]);
        }
    }
    Ok(docs)
}
