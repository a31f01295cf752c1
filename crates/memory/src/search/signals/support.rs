//! Signals that compare a memory with the seeds: the best matches by the direct signals.
//!
//! A seed supports itself, so these signals raise memories that are related to a good match without displacing the best
//! one.

use foldhash::{HashMap, HashSet};
use jiyi_index::{Doc, Matches, TermSet};
use jiyi_text::terms::Term;

use crate::record::time::SECONDS_PER_DAY;
use crate::search::evidence::Evidence;
use crate::search::query::list_set_bits;
use crate::search::signals::scaling::{max_elementwise, scale_to_maximum};
use crate::settings::ranking::SupportSignal;

/// The second hop searches for the terms of this many top seeds.
pub const MAX_HOP_SEEDS: usize = 8;
/// A memory with this share of the weight of a seed's hop terms has a link strength of 1.
const FULL_LINK_SHARE: f32 = 0.3;
/// Seeds whose terms have this Dice coefficient are versions of one statement.
const MIN_VERSION_OVERLAP: f32 = 0.4;
/// The seed weight from which a match fully qualifies as the first or the latest. The best match has 1.
const GOOD_MATCH_WEIGHT: f32 = 0.25;
/// A term is too common for the second hop if it is in more than 1/N of the memories and in more than N of them.
const COMMON_TERM_THRESHOLD: usize = 16;

pub struct Seed {
    pub doc: Doc,
    /// Relative to the best seed's, which is 1.
    pub weight: f32,
    /// Empty past [`MAX_HOP_SEEDS`].
    pub terms: HashSet<Term>,
    unix_second: i64,
    /// The hop's terms that it contains, and their total weight.
    hop_terms: (TermSet, f32),
}

/// The second hop: a search for the seeds' distinctive terms that are not in the query.
pub struct Hop<'a> {
    pub matches: Matches<'a>,
    /// Squared rarities, by the bits of a [`TermSet`].
    link_weights: Vec<f32>,
}

pub struct SupportSignalInput<'a> {
    pub evidence: &'a Evidence<'a>,
    pub docs: &'a [Doc],
    /// Each candidate's seed weight, whether or not it is a seed.
    pub seed_weights: &'a [f32],
    pub seeds: &'a [Seed],
    pub hop: &'a Hop<'a>,
}

impl Seed {
    pub fn new(evidence: &Evidence, doc: Doc, weight: f32, terms: HashSet<Term>) -> Self {
        Self {
            doc,
            weight,
            terms,
            unix_second: evidence.view.entry(doc).attributes.at.as_second(),
            hop_terms: (0, 0.0),
        }
    }
}

impl<'a> Hop<'a> {
    pub fn from_seeds(evidence: &Evidence<'a>, seeds: &mut [Seed]) -> Self {
        let field = &evidence.view.keywords().major;
        let mut weights: HashMap<Term, f32> = HashMap::default();
        for seed in seeds.iter() {
            seed.terms.iter().for_each(|term| *weights.entry(*term).or_default() += seed.weight);
        }
        for (term, _) in &evidence.major.terms.weighted {
            weights.remove(term);
        }
        // A term that occurs only in the seed links to no other memory.
        let linking_terms = weights.into_iter().filter(|(term, _)| {
            (2..=(evidence.view.record_count() / COMMON_TERM_THRESHOLD).max(COMMON_TERM_THRESHOLD))
                .contains(&field.documents_with(*term))
        });
        let mut terms: Vec<(Term, f32)> =
            linking_terms.map(|(term, weight)| (term, weight * field.rarity(term))).collect();
        terms.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        terms.truncate(TermSet::BITS as usize);
        let link_weights = terms.iter().map(|(term, _)| field.rarity(*term).powi(2)).collect();
        let hop = Self { matches: field.search(terms), link_weights };
        for seed in seeds {
            let set = hop.matches.get(seed.doc).terms;
            seed.hop_terms = (set, hop.sum_weights(set));
        }
        hop
    }

    fn sum_weights(&self, set: TermSet) -> f32 {
        list_set_bits(set).map(|bit| self.link_weights[bit]).sum()
    }
}

