//! A budget of bytes that the requests in progress share, so that together they cannot exhaust memory.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// Each request may use this much outside the budget, so that large requests never cause small ones to be refused.
const FREE_BYTES: usize = 512 << 10;

#[derive(Debug)]
pub struct MemoryBudget {
    limit: usize,
    used: Mutex<usize>,
}

/// One request's part of the budget, which is released on drop.
#[derive(Debug)]
pub struct Reservation {
    budget: Arc<MemoryBudget>,
    bytes: Mutex<usize>,
}

impl MemoryBudget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Mutex::new(0) }
    }
}

impl Reservation {
    pub fn new(budget: Arc<MemoryBudget>) -> Self {
        Self { budget, bytes: Mutex::new(0) }
    }

    /// A request that is alone may exceed the limit, because waiting would not help it.
    pub fn grow(&self, added_bytes: usize) -> Result<()> {
        self.resize(|bytes| bytes + added_bytes)
    }

    pub fn shrink_to(&self, max_bytes: usize) {
        drop(self.resize(|bytes| bytes.min(max_bytes)));
    }

    fn resize(&self, get_size: impl FnOnce(usize) -> usize) -> Result<()> {
        let mut bytes = self.bytes.lock();
        let size = get_size(*bytes);
        let [old_charge, new_charge] = [*bytes, size].map(|size| size.saturating_sub(FREE_BYTES));
        if old_charge != new_charge {
            let mut used = self.budget.used.lock();
            let used_by_others = *used - old_charge;
            if new_charge > old_charge && used_by_others > 0 && used_by_others + new_charge > self.budget.limit {
                return Err(Error::Overloaded);
            }
            *used = used_by_others + new_charge;
        }
        *bytes = size;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
