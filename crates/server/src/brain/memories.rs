//! The protocol's routes for memories.

use itertools::Itertools;
use jiyi_memory::access::caller::Caller;
use jiyi_memory::catalog::filter::Filter;
use jiyi_memory::error::Result;
use jiyi_memory::limits::MAX_PAGE_SIZE;
use jiyi_memory::operations::maintenance::model::{count_missing_vectors, require_model};
use jiyi_memory::operations::memories::forget::sleep_memory;
use jiyi_memory::operations::memories::read::{ListRequest, find_memory_by_number, get_memory, list_memories};
use jiyi_memory::operations::memories::stats::get_stats;
use jiyi_memory::operations::memories::write::write_memory;
use jiyi_memory::operations::prompt::context::{ContextRequest, build_context};
use jiyi_memory::operations::prompt::facts::{FactsRequest, build_facts};
use jiyi_memory::operations::recall::graph::{GraphRequest, build_link_graph};
use jiyi_memory::operations::recall::search::{Hit, RecallRequest, recall_memories};
use jiyi_memory::record::labels::{Kind, State};
use jiyi_memory::record::memory::Memory;
use jiyi_memory::runtime::Runtime;
use jiyi_memory::write::draft::Draft;
use jiyi_memory::write::remember::Outcome;
use jiyi_text::length::truncate_text;
use serde_json::{Map, Value, json};

use super::fields::Fields;
use super::replies::{
    UTC_OFFSET, count_days_since, format_block, format_timestamp, invalid_field_error, refuse_request,
    round_to_decimals,
};

const MIN_PINNED_IMPORTANCE: f64 = 0.9;
const DEFAULT_CONTEXT_BUDGET: usize = 1_200;
const MAX_NODES: usize = 800;
const MAX_NODE_TEXT_CHARS: usize = 2_000;

pub fn handle_write(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let (importance, source) = (fields.get_fraction("importance")?, fields.get_text(&["source"])?);
    let session = source.clone().filter(|source| source.starts_with("dsh:") && source != "dsh:manual");
    let draft = Draft {
        text: fields.get_text(&["text"])?.unwrap_or_default(),
        pinned: Some(fields.get_flag("pin")? || importance >= Some(MIN_PINNED_IMPORTANCE)),
        emotion: fields.get_fraction("emotion")?,
        personality: fields.get_fraction("personality")?,
        why: fields.get_text(&["why", "reason"])?,
        key: fields.get_text(&["fact_key", "factKey"])?,
        meta: source.map(|source| Map::from_iter([("source".into(), source.into())])),
        kind: session.as_ref().map(|_| Kind::Episodic),
        importance,
        session,
        ..Draft::default()
    };
    if draft.text.is_empty() {
        return refuse_request("text is blank");
    }
    let written = write_memory(runtime, &caller.authorize()?, draft)?;
    if written.outcome == Outcome::Repeated {
        return Ok(json!({"id": written.memory.number, "dedup": true, "superseded": []}));
    }
    let superseded: Vec<u64> = written
        .supersedes
        .iter()
        .map(|id| get_memory(runtime, caller, id).map(|memory| memory.number))
        .try_collect()?;
    Ok(json!({"id": written.memory.number, "superseded": superseded}))
}

