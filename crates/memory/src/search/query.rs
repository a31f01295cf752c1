//! Parses a query into its informative parts, their terms, and the dates and speakers that it names.

use foldhash::{HashMap, HashSet};
use jiff::civil::Date;
use jiyi_index::{Field, TermSet};
use jiyi_text::cues::Cue;
use jiyi_text::dates::{DateContext, DayRange, find_date_mentions};
use jiyi_text::fold::fold;
use jiyi_text::sentences::split_sentences;
use jiyi_text::terms::{Analysis, Term, analyse};

use crate::catalog::speakers::Speaker;
use crate::catalog::view::View;

/// Only this many parts of a long query are searched for, which bounds its cost.
const MAX_PARTS: usize = 6;
const MAX_PART_CHARS: usize = 240;
/// A shorter sentence, such as "Mr." or "对了。", is joined to the next one.
const MIN_PART_BYTES: usize = 13;
const MAX_PERIODS: usize = 8;
/// The weight of a part that is not a question, in a query that has one.
const NON_QUESTION_WEIGHT: f32 = 0.4;
/// The weight of a 2-gram that spans a particle.
const SPURIOUS_TERM_WEIGHT: f32 = 0.4;
/// The weight of a number or a word that is part of a date.
const DATE_TERM_WEIGHT: f32 = 0.1;

pub struct Query {
    pub parts: Vec<QueryPart>,
    pub periods: Vec<DayRange>,
    /// It names a date and little else, as in "What did I do on Friday?".
    pub is_about_date: bool,
    pub asks_when: bool,
    pub asks_first: bool,
    pub asks_latest: bool,
}

pub struct QueryPart {
    pub text: String,
    pub is_question: bool,
    /// 1 for a question, and for every part if the query has no question.
    pub weight: f32,
    terms: Analysis,
    /// Terms that match mostly by chance, each with its weight factor.
    weak_terms: Vec<(Term, f32)>,
    has_topic: bool,
    periods: Vec<DayRange>,
}

/// A query's terms for one field, weighted by their rarity in one space. They are sorted by descending weight, and the
/// first ones correspond to the bits of a [`TermSet`].
pub struct QueryTerms {
    pub weighted: Vec<(Term, f32)>,
    /// The terms of each part.
    pub part_sets: Vec<TermSet>,
    /// The sum of the weights of all terms, including those that no memory has.
    pub total_weight: f32,
    /// The same sum for each part.
    pub part_weights: Vec<f32>,
    /// The terms that have a weight factor of 1 in some part.
    pub strong_set: TermSet,
    /// The rarity of a term that occurs in one memory.
    pub max_rarity: f32,
    /// Each part's terms that no memory has.
    pub unindexed_by_part: Vec<Vec<Term>>,
}

impl Query {
    pub fn parse(text: &str, today: Date, view: &View) -> Self {
        let mut parts: Vec<QueryPart> =
            split_into_parts(text).into_iter().map(|text| QueryPart::new(text, today)).collect();
        if parts.len() > MAX_PARTS {
            parts = select_informative_parts(parts, &view.keywords().major);
        }
        if parts.iter().all(|part| part.weight < 1.0) {
            parts.iter_mut().for_each(|part| part.weight = 1.0);
        }
        let primary_text =
            fold(&parts.iter().filter(|part| part.is_primary()).map(|part| &*part.text).collect::<Vec<_>>().join(" "));
        let periods: Vec<DayRange> =
            parts.iter().flat_map(|part| part.periods.iter().copied()).take(MAX_PERIODS).collect();
        Self {
            is_about_date: !periods.is_empty() && parts.iter().all(|part| !part.has_topic),
            asks_when: Cue::AsksWhen.is_in(&primary_text),
            // "The first week of May" and "最近三天" are dates, not an order.
            asks_first: periods.is_empty() && Cue::AsksFirst.is_in(&primary_text),
            asks_latest: periods.is_empty() && Cue::AsksLatest.is_in(&primary_text),
            periods,
            parts,
        }
    }

    pub fn find_named_speakers<'a>(&self, view: &'a View<'a>) -> Vec<&'a Speaker> {
        let has_term = |term: &Term| {
            self.parts
                .iter()
                .any(|part| part.terms.major.contains(term) || part.weak_terms.iter().any(|(other, _)| other == term))
        };
        view.speakers().find_named(has_term).collect()
    }

