//! What the catalog keeps of each record, for filtering and ranking.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jiyi_text::dates::{Day, to_day};
use jiyi_text::features::TextFeatures;
use jiyi_text::fold::fold;
use jiyi_text::terms::{Analysis, analyse};

use crate::error::catch_panic;
use crate::record::curve::Curve;
use crate::record::forgetting::{Forgetting, RetentionKey};
use crate::record::labels::{Kind, State, Zone};
use crate::record::lifecycle::{Origin, SaidIn, Seq};
use crate::record::lookup::{hash_id, hash_key};
use crate::record::stored::Record;
use crate::record::time::SECONDS_PER_DAY;

/// The settings from which a catalog is derived.
#[derive(Clone)]
pub struct CatalogConfig {
    pub forgetting: Forgetting,
    pub time_zone: TimeZone,
    /// Gives the length of a fact's line, so that the facts block is chosen without reading records.
    pub measure_fact_line: fn(&Record) -> usize,
}

pub struct CatalogEntry {
    pub seq: Seq,
    pub revision: u64,
    pub is_captured: bool,
    /// In its own offset, or in the configured time zone if it has none.
    pub day: Day,
    pub attributes: VisibilityAttributes,
    pub importance: f32,
    pub curve: Curve,
    pub passage_hash: u64,
    pub last_stated_at: Timestamp,
    pub features: TextFeatures,
}

/// The part of a record that decides who sees it.
#[derive(Clone, Debug)]
pub struct VisibilityAttributes {
    pub at: Timestamp,
    pub retention_key: RetentionKey,
    pub kind: Kind,
    pub zone: Zone,
    pub stored_state: State,
    pub pinned: bool,
    pub tainted: bool,
    pub is_summary: bool,
    pub is_scheduled: bool,
    pub key: Option<u64>,
    /// The key together with the named speaker.
    pub fact_key: Option<u64>,
    pub scope: Option<Box<str>>,
    pub session: Option<Box<str>>,
    pub speaker: Option<Box<str>>,
    pub tags: Box<[String]>,
    pub(super) summary_id: Option<Box<str>>,
    pub(super) is_ungraded: bool,
    /// By its own zone and words.
    pub(super) is_sensitive: bool,
    pub(super) capture: Capture,
    /// The records whose content it repeats or answers: a turn's excerpts, a summary's sources, a reply's message.
    pub(super) related_ids: Box<[Box<str>]>,
}

/// Whether it came from a conversation, which limits the shared replies that may show it.
#[derive(Clone, Debug)]
pub(super) enum Capture {
    Written,
    /// In its own scope.
    InScope,
    /// A global sentence, with the hash of its id if it is as it was said, and the scope in which it was first said.
    Global(Box<(Option<u64>, Option<Box<str>>)>),
}

/// A committed change to one record. It is analysed in advance, so that applying it locks the space only briefly.
pub struct RecordChange {
    pub(super) seq: Seq,
    pub(super) old: Option<Record>,
    pub(super) new: Option<(Record, CatalogEntry)>,
    /// The old and the new terms, if the passage changed.
    pub(super) terms: Option<[Option<Analysis>; 2]>,
}

impl VisibilityAttributes {
    pub(super) fn new(seq: Seq, record: &Record, forgetting: &Forgetting, is_sensitive: bool) -> Self {
        let summary_sources = record.derived_from().iter().filter(|_| record.is_summary()).cloned();
        let excerpt_ids = record.quotes.iter().map(|quote| quote.excerpt_id.clone());
        let message_id = (record.origin == Some(Origin::Assistant)).then(|| Origin::User.get_other_side_id(&record.id));
        Self {
            is_ungraded: record.usage.ungraded,
            is_sensitive,
            capture: match &record.said_in {
                Some(SaidIn { scope }) if record.scope.is_none() => {
                    // Its turns elsewhere say only its first wording.
                    let is_verbatim =
                        record.why.is_none() && record.excerpt().is_some_and(|excerpt| !excerpt.is_corrected);
                    Capture::Global(Box::new((
                        is_verbatim.then(|| hash_id(&record.id)),
                        scope.as_deref().map(Box::from),
                    )))
                }
                None if record.origin.is_none() => Capture::Written,
                _ => Capture::InScope,
            },
            related_ids: summary_sources.chain(excerpt_ids).chain(message_id.flatten()).map(Box::from).collect(),
            is_scheduled: record.is_scheduled,
            fact_key: record.hash_fact_key(),
            at: record.at.instant,
            retention_key: (forgetting.get_dormancy_second(&record.get_curve(forgetting)), seq),
            kind: record.kind(),
            zone: record.zone(),
            stored_state: record.get_stored_state(),
            pinned: record.pinned,
            tainted: record.tainted,
            is_summary: record.is_summary(),
            key: record.key.as_deref().map(hash_key),
            scope: record.scope.as_deref().map(Box::from),
            session: record.session.as_deref().map(Box::from),
            speaker: record.speaker.as_deref().map(Box::from),
            tags: record.tags.clone().into(),
            summary_id: record.summary_id().map(Box::from),
        }
    }

    /// Whether it is a global sentence that was captured in `scope`.
    pub fn is_first_said_in(&self, scope: &str) -> bool {
        matches!(&self.capture, Capture::Global(sentence) if sentence.1.as_deref() == Some(scope))
    }

    /// A fact that was only written during `session` is not one of its turns.
    pub fn is_turn_of(&self, session: &str) -> bool {
        self.kind == Kind::Episodic && self.session.as_deref() == Some(session)
    }
}

impl RecordChange {
    pub fn new(seq: Seq, old: Option<Record>, new: Option<Record>, config: &CatalogConfig) -> Self {
        let folded = new.as_ref().map(|record| fold(&record.text));
        let is_reworded = old.as_ref().map(Record::build_passage) != new.as_ref().map(Record::build_passage);
        let terms = is_reworded.then(|| {
            [old.as_ref().map(|old| fold(&old.text)).as_deref(), folded.as_deref()]
                .map(|text| text.map(|text| analyse_or_skip(|| analyse(text))))
        });
        let new = new.zip(folded).map(|(record, folded)| {
            // Midnight in `Z` is how programs send a date with no time.
            let is_date_only = record.at.instant.as_second() % SECONDS_PER_DAY == 0;
            let date = if is_date_only { record.at } else { record.at.localize(&config.time_zone) }.date();
            let entry = CatalogEntry {
                seq,
                revision: record.revision,
                is_captured: record.origin.is_some(),
                day: to_day(date),
                importance: record.importance() as f32,
                last_stated_at: record.last_stated_at(),
                attributes: VisibilityAttributes::new(seq, &record, &config.forgetting, record.is_sensitive(&folded)),
                curve: record.get_curve(&config.forgetting),
                passage_hash: record.hash_passage(),
                features: analyse_or_skip(|| TextFeatures::extract(&folded, date)),
            };
            (record, entry)
        });
        Self { seq, old, new, terms }
    }
}

/// The record is stored already, so a text that makes its analysis panic must not keep its space from loading.
fn analyse_or_skip<T: Default>(analyse_text: impl FnOnce() -> T) -> T {
    catch_panic(|| Ok(analyse_text())).unwrap_or_default()
}
