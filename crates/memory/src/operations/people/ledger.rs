//! Adds, changes and lists ledger entries, and the promises that are due.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::{MAX_PAGE_SIZE, MAX_WHY_CHARS, check_limit, check_name, check_text, reject_field};
use crate::operations::memories::update::edit_memory;
use crate::operations::memories::write::{Written, write_checked_draft};
use crate::record::labels::Zone;
use crate::record::ledger::{EntryKind, EntryStatus, LedgerEntry};
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::memory::Memory;
use crate::record::stored::{Record, StoredRecord};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::write::draft::Draft;
use crate::write::patch::Patch;

const DEFAULT_IMPORTANCE: f64 = 0.7;
const DEFAULT_LIMIT: usize = 50;
const REMIND_AGAIN_AFTER: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EntryDraft {
    /// A name or an id.
    pub person: String,
    /// What to call them, if `person` is an id.
    pub name: Option<String>,
    pub text: String,
    /// Default `fact`.
    pub kind: Option<EntryKind>,
    /// A promise needs one.
    pub due: Option<Time>,
    /// Default 0.7.
    pub importance: Option<f64>,
    #[schema(value_type = Option<Object>)]
    pub meta: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EntryPatch {
    pub status: Option<EntryStatus>,
    pub text: Option<String>,
    pub due: Option<Time>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LedgerRequest {
    pub person: Option<String>,
    pub kind: Option<EntryKind>,
    /// Default: all but `cancelled`.
    pub status: Option<EntryStatus>,
    /// Default 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DueRequest {
    /// Note that they were brought up, which keeps them out of this list for 12 hours.
    pub remind: bool,
    /// Default 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Entries {
    pub entries: Vec<Memory>,
}

pub fn add_entry(runtime: &Runtime, caller: &Authorized<WriteRight>, draft: EntryDraft) -> Result<Written> {
    let EntryDraft { person, name, text, kind, due, importance, meta } = draft;
    check_name("person", &person)?;
    name.iter().try_for_each(|name| check_name("name", name))?;
    check_text("text", &text, MAX_WHY_CHARS)?;
    if kind == Some(EntryKind::Promise) && due.is_none() {
        return reject_field("due", "a promise needs one");
    }
    let entry = runtime.read(caller, Selection::default(), |view| {
        let person = view.people().resolve_name(&person);
        let name = name.or_else(|| view.people().get(&person)?.name.clone());
        Ok(LedgerEntry { person, name, kind: kind.unwrap_or_default(), due, ..LedgerEntry::default() })
    })?;
    let draft = Draft {
        text: entry.format_text(text.trim()),
        zone: Some(Zone::Relationship),
        kind: Some(entry.kind.memory_kind()),
        importance: importance.or(Some(DEFAULT_IMPORTANCE)),
        meta,
        ..Draft::default()
    };
    let mut checked = draft.into_checked()?;
    checked.patch.entry = Some(entry);
    write_checked_draft(runtime, caller, checked)
}

pub fn update_entry(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    id: &str,
    EntryPatch { status, text, due, name }: EntryPatch,
) -> Result<Memory> {
    name.iter().try_for_each(|name| check_name("name", name))?;
    text.iter().try_for_each(|text| check_text("text", text, MAX_WHY_CHARS))?;
    edit_memory(runtime, caller, id, move |edit, stored| {
        let Some(old) = stored.record.entry.clone() else {
            return reject_field("id", "that memory is no entry of the ledger");
        };
        let is_closed = |status| matches!(status, EntryStatus::Done | EntryStatus::Broken);
        let entry = LedgerEntry {
            closed_at: status
                .filter(|status| *status != old.status)
                .map_or(old.closed_at, |status| is_closed(status).then_some(edit.now)),
            reminded_at: old.reminded_at.filter(|_| due.is_none()),
            status: status.unwrap_or(old.status),
            due: due.or(old.due),
            name: name.or(old.name.clone()),
            ..old.clone()
        };
        let text = entry.format_text(text.as_deref().map_or(old.extract_content(&stored.record.text), str::trim));
        edit.apply_patch(stored, Patch { text: Some(text), entry: Some(entry), ..Patch::default() })
    })
}

/// Lists global entries: those with a due time first, earliest first; then by importance; then newest first.
pub fn list_entries(runtime: &Runtime, caller: &Caller, request: &LedgerRequest) -> Result<Entries> {
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    check_limit(limit, MAX_PAGE_SIZE)?;
    let matches_request = |entry: &LedgerEntry| {
        request.kind.is_none_or(|kind| kind == entry.kind)
            && request.status.map_or(entry.status != EntryStatus::Cancelled, |status| status == entry.status)
    };
    runtime.read(&caller.with_scope(None)?, Selection::default(), |view| {
        let person = request.person.as_deref().map(|person| view.people().resolve_name(person));
        let seqs = view.lookups().find_all(&person.as_deref().map_or(Lookup::Ledger, Lookup::Person));
        let matches =
            view.iter_visible(seqs).filter_ok(|stored| stored.record.entry.as_ref().is_some_and(matches_request));
        let mut order: Vec<_> = matches.map_ok(|stored| (get_entry_order(&stored), stored.seq)).try_collect()?;
        order.sort();
        let entries = view.read_visible(order.into_iter().map(|(_, seq)| seq), limit, |_| true)?;
        Ok(Entries { entries: entries.into_iter().map(|stored| view.to_memory(stored)).collect() })
    })
}

/// Earliest first, each as it was before this reminder. `remind` needs the right to write.
pub fn list_due_promises(runtime: &Runtime, caller: &Caller, request: &DueRequest) -> Result<Entries> {
    let writer = request.remind.then(|| caller.authorize()).transpose()?;
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    check_limit(limit, MAX_PAGE_SIZE)?;
    let (entries, due) = runtime.read(&caller.with_scope(None)?, Selection::default(), |view| {
        let due = read_due_promises(view, limit)?;
        Ok((due.iter().map(|stored| view.to_memory(stored.clone())).collect(), due))
    })?;
    writer.map_or(Ok(()), |writer| mark_reminded(runtime, &writer, due))?;
    Ok(Entries { entries })
}

pub(super) fn mark_reminded(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    promises: Vec<StoredRecord>,
) -> Result<()> {
    if promises.is_empty() {
        return Ok(());
    }
    runtime.edit(caller, move |edit| {
        let now = edit.now;
        let set_reminded =
            |record: &mut Record| record.entry.iter_mut().for_each(|entry| entry.reminded_at = Some(now));
        promises.into_iter().try_for_each(|promise| edit.update(promise, set_reminded).map(drop))
    })
}

pub(super) fn read_due_promises(view: &View, limit: usize) -> Result<Vec<StoredRecord>> {
    let now = view.now();
    let seqs = view.lookups().find_in_range(&Lookup::Due, &(..=(now.as_microsecond(), Seq::MAX))).map(|(_, seq)| seq);
    let needs_reminder = |entry: &LedgerEntry| {
        entry.reminded_at.is_none_or(|reminded_at| now.duration_since(reminded_at.instant) >= REMIND_AGAIN_AFTER)
    };
    view.read_visible(seqs, limit, |record| record.entry.as_ref().is_some_and(needs_reminder))
}

pub(super) fn get_entry_order(StoredRecord { seq, record }: &StoredRecord) -> impl Ord + use<> {
    let due = record.entry.as_ref().and_then(|entry| entry.due).map_or(Timestamp::MAX, |due| due.instant);
    (due, Reverse((record.importance().abs().to_bits(), record.at.instant, *seq)))
}