    /// Omits the names of `speakers`, because a name occurs mostly in what others say to that speaker.
    pub fn weigh_major_terms(&self, field: &Field, speakers: &[&Speaker]) -> QueryTerms {
        let is_name = |term: &Term| speakers.iter().any(|speaker| speaker.terms.contains(term));
        self.weigh_terms(field, |part| {
            let mut terms: Vec<_> =
                part.terms.major.iter().filter(|term| !is_name(term)).map(|&term| (term, 1.0)).collect();
            let has_no_other_terms = terms.is_empty() && part.periods.is_empty();
            if has_no_other_terms {
                terms.extend(part.terms.major.iter().map(|&term| (term, 1.0)));
            }
            let indexed_weak_terms = part.weak_terms.iter().filter(|(term, _)| field.documents_with(*term) > 0);
            terms.extend(
                indexed_weak_terms.map(|&(term, factor)| (term, if has_no_other_terms { 1.0 } else { factor })),
            );
            terms
        })
    }

    pub fn weigh_minor_terms(&self, field: &Field) -> QueryTerms {
        self.weigh_terms(field, |part| part.terms.minor.iter().map(|&term| (term, 1.0)).collect())
    }

    fn weigh_terms(&self, field: &Field, list_part_terms: impl Fn(&QueryPart) -> Vec<(Term, f32)>) -> QueryTerms {
        #[derive(Default)]
        struct TermUsage {
            weight: f32,
            /// A bit mask of the parts that contain the term.
            parts: u32,
            is_strong: bool,
        }
        let mut usages: HashMap<Term, TermUsage> = HashMap::default();
        for (index, part) in self.parts.iter().enumerate() {
            for (term, factor) in list_part_terms(part) {
                let usage = usages.entry(term).or_default();
                usage.weight = usage.weight.max(factor * part.weight * field.rarity(term));
                usage.parts |= 1 << index;
                usage.is_strong |= factor == 1.0;
            }
        }
        let mut usages: Vec<(Term, TermUsage)> = usages.into_iter().collect();
        usages.sort_unstable_by(|(a_term, a), (b_term, b)| b.weight.total_cmp(&a.weight).then(a_term.cmp(b_term)));
        let list_part_masks = || (0..self.parts.len()).map(|index| 1u32 << index);
        // The date is the subject of such a query and no term can match it, so it adds unmatched weight.
        let date_weight = if self.is_about_date { 2.0 * field.greatest_rarity() } else { 0.0 };
        let sum_part_weights = |parts: u32| {
            usages
                .iter()
                .filter(|(_, usage)| usage.parts & parts != 0)
                .fold(date_weight, |sum, (_, usage)| sum + usage.weight)
        };
        let (total_weight, part_weights) =
            (sum_part_weights(u32::MAX), list_part_masks().map(sum_part_weights).collect());
        let (indexed, unindexed): (Vec<_>, Vec<_>) =
            usages.into_iter().partition(|(term, _)| field.documents_with(*term) > 0);
        let build_term_set = |is_member: &dyn Fn(&TermUsage) -> bool| {
            (0..TermSet::BITS).zip(&indexed).map(|(bit, (_, usage))| TermSet::from(is_member(usage)) << bit).sum()
        };
        let list_unindexed_terms =
            |part: u32| unindexed.iter().filter(|(_, usage)| usage.parts & part != 0).map(|(term, _)| *term).collect();
        QueryTerms {
            weighted: indexed.iter().map(|(term, usage)| (*term, usage.weight)).collect(),
            part_sets: list_part_masks().map(|part| build_term_set(&|usage| usage.parts & part != 0)).collect(),
            strong_set: build_term_set(&|usage| usage.is_strong),
            max_rarity: field.greatest_rarity(),
            unindexed_by_part: list_part_masks().map(list_unindexed_terms).collect(),
            total_weight,
            part_weights,
        }
    }
}

impl QueryTerms {
    pub fn sum_weights(&self, set: TermSet) -> f32 {
        list_set_bits(set).map(|bit| self.weighted[bit].1).sum()
    }
}

/// Yields the indexes of the bits that are set, in ascending order.
pub fn list_set_bits(set: TermSet) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), |set| Some(set & set.wrapping_sub(1)))
        .take_while(|set| *set != 0)
        .map(|set| set.trailing_zeros() as usize)
}

