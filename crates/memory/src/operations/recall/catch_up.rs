//! Embeds recently written records, so that a recall also finds them by vector search.

use jiyi_embed::JobPriority;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::catalog::space::Space;
use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::runtime::Runtime;
use crate::runtime::model::Model;

/// More missing vectors than this is a bulk load, which a recall does not wait for.
pub const MAX_CATCH_UP_RECORDS: usize = 64;
const MAX_CATCH_UP_BYTES: usize = 16_000;

/// It runs on the caller's thread, so that the recall does not queue behind bulk work in other spaces. The embedding
/// worker still stores the vectors.
pub fn embed_recent_records(runtime: &Runtime, space: &Space, model: &Model) -> Result<()> {
    if !space
        .count_missing_vectors(model.fingerprint())
        .is_some_and(|count| (1..=MAX_CATCH_UP_RECORDS).contains(&count))
    {
        return Ok(());
    }
    let _catch_up_guard = space.catch_up_lock.lock();
    let (mut records, mut remaining_bytes) = (Vec::new(), MAX_CATCH_UP_BYTES);
    // Vectors serve every caller, and no text is returned.
    runtime.read(&Caller::owner(space.name.clone()), Selection::default(), |view| {
        let Some(vectors) = view.find_vectors(model.fingerprint()) else { return Ok(()) };
        let is_unindexed = |seq: &&Seq| view.find_doc(**seq).is_some_and(|doc| !vectors.index.contains(doc));
        for &seq in vectors.missing.iter().rev().take(MAX_CATCH_UP_RECORDS).filter(is_unindexed) {
            if let Some(stored) = view.read_by_seq(seq)?.filter(|stored| stored.record.text.len() <= remaining_bytes) {
                remaining_bytes -= stored.record.text.len();
                records.push(stored);
            }
        }
        Ok(())
    })?;
    if !records.is_empty() {
        space.index_unstored_vectors(model.fingerprint(), &model.embed_records(&records, JobPriority::Interactive)?);
    }
    Ok(())
}
