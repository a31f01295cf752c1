//! The secondary keys by which a record is found.

use std::hash::BuildHasher;

use jiyi_text::cues::Cue;

use crate::record::labels::{Kind, State, Tier, Zone};
use crate::record::lifecycle::{ConsolidationState, Origin, Sleep};
use crate::record::stored::Record;

/// An episode recalled on this many days counts as knowledge.
const FREQUENT_RECALL_COUNT: u64 = 3;

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Lookup<'a> {
    /// The fields that must be equal for a write to be a repeat of an active record.
    Identity {
        text: &'a str,
        scope: Option<&'a str>,
        zone: Zone,
        subject: Option<Subject>,
        speaker: Option<&'a str>,
        person: Option<&'a str>,
        /// A captured turn is never a repeat, nor is the sentence promoted from it.
        is_captured: bool,
        episode_day: Option<jiff::civil::Date>,
        scheduled_at: Option<jiff::Timestamp>,
    },
    /// The versions of one fact.
    Chain(Chain<'a>),
    /// Those that are not superseded.
    Current(Chain<'a>),
    /// Versions that are dated in the future, by that time.
    Scheduled,
    SupersededBy(&'a str),
    /// The summaries and excerpts that name this id as a source.
    DerivedFrom(&'a str),
    /// The turns that are linked to the excerpt with this id.
    Quoting(&'a str),
    /// The visible messages in `scope` that have the excerpt whose id has the hash `excerpt`.
    SaidIn {
        excerpt: u64,
        scope: Option<&'a str>,
    },
    /// Episodes that consolidation will promote.
    FrequentlyRecalled,
    Ungraded,
    /// Every ledger entry.
    Ledger,
    /// The ledger entries about one person.
    Person(&'a str),
    /// Open promises, ordered by due time.
    Due,
    /// The records of one named speaker.
    Speaker(&'a str),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Chain<'a> {
    subject: Subject,
    scope: Option<&'a str>,
    speaker: Option<&'a str>,
    in_vault: bool,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Subject {
    Key(String),
    Question(String),
}

impl Lookup<'_> {
    pub fn compute_hash(&self) -> u64 {
        foldhash::quality::FixedState::default().hash_one(self)
    }
}

impl Record {
    pub fn lookups(&self) -> impl Iterator<Item = Lookup<'_>> {
        let is_frequently_recalled = self.usage.recalls >= FREQUENT_RECALL_COUNT
            && self.tier() > Tier::Trivial
            && self.is_consolidation_candidate();
        let (state, chain) = (self.get_stored_state(), self.get_chain());
        let is_visible_message = self.origin == Some(Origin::User)
            && matches!(state, State::Active | State::Merged)
            && !(self.is_in_vault() || self.tainted || self.get_private_zone().is_some());
        let quotes = self.quotes.iter().flat_map(move |quote| {
            let said_in = (is_visible_message && !quote.spans.is_empty())
                .then(|| Lookup::SaidIn { excerpt: hash_id(&quote.excerpt_id), scope: self.scope.as_deref() });
            said_in.into_iter().chain([Lookup::Quoting(&quote.excerpt_id)])
        });
        let lookups = [
            (state == State::Active).then(|| self.get_identity_lookup()),
            chain.clone().filter(|_| !self.is_superseded()).map(Lookup::Current),
            chain.map(Lookup::Chain),
            self.is_scheduled.then_some(Lookup::Scheduled),
            self.successor_id().map(Lookup::SupersededBy),
            is_frequently_recalled.then_some(Lookup::FrequentlyRecalled),
            self.usage.ungraded.then_some(Lookup::Ungraded),
            self.entry.as_ref().map(|_| Lookup::Ledger),
            self.entry.as_ref().map(|entry| Lookup::Person(&entry.person)),
            self.get_due_time().map(|_| Lookup::Due),
            self.named_speaker().map(Lookup::Speaker),
        ];
        lookups.into_iter().flatten().chain(self.derived_from().iter().map(|id| Lookup::DerivedFrom(id))).chain(quotes)
    }

    /// Returns the Unix microsecond that orders the records of one lookup.
    pub fn get_sort_time(&self) -> i64 {
        self.last_stated_at().as_microsecond()
    }

    pub fn get_sort_time_in(&self, lookup: &Lookup) -> i64 {
        self.get_due_time().filter(|_| *lookup == Lookup::Due).map_or(self.get_sort_time(), |due| due.as_microsecond())
    }

    /// Its speaker, unless that is a chat role such as `user`.
    pub fn named_speaker(&self) -> Option<&str> {
        self.speaker.as_deref().filter(|speaker| !Cue::Role.is_whole(&speaker.to_ascii_lowercase()))
    }

    pub fn get_identity_lookup(&self) -> Lookup<'_> {
        Lookup::Identity {
            text: &self.text,
            scope: self.scope.as_deref(),
            zone: self.zone(),
            subject: self.get_subject(),
            speaker: self.speaker.as_deref(),
            person: self.entry.as_ref().map(|entry| &*entry.person),
            is_captured: self.origin.is_some(),
            episode_day: (self.kind() == Kind::Episodic).then(|| self.at.date()),
            scheduled_at: self.is_scheduled.then_some(self.at.instant),
        }
    }

    /// `None` if it is no version of a key or a question.
    pub fn get_chain(&self) -> Option<Chain<'_>> {
        let is_excluded = self.sleep == Sleep::Withdrawn || self.tainted || self.is_scheduled || self.is_unversioned;
        let subject = self.get_subject().filter(|_| !is_excluded)?;
        let (scope, speaker) = (self.scope.as_deref(), self.named_speaker());
        Some(Chain { subject, scope, speaker, in_vault: self.is_in_vault() })
    }

    /// Whether it has a key or a question, and an `at` after `now`. The margin allows for a client's fast clock.
    pub fn is_future_version(&self, now: jiff::Timestamp) -> bool {
        (self.key.is_some() || self.lesson.is_some()) && self.at.instant.duration_since(now).as_secs() >= 1
    }

    /// Identifies its key together with its named speaker, across scopes.
    pub fn hash_fact_key(&self) -> Option<u64> {
        Some(foldhash::quality::FixedState::default().hash_one((hash_key(self.key.as_deref()?), self.named_speaker())))
    }

    /// Whether consolidation may merge or promote it.
    pub fn is_consolidation_candidate(&self) -> bool {
        self.kind() == Kind::Episodic
            && self.get_stored_state() == State::Active
            && !(self.pinned
                || self.consolidation == ConsolidationState::Excluded
                || self.is_in_vault()
                || self.tainted
                || self.usage.ungraded)
            && self.entry.is_none()
            && self.get_subject().is_none()
            && self.is_original()
    }

    pub fn get_subject(&self) -> Option<Subject> {
        let question = || self.lesson.as_ref().map(|lesson| Subject::Question(lesson.normalize_question()));
        self.key.as_deref().map(|key| Subject::Key(normalize_key(key))).or_else(question)
    }
}

pub fn hash_id(id: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(id)
}

pub fn hash_key(key: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(normalize_key(key))
}

/// Normalizes `用户。城市` and `用户. 城市` to `用户.城市`. Case is kept, because keys often contain case-sensitive names.
fn normalize_key(key: &str) -> String {
    let normalize_dot = |c: char| if matches!(c, '．' | '。' | '、') { '.' } else { c };
    key.chars().filter(|c| !c.is_whitespace()).map(normalize_dot).collect::<String>().trim_matches('.').into()
}
