//! A memory as the core holds it. `format.rs` maps it to the stored JSON.

use std::borrow::Cow;

use jiff::Timestamp;
use jiyi_text::fold::fold;
use jiyi_text::words::Words;
use uuid::{ContextV7, Uuid};
use xxhash_rust::xxh3::xxh3_64;

use crate::record::curve::Curve;
use crate::record::forgetting::Forgetting;
use crate::record::inference::Inferred;
use crate::record::labels::{Kind, State, Tier, Zone};
use crate::record::ledger::{EntryKind, EntryStatus, LedgerEntry};
use crate::record::lesson::Lesson;
use crate::record::lifecycle::{
    ConsolidationState, Derivation, Excerpt, Origin, Quote, SaidIn, Seq, Sleep, Succession,
};
use crate::record::meta::Meta;
use crate::record::time::Time;
use crate::record::usage::Usage;

const MAX_COMPARED_BYTES: usize = 3_000;
/// What a record takes besides its texts.
const FIXED_BYTES: usize = 1_024;

/// Keeps ids that are generated in one millisecond in order.
static ID_CONTEXT: std::sync::Mutex<ContextV7> = std::sync::Mutex::new(ContextV7::new());

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub id: String,
    pub text: String,
    /// The text as it was given, while `text` has gaps for sentences that are asleep, corrected or in the vault.
    pub full_text: Option<String>,
    pub at: Time,
    pub written_at: Timestamp,
    pub revision: u64,
    /// The revision whose wording an undo restored. The next undo continues from there.
    pub restored_revision: Option<u64>,

    pub explicit: ExplicitAttributes,
    pub inferred: Inferred,
    pub key: Option<String>,
    pub why: Option<String>,
    pub scope: Option<String>,
    pub session: Option<String>,
    pub speaker: Option<String>,
    pub tags: Vec<String>,
    pub meta: Meta,
    pub lesson: Option<Lesson>,
    pub entry: Option<LedgerEntry>,
    pub origin: Option<Origin>,
    /// A turn's links to the sentences that were promoted from it, or that it echoes.
    pub quotes: Vec<Quote>,
    /// Of a turn's text before a sentence was cut out of it, to tell a retry from another text.
    pub unredacted_checksum: Option<u8>,
    /// It is never shared: it held or answered something sensitive that is deleted, or it has words from two scopes.
    pub is_private: bool,
    /// Set on a promoted sentence, on what an agent writes globally, and on corrections of these and of turns.
    pub said_in: Option<SaidIn>,

    // These four are independent: every combination is valid.
    pub pinned: bool,
    /// It never fades, although it is not a fact.
    pub lasting: bool,
    pub masked: bool,
    pub tainted: bool,

    pub sleep: Sleep,
    /// Its revision when it was put to sleep directly, and not with its family.
    pub slept_at_revision: Option<u64>,
    pub succession: Succession,
    /// It is a version that is dated in the future, and joins its chain at that time.
    pub is_scheduled: bool,
    /// A caller that may not read the vault added it there, so it joins no chain.
    pub is_unversioned: bool,
    pub derivation: Derivation,
    pub consolidation: ConsolidationState,

    pub imported_at: Option<Timestamp>,
    /// When it was last written again.
    pub restated_at: Option<Timestamp>,
    /// When it was last woken on request.
    pub woken_at: Option<Timestamp>,
    pub usage: Usage,
}

/// What the caller gave, kept apart so that inference never overrides it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExplicitAttributes {
    pub kind: Option<Kind>,
    pub zone: Option<Zone>,
    pub importance: Option<f64>,
    pub emotion: Option<f64>,
    pub personality: Option<f64>,
}

/// A record with its sequence number.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredRecord {
    pub seq: Seq,
    pub record: Record,
}

impl Record {
    pub fn new(id: Option<String>, now: Time) -> Self {
        let id = id.unwrap_or_else(|| generate_id(now.instant));
        Self { id, at: now, written_at: now.instant, revision: 1, ..Self::default() }
    }

    pub fn kind(&self) -> Kind {
        let is_episode = self.explicit.zone == Some(Zone::Episodic) || (self.session.is_some() && self.key.is_none());
        match self.explicit.kind {
            _ if self.consolidation == ConsolidationState::Promoted => Kind::Semantic,
            Some(kind) => kind,
            None if is_episode => Kind::Episodic,
            None => self.inferred.kind,
        }
    }

    pub fn zone(&self) -> Zone {
        self.explicit.zone.unwrap_or(match self.kind() {
            Kind::Episodic => Zone::Episodic,
            _ if self.inferred.zone == Zone::Episodic => Zone::Semantic,
            _ => self.inferred.zone,
        })
    }

    pub fn importance(&self) -> f64 {
        self.explicit.importance.unwrap_or(self.inferred.importance)
    }

    pub fn emotion(&self) -> f64 {
        self.explicit.emotion.unwrap_or(self.inferred.emotion)
    }

    pub fn personality(&self) -> f64 {
        self.explicit.personality.unwrap_or(self.inferred.personality)
    }

    pub fn tier(&self) -> Tier {
        Tier::from_importance(self.importance())
    }

    pub fn successor_id(&self) -> Option<&str> {
        if let Succession::SupersededBy(id) = &self.succession { Some(id) } else { None }
    }

    /// The id of the summary that it is merged into.
    pub fn summary_id(&self) -> Option<&str> {
        if let ConsolidationState::MergedInto(id) = &self.consolidation { Some(id) } else { None }
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        if let Derivation::Excerpt(excerpt) = &self.derivation { Some(excerpt) } else { None }
    }

