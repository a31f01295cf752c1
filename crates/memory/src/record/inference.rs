//! Infers a text's attributes from cue words. It is deterministic, so a repeat is classified like the first write.

use jiyi_text::cues::Cue;
use jiyi_text::statements::is_standing_rule;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use crate::record::labels::{Kind, Zone};
use crate::record::mood::estimate_emotion;

const DEFAULT_IMPORTANCE: f64 = 0.5;
/// A longer text is a document, which has cue words of every kind by chance.
const MAX_INFERENCE_BYTES: usize = 600;

/// What a text that is worth keeping is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Health,
    Preference,
    Instruction,
    /// The speaker.
    Person,
    /// Others in the speaker's life.
    People,
    Work,
    Procedure,
    Event,
}

/// Defaults for the attributes that the caller did not set. The field names are stored JSON keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inferred {
    pub kind: Kind,
    pub zone: Zone,
    pub importance: f64,
    pub emotion: f64,
    pub personality: f64,
}

impl Default for Inferred {
    fn default() -> Self {
        Self {
            kind: Kind::Semantic,
            zone: Zone::Semantic,
            importance: DEFAULT_IMPORTANCE,
            emotion: 0.0,
            personality: 0.0,
        }
    }
}

impl Inferred {
    /// A turn is always an episode, so only its emotion and personality are inferred.
    pub fn from_text(folded: &str, is_turn: bool, with_mood: bool) -> Self {
        let mut inferred = Self::default();
        if folded.len() > MAX_INFERENCE_BYTES {
            return inferred;
        }
        if !is_turn {
            if let Some(topic) = infer_topic(folded) {
                (inferred.kind, inferred.zone, inferred.importance) = topic.get_defaults();
            }
            inferred.importance = Self::adjust_for_emphasis(inferred.importance, folded);
        }
        if with_mood {
            (inferred.emotion, inferred.personality) =
                (estimate_emotion(folded), (Cue::Bond.count(folded).min(3) * 3) as f64 / 10.0);
        }
        inferred
    }

    /// Returns `importance`, raised by emphasis cues or lowered by dismissive ones.
    pub fn adjust_for_emphasis(importance: f64, folded: &str) -> f64 {
        match () {
            _ if Cue::Unwanted.is_in(folded) || Cue::Slight.is_in(folded) => 0.25,
            _ if Cue::Remember.is_in(folded) || Cue::Strong.is_affirmed_in(folded) => {
                (importance * 100.0 + 15.0).round().min(95.0) / 100.0
            }
            _ => importance,
        }
    }
}

impl Topic {
    /// Returns the topic's default kind, zone and importance.
    pub(crate) fn get_defaults(self) -> (Kind, Zone, f64) {
        match self {
            Self::Health => (Kind::Semantic, Zone::Identity, 0.9),
            Self::Preference => (Kind::Preference, Zone::Semantic, 0.7),
            Self::Instruction => (Kind::Preference, Zone::Semantic, 0.8),
            Self::Person => (Kind::Semantic, Zone::Identity, 0.7),
            Self::People => (Kind::Semantic, Zone::Relationship, 0.65),
            Self::Work => (Kind::Semantic, Zone::Semantic, 0.6),
            Self::Procedure => (Kind::Procedural, Zone::Semantic, 0.65),
            Self::Event => (Kind::Episodic, Zone::Episodic, 0.6),
        }
    }

    /// Statements about the work take the project's scope. Statements about the person are global.
    pub(crate) fn is_project_specific(self, folded: &str) -> bool {
        matches!(self, Self::Work | Self::Procedure) || (self == Self::Instruction && Cue::Work.is_in(folded))
    }
}

fn infer_topic(folded: &str) -> Option<Topic> {
    let has_cue = |cue: Cue| cue.is_in(folded);
    Some(match () {
        _ if folded.ends_with('?') => return None,
        _ if is_standing_rule(folded) => Topic::Instruction,
        _ if has_cue(Cue::Happened) && !has_cue(Cue::Habit) && !has_cue(Cue::Health) => Topic::Event,
        _ if has_cue(Cue::Kin) => Topic::People,
        _ if has_cue(Cue::Health) && !has_cue(Cue::Work) => Topic::Health,
        _ if has_cue(Cue::Liking) => Topic::Preference,
        _ if has_cue(Cue::Steps) => Topic::Procedure,
        _ if Cue::Identity.is_prefix_of(folded) => Topic::Person,
        _ => return None,
    })
}
