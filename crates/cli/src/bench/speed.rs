//! `jiyi bench speed`: the cost of embedding, writing and recall at given sizes, in process.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiyi_embed::{Embedder, JobPriority, Role};
use jiyi_index::{Doc, VectorIndex};
use jiyi_memory::access::caller::Caller;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::operations::maintenance::model::require_model;
use jiyi_memory::operations::memories::write::write_memory;
use jiyi_memory::operations::recall::search::{RecallRequest, recall_memories};
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::write::draft::Draft;
use serde::Serialize;

use super::labelled;
use super::temporary_store::TemporaryStore;
use crate::arguments::bench::BenchSpeed;
use crate::config::Config;
use crate::output::build_table;
use crate::progress::Progress;
use crate::text_file;

const DEFAULT_SIZE: u32 = 1_000;
/// Calls behind each latency. No timed text is used twice.
const SAMPLES: usize = 100;
const SPARE_TEXTS: usize = 3 * SAMPLES;
const EMBED_BATCH: usize = 512;
const NEIGHBOURS: usize = 10;

#[derive(Serialize)]
pub struct Report {
    model: String,
    /// That embed.
    threads: usize,
    texts: String,
    sizes: Vec<Figures>,
}

#[derive(Serialize)]
struct Figures {
    memories: usize,
    batch_writes_a_second: f64,
    /// From the first write until every vector is stored and linked.
    indexed_a_second: f64,
    write_ms: Latency,
    /// The floor under a write: the same texts, each synced to a redb file of their own.
    bare_commit_ms: Latency,
    recall_ms: Latency,
    /// `None` with the model off.
    #[serde(flatten)]
    vectors: Option<VectorFigures>,
}

#[derive(Serialize)]
struct VectorFigures {
    embed_ms: Latency,
    bulk_embeds_a_second: f64,
    /// Against an exact f32 scan, with a graph built whatever the size.
    graph_recall_at_10: f64,
    /// With every third vector deleted.
    thinned_graph_recall_at_10: f64,
}

#[derive(Clone, Copy, Serialize)]
struct Latency {
    p50: f64,
    p99: f64,
}

pub fn run(config: &Config, arguments: &BenchSpeed) -> Result<Report> {
    let sizes = if arguments.sizes.is_empty() { &[DEFAULT_SIZE][..] } else { &arguments.sizes };
    let needed = sizes.iter().max().map_or(0, |largest| *largest as usize) + SPARE_TEXTS;
    let texts = arguments.texts.as_deref().map_or_else(|| mixed_texts(needed), |path| read_texts(path, needed))?;
    let (spare, stored) = texts.split_at(SPARE_TEXTS);
    let (mut model, mut threads, mut figures) = (String::new(), 0, Vec::new());
    for &size in sizes {
        let store = TemporaryStore::open(config, &config.settings)?;
        model = store.get_status().model.name;
        threads = require_model(store.runtime(), &Caller::owner(SpaceName::default()))
            .map_or(0, |model| model.embedder.threads());
        figures.push(measure(&store, &stored[..size as usize], spare)?);
    }
    let texts = arguments
        .texts
        .as_ref()
        .map_or("mixed from the built-in sample".into(), |path| format!("from {}", path.display()));
    Ok(Report { model, threads, texts, sizes: figures })
}

fn measure(store: &TemporaryStore, stored: &[String], spare: &[String]) -> Result<Figures> {
    let (runtime, caller) = (store.runtime(), Authorized::owner(SpaceName::default()));
    let draft = |text: &String| Draft { text: text.clone(), ..Draft::default() };
    let (queries, rest) = spare.split_at(SAMPLES);
    let (embeds, writes) = rest.split_at(SAMPLES);
    let started = Instant::now();
    store.insert_drafts(caller.space(), &stored.iter().map(draft).collect::<Vec<_>>())?;
    let batch_writes_a_second = rate(stored.len(), started);
    store.wait_until_idle()?;
    let indexed_a_second = rate(stored.len(), started);
    let request = |query: &String| RecallRequest { query: query.clone(), peek: true, ..RecallRequest::default() };
    let recall_ms = time(queries, |query| Ok(recall_memories(runtime, &caller, &request(query))?))?.0;
    let vectors = require_model(runtime, &caller)
        .map(|model| measure_vectors(&model.embedder, stored, embeds))
        .ok()
        .transpose()?;
    let write_ms = time(writes, |text| Ok(write_memory(runtime, &caller, draft(text))?))?.0;
    store.wait_until_idle()?;
    let bare_commit_ms = time_bare_commits(&runtime.directory().path().join("bare.redb"), writes)?;
    Ok(Figures {
        memories: stored.len(),
        batch_writes_a_second,
        indexed_a_second,
        write_ms,
        bare_commit_ms,
        recall_ms,
        vectors,
    })
}

fn time_bare_commits(file: &Path, texts: &[String]) -> Result<Latency> {
    let database = redb::Database::create(file)?;
    let commit = |text: &String| {
        let mut transaction = database.begin_write()?;
        transaction.set_quick_repair(true);
        transaction.open_table(redb::TableDefinition::<&str, ()>::new("texts"))?.insert(text.as_str(), ())?;
        Ok(transaction.commit()?)
    };
    Ok(time(texts, commit)?.0)
}