impl SupportSignalInput<'_> {
    /// Returns the value of `signal` for each candidate.
    pub fn compute_signal(&self, signal: SupportSignal) -> Vec<f32> {
        match signal {
            SupportSignal::NextToMatch => self.compute_adjacency_support(1),
            SupportSignal::CloseToMatch => self.compute_adjacency_support(3),
            SupportSignal::SameDays => {
                self.compute_support(|candidate, seed| candidate.compute_time_proximity(seed, 3.0))
            }
            SupportSignal::SameWeeks => {
                self.compute_support(|candidate, seed| candidate.compute_time_proximity(seed, 10.0))
            }
            SupportSignal::SecondHop => compute_second_hop(self),
            SupportSignal::Linked => self.compute_support(|candidate, seed| candidate.compute_link_strength(seed)),
            SupportSignal::SameEvent => self.compute_support(|candidate, seed| {
                candidate.compute_link_strength(seed) * candidate.compute_time_proximity(seed, 1.0)
            }),
            SupportSignal::Order => compute_order(self),
            SupportSignal::Current => compute_current(self),
        }
    }

    /// For each candidate, sums the seeds' weights, each multiplied by `get_strength` for that seed.
    fn compute_support(&self, get_strength: impl Fn(&CandidateFeatures, &Seed) -> f32) -> Vec<f32> {
        let view = self.evidence.view;
        let sum_support = |&doc: &Doc| {
            let (unix_second, terms) = (view.entry(doc).attributes.at.as_second(), self.hop.matches.get(doc).terms);
            let candidate = CandidateFeatures {
                hop: self.hop,
                unix_second,
                terms,
                length_factor: view.keywords().major.single_score(doc).min(1.0),
            };
            self.seeds
                .iter()
                .map(|seed| seed.weight * if seed.doc == doc { 1.0 } else { get_strength(&candidate, seed) })
                .sum()
        };
        self.smooth_values(scale_to_maximum(self.docs.iter().map(sum_support).collect(), 0.0))
    }

    /// Raises each value to at least the candidate's seed weight, and takes the square root so that weaker seeds still
    /// contribute.
    fn smooth_values(&self, values: Vec<f32>) -> Vec<f32> {
        max_elementwise(values, self.seed_weights.to_vec()).into_iter().map(f32::sqrt).collect()
    }

    fn compute_adjacency_support(&self, max_distance: usize) -> Vec<f32> {
        let (adjacency, mut support_by_doc) = (self.evidence.view.adjacency(), HashMap::<Doc, f32>::default());
        for seed in self.seeds {
            for doc in adjacency
                .list_before(seed.doc)
                .take(max_distance)
                .chain(adjacency.list_after(seed.doc).take(max_distance))
            {
                let value = support_by_doc.entry(doc).or_default();
                if seed.weight > *value {
                    *value = value.max(seed.weight * self.evidence.compute_affinity(seed.doc, doc).powi(2));
                }
            }
        }
        self.smooth_values(self.docs.iter().map(|doc| support_by_doc.get(doc).copied().unwrap_or(0.0)).collect())
    }

    fn get_time_order(&self, doc: Doc) -> impl Ord {
        let entry = self.evidence.view.entry(doc);
        (entry.attributes.at, entry.seq)
    }
}

/// The properties of a candidate that are compared with each seed.
struct CandidateFeatures<'a> {
    hop: &'a Hop<'a>,
    unix_second: i64,
    terms: TermSet,
    /// Discounts long texts, which share terms with most memories.
    length_factor: f32,
}

impl CandidateFeatures<'_> {
    fn compute_time_proximity(&self, seed: &Seed, days: f32) -> f32 {
        let gap = (self.unix_second - seed.unix_second).abs() as f32 / (days * SECONDS_PER_DAY as f32);
        // Approximates e^-gap at a fraction of the cost.
        (1.0 + gap / 4.0).powi(-4)
    }

    fn compute_link_strength(&self, seed: &Seed) -> f32 {
        match self.terms & seed.hop_terms.0 {
            0 => 0.0,
            shared => (self.hop.sum_weights(shared) / seed.hop_terms.1 * self.length_factor / FULL_LINK_SHARE).min(1.0),
        }
    }
}

fn compute_second_hop(input: &SupportSignalInput) -> Vec<f32> {
    input.smooth_values(scale_to_maximum(input.docs.iter().map(|&doc| input.hop.matches.get(doc).score).collect(), 0.0))
}

/// For "first" and "latest": a good match that no other good match comes before, or after.
fn compute_order(input: &SupportSignalInput) -> Vec<f32> {
    let query = input.evidence.query;
    let get_match_quality = |weight: f32| (weight / GOOD_MATCH_WEIGHT).min(1.0);
    let compute_value = |(&doc, &seed_weight): (&Doc, &f32)| {
        let takes_precedence = |seed: &&Seed| {
            seed.doc != doc && (input.get_time_order(seed.doc) < input.get_time_order(doc)) == query.asks_first
        };
        let competing_weight = input.seeds.iter().filter(takes_precedence).map(|seed| seed.weight).fold(0.0, f32::max);
        get_match_quality(seed_weight) * (1.0 - get_match_quality(competing_weight))
    };
    input
        .docs
        .iter()
        .zip(input.seed_weights)
        .map(|pair| if query.asks_first == query.asks_latest { 0.0 } else { compute_value(pair) })
        .collect()
}

/// 0 for a seed that has a later version: one with the same speaker, similar terms, and all of its query terms.
/// Otherwise 1.
fn compute_current(input: &SupportSignalInput) -> Vec<f32> {
    let evidence = input.evidence;
    let get_recency = |doc: Doc| (evidence.view.entry(doc).last_stated_at, evidence.view.entry(doc).seq);
    let get_speaker = |doc: Doc| &evidence.view.entry(doc).attributes.speaker;
    let replaces = |old: &Seed, new: &Seed| {
        let [old_terms, new_terms] = [old, new].map(|seed| evidence.major.matches.get(seed.doc).terms);
        let lacks_terms = old_terms == 0 || old_terms & !new_terms != 0;
        let term_count = (old.terms.len() + new.terms.len()).max(1) as f32;
        get_recency(new.doc) > get_recency(old.doc)
            && get_speaker(new.doc) == get_speaker(old.doc)
            && !lacks_terms
            && 2.0 * old.terms.intersection(&new.terms).count() as f32 >= MIN_VERSION_OVERLAP * term_count
    };
    let seeds = &input.seeds[..input.seeds.len().min(MAX_HOP_SEEDS)];
    // A query about the past needs the version that was current then.
    let is_about_now = !evidence.query.asks_first && evidence.query.periods.is_empty();
    let is_outdated = |old: &&Seed| is_about_now && seeds.iter().any(|new| replaces(old, new));
    let outdated: Vec<Doc> = seeds.iter().filter(is_outdated).map(|seed| seed.doc).collect();
    input.docs.iter().map(|doc| f32::from(!outdated.contains(doc))).collect()
}
