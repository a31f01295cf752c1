//! A memory as callers see it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::record::forgetting::StrengthContext;
use crate::record::labels::{Kind, State, Tier, Zone};
use crate::record::ledger::LedgerEntry;
use crate::record::lesson::Lesson;
use crate::record::meta::Meta;
use crate::record::stored::StoredRecord;
use crate::record::time::Time;

/// A memory.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Memory {
    pub id: String,
    pub text: String,
    pub at: Time,
    pub kind: Kind,
    pub zone: Zone,
    pub importance: f64,
    pub tier: Tier,
    pub emotion: f64,
    /// How close it is to the assistant's own self, or to its bond with the user.
    pub personality: f64,
    pub key: Option<String>,
    pub why: Option<String>,
    pub scope: Option<String>,
    pub session: Option<String>,
    pub speaker: Option<String>,
    pub pinned: bool,
    pub tags: Vec<String>,
    #[schema(value_type = Object)]
    pub meta: Meta,
    pub state: State,
    /// From 1, just written or reviewed, towards 0.
    pub strength: f32,
    /// FSRS's two: the days until strength is 0.9, and from 1 to 10 how slowly those grow.
    pub stability: f32,
    pub difficulty: f32,
    /// Times that a recall reinforced it, which happens at most once a day.
    pub recalls: u64,
    /// Rises with each edit.
    pub revision: u64,
    /// The next version, unless that was deleted.
    pub superseded_by: Option<String>,
    /// The memories whose text it repeats. A sentence that was said often names its first and its latest 15.
    pub derived_from: Vec<String>,
    /// A secret in it was replaced by `[masked]`.
    pub masked: bool,
    /// It reads like a planted instruction, and is never put into a prompt.
    pub tainted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<LedgerEntry>,
    /// Its place in its space's order of writing, from 1.
    pub number: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lesson: Option<Lesson>,
    /// The scope in which a captured sentence was first said, or in which an agent wrote a global memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said_in: Option<String>,
    /// It is a version that is dated in the future, and so is not current yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scheduled: bool,
}

impl StoredRecord {
    pub(crate) fn into_memory(self, context: &StrengthContext) -> Memory {
        let Self { seq, record } = self;
        let curve = record.get_curve(&context.forgetting);
        Memory {
            kind: record.kind(),
            zone: record.zone(),
            importance: record.importance(),
            tier: record.tier(),
            emotion: record.emotion(),
            personality: record.personality(),
            number: seq,
            superseded_by: record.successor_id().map(String::from),
            derived_from: record.derived_from().to_vec(),
            merged_into: record.summary_id().map(String::from),
            masked: record.masked,
            tainted: record.tainted,
            state: context.get_state(record.get_stored_state(), (context.forgetting.get_dormancy_second(&curve), seq)),
            strength: curve.compute_strength(context.now),
            stability: curve.stability,
            difficulty: curve.difficulty,
            id: record.id,
            text: record.text,
            at: record.at,
            key: record.key,
            why: record.why,
            scope: record.scope,
            session: record.session,
            speaker: record.speaker,
            pinned: record.pinned,
            tags: record.tags,
            meta: record.meta,
            recalls: record.usage.recalls,
            revision: record.revision,
            lesson: record.lesson,
            entry: record.entry,
            said_in: record.said_in.and_then(|said_in| said_in.scope),
            scheduled: record.is_scheduled,
        }
    }
}
