//! A session's frozen facts block. It is stored as sequence numbers and revisions, never as text, so that a fact that
//! is deleted, put to sleep or moved to the vault leaves it at once. Any other change reaches the session through
//! context.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::MAX_PAGE_SIZE;
use crate::operations::prompt::facts_choice::{FactsChoice, choose_facts};
use crate::record::labels::State;
use crate::record::lifecycle::{Seq, Succession};
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::store::audit::event::compute_digest;
use crate::write::edit::Edit;

const NOTE_PREFIX: &str = "facts/";
const COUNTER_NOTE: &str = "facts-count";
/// A space keeps the blocks of at least this many sessions. An older session's block is frozen again when it is asked for.
const MIN_KEPT_SNAPSHOTS: usize = 1_000;
const SNAPSHOTS_PER_CLEANUP: u64 = 250;

/// A record's sequence number and revision.
type Version = (Seq, u64);

/// The field names are stored JSON keys.
#[derive(Clone, Default, Serialize, Deserialize)]
struct FactsSnapshot {
    /// In order of priority.
    facts: Vec<Version>,
    omitted: usize,
    /// Corrections that context has delivered.
    #[serde(rename = "told")]
    delivered: Vec<Version>,
    /// Its position among the snapshots of its space, by which the oldest are removed.
    #[serde(default)]
    number: u64,
}

/// Freezes the block on the session's first call, unless that is a peek or the caller is read-only.
pub fn read_frozen_facts(
    runtime: &Runtime,
    caller: &Caller,
    session: &str,
    parent: Option<&str>,
    max_chars: usize,
    is_peek: bool,
) -> Result<FactsChoice> {
    let name = get_snapshot_name(caller, session);
    let (mut snapshot, is_new) = runtime.read(caller, Selection::PROMPT, |view| match view.read_note(&name)? {
        Some(snapshot) => Ok((snapshot, false)),
        None => Ok((create_snapshot(view, parent, max_chars)?, true)),
    })?;
    if let Some(writer) = caller.authorize().ok().filter(|_| is_new && !is_peek) {
        // If two first calls race, both get the block of the one that commits first.
        snapshot = runtime.edit(&writer, move |edit| match edit.get_note(&name)? {
            Some(first) => Ok(first),
            None => store_snapshot(edit, &name, snapshot),
        })?;
    }
    runtime.read(caller, Selection::PROMPT_HISTORY, |view| {
        let mut choice = FactsChoice { omitted: snapshot.omitted, ..FactsChoice::default() };
        for (seq, revision) in snapshot.facts {
            // If its successor was deleted, no correction would follow.
            let Some(stored) = view.read_visible([seq], 1, |fact| fact.succession != Succession::Superseded)?.pop()
            else {
                continue;
            };
            let frozen =
                if stored.record.revision == revision { None } else { view.read_wording_at(&stored, revision)? };
            choice.chosen.push(StoredRecord { seq, record: frozen.unwrap_or(stored.record) });
        }
        Ok(choice)
    })
}

/// Returns the facts that have replaced frozen ones, and that the session has not received.
pub fn find_corrections(view: &View, session: &str) -> Result<Vec<StoredRecord>> {
    let snapshot: FactsSnapshot = view.read_note(&get_snapshot_name(view.caller(), session))?.unwrap_or_default();
    let mut corrections = Vec::new();
    for &(seq, revision) in &snapshot.facts {
        if view.find_doc(seq).is_none_or(|doc| view.entry(doc).revision == revision && view.is_visible(doc)) {
            continue;
        }
        let Some(current) = read_current_version(view, seq)? else { continue };
        let last_known = snapshot.facts.iter().chain(&snapshot.delivered).rfind(|(seq, _)| *seq == current.seq);
        let is_new = match last_known {
            Some((_, revision)) => view
                .read_wording_at(&current, *revision)?
                .is_some_and(|known| known.wording() != current.record.wording()),
            None => true,
        };
        if is_new && !corrections.contains(&current) {
            corrections.push(current);
        }
    }
    Ok(corrections)
}

pub fn record_delivered_corrections(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    session: &str,
    corrections: &[StoredRecord],
) -> Result<()> {
    if corrections.is_empty() {
        return Ok(());
    }
    let name = get_snapshot_name(caller, session);
    let versions: Vec<Version> = corrections.iter().map(|fact| (fact.seq, fact.record.revision)).collect();
    runtime.edit(caller, move |edit| {
        let Some(mut snapshot) = edit.get_note::<FactsSnapshot>(&name)? else { return Ok(()) };
        snapshot.delivered.retain(|(seq, _)| versions.iter().all(|(delivered_seq, _)| delivered_seq != seq));
        snapshot.delivered.extend(versions);
        edit.set_note(&name, &snapshot)
    })
}

fn store_snapshot(edit: &mut Edit, name: &str, snapshot: FactsSnapshot) -> Result<FactsSnapshot> {
    let number = edit.get_note::<u64>(COUNTER_NOTE)?.unwrap_or(0) + 1;
    edit.set_note(COUNTER_NOTE, &number)?;
    if number.is_multiple_of(SNAPSHOTS_PER_CLEANUP) {
        let mut stored: Vec<(String, FactsSnapshot)> = edit.list_notes(NOTE_PREFIX)?;
        stored.sort_by_key(|(_, snapshot)| Reverse(snapshot.number));
        stored.iter().skip(MIN_KEPT_SNAPSHOTS).for_each(|(name, _)| edit.remove_note(name));
    }
    let snapshot = FactsSnapshot { number, ..snapshot };
    edit.set_note(name, &snapshot).map(|()| snapshot)
}

fn create_snapshot(view: &View, parent: Option<&str>, max_chars: usize) -> Result<FactsSnapshot> {
    if let Some(inherited) =
        parent.map_or(Ok(None), |parent| view.read_note(&get_snapshot_name(view.caller(), parent)))?
    {
        // The fork may have been made before its parent received a correction.
        return Ok(FactsSnapshot { delivered: Vec::new(), ..inherited });
    }
    let FactsChoice { chosen, omitted, .. } = choose_facts(view, max_chars)?;
    let facts = chosen.iter().map(|stored| (stored.seq, stored.record.revision)).collect();
    Ok(FactsSnapshot { facts, omitted, ..FactsSnapshot::default() })
}

/// Returns what now replaces a frozen fact, which may be that memory itself.
fn read_current_version(view: &View, mut seq: Seq) -> Result<Option<StoredRecord>> {
    for _ in 0..MAX_PAGE_SIZE {
        let Some(doc) = view.find_doc(seq) else { break };
        if view.is_visible(doc) {
            return view.read_doc(doc);
        }
        let attributes = &view.entry(doc).attributes;
        let find_by_key = |scope| view.find_fact(scope, attributes.fact_key?).filter(|other| *other != seq);
        let next = match find_by_key(view.caller().scope()).or_else(|| find_by_key(attributes.scope.as_deref())) {
            None if attributes.stored_state != State::Active => view.find_adjacent_versions(seq)?.1,
            by_key => by_key,
        };
        let Some(next) = next else { break };
        seq = next;
    }
    Ok(None)
}

/// The name is a SHA-256 digest, because `session` is the caller's text and notes must hold none.
fn get_snapshot_name(caller: &Caller, session: &str) -> String {
    let audience = serde_json::json!([session, caller.scope(), caller.is_shared()]).to_string();
    format!("{NOTE_PREFIX}{}", hex::encode(compute_digest(audience.as_bytes())))
}
