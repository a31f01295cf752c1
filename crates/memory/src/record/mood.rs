//! A space's mood and character. They change with what users say, and return to their baseline over time.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiyi_text::cues::Cue;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::ToSchema;

use self::Feeling::{Anger, Calm, Fear, Joy, Low, Sadness, Surprise};

/// Each cue's valence, arousal and feeling.
const AFFECT_CUES: [(Cue, f32, f32, Feeling); 7] = [
    (Cue::Elated, 1.0, 1.0, Joy),
    (Cue::Glad, 0.67, 0.37, Joy),
    (Cue::Focused, 0.27, 0.4, Calm),
    (Cue::Tired, -0.33, -0.67, Low),
    (Cue::Low, -0.53, -0.4, Sadness),
    (Cue::Anxious, -0.67, 0.57, Fear),
    (Cue::Irritated, -0.6, 0.37, Anger),
];
/// The weight of a new message in the exponential moving averages of valence and arousal.
const SMOOTHING_FACTOR: f32 = 0.55;
/// Time constants: the hours in which mood and character traits decay 63% of the way to their baseline.
const MOOD_DECAY_HOURS: f32 = 0.5;
const CHARACTER_DECAY_HOURS: f32 = 2_000.0;
const STAGES: [(u64, &str); 5] = [(4_000, "forest"), (1_500, "tree"), (500, "sapling"), (150, "sprout"), (0, "seed")];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Feeling {
    Joy,
    Anger,
    Sadness,
    Fear,
    Disgust,
    Low,
    Surprise,
    Calm,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Character {
    Liveliness,
    Humor,
    Sharpness,
    Warmth,
    Curiosity,
    Attachment,
    #[serde(alias = "nightOwl")]
    NightOwl,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MoodState {
    #[schema(value_type = String, format = DateTime)]
    pub as_of: Timestamp,
    /// Both from -1 to 1.
    pub valence: f32,
    pub arousal: f32,
    /// Each from 0 to 1, as is each trait.
    pub feelings: BTreeMap<Feeling, f32>,
    pub character: BTreeMap<Character, f32>,
    /// Turns so far.
    pub experience: u64,
}

impl Feeling {
    fn baseline(self) -> f32 {
        [0.12, 0.0, 0.03, 0.0, 0.0, 0.02, 0.0, 0.78][self as usize]
    }

    pub(crate) fn get_preset_levels(self) -> [f32; 8] {
        std::array::from_fn(|index| match Self::VARIANTS[index] {
            other if self == Calm => other.baseline(),
            Calm => 0.3,
            other => 0.6 * f32::from(other == self),
        })
    }
}

impl Character {
    fn baseline(self) -> f32 {
        if matches!(self, Self::Sharpness | Self::NightOwl) { 0.3 } else { 0.5 }
    }
}

impl Default for MoodState {
    fn default() -> Self {
        Self {
            as_of: Timestamp::UNIX_EPOCH,
            valence: 0.0,
            arousal: 0.0,
            feelings: Feeling::VARIANTS.iter().map(|&feeling| (feeling, feeling.baseline())).collect(),
            character: Character::VARIANTS
                .iter()
                .map(|&character_trait| (character_trait, character_trait.baseline()))
                .collect(),
            experience: 0,
        }
    }
}

impl MoodState {
    pub(crate) fn decay_until(mut self, now: Timestamp) -> Self {
        let hours = (now.duration_since(self.as_of).as_secs_f32() / 3_600.0).max(0.0);
        let decay = |value: &mut f32, baseline: f32, decay_hours: f32| {
            *value = baseline + (*value - baseline) * (-hours / decay_hours).exp()
        };
        decay(&mut self.valence, 0.0, MOOD_DECAY_HOURS);
        decay(&mut self.arousal, 0.0, MOOD_DECAY_HOURS);
        for (feeling, value) in &mut self.feelings {
            decay(value, feeling.baseline(), if matches!(feeling, Anger | Sadness | Low) { 3.0 } else { 1.2 });
        }
        self.character
            .iter_mut()
            .for_each(|(character_trait, value)| decay(value, character_trait.baseline(), CHARACTER_DECAY_HOURS));
        Self { as_of: now, ..self }
    }

    /// The multiplier of a review's stability gain.
    pub(crate) fn review_gain(&self) -> f32 {
        1.0 + 0.1 * self.arousal
    }

    /// Returns a text's valence and arousal.
    pub(crate) fn estimate_affect(folded: &str) -> (f32, f32) {
        let sums = match_affect_cues(folded)
            .take(2)
            .fold((0.0, 0.0), |sum: (f32, f32), affect| (sum.0 + affect.0, sum.1 + affect.1));
        (sums.0.clamp(-1.0, 1.0), sums.1.clamp(-1.0, 1.0))
    }

    /// Updates the state from a user's message. `hour` is its local hour of the day.
    pub(crate) fn observe_message(&mut self, folded: &str, hour: i8) {
        let affects: Vec<_> = match_affect_cues(folded).take(2).collect();
        let (valence, arousal) = Self::estimate_affect(folded);
        if !affects.is_empty() {
            self.valence += SMOOTHING_FACTOR * (valence - self.valence);
            self.arousal += SMOOTHING_FACTOR * (arousal - self.arousal);
        }
        let raise = |value: &mut f32, step: f32| *value += step * (1.0 - *value);
        for feeling in affects.iter().map(|affect| affect.2).chain(folded.contains("?!").then_some(Surprise)) {
            self.feelings.entry(feeling).and_modify(|value| raise(value, 0.12));
        }
        let trait_signals = [
            folded.contains('!'),
            Cue::Laughing.is_in(folded),
            valence < 0.0 && arousal > 0.0,
            valence > 0.0,
            folded.contains('?') || Cue::Asking.is_in(folded),
            Cue::Bond.is_in(folded),
            hour < 6,
        ];
        for (character_trait, _) in
            Character::VARIANTS.iter().copied().zip(trait_signals).filter(|(_, is_present)| *is_present)
        {
            self.character.entry(character_trait).and_modify(|value| raise(value, 0.008));
        }
        self.experience += 1;
    }

    /// Imports another program's state, with each value clamped to its range.
    pub(crate) fn import_state(&mut self, other: Self) {
        let other = other.decay_until(self.as_of);
        (self.valence, self.arousal) = (other.valence.clamp(-1.0, 1.0), other.arousal.clamp(-1.0, 1.0));
        self.feelings.extend(other.feelings.into_iter().map(|(feeling, value)| (feeling, value.clamp(0.0, 1.0))));
        self.character.extend(
            other.character.into_iter().map(|(character_trait, value)| (character_trait, value.clamp(0.0, 1.0))),
        );
        self.experience = other.experience.min(u32::MAX.into());
    }

    pub(crate) fn blend_feelings(&mut self, target: [f32; 8], fraction: f32) {
        self.feelings.iter_mut().for_each(|(feeling, value)| *value += fraction * (target[*feeling as usize] - *value));
    }

    pub(crate) fn get_dominant_feeling(&self) -> (Feeling, f32) {
        let excesses = self.feelings.iter().map(|(feeling, value)| (*feeling, value - feeling.baseline()));
        let largest = excesses.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, excess)| *excess >= 0.06);
        largest.map_or((Calm, 0.1), |(feeling, excess)| (feeling, ((excess - 0.06) / 0.45).min(1.0)))
    }

    pub(crate) fn stage(&self) -> &'static str {
        STAGES.into_iter().find(|(min_experience, _)| self.experience >= *min_experience).map_or("", |(_, name)| name)
    }
}

