//! A space's mood inside an edit.

use crate::error::Result;
use crate::record::mood::MoodState;
use crate::write::edit::Edit;

pub const MOOD_NOTE: &str = "mood";

impl Edit<'_> {
    /// Returns the baseline if the `mood` setting is off.
    pub fn get_mood(&self) -> Result<MoodState> {
        let stored: Option<MoodState> = if self.settings.mood { self.get_note(MOOD_NOTE)? } else { None };
        Ok(stored.unwrap_or_default().decay_until(self.now.instant))
    }

    /// Does nothing if the `mood` setting is off.
    pub fn update_mood(&mut self, change: impl FnOnce(&mut MoodState)) -> Result<()> {
        let mut state = self.get_mood()?;
        change(&mut state);
        if self.settings.mood { self.set_note(MOOD_NOTE, &state) } else { Ok(()) }
    }
}
