//! Pairs of memories that resemble each other but differ, for the user to review.

use jiyi_text::words::Difference;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::{Filter, Selection, StateFilter};
use crate::error::Result;
use crate::limits::MAX_PAGE_SIZE;
use crate::record::lifecycle::Seq;
use crate::record::memory::Memory;
use crate::runtime::Runtime;
use crate::search::conflicts::{Conflict, find_conflicts, is_claim};

const MAX_DISPUTES: usize = 50;
const MAX_POSTINGS_PER_MEMORY: usize = 2_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Disputes {
    /// The newest 50.
    pub conflicts: Vec<Dispute>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dispute {
    pub newer: Memory,
    pub older: Memory,
    pub difference: Difference,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    pub newer: String,
    pub older: String,
}

/// Compares each of the latest 1,000 memories that are not turns with the earlier ones of its scope.
pub fn list_conflicts(runtime: &Runtime, caller: &Caller) -> Result<Disputes> {
    let filter = Filter { tainted: Some(false), ..Filter::default() };
    runtime.read(caller, Selection::new(&filter, StateFilter::Current), |view| {
        let mut conflicts = Vec::new();
        let claims = view
            .list_written_before(Seq::MAX)
            .filter(|&doc| is_claim(&view.entry(doc).attributes) && view.is_visible(doc));
        for doc in claims.take(MAX_PAGE_SIZE) {
            if conflicts.len() >= MAX_DISPUTES {
                break;
            }
            let Some(newer) = view.read_doc(doc)? else { continue };
            for Conflict { id, difference, .. } in find_conflicts(view, &newer, newer.seq, MAX_POSTINGS_PER_MEMORY)? {
                let older = view.find_doc_by_id(&id).map_or(Ok(None), |doc| view.read_doc(doc))?;
                if let Some(older) = older.filter(|older| older.record.scope == newer.record.scope)
                    && view.read_note::<bool>(&get_dismissal_name(newer.seq, older.seq))?.is_none()
                {
                    let mut pair = [newer.clone(), older];
                    pair.sort_by_key(|stored| (stored.record.at.instant, stored.seq));
                    caller.reserve_reply(pair.iter().map(|stored| stored.record.measure_bytes()).sum())?;
                    let [older, newer] = pair.map(|stored| view.to_memory(stored));
                    conflicts.push(Dispute { newer, older, difference });
                }
            }
        }
        Ok(Disputes { conflicts })
    })
}

/// Records that both are true, which removes the pair from the list.
pub fn dismiss_conflict(runtime: &Runtime, caller: &Authorized<WriteRight>, pair: Pair) -> Result<Pair> {
    runtime.edit(caller, move |edit| {
        let name = get_dismissal_name(edit.get_target(&pair.newer)?.seq, edit.get_target(&pair.older)?.seq);
        edit.set_note(&name, &true).map(|()| pair)
    })
}

fn get_dismissal_name(a: Seq, b: Seq) -> String {
    format!("agree/{}/{}", a.min(b), a.max(b))
}
