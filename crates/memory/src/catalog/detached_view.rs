//! A caller's view of the store alone. It holds no lock on the space, so a long scan delays no write.

use foldhash::HashSet;
use itertools::Itertools;

use crate::access::caller::Caller;
use crate::error::Result;
use crate::record::forgetting::StrengthContext;
use crate::record::lifecycle::Seq;
use crate::record::memory::Memory;
use crate::record::stored::{Record, StoredRecord};
use crate::store::audit::event::{AuditBlock, ChainEvent};
use crate::store::read_transaction::StoreReadTransaction;
use crate::store::tables::RecordSource;

/// Shows every record that the caller may access by id.
pub struct DetachedView<'a> {
    store: StoreReadTransaction,
    caller: &'a Caller,
    strength_context: StrengthContext,
}

impl<'a> DetachedView<'a> {
    pub(super) fn new(store: StoreReadTransaction, caller: &'a Caller, strength_context: StrengthContext) -> Self {
        Self { store, caller, strength_context }
    }

    pub fn to_memory(&self, stored: StoredRecord) -> Memory {
        stored.into_memory(&self.strength_context)
    }

    pub fn read_by_seq(&self, seq: Seq) -> Result<Option<Record>> {
        Ok(self.store.get_record(self.caller.space(), seq)?.filter(|record| self.caller.can_access(record)))
    }

    /// Reads each record with its revisions, both oldest first. These hold withheld text, so only the owner may.
    pub fn read_all(&self) -> Result<impl Iterator<Item = Result<(StoredRecord, Vec<Record>)>>> {
        self.caller.check_owner()?;
        let (space, vault_excerpt_ids) = (self.caller.space(), self.list_inaccessible_excerpt_ids()?);
        let records = self.store.list_rows(space)?.map(move |row| {
            let (seq, mut record) = row.and_then(|row| Ok((row.seq, row.decode()?)))?;
            let excerpt_ids = record.quotes.iter().map(|quote| &quote.excerpt_id);
            let hidden_ids = excerpt_ids.filter(|id| vault_excerpt_ids.contains(*id)).cloned().collect_vec();
            hidden_ids.iter().for_each(|id| record.redact_excerpt(id));
            let has_revisions = record.revision > 1 && hidden_ids.is_empty();
            let mut revisions =
                if has_revisions { self.store.list_revisions(space, seq, usize::MAX, usize::MAX)? } else { Vec::new() };
            revisions.reverse();
            Ok((StoredRecord { seq, record }, revisions))
        });
        Ok(records.filter_ok(|(stored, _)| self.caller.can_access(&stored.record)))
    }

    /// A turn's full text and revisions hold its sentences, also those that are in the vault.
    fn list_inaccessible_excerpt_ids(&self) -> Result<HashSet<String>> {
        if self.caller.can_read_vault() {
            return Ok(HashSet::default());
        }
        let records = self.store.list_rows(self.caller.space())?.map(|row| row?.decode());
        records
            .filter_map_ok(|record| (record.is_in_vault() && record.excerpt().is_some()).then_some(record.id))
            .collect()
    }

    /// Reads the space's audit events and the key rotations that are numbered below `before`, newest first.
    pub fn read_audit_events(&self, before: u64) -> Result<impl Iterator<Item = Result<(u64, ChainEvent)>>> {
        let number_events = |block: Option<AuditBlock>| {
            let block = block.unwrap_or_default();
            let events: Vec<ChainEvent> = block.decode_events().map(|(event, _)| event).collect();
            (1..=block.end.length).rev().zip(events.into_iter().rev())
        };
        let is_in_space = |event: &ChainEvent| match event {
            ChainEvent::Change { space, .. } => space == self.caller.space().as_str(),
            ChainEvent::Rotation { .. } => true,
        };
        let events = self.store.list_audit_blocks(before)?.rev().map_ok(number_events).flatten_ok();
        Ok(events.filter_ok(move |(number, event)| *number < before && is_in_space(event)))
    }
}
