//! The values that a source is parsed into.

use jiyi_memory::operations::transfer::import::Imported;
use jiyi_memory::record::mood::MoodState;

use crate::error::Result;

/// A `location` is a line number or an id in the source.
pub enum Item {
    Memory {
        location: String,
        memory: Box<Imported>,
    },
    Mood(MoodState),
    /// Deliberately not imported.
    Skipped {
        location: String,
        reason: &'static str,
    },
    Unreadable {
        location: String,
        problem: String,
    },
    Remark(String),
    Progress {
        done: u64,
        total: u64,
    },
}

pub type ItemSink<'a> = &'a mut dyn FnMut(Item) -> Result<()>;

impl Item {
    pub(crate) fn from_result(location: String, result: Result<Imported, String>) -> Self {
        match result {
            Ok(memory) => Self::Memory { location, memory: Box::new(memory) },
            Err(problem) => Self::Unreadable { location, problem },
        }
    }
}
