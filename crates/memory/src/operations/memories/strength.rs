//! How strength changes over time: one memory's curve, and the lifetimes that the settings give.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::record::curve::Grade;
use crate::record::forgetting::Forgetting;
use crate::record::labels::{Tier, Zone};
use crate::record::stored::Record;
use crate::record::time::{SECONDS_PER_DAY, Time};
use crate::record::usage::{Review, Usage};
use crate::runtime::Runtime;

const PLOT_STEP_COUNT: i32 = 120;
/// Bounds on how far a plot extends into the future.
const MIN_PLOT_HORIZON: SignedDuration = SignedDuration::from_hours(24 * 90);
const MAX_PLOT_HORIZON: SignedDuration = SignedDuration::from_hours(24 * 3_650);
/// The days after writing on which the simulation puts the memory into a prompt.
const SIMULATED_USE_DAYS: [i64; 3] = [7, 30, 90];

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Plot {
    /// From when it happened until past its dormancy. A review has two points: before it and after.
    pub points: Vec<Point>,
    /// The last 16.
    pub reviews: Vec<Time>,
    /// Null if it never fades.
    pub dormant_from: Option<Time>,
    pub dormant_below: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    pub at: Time,
    pub strength: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Simulation {
    pub settings: Forgetting,
    pub lives: Vec<Life>,
}

/// In days from writing. Null is never.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Life {
    pub zone: Zone,
    pub tier: Tier,
    pub dormant_after: Option<f32>,
    /// If it is put into a prompt on days 7, 30 and 90.
    pub dormant_after_use: Option<f32>,
    pub purged_after: Option<f32>,
}

pub fn plot_strength(runtime: &Runtime, caller: &Caller, id: &str) -> Result<Plot> {
    let (settings, now) = (runtime.settings(), runtime.now());
    let (forgetting, to_local_time) = (&settings.forgetting, |instant| Time::in_zone(instant, &settings.time_zone));
    runtime.read(caller, Selection::default(), |view| {
        let record = view.read_by_id(id)?.record;
        let reviews: Vec<_> = record.usage.earlier.iter().copied().chain(record.usage.review).collect();
        let get_curve_after =
            |review| Record { usage: Usage { review, ..Usage::default() }, ..record.clone() }.get_curve(forgetting);
        let curves: Vec<_> = [None].into_iter().chain(reviews.iter().copied().map(Some)).map(get_curve_after).collect();
        let dormant_from = Timestamp::from_second(forgetting.get_dormancy_second(&record.get_curve(forgetting))).ok();
        let start = record.at.instant.min(now);
        let end = now
            + dormant_from.map_or(MIN_PLOT_HORIZON, |dormancy_time| {
                (dormancy_time.duration_since(now) * 5 / 4).clamp(MIN_PLOT_HORIZON, MAX_PLOT_HORIZON)
            });
        let steps =
            (0..=PLOT_STEP_COUNT).map(|step| start + end.duration_since(start) * step / PLOT_STEP_COUNT).chain([now]);
        let steps = steps.map(|at| (at, reviews.iter().filter(|review| review.at <= at).count()));
        let mut points: Vec<_> = steps
            .chain((0..).zip(&reviews).flat_map(|(index, review)| [(review.at, index), (review.at, index + 1)]))
            .collect();
        points.sort();
        Ok(Plot {
            points: points
                .into_iter()
                .map(|(at, curve_index)| Point {
                    at: to_local_time(at),
                    strength: curves[curve_index].compute_strength(at),
                })
                .collect(),
            reviews: reviews
                .iter()
                .filter(|review| review.stability > 0.0)
                .map(|review| to_local_time(review.at))
                .collect(),
            dormant_from: dormant_from.map(to_local_time),
            dormant_below: forgetting.dormant_below,
        })
    })
}

pub fn simulate_forgetting(runtime: &Runtime, _caller: &Caller) -> Simulation {
    let settings = runtime.settings().forgetting;
    let lives = Zone::VARIANTS
        .iter()
        .cartesian_product(Tier::VARIANTS)
        .map(|(zone, tier)| simulate_lifetime(&settings, *zone, *tier));
    Simulation { settings, lives: lives.collect() }
}

fn simulate_lifetime(forgetting: &Forgetting, zone: Zone, tier: Tier) -> Life {
    let create_curve =
        |review| forgetting.create_curve(Timestamp::UNIX_EPOCH, tier.importance(), 0.0, zone.policy().decay, review);
    let get_days_until_dormant = |review| {
        let second = create_curve(review)
            .find_second_below(forgetting.dormant_below)
            .filter(|_| forgetting.dormant_below > 0.0)?;
        Some((second as f32 / SECONDS_PER_DAY as f32 * 10.0).round() / 10.0)
    };
    let last_review = SIMULATED_USE_DAYS.into_iter().fold(None, |review: Option<Review>, day| {
        create_curve(review).compute_review(Timestamp::constant(day * SECONDS_PER_DAY, 0), Grade::Good, 1.0)
    });
    let purge_age = forgetting.purge_after_days.filter(|_| tier != Tier::Critical);
    Life {
        zone,
        tier,
        dormant_after: get_days_until_dormant(None),
        dormant_after_use: get_days_until_dormant(last_review),
        purged_after: get_days_until_dormant(None).zip(purge_age).map(|(dormant, age)| dormant + age.get() as f32),
    }
}
