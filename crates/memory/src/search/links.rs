//! Detects the relation between two memories.

use foldhash::HashSet;
use jiyi_embed::Embedder;
use jiyi_index::{Doc, Similarities};
use jiyi_text::content::extract_content_terms;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::sentences::split_sentences;
use jiyi_text::terms::Term;
use jiyi_text::words::{Difference, Words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::view::View;
use crate::record::labels::Kind;
use crate::record::lookup::Lookup;
use crate::record::meta::Meta;
use crate::record::stored::Record;

/// Two texts are related from this cosine of their sets of content terms.
const MIN_TERM_COSINE: f32 = 0.25;
/// The same threshold for their vectors, in standard deviations of the cosines of unrelated texts.
const MIN_SIMILARITY_SPREADS: f32 = 4.5;
/// A causal clause refers to a text that contains this share of the clause's terms.
const MIN_CLAUSE_COVERAGE: f32 = 0.5;
/// Adjacent turns of a session that are further apart than this have no temporal link.
const MAX_SESSION_GAP_SECONDS: f32 = 7_200.0;
/// The same limit for notes.
const MAX_NOTE_GAP_SECONDS: f32 = 600.0;

/// In order of precedence: a pair has one link, the first that holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Relation {
    /// From the newer version to the older.
    Supersedes,
    /// From a copy to its source.
    MergedFrom,
    Contradicts,
    /// From the cause to the effect.
    Causal,
    Related,
    /// From the earlier to the later.
    Temporal,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub relation: Relation,
    /// From 0 to 1.
    pub weight: f32,
}

/// A memory, analysed once for many comparisons.
pub(crate) struct LinkCandidate {
    pub doc: Doc,
    pub record: Record,
    pub terms: Vec<Term>,
    term_set: HashSet<Term>,
    words: Words,
    /// The terms of each clause that states a cause, and of each that states an effect.
    causes: Vec<Vec<Term>>,
    effects: Vec<Vec<Term>>,
}

pub(crate) struct LinkDetector<'a> {
    view: &'a View<'a>,
    /// The similarities, and the model's spread.
    vectors: Option<(Similarities<'a>, f32)>,
}

impl LinkCandidate {
    /// It keeps only the part of `record` that is compared, because a graph holds thousands of candidates.
    pub fn new(doc: Doc, record: Record) -> Self {
        let text = record.get_text_prefix().to_owned();
        let record = Record { text, full_text: None, meta: Meta::default(), lesson: None, ..record };
        let folded = fold(&record.text);
        let (mut causes, mut effects) =
            (Vec::from_iter(record.why.iter().map(|why| extract_content_terms(&fold(why)))), Vec::new());
        for sentence in split_sentences(&folded) {
            let extract_clause_terms = |text: &str| {
                extract_content_terms(text.trim_start_matches([',', ' ']).split([',', ';']).next().unwrap_or(text))
            };
            causes.extend(Cue::Because.find_all(sentence).map(|cue| extract_clause_terms(&sentence[cue.end..])));
            for cue in Cue::Therefore.find_all(sentence) {
                causes.push(extract_content_terms(&sentence[..cue.start]));
                effects.push(extract_clause_terms(&sentence[cue.end..]));
            }
        }
        let terms = extract_content_terms(&folded);
        let words = Words::new(&folded, record.speaker.clone());
        Self { doc, term_set: terms.iter().copied().collect(), terms, words, causes, effects, record }
    }

    /// Returns the highest share of a clause's terms that this memory contains, if it reaches [`MIN_CLAUSE_COVERAGE`].
    fn find_clause_coverage(&self, clauses: &[Vec<Term>]) -> Option<f32> {
        let compute_coverage = |clause: &Vec<Term>| {
            clause.iter().filter(|term| self.term_set.contains(term)).count() as f32 / clause.len() as f32
        };
        clauses.iter().map(compute_coverage).filter(|coverage| *coverage >= MIN_CLAUSE_COVERAGE).reduce(f32::max)
    }

    fn has_causes(&self) -> bool {
        !self.causes.is_empty()
    }
}

impl<'a> LinkDetector<'a> {
    pub fn new(view: &'a View<'a>, embedder: Option<&Embedder>) -> Self {
        let vectors = embedder.map(Embedder::profile).and_then(|profile| {
            Some((view.find_vectors(&profile.fingerprint)?.index.similarities(), profile.baseline.spread))
        });
        Self { view, vectors }
    }

    /// Returns the similarity of `a` and `b`, if it is significantly above that of unrelated texts.
    pub fn find_similarity(&self, a: Doc, b: Doc) -> Option<f32> {
        let (similarities, spread) = self.vectors.as_ref()?;
        similarities.between(a, b).filter(|similarity| *similarity >= (MIN_SIMILARITY_SPREADS * spread).min(0.9))
    }

