//! One memory to import, and its conversion to a record. It keeps the limits of a write.

use jiyi_text::secrets::MASK;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::limits::{
    MAX_DIGEST_SOURCES, MAX_SOURCES, MAX_TEXT_CHARS, MAX_WHY_CHARS, check_count, check_fraction, check_length,
    check_name, check_text, reject_field,
};
use crate::operations::transfer::export::Exact;
use crate::record::guard::{is_tainted, mask_record};
use crate::record::labels::State;
use crate::record::ledger::LedgerEntry;
use crate::record::lesson::Lesson;
use crate::record::lifecycle::{ConsolidationState, Derivation, Sleep, Succession};
use crate::record::meta::Meta;
use crate::record::stored::{ExplicitAttributes, Record};
use crate::record::time::Time;
use crate::record::usage::{MAX_EARLIER_REVIEWS, Review, Usage};
use crate::settings::Settings;
use crate::write::draft::Draft;

/// Format 2 named every turn in which a sentence was said.
const MAX_UNLINKED_SOURCES: usize = 100_000;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Imported {
    /// It needs an `id`, by which a second run knows it.
    pub memory: Draft,
    /// The part of `id` after its last colon is a hash of the text. The store replaces it with a keyed hash.
    pub content_id: Option<bool>,
    /// Default `active`.
    pub state: Option<State>,
    pub superseded_by: Option<String>,
    pub merged_into: Option<String>,
    /// Makes it a digest of these.
    pub derived_from: Option<Vec<String>>,
    /// The last. With none, fading starts now.
    pub review: Option<Review>,
    pub recalls: Option<u64>,
    /// It never fades, though it is not pinned.
    pub lasting: Option<bool>,
    pub tainted: Option<bool>,
    pub entry: Option<LedgerEntry>,
    pub lesson: Option<Lesson>,
    /// From a line of an export. It stands in for all but `memory.text`.
    #[schema(value_type = Option<Object>)]
    pub exact: Option<Exact>,
}

pub(super) struct PreparedImport {
    pub record: Record,
    /// Oldest first.
    pub revisions: Vec<Record>,
    /// Whether its times distinguish it from another memory with its id.
    pub is_dated: bool,
    pub has_content_id: bool,
}

impl Imported {
    pub(super) fn prepare(self, settings: &Settings, now: Time) -> Result<PreparedImport> {
        let mut prepared = match self.exact {
            Some(exact) => prepare_exact(exact, self.memory.text, now)?,
            None => self.prepare_draft(settings, now)?,
        };
        check_links(&mut prepared.record)?;
        let usage = &mut prepared.record.usage;
        check_count("earlier", usage.earlier.len(), MAX_EARLIER_REVIEWS)?;
        usage.review.iter().chain(&usage.earlier).try_for_each(check_review)?;
        usage.clamp_reviews(now.instant);
        Ok(prepared)
    }

    fn prepare_draft(self, settings: &Settings, now: Time) -> Result<PreparedImport> {
        let (is_dated, mut checked) = (self.memory.at.is_some(), self.memory.into_checked()?);
        let Some(id) = checked.id else { return reject_field("id", "an imported memory needs one") };
        check_details(self.entry.as_ref(), self.lesson.as_ref(), str::to_owned)?;
        (checked.patch.entry, checked.patch.lesson) = (self.entry, self.lesson);
        let record = checked.patch.apply_to(&Record::new(Some(id), now), settings);
        let record = Record {
            imported_at: Some(now.instant),
            written_at: record.at.instant.min(now.instant),
            sleep: if self.state == Some(State::Asleep) { Sleep::Asleep } else { Sleep::Awake },
            succession: Succession::new(self.state == Some(State::Superseded), self.superseded_by),
            consolidation: self.merged_into.map(ConsolidationState::MergedInto).unwrap_or_default(),
            derivation: self.derived_from.map(|sources| Derivation::Summary { sources }).unwrap_or_default(),
            lasting: self.lasting == Some(true),
            tainted: record.tainted || self.tainted == Some(true),
            usage: Usage {
                recalls: self.recalls.unwrap_or(0),
                review: self.review.or(Some(Review::new_initial(now.instant))),
                dormant_since: (self.state == Some(State::Dormant)).then_some(now.instant),
                ..Usage::default()
            },
            ..record
        };
        Ok(PreparedImport { record, revisions: Vec::new(), is_dated, has_content_id: self.content_id == Some(true) })
    }
}

