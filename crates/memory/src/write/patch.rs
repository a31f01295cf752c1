//! Changes to a memory's fields, and their validation.

use jiyi_text::fold::fold;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::access::caller::ALL_SCOPES;
use crate::error::Result;
use crate::limits::{
    MAX_TAGS, MAX_TEXT_CHARS, MAX_WHY_CHARS, check_count, check_fraction, check_meta, check_name, check_text,
    reject_field,
};
use crate::record::guard::{is_tainted, mask_changes};
use crate::record::inference::Inferred;
use crate::record::labels::{Kind, Zone};
use crate::record::ledger::LedgerEntry;
use crate::record::lesson::Lesson;
use crate::record::lifecycle::ConsolidationState;
use crate::record::meta::Meta;
use crate::record::stored::{ExplicitAttributes, Record};
use crate::record::time::Time;
use crate::settings::Settings;

/// Changes to a memory. A field left out stays as it is; `null` clears an optional one.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Patch {
    /// The revision that you read. If the memory has changed since, the patch is refused.
    pub revision: Option<u64>,
    #[serde(deserialize_with = "deserialize_present")]
    #[schema(nullable = false)]
    pub text: Option<String>,
    #[serde(deserialize_with = "deserialize_present")]
    #[schema(nullable = false)]
    pub at: Option<Time>,
    #[serde(deserialize_with = "deserialize_present")]
    pub kind: Option<Option<Kind>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub zone: Option<Option<Zone>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub importance: Option<Option<f64>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub emotion: Option<Option<f64>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub personality: Option<Option<f64>>,
    /// Overrules the guard. `false` holds only until the wording changes.
    pub tainted: Option<bool>,
    #[serde(deserialize_with = "deserialize_present")]
    pub key: Option<Option<String>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub why: Option<Option<String>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub scope: Option<Option<String>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub session: Option<Option<String>>,
    #[serde(deserialize_with = "deserialize_present")]
    pub speaker: Option<Option<String>>,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    pub pinned: Option<bool>,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    pub tags: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_null_as_default")]
    #[schema(value_type = Option<Object>)]
    pub meta: Option<Map<String, Value>>,
    #[serde(skip)]
    pub(crate) lesson: Option<Lesson>,
    #[serde(skip)]
    pub(crate) entry: Option<LedgerEntry>,
}

impl Patch {
    pub(crate) fn check(&self) -> Result<()> {
        self.text.iter().try_for_each(|text| check_text("text", text, MAX_TEXT_CHARS))?;
        self.why.iter().flatten().try_for_each(|why| check_text("why", why, MAX_WHY_CHARS))?;
        for (field, value) in
            [("importance", self.importance), ("emotion", self.emotion), ("personality", self.personality)]
        {
            value.flatten().map_or(Ok(()), |value| check_fraction(field, value))?;
        }
        let names =
            [("key", &self.key), ("scope", &self.scope), ("session", &self.session), ("speaker", &self.speaker)];
        for (field, name) in names {
            name.iter().flatten().try_for_each(|name| check_name(field, name))?;
        }
        if self.scope.iter().flatten().any(|scope| scope == ALL_SCOPES) {
            return reject_field("scope", "`*` means every scope in a search; leave scope out for a global memory");
        }
        check_count("tags", self.tags.as_ref().map_or(0, Vec::len), MAX_TAGS)?;
        self.tags.iter().flatten().try_for_each(|tag| check_name("tags", tag))?;
        self.meta.iter().try_for_each(check_meta)
    }

    /// Returns `old` with the changes applied and secrets masked. A change of wording also reruns inference.
    pub(crate) fn apply_to(self, old: &Record, settings: &Settings) -> Record {
        let is_time_changed = self.at.is_some_and(|at| at != old.at);
        let record = old.clone();
        let mut new = Record {
            restated_at: record.restated_at.filter(|_| !is_time_changed),
            consolidation: match record.consolidation {
                ConsolidationState::Promoted if self.kind.is_some() => ConsolidationState::Unconsolidated,
                other => other,
            },
            lesson: self.lesson.or(record.lesson),
            entry: self.entry.or(record.entry),
            text: self.text.unwrap_or(record.text),
            at: self.at.unwrap_or(record.at),
            explicit: ExplicitAttributes {
                kind: self.kind.unwrap_or(record.explicit.kind),
                zone: self.zone.unwrap_or(record.explicit.zone),
                importance: self.importance.unwrap_or(record.explicit.importance),
                emotion: self.emotion.unwrap_or(record.explicit.emotion),
                personality: self.personality.unwrap_or(record.explicit.personality),
            },
            key: self.key.unwrap_or(record.key),
            why: self.why.unwrap_or(record.why),
            scope: self.scope.unwrap_or(record.scope),
            session: self.session.unwrap_or(record.session),
            speaker: self.speaker.unwrap_or(record.speaker),
            pinned: self.pinned.unwrap_or(record.pinned),
            tags: self.tags.unwrap_or(record.tags),
            meta: self.meta.as_ref().map_or(record.meta, Meta::from),
            ..record
        };
        mask_changes(&mut new, Some(old));
        if new.text != old.text || new.wording() != old.wording() {
            new.restored_revision = None;
            new.update_inferred(settings);
            // The user marked it, so a rewording, such as an agent's, must not clear the mark.
            new.tainted |= old.tainted && !is_tainted(old);
        }
        Record { tainted: self.tainted.unwrap_or(new.tainted), ..new }
    }
}

impl Record {
    /// Recomputes `tainted` and `inferred` from its wording.
    pub(crate) fn update_inferred(&mut self, settings: &Settings) {
        self.tainted = is_tainted(self);
        self.inferred = Inferred::from_text(
            &fold(&self.text),
            self.session.is_some()
                && self.key.is_none()
                && self.explicit.kind.is_none_or(|kind| kind == Kind::Episodic),
            settings.mood,
        );
        // A keyed or pinned memory is not an episode, even if its text mentions a date.
        if self.inferred.kind == Kind::Episodic && (self.key.is_some() || self.pinned) {
            self.inferred.kind = Kind::Semantic;
        }
    }
}

/// Distinguishes `null` from an absent field.
fn deserialize_present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

fn deserialize_null_as_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}