pub fn handle_recall(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let Some(query) = fields.get_text(&["query"])? else { return refuse_request("query is blank") };
    let (limit, deep) = (Some(fields.get_count("k", 3, 1..=10)?), fields.get_flag("deep")?);
    // The plugin would show a tainted hit to the model with no warning.
    let filter = Some(Filter { tainted: Some(false), ..Filter::default() });
    let found = recall_memories(
        runtime,
        caller,
        &RecallRequest { query, limit, deep, filter, explain: true, ..RecallRequest::default() },
    )?;
    let format_hit = |Hit { memory, score, explain }: &Hit| {
        let cosine = explain.as_ref().and_then(|explanation| explanation.similarity);
        let successor = memory.superseded_by.as_ref().and_then(|id| get_memory(runtime, caller, id).ok());
        json!({
            "id": memory.number, "text": memory.text, "score": round_to_decimals(*score, 4),
            "sim": round_to_decimals(explain.as_ref().map_or(0.0, |explanation| explanation.relevance), 4),
            "cos": cosine.map(|cosine| round_to_decimals(cosine.max(0.0), 4)), "via": if cosine.is_some() { "both" } else { "gram" },
            "importance": compute_decayed_importance(memory), "personality": memory.personality,
            "why": memory.why.as_deref().unwrap_or_default(), "fact_key": memory.key.as_deref().unwrap_or_default(),
            "age_days": round_to_decimals(count_days_since(memory.at.instant, runtime.now()), 2),
            "superseded": memory.state == State::Superseded, "superseded_by": successor.map(|successor| successor.number),
        })
    };
    Ok(json!({"hits": found.hits.iter().map(format_hit).collect_vec()}))
}

pub fn handle_context(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let Some(query) = fields.get_text(&["query"])? else { return Ok(json!({"block": "", "count": 0})) };
    let (limit, budget) =
        (fields.get_count("k", 3, 1..=8)?, fields.get_count("max_chars", DEFAULT_CONTEXT_BUDGET, 200..=2_000)?);
    let context = build_context(
        runtime,
        caller,
        &ContextRequest { query, limit: Some(limit), budget: Some(budget), ..ContextRequest::default() },
    )?;
    let mut reply = format_block(&context.text, context.ids.len());
    reply["max_chars"] = budget.into();
    Ok(reply)
}

pub fn handle_facts(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let budget = fields.get_count("max_chars", 900, 200..=4_000).unwrap_or(900);
    let facts = build_facts(runtime, caller, &FactsRequest { budget: Some(budget), ..FactsRequest::default() })?;
    Ok(format_block(&facts.text, facts.ids.len()))
}

/// The protocol's delete is reversible in the database, so it maps to sleep.
pub fn handle_delete(runtime: &Runtime, caller: &Caller, fields: &Fields) -> Result<Value> {
    let numbers: Vec<u64> = fields
        .get_texts("ids")?
        .iter()
        .map(|id| id.parse().map_err(|_| invalid_field_error("ids", "must be whole numbers")))
        .try_collect()?;
    let key = fields.get_text(&["fact_key"])?;
    if numbers.is_empty() && key.is_none() {
        return refuse_request("give ids or fact_key");
    }
    let find_id = |number| Ok(find_memory_by_number(runtime, caller, number)?.map(|memory| memory.id));
    let mut ids = numbers.into_iter().map(find_id).flatten_ok().collect::<Result<Vec<String>>>()?;
    for state in [State::Active, State::Superseded, State::Asleep].into_iter().filter(|_| key.is_some()) {
        let filter = Filter { key: key.clone(), state: Some(state), ..Filter::default() };
        let page = list_memories(runtime, caller, &ListRequest { filter, limit: Some(MAX_PAGE_SIZE), cursor: None })?;
        ids.extend(page.memories.into_iter().map(|memory| memory.id));
    }
    ids.iter().try_for_each(|id| sleep_memory(runtime, &caller.authorize()?, id).map(drop))?;
    Ok(json!({"changed": ids.len()}))
}

/// Strength is computed on read, so there is never anything to change.
pub fn handle_decay(runtime: &Runtime, caller: &Caller, _: &Fields) -> Result<Value> {
    let (date, dormant_count) =
        (UTC_OFFSET.to_datetime(runtime.now()).date(), get_stats(runtime, caller)?.states[&State::Dormant]);
    Ok(json!({"date": date, "skipped": false, "changed": 0, "frozen": dormant_count}))
}

