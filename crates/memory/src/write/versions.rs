//! Which memory supersedes which. Under one key each version names the next, in order of when it was last said.

use foldhash::HashSet;
use jiyi_text::fold::fold;

use crate::error::Result;
use crate::limits::reject_field;
use crate::record::curve::Grade;
use crate::record::inference::Inferred;
use crate::record::labels::Kind;
use crate::record::lifecycle::{Seq, Succession};
use crate::record::lookup::Lookup;
use crate::record::stored::{ExplicitAttributes, Record, StoredRecord};
use crate::record::usage::Usage;
use crate::write::edit::Edit;

/// Decides whether `new` stays out of its chain: until its `at`, or because the caller may not change the vault.
pub(super) fn mark_version(edit: &Edit, old: Option<&Record>, new: &mut Record) {
    new.is_scheduled = new.is_future_version(edit.now.instant)
        && old.is_none_or(|old| old.is_scheduled || old.at != new.at || old.key != new.key);
    new.is_unversioned = match old {
        _ if !new.is_in_vault() || (new.key.is_none() && new.lesson.is_none()) => false,
        Some(old) if old.is_in_vault() => old.is_unversioned && old.key == new.key,
        _ => new.is_unversioned || !edit.caller.can_read_vault(),
    };
}

/// Lets each scheduled version whose time has come join its chain.
pub fn activate_due_versions(edit: &mut Edit) -> Result<()> {
    for seq in edit.list_candidates(&Lookup::Scheduled) {
        match edit.find_by_seq(seq)? {
            Some(stored) if stored.record.is_future_version(edit.now.instant) => break,
            stored => stored.map_or(Ok(()), |stored| edit.update(stored, |_| ()).map(drop))?,
        }
    }
    Ok(())
}

/// Stages `new` at its position among the versions of its key.
pub(super) fn stage_in_version_order(edit: &mut Edit, seq: Seq, old: Option<&Record>, mut new: Record) -> Result<()> {
    let (old_chain, was_current) = (old.and_then(Record::get_chain), !new.is_superseded());
    if old_chain == new.get_chain()
        && (old_chain.is_none() || old.map(Record::get_sort_time) == Some(new.get_sort_time()))
    {
        edit.stage(seq, Some(new));
        return Ok(());
    }
    let is_reordered = old.map_or(Ok(false), |old| is_refiled(edit, seq, old, &new))?;
    if let Some(id) = old.filter(|_| is_reordered && old_chain.is_some()).and_then(Record::successor_id)
        && edit.find_by_id(id)?.is_some_and(|successor| successor.record.get_chain() == old_chain)
    {
        new.succession = Succession::Current;
    }
    let neighbours =
        new.get_chain().map(|chain| edit.find_neighbours(&Lookup::Chain(chain), (new.get_sort_time(), seq)));
    let [previous, next] = neighbours.transpose()?.unwrap_or_default();
    let next_id = next.as_ref().map(|next| next.record.id.clone());
    if let Some(id) = next_id.as_ref().filter(|_| new.successor_id().is_none()) {
        new.succession = Succession::SupersededBy(id.clone());
        edit.effects.superseded_ids.extend(was_current.then(|| new.id.clone()));
    }
    edit.stage(seq, Some(new.clone()));
    if let Some(old) = old.filter(|_| old_chain.is_some()) {
        relink_predecessors(edit, old, |predecessor| predecessor.get_chain() == old_chain, is_reordered)?;
    }
    if let Some(next) = next {
        edit.update(next, |next| {
            if next.successor_id() == Some(&new.id) {
                next.succession = Succession::Current;
            }
        })?;
    }
    if let Some(previous) = previous.filter(|_| next_id.is_some() || !new.is_superseded()) {
        edit.effects.superseded_ids.extend((!previous.record.is_superseded()).then(|| previous.record.id.clone()));
        edit.update(previous, |previous| {
            if previous.successor_id().is_none() || previous.successor_id() == next_id.as_deref() {
                previous.succession = Succession::SupersededBy(new.id.clone());
            }
        })?;
    }
    old.filter(|_| is_reordered).map_or(Ok(()), |old| keep_latest_current(edit, old))?;
    keep_latest_current(edit, &new)
}

/// A change of key or time, or back to the previous speaker, says that a version was filed wrongly, so that an earlier one
/// may become current. A move does not.
fn is_refiled(edit: &Edit, seq: Seq, old: &Record, new: &Record) -> Result<bool> {
    if (old.is_in_vault(), &old.scope) != (new.is_in_vault(), &new.scope) {
        return Ok(false);
    }
    if old.named_speaker() == new.named_speaker() {
        return Ok(true);
    }
    let earlier = edit.find_recent_revision(seq, |earlier| earlier.named_speaker() != old.named_speaker())?;
    Ok(earlier.is_some_and(|earlier| earlier.named_speaker() == new.named_speaker()))
}

/// Stages a record with its succession as given. Only if its key has another current version is the older superseded.
pub(super) fn stage_with_given_history(edit: &mut Edit, seq: Seq, record: Record) -> Result<()> {
    edit.stage(seq, Some(record.clone()));
    // An export of format 2 may have a version that is superseded by one of the future.
    if record.is_scheduled {
        relink_predecessors(
            edit,
            &Record { succession: Succession::Current, ..record.clone() },
            |predecessor| predecessor.get_subject() == record.get_subject(),
            true,
        )?;
    }
    keep_latest_current(edit, &record)
}

