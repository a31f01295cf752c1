//! `jiyi bench year`: a seeded, simulated year of use, with strength and without.
//!
//! Labelled sets never restate or update anything, so they can show only what decay costs. This shows what it gains.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use fastrand::Rng;
use jiff::civil::date;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::operations::memories::write::write_memories;
use jiyi_memory::operations::recall::search::{RecallRequest, recall_memories};
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::record::time::Time;
use jiyi_memory::settings::Settings;
use jiyi_memory::write::draft::Draft;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::metrics::Metrics;
use super::speed;
use super::temporary_store::TemporaryStore;
use crate::arguments::bench::BenchYear;
use crate::config::Config;
use crate::output::build_table;
use crate::progress::Progress;

const DAYS: usize = 365;
const NOISE_A_DAY: usize = 4;
/// Each day one question is asked, and this many hits are delivered and so reinforced, right or wrong.
const DELIVERED: usize = 3;
const K: usize = 10;
const FACT_IMPORTANCE: f64 = 0.6;
const NOISE_IMPORTANCE: f64 = 0.1;
/// How often a new version of a fact is put in other words than its usual ones.
const REWORDED: f32 = 0.3;

#[derive(Deserialize)]
struct Material {
    people: Vec<String>,
    topic: Vec<Topic>,
}

#[derive(Deserialize)]
struct Topic {
    question: String,
    wordings: Vec<String>,
    chatter: String,
    values: Vec<String>,
}

/// What becomes of a fact over the year.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Story {
    /// Said again every month or two, and contradicted once in passing.
    Restated,
    /// Changes once or twice.
    Updated,
    /// Changes every few weeks, which leaves a trail of stale notes.
    Stale,
    /// Said once, early, and never again: what decay might lose.
    SaidOnce,
}

struct Fact {
    story: Story,
    question: String,
    answer: String,
}

struct Year {
    facts: Vec<Fact>,
    /// Each day's notes, and the fact that is asked about.
    days: Vec<(Vec<Draft>, usize)>,
}

#[derive(Serialize)]
pub struct Report {
    model: String,
    seed: u64,
    memories: u64,
    decay_weight: f32,
    all: Comparison,
    stories: BTreeMap<Story, Comparison>,
}

#[derive(Serialize)]
struct Comparison {
    facts: usize,
    without_strength: Quality,
    with_strength: Quality,
}

#[derive(Serialize)]
struct Quality {
    /// The share of questions whose first hit is the right one.
    first: f64,
    mrr: f64,
}

pub fn run(config: &Config, arguments: &BenchYear) -> Result<Report> {
    let year = Year::new(arguments.seed)?;
    let store = TemporaryStore::open(config, &config.settings)?;
    let (with, status) = (year.live(&store)?, store.get_status());
    drop(store);
    let without =
        year.live(&TemporaryStore::open(config, &Settings { decay_weight: 0.0, ..config.settings.clone() })?)?;
    let compare = |is_counted: &dyn Fn(Story) -> bool| {
        let quality = |ranks: &[f64]| {
            let counted: Vec<f64> = year
                .facts
                .iter()
                .zip(ranks)
                .filter(|(fact, _)| is_counted(fact.story))
                .map(|(_, rank)| *rank)
                .collect();
            let firsts = counted.iter().filter(|rank| **rank == 1.0).count();
            Quality {
                first: firsts as f64 / counted.len() as f64,
                mrr: counted.iter().sum::<f64>() / counted.len() as f64,
            }
        };
        let facts = year.facts.iter().filter(|fact| is_counted(fact.story)).count();
        Comparison { facts, without_strength: quality(&without), with_strength: quality(&with) }
    };
    Ok(Report {
        model: status.model.name,
        seed: arguments.seed,
        memories: status.memories,
        decay_weight: config.settings.decay_weight,
        all: compare(&|_| true),
        stories: Story::VARIANTS.iter().map(|&story| (story, compare(&|other| other == story))).collect(),
    })
}

impl Story {
    /// On which days which version is said. The one said last is true.
    fn sayings(self, random: &mut Rng) -> Vec<(usize, usize)> {
        let mut every = |gaps: std::ops::Range<usize>| {
            let first = random.usize(..60);
            std::iter::successors(Some(first), |day| Some(day + random.usize(gaps.clone())).filter(|day| *day < DAYS))
                .collect::<Vec<_>>()
        };
        match self {
            Self::SaidOnce => vec![(every(DAYS..DAYS + 1)[0], 0)],
            Self::Updated => every(120..280).into_iter().zip(0..).collect(),
            Self::Stale => every(46..70).into_iter().zip(0..).collect(),
            Self::Restated => {
                let days = every(30..60);
                let in_passing = (random.usize(..days[days.len() - 1]), 1);
                [in_passing].into_iter().chain(days.into_iter().map(|day| (day, 0))).collect()
            }
        }
    }
}

