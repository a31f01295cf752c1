//! The enums that classify memories, and the policy of each zone.

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Episodic,
    Semantic,
    Procedural,
    Preference,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Zone {
    #[serde(rename = "self")]
    #[strum(serialize = "self")]
    Identity,
    Relationship,
    Episodic,
    Semantic,
    Life,
    Learning,
    Vault,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    #[default]
    Active,
    Dormant,
    Asleep,
    Superseded,
    Merged,
}

/// A band of importance.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    Trivial,
    Normal,
    Important,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Privacy {
    Public,
    /// Left out of a request that is marked `shared`.
    Sensitive,
    /// Shown only to a request that names the zone.
    Secret,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ZonePolicy {
    /// How fast its memories fade, beside an episode's 1. At 0 they never do.
    pub decay: f32,
    /// Multiplies a recall's score. The weights lie close together, so that they settle only near ties.
    pub weight: f32,
    pub privacy: Privacy,
}

impl Zone {
    pub fn policy(self) -> ZonePolicy {
        let (decay, weight, privacy) = match self {
            Self::Identity => (0.0, 1.0, Privacy::Sensitive),
            Self::Relationship => (0.5, 0.995, Privacy::Sensitive),
            Self::Episodic => (1.0, 0.985, Privacy::Public),
            Self::Semantic => (0.6, 0.99, Privacy::Public),
            Self::Life => (1.2, 0.985, Privacy::Public),
            Self::Learning => (0.8, 0.98, Privacy::Public),
            Self::Vault => (0.0, 0.945, Privacy::Secret),
        };
        ZonePolicy { decay, weight, privacy }
    }
}

impl State {
    /// Whether a search with no state filter returns it.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Active | Self::Dormant)
    }
}

impl Tier {
    pub fn from_importance(importance: f64) -> Self {
        match importance {
            0.88.. => Self::Critical,
            0.585.. => Self::Important,
            0.26.. => Self::Normal,
            _ => Self::Trivial,
        }
    }

    /// The importance that a write sets when it names this tier.
    pub fn importance(self) -> f64 {
        match self {
            Self::Trivial => 0.15,
            Self::Normal => 0.4,
            Self::Important => 0.7,
            Self::Critical => 0.95,
        }
    }
}