fn match_affect_cues(folded: &str) -> impl Iterator<Item = (f32, f32, Feeling)> {
    AFFECT_CUES
        .into_iter()
        .filter(|(cue, ..)| cue.is_affirmed_in(folded))
        .map(|(_, valence, arousal, feeling)| (valence, arousal, feeling))
}

/// Returns a text's emotional intensity, from 0 to 1.
pub(crate) fn estimate_emotion(folded: &str) -> f64 {
    let intensity = match_affect_cues(folded)
        .map(|(valence, ..)| valence.abs())
        .filter(|intensity| *intensity > 0.3)
        .fold(0.0, f32::max);
    (f64::from(intensity) * if folded.contains('!') { 8.0 } else { 6.0 }).round() / 10.0
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn cues_match_whole_words_and_respect_negation() {
        let cases = [
            ("太棒了,终于成功了", 1),
            ("i'm so happy today", 1),
            ("不开心", -1),
            ("i'm not happy, just tired", -1),
            ("一点也不担心", 0),
            ("always write the docs in markdown", 0),
            ("请求被拒绝了", 0),
            ("香菜", 0),
            ("readme.md", 0),
            ("草稿已保存", 0),
        ];
        for (text, sign) in cases {
            let mut state = MoodState::default();
            state.observe_message(text, 12);
            assert_eq!(state.valence.total_cmp(&0.0) as i8, sign, "{text}");
            assert_eq!(state.feelings[&Joy] > Joy.baseline(), sign > 0, "{text}");
        }
    }

    #[test]
    fn decay_depends_only_on_elapsed_time() {
        let hour = |hours| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
        let mut state = MoodState { valence: -0.9, ..MoodState::default() };
        state.blend_feelings(Low.get_preset_levels(), 1.0);
        let (in_one_step, in_steps) = (
            state.clone().decay_until(hour(3)),
            (0..10).fold(state.clone(), |state, step| state.decay_until(hour(step / 3))),
        );
        assert!(
            (in_one_step.feelings[&Low] - in_steps.feelings[&Low]).abs() < 1e-6 && in_one_step.feelings[&Low] < 0.3
        );
        let mut next_day = state.decay_until(hour(24));
        next_day.observe_message("太棒了", 12);
        assert!((next_day.valence - 0.55).abs() < 1e-4 && next_day.review_gain() <= 1.1);
    }
}