impl Year {
    fn new(seed: u64) -> Result<Self> {
        let (material, mut random): (Material, _) =
            (toml::from_str(include_str!("../../sample/year.toml"))?, Rng::with_seed(seed));
        let (mut facts, count) = (Vec::new(), material.people.len() * material.topic.len());
        let noise = speed::mixed_texts(DAYS * NOISE_A_DAY)?;
        let mut days: Vec<_> = noise
            .chunks(NOISE_A_DAY)
            .map(|notes| {
                (notes.iter().map(|text| note(text, NOISE_IMPORTANCE)).collect::<Vec<_>>(), random.usize(..count))
            })
            .collect();
        for who in &material.people {
            for topic in &material.topic {
                let usual = random.usize(..topic.wordings.len());
                let word = |value: &String| {
                    let other = if random.f32() < REWORDED { random.usize(1..topic.wordings.len()) } else { 0 };
                    topic.wordings[(usual + other) % topic.wordings.len()]
                        .replace("{who}", who)
                        .replace("{value}", value)
                };
                let mut versions: Vec<String> = topic.values.iter().map(word).collect();
                random.shuffle(&mut versions);
                let story = Story::VARIANTS[facts.len() % Story::VARIANTS.len()];
                let sayings = story.sayings(&mut random);
                sayings.iter().for_each(|&(day, version)| days[day].0.push(note(&versions[version], FACT_IMPORTANCE)));
                let chatter = topic
                    .chatter
                    .replace("{who}", who)
                    .replace("{value}", &topic.values[random.usize(..topic.values.len())]);
                days[random.usize(..DAYS)].0.push(note(&chatter, NOISE_IMPORTANCE));
                let answer = versions[sayings[sayings.len() - 1].1].clone();
                facts.push(Fact { story, question: topic.question.replace("{who}", who), answer });
            }
        }
        Ok(Self { facts, days })
    }

    /// For each fact, one over the rank of its answer at the end of the year.
    fn live(&self, store: &TemporaryStore) -> Result<Vec<f64>> {
        let (runtime, caller, mut progress) =
            (store.runtime(), Authorized::owner(SpaceName::default()), Progress::default());
        let mut noons = date(2025, 1, 1)
            .series(jiff::Span::new().days(1))
            .map(|day| format!("{day}T12:00:00+08:00").parse::<Time>().ok());
        let ask = |fact: &Fact, at, limit, peek| {
            recall_memories(
                runtime,
                &caller,
                &RecallRequest {
                    query: fact.question.clone(),
                    at,
                    limit: Some(limit),
                    peek,
                    ..RecallRequest::default()
                },
            )
        };
        for (day, ((notes, asked), at)) in self.days.iter().zip(noons.by_ref()).enumerate() {
            progress.items("living a year", day as u64, DAYS as u64);
            write_memories(runtime, &caller, notes.iter().map(|note| Draft { at, ..note.clone() }).collect())?;
            ask(&self.facts[*asked], at, DELIVERED, false)?;
        }
        store.wait_until_idle()?;
        let at = noons.next().flatten();
        let reciprocal_rank = |fact: &Fact| {
            let found: Vec<bool> =
                ask(fact, at, K, true)?.hits.iter().map(|hit| hit.memory.text == fact.answer).collect();
            Ok(Metrics::of(&found, 1, K).mrr)
        };
        self.facts.iter().map(reciprocal_rank).collect()
    }
}

fn note(text: &str, importance: f64) -> Draft {
    Draft { text: text.into(), importance: Some(importance), ..Draft::default() }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["story", "facts", "first, without", "first, with", "MRR, without", "MRR, with"].map(String::from);
        let row =
            |(name, Comparison { facts, without_strength: without, with_strength: with }): (String, &Comparison)| {
                let figures = [without.first, with.first, without.mrr, with.mrr].map(|figure| format!("{figure:.3}"));
                [name, facts.to_string()].into_iter().chain(figures).collect()
            };
        let stories = self.stories.iter().map(|(story, comparison)| (story.to_string(), comparison));
        let table = build_table(&header, stories.chain([("all".into(), &self.all)]).map(row).collect(), 1);
        let Self { model, seed, memories, .. } = self;
        write!(
            out,
            "A simulated year (seed {seed}), without strength and with: {memories} memories, model {model}\n\n{table}"
        )
    }
}
