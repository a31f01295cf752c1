use jiyi_index::{Doc, Graph, VectorIndex};
use jiyi_math::{dot, normalize};

const WIDTH: usize = 48;
const SCAN: usize = usize::MAX;
const GRAPH: usize = 1;

/// Unit vectors around thirty topics.
fn vectors(count: usize, seed: u64) -> Vec<Vec<f32>> {
    let noise = |random: &mut fastrand::Rng| -> Vec<f32> { (0..WIDTH).map(|_| random.f32() - 0.5).collect() };
    let mut random = fastrand::Rng::with_seed(seed);
    let vector = |_| {
        let topic = noise(&mut fastrand::Rng::with_seed(1000 + random.u64(..30)));
        normalize(topic.iter().zip(noise(&mut random)).map(|(topic, own)| topic + own).collect())
    };
    (0..count).map(vector).collect()
}

fn unlinked(vectors: &[Vec<f32>], threshold: usize) -> VectorIndex {
    let mut index = VectorIndex::new(vec![0.0; WIDTH].into(), threshold);
    (0..).zip(vectors).for_each(|(doc, vector)| index.set(doc, &[vector]));
    index
}

fn link(index: &mut VectorIndex) {
    while let Some(work) = index.graph_work(false) {
        index.adopt_graph(work.run(2, &|| true).unwrap());
    }
}

fn index(vectors: &[Vec<f32>], threshold: usize) -> VectorIndex {
    let mut index = unlinked(vectors, threshold);
    link(&mut index);
    index
}

fn recall_at_10(index: &VectorIndex, stored: &[Vec<f32>], visible: impl Fn(Doc) -> bool + Copy) -> f32 {
    let queries = vectors(50, 99);
    let found = queries.iter().map(|query| {
        let mut exact: Vec<Doc> = (0..stored.len() as Doc).filter(|&doc| visible(doc)).collect();
        exact.sort_by(|&a, &b| dot(query, &stored[b as usize]).total_cmp(&dot(query, &stored[a as usize])));
        index.nearest(query, 10, visible).iter().filter(|doc| exact[..10].contains(doc)).count()
    });
    found.sum::<usize>() as f32 / 500.0
}

#[test]
fn graph_and_scan_agree_with_exact_search_under_any_filter() {
    let stored = vectors(3000, 1);
    for (threshold, in_graph) in [(SCAN, 0), (GRAPH, 3000)] {
        let index = index(&stored, threshold);
        assert_eq!(index.points_in_graph(), in_graph);
        for one_in in [1, 2, 10, 250] {
            let recall = recall_at_10(&index, &stored, |doc| doc % one_in == 0);
            assert!(recall >= 0.98, "one in {one_in}, threshold {threshold}: {recall}");
        }
    }
}

#[test]
fn edits_and_deletes_leave_no_stale_hits_and_new_points_are_found_before_they_are_linked() {
    let (old, mut stored) = (vectors(1000, 1), vectors(1000, 1));
    let mut index = index(&old, GRAPH);
    for (doc, vector) in vectors(100, 2).into_iter().enumerate() {
        index.set(doc as Doc, &[&vector]);
        stored[doc] = vector;
    }
    (100..200).for_each(|doc| index.remove(doc));
    assert_eq!(index.graph_backlog(), 100);
    for (doc, vector) in old[..200].iter().enumerate() {
        let found = index.nearest(vector, 10, |_| true);
        assert!(found.len() == 10 && found[0] != doc as Doc && !found.iter().any(|doc| (100..200).contains(doc)));
    }
    assert!(recall_at_10(&index, &stored, |doc| !(100..200).contains(&doc)) >= 0.98);
}

#[test]
fn graphs_of_like_size_are_joined_and_a_worn_one_answers_until_it_is_built_anew() {
    let (stored, mut index) = (vectors(4000, 1), unlinked(&[], GRAPH));
    for (doc, vector) in (0..).zip(&stored) {
        index.set(doc, &[vector]);
        if doc % 400 == 399 {
            link(&mut index);
        }
    }
    assert!((2..=3).contains(&index.graphs().count()) && recall_at_10(&index, &stored, |_| true) >= 0.98);
    (0..4000).step_by(3).for_each(|doc| index.remove(doc));
    assert!(index.graph_backlog() == 2666 && recall_at_10(&index, &stored, |doc| doc % 3 != 0) >= 0.98);
    link(&mut index);
    assert_eq!((index.graphs().count(), index.points_in_graph(), index.graph_backlog()), (1, 2666, 0));
}

#[test]
fn equal_vectors_share_a_point_and_hide_no_other() {
    let mut stored = vec![vectors(1, 5).remove(0); 500];
    stored.extend(vectors(300, 1));
    let index = index(&stored, GRAPH);
    assert_eq!(index.points_in_graph(), 301);
    assert_eq!(index.nearest(&stored[0], 200, |_| true).len(), 200);
    assert!((500..800).all(|doc| index.nearest(&stored[doc], 1, |_| true) == [doc as Doc]));
}

#[test]
fn a_long_text_is_listed_once_and_crowds_out_nothing() {
    for threshold in [SCAN, GRAPH] {
        let chunks = vectors(600, 3);
        let mut index = unlinked(&vectors(20, 1), threshold);
        index.set(20, &chunks);
        link(&mut index);
        let mut found = index.nearest(&chunks[599], 10, |_| true);
        assert_eq!(found[0], 20);
        found.sort_unstable();
        found.dedup();
        assert_eq!(found.len(), 10);
    }
}

#[test]
fn two_near_equal_vectors_alone_stay_a_near_tie() {
    let a = vectors(1, 1).remove(0);
    let mut b = a.clone();
    b.swap(0, 1);
    let index = index(&[a.clone(), b], SCAN);
    let similarities = index.similarities();
    let [own, other] = [0, 1].map(|doc| similarities.to_query(doc, &similarities.direction(&a)).unwrap());
    assert!(own > 0.99 && other > 0.85 && (similarities.between(0, 1).unwrap() - other).abs() < 0.01);
}

#[test]
fn a_stale_snapshot_is_adopted_and_a_damaged_one_refused() {
    let mut stored = vectors(1000, 1);
    let bytes = index(&stored, GRAPH).graphs().next().unwrap().to_bytes();
    stored.splice(..50, vectors(80, 2));
    let mut restarted = unlinked(&stored, GRAPH);
    restarted.adopt_graph(Graph::from_bytes(&bytes).unwrap());
    assert_eq!((restarted.points_in_graph(), restarted.graph_backlog()), (950, 80));
    assert!(recall_at_10(&restarted, &stored, |_| true) >= 0.98);
    for at in (0..bytes.len()).step_by(101) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        assert!(Graph::from_bytes(&flipped).is_none() && Graph::from_bytes(&bytes[..at]).is_none());
    }
}
