//! Computes vectors for the records that lack them. The store says which those are, so the work resumes after a kill.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use jiyi_embed::JobPriority;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::catalog::space::Space;
use crate::catalog::vectors::EmbeddedRecord;
use crate::error::{Error, Result, catch_panic};
use crate::operations::recall::catch_up::MAX_CATCH_UP_RECORDS;
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::runtime::indexing::{load_vectors, store_vectors};
use crate::runtime::model::Model;
use crate::workers::supervisor::{run_step, wait_before_retry};

/// The text that one thread embeds between two commits.
const BATCH_BYTES_PER_THREAD: usize = 8_000;
/// Once writes outpace embedding, it waits for an interval with no writes, because a writer's client is waiting.
const WRITE_POLL_INTERVAL: Duration = Duration::from_millis(25);
const MAX_WRITE_POLLS: usize = 40;

pub fn run_embedding_worker(runtime: &Runtime) {
    let mut seen_edit_boundaries = 0;
    while let Some(first) = runtime.queues.embedding.pop() {
        let missing_count = runtime.model.current().and_then(|model| first.count_missing_vectors(model.fingerprint()));
        if missing_count > Some(MAX_CATCH_UP_RECORDS) {
            wait_for_pause_in_writes(runtime, &mut seen_edit_boundaries);
        }
        let mut spaces = vec![first];
        let embed = || runtime.model.current().map_or(Ok(()), |model| embed_batch(runtime, &model, &mut spaces));
        if !run_step(runtime, "embedding", embed) {
            wait_before_retry(runtime);
        }
        spaces.iter().for_each(|space| runtime.schedule_background_work(space));
    }
}

fn wait_for_pause_in_writes(runtime: &Runtime, seen_edit_boundaries: &mut u64) {
    for _ in 0..MAX_WRITE_POLLS {
        let edit_boundaries = runtime.monitor.edit_boundaries();
        if std::mem::replace(seen_edit_boundaries, edit_boundaries) == edit_boundaries {
            break;
        }
        std::thread::sleep(WRITE_POLL_INTERVAL);
    }
}

/// Embeds some records of the first space, and takes further spaces from the queue until the batch is full.
fn embed_batch(runtime: &Runtime, model: &Model, spaces: &mut Vec<Arc<Space>>) -> Result<()> {
    let (mut names, mut records) = (Vec::new(), Vec::new());
    let mut remaining_bytes = BATCH_BYTES_PER_THREAD * model.embedder.threads();
    let mut next = spaces.first().cloned();
    while let Some(space) = next {
        load_vectors(runtime, &space)?;
        runtime.read(&Caller::owner(space.name.clone()), Selection::default(), |view| {
            // Newest first: what was just written is the most likely to be searched for.
            for &seq in view.find_vectors(model.fingerprint()).iter().flat_map(|vectors| vectors.missing.iter().rev()) {
                if remaining_bytes == 0 {
                    break;
                }
                if let Some(stored) = view.read_by_seq(seq)? {
                    remaining_bytes = remaining_bytes.saturating_sub(stored.record.text.len());
                    names.push(space.name.clone());
                    records.push(stored);
                }
            }
            Ok(())
        })?;
        next = if remaining_bytes > 0 { runtime.queues.embedding.try_pop() } else { None };
        next.take_if(|next| spaces.iter().any(|space| Arc::ptr_eq(space, next)));
        spaces.extend(next.clone());
    }
    let embedded = match catch_panic(|| model.embed_records(&records, JobPriority::Bulk)) {
        Err(Error::Panicked) => records.iter().map(|stored| embed_or_skip(runtime, model, stored)).collect(),
        embedded => embedded,
    };
    let by_space = names.into_iter().zip(embedded?).into_group_map();
    // One space's error stops no other.
    by_space
        .into_iter()
        .map(|(space, embedded)| store_vectors(runtime, model, &space, embedded))
        .fold(Ok(()), Result::and)
}

/// A skipped record gets no values, so that it no longer counts as pending. The next start tries it again.
fn embed_or_skip(runtime: &Runtime, model: &Model, stored: &StoredRecord) -> Result<EmbeddedRecord> {
    let embed = || model.embed_records(std::slice::from_ref(stored), JobPriority::Bulk);
    let skipped = || EmbeddedRecord { seq: stored.seq, passage_hash: stored.record.hash_passage(), values: Vec::new() };
    Ok(runtime
        .monitor
        .skip_on_panic("embedding", embed)?
        .and_then(|mut embedded| embedded.pop())
        .unwrap_or_else(skipped))
}
