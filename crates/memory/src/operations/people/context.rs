//! What is known about the people that a message names, and the promises that are due, as a block for a prompt.

use itertools::Itertools;
use jiyi_text::fold::fold;
use jiyi_text::length::count_chars;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::{MAX_EXCLUDED_IDS, MAX_TAGS, MAX_TEXT_CHARS, check_budget, check_count, check_text};
use crate::operations::people::ledger::{get_entry_order, mark_reminded, read_due_promises};
use crate::prompt::frame::PEOPLE_FRAME;
use crate::prompt::line::render_people_line;
use crate::record::labels::Kind;
use crate::record::ledger::EntryStatus;
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::runtime::Runtime;

const DEFAULT_BUDGET: usize = 600;
const MAX_NAMED_PEOPLE: usize = 16;
/// Of each person's entries and statements, only the newest are considered.
const MAX_ENTRIES_PER_PERSON: usize = 60;
const MAX_STATEMENTS_PER_PERSON: usize = 4;
const MAX_SCANNED_MESSAGES: usize = 2_000;
const MAX_DUE_PROMISES: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = DigestRequest)]
pub struct PeopleContextRequest {
    /// A message. The people that it names are added to `people`.
    pub query: Option<String>,
    pub people: Vec<String>,
    /// The most characters in `text`. Default 600.
    pub budget: Option<usize>,
    /// The most lines.
    pub limit: Option<usize>,
    /// See what they said in this project too; `*` for every project.
    pub scope: Option<String>,
    /// Ids to leave out, such as those already in the prompt.
    pub exclude: Vec<String>,
    /// Lead with anyone's promises that are due, and note those that fit as reminded.
    pub remind: bool,
    /// Others than the owner will read it, so leave out the sensitive zone.
    pub shared: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = PeopleDigest)]
pub struct PeopleContext {
    /// To be added to the prompt as it is.
    pub text: String,
    pub ids: Vec<String>,
}

/// `remind` needs the right to write.
pub fn build_people_context(
    runtime: &Runtime,
    caller: &Caller,
    request: &PeopleContextRequest,
) -> Result<PeopleContext> {
    let writer = request.remind.then(|| caller.authorize()).transpose()?;
    check_budget(request.budget)?;
    check_count("people", request.people.len(), MAX_TAGS)?;
    check_count("exclude", request.exclude.len(), MAX_EXCLUDED_IDS)?;
    request.query.iter().try_for_each(|query| check_text("query", query, MAX_TEXT_CHARS))?;
    let (caller, now) = (caller.narrow(request.scope.as_deref(), request.shared)?, runtime.now());
    let (mut due, notes) = runtime.read_at(&caller, Selection::PROMPT, now, |view| {
        Ok((
            read_due_promises(view, if request.remind { MAX_DUE_PROMISES } else { 0 })?,
            read_notes_on_people(view, request)?,
        ))
    })?;

    let (mut lines, mut ids, time_zone) = (String::new(), Vec::new(), runtime.settings().time_zone.clone());
    let mut remaining_chars = request.budget.unwrap_or(DEFAULT_BUDGET).saturating_sub(PEOPLE_FRAME.count_overhead());
    let notes = notes.iter().filter(|stored| !request.exclude.contains(&stored.record.id));
    for StoredRecord { record, .. } in due.iter().chain(notes).unique_by(|stored| stored.seq) {
        let line = render_people_line(record, now, &time_zone);
        if count_chars(&line) <= remaining_chars && request.limit.is_none_or(|limit| ids.len() < limit) {
            remaining_chars -= count_chars(&line);
            lines += &line;
            ids.push(record.id.clone());
        }
    }
    due.retain(|promise| ids.contains(&promise.record.id));
    writer.map_or(Ok(()), |writer| mark_reminded(runtime, &writer, due))?;
    Ok(PeopleContext { text: PEOPLE_FRAME.wrap_lines(&lines), ids })
}

/// Each person's first note comes before anyone's second.
fn read_notes_on_people(view: &View, request: &PeopleContextRequest) -> Result<Vec<StoredRecord>> {
    let folded_query = fold(request.query.as_deref().unwrap_or_default());
    let named = view.people().find_named_in(&folded_query).take(MAX_NAMED_PEOPLE).map(String::from);
    let is_open = |record: &Record| record.entry.as_ref().is_some_and(|entry| entry.status == EntryStatus::Active);
    let is_lasting =
        |seq: &Seq| view.find_doc(*seq).is_some_and(|doc| view.entry(doc).attributes.kind != Kind::Episodic);
    let mut ranked = Vec::new();
    for person in request.people.iter().map(|person| view.people().resolve_name(person)).chain(named).unique() {
        let mut notes = view.read_visible(
            view.lookups().find_all(&Lookup::Person(&person)).rev(),
            MAX_ENTRIES_PER_PERSON,
            is_open,
        )?;
        notes.sort_by_key(get_entry_order);
        let statements =
            view.lookups().find_all(&Lookup::Speaker(&person)).rev().take(MAX_SCANNED_MESSAGES).filter(is_lasting);
        notes.extend(view.read_visible(statements, MAX_STATEMENTS_PER_PERSON, |record| !record.is_summary())?);
        ranked.extend(notes.into_iter().enumerate());
    }
    Ok(ranked.into_iter().sorted_by_key(|(rank, _)| *rank).map(|(_, note)| note).collect())
}