impl QueryPart {
    fn new(text: String, today: Date) -> Self {
        let folded = fold(&text);
        let mentions = find_date_mentions(&folded, today, DateContext::Question);
        let mut undated = folded.clone();
        mentions
            .iter()
            .for_each(|mention| undated.replace_range(mention.span.clone(), &" ".repeat(mention.span.len())));
        let Analysis { major: undated_terms, minor } = analyse(&undated);
        let analyse_without =
            |cues: &[Cue]| analyse(&cues.iter().fold(undated.clone(), |text, cue| cue.remove_from(&text))).major;
        let major = analyse_without(&[Cue::Glue, Cue::AsksFirst, Cue::AsksLatest]);
        let dated_terms = if mentions.is_empty() { Vec::new() } else { analyse(&folded).major };
        let spurious_terms =
            undated_terms.iter().filter(|term| !major.contains(term)).map(|&term| (term, SPURIOUS_TERM_WEIGHT));
        let weak_terms = spurious_terms
            .chain(
                dated_terms
                    .into_iter()
                    .filter(|term| !undated_terms.contains(term))
                    .map(|term| (term, DATE_TERM_WEIGHT)),
            )
            .collect();
        let has_topic = if mentions.is_empty() {
            !major.is_empty()
        } else {
            !analyse_without(&[Cue::AsksDoings, Cue::Glue]).is_empty()
        };
        let is_question = folded.ends_with('?') || (Cue::Asking.is_in(&folded) && !folded.ends_with(['。', '!', '.']));
        Self {
            text,
            is_question,
            weight: if is_question { 1.0 } else { NON_QUESTION_WEIGHT },
            terms: Analysis { major, minor },
            weak_terms,
            has_topic,
            periods: mentions.iter().map(|mention| mention.period.into()).collect(),
        }
    }

    /// Whether the part has full weight.
    pub fn is_primary(&self) -> bool {
        self.weight >= 1.0
    }
}

fn split_into_parts(text: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for sentence in split_sentences(text) {
        let characters: Vec<char> = sentence.chars().collect();
        // Chunks overlap, so that no word is lost at a boundary.
        for start in (0..characters.len().saturating_sub(MAX_PART_CHARS / 8).max(1)).step_by(MAX_PART_CHARS * 7 / 8) {
            let chunk = characters[start..].iter().take(MAX_PART_CHARS);
            match parts.last_mut().filter(|last| last.len() < MIN_PART_BYTES) {
                Some(last) => last.extend([&' '].into_iter().chain(chunk)),
                None => parts.push(chunk.collect()),
            }
        }
    }
    if let [.., last, tail] = &mut parts[..]
        && tail.len() < MIN_PART_BYTES
    {
        *last = format!("{last} {tail}");
        parts.pop();
    }
    parts
}

/// Keeps [`MAX_PARTS`] parts. A part is informative if it is a question, or has terms that are rare in `field` and are
/// not repeated throughout the query, as those of log lines are.
fn select_informative_parts(parts: Vec<QueryPart>, field: &Field) -> Vec<QueryPart> {
    let collect_distinct_terms = |part: &QueryPart| part.terms.major.iter().copied().collect::<HashSet<Term>>();
    let mut part_counts: HashMap<Term, f32> = HashMap::default();
    parts.iter().flat_map(collect_distinct_terms).for_each(|term| *part_counts.entry(term).or_default() += 1.0);
    let score_part = |part: &QueryPart| {
        let terms = collect_distinct_terms(part);
        let indexed = terms.iter().filter(|term| field.documents_with(**term) > 0);
        let mut weights: Vec<f32> = indexed.map(|term| field.rarity(*term) / part_counts[term]).collect();
        weights.sort_unstable_by(|a, b| b.total_cmp(a));
        // A part with no indexed term may still match by vector, so prefer one whose terms few other parts have.
        let novelty = terms.iter().map(|term| part_counts[term].recip()).sum::<f32>() / (terms.len() + 1) as f32;
        weights.iter().take(4).sum::<f32>() + novelty
    };
    let mut ranked: Vec<(f32, usize, QueryPart)> =
        parts.into_iter().enumerate().map(|(index, part)| (score_part(&part), index, part)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    // Up to half of `MAX_PARTS` is reserved for the best questions.
    let mut question_count = 0;
    let is_reserved = |(_, _, part): &(f32, usize, QueryPart)| {
        question_count += usize::from(part.is_primary());
        part.is_primary() && question_count <= MAX_PARTS / 2
    };
    let (mut kept, rest): (Vec<_>, Vec<_>) = ranked.into_iter().partition(is_reserved);
    kept.extend(rest.into_iter().take(MAX_PARTS - kept.len()));
    kept.sort_by_key(|(_, index, _)| *index);
    kept.into_iter().map(|(_, _, part)| part).collect()
}
