//! The fields that a recall changes. They are stored apart from the record, and are not in the audit chain.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const MAX_EARLIER_REVIEWS: usize = 15;

/// The state after the latest review.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// In days.
    pub stability: f32,
    pub difficulty: f32,
}

/// The field names are stored JSON keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(default)]
    pub recalls: u64,
    pub review: Option<Review>,
    /// The reviews before `review`, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Review>,
    /// Set if it was imported as dormant and has had no review since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dormant_since: Option<Timestamp>,
    /// Set on a turn until it is graded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ungraded: bool,
}

impl Usage {
    /// Dates no review later than `now`.
    pub fn clamp_reviews(&mut self, now: Timestamp) {
        self.review.iter_mut().chain(&mut self.earlier).for_each(|review| review.at = review.at.min(now));
    }

    /// Records a use. `review` is `None` if the use did not count as one.
    pub fn record_use(&mut self, review: Option<Review>) {
        self.dormant_since = None;
        self.earlier.extend(review.and_then(|review| self.review.replace(review)));
        self.earlier.drain(..self.earlier.len().saturating_sub(MAX_EARLIER_REVIEWS));
    }
}
