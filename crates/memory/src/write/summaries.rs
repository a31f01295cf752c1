//! A summary holds the texts of its sources. A change to it applies to them, and a change to one removes it from there.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::tz::TimeZone;

use crate::error::Result;
use crate::limits::reject_field;
use crate::record::guard::is_tainted;
use crate::record::lifecycle::{ConsolidationState, Derivation, Seq, Sleep};
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;
use crate::write::versions::relink_predecessors;

/// Refuses an edit that would separate a summary from its sources.
pub(super) fn check_revision(old: &Record, new: &Record) -> Result<()> {
    let problem = "this memory is made from those in its derived_from; edit one of them, replace it, or undo it";
    match () {
        _ if new.is_summary() && new.text != old.text => reject_field("text", problem),
        _ if new.is_summary() && new.key.is_some() => reject_field("key", problem),
        _ => Ok(()),
    }
}

pub(super) fn propagate_update(edit: &mut Edit, old: &Record, seq: Seq) -> Result<()> {
    let Some(StoredRecord { record: new, .. }) = edit.find_by_seq(seq)? else { return Ok(()) };
    for source in find_sources(edit, &new)? {
        if can_follow(&source.record, old) {
            edit.update(source, |source| apply_to_source(old, &new, source))?;
        }
    }
    let Some(summary) = find_summary(edit, &new)? else { return Ok(()) };
    let get_state = |record: &Record| (record.is_asleep(), record.is_superseded(), record.tainted);
    if new.revision != old.revision
        || get_state(&new) != get_state(&summary.record)
        || !can_follow(&new, &summary.record)
    {
        edit.stage(seq, Some(Record { consolidation: ConsolidationState::Unconsolidated, ..new }));
        rebuild_summary(edit, summary)?;
    }
    Ok(())
}

pub(super) fn propagate_delete(edit: &mut Edit, deleted: &Record) -> Result<()> {
    for source in find_sources(edit, deleted)? {
        if can_follow(&source.record, deleted) {
            edit.delete(source.seq)?;
        } else {
            edit.update(source, |source| source.consolidation = ConsolidationState::Unconsolidated)?;
        }
    }
    rebuild_summary_of(edit, deleted)
}

/// Updates the summary that `source` is or was merged into, after text was removed from `source`.
pub(super) fn rebuild_summary_of(edit: &mut Edit, source: &Record) -> Result<()> {
    find_summary(edit, source)?.map_or(Ok(()), |summary| rebuild_summary(edit, summary))
}

/// Deletes only the summary, and gives its sources the state `consolidation`.
pub(super) fn dissolve_summary(
    edit: &mut Edit,
    summary: &StoredRecord,
    consolidation: &ConsolidationState,
) -> Result<()> {
    edit.stage(summary.seq, None);
    edit.effects.dissolved_count += 1;
    relink_predecessors(edit, &summary.record, |_| true, false)?;
    for StoredRecord { seq, record } in find_sources(edit, &summary.record)? {
        let pinned = record.pinned || summary.record.pinned;
        edit.stage(seq, Some(Record { consolidation: consolidation.clone(), pinned, ..record }));
    }
    Ok(())
}

/// Returns one line for each distinct text, oldest first, prefixed with the days on which it was said.
pub fn build_summary_text<'a>(sources: impl IntoIterator<Item = &'a Record>, time_zone: &TimeZone) -> String {
    let mut lines: Vec<(BTreeSet<_>, &str)> = Vec::new();
    for source in sources.into_iter().sorted_by_key(|source| source.at.instant) {
        let date = source.at.localize(time_zone).date();
        match lines.iter_mut().find(|(_, text)| *text == source.text) {
            Some((days, _)) => drop(days.insert(date)),
            None => lines.push(([date].into(), &source.text)),
        }
    }
    lines.iter().map(|(days, text)| format!("[{}] {text}", days.iter().join(", "))).join("\n")
}

/// Returns the records that are merged into `summary`, which is none if it is not a summary.
pub fn find_sources(edit: &Edit, summary: &Record) -> Result<Vec<StoredRecord>> {
    let ids = if summary.is_summary() { summary.derived_from() } else { &[] };
    let sources = ids.iter().unique().filter_map(|id| edit.find_by_id(id).transpose());
    sources.filter_ok(|source| source.record.summary_id() == Some(&summary.id)).collect()
}

/// Whether a summary may hold the text of `source`. Only imported links can join two scopes or cross the vault's boundary.
pub fn can_follow(source: &Record, summary: &Record) -> bool {
    source.scope == summary.scope && source.is_in_vault() == summary.is_in_vault()
}

fn find_summary(edit: &Edit, source: &Record) -> Result<Option<StoredRecord>> {
    let summary = source.summary_id().map_or(Ok(None), |id| edit.find_by_id(id))?;
    Ok(summary.filter(|summary| summary.record.is_summary() && summary.record.derived_from().contains(&source.id)))
}

/// Applies to `source` the change of its summary from `old` to `new`.
fn apply_to_source(old: &Record, new: &Record, source: &mut Record) {
    match (old.is_asleep(), new.is_asleep()) {
        (false, true) => source.sleep.put_to_sleep(),
        (true, false) => source.sleep = Sleep::Awake,
        _ => {}
    }
    if source.succession == old.succession {
        source.succession = new.succession.clone();
    }
    if old.tainted != new.tainted {
        source.tainted = new.tainted || is_tainted(source);
    }
    source.scope.clone_from(&new.scope);
    if old.explicit.zone != new.explicit.zone {
        (source.explicit.kind, source.explicit.zone) = (Some(source.kind()), new.explicit.zone);
    }
}

/// Rebuilds a summary from the sources that it still has.
pub fn rebuild_summary(edit: &mut Edit, summary: StoredRecord) -> Result<()> {
    let sources = find_sources(edit, &summary.record)?;
    if sources.len() < 2 || !sources.iter().all(|source| can_follow(&source.record, &summary.record)) {
        return dissolve_summary(edit, &summary, &ConsolidationState::Unconsolidated);
    }
    let text = build_summary_text(sources.iter().map(|source| &source.record), &edit.settings.time_zone);
    let derivation = Derivation::Summary { sources: sources.into_iter().map(|source| source.record.id).collect() };
    edit.stage_redacted(
        summary.seq,
        Record { text, derivation, quotes: Vec::new(), full_text: None, ..summary.record },
    );
    Ok(())
}
