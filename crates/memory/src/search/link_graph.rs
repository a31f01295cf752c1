//! The strongest memories of a view, and the links among them.

use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;
use jiyi_index::{Doc, KeywordIndex};
use jiyi_text::terms::Analysis;
use rayon::prelude::*;

use crate::catalog::view::View;
use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::record::stored::StoredRecord;
use crate::record::time::SECONDS_PER_DAY;
use crate::search::links::{Link, LinkCandidate, LinkDetector, list_directly_linked};

/// The number of candidates from the keyword index, and also from the vector index.
const CANDIDATES_PER_MEMORY: usize = 3;
const MAX_POSTINGS_PER_MEMORY: usize = 1_000;

/// Of all nodes together. At the largest limit, each still has the 200 characters that a reply shows.
const MAX_TOTAL_TEXT_BYTES: usize = 4 << 20;
/// What the words and terms of a text take.
const BYTES_PER_TEXT_BYTE: usize = 30;

/// Returns the `limit` strongest memories, strongest first, and the number of all visible ones.
pub fn read_strongest(view: &View, limit: usize) -> Result<(Vec<LinkCandidate>, usize)> {
    // Strength is taken at the start of the day, so that consecutive requests choose the same memories.
    let today =
        Timestamp::from_second(view.now().as_second() / SECONDS_PER_DAY * SECONDS_PER_DAY).unwrap_or(view.now());
    let get_weight = |doc: Doc| view.entry(doc).importance * view.entry(doc).curve.compute_strength(today);
    let visible = view.list_written_before(Seq::MAX).filter(|&doc| view.is_visible(doc));
    let mut weighted = visible.map(|doc| (get_weight(doc), doc)).collect_vec();
    weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let node_count = limit.min(weighted.len());
    let max_text_bytes = MAX_TOTAL_TEXT_BYTES / node_count.max(1);
    let read_candidate = |&(_, doc): &(f32, Doc)| {
        let Some(StoredRecord { mut record, .. }) = view.read_doc(doc)? else { return Ok(None) };
        record.text.truncate(record.text.floor_char_boundary(max_text_bytes));
        let candidate = LinkCandidate::new(doc, record);
        view.caller()
            .reserve_bytes(candidate.record.measure_bytes() + BYTES_PER_TEXT_BYTE * candidate.record.text.len())?;
        Ok(Some(candidate))
    };
    let memories: Vec<Option<LinkCandidate>> =
        weighted[..node_count].par_iter().map(read_candidate).collect::<Result<_>>()?;
    Ok((memories.into_iter().flatten().collect(), weighted.len()))
}

/// `get_peers` maps an index in `memories` to the documents among which that memory's nearest vectors are searched.
pub fn detect_links_among<'a>(
    memories: &[LinkCandidate],
    view: &View,
    detector: &LinkDetector,
    get_peers: impl Fn(usize) -> &'a [Doc] + Sync,
) -> Vec<Link> {
    let index_by_doc: HashMap<Doc, usize> = memories.iter().map(|memory| memory.doc).zip(0..).collect();
    // Indexes only `memories`, because most matches in the space's index would be outside the snapshot.
    let mut keywords = KeywordIndex::default();
    for (index, memory) in (0..).zip(memories) {
        keywords.insert(index, &Analysis { major: memory.terms.clone(), minor: Vec::new() });
    }
    let list_pairs = |(index, memory): (usize, &LinkCandidate)| {
        let by_keywords =
            keywords.major.find_similar(&memory.terms, CANDIDATES_PER_MEMORY, MAX_POSTINGS_PER_MEMORY, |other| {
                other as usize != index
            });
        let by_vectors = view.vectors().into_iter().flat_map(|vectors| {
            let vector = vectors.index.vector(memory.doc);
            vector
                .into_iter()
                .flat_map(|vector| vectors.index.nearest_among(&vector, CANDIDATES_PER_MEMORY + 1, get_peers(index)))
        });
        let others =
            list_directly_linked(view, memory).chain(by_vectors).filter_map(|doc| index_by_doc.get(&doc).copied());
        let others =
            others.chain(by_keywords.into_iter().map(|(other, _)| other as usize)).filter(|other| *other != index);
        others.map(|other| (index.min(other), index.max(other))).collect::<Vec<_>>()
    };
    let pairs: Vec<(usize, usize)> = memories.par_iter().enumerate().flat_map_iter(list_pairs).collect();
    let pairs: Vec<_> = pairs.into_iter().sorted_unstable().dedup().collect();
    pairs.into_par_iter().filter_map(|(a, b)| detector.detect_link(&memories[a], &memories[b])).collect()
}
