//! Benchmarks for users' own data and machines. They run on a scratch store, never on the user's.

mod capture;
mod labelled;
mod metrics;
mod recall;
mod speed;
mod temporary_store;
mod year;

use anyhow::Result;
use serde::Serialize;

use crate::arguments::bench::{Bench, BenchRecall, BenchSpeed};
use crate::config::Config;
use crate::output;

#[derive(Serialize)]
struct Both {
    recall: recall::Report,
    speed: speed::Report,
}

pub fn run(config: &Config, which: Option<Bench>) -> Result<()> {
    match which {
        Some(Bench::Recall(arguments)) => output::print(config, &recall::run(config, &arguments)?, ToString::to_string),
        Some(Bench::Speed(arguments)) => output::print(config, &speed::run(config, &arguments)?, ToString::to_string),
        Some(Bench::Capture(arguments)) => {
            output::print(config, &capture::run(config, &arguments)?, ToString::to_string)
        }
        Some(Bench::Year(arguments)) => output::print(config, &year::run(config, &arguments)?, ToString::to_string),
        None => {
            let recall = recall::run(config, &BenchRecall::default())?;
            let both = Both { recall, speed: speed::run(config, &BenchSpeed::default())? };
            output::print(config, &both, |both| format!("{}\n\n{}", both.recall, both.speed))
        }
    }
}
