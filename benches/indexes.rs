//! Both indexes, on seeded synthetic data.

use divan::Bencher;
use fastrand::Rng;
use jiyi_index::{Doc, KeywordIndex, VectorIndex};
use jiyi_text::fold::fold;
use jiyi_text::terms::{Analysis, analyse};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [Doc; 2] = [1_000, 20_000];
const WIDTH: usize = 512;
const CANDIDATES: usize = 64;

fn main() {
    divan::main();
}

/// Eighteen characters, a few of them far more common than the rest.
fn text(random: &mut Rng) -> String {
    (0..18).filter_map(|_| char::from_u32(0x4e00 + 3000f32.powf(random.f32()) as u32)).collect()
}

/// Near one of 200 topics.
fn vector(random: &mut Rng) -> Vec<f32> {
    let mut topic = Rng::with_seed(random.u64(..200));
    (0..WIDTH).map(|_| (topic.f32() + random.f32() - 1.0) * (6.0 / WIDTH as f32).sqrt()).collect()
}

fn keyword_index(size: Doc, random: &mut Rng) -> KeywordIndex {
    let mut index = KeywordIndex::default();
    (0..size).for_each(|doc| index.insert(doc, &analyse(&text(random))));
    index
}

fn vector_index(size: Doc, graph_threshold: usize, random: &mut Rng) -> VectorIndex {
    let mut index = VectorIndex::new(vec![0.0; WIDTH].into(), graph_threshold);
    (0..size).for_each(|doc| index.set(doc, &[vector(random)]));
    while let Some(work) = index.graph_work(false) {
        index.adopt_graph(work.run(2, &|| true).expect("nothing stops it"));
    }
    index
}

fn search_vectors(bencher: Bencher, size: Doc, graph_threshold: usize) {
    let mut random = Rng::with_seed(1);
    let index = vector_index(size, graph_threshold, &mut random);
    bencher.with_inputs(|| vector(&mut random)).bench_local_refs(|query| index.nearest(query, CANDIDATES, |_| true));
}

#[divan::bench(args = ["周五前把发票寄给财务，顺便升级nginx配置", "She was painting landscapes in C++ with node.js"])]
fn analyse_text(text: &str) -> Analysis {
    analyse(&fold(text))
}

#[divan::bench(sample_count = 20)]
fn keyword_build_1000() -> KeywordIndex {
    keyword_index(1_000, &mut Rng::with_seed(1))
}

#[divan::bench(args = SIZES)]
fn keyword_search(bencher: Bencher, size: Doc) {
    let mut random = Rng::with_seed(1);
    let index = keyword_index(size, &mut random);
    bencher.with_inputs(|| analyse(&text(&mut random))).bench_local_refs(|query| {
        index.major.search(query.major.iter().map(|&term| (term, index.major.rarity(term)))).best(CANDIDATES, |_| true)
    });
}

#[divan::bench(args = SIZES)]
fn vector_scan(bencher: Bencher, size: Doc) {
    search_vectors(bencher, size, usize::MAX);
}

#[divan::bench(args = SIZES)]
fn vector_graph_search(bencher: Bencher, size: Doc) {
    search_vectors(bencher, size, 1);
}

#[divan::bench(sample_count = 5)]
fn vector_graph_build_1000() -> VectorIndex {
    vector_index(1_000, 1, &mut Rng::with_seed(1))
}