fn measure_vectors(embedder: &Embedder, stored: &[String], queries: &[String]) -> Result<VectorFigures> {
    let (embed_ms, queries) = time(queries, |query| {
        Ok(embedder.embed(&[query], Role::Query, JobPriority::Interactive)?.swap_remove(0).into_pooled())
    })?;
    let (mut progress, mut vectors, started) = (Progress::default(), Vec::new(), Instant::now());
    for batch in stored.chunks(EMBED_BATCH) {
        progress.items("embedding", vectors.len() as u64, stored.len() as u64);
        vectors.extend(
            embedder
                .embed(batch, Role::Passage, JobPriority::Bulk)?
                .into_iter()
                .map(|embedding| embedding.into_pooled()),
        );
    }
    let bulk_embeds_a_second = rate(stored.len(), started);

    let mut index = VectorIndex::new(embedder.profile().baseline.centre().into(), 1);
    (0..).zip(&vectors).for_each(|(doc, vector)| index.set(doc, &[vector]));
    let mut recall_at_10 = |is_kept: fn(Doc) -> bool| {
        (0..vectors.len() as Doc).filter(|doc| !is_kept(*doc)).for_each(|doc| index.remove(doc));
        while let Some(work) = index.graph_work(false) {
            progress.items("linking", index.points_in_graph() as u64, stored.len() as u64);
            work.run(embedder.threads(), &|| true).into_iter().for_each(|graph| index.adopt_graph(graph));
        }
        let share_found = |query: &Vec<f32>| {
            let cosine = |doc: Doc| vectors[doc as usize].iter().zip(query).map(|(a, b)| a * b).sum::<f32>();
            let mut exact: Vec<f32> = (0..vectors.len() as Doc).filter(|doc| is_kept(*doc)).map(cosine).collect();
            let wanted = NEIGHBOURS.min(exact.len());
            // By value, so that either of two equal vectors counts.
            let last = *exact.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a)).1;
            index.nearest(query, wanted, |_| true).into_iter().filter(|doc| cosine(*doc) >= last).count() as f64
                / wanted as f64
        };
        queries.iter().map(share_found).sum::<f64>() / queries.len() as f64
    };
    let (graph_recall_at_10, thinned_graph_recall_at_10) = (recall_at_10(|_| true), recall_at_10(|doc| doc % 3 != 2));
    Ok(VectorFigures { embed_ms, bulk_embeds_a_second, graph_recall_at_10, thinned_graph_recall_at_10 })
}

fn rate(count: usize, since: Instant) -> f64 {
    count as f64 / since.elapsed().as_secs_f64()
}

fn time<T>(texts: &[String], call: impl Fn(&String) -> Result<T>) -> Result<(Latency, Vec<T>)> {
    let (mut times, mut results) = (Vec::new(), Vec::new());
    for text in texts {
        let started = Instant::now();
        results.push(call(text)?);
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    let percentile = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
    Ok((Latency { p50: percentile(50), p99: percentile(99) }, results))
}

fn read_texts(path: &Path, count: usize) -> Result<Vec<String>> {
    let content = text_file::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut seen = HashSet::new();
    let distinct = content.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && seen.insert(*line));
    let texts: Vec<String> = distinct.take(count).map(String::from).collect();
    ensure!(
        texts.len() == count,
        "{} has {} distinct lines, and these sizes need {count}",
        path.display(),
        texts.len()
    );
    Ok(texts)
}

/// Distinct texts, each a few clauses from one language of the sample and a number.
pub fn mixed_texts(count: usize) -> Result<Vec<String>> {
    let sample = labelled::read(None)?;
    let clauses = |space: &labelled::LabelledSpace| -> Vec<String> {
        space
            .memories
            .iter()
            .flat_map(|memory| memory.text.split_inclusive(['，', '。', ',']).map(String::from))
            .collect()
    };
    let languages: Vec<Vec<String>> = sample.values().map(clauses).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let text = |number: usize| {
        let clauses = &languages[number % languages.len()];
        let [first, second] = [(); 2].map(|()| clauses[random.usize(..clauses.len())].trim());
        format!("{first} {second} {number}")
    };
    Ok((0..count).map(text).collect())
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header: Vec<String> =
            ["memories".into()].into_iter().chain(self.sizes.iter().map(|size| size.memories.to_string())).collect();
        let latency = |latency: Latency| format!("{:.2} / {:.2}", latency.p50, latency.p99);
        let row = |label: &str, cell: &dyn Fn(&Figures) -> Option<String>| {
            [Some(label.to_owned())].into_iter().chain(self.sizes.iter().map(cell)).collect::<Option<Vec<String>>>()
        };
        let rows = [
            row("embed a query, p50 / p99 ms", &|size| Some(latency(size.vectors.as_ref()?.embed_ms))),
            row("recall, p50 / p99 ms", &|size| Some(latency(size.recall_ms))),
            row("one durable write, p50 / p99 ms", &|size| Some(latency(size.write_ms))),
            row("a bare redb commit, p50 / p99 ms", &|size| Some(latency(size.bare_commit_ms))),
            row("bulk embeds a second", &|size| Some(format!("{:.0}", size.vectors.as_ref()?.bulk_embeds_a_second))),
            row("batch writes a second", &|size| Some(format!("{:.0}", size.batch_writes_a_second))),
            row("indexed a second", &|size| Some(format!("{:.0}", size.indexed_a_second))),
            row("graph recall@10", &|size| Some(format!("{:.3}", size.vectors.as_ref()?.graph_recall_at_10))),
            row("the same, a third deleted", &|size| {
                Some(format!("{:.3}", size.vectors.as_ref()?.thinned_graph_recall_at_10))
            }),
        ];
        let table = build_table(&header, rows.into_iter().flatten().collect(), 1);
        write!(out, "Speed with model {} on {} threads, texts {}\n\n{table}", self.model, self.threads, self.texts)
    }
}
