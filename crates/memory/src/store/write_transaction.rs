//! A write transaction on the store. Each change to a record adds its audit event.

use itertools::Itertools;
use jiff::Timestamp;
use redb::{Database, ReadableTable, Table, TableDefinition, TableHandle, WriteTransaction};
use serde::Serialize;

use crate::error::Result;
use crate::limits::{MAX_REVISION_BYTES, MAX_REVISIONS};
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::store::audit::append::append_events;
use crate::store::audit::event::{Action, ChainEvent, Digest, compute_digest};
use crate::store::audit::signer::Signer;
use crate::store::change::{RowChange, StoreChange};
use crate::store::encoding::{append_usage, strip_usage};
use crate::store::overflow::{ChunkKey, ChunkRange, join_row, measure_row};
use crate::store::tables::{
    Bytes, CHUNKS, ERASED_KEY, EVENTS, META, MODEL_KEY, NOTES, PURGE_CURVE_KEY, PendingErasure, RECORDS, REVISIONS,
    RecordKey, RevisionKey, SPACES, TableVisitor, VECTORS_PREFIX, VectorTable, get_vector_table_name, read_meta,
    visit_tables,
};

pub struct StoreWriteTransaction<'a> {
    transaction: &'a WriteTransaction,
    pub(super) records: Table<'a, RecordKey, Bytes>,
    pub(super) revisions: Table<'a, RevisionKey, Bytes>,
    pub(super) chunks: Table<'a, ChunkKey, Bytes>,
    pub(super) spaces: Table<'a, &'static str, Seq>,
    now: Timestamp,
    events: Vec<ChainEvent>,
    /// The number of records whose text, or a part of it, was deleted.
    pub(super) erased_count: u64,
    /// The records that have a new revision.
    reworded: Vec<(SpaceName, Seq)>,
}

struct TableCreator<'a>(&'a WriteTransaction);

/// Runs `change` as one transaction, which is durable when this returns `Ok`. `now` dates its audit events.
pub fn run_transaction(
    database: &Database,
    signer: &Signer,
    now: Timestamp,
    change: impl FnOnce(&mut StoreWriteTransaction) -> Result<()>,
) -> Result<()> {
    let mut transaction = database.begin_write()?;
    // Otherwise the first open after a crash reads the whole file.
    transaction.set_quick_repair(true);
    let mut store = StoreWriteTransaction {
        records: transaction.open_table(RECORDS)?,
        revisions: transaction.open_table(REVISIONS)?,
        chunks: transaction.open_table(CHUNKS)?,
        spaces: transaction.open_table(SPACES)?,
        transaction: &transaction,
        events: Vec::new(),
        erased_count: 0,
        reworded: Vec::new(),
        now,
    };
    change(&mut store)?;
    store.finish(signer, now)?;
    Ok(transaction.commit()?)
}

impl<'a> StoreWriteTransaction<'a> {
    pub fn apply(&mut self, changes: &[StoreChange]) -> Result<()> {
        changes.iter().try_for_each(|change| match change {
            StoreChange::Space(space, rows) => rows.iter().try_for_each(|row| self.apply_row(space, row)),
            StoreChange::SetModel(model) => {
                self.open_vector_table(&get_vector_table_name(&model.profile.fingerprint))?;
                self.set_meta(MODEL_KEY, model)
            }
            StoreChange::DropOtherVectors(fingerprint) => {
                let names = self.list_vector_table_names()?;
                let mut others = names.iter().filter(|name| **name != get_vector_table_name(fingerprint));
                Ok(others.try_for_each(|name| self.transaction.delete_table(VectorTable::new(name)).map(drop))?)
            }
            StoreChange::SetPurgeCurve(curve) => self.set_meta(PURGE_CURVE_KEY, curve),
        })?;
        let mut reworded = std::mem::take(&mut self.reworded);
        reworded.dedup();
        reworded.iter().try_for_each(|(space, seq)| self.trim_revisions(space, *seq))
    }

    pub(super) fn apply_row(&mut self, space: &SpaceName, change: &RowChange) -> Result<()> {
        let name = space.as_str();
        match *change {
            RowChange::SetNextSeq(seq) => drop(self.spaces.insert(name, seq)?),
            RowChange::SetRecord { seq, action, digest, ref bytes, ref overflow, old_revision } => {
                overflow.iter().try_for_each(|overflow| overflow.insert_into(&mut self.chunks))?;
                let old_row =
                    self.records.insert((name, seq), &bytes[..])?.map(|old| strip_usage(old.value()).to_vec());
                let before = old_row.as_ref().map(|row| self.compute_row_digest(row)).transpose()?;
                match old_row {
                    Some(row) if action == Action::Reworded => {
                        self.revisions.insert((name, seq, old_revision), &row[..])?;
                        self.reworded.push((space.clone(), seq));
                    }
                    row => self.remove_chunks(row.and_then(|row| ChunkRange::from_row(&row)))?,
                }
                if action == Action::Redacted {
                    self.erase_revisions(space, seq)?;
                }
                self.push_event(action, space, seq, before, Some(digest));
            }
            RowChange::AddChunks(_, ref overflow) => overflow.insert_into(&mut self.chunks)?,
            RowChange::RemoveChunks(seq, range) => {
                let revisions = self.revisions.range((name, seq, 0)..=(name, seq, u64::MAX))?.map_ok(|(_, row)| row);
                let rows = revisions.chain(self.records.get((name, seq)).transpose());
                let named: Vec<_> = rows.filter_map_ok(|row| ChunkRange::from_row(row.value())).try_collect()?;
                self.remove_chunks(Some(range).filter(|range| !named.contains(range)))?;
            }
            RowChange::SetUsage(seq, ref usage) => {
                let audited = self.records.get((name, seq))?.map(|row| strip_usage(row.value()).to_vec());
                if let Some(audited) = audited {
                    self.records.insert((name, seq), &append_usage(audited, usage)?[..])?;
                }
            }
            RowChange::DeleteRecord(seq) => {
                let range = self.records.remove((name, seq))?.and_then(|row| ChunkRange::from_row(row.value()));
                self.remove_chunks(range)?;
                self.push_event(Action::Deleted, space, seq, None, None);
                self.erase_revisions(space, seq)?;
            }
            RowChange::SetNote(ref note, Some(ref json)) => drop(self.open_notes()?.insert((name, &**note), &**json)?),
            RowChange::SetNote(ref note, None) => drop(self.open_notes()?.remove((name, &**note))?),
            RowChange::SetVectors { ref fingerprint, seq, ref bytes } => {
                self.open_vector_table(&get_vector_table_name(fingerprint))?.insert((name, seq), &bytes[..])?;
            }
            RowChange::RemoveVectors(ref seqs) => {
                for table_name in self.list_vector_table_names()? {
                    let mut table = self.open_vector_table(&table_name)?;
                    seqs.iter().try_for_each(|&seq| table.remove((name, seq)).map(drop))?;
                }
            }
        }
        Ok(())
    }

