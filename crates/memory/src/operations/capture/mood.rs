//! Reads and sets a space's mood and character.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::error::Result;
use crate::limits::{check_fraction, reject_field};
use crate::record::mood::{Feeling, MoodState};
use crate::runtime::Runtime;
use crate::write::mood::MOOD_NOTE;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Mood {
    /// False if the `mood` setting is off. The rest is then at its baseline.
    pub enabled: bool,
    /// The feeling that is furthest above its baseline, and from 0 to 1 how far.
    pub feeling: Feeling,
    pub intensity: f32,
    /// By `experience`: `seed`, `sprout`, `sapling`, `tree` or `forest`.
    pub stage: String,
    #[serde(flatten)]
    pub state: MoodState,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoodChange {
    /// Give this or `vector`.
    pub feeling: Option<Feeling>,
    /// Joy, anger, sadness, fear, disgust, low, surprise and calm, each from 0 to 1.
    pub vector: Option<[f32; 8]>,
    /// How much of the way to go there. Default 1.
    pub intensity: Option<f32>,
}

pub fn get_mood(runtime: &Runtime, caller: &Caller) -> Result<Mood> {
    let enabled = runtime.settings().mood;
    let stored: Option<MoodState> = if enabled { runtime.read_note(caller, MOOD_NOTE)? } else { None };
    let state = stored.unwrap_or_default().decay_until(runtime.now());
    let (feeling, intensity) = state.get_dominant_feeling();
    Ok(Mood { enabled, feeling, intensity, stage: state.stage().into(), state })
}

pub fn set_mood(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    MoodChange { feeling, vector, intensity }: MoodChange,
) -> Result<Mood> {
    let (Some(target), None) = (feeling.map(Feeling::get_preset_levels).or(vector), feeling.and(vector)) else {
        return reject_field("feeling", "give it or vector, not both");
    };
    let intensity = intensity.unwrap_or(1.0);
    check_fraction("intensity", intensity.into())?;
    target.iter().try_for_each(|value| check_fraction("vector", (*value).into()))?;
    if !runtime.settings().mood {
        return reject_field("mood", "is switched off in the settings");
    }
    runtime.edit(caller, move |edit| edit.update_mood(|state| state.blend_feelings(target, intensity)))?;
    get_mood(runtime, caller)
}

pub fn reset_mood(runtime: &Runtime, caller: &Authorized<WriteRight>) -> Result<Mood> {
    runtime.edit(caller, |edit| edit.update_mood(|state| *state = MoodState::default()))?;
    get_mood(runtime, caller)
}
