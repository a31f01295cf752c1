use crate::error::Result;
use crate::item::{Item, ItemSink};

const ROWS_PER_REPORT: usize = 1_000;

pub fn report_progress(done: usize, total: usize, emit: ItemSink) -> Result<()> {
    if done.is_multiple_of(ROWS_PER_REPORT) {
        emit(Item::Progress { done: done as u64, total: total as u64 })
    } else {
        Ok(())
    }
}
