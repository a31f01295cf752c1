//! Searching, and the facts block.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiyi_memory::access::caller::ALL_SCOPES;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::engine::Engine;
use jiyi_memory::operations::maintenance::model::count_missing_vectors;
use jiyi_memory::operations::maintenance::status::get_status;
use jiyi_memory::operations::prompt::facts::{Facts, FactsRequest};
use jiyi_memory::operations::recall::search::{Hit, RecallRequest};
use jiyi_memory::record::time::Time;
use jiyi_memory::runtime::model_slot::ModelState;

use crate::arguments::memories::{self, Recall};
use crate::config::Config;
use crate::connection::Connection;
use crate::local_time::resolve_time;
use crate::output::{self, escape_line, join_lines};
use crate::progress;
use crate::text_file::words_or_input;

/// With no service, a recall waits this long for earlier writes to be embedded, and then searches anyway.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(10);

pub fn print_facts(config: &Config, memories::Facts { budget, scope }: memories::Facts) -> Result<()> {
    let request = FactsRequest { budget, scope: scope.or_else(|| Some(ALL_SCOPES.into())), ..FactsRequest::default() };
    let facts: Facts = Connection::open(config)?.get("/v1/facts", &request)?;
    match facts.omitted {
        _ if config.json => {}
        0 if facts.ids.is_empty() => eprintln!("No facts yet. A memory with --key or --pin is one."),
        0 => {}
        omitted => eprintln!("{omitted} more did not fit; raise --budget."),
    }
    output::print(config, &facts, |facts| join_lines(facts.text.lines().map(escape_line)))
}

pub fn recall_memories(config: &Config, arguments: Recall) -> Result<()> {
    let Recall { query, limit, scope, at, peek, deep, explain, conditions } = arguments;
    let request = RecallRequest {
        query: words_or_input(&query)?,
        scope: scope.or_else(|| Some(ALL_SCOPES.into())),
        filter: Some(conditions.into_filter(None, config)?),
        limit,
        // The query's dates are read in the offset of `at`.
        at: resolve_time(at, config)?.or_else(|| {
            config
                .given
                .time_zone
                .as_ref()
                .map(|_| Time::from_clock_reading(config.clock.now(), &config.settings.time_zone))
        }),
        peek,
        deep,
        explain,
        rank_by: config.given.rank_by,
        ..RecallRequest::default()
    };
    request.check()?;
    let connection = Connection::open(config)?;
    if let Some(engine) = connection.engine() {
        prepare_search(engine, config)?;
    }
    let recall: jiyi_memory::operations::recall::search::Recall = connection.post("/v1/recall", &request)?;
    if !config.json {
        let model = (!recall.semantic).then(|| connection.get_status()).transpose()?.map(|status| status.model);
        if let Some(model) = model.filter(|model| model.state == ModelState::Loading) {
            eprintln!("Searched by keywords alone: {} is still loading.", model.name);
        }
        if recall.hits.is_empty() {
            eprintln!("Nothing found.");
        }
    }
    drop(connection);
    output::print(config, &recall, |recall| join_lines(recall.hits.iter().map(|hit| format_hit(config, hit))))
}

pub(super) fn prepare_search(engine: &Engine, config: &Config) -> Result<()> {
    let (runtime, caller) = (engine.runtime(), Authorized::owner(config.space.clone()));
    if get_status(runtime, &caller).memories == 0 {
        return Ok(());
    }
    engine.load_model();
    // Loads the space while the model loads.
    count_missing_vectors(runtime, &caller)?;
    let poll_status = || Ok(get_status(runtime, &caller));
    progress::watch(poll_status, |status| Ok(status.model.state != ModelState::Loading))?;
    let started = Instant::now();
    progress::watch(poll_status, |_| {
        Ok(count_missing_vectors(runtime, &caller)? == 0 || started.elapsed() > CATCH_UP_TIMEOUT)
    })?;
    match count_missing_vectors(runtime, &caller)? {
        0 => {}
        missing => tracing::warn!("{missing} memories are found by keyword only so far; `jiyi reindex` embeds them"),
    }
    Ok(())
}

fn format_hit(config: &Config, hit: &Hit) -> String {
    let mut text = format!("{:.2}  {}", hit.score, output::format_memory(config, &hit.memory));
    if let Some(explanation) = &hit.explain {
        let mut contributions: Vec<(f32, &str)> =
            explanation.signals.iter().map(|signal| (signal.value * signal.weight, &*signal.name)).collect();
        contributions.sort_by(|a, b| b.0.total_cmp(&a.0));
        text += &format!(
            "\n      relevance {:.3}, strength factor {:.3}, zone factor {:.3}",
            explanation.relevance, explanation.strength_factor, explanation.zone_factor
        );
        for (contribution, name) in contributions.into_iter().filter(|(contribution, _)| *contribution >= 0.0005) {
            text += &format!("\n      {contribution:.3} {name}");
        }
    }
    text
}
