//! The people in a space: those in its ledger and its named speakers. Vault records are excluded.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiyi_text::fold::fold;

use crate::record::labels::State;
use crate::record::ledger::EntryStatus;
use crate::record::lifecycle::Seq;
use crate::record::stored::Record;

#[derive(Default)]
pub struct PersonIndex(BTreeMap<String, PersonSummary>);

#[derive(Default)]
pub struct PersonSummary {
    /// The display name from the latest entry that has one.
    pub name: Option<String>,
    /// The person's id and display name, folded for matching against messages.
    pub folded_names: Vec<String>,
    pub entries: u64,
    /// The display names of its entries, by their time.
    names: BTreeMap<(Timestamp, Seq), String>,
    pub messages: u64,
}

impl PersonSummary {
    fn update_name(&mut self, person: &str) {
        self.name = self.names.last_key_value().map(|(_, name)| name.clone());
        self.folded_names = [person].into_iter().chain(self.name.as_deref()).map(fold).collect();
    }
}

impl PersonIndex {
    pub fn insert(&mut self, seq: Seq, record: &Record) {
        for (person, is_entry) in list_mentions(record) {
            let summary = self
                .0
                .entry(person.into())
                .or_insert_with(|| PersonSummary { folded_names: vec![fold(person)], ..PersonSummary::default() });
            *if is_entry { &mut summary.entries } else { &mut summary.messages } += 1;
            if let Some(name) = record.entry.as_ref().and_then(|entry| entry.name.clone()).filter(|_| is_entry) {
                summary.names.insert((record.at.instant, seq), name);
                summary.update_name(person);
            }
        }
    }

    pub fn remove(&mut self, seq: Seq, record: &Record) {
        for (person, is_entry) in list_mentions(record) {
            let Some(summary) = self.0.get_mut(person) else { continue };
            *if is_entry { &mut summary.entries } else { &mut summary.messages } -= 1;
            if is_entry && summary.names.remove(&(record.at.instant, seq)).is_some() {
                summary.update_name(person);
            }
            if summary.entries + summary.messages == 0 {
                self.0.remove(person);
            }
        }
    }

    pub fn get(&self, person: &str) -> Option<&PersonSummary> {
        self.0.get(person)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &PersonSummary)> {
        self.0.iter()
    }

    /// Returns the person with this id or name, in any case or script. For an unknown person, returns `name` trimmed.
    pub fn resolve_name(&self, name: &str) -> String {
        let name = name.trim();
        let (folded, mut people) = (fold(name), self.0.get_key_value(name).into_iter().chain(&self.0));
        people.find(|(_, summary)| summary.folded_names.contains(&folded)).map_or(name, |(person, _)| person).into()
    }

    pub fn find_named_in<'a>(&'a self, folded: &'a str) -> impl Iterator<Item = &'a str> {
        let is_named = |name: &String| {
            let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
            let is_whole_word = |index: usize| {
                !(name.starts_with(is_alphanumeric) && folded[..index].ends_with(is_alphanumeric)
                    || name.ends_with(is_alphanumeric) && folded[index + name.len()..].starts_with(is_alphanumeric))
            };
            name.chars().nth(1).is_some()
                && folded.contains(name)
                && folded.match_indices(name).any(|(index, _)| is_whole_word(index))
        };
        self.0.iter().filter(move |(_, summary)| summary.folded_names.iter().any(is_named)).map(|(person, _)| &**person)
    }
}

/// Lists the people that `record` counts for, each with `true` for a ledger entry and `false` for a message.
fn list_mentions(record: &Record) -> impl Iterator<Item = (&str, bool)> {
    let entry =
        record.entry.as_ref().filter(|entry| entry.status == EntryStatus::Active).map(|entry| (&*entry.person, true));
    let speaker = record.named_speaker().filter(|_| record.is_original()).map(|speaker| (speaker, false));
    let is_counted =
        matches!(record.get_stored_state(), State::Active | State::Merged) && !record.is_in_vault() && !record.tainted;
    entry.into_iter().chain(speaker).filter(move |_| is_counted)
}