    pub fn derived_from(&self) -> &[String] {
        match &self.derivation {
            Derivation::Original => &[],
            Derivation::Summary { sources } | Derivation::Excerpt(Excerpt { sources, .. }) => sources,
        }
    }

    /// Lists the id of each record that it names.
    pub fn linked_ids_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let successor = if let Succession::SupersededBy(id) = &mut self.succession { Some(id) } else { None };
        let summary = if let ConsolidationState::MergedInto(id) = &mut self.consolidation { Some(id) } else { None };
        let sources = match &mut self.derivation {
            Derivation::Original => &mut [][..],
            Derivation::Summary { sources } | Derivation::Excerpt(Excerpt { sources, .. }) => sources,
        };
        let excerpts = self.quotes.iter_mut().map(|quote| &mut quote.excerpt_id);
        successor.into_iter().chain(summary).chain(sources).chain(excerpts)
    }

    pub fn is_in_vault(&self) -> bool {
        self.explicit.zone == Some(Zone::Vault)
    }

    pub fn is_asleep(&self) -> bool {
        self.sleep != Sleep::Awake
    }

    pub fn is_superseded(&self) -> bool {
        self.succession != Succession::Current
    }

    /// Whether a turn with this wording has sentences that may be promoted.
    pub fn needs_grading(&self) -> bool {
        self.origin == Some(Origin::User) && !self.is_in_vault() && !self.tainted
    }

    pub fn is_original(&self) -> bool {
        self.derivation == Derivation::Original
    }

    pub fn is_summary(&self) -> bool {
        matches!(self.derivation, Derivation::Summary { .. })
    }

    /// Whether it belongs in the facts block of its scope.
    pub fn is_fact(&self) -> bool {
        (self.pinned || self.key.is_some())
            && self.get_stored_state() == State::Active
            && !self.is_in_vault()
            && !self.tainted
            && !self.is_scheduled
    }

    /// Returns its state without dormancy, which depends on the time.
    pub fn get_stored_state(&self) -> State {
        let is_fully_withheld = self.full_text.is_some() && !self.text.contains(char::is_alphanumeric);
        if self.is_asleep() || is_fully_withheld {
            State::Asleep
        } else if self.is_superseded() {
            State::Superseded
        } else if self.summary_id().is_some() {
            State::Merged
        } else {
            State::Active
        }
    }

    /// `None` unless it is an open promise.
    pub fn get_due_time(&self) -> Option<Timestamp> {
        let is_open = |entry: &&LedgerEntry| entry.kind == EntryKind::Promise && entry.status == EntryStatus::Active;
        Some(self.entry.as_ref().filter(is_open)?.due?.instant)
    }

    pub fn last_stated_at(&self) -> Timestamp {
        self.restated_at.map_or(self.at.instant, |restated| restated.max(self.at.instant))
    }

    pub fn get_curve(&self, forgetting: &Forgetting) -> Curve {
        let is_permanent = self.pinned || self.lasting || self.key.is_some() || self.get_due_time().is_some();
        let decay = if is_permanent { 0.0 } else { self.zone().policy().decay };
        let salience = self.emotion() + self.personality();
        let mut curve = forgetting.create_curve(self.at.instant, self.importance(), salience, decay, self.usage.review);
        curve.dormant_since = self.usage.dormant_since.map_or(i64::MAX, Timestamp::as_second);
        curve
    }

    /// The text to embed. It names the speaker, because "I moved to Suzhou" is about whoever said it.
    pub fn build_passage(&self) -> Cow<'_, str> {
        self.speaker.as_ref().map_or(Cow::from(&self.text), |speaker| format!("{speaker}: {}", self.text).into())
    }

    /// Identifies the passage, to detect vectors that were computed from an earlier one.
    pub fn hash_passage(&self) -> u64 {
        xxh3_64(self.build_passage().as_bytes())
    }

    /// The text with no gaps.
    pub fn full_text(&self) -> &str {
        self.full_text.as_ref().unwrap_or(&self.text)
    }

    /// The fields that a prompt shows. A change to any of them stores a revision.
    pub fn wording(&self) -> impl PartialEq {
        let labels = [&self.key, &self.why, &self.speaker].map(Option::as_deref);
        (self.full_text(), labels, self.entry.as_ref().map(|entry| (entry.status, entry.due)))
    }

    /// Returns about how many bytes it takes, in RAM or as JSON.
    pub fn measure_bytes(&self) -> usize {
        let lesson = self.lesson.iter().flat_map(|lesson| {
            lesson.sources.iter().flat_map(|source| [&source.title, &source.url]).flatten().chain([&lesson.question])
        });
        let texts = [&self.full_text, &self.why].into_iter().flatten().chain([&self.text]).chain(&self.tags);
        let text_bytes: usize = texts.chain(self.derived_from()).chain(lesson).map(String::len).sum();
        FIXED_BYTES + text_bytes + self.meta.as_json().len()
    }

    /// Returns as much of its text as a comparison reads, so that a long text costs no more than a short one.
    pub fn get_text_prefix(&self) -> &str {
        &self.text[..self.text.floor_char_boundary(MAX_COMPARED_BYTES)]
    }

    pub fn to_words(&self) -> Words {
        Words::new(&fold(self.get_text_prefix()), self.speaker.clone())
    }
}

fn generate_id(now: Timestamp) -> String {
    let (seconds, nanoseconds) = (now.as_second().unsigned_abs(), now.subsec_nanosecond().unsigned_abs());
    Uuid::new_v7(uuid::Timestamp::from_unix(&ID_CONTEXT, seconds, nanoseconds)).to_string()
}
