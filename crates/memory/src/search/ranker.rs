//! The ranker: direct signals select the seeds, support signals compare each candidate with the seeds, and a weighted
//! sum of all signals is the relevance.

use foldhash::{HashMap, HashSet};
use jiyi_index::Doc;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::terms::{Term, analyse};
use strum::VariantArray;

use crate::error::Result;
use crate::search::evidence::{Evidence, RankedDoc};
use crate::search::gather::Candidates;
use crate::search::signals::direct::DirectSignalInput;
use crate::search::signals::support::{Hop, MAX_HOP_SEEDS, Seed, SupportSignalInput};
use crate::settings::ranking::{DirectSignal, SupportSignal, Weights};

const MAX_SEEDS: usize = 20;
/// The neighbours of this many top seeds become candidates.
const MAX_EXPANDED_SEEDS: usize = 6;
/// Candidates that the second hop adds.
const MAX_HOP_CANDIDATES: usize = 16;
/// A seed's terms are taken from a prefix of this length.
const MAX_SEED_BYTES: usize = 1_500;

/// One column for each signal, with one row for each candidate.
type SignalColumns = Vec<Vec<f32>>;

pub struct Ranker<'a> {
    pub evidence: Evidence<'a>,
    weights: &'a Weights,
    seed_terms: HashMap<Doc, HashSet<Term>>,
}

impl<'a> Ranker<'a> {
    pub fn new(evidence: Evidence<'a>, weights: &'a Weights) -> Self {
        Self { evidence, weights, seed_terms: HashMap::default() }
    }

    /// Returns the seeds among `docs` with their weights, and caches their terms. Most remain seeds when candidates are
    /// added, so an early call prefetches the texts.
    pub fn select_seeds(&mut self, docs: &[Doc]) -> Result<Vec<(Doc, f32)>> {
        let mut weighted_docs: Vec<(Doc, f32)> =
            docs.iter().copied().zip(self.compute_direct_signals(docs).1).collect();
        weighted_docs.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        weighted_docs.truncate(MAX_SEEDS);
        for &(doc, _) in weighted_docs.iter().take(MAX_HOP_SEEDS) {
            if let std::collections::hash_map::Entry::Vacant(entry) = self.seed_terms.entry(doc) {
                let text = self.evidence.view.read_doc(doc)?.map(|stored| stored.record.text).unwrap_or_default();
                let prefix = fold(&text[..text.floor_char_boundary(MAX_SEED_BYTES)]);
                entry.insert(analyse(&Cue::Glue.remove_from(&prefix)).major.into_iter().collect());
            }
        }
        Ok(weighted_docs)
    }

    /// Returns the direct signals, and each candidate's seed weight.
    fn compute_direct_signals(&self, docs: &[Doc]) -> (SignalColumns, Vec<f32>) {
        let input = DirectSignalInput::new(&self.evidence, docs);
        let columns: SignalColumns =
            DirectSignal::VARIANTS.iter().map(|signal| input.compute_signal(*signal)).collect();
        let scores = compute_weighted_sums(&columns, &self.weights.seed, docs.len());
        let max_score = scores.iter().copied().fold(0.0, f32::max);
        (columns, scores.into_iter().map(|score| (score - max_score).exp()).collect())
    }

    pub fn rank(&mut self, mut candidates: Candidates) -> Result<Vec<RankedDoc>> {
        let weighted_docs = self.select_seeds(&candidates.docs)?;
        let evidence = &self.evidence;
        let create_seed = |(rank, (doc, weight))| {
            let terms = self.seed_terms.remove(&doc).filter(|_| rank < MAX_HOP_SEEDS);
            Seed::new(evidence, doc, weight, terms.unwrap_or_default())
        };
        let mut seeds: Vec<Seed> = weighted_docs.into_iter().enumerate().map(create_seed).collect();
        let hop = Hop::from_seeds(evidence, &mut seeds);
        candidates.add(hop.matches.best(MAX_HOP_CANDIDATES, candidates.visible));
        for seed in seeds.iter().take(MAX_EXPANDED_SEEDS) {
            let adjacency = evidence.view.adjacency();
            let neighbours = adjacency.list_before(seed.doc).take(3).chain(adjacency.list_after(seed.doc).take(3));
            candidates.add(neighbours.filter(|&doc| evidence.compute_affinity(seed.doc, doc) > 0.0));
        }

        let docs = &candidates.docs;
        let (mut columns, seed_weights) = self.compute_direct_signals(docs);
        let input = SupportSignalInput { evidence, docs, seed_weights: &seed_weights, seeds: &seeds, hop: &hop };
        columns.extend(SupportSignal::VARIANTS.iter().map(|signal| input.compute_signal(*signal)));
        let relevances = compute_weighted_sums(&columns, &self.weights.relevance, docs.len());
        let ranked = docs.iter().zip(relevances).enumerate().map(|(row, (&doc, relevance))| RankedDoc {
            doc,
            relevance,
            similarity: evidence.get_similarity(doc),
            signals: columns.iter().map(|column| column[row]).collect(),
        });
        Ok(ranked.collect())
    }
}

fn compute_weighted_sums(columns: &SignalColumns, weights: &[f32], row_count: usize) -> Vec<f32> {
    let mut sums = vec![0.0; row_count];
    for (column, weight) in columns.iter().zip(weights) {
        sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += weight * value);
    }
    sums
}
