//! Writes a memory: a new one, an update by id, a repeat or a correction.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::limits::reject_field;
use crate::record::stored::{Record, StoredRecord};
use crate::record::usage::Usage;
use crate::write::draft::CheckedDraft;
use crate::write::edit::Edit;
use crate::write::review::merge_repeat;
use crate::write::sharing::{confine_to_caller, inherit_private_zone};
use crate::write::versions::{inherit_fields, mark_version, supersede};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Created,
    /// The id was in use, and its memory has changed.
    Updated,
    /// The memory was there already.
    Repeated,
}

impl Edit<'_> {
    pub(crate) fn write_draft(
        &mut self,
        CheckedDraft { id, replaces, patch }: CheckedDraft,
    ) -> Result<(StoredRecord, Outcome)> {
        let get_replaced = |id: &str| match self.get_target(id) {
            Err(error @ Error::NotFound(_)) => reject_field("replaces", error),
            replaced => replaced,
        };
        let replaced = replaces.as_deref().map(get_replaced).transpose()?;
        let (stored, outcome) = match id.as_deref().map_or(Ok(None), |id| self.find_by_id(id))? {
            Some(stored) if !self.caller.can_access(&stored.record) => return Err(Error::NotFound(stored.record.id)),
            Some(stored) => {
                let old_revision = stored.record.revision;
                let patched = self.apply_patch(stored, patch)?;
                let outcome =
                    if patched.record.revision == old_revision { Outcome::Repeated } else { Outcome::Updated };
                (patched, outcome)
            }
            None => {
                let (may_repeat, mut blank) = (id.is_none(), Record::new(id, self.now));
                if let Some(replaced) = &replaced {
                    blank = inherit_fields(self, &replaced.record, blank);
                    if patch.at.is_some() {
                        blank.usage = Usage::default();
                    }
                }
                let mut record = patch.apply_to(&blank, self.settings);
                confine_to_caller(self, &mut record);
                inherit_private_zone(self, &mut record)?;
                if may_repeat { self.create_or_restate(record)? } else { (self.create(record)?, Outcome::Created) }
            }
        };
        if let Some(replaced) = replaced.filter(|_| !stored.record.tainted) {
            supersede(self, &replaced, &stored.record)?;
        }
        Ok((stored, outcome))
    }

    pub(crate) fn create_or_restate(&mut self, mut record: Record) -> Result<(StoredRecord, Outcome)> {
        mark_version(self, None, &mut record);
        if let Some(stored) = self.find_repeated(&record)?
            && let Some(merged) = merge_repeat(
                stored.record.clone(),
                record.clone(),
                self.now.instant,
                &self.settings.forgetting,
                self.get_mood()?.review_gain(),
            )
        {
            return Ok((self.revise(stored, merged)?, Outcome::Repeated));
        }
        Ok((self.create(record)?, Outcome::Created))
    }
}
