//! Memories that a record resembles but differs from. They are reported, and the caller decides.

use jiyi_index::Doc;
use jiyi_text::fold::fold;
use jiyi_text::length::truncate_text;
use jiyi_text::terms::analyse;
use jiyi_text::words::{Difference, Words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::entry::VisibilityAttributes;
use crate::catalog::view::View;
use crate::error::Result;
use crate::record::labels::{Kind, State};
use crate::record::lifecycle::Seq;
use crate::record::stored::StoredRecord;

const MAX_CANDIDATES: usize = 4;
/// A candidate with a lower Dice coefficient of terms is not read from the store.
const MIN_TERM_OVERLAP: f32 = 0.25;
/// A longer text is a document, not a claim.
const MAX_CLAIM_BYTES: usize = 1_500;
const MAX_PREVIEW_CHARS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub id: String,
    /// Its first 200 characters.
    pub text: String,
    pub difference: Difference,
}

/// Searches the records with a sequence number below `before`. It compares words only, because a write never waits for
/// the model.
pub(crate) fn find_conflicts(
    view: &View,
    stored: &StoredRecord,
    before: Seq,
    max_postings: usize,
) -> Result<Vec<Conflict>> {
    let record = &stored.record;
    let attributes = view.find_doc(stored.seq).map(|doc| &view.entry(doc).attributes);
    let Some(attributes) = attributes
        .filter(|attributes| is_claim(attributes) && !record.is_in_vault() && record.text.len() <= MAX_CLAIM_BYTES)
    else {
        return Ok(Vec::new());
    };
    let is_candidate = |doc: Doc| {
        let other = view.entry(doc);
        // Records with different keys are different facts, even if their texts are similar.
        let is_same_subject = attributes.key.is_none() || other.attributes.key.is_none();
        other.seq < before
            && other.seq != stored.seq
            && is_same_subject
            && is_claim(&other.attributes)
            && view.is_visible(doc)
    };
    let (folded, mut words, mut conflicts) = (fold(&record.text), None, Vec::new());
    let similar =
        view.keywords().major.find_similar(&analyse(&folded).major, MAX_CANDIDATES, max_postings, is_candidate);
    for (doc, _) in similar.into_iter().filter(|(_, overlap)| *overlap >= MIN_TERM_OVERLAP) {
        let Some(StoredRecord { record: candidate, .. }) = view.read_doc(doc)? else { continue };
        let words = words.get_or_insert_with(|| Words::new(&folded, record.speaker.clone()));
        let to_conflict = |difference| Conflict {
            text: truncate_text(&candidate.text, MAX_PREVIEW_CHARS),
            id: candidate.id.clone(),
            difference,
        };
        conflicts.extend(words.find_difference(&candidate.to_words()).map(to_conflict));
    }
    conflicts.sort_by_key(|conflict| conflict.difference);
    Ok(conflicts)
}

/// Whether the record can conflict: it is active, and is neither a summary nor an episode of a session.
pub(crate) fn is_claim(attributes: &VisibilityAttributes) -> bool {
    attributes.stored_state == State::Active
        && !attributes.is_summary
        && !(attributes.kind == Kind::Episodic && attributes.session.is_some())
}
