//! The links between imported records, which may name a record before it arrives, even in an earlier request.

use itertools::Itertools;

use crate::error::Result;
use crate::record::lifecycle::{ConsolidationState, Seq};
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::excerpts::link_turn;
use crate::write::summaries::{can_follow, find_sources};

/// Appended to an id that another memory has.
pub const RENAMED_SUFFIX: &str = "~imported";
/// A cycle of successors is looked for only this far, so that a long history imports in linear time.
const MAX_CYCLE_LENGTH: usize = 16;

/// Points the links of `record` at the renamed ones of their targets, and returns what is wrong with them, if anything.
pub fn resolve_links(edit: &Edit, record: &mut Record) -> Result<Option<&'static str>> {
    for id in record.linked_ids_mut() {
        if edit.find_by_id(&format!("{id}{RENAMED_SUFFIX}"))?.is_some() {
            *id += RENAMED_SUFFIX;
        }
    }
    let summary = record.summary_id().map_or(Ok(None), |id| edit.find_by_id(id))?.map(|summary| summary.record);
    let is_own_summary = |summary: &Record| summary.derived_from().contains(&record.id) && can_follow(record, summary);
    if summary.is_some_and(|summary| summary.is_summary() && !is_own_summary(&summary)) {
        record.consolidation = ConsolidationState::Unconsolidated;
    }
    if !find_sources(edit, record)?.iter().all(|source| can_follow(&source.record, record)) {
        return Ok(Some("derived_from: a digest and its sources must share a scope, and all be in the vault or none"));
    }
    let mut successor_id = record.successor_id().map(String::from);
    for _ in 0..MAX_CYCLE_LENGTH {
        let Some(id) = successor_id else { break };
        if id == record.id {
            return Ok(Some("superseded_by: it would be an earlier version of itself"));
        }
        successor_id = edit.find_by_id(&id)?.and_then(|successor| successor.record.successor_id().map(String::from));
    }
    Ok(None)
}

/// `renamed` could not have its id, which `other` has. Makes the records that were imported with it name the new one.
pub fn retarget_links(edit: &mut Edit, renamed: &Record, mut other: StoredRecord) -> Result<()> {
    let id = other.record.id.clone();
    let own_links = other.record.linked_ids_mut().map(|id| id.clone()).collect_vec();
    let lookups = [Lookup::SupersededBy(&id), Lookup::DerivedFrom(&id), Lookup::Quoting(&id)];
    let mut referrers: Vec<StoredRecord> =
        lookups.iter().map(|lookup| edit.find_all(lookup)).flatten_ok().try_collect()?;
    for source_id in renamed.derived_from().iter().filter(|_| renamed.is_summary()) {
        referrers.extend(edit.find_by_id(source_id)?);
    }
    for referrer in referrers.into_iter().unique_by(|referrer| referrer.seq) {
        let is_imported_later = referrer.record.imported_at.is_some() && referrer.seq > other.seq;
        if is_imported_later && !own_links.contains(&referrer.record.id) && edit.caller.can_access(&referrer.record) {
            edit.relink(referrer, |record| {
                record
                    .linked_ids_mut()
                    .filter(|linked| **linked == id)
                    .for_each(|linked| linked.clone_from(&renamed.id));
            });
        }
    }
    Ok(())
}

/// Links the excerpt `seq` to those of its turns that have arrived and lack the link, as all do in an export of format 2.
pub fn link_excerpt(edit: &mut Edit, seq: Seq) -> Result<()> {
    let Some(stored) = edit.find_by_seq(seq)?.filter(|stored| edit.caller.can_access(&stored.record)) else {
        return Ok(());
    };
    let Some(excerpt) = stored.record.excerpt() else { return Ok(()) };
    let (id, mut first_source, mut is_complete) = (&stored.record.id, None, true);
    let texts = excerpt
        .unlinked_quotes
        .iter()
        .map(String::as_str)
        .chain((!excerpt.is_corrected).then_some(&*stored.record.text))
        .collect_vec();
    for source_id in &excerpt.sources {
        match edit.find_by_id(source_id)? {
            Some(turn) if turn.record.origin.is_some() && edit.caller.can_access(&turn.record) => {
                if turn.record.find_quote(id).is_none() {
                    link_turn(edit, turn.seq, id, &texts)?;
                }
                first_source.get_or_insert(turn.record);
            }
            Some(_) => {}
            None => is_complete &= edit.was_deleted(source_id)?,
        }
    }
    let is_format_2 = !excerpt.unlinked_quotes.is_empty();
    edit.relink(stored, |record| {
        if is_format_2 {
            record.upgrade_excerpt(first_source.as_ref());
        }
        if is_complete || !is_format_2 {
            record.drop_unlinked_quotes();
        }
    });
    Ok(())
}

/// Whether `record` is a summary with the text of a memory that was deleted here, or that is here and not merged into it.
pub fn has_detached_source(edit: &Edit, record: &Record) -> Result<bool> {
    let is_quoted = |source: &Record| [&source.text, source.full_text()].iter().any(|text| record.text.contains(*text));
    for id in record.derived_from().iter().filter(|_| record.is_summary()) {
        let is_detached = match edit.find_by_id(id)? {
            Some(source) if source.record.summary_id() == Some(&record.id) => false,
            // A row may also have a text of its own, which must not be lost.
            Some(source) => {
                is_quoted(&source.record)
                    || source.record.unredacted_checksum.is_some()
                    || edit.find_recent_revision(source.seq, is_quoted)?.is_some()
            }
            None => edit.was_deleted(id)?,
        };
        if is_detached {
            return Ok(true);
        }
    }
    Ok(false)
}
