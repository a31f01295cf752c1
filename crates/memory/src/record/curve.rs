//! One memory's forgetting curve, FSRS-5 or Ebbinghaus, and its update on a review.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::record::time::SECONDS_PER_DAY;
use crate::record::usage::Review;

/// FSRS-5's default weights, named by their published indexes.
const W4: f32 = 7.1949;
const W5: f32 = 0.5345;
const W7: f32 = 0.0046;
const W8: f32 = 1.54575;
const W9: f32 = 0.1192;
const W10: f32 = 1.01925;
const W15: f32 = 0.2315;
/// Chosen so that strength is 0.9 when the elapsed days equal the stability.
const CURVE_FACTOR: f32 = 19.0 / 81.0;
const MAX_STABILITY: f32 = 36_500.0;
const DAY_SECONDS: f32 = SECONDS_PER_DAY as f32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = Shape)]
pub enum CurveShape {
    Fsrs,
    Ebbinghaus,
}

/// FSRS's grades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// Listed by a search, possibly at a low rank. A full gain would soon make all memories equally strong.
    Hard,
    /// Included in a prompt, or restated.
    Good,
}

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    since: Timestamp,
    /// The days until strength is 0.9, under either shape, so that changing the shape keeps every review.
    pub stability: f32,
    pub difficulty: f32,
    /// The Unix second from which it was dormant in the program that it was imported from.
    pub dormant_since: i64,
    shape: CurveShape,
    is_reviewed: bool,
    is_decaying: bool,
}

impl Review {
    /// Sets only the start of decay: [`Curve::new`] raises the stability of 0 to the memory's initial stability.
    pub fn new_initial(at: Timestamp) -> Self {
        Self { at, stability: 0.0, difficulty: initial_difficulty(3.0) }
    }
}

impl Curve {
    /// `decay` scales the rate of decay. At 0, strength stays at 1.
    pub fn new(shape: CurveShape, at: Timestamp, stability: f32, decay: f32, review: Option<Review>) -> Self {
        let initial = if decay > 0.0 { stability / decay } else { stability };
        Self {
            since: review.map_or(at, |review| review.at.max(at)),
            stability: review.map_or(initial, |review| review.stability.max(initial)),
            difficulty: review.map_or_else(|| initial_difficulty(3.0), |review| review.difficulty),
            dormant_since: i64::MAX,
            shape,
            is_reviewed: review.is_some(),
            is_decaying: decay > 0.0,
        }
    }

    pub fn compute_strength(&self, now: Timestamp) -> f32 {
        let elapsed = if self.is_decaying { self.count_elapsed_days(now).max(0.0) / self.stability } else { 0.0 };
        match self.shape {
            CurveShape::Fsrs => (1.0 + CURVE_FACTOR * elapsed).sqrt().recip(),
            CurveShape::Ebbinghaus => 0.9f32.powf(elapsed),
        }
    }

    /// Returns the Unix second from which its strength is below `strength`, or `None` if it does not decay.
    pub fn find_second_below(&self, strength: f32) -> Option<i64> {
        let elapsed = match self.shape {
            CurveShape::Fsrs => (strength.powi(-2) - 1.0) / CURVE_FACTOR,
            CurveShape::Ebbinghaus => strength.log(0.9),
        };
        self.is_decaying.then(|| self.since.as_second().saturating_add((elapsed * self.stability * DAY_SECONDS) as i64))
    }

    /// Returns `None` if the last review was less than a day ago, or `now` precedes the memory. `review_gain`
    /// multiplies the stability gain.
    pub fn compute_review(&self, now: Timestamp, grade: Grade, review_gain: f32) -> Option<Review> {
        if self.count_elapsed_days(now) < if self.is_reviewed { 1.0 } else { 0.0 } {
            return None;
        }
        let strength_loss = 1.0 - self.compute_strength(now);
        let gain = match self.shape {
            CurveShape::Fsrs => {
                W8.exp() * (11.0 - self.difficulty) * self.stability.powf(-W9) * (W10 * strength_loss).exp_m1()
            }
            CurveShape::Ebbinghaus => 0.5 * (1.5 * strength_loss).exp_m1(),
        };
        let gain = review_gain * if grade == Grade::Hard { W15 * gain } else { gain };
        Some(Review {
            at: now,
            stability: (self.stability * (1.0 + gain)).min(MAX_STABILITY),
            // FSRS raises the difficulty after a Hard, but being listed by a search must not slow later growth.
            difficulty: W7 * initial_difficulty(4.0) + (1.0 - W7) * self.difficulty,
        })
    }

    fn count_elapsed_days(&self, now: Timestamp) -> f32 {
        now.duration_since(self.since).as_secs_f32() / DAY_SECONDS
    }
}