/// Two chains that are joined each bring a current version.
pub(super) fn keep_latest_current(edit: &mut Edit, member: &Record) -> Result<()> {
    let mut current = member.get_chain().map_or(Ok(Vec::new()), |chain| edit.find_all(&Lookup::Current(chain)))?;
    current.sort_by_key(|stored| (stored.record.get_sort_time(), stored.seq));
    let Some(latest) = current.pop() else { return Ok(()) };
    current.into_iter().try_for_each(|older| {
        edit.effects.superseded_ids.push(older.record.id.clone());
        edit.update(older, |older| older.succession = Succession::SupersededBy(latest.record.id.clone())).map(drop)
    })
}

/// Returns the outdated versions before `stored`, in its scope and on its side of the vault's boundary. Those in `seen`
/// are skipped, and the others are added to it.
pub fn find_earlier_versions(edit: &Edit, stored: &StoredRecord, seen: &mut HashSet<Seq>) -> Result<Vec<Seq>> {
    let (record, mut versions) = (&stored.record, Vec::new());
    if !seen.insert(stored.seq) {
        return Ok(versions);
    }
    let (chain, mut pending) = (record.get_chain(), edit.list_candidates(&Lookup::SupersededBy(&record.id)));
    // A deleted version leaves a gap in the succession, which only the key bridges.
    pending.extend(chain.clone().map_or(Vec::new(), |chain| edit.list_candidates(&Lookup::Chain(chain))));
    let mut found_ids = HashSet::from_iter([record.id.clone()]);
    while let Some(seq) = pending.pop() {
        let Some(StoredRecord { record: version, .. }) =
            (!seen.contains(&seq)).then(|| edit.find_by_seq(seq)).transpose()?.flatten()
        else {
            continue;
        };
        let is_earlier_in_chain = chain.is_some()
            && version.get_chain() == chain
            && (version.get_sort_time(), seq) < (record.get_sort_time(), stored.seq);
        let is_earlier = version.is_superseded()
            && (is_earlier_in_chain || version.successor_id().is_some_and(|id| found_ids.contains(id)));
        if is_earlier && (&version.scope, version.is_in_vault()) == (&record.scope, record.is_in_vault()) {
            seen.insert(seq);
            versions.push(seq);
            pending.extend(edit.list_candidates(&Lookup::SupersededBy(&version.id)));
            found_ids.insert(version.id);
        }
    }
    Ok(versions)
}

/// Links the predecessors of `removed` to its successor. If it has none, they become current only with `should_restore`.
pub(super) fn relink_predecessors(
    edit: &mut Edit,
    removed: &Record,
    is_affected: impl Fn(&Record) -> bool,
    should_restore: bool,
) -> Result<()> {
    let succession =
        if removed.is_superseded() || should_restore { &removed.succession } else { &Succession::Superseded };
    for predecessor in edit.find_all(&Lookup::SupersededBy(&removed.id))? {
        if is_affected(&predecessor.record) {
            edit.update(predecessor, |predecessor| predecessor.succession = succession.clone())?;
        }
    }
    Ok(())
}

/// Returns `blank` with the fields that a correction of `old` inherits unless it gives its own.
pub(super) fn inherit_fields(edit: &Edit, old: &Record, blank: Record) -> Record {
    let inherited = Record {
        explicit: ExplicitAttributes { emotion: None, personality: None, ..old.explicit },
        pinned: old.pinned,
        lasting: old.lasting,
        key: old.key.clone(),
        scope: old.scope.clone(),
        speaker: old.speaker.clone(),
        tags: old.tags.clone(),
        entry: old.entry.clone(),
        lesson: old.lesson.clone(),
        said_in: old.get_said_in(),
        is_private: old.is_private,
        ..blank
    };
    // A pin makes an inferred event semantic.
    let is_pinned_event = old.pinned
        && old.key.is_none()
        && old.explicit.kind.is_none()
        && Inferred::from_text(&fold(&old.text), false, false).kind == Kind::Episodic;
    if old.kind() != Kind::Episodic && !is_pinned_event {
        return inherited;
    }
    // An event keeps its date, and the correction counts as a review, so that it does not start out faded.
    let now = edit.now.instant;
    let review = old.get_curve(&edit.settings.forgetting).compute_review(now, Grade::Good, 1.0).or(old.usage.review);
    Record { at: old.at, restated_at: Some(now), usage: Usage { review, ..Usage::default() }, ..inherited }
}

/// Makes `new` the successor of `old`, unless their key has done so already.
pub(super) fn supersede(edit: &mut Edit, old: &StoredRecord, new: &Record) -> Result<()> {
    let old = edit.find_by_seq(old.seq)?.unwrap_or_else(|| old.clone());
    let reject = |problem: &str| reject_field("replaces", format!("`{}` {problem}", old.record.id));
    match old.record.successor_id() {
        // A repeat of the same text corrects nothing.
        _ if old.record.id == new.id => Ok(()),
        Some(successor) if successor == new.id => Ok(()),
        Some(successor) => reject(&format!("is already superseded by `{successor}`; replace that one")),
        None if old.record.scope != new.scope => reject("is in another scope"),
        None if old.record.is_in_vault() != new.is_in_vault() => {
            reject("and its correction must both be in the vault, or both outside it")
        }
        None if new.is_scheduled => reject("cannot be replaced by a version whose `at` is in the future"),
        None if new.is_superseded() => {
            reject("cannot be replaced by a memory whose `at` is earlier than its key's current one")
        }
        None => edit.update(old, |old| old.succession = Succession::SupersededBy(new.id.clone())).map(drop),
    }
}
