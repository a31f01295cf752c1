//! How recall ranks: the method, and the signal weights of `ranking.toml` or of a user's file like it.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::limits::reject_field;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RankBy {
    /// BM25 alone.
    Keywords,
    /// Similarity alone.
    Vectors,
    /// Reciprocal rank fusion of those two.
    Rrf,
    /// The ranker, with all of its signals.
    Fused,
}

/// Signals that compare a memory with the query. In snake case, the variant names of all three signal enums are the
/// keys of a weights file and the names in `explain`.
#[derive(Clone, Copy, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum DirectSignal {
    Meaning,
    MeaningOfPart,
    Words,
    WordsOfPart,
    Characters,
    WordsNearby,
    MeaningNearby,
    WordsInSession,
    AnswersWords,
    AnswersMeaning,
    Speaker,
    InPeriod,
    NearPeriod,
    TellsWhen,
    Concise,
    Substantial,
    Statement,
    AboutSelf,
    Dated,
    Opening,
}

/// Signals that compare a memory with the best direct matches.
#[derive(Clone, Copy, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum SupportSignal {
    NextToMatch,
    CloseToMatch,
    SameDays,
    SameWeeks,
    SecondHop,
    Linked,
    SameEvent,
    Order,
    Current,
}

/// Signals that decide whether a memory is relevant at all.
#[derive(Clone, Copy, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum GateSignal {
    Closeness,
    Coverage,
    Shared,
    Characters,
    SharedCharacters,
    Period,
    OnlyPeriod,
    Length,
    Size,
    SizeCloseness,
    Constant,
    NoVector,
    NoVectorCoverage,
}

/// Each list is in the order of its signals' variants.
#[derive(Clone, Debug)]
pub struct Weights {
    /// For the direct signals. Their weighted sum is a seed's log-odds.
    pub(crate) seed: Vec<f32>,
    /// For the direct and then the support signals. They sum to 1.
    pub(crate) relevance: Vec<f32>,
    pub(crate) gate: Vec<f32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WeightsFile {
    seed: WeightTable,
    relevance: WeightTable,
    gate: WeightTable,
}

type WeightTable = BTreeMap<String, f32>;

impl Default for Weights {
    fn default() -> Self {
        include_str!("../../ranking.toml").parse().expect("the built-in weights are valid")
    }
}

impl FromStr for Weights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let file: WeightsFile = toml::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
        let seed = order_weights("seed", file.seed, list_signal_names::<DirectSignal>())?;
        let mut relevance = order_weights("relevance", file.relevance, list_relevance_signal_names())?;
        let total: f32 = relevance.iter().sum();
        if seed.iter().chain(&relevance).any(|weight| *weight < 0.0) || total == 0.0 {
            return reject_field("seed and relevance", "no weight may be negative, and some must be positive");
        }
        relevance.iter_mut().for_each(|weight| *weight /= total);
        Ok(Self { seed, relevance, gate: order_weights("gate", file.gate, list_signal_names::<GateSignal>())? })
    }
}

pub(crate) fn list_signal_names<T: VariantArray + ToString>() -> impl Iterator<Item = String> {
    T::VARIANTS.iter().map(T::to_string)
}

/// In the order of [`Weights::relevance`].
pub(crate) fn list_relevance_signal_names() -> impl Iterator<Item = String> {
    list_signal_names::<DirectSignal>().chain(list_signal_names::<SupportSignal>())
}

/// A signal that is missing from `weights` has the weight 0.
fn order_weights(table: &str, mut weights: WeightTable, names: impl Iterator<Item = String>) -> Result<Vec<f32>> {
    let ordered: Vec<f32> = names.map(|name| weights.remove(&name).unwrap_or(0.0)).collect();
    match weights.keys().next() {
        Some(unknown) => reject_field(table, format!("there is no signal `{unknown}`")),
        None if ordered.iter().all(|weight| weight.is_finite()) => Ok(ordered),
        None => reject_field(table, "every weight must be a finite number"),
    }
}
