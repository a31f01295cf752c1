//! A record's JSON in the store and in exports.
//!
//! Every field and variant name here is a stored key. Any change, also a new field, needs a new store format, because an
//! older binary would drop that field at its next edit.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::record::inference::Inferred;
use crate::record::labels::{Kind, Zone};
use crate::record::ledger::LedgerEntry;
use crate::record::lesson::Lesson;
use crate::record::lifecycle::{ConsolidationState, Derivation, Excerpt, Origin, Quote, SaidIn, Sleep, Succession};
use crate::record::meta::Meta;
use crate::record::stored::{ExplicitAttributes, Record};
use crate::record::time::Time;
use crate::record::usage::Usage;

#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    bool => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
)]
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordJson {
    id: String,
    text: String,
    at: Time,
    written_at: Timestamp,
    revision: u64,
    kind: Option<Kind>,
    zone: Option<Zone>,
    importance: Option<f64>,
    emotion: Option<f64>,
    personality: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    inferred: Inferred,
    key: Option<String>,
    why: Option<String>,
    scope: Option<String>,
    session: Option<String>,
    speaker: Option<String>,
    pinned: bool,
    tags: Vec<String>,
    meta: Option<Box<RawValue>>,
    lesson: Option<Lesson>,
    entry: Option<LedgerEntry>,
    masked: bool,
    tainted: bool,
    origin: Option<Origin>,
    imported_at: Option<Timestamp>,
    lasting: bool,
    restated_at: Option<Timestamp>,
    restores: Option<u64>,
    asleep: bool,
    woken_at: Option<Timestamp>,
    withdrawn: bool,
    superseded: bool,
    superseded_by: Option<String>,
    copy: Option<CopyJson>,
    derived_from: Vec<String>,
    merged_into: Option<String>,
    whole: Option<String>,
    promoted: bool,
    left_alone: bool,
    quotes: Vec<Quote>,
    unredacted_checksum: Option<u8>,
    private: bool,
    said_in: Option<SaidIn>,
    slept_at_revision: Option<u64>,
    scheduled: bool,
    unversioned: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum CopyJson {
    Digest,
    Excerpt {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        quotes: Vec<String>,
        corrected: bool,
        own: bool,
    },
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        RecordJson::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        RecordJson::deserialize(deserializer).map(Self::from)
    }
}

impl From<Record> for RecordJson {
    fn from(record: Record) -> Self {
        let ExplicitAttributes { kind, zone, importance, emotion, personality } = record.explicit;
        Self {
            asleep: record.is_asleep(),
            withdrawn: record.sleep == Sleep::Withdrawn,
            superseded: record.is_superseded(),
            superseded_by: record.successor_id().map(String::from),
            merged_into: record.summary_id().map(String::from),
            promoted: record.consolidation == ConsolidationState::Promoted,
            left_alone: record.consolidation == ConsolidationState::Excluded,
            derived_from: record.derived_from().to_vec(),
            copy: match record.derivation {
                Derivation::Original => None,
                Derivation::Summary { .. } => Some(CopyJson::Digest),
                Derivation::Excerpt(Excerpt { unlinked_quotes: quotes, is_corrected, is_standalone, .. }) => {
                    Some(CopyJson::Excerpt { quotes, corrected: is_corrected, own: is_standalone })
                }
            },
            whole: record.full_text,
            restores: record.restored_revision,
            kind,
            zone,
            importance,
            emotion,
            personality,
            id: record.id,
            text: record.text,
            at: record.at,
            written_at: record.written_at,
            revision: record.revision,
            inferred: record.inferred,
            key: record.key,
            why: record.why,
            scope: record.scope,
            session: record.session,
            speaker: record.speaker,
            pinned: record.pinned,
            tags: record.tags,
            meta: record.meta.0.as_deref().map(ToOwned::to_owned),
            quotes: record.quotes,
            unredacted_checksum: record.unredacted_checksum,
            private: record.is_private,
            said_in: record.said_in,
            slept_at_revision: record.slept_at_revision,
            scheduled: record.is_scheduled,
            unversioned: record.is_unversioned,
            lesson: record.lesson,
            entry: record.entry,
            masked: record.masked,
            tainted: record.tainted,
            origin: record.origin,
            imported_at: record.imported_at,
            lasting: record.lasting,
            restated_at: record.restated_at,
            woken_at: record.woken_at,
        }
    }
}

/// Only an edited export can hold contradictory flags. The one that decides the memory's state wins.
impl From<RecordJson> for Record {
    fn from(json: RecordJson) -> Self {
        let RecordJson { kind, zone, importance, emotion, personality, derived_from: sources, .. } = json;
        Self {
            explicit: ExplicitAttributes { kind, zone, importance, emotion, personality },
            sleep: match (json.asleep, json.withdrawn) {
                (false, _) => Sleep::Awake,
                (true, false) => Sleep::Asleep,
                (true, true) => Sleep::Withdrawn,
            },
            succession: Succession::new(json.superseded, json.superseded_by),
            consolidation: match json.merged_into {
                Some(summary_id) => ConsolidationState::MergedInto(summary_id),
                None if json.promoted => ConsolidationState::Promoted,
                None if json.left_alone => ConsolidationState::Excluded,
                None => ConsolidationState::Unconsolidated,
            },
            derivation: match json.copy {
                Some(CopyJson::Digest) => Derivation::Summary { sources },
                Some(CopyJson::Excerpt { quotes, corrected, own }) => Derivation::Excerpt(Excerpt {
                    sources,
                    unlinked_quotes: quotes,
                    is_corrected: corrected,
                    is_standalone: own,
                }),
                None if sources.is_empty() => Derivation::Original,
                None => Derivation::Excerpt(Excerpt { sources, ..Excerpt::default() }),
            },
            full_text: json.whole,
            restored_revision: json.restores,
            usage: Usage::default(),
            id: json.id,
            text: json.text,
            at: json.at,
            written_at: json.written_at,
            revision: json.revision,
            inferred: json.inferred,
            key: json.key,
            why: json.why,
            scope: json.scope,
            session: json.session,
            speaker: json.speaker,
            pinned: json.pinned,
            tags: json.tags,
            meta: Meta(json.meta.map(Into::into)),
            quotes: json.quotes,
            unredacted_checksum: json.unredacted_checksum,
            is_private: json.private,
            said_in: json.said_in,
            slept_at_revision: json.slept_at_revision,
            is_scheduled: json.scheduled,
            is_unversioned: json.unversioned,
            lesson: json.lesson,
            entry: json.entry,
            masked: json.masked,
            tainted: json.tainted,
            origin: json.origin,
            imported_at: json.imported_at,
            lasting: json.lasting,
            restated_at: json.restated_at,
            woken_at: json.woken_at,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
