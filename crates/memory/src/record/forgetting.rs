//! Forgetting. Strength and dormancy are functions of time, computed on read; nothing sweeps.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use super::curve::CurveShape;
use crate::record::curve::Curve;
use crate::record::labels::State;
use crate::record::lifecycle::Seq;
use crate::record::usage::Review;

/// The dormancy second of a memory that does not decay.
pub(crate) const NEVER: i64 = i64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Forgetting {
    pub curve: CurveShape,
    /// A memory weaker than this is dormant. At 0, none ever is.
    pub dormant_below: f32,
    /// The most active memories in a space.
    pub capacity: usize,
    /// A memory that has been dormant from fading for this long is deleted.
    #[schema(value_type = Option<u32>)]
    pub purge_after_days: Option<NonZeroU32>,
}

/// The Unix second at which a memory becomes dormant, and its sequence number. A smaller key is a weaker memory.
pub(crate) type RetentionKey = (i64, Seq);

/// The inputs that determine strength and dormancy in one space at one time.
#[derive(Clone, Copy)]
pub(crate) struct StrengthContext {
    pub now: Timestamp,
    pub forgetting: Forgetting,
    /// The key of the strongest memory that exceeds the capacity.
    pub capacity_cutoff: Option<RetentionKey>,
}

impl Default for Forgetting {
    fn default() -> Self {
        Self { curve: CurveShape::Fsrs, dormant_below: 0.5, capacity: 500_000, purge_after_days: None }
    }
}

impl Forgetting {
    /// `salience` is the sum of the emotion and personality weights.
    pub(crate) fn create_curve(
        &self,
        at: Timestamp,
        importance: f64,
        salience: f64,
        decay: f32,
        review: Option<Review>,
    ) -> Curve {
        Curve::new(self.curve, at, ((3.0 + 27.0 * importance) * (1.0 + 0.5 * salience)) as f32, decay, review)
    }

    pub(crate) fn get_dormancy_second(&self, curve: &Curve) -> i64 {
        // Only `NEVER` is exempt from the capacity, so decaying memories keep their order even if dormancy is off.
        curve.find_second_below(self.dormant_below.max(1e-3)).map_or(NEVER, |second| {
            if self.dormant_below > 0.0 {
                second.min(curve.dormant_since)
            } else {
                second.saturating_add(NEVER / 4).min(NEVER - 1)
            }
        })
    }
}

impl StrengthContext {
    pub fn get_state(&self, stored_state: State, retention_key: RetentionKey) -> State {
        if stored_state == State::Active && self.is_faded(retention_key) { State::Dormant } else { stored_state }
    }

    /// Whether it is dormant, or would be if it were not merged, superseded or asleep.
    pub fn is_faded(&self, retention_key: RetentionKey) -> bool {
        retention_key.0 <= self.now.as_second() || Some(retention_key) <= self.capacity_cutoff
    }
}
