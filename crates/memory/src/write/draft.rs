//! A memory to write, and its validation.

use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::error::Result;
use crate::limits::{check_name, reject_field};
use crate::record::inference::Inferred;
use crate::record::labels::{Kind, Tier, Zone};
use crate::record::time::Time;
use crate::write::patch::Patch;

/// Ids that could not be addressed as `/v1/memories/{id}`.
const RESERVED_IDS: [&str; 4] = ["batch", "delete", ".", ".."];

/// A memory to write. Only `text` is required.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub text: String,
    /// Your own id. Writing it again updates the fields that you give and keeps the rest.
    pub id: Option<String>,
    /// When it happened; fading starts here. Default: now.
    pub at: Option<Time>,
    pub kind: Option<Kind>,
    pub zone: Option<Zone>,
    #[schema(minimum = 0, maximum = 1)]
    pub importance: Option<f64>,
    /// Sets `importance` by name.
    pub tier: Option<Tier>,
    #[schema(minimum = 0, maximum = 1)]
    pub emotion: Option<f64>,
    /// How close it is to the assistant's own self, or to its bond with the user. It slows fading as emotion does.
    #[schema(minimum = 0, maximum = 1)]
    pub personality: Option<f64>,
    /// The id of the memory that this one corrects.
    pub replaces: Option<String>,
    /// A fact's name. Under one key, the memory with the latest `at` is current.
    pub key: Option<String>,
    /// The reason for keeping it.
    pub why: Option<String>,
    /// A project inside the space. Default: global.
    pub scope: Option<String>,
    pub session: Option<String>,
    pub speaker: Option<String>,
    /// A pinned memory never fades.
    pub pinned: Option<bool>,
    pub tags: Option<Vec<String>>,
    #[schema(value_type = Option<Object>)]
    pub meta: Option<Map<String, Value>>,
}

/// A validated draft, as a patch to a blank or an existing record.
pub(crate) struct CheckedDraft {
    pub id: Option<String>,
    pub replaces: Option<String>,
    pub patch: Patch,
}

impl Draft {
    /// Whether it is about the user or their relationships, and therefore applies to every project.
    pub(crate) fn is_personal(&self) -> bool {
        let folded = fold(&format!("{} {}", self.text, self.key.as_deref().unwrap_or_default()));
        let inferred = Inferred::from_text(&folded, false, false);
        let is_personal_zone = matches!(
            self.zone.unwrap_or(inferred.zone),
            Zone::Identity | Zone::Relationship | Zone::Life | Zone::Vault
        );
        let mentions_user = self.kind.unwrap_or(inferred.kind) == Kind::Preference
            || Cue::TheUser.is_in(&Cue::TheTeam.remove_from(&folded));
        is_personal_zone || (mentions_user && !Cue::Work.is_in(&folded))
    }

    /// Validates it as a write would, without writing.
    pub fn check(&self) -> Result<()> {
        self.clone().into_checked().map(drop)
    }

    pub(crate) fn into_checked(self) -> Result<CheckedDraft> {
        self.replaces.iter().try_for_each(|id| check_name("replaces", id))?;
        if self.tier.is_some() && self.importance.is_some() {
            return reject_field("tier", "give it or importance, not both");
        }
        if let Some(id) = &self.id {
            check_name("id", id)?;
            if RESERVED_IDS.contains(&id.as_str()) {
                return reject_field("id", format!("`{id}` is reserved"));
            }
        }
        let patch = Patch {
            text: Some(self.text),
            at: self.at,
            kind: self.kind.map(Some),
            zone: self.zone.map(Some),
            importance: self.importance.or(self.tier.map(Tier::importance)).map(Some),
            emotion: self.emotion.map(Some),
            key: self.key.map(Some),
            why: self.why.map(Some),
            scope: self.scope.map(Some),
            session: self.session.map(Some),
            speaker: self.speaker.map(Some),
            pinned: self.pinned,
            tags: self.tags,
            meta: self.meta,
            personality: self.personality.map(Some),
            ..Patch::default()
        };
        patch.check()?;
        Ok(CheckedDraft { id: self.id, replaces: self.replaces, patch })
    }
}
