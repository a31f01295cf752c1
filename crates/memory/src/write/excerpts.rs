//! Turns, and the sentences that are promoted from them.
//!
//! A sentence follows the last of its messages into deletion, sleep, correction, taint and the vault, until the user
//! makes it their own. A sentence that is hidden leaves a gap in its turns, and one that is deleted is cut out of them.

use itertools::Itertools;

use crate::error::Result;
use crate::record::guard::is_tainted;
use crate::record::labels::Zone;
use crate::record::lifecycle::{Derivation, Origin, Quote, Seq, Sleep, Succession};
use crate::record::lookup::Lookup;
use crate::record::quotes::compute_checksum;
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::sharing::keep_reply_private;
use crate::write::summaries::rebuild_summary_of;
use crate::write::versions::keep_latest_current;

/// Returns the sentences that were promoted from `turn`, or that it echoes.
pub fn find_excerpts(edit: &Edit, turn: &Record) -> Result<Vec<StoredRecord>> {
    let linked = turn.quotes.iter().filter_map(|quote| edit.find_by_id(&quote.excerpt_id).transpose());
    linked.filter_ok(|stored| stored.record.excerpt().is_some()).collect()
}

/// Whether `turn`, or a sentence of it, is in a vault that the caller may not open.
pub fn has_closed_vault_text(edit: &Edit, turn: &Record) -> Result<bool> {
    Ok(!edit.caller.can_read_vault()
        && (turn.is_in_vault() || find_excerpts(edit, turn)?.iter().any(|excerpt| excerpt.record.is_in_vault())))
}

/// Links the clauses of the turn `seq` that equal one of `texts` to the excerpt.
pub fn link_turn(edit: &mut Edit, seq: Seq, excerpt_id: &str, texts: &[&str]) -> Result<()> {
    let Some(StoredRecord { record: mut turn, .. }) = edit.find_by_seq(seq)? else { return Ok(()) };
    turn.add_quote(excerpt_id, texts.iter().copied());
    edit.stage(seq, Some(turn));
    Ok(())
}

/// Marks an excerpt whose text is no longer what its turns say.
pub(super) fn mark_corrected(edit: &Edit, new: &mut Record) -> Result<()> {
    if let Derivation::Excerpt(excerpt) = &mut new.derivation {
        let has_text = |turn: &Record| turn.list_quoted_texts(&new.id).contains(&&*new.text);
        excerpt.is_corrected = edit.find_first(&Lookup::Quoting(&new.id), has_text)?.is_none();
    }
    Ok(())
}

/// Finds the spans of a turn's excerpts in its new text. `known` are earlier wordings, whose spans say what to look for.
pub(super) fn relocate_quotes(edit: &Edit, new: &mut Record, known: &[&Record]) -> Result<()> {
    let locate = |StoredRecord { record: excerpt, .. }| Quote {
        spans: excerpt.locate_in(new.full_text(), known),
        excerpt_id: excerpt.id,
    };
    new.quotes = find_excerpts(edit, new)?.into_iter().map(locate).collect();
    Ok(())
}

pub(super) fn propagate_update(edit: &mut Edit, old: &Record, new: &Record) -> Result<()> {
    if old.full_text() != new.full_text() {
        keep_reply_private(edit, old, || old.usage.ungraded || old.has_sensitive_text())?;
    }
    for excerpt in find_excerpts(edit, new)? {
        if can_lead(edit, old, &excerpt.record) {
            follow_message(edit, excerpt, old, Some(new))?;
        }
    }
    if let Some(turn) = (!new.quotes.is_empty()).then(|| edit.find_by_id(&new.id)).transpose()?.flatten() {
        update_gaps(edit, turn)?;
    }
    if new.excerpt().is_some() {
        for seq in edit.list_candidates(&Lookup::Quoting(&new.id)) {
            edit.find_by_seq(seq)?.map_or(Ok(()), |turn| update_gaps(edit, turn))?;
        }
    }
    Ok(())
}