/// Changes nothing: inferred values are updated at each edit, and explicit ones are never overwritten.
pub fn handle_recompute(_: &Runtime, _: &Caller, fields: &Fields) -> Result<Value> {
    let requested = fields.get_texts("fields")?;
    let supported = ["personality", "emotion"]
        .into_iter()
        .filter(|name| requested.is_empty() || requested.iter().any(|field| field == name))
        .collect_vec();
    if supported.is_empty() {
        refuse_request("fields must name personality or emotion")
    } else {
        Ok(json!({"changed": 0, "fields": supported}))
    }
}

/// Only reports, because missing vectors are computed in the background.
pub fn handle_reindex(runtime: &Runtime, caller: &Caller, _: &Fields) -> Result<Value> {
    let missing = count_missing_vectors(runtime, caller)?;
    Ok(match require_model(runtime, caller) {
        Ok(_) => json!({"embedded": 0, "remaining": missing, "total_missing": missing}),
        Err(error) => json!({"error": error.to_string(), "embedded": 0, "remaining": missing}),
    })
}

pub fn handle_stats(runtime: &Runtime, caller: &Caller, _: &Fields) -> Result<Value> {
    let (stats, is_embedding) = (get_stats(runtime, caller)?, require_model(runtime, caller).is_ok());
    let (dormant, midnight) =
        (stats.states[&State::Dormant], UTC_OFFSET.to_timestamp(UTC_OFFSET.to_datetime(runtime.now()).start_of_day()));
    Ok(json!({
        "total": stats.memories - stats.states[&State::Asleep], "pinned": stats.pinned, "cold": dormant, "frozen": dormant,
        "avg_importance": stats.mean_importance, "with_fact_key": stats.keyed, "with_why": stats.with_why,
        "superseded": stats.states[&State::Superseded], "last_decay": midnight.map(format_timestamp).unwrap_or_default(),
        "vectors": if is_embedding { stats.memories.saturating_sub(count_missing_vectors(runtime, caller)? as u64) } else { 0 },
        "inject_cap": DEFAULT_CONTEXT_BUDGET, "freeze_below": round_to_decimals(runtime.settings().forgetting.dormant_below, 4),
        "embed_enabled": is_embedding, "embed_url": "", "db": "", "decay_model": "fsrs-5",
    }))
}

pub fn handle_graph(runtime: &Runtime, caller: &Caller, _: &Fields) -> Result<Value> {
    let request = GraphRequest { limit: Some(MAX_NODES), deep: Some(true), links: Some(false), scope: None };
    let format_node = |memory: Memory| {
        let letters = memory.text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).take(200).collect_vec();
        json!({
            "id": memory.number, "text": truncate_text(&memory.text, MAX_NODE_TEXT_CHARS), "source": memory.meta.get_field("source").as_ref().and_then(Value::as_str).unwrap_or_default(),
            "grams": letters.windows(2).map(String::from_iter).sorted().dedup().join(" "),
            "importance": compute_decayed_importance(&memory), "base_importance": memory.importance,
            "personality": memory.personality, "emotion": memory.emotion, "r": round_to_decimals(memory.strength, 4),
            "days": round_to_decimals(count_days_since(memory.at.instant, runtime.now()), 2), "s_days": round_to_decimals(memory.stability, 2), "d": round_to_decimals(memory.difficulty, 2),
            "access": memory.recalls, "pinned": u8::from(memory.pinned), "frozen": memory.state == State::Dormant,
        })
    };
    let nodes = build_link_graph(runtime, caller, &request)?
        .nodes
        .iter()
        .filter_map(|node| get_memory(runtime, caller, &node.id).ok().filter(|memory| !memory.tainted))
        .map(format_node)
        .collect_vec();
    Ok(
        json!({"total": nodes.len(), "nodes": nodes, "inject_cap": DEFAULT_CONTEXT_BUDGET, "pinned_line": 0.7, "floor": 0.05, "generated_at": format_timestamp(runtime.now())}),
    )
}

fn compute_decayed_importance(memory: &Memory) -> f64 {
    round_to_decimals((memory.importance * f64::from(memory.strength)).clamp(0.05, 0.999), 4)
}
