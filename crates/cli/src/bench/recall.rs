//! `jiyi bench recall`: how much of the labelled evidence each way of ranking finds.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use jiyi_memory::access::caller::Caller;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::operations::maintenance::consolidation::consolidate_space;
use jiyi_memory::operations::recall::search::{Hit, RecallRequest, recall_memories};
use jiyi_memory::runtime::model_slot::ModelState;
use jiyi_memory::settings::ranking::RankBy;
use serde::Serialize;
use strum::VariantArray;

use super::labelled;
use super::metrics::Metrics;
use super::temporary_store::TemporaryStore;
use crate::arguments::bench::BenchRecall;
use crate::config::Config;
use crate::output::{build_table, escape_line};
use crate::progress::Progress;

const DEFAULT_K: usize = 10;

#[derive(Serialize)]
pub struct Report {
    set: String,
    model: String,
    k: usize,
    memories: u64,
    /// Episodes that `--consolidate` merged.
    merged: usize,
    all: Scores,
    categories: BTreeMap<String, Scores>,
}

#[derive(Serialize)]
struct Scores {
    questions: usize,
    #[serde(flatten)]
    by_ranking: BTreeMap<RankBy, Metrics>,
}

type Measure = fn(&Metrics) -> f64;
/// Each question's metrics.
type Results = BTreeMap<RankBy, Vec<Metrics>>;

pub fn run(config: &Config, arguments: &BenchRecall) -> Result<Report> {
    let k = arguments.k.map_or(DEFAULT_K, usize::from);
    let set = labelled::read(arguments.folder.as_deref())?;
    let store = TemporaryStore::open(config, &config.settings)?;
    set.values().try_for_each(|space| store.insert_drafts(&space.name, &space.memories).map(drop))?;
    let status = store.wait_until_idle()?;
    let mut merged = 0;
    for space in set.values().filter(|_| arguments.consolidate) {
        merged +=
            consolidate_space(store.runtime(), &Authorized::owner(space.name.clone()), &Default::default())?.merged;
    }
    store.wait_until_idle()?;
    let needs_no_model = |rank_by: &RankBy| matches!(rank_by, RankBy::Keywords | RankBy::Fused);
    let rankings = RankBy::VARIANTS
        .iter()
        .copied()
        .filter(|rank_by| status.model.state != ModelState::Off || needs_no_model(rank_by));

    let questions: Vec<_> =
        set.values().flat_map(|space| space.questions.iter().map(move |question| (space, question))).collect();
    let (mut all, mut categories, mut progress) =
        (Results::new(), BTreeMap::<String, Results>::new(), Progress::default());
    for (done, (space, question)) in questions.iter().enumerate() {
        progress.items("asking", done as u64, questions.len() as u64);
        for rank_by in rankings.clone() {
            let request = RecallRequest { limit: Some(k), rank_by: Some(rank_by), ..question.request.clone() };
            let hits = recall_memories(store.runtime(), &Caller::owner(space.name.clone()), &request)?.hits;
            // A digest is one hit that holds its sources' texts. It counts once for each that is relevant, within the k.
            let ids = hits.iter().flat_map(|Hit { memory, .. }| {
                let relevant: Vec<_> =
                    memory.derived_from.iter().filter(|id| question.relevant.contains(*id)).collect();
                if relevant.is_empty() { vec![&memory.id] } else { relevant }
            });
            let found: Vec<bool> = ids.take(k).map(|id| question.relevant.contains(id)).collect();
            let category = question.category.clone().map(|category| categories.entry(category).or_default());
            for results in category.into_iter().chain([&mut all]) {
                results.entry(rank_by).or_default().push(Metrics::of(&found, question.relevant.len(), k));
            }
        }
    }
    let set = arguments
        .folder
        .as_ref()
        .map_or("the built-in sample (model-labelled)".into(), |folder| folder.display().to_string());
    let categories = categories.iter().map(|(category, results)| (category.clone(), Scores::of(results))).collect();
    Ok(Report {
        set,
        model: status.model.name,
        k,
        memories: status.memories,
        merged,
        all: Scores::of(&all),
        categories,
    })
}

impl Scores {
    fn of(results: &Results) -> Self {
        Self {
            questions: results.values().next().map_or(0, Vec::len),
            by_ranking: results.iter().map(|(rank_by, metrics)| (*rank_by, Metrics::mean(metrics))).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = ["category", "measure", "questions"].map(String::from);
        let header: Vec<String> =
            labels.into_iter().chain(self.all.by_ranking.keys().map(ToString::to_string)).collect();
        let measures: [(&str, Measure); 4] =
            [("recall", |m| m.recall), ("hit", |m| m.hit), ("MRR", |m| m.mrr), ("nDCG", |m| m.ndcg)];
        let mut rows = Vec::new();
        for (category, scores) in
            self.categories.iter().map(|(name, scores)| (name.as_str(), scores)).chain([("all", &self.all)])
        {
            for (measure, part) in measures {
                let labels = [escape_line(category), format!("{measure}@{}", self.k), scores.questions.to_string()];
                rows.push(
                    labels
                        .into_iter()
                        .chain(scores.by_ranking.values().map(|metrics| format!("{:.3}", part(metrics))))
                        .collect(),
                );
            }
        }
        write!(
            out,
            "Recall on {}: {} memories, model {}\n\n{}",
            self.set,
            self.memories,
            self.model,
            build_table(&header, rows, 2)
        )
    }
}