pub(super) fn propagate_delete(edit: &mut Edit, deleted: &Record) -> Result<()> {
    let excerpts = find_excerpts(edit, deleted)?;
    let is_sensitive = || {
        deleted.usage.ungraded
            || deleted.has_sensitive_text()
            || excerpts.iter().any(|excerpt| excerpt.record.has_sensitive_text())
    };
    keep_reply_private(edit, deleted, is_sensitive)?;
    for excerpt in excerpts {
        let remaining = find_message(edit, &excerpt.record.id, |_| true)?;
        let is_leading = can_lead(edit, deleted, &excerpt.record);
        if is_leading && remaining.is_none() && excerpt.record.follows_sources() {
            edit.delete(excerpt.seq)?;
            continue;
        }
        let excerpt = edit.update(excerpt, |record| {
            record.drop_unlinked_quotes();
            if let Derivation::Excerpt(excerpt) = &mut record.derivation {
                excerpt.sources.retain(|id| *id != deleted.id);
                excerpt.sources.extend(
                    remaining
                        .iter()
                        .filter(|_| excerpt.sources.is_empty())
                        .map(|turn| turn.record.id.clone())
                        .collect_vec(),
                );
            }
        })?;
        if is_leading && remaining.is_some() {
            follow_message(edit, excerpt, deleted, None)?;
        }
    }
    let turn_seqs = deleted.excerpt().map_or(Vec::new(), |_| edit.list_candidates(&Lookup::Quoting(&deleted.id)));
    turn_seqs.into_iter().try_for_each(|seq| remove_from_turn(edit, seq, deleted))
}

/// Whether a change to `turn` may change `excerpt`. A reply only echoes it, and no change leaves the caller's scope or
/// enters the vault.
fn can_lead(edit: &Edit, turn: &Record, excerpt: &Record) -> bool {
    turn.origin != Some(Origin::Assistant)
        && edit.caller.can_see_scope(excerpt.scope.as_deref())
        && (turn.is_in_vault() || !excerpt.is_in_vault())
}

/// Returns a message of a user that has the excerpt and satisfies `predicate`.
fn find_message(edit: &Edit, excerpt_id: &str, predicate: impl Fn(&Record) -> bool) -> Result<Option<StoredRecord>> {
    let is_match =
        |turn: &Record| turn.origin != Some(Origin::Assistant) && turn.has_spans_of(excerpt_id) && predicate(turn);
    edit.find_first(&Lookup::Quoting(excerpt_id), is_match)
}

/// Applies to `excerpt` the change of one of its messages from `old` to `new`, which is `None` if it was deleted.
fn follow_message(edit: &mut Edit, excerpt: StoredRecord, old: &Record, new: Option<&Record>) -> Result<()> {
    let record = &excerpt.record;
    // `Some(true)` once every message has the property, and `Some(false)` as soon as one loses it.
    let get_change = |has_property: fn(&Record) -> bool| -> Result<Option<bool>> {
        Ok(match (has_property(old), new.is_none_or(has_property)) {
            (false, true) => find_message(edit, &record.id, |turn| !has_property(turn))?.is_none().then_some(true),
            (true, false) => Some(false),
            _ => None,
        })
    };
    let follows = record.follows_sources();
    // Pinning a planted instruction must not keep it in prompts.
    let tainted = if follows || record.said_in.is_some() { get_change(|turn| turn.tainted)? } else { None };
    let (asleep, in_vault) =
        if follows { (get_change(Record::is_asleep)?, get_change(Record::is_in_vault)?) } else { (None, None) };
    let is_made_private = follows && get_change(|turn| turn.get_private_zone().is_some())? == Some(true);
    let private_message = if is_made_private { find_message(edit, &record.id, |_| true)? } else { None };
    let private_zone = private_message.and_then(|message| message.record.get_private_zone());
    let succession = new.filter(|_| follows).map_or(Ok(None), |new| get_new_succession(edit, record, old, new))?;
    let new_scope = find_new_scope(edit, record, old, new)?;
    let apply_changes = |record: &mut Record| {
        if let Some(scope) = new_scope {
            // What the owner says about themselves is global wherever it was said.
            if follows && record.scope == old.scope && (old.scope.is_some() || record.named_speaker().is_some()) {
                record.scope.clone_from(&scope);
            }
            record
                .said_in
                .iter_mut()
                .filter(|said_in| said_in.scope == old.scope)
                .for_each(|said_in| said_in.scope.clone_from(&scope));
        }
        record.tainted = tainted.map_or(record.tainted, |tainted| tainted || is_tainted(record));
        match asleep {
            Some(true) => record.sleep.put_to_sleep(),
            Some(false) if record.slept_at_revision.is_none() => record.sleep = Sleep::Awake,
            _ => {}
        }
        if let Some(in_vault) = in_vault.filter(|in_vault| *in_vault != record.is_in_vault()) {
            record.explicit.zone = in_vault.then_some(Zone::Vault);
        }
        record.adopt_private_zone(private_zone);
        succession.into_iter().for_each(|succession| record.succession = succession);
    };
    let updated = edit.update(excerpt, apply_changes)?;
    keep_latest_current(edit, &updated.record)
}