fn initial_difficulty(grade: f32) -> f32 {
    W4 - (W5 * (grade - 1.0)).exp() + 1.0
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use jiff::SignedDuration;

    use super::*;

    const SHAPES: [CurveShape; 2] = [CurveShape::Fsrs, CurveShape::Ebbinghaus];
    const FSRS_5: [f32; 19] = [
        0.40255, 1.18385, 3.173, 15.69105, 7.1949, 0.5345, 1.4604, 0.0046, 1.54575, 0.1192, 1.01925, 1.9395, 0.11,
        0.29605, 2.2698, 0.2315, 2.9898, 0.51655, 0.6621,
    ];

    fn at_hour(hours: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours)
    }

    fn create_curve(review: Option<Review>) -> Curve {
        Curve::new(CurveShape::Fsrs, at_hour(0), 16.5, 1.0, review)
    }

    fn assert_close(actual: f32, expected: f32) {
        assert!((actual / expected - 1.0).abs() < 1e-4, "expected {expected}, got {actual}");
    }

    #[test]
    fn a_run_of_reviews_matches_the_fsrs_crate() {
        let fsrs = fsrs::FSRS::new(&FSRS_5).unwrap();
        let (mut actual, mut day) = (create_curve(None), 0);
        assert_close(actual.difficulty, fsrs.next_states(None, 0.9, 0).unwrap().good.memory.difficulty);
        let mut expected = fsrs::MemoryState { stability: actual.stability, difficulty: actual.difficulty };
        for (interval_days, grade) in
            [1, 30, 2, 400, 7, 90].into_iter().zip([Grade::Good, Grade::Hard].into_iter().cycle())
        {
            day += interval_days;
            let now = at_hour(24 * i64::from(day));
            assert_close(
                actual.compute_strength(now),
                fsrs::current_retrievability(expected, interval_days as f32, 0.5),
            );
            let next = fsrs.next_states(Some(expected), 0.9, interval_days).unwrap();
            let after_good = next.good.memory.difficulty;
            (actual, expected) = (
                create_curve(actual.compute_review(now, grade, 1.0)),
                if grade == Grade::Good { next.good } else { next.hard }.memory,
            );
            assert_close(actual.stability, expected.stability);
            expected.difficulty = after_good;
            assert_close(actual.difficulty, expected.difficulty);
        }
    }

    #[test]
    fn a_review_counts_once_a_day_and_never_before_the_memory() {
        assert!(create_curve(None).compute_review(at_hour(-1), Grade::Hard, 1.0).is_none());
        let reviewed = create_curve(create_curve(None).compute_review(at_hour(5), Grade::Hard, 1.0));
        assert!(reviewed.compute_review(at_hour(28), Grade::Hard, 1.0).is_none());
        assert!(reviewed.compute_review(at_hour(29), Grade::Hard, 1.0).is_some());
    }

    #[test]
    fn both_shapes_are_at_nine_tenths_after_the_stability_and_ebbinghaus_then_falls_faster() {
        let [fsrs, ebbinghaus] = SHAPES.map(|shape| Curve::new(shape, at_hour(0), 10.0, 1.0, None));
        assert_close(fsrs.compute_strength(at_hour(240)), 0.9);
        assert_close(ebbinghaus.compute_strength(at_hour(240)), 0.9);
        assert_close(fsrs.find_second_below(0.5).unwrap() as f32 / DAY_SECONDS, 127.894);
        assert_close(ebbinghaus.find_second_below(0.5).unwrap() as f32 / DAY_SECONDS, 65.788);
        let at_four_tenths = Timestamp::from_second(ebbinghaus.find_second_below(0.4).unwrap()).unwrap();
        assert_close(ebbinghaus.compute_review(at_four_tenths, Grade::Good, 1.0).unwrap().stability, 17.298);
    }

    #[test]
    fn late_reviews_reach_the_cap_sooner_than_early_ones_and_never_pass_it() {
        for shape in SHAPES {
            let reviews_to_a_year = |strength: f32| {
                let next = |curve: &Curve| {
                    let due = Timestamp::from_second(curve.find_second_below(strength)?).ok()?;
                    Some(Curve::new(shape, at_hour(0), 3.0, 1.0, curve.compute_review(due, Grade::Good, 1.0)))
                };
                let curves: Vec<_> =
                    successors(Some(Curve::new(shape, at_hour(0), 3.0, 1.0, None)), next).take(400).collect();
                assert!(curves.iter().all(|curve| curve.stability <= MAX_STABILITY));
                curves.iter().position(|curve| curve.stability >= 365.0).unwrap()
            };
            assert!(reviews_to_a_year(0.5) <= 12);
            assert!(reviews_to_a_year(0.05) < reviews_to_a_year(0.95));
        }
    }

    proptest::proptest! {
        #[test]
        fn strength_only_falls_with_time_and_a_review_never_lowers_anything(
            shape in 0..2usize, reviewed in 0..90_000i64, query_hour in -100..90_000i64,
        ) {
            let curve = |review| Curve::new(SHAPES[shape], at_hour(0), 16.5, 1.0, review);
            let after = |hours| curve(curve(None).compute_review(at_hour(hours), Grade::Hard, 1.0));
            let before = curve(None);
            proptest::prop_assert!((0.0..=1.0).contains(&before.compute_strength(at_hour(query_hour))));
            proptest::prop_assert!(before.compute_strength(at_hour(query_hour + 1)) <= before.compute_strength(at_hour(query_hour)));
            proptest::prop_assert!(after(reviewed).compute_strength(at_hour(query_hour)) >= before.compute_strength(at_hour(query_hour)));
            proptest::prop_assert!(after(reviewed).difficulty <= before.difficulty);
            proptest::prop_assert!(after(reviewed + 24).stability >= after(reviewed).stability);
            proptest::prop_assert_eq!(after(0).stability, before.stability);
        }
    }
}
