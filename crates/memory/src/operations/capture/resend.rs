//! A turn that is sent again: a retry changes nothing, and other text replaces the stored one.

use foldhash::HashSet;
use jiyi_text::sentences::{split_clauses, split_sentences};

use crate::error::Result;
use crate::limits::reject_field;
use crate::record::labels::Zone;
use crate::record::lifecycle::{Origin, Sleep};
use crate::record::quotes::{REDACTION_MARK, compute_checksum};
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::patch::Patch;
use crate::write::remember::Outcome;

/// One side of a turn, ready to be stored.
pub struct Side {
    pub record: Record,
    /// Its text with the echoes, as given and masked. Which clauses are echoes changes as memories are added.
    pub sent_texts: [String; 2],
}

/// Stores `side`, or compares it with the stored one. `None` if that was deleted, which sending it again must not undo.
pub fn store_side(edit: &mut Edit, side: Side) -> Result<Option<(StoredRecord, Outcome)>> {
    let Some(stored) = edit.find_by_id(&side.record.id)? else {
        let is_deleted = edit.was_deleted(&side.record.id)?;
        let message_id = Origin::User.get_other_side_id(&side.record.id);
        // Nothing shows whether the deleted message was sensitive.
        let record = Record { is_private: message_id.map_or(Ok(false), |id| edit.was_deleted(&id))?, ..side.record };
        return (!is_deleted).then(|| Ok((edit.create(record)?, Outcome::Created))).transpose();
    };
    let is_retry = side.is_retry_of(edit, &stored)?;
    let Record { text, scope, speaker, masked, explicit, .. } = side.record;
    let zone = (explicit.zone == Some(Zone::Vault) && !stored.record.is_in_vault()).then_some(explicit.zone);
    if is_retry {
        let outcome = if zone.is_some() { Outcome::Updated } else { Outcome::Repeated };
        return Ok(Some((edit.apply_patch(stored, Patch { zone, ..Patch::default() })?, outcome)));
    }
    if scope != stored.record.scope {
        return reject_field("scope", "this session and turn are stored in another scope; give it another session");
    }
    let patch = Patch { text: Some(text), speaker: Some(speaker), zone, ..Patch::default() };
    let replaced = patch.apply_to(&Record { masked, sleep: Sleep::Awake, ..stored.record.clone() }, edit.settings);
    Ok(Some((edit.revise(stored, replaced)?, Outcome::Updated)))
}

impl Side {
    fn is_retry_of(&self, edit: &Edit, StoredRecord { seq, record: stored }: &StoredRecord) -> Result<bool> {
        let (stored_text, [given_text, masked_text]) = (stored.full_text(), &self.sent_texts);
        let is_reply = stored.origin == Some(Origin::Assistant);
        // Format 2 stored no checksum. A redaction left a later revision number, and no earlier wording.
        let is_redacted = stored.unredacted_checksum.is_some()
            || (stored.revision > 1 && edit.find_revision_before(*seq, stored.revision)?.is_none());
        let has_checksum =
            |text: &str| is_reply || stored.unredacted_checksum.is_none_or(|own| own == compute_checksum(text));
        let is_same = |text: &&String| {
            *text == stored_text || (is_redacted && has_checksum(text) && matches_with_gaps(stored_text, text))
        };
        let differs_in_echoes = || {
            let [stored, sent, kept] = [stored_text, masked_text, &self.record.text].map(collect_clauses);
            stored.is_subset(&sent) && kept.is_subset(&stored)
        };
        Ok([given_text, masked_text, &self.record.text].iter().any(is_same) || (is_reply && differs_in_echoes()))
    }
}

/// Whether `redacted` is `text` with sentences cut out.
fn matches_with_gaps(redacted: &str, text: &str) -> bool {
    let Some(((prefix, _), (middle, suffix))) =
        redacted.split_once(REDACTION_MARK).zip(redacted.rsplit_once(REDACTION_MARK))
    else {
        return false;
    };
    let rest = text.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
    let mut parts = middle.split(REDACTION_MARK).skip(1);
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn collect_clauses(text: &str) -> HashSet<&str> {
    split_sentences(text).flat_map(split_clauses).map(str::trim).collect()
}