/// If the last message of `excerpt` in a scope has left it, returns the scope in which the excerpt is still said.
fn find_new_scope(edit: &Edit, excerpt: &Record, old: &Record, new: Option<&Record>) -> Result<Option<Option<String>>> {
    let is_tied =
        excerpt.scope == old.scope || excerpt.said_in.as_ref().is_some_and(|said_in| said_in.scope == old.scope);
    if !is_tied
        || new.is_some_and(|new| new.scope == old.scope)
        || find_message(edit, &excerpt.id, |turn| turn.scope == old.scope)?.is_some()
    {
        return Ok(None);
    }
    Ok(find_message(edit, &excerpt.id, |_| true)?.map(|message| message.record.scope))
}

/// A message outdates its sentence if it is corrected, or is edited so that it no longer has the sentence.
fn get_new_succession(edit: &Edit, excerpt: &Record, old: &Record, new: &Record) -> Result<Option<Succession>> {
    let [before, after] = [old, new].map(|turn| match &turn.succession {
        Succession::Current if !turn.has_spans_of(&excerpt.id) => Succession::SupersededBy(turn.id.clone()),
        other => other.clone(),
    });
    let is_changed = before != after
        && excerpt.succession == before
        && (before != Succession::Current || find_message(edit, &excerpt.id, |turn| !turn.is_superseded())?.is_none());
    Ok(is_changed.then_some(after))
}

/// Recomputes which sentences of a turn are replaced by a gap.
fn update_gaps(edit: &mut Edit, StoredRecord { seq, record: old }: StoredRecord) -> Result<()> {
    let mut new = old.clone();
    new.withhold_excerpts(find_excerpts(edit, &old)?.iter().map(|excerpt| &excerpt.record));
    if new.text == old.text {
        return Ok(());
    }
    edit.stage(seq, Some(new));
    rebuild_summary_of(edit, &old)
}

/// Cuts a deleted excerpt out of the turn `seq`. A turn outside the change's reach keeps its text, unless that was in the
/// vault.
fn remove_from_turn(edit: &mut Edit, seq: Seq, deleted: &Record) -> Result<()> {
    let turn = edit.find_by_seq(seq)?.filter(|turn| turn.record.find_quote(&deleted.id).is_some());
    let Some(StoredRecord { record: mut turn, .. }) = turn else { return Ok(()) };
    turn.is_private = deleted.has_sensitive_text() || turn.has_sensitive_text();
    let is_in_reach = match (deleted.is_in_vault(), turn.is_in_vault()) {
        (true, false) => true,
        (false, true) => false,
        _ => edit.caller.can_see_scope(turn.scope.as_deref()),
    };
    if !is_in_reach {
        turn.quotes.retain(|quote| quote.excerpt_id != deleted.id);
        edit.stage(seq, Some(turn.clone()));
        return update_gaps(edit, StoredRecord { seq, record: turn });
    }
    turn.unredacted_checksum = turn.unredacted_checksum.or(Some(compute_checksum(turn.full_text())));
    turn.redact_excerpt(&deleted.id);
    if !turn.full_text().contains(char::is_alphanumeric) {
        keep_reply_private(edit, &turn, || turn.is_private)?;
        return edit.delete(seq);
    }
    turn.withhold_excerpts(find_excerpts(edit, &turn)?.iter().map(|excerpt| &excerpt.record));
    edit.stage_redacted(seq, turn.clone());
    rebuild_summary_of(edit, &turn)
}
