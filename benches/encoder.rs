//! The encoder alone. `JIYI_MODEL` names the model; the default is the product's.

use std::sync::LazyLock;
use std::time::Duration;

use divan::Bencher;
use divan::counter::ItemsCount;
use jiyi_embed::{Embedder, Hub, JobPriority, LoadOptions, Precision, Role};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SENTENCE: &str = "周五前把发票寄给财务，顺便升级配置。";

static INT8: LazyLock<Embedder> = LazyLock::new(|| load(Precision::Int8));
static F32: LazyLock<Embedder> = LazyLock::new(|| load(Precision::F32));

fn main() {
    divan::main();
}

fn load(precision: Precision) -> Embedder {
    let source = std::env::var("JIYI_MODEL").ok().map(|model| model.parse().expect("a model"));
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let hub = Hub::from_env(Duration::from_secs(30));
    let options = LoadOptions { hub, threads, precision: Some(precision), remembered: None };
    jiyi_embed::load(source.as_ref(), &options, &|_| ()).expect("the model loads")
}

fn run(bencher: Bencher, precision: Precision, texts: &[String], priority: JobPriority) {
    let embedder = if precision == Precision::Int8 { &*INT8 } else { &*F32 };
    bencher.counter(ItemsCount::new(texts.len())).bench(|| embedder.embed(texts, Role::Plain, priority));
}

#[divan::bench(args = [Precision::Int8, Precision::F32])]
fn query(bencher: Bencher, precision: Precision) {
    run(bencher, precision, &[SENTENCE.into()], JobPriority::Interactive);
}

#[divan::bench(args = [Precision::Int8, Precision::F32], sample_count = 20)]
fn long_text(bencher: Bencher, precision: Precision) {
    run(bencher, precision, &[SENTENCE.repeat(28)], JobPriority::Interactive);
}

#[divan::bench(args = [Precision::Int8, Precision::F32], sample_count = 10)]
fn bulk(bencher: Bencher, precision: Precision) {
    run(bencher, precision, &vec![SENTENCE.into(); 256], JobPriority::Bulk);
}
