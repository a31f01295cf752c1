//! Reads memories without searching.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::{Filter, Selection, StateFilter};
use crate::error::Result;
use crate::limits::{MAX_PAGE_SIZE, check_limit, reject_field};
use crate::record::lifecycle::Seq;
use crate::record::memory::Memory;
use crate::runtime::Runtime;

const DEFAULT_PAGE_SIZE: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct ListRequest {
    pub filter: Filter,
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Page {
    pub memories: Vec<Memory>,
    /// Pass it as `cursor` for the next page. Null at the end.
    pub next: Option<String>,
}

/// Returns the memory in any state and zone that the caller may access.
pub fn get_memory(runtime: &Runtime, caller: &Caller, id: &str) -> Result<Memory> {
    runtime.read(caller, Selection::default(), |view| Ok(view.to_memory(view.read_by_id(id)?)))
}

/// Like [`get_memory`], by its `number`.
pub fn find_memory_by_number(runtime: &Runtime, caller: &Caller, number: u64) -> Result<Option<Memory>> {
    runtime
        .read(caller, Selection::default(), |view| Ok(view.read_by_seq(number)?.map(|stored| view.to_memory(stored))))
}

/// Last written first. Writes between two pages neither repeat nor skip a memory.
pub fn list_memories(runtime: &Runtime, caller: &Caller, request: &ListRequest) -> Result<Page> {
    let limit = request.limit.unwrap_or(DEFAULT_PAGE_SIZE);
    check_limit(limit, MAX_PAGE_SIZE)?;
    request.filter.check()?;
    let Ok(before) = request.cursor.as_deref().map_or(Ok(Seq::MAX), str::parse) else {
        return reject_field("cursor", "is not the `next` of a page");
    };
    runtime.read(caller, Selection::new(&request.filter, StateFilter::Listing), |view| {
        let list_visible = |before| view.list_written_before(before).filter(|&doc| view.is_visible(doc));
        let records = list_visible(before).filter_map(|doc| view.read_doc(doc).transpose());
        let page = view.collect_reply(records.take(limit))?;
        let next = page.last().map(|last| last.seq).filter(|seq| list_visible(*seq).next().is_some());
        let memories = page.into_iter().map(|stored| view.to_memory(stored)).collect();
        Ok(Page { memories, next: next.map(|seq| seq.to_string()) })
    })
}
