//! Profiles. None is stored: each is computed from what the person said, and so follows every change.

use std::cmp::Reverse;

use itertools::Itertools;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::length::count_chars;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::{Error, Result};
use crate::limits::{MAX_PAGE_SIZE, MAX_WHY_CHARS};
use crate::operations::people::ledger::{LedgerRequest, list_entries};
use crate::record::labels::Kind;
use crate::record::lookup::Lookup;
use crate::record::memory::Memory;
use crate::record::mood::MoodState;
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::search::topics::extract_topics;

/// A profile is of the latest messages.
const MAX_PROFILE_MESSAGES: usize = 500;
const MAX_SAYINGS: usize = 12;
const MAX_TOPICS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct People {
    /// The 1,000 with the most entries and messages, in that order.
    pub people: Vec<Person>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Person {
    pub person: String,
    pub name: Option<String>,
    /// Active entries of the ledger.
    pub entries: u64,
    pub messages: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProfileRequest {
    /// See what they said in this project too; `*` for every project.
    pub scope: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub person: String,
    pub entries: Vec<Memory>,
    /// What was worth keeping of their own words, newest first.
    pub sayings: Vec<Memory>,
    /// How many of their latest messages the rest is drawn from: at most 500.
    pub messages: usize,
    pub last_seen: Option<Time>,
    pub topics: Vec<String>,
    /// Their three busiest hours of the day.
    pub active_hours: Vec<i8>,
    pub mean_length: usize,
    /// The share of messages that ask something.
    pub question_rate: f32,
    /// The mean valence of their wording, from -1 to 1.
    pub tone: f32,
}

/// Lists the people of whom the caller sees a memory. The counts cover the whole space, the vault aside.
pub fn list_people(runtime: &Runtime, caller: &Caller) -> Result<People> {
    runtime.read(caller, Selection::HISTORY, |view| {
        let is_known = |person: &str| {
            let seqs = [Lookup::Person(person), Lookup::Speaker(person)]
                .into_iter()
                .flat_map(|lookup| view.lookups().find_all(&lookup));
            seqs.filter_map(|seq| view.find_doc(seq)).any(|doc| view.is_visible(doc))
        };
        let people = view
            .people()
            .iter()
            .filter(|(person, _)| is_known(person))
            .sorted_by_key(|(_, summary)| Reverse((summary.entries, summary.messages)));
        let people = people.take(MAX_PAGE_SIZE).map(|(person, summary)| Person {
            person: person.clone(),
            name: summary.name.clone(),
            entries: summary.entries,
            messages: summary.messages,
        });
        Ok(People { people: people.collect() })
    })
}

pub fn get_profile(runtime: &Runtime, caller: &Caller, name: &str, request: &ProfileRequest) -> Result<Profile> {
    let in_scope = caller.narrow(request.scope.as_deref(), false)?;
    let ledger_request =
        LedgerRequest { person: Some(name.into()), limit: Some(MAX_PAGE_SIZE), ..LedgerRequest::default() };
    let entries = list_entries(runtime, caller, &ledger_request)?.entries;
    runtime.read(&in_scope, Selection::PROMPT_HISTORY, |view| {
        let person = view.people().resolve_name(name);
        let seqs = view.lookups().find_all(&Lookup::Speaker(&person)).rev();
        let spoken =
            view.read_visible(seqs, MAX_PROFILE_MESSAGES, |record| !record.is_superseded() && !record.is_summary())?;
        if spoken.is_empty() && entries.is_empty() {
            return Err(Error::UnknownPerson(name.into()));
        }
        let messages = spoken.iter().map(|stored| &stored.record).filter(|record| record.is_original()).collect_vec();
        let folded = messages
            .iter()
            .map(|record| fold(&record.text[..record.text.floor_char_boundary(MAX_WHY_CHARS)]))
            .collect_vec();
        let compute_mean = |get_value: fn(&str) -> f32| {
            (100.0 * folded.iter().map(|text| get_value(text)).sum::<f32>() / folded.len().max(1) as f32).round()
                / 100.0
        };
        let hour_counts = messages.iter().map(|record| record.at.localize(view.time_zone()).hour()).counts();
        let hours = hour_counts.into_iter().sorted_by_key(|&(hour, count)| (Reverse(count), hour));
        let sayings = spoken.iter().filter(|stored| stored.record.kind() != Kind::Episodic).take(MAX_SAYINGS);
        Ok(Profile {
            messages: messages.len(),
            last_seen: messages.first().map(|record| record.at),
            topics: extract_topics(&folded, &view.keywords().major, MAX_TOPICS),
            active_hours: hours.take(3).map(|(hour, _)| hour).collect(),
            mean_length: messages.iter().map(|record| count_chars(&record.text)).sum::<usize>() / messages.len().max(1),
            question_rate: compute_mean(|text| f32::from(text.contains('?') || Cue::Asking.is_in(text))),
            tone: compute_mean(|text| MoodState::estimate_affect(text).0),
            sayings: sayings.map(|stored| view.to_memory(stored.clone())).collect(),
            person,
            entries,
        })
    })
}