    pub fn detect_link(&self, a: &LinkCandidate, b: &LinkCandidate) -> Option<Link> {
        let get_time_order = |memory: &LinkCandidate| (memory.record.at.instant, self.view.entry(memory.doc).seq);
        let (a, b) = if get_time_order(a) <= get_time_order(b) { (a, b) } else { (b, a) };
        let try_both_directions = |relation, get_weight: &dyn Fn(&LinkCandidate, &LinkCandidate) -> Option<f32>| {
            [(a, b), (b, a)].into_iter().find_map(|(from, to)| {
                let weight = (get_weight(from, to)?.min(1.0) * 1e3).round() / 1e3;
                Some(Link { from: from.record.id.clone(), to: to.record.id.clone(), relation, weight })
            })
        };
        let is_successor = |new: &LinkCandidate, old: &LinkCandidate| old.record.successor_id() == Some(&new.record.id);
        try_both_directions(Relation::Supersedes, &|new, old| is_successor(new, old).then_some(1.0))
            .or_else(|| {
                try_both_directions(Relation::MergedFrom, &|derived, source| {
                    derived.record.is_derived_from(&source.record).then_some(1.0)
                })
            })
            .or_else(|| try_both_directions(Relation::Contradicts, &|a, b| are_contradictory(a, b).then_some(1.0)))
            .or_else(|| try_both_directions(Relation::Causal, &compute_causal_weight))
            .or_else(|| try_both_directions(Relation::Related, &|a, b| self.compute_related_weight(a, b)))
            .or_else(|| try_both_directions(Relation::Temporal, &|a, b| self.compute_temporal_weight(a, b)))
    }

    fn compute_related_weight(&self, a: &LinkCandidate, b: &LinkCandidate) -> Option<f32> {
        let term_cosine =
            a.term_set.intersection(&b.term_set).count() as f32 / ((a.term_set.len() * b.term_set.len()) as f32).sqrt();
        Some(term_cosine)
            .filter(|term_cosine| *term_cosine >= MIN_TERM_COSINE)
            .into_iter()
            .chain(self.find_similarity(a.doc, b.doc))
            .reduce(f32::max)
    }

    fn compute_temporal_weight(&self, earlier: &LinkCandidate, later: &LinkCandidate) -> Option<f32> {
        let max_gap = if earlier.record.session.is_some() { MAX_SESSION_GAP_SECONDS } else { MAX_NOTE_GAP_SECONDS };
        let gap = later.record.at.instant.duration_since(earlier.record.at.instant).as_secs_f32().abs() / max_gap;
        let are_events = [earlier, later]
            .iter()
            .all(|memory| memory.record.kind() == Kind::Episodic || memory.record.session.is_some());
        (are_events && gap <= 1.0 && self.view.adjacency().list_after(earlier.doc).next() == Some(later.doc))
            .then_some((1.0 - gap).max(0.2))
    }
}

/// Episodes of different days never contradict each other, because both can be true.
fn are_contradictory(a: &LinkCandidate, b: &LinkCandidate) -> bool {
    let are_separate_events =
        [a, b].iter().all(|memory| memory.record.kind() == Kind::Episodic) && a.record.at.date() != b.record.at.date();
    !are_separate_events && matches!(a.words.find_difference(&b.words), Some(Difference::Negation | Difference::Figure))
}

/// Two texts that give the same reason are not each other's cause.
fn compute_causal_weight(cause: &LinkCandidate, effect: &LinkCandidate) -> Option<f32> {
    let named_by_effect = cause
        .find_clause_coverage(&effect.causes)
        .filter(|_| !cause.has_causes() || effect.find_clause_coverage(&cause.causes).is_none());
    named_by_effect.or_else(|| {
        effect.find_clause_coverage(&cause.effects).filter(|_| effect.find_clause_coverage(&cause.causes).is_none())
    })
}

/// Yields the candidates that need no search: the memory's versions, sources, derived records and neighbours in time.
pub(crate) fn list_directly_linked<'a>(
    view: &'a View<'a>,
    memory: &'a LinkCandidate,
) -> impl Iterator<Item = Doc> + 'a {
    let record = &memory.record;
    let referrers = [Lookup::SupersededBy(&record.id), Lookup::DerivedFrom(&record.id)].into_iter();
    let referrers =
        referrers.flat_map(|lookup| view.lookups().find_all(&lookup).rev()).filter_map(|seq| view.find_doc(seq));
    let referenced = record
        .successor_id()
        .into_iter()
        .chain(record.derived_from().iter().map(String::as_str))
        .chain(record.quotes.iter().map(|quote| &*quote.excerpt_id))
        .filter_map(|id| view.find_doc_by_id(id));
    referenced
        .chain(view.adjacency().list_before(memory.doc).take(1))
        .chain(view.adjacency().list_after(memory.doc).take(1))
        .chain(referrers)
}
