//! Copies a store. redb leaves old pages in its file, so erasing deleted text means copying the live rows to a new file.

use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;
use redb::{Database, ReadTransaction, ReadableTable, TableDefinition, TableHandle, WriteTransaction};

use crate::error::{Error, Result};
use crate::store::audit::signer::Signer;
use crate::store::change::StoreChange;
use crate::store::directory::create_private_file;
use crate::store::overflow::{ChunkRange, match_chunk_keys};
use crate::store::tables::{
    Bytes, CHUNKS, ERASED_KEY, META, RECORDS, REVISIONS, TableVisitor, VECTORS_PREFIX, VectorTable, configure_database,
    visit_tables,
};
use crate::store::write_transaction::run_transaction;

/// Past this, commits wait for the compaction to end.
const MAX_LOG_BYTES: usize = 64 << 20;

/// The commits that a compaction's copy lacks.
#[derive(Default)]
pub struct CommitLog {
    commits: Vec<(Vec<StoreChange>, Timestamp)>,
    bytes: usize,
    /// Commits that began and did not end. The old file may hold them or not, so no copy can take its place.
    unfinished_count: usize,
}

struct TableCopier<'a> {
    source: &'a ReadTransaction,
    target: &'a WriteTransaction,
}

impl CommitLog {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_LOG_BYTES
    }

    pub fn begin_commit(&mut self) {
        self.unfinished_count += 1;
    }

    pub fn end_commit(&mut self, changes: Vec<StoreChange>, now: Timestamp) {
        self.unfinished_count -= 1;
        self.bytes += changes.iter().map(StoreChange::measure_bytes).sum::<usize>();
        self.commits.push((changes, now));
    }

    /// Applies the commits to `copy` as one transaction, which gives it the same audit chain.
    pub fn replay(self, copy: &Database, signer: &Signer) -> Result<()> {
        if self.unfinished_count > 0 {
            return Err(Error::from_storage("a write failed during the compaction"));
        }
        let Some((_, first_time)) = self.commits.first() else { return Ok(()) };
        run_transaction(copy, signer, *first_time, |store| {
            self.commits.iter().try_for_each(|(changes, now)| {
                store.set_time(*now);
                store.apply(changes)
            })
        })
    }
}

/// Creates a store at `path` with the rows that `source` sees.
pub fn copy_database(source: &ReadTransaction, path: &Path) -> Result<Database> {
    create_private_file(path).map_err(Error::from_storage)?;
    let mut database = configure_database().create(path).map_err(Error::from_storage)?;
    let target = database.begin_write()?;
    let mut copier = TableCopier { source, target: &target };
    visit_tables(&mut copier)?;
    for table in source.list_tables()?.filter(|table| table.name().starts_with(VECTORS_PREFIX)) {
        copier.visit(VectorTable::new(table.name()))?;
    }
    target.open_table(META)?.remove(ERASED_KEY)?;
    target.commit()?;
    database.compact(redb::CompactionMode::Balanced).map_err(Error::from_storage)?;
    // An empty commit saves the allocator state that quick repair needs.
    let mut last = database.begin_write()?;
    last.set_quick_repair(true);
    last.commit()?;
    Ok(database)
}

impl TableCopier<'_> {
    /// Leaves out those that no row names, which a kill during a large change has left.
    fn copy_chunks(&self) -> Result<()> {
        let is_named =
            match_chunk_keys([self.list_chunk_ranges(RECORDS)?, self.list_chunk_ranges(REVISIONS)?].concat());
        self.copy_rows(CHUNKS, is_named)
    }

    fn list_chunk_ranges<K: redb::Key + 'static>(&self, table: TableDefinition<K, Bytes>) -> Result<Vec<ChunkRange>> {
        let table = self.source.open_table(table)?;
        Ok(table.iter()?.filter_map_ok(|(_, row)| ChunkRange::from_row(row.value())).collect::<Result<_, _>>()?)
    }

    fn copy_rows<K: redb::Key + 'static, V: redb::Value + 'static>(
        &self,
        table: TableDefinition<K, V>,
        predicate: impl Fn(K::SelfType<'_>) -> bool,
    ) -> Result<()> {
        let mut copy = self.target.open_table(table)?;
        let mut end = copy.upper_bound_mut(std::ops::Bound::<K::SelfType<'_>>::Unbounded)?;
        for row in self.source.open_table(table)?.iter()? {
            let (key, value) = row?;
            if predicate(key.value()) {
                end.insert_before(key.value(), value.value())?;
            }
        }
        Ok(end.close()?)
    }
}

impl TableVisitor for TableCopier<'_> {
    fn visit<K: redb::Key + 'static, V: redb::Value + 'static>(&mut self, table: TableDefinition<K, V>) -> Result<()> {
        if table.name() == CHUNKS.name() { self.copy_chunks() } else { self.copy_rows(table, |_| true) }
    }
}
