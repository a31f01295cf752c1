//! The independent parts of a record's state. Each is an enum, so that no combination of flags can contradict itself.

use serde::{Deserialize, Serialize};

/// A record's position in its space's order of writing. It is never reused and survives edits.
pub type Seq = u64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sleep {
    #[default]
    Awake,
    Asleep,
    /// Asleep because it was undone, and therefore no version of its key.
    Withdrawn,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Succession {
    #[default]
    Current,
    /// By the record with this id.
    SupersededBy(String),
    /// By a record that was deleted or moved since. An outdated fact does not become current again.
    Superseded,
}

/// Whose text a record repeats.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Derivation {
    #[default]
    Original,
    /// It holds the whole texts of these episodes.
    Summary {
        sources: Vec<String>,
    },
    Excerpt(Excerpt),
}

/// A sentence promoted from turns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Excerpt {
    /// The ids of its first and its latest turns. Each turn's own [`Quote`] is the complete link.
    pub sources: Vec<String>,
    /// Format 2 named the parts of turns by their texts. They are kept only until an import has linked every source.
    pub unlinked_quotes: Vec<String>,
    /// Its text was edited, so the turns' wording is outdated.
    pub is_corrected: bool,
    /// The user wrote, edited, pinned or moved it, so it no longer follows its sources.
    pub is_standalone: bool,
}

/// The start and the end of a range of bytes.
pub type Span = (usize, usize);

/// A turn's link to an excerpt. The field names are stored JSON keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quote {
    pub excerpt_id: String,
    /// Of the turn's full text. Empty if only an earlier wording had the excerpt.
    pub spans: Vec<Span>,
}

/// Where a captured statement was made. The field name is a stored JSON key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SaidIn {
    pub scope: Option<String>,
}

/// What consolidation has done with an episode.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConsolidationState {
    #[default]
    Unconsolidated,
    /// Into the summary with this id.
    MergedInto(String),
    /// Recalled often enough to count as knowledge.
    Promoted,
    /// Its consolidation was undone, and must not be repeated.
    Excluded,
}

/// The side of a captured turn. The variant names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Origin {
    User,
    Assistant,
}

impl Origin {
    /// Returns the id of this side of the turn whose ids start with `id_prefix`.
    pub fn get_side_id(self, id_prefix: &str) -> String {
        format!("{id_prefix}-{self}")
    }

    /// Returns the id of this side of the turn whose other side has the id `other_id`.
    pub fn get_other_side_id(self, other_id: &str) -> Option<String> {
        other_id.rsplit_once('-').map(|(id_prefix, _)| self.get_side_id(id_prefix))
    }
}

impl Sleep {
    /// A withdrawn record stays withdrawn.
    pub fn put_to_sleep(&mut self) {
        if *self == Self::Awake {
            *self = Self::Asleep;
        }
    }
}

impl Succession {
    pub fn new(is_superseded: bool, successor_id: Option<String>) -> Self {
        successor_id.map_or(if is_superseded { Self::Superseded } else { Self::Current }, Self::SupersededBy)
    }
}
