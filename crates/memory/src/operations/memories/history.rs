//! What a memory was before: the other versions of its fact, and its own earlier wordings.

use std::cmp::Reverse;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::{Filter, Selection, StateFilter};
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::MAX_PAGE_SIZE;
use crate::record::labels::Zone;
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::memory::Memory;
use crate::record::stored::{Record, StoredRecord};
use crate::runtime::Runtime;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct History {
    /// The memory and those that supersede it or that it supersedes, newest first. At most 1,000.
    pub versions: Vec<Memory>,
    /// How it was worded before each edit, newest first. At most 1,000.
    pub revisions: Vec<Revision>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    /// The last revision that had this wording.
    pub revision: u64,
    pub text: String,
    pub key: Option<String>,
    pub why: Option<String>,
}

pub fn get_history(runtime: &Runtime, caller: &Caller, id: &str) -> Result<History> {
    runtime.read(caller, Selection::default(), |view| {
        let stored = view.read_by_id(id)?;
        let to_revision = |Record { revision, text, key, why, .. }| Revision { revision, text, key, why };
        let revisions = view.read_revisions(&stored, MAX_PAGE_SIZE)?.into_iter().map(to_revision).collect();
        let filter = Filter { zone: stored.record.is_in_vault().then_some(Zone::Vault), ..Filter::default() };
        let in_scope = caller.with_scope(stored.record.scope.as_deref())?;
        let mut versions =
            read_versions(&view.reselect(&in_scope, Selection::new(&filter, StateFilter::History))?, stored)?;
        versions.sort_by_key(|StoredRecord { seq, record }| {
            Reverse((!record.is_superseded(), record.last_stated_at(), *seq))
        });
        Ok(History { revisions, versions: versions.into_iter().map(|version| view.to_memory(version)).collect() })
    })
}

/// Returns `stored`, and the visible records that are connected to it by succession or by its key.
fn read_versions(view: &View, stored: StoredRecord) -> Result<Vec<StoredRecord>> {
    // A deleted version leaves a gap in the succession, which only the key bridges.
    let same_key_seqs =
        stored.record.get_chain().into_iter().flat_map(|chain| view.lookups().find_all(&Lookup::Chain(chain)));
    let mut stack: Vec<Seq> = same_key_seqs.filter(|seq| *seq != stored.seq).chain([stored.seq]).collect();
    let (mut seen, own_seq) = (HashSet::from_iter(stack.iter().copied()), stored.seq);
    let read_next = || {
        let seq = stack.pop()?;
        Some(view.find_adjacent_versions(seq).and_then(|(predecessors, successor)| {
            stack.extend(predecessors.into_iter().chain(successor).filter(|seq| seen.insert(*seq)));
            view.iter_visible((seq != own_seq).then_some(seq)).next().transpose()
        }))
    };
    let others = std::iter::from_fn(read_next).filter_map(Result::transpose);
    view.collect_reply([Ok(stored)].into_iter().chain(others).take(MAX_PAGE_SIZE))
}