    /// Dates the events that follow.
    pub(super) fn set_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub(super) fn set_meta(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.open_meta()?.insert(key, serde_json::to_string(value)?.as_str())?;
        Ok(())
    }

    /// Readers expect every table to exist.
    pub(super) fn create_tables(&mut self) -> Result<()> {
        visit_tables(&mut TableCreator(self.transaction))
    }

    pub(super) fn open_meta(&self) -> Result<Table<'a, &'static str, &'static str>> {
        Ok(self.transaction.open_table(META)?)
    }

    pub(super) fn open_notes(&self) -> Result<Table<'a, (&'static str, &'static str), &'static str>> {
        Ok(self.transaction.open_table(NOTES)?)
    }

    fn finish(mut self, signer: &Signer, started_at: Timestamp) -> Result<()> {
        if self.erased_count > 0 {
            let earlier = read_meta(&self.open_meta()?, ERASED_KEY)?;
            let PendingErasure { since, memories } =
                earlier.unwrap_or(PendingErasure { since: started_at, memories: 0 });
            self.set_meta(ERASED_KEY, &PendingErasure { since, memories: memories + self.erased_count })?;
        }
        if self.events.is_empty() {
            return Ok(());
        }
        append_events(&mut self.transaction.open_table(EVENTS)?, signer, &self.events, started_at)
    }

    fn push_event(
        &mut self,
        action: Action,
        space: &SpaceName,
        seq: Seq,
        before: Option<Digest>,
        after: Option<Digest>,
    ) {
        let second = self.now.as_second();
        self.events.push(ChainEvent::Change { second, action, space: space.to_string(), seq, before, after });
    }

    fn erase_revisions(&mut self, space: &SpaceName, seq: Seq) -> Result<()> {
        self.erased_count += 1;
        let mut ranges = Vec::new();
        self.revisions.retain_in((space.as_str(), seq, 0)..=(space.as_str(), seq, u64::MAX), |_, row| {
            ranges.extend(ChunkRange::from_row(row));
            false
        })?;
        self.remove_chunks(ranges)
    }

    fn remove_chunks(&mut self, ranges: impl IntoIterator<Item = ChunkRange>) -> Result<()> {
        ranges.into_iter().try_for_each(|range| range.remove_from(&mut self.chunks))
    }

    /// `row` must have no usage.
    fn compute_row_digest(&self, row: &[u8]) -> Result<Digest> {
        Ok(compute_digest(&join_row(&self.chunks, row)?))
    }

    /// Drops the oldest revisions past the limits. The chain records each, so that no other can go unnoticed.
    fn trim_revisions(&mut self, space: &SpaceName, seq: Seq) -> Result<()> {
        let (name, mut total_bytes, mut trimmed) = (space.as_str(), 0, Vec::new());
        for (index, row) in self.revisions.range((name, seq, 0)..=(name, seq, u64::MAX))?.rev().enumerate() {
            let (key, bytes) = row?;
            total_bytes += measure_row(bytes.value());
            if index >= MAX_REVISIONS || total_bytes > MAX_REVISION_BYTES {
                trimmed.push((key.value().2, self.compute_row_digest(bytes.value())?));
            }
        }
        for (revision, digest) in trimmed {
            let range = self.revisions.remove((name, seq, revision))?.and_then(|row| ChunkRange::from_row(row.value()));
            self.remove_chunks(range)?;
            self.push_event(Action::Trimmed, space, seq, Some(digest), None);
        }
        Ok(())
    }

    fn open_vector_table(&self, name: &str) -> Result<Table<'a, RecordKey, Bytes>> {
        Ok(self.transaction.open_table(VectorTable::new(name))?)
    }

    fn list_vector_table_names(&self) -> Result<Vec<String>> {
        let names = self.transaction.list_tables()?.map(|table| table.name().to_owned());
        Ok(names.filter(|name| name.starts_with(VECTORS_PREFIX)).collect())
    }
}

impl TableVisitor for TableCreator<'_> {
    fn visit<K: redb::Key + 'static, V: redb::Value + 'static>(&mut self, table: TableDefinition<K, V>) -> Result<()> {
        match self.0.open_table(table) {
            Ok(_) | Err(redb::TableError::TableAlreadyOpen(..)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