fn prepare_exact(Exact { record, usage, mut revisions }: Exact, text: String, now: Time) -> Result<PreparedImport> {
    let mut record = Record { text, usage, imported_at: Some(now.instant), ..record };
    revisions.iter_mut().for_each(Record::drop_unlinked_quotes);
    for wording in revisions.iter_mut().chain([&mut record]) {
        check_exact(wording)?;
        mask_exact(wording);
    }
    if !revisions.iter().chain([&record]).map(|record| record.revision).is_sorted_by(|a, b| a < b) {
        return reject_field("exact", "its revisions are out of order");
    }
    record.tainted |= is_tainted(&record);
    Ok(PreparedImport { record, revisions, is_dated: true, has_content_id: false })
}

/// A mask moves the text after it, so the spans are found again.
fn mask_exact(record: &mut Record) {
    let unmasked = (!record.quotes.is_empty()).then(|| record.clone());
    mask_record(record);
    if let Some(unmasked) = unmasked.filter(|unmasked| unmasked.full_text() != record.full_text()) {
        for quote in std::mem::take(&mut record.quotes) {
            record.add_quote(&quote.excerpt_id, unmasked.list_quoted_texts(&quote.excerpt_id));
        }
    }
}

/// Also rewrites `meta` as one line, as the store needs it.
fn check_exact(record: &mut Record) -> Result<()> {
    // A mask may be longer than its secret, and so take a text past the limit that its write kept.
    let is_masked = record.masked;
    let shorten = |text: &str| if is_masked { text.replace(MASK, "*") } else { text.to_owned() };
    let parse_meta = |json: &str| serde_json::from_str(json).or_else(|_| reject_field("meta", "must be a JSON object"));
    let Record { id, scope, session, speaker, explicit, inferred, .. } = record.clone();
    let ExplicitAttributes { importance, emotion, personality, .. } = explicit;
    let texts = Draft {
        text: shorten(&record.text),
        key: record.key.as_deref().map(shorten),
        why: record.why.as_deref().map(shorten),
        tags: Some(record.tags.iter().map(|tag| shorten(tag)).collect()),
        meta: Some(parse_meta(&shorten(record.meta.as_json()))?),
        ..Draft::default()
    };
    Draft { id: Some(id), scope, session, speaker, importance, emotion, personality, ..texts }.check()?;
    check_length("whole", &shorten(record.full_text()), MAX_TEXT_CHARS)?;
    [inferred.importance, inferred.emotion, inferred.personality]
        .into_iter()
        .try_for_each(|value| check_fraction("inferred", value))?;
    record.said_in.iter().flat_map(|said_in| &said_in.scope).try_for_each(|scope| check_name("said_in", scope))?;
    check_details(record.entry.as_ref(), record.lesson.as_ref(), shorten)?;
    if !record.has_valid_spans() || i64::try_from(record.revision).is_err() {
        return reject_field("exact", "its spans or its revision number are out of range");
    }
    record.meta = Meta::from(&parse_meta(record.meta.as_json())?);
    Ok(())
}

fn check_details(entry: Option<&LedgerEntry>, lesson: Option<&Lesson>, shorten: impl Fn(&str) -> String) -> Result<()> {
    if let Some(entry) = entry {
        check_name("person", &entry.person)?;
        entry.name.iter().try_for_each(|name| check_name("name", name))?;
    }
    let Some(Lesson { question, sources, confidence }) = lesson else { return Ok(()) };
    check_text("question", &shorten(question), MAX_WHY_CHARS)?;
    check_fraction("confidence", *confidence)?;
    check_count("sources", sources.len(), MAX_SOURCES)?;
    let mut source_fields = sources.iter().flat_map(|source| [&source.title, &source.url]).flatten();
    source_fields.try_for_each(|field| check_length("sources", &shorten(field), MAX_WHY_CHARS))
}

fn check_links(record: &mut Record) -> Result<()> {
    let max_sources = if record.is_summary() { MAX_DIGEST_SOURCES } else { MAX_UNLINKED_SOURCES };
    check_count("derived_from", record.derived_from().len(), max_sources)?;
    check_count("quotes", record.quotes.len(), MAX_DIGEST_SOURCES)?;
    if record.is_summary() && record.summary_id().is_some() {
        return reject_field("merged_into", "a digest cannot be a source of another digest");
    }
    if record.is_summary() && !record.quotes.is_empty() {
        return reject_field("quotes", "a digest has none");
    }
    let own_id = record.id.clone();
    record.linked_ids_mut().try_for_each(|id| {
        check_name("linked id", id)?;
        if *id == own_id {
            reject_field("id", "a memory cannot be its own successor, source or digest")
        } else {
            Ok(())
        }
    })
}

fn check_review(Review { stability, difficulty, .. }: &Review) -> Result<()> {
    if (0.0..=1e6).contains(stability) && (1.0..=10.0).contains(difficulty) {
        return Ok(());
    }
    reject_field(
        "review",
        format!("expected stability in [0, 1000000] and difficulty in [1, 10], got {stability} and {difficulty}"),
    )
}
