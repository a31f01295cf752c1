//! Detects echoes: clauses in which an assistant repeats a memory. An echo is neither a new memory nor a confirmation
//! of the existing one.

use itertools::Itertools;
use jiyi_text::content::{extract_content_terms, is_small_talk};
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::sentences::{get_span, remove_spans, split_clauses, split_sentences};
use jiyi_text::terms::Term;
use jiyi_text::words::{Words, is_number, split_words};

use crate::catalog::view::View;
use crate::error::Result;

/// Only the first sentences of a reply are checked. Echoes occur early, and this bounds the cost of a long reply.
const MAX_SENTENCES: usize = 24;
const MAX_CANDIDATES: usize = 3;
const MAX_POSTINGS: usize = 600;
/// Longer sentences and longer memories are not compared.
const MAX_TEXT_BYTES: usize = 1_500;
/// An echo has this share of the terms of one of the memory's clauses.
const MIN_CLAUSE_COVERAGE: f32 = 0.6;

/// A clause without its person, role and recall cues, so that "I" and "you" compare as equal.
struct Clause {
    terms: Vec<Term>,
    is_negative: bool,
    numbers: Vec<String>,
}

impl Clause {
    fn new(text: &str) -> Self {
        let folded = fold(text);
        let stripped = [Cue::Recalling, Cue::Role, Cue::FirstPerson, Cue::SecondPerson]
            .into_iter()
            .fold(folded, |text, cue| cue.remove_from(&text));
        Self {
            terms: extract_content_terms(&stripped).into_iter().unique().collect(),
            is_negative: Words::new(&stripped, None).is_negative(),
            numbers: split_words(&stripped).filter(|word| is_number(word)).map(String::from).collect(),
        }
    }

    fn parse_all(text: &str) -> Vec<Self> {
        split_sentences(text).flat_map(split_clauses).map(Self::new).collect()
    }

    fn count_shared_terms(&self, other: &Self) -> f32 {
        self.terms.iter().filter(|term| other.terms.contains(term)).count() as f32
    }

    fn covers(&self, other: &Self) -> bool {
        !other.terms.is_empty() && self.count_shared_terms(other) >= MIN_CLAUSE_COVERAGE * other.terms.len() as f32
    }

    /// Whether this clause repeats `memory` and adds little. `addresses_user` is true if it is in the second person.
    fn is_echo_of(&self, memory: &[Self], addresses_user: bool) -> bool {
        let known_term_count =
            self.terms.iter().filter(|term| memory.iter().any(|clause| clause.terms.contains(term))).count();
        let is_repeated = |clause: &Self| {
            self.is_negative == clause.is_negative
                && (self.covers(clause)
                    || (addresses_user
                        && known_term_count == self.terms.len()
                        && self.count_shared_terms(clause) > 0.0))
        };
        (known_term_count > 1 || addresses_user)
            && 2 * known_term_count >= self.terms.len()
            && memory.iter().any(is_repeated)
            && self.numbers.iter().all(|number| memory.iter().any(|clause| clause.numbers.contains(number)))
    }
}

/// Returns `reply` without the clauses that only repeat a memory. The result is empty if only small talk remains.
pub fn remove_echoes(reply: &str, view: &View) -> Result<String> {
    let mut echoes = Vec::new();
    let is_candidate = |doc| !view.entry(doc).is_captured && view.is_visible(doc);
    for sentence in split_sentences(reply).take(MAX_SENTENCES).filter(|sentence| sentence.len() <= MAX_TEXT_BYTES) {
        let terms = extract_content_terms(&fold(sentence));
        for (doc, _) in view.keywords().major.find_similar(&terms, MAX_CANDIDATES, MAX_POSTINGS, is_candidate) {
            let shared_count = terms.iter().filter(|term| view.keywords().major.has(doc, **term)).count() as f32;
            let is_likely_source = shared_count >= 0.25 * view.keywords().major.length(doc).min(terms.len() as f32);
            let memory = if is_likely_source { view.read_doc(doc)? } else { None };
            let Some(memory) = memory
                .filter(|memory| memory.record.text.len() <= MAX_TEXT_BYTES)
                .map(|memory| Clause::parse_all(&memory.record.text))
            else {
                continue;
            };
            let is_echo =
                |clause: &&str| Clause::new(clause).is_echo_of(&memory, Cue::SecondPerson.is_in(&fold(clause)));
            echoes.extend(split_clauses(sentence).filter(is_echo).map(|clause| get_span(clause, reply)));
        }
    }
    let rest = remove_spans(reply, echoes.iter().cloned().sorted_by_key(|span| span.start).dedup());
    Ok(if !echoes.is_empty() && is_small_talk(&Cue::Recalling.remove_from(&fold(&rest))) {
        String::new()
    } else {
        rest
    })
}

/// Yields the clauses of `reply` that repeat `statement`, even if they also add to it.
pub fn find_echoing_clauses<'a>(reply: &'a str, statement: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let statement_clauses = Clause::parse_all(statement);
    let is_echo = move |clause: &&str| {
        let clause = Clause::new(clause);
        statement_clauses.iter().any(|other| clause.covers(other) || (clause.terms.len() > 1 && other.covers(&clause)))
    };
    split_sentences(reply).flat_map(split_clauses).filter(is_echo).map(str::trim)
}
