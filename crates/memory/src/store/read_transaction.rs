//! A read transaction on the store.

use std::sync::Arc;

use half::f16;
use half::slice::HalfFloatSliceExt;
use itertools::Itertools;
use redb::{
    Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableHandle,
};

use crate::error::{Error, Result};
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::stored::{Record, StoredRecord};
use crate::store::audit::event::{AuditBlock, Digest, compute_digest};
use crate::store::encoding::{decode_record, strip_usage};
use crate::store::overflow::{ChunkKey, join_row};
use crate::store::secret::StoreSecret;
use crate::store::tables::{
    Bytes, CHUNKS, ERASED_KEY, EVENTS, META, MODEL_KEY, NOTES, PURGE_CURVE_KEY, PendingErasure, PurgeCurve, RECORDS,
    REVISIONS, RecordKey, RecordSource, SECRET_KEY, SPACES, StoredModel, VECTORS_PREFIX, VectorTable,
    get_vector_table_name, read_meta, read_next_seq, read_note, read_notes, read_record, read_revisions,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct StoreCounts {
    pub records: u64,
    /// Records with no vector of the store's model.
    pub without_vectors: u64,
    /// Whether it holds vectors of an earlier model.
    pub has_other_vectors: bool,
    pub pending_erasure: Option<PendingErasure>,
}

pub struct StoreReadTransaction {
    records: ReadOnlyTable<RecordKey, Bytes>,
    chunks: ReadOnlyTable<ChunkKey, Bytes>,
    transaction: ReadTransaction,
    /// Declared last, so that it outlives the transaction.
    _database: Arc<Database>,
}

/// A record that is not decoded yet, so that many can be decoded in parallel.
pub struct EncodedRow {
    pub seq: Seq,
    bytes: Vec<u8>,
}

impl EncodedRow {
    pub fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    pub fn decode(&self) -> Result<Record> {
        decode_record(&self.bytes)
    }
}

/// A record or an earlier revision, with the digest that the audit chain covers.
pub struct AuditedRow<'a> {
    pub space: &'a str,
    pub seq: Seq,
    pub is_revision: bool,
    pub digest: Digest,
    bytes: &'a [u8],
}

impl<'a> AuditedRow<'a> {
    fn new(space: &'a str, seq: Seq, is_revision: bool, bytes: &'a [u8]) -> Self {
        Self { space, seq, is_revision, digest: compute_digest(strip_usage(bytes)), bytes }
    }

    /// Returns its id, or its sequence number if it cannot be decoded.
    pub fn format_name(&self) -> String {
        decode_record(self.bytes).map_or_else(|_| format!("number {}", self.seq), |record| format!("`{}`", record.id))
    }
}

impl StoreReadTransaction {
    pub(super) fn new(database: Arc<Database>) -> Result<Self> {
        let transaction = database.begin_read()?;
        Ok(Self {
            records: transaction.open_table(RECORDS)?,
            chunks: transaction.open_table(CHUNKS)?,
            transaction,
            _database: database,
        })
    }

    pub fn get_secret(&self) -> Result<StoreSecret> {
        read_meta(&self.transaction.open_table(META)?, SECRET_KEY)?
            .ok_or_else(|| Error::from_storage("it has no secret"))
    }

    pub fn get_purge_curve(&self) -> Result<Option<PurgeCurve>> {
        read_meta(&self.transaction.open_table(META)?, PURGE_CURVE_KEY)
    }

    pub fn get_model(&self) -> Result<Option<StoredModel>> {
        read_meta(&self.transaction.open_table(META)?, MODEL_KEY)
    }

    pub fn list_spaces(&self) -> Result<Vec<SpaceName>> {
        self.transaction.open_table(SPACES)?.iter()?.map(|row| row?.0.value().parse()).collect()
    }

    pub fn count_records(&self, fingerprint: Option<&str>) -> Result<StoreCounts> {
        let records = self.records.len()?;
        let with_vectors =
            fingerprint.map_or(Ok(0), |fingerprint| Ok::<_, Error>(self.open_vector_table(fingerprint)?.len()?))?;
        let vector_tables = self.transaction.list_tables()?.filter(|table| table.name().starts_with(VECTORS_PREFIX));
        Ok(StoreCounts {
            records,
            without_vectors: records.saturating_sub(with_vectors),
            has_other_vectors: vector_tables.count() > 1,
            pending_erasure: read_meta(&self.transaction.open_table(META)?, ERASED_KEY)?,
        })
    }

    pub fn get_stored_record(&self, space: &SpaceName, seq: Seq) -> Result<Option<StoredRecord>> {
        Ok(self.get_record(space, seq)?.map(|record| StoredRecord { seq, record }))
    }

    /// Returns the record's latest earlier wordings, newest first. It ends after the one that reaches `max_bytes`.
    pub fn list_revisions(&self, space: &SpaceName, seq: Seq, limit: usize, max_bytes: usize) -> Result<Vec<Record>> {
        let (table, mut total_bytes) = (self.transaction.open_table(REVISIONS)?, 0);
        let has_room = |revision: &Result<Record>| {
            total_bytes += revision.as_ref().map_or(0, Record::measure_bytes);
            total_bytes < max_bytes
        };
        read_revisions(&table, &self.chunks, space.as_str(), seq, 0..u64::MAX)?
            .rev()
            .take(limit)
            .take_while_inclusive(has_room)
            .collect()
    }

    /// Returns the record's wording at `revision`, if it has been reworded since.
    pub fn get_wording_at(&self, space: &SpaceName, seq: Seq, revision: u64) -> Result<Option<Record>> {
        read_revisions(&self.transaction.open_table(REVISIONS)?, &self.chunks, space.as_str(), seq, revision..u64::MAX)?
            .next()
            .transpose()
    }

    /// Lists the audit blocks up to the one that contains `event_number`. A block that cannot be decoded is `None`.
    pub fn list_audit_blocks(
        &self,
        event_number: u64,
    ) -> Result<impl DoubleEndedIterator<Item = Result<Option<AuditBlock>>>> {
        let table = self.transaction.open_table(EVENTS)?;
        let last_key = table.range(event_number..)?.next().transpose()?.map_or(u64::MAX, |(key, _)| key.value());
        Ok(table.range_owned(..=last_key)?.map(|row| Ok(AuditBlock::decode(row?.1.value()))))
    }

    pub fn visit_audited_rows(&self, mut visit: impl FnMut(AuditedRow)) -> Result<()> {
        for row in self.records.iter()? {
            let (key, bytes) = row?;
            visit(AuditedRow::new(key.value().0, key.value().1, false, &join_row(&self.chunks, bytes.value())?));
        }
        for row in self.transaction.open_table(REVISIONS)?.iter()? {
            let (key, bytes) = row?;
            visit(AuditedRow::new(key.value().0, key.value().1, true, &join_row(&self.chunks, bytes.value())?));
        }
        Ok(())
    }

    /// Lists the rows of `space` by sequence number.
    pub fn list_rows(&self, space: &SpaceName) -> Result<impl Iterator<Item = Result<EncodedRow>> + Send + use<>> {
        let rows = self.records.range_owned((space.as_str(), 0)..=(space.as_str(), Seq::MAX))?;
        let chunks = self.transaction.open_table(CHUNKS)?;
        Ok(rows.map(move |row| {
            let (key, bytes) = row?;
            Ok(EncodedRow { seq: key.value().1, bytes: join_row(&chunks, bytes.value())?.into() })
        }))
    }

    /// Calls `visit` with each record's concatenated vectors of the model `fingerprint`.
    pub fn visit_vectors(
        &self,
        fingerprint: &str,
        space: &SpaceName,
        mut visit: impl FnMut(Seq, Vec<f32>),
    ) -> Result<()> {
        for row in self.open_vector_table(fingerprint)?.range((space.as_str(), 0)..=(space.as_str(), Seq::MAX))? {
            let (key, bytes) = row?;
            let halves: Vec<f16> = bytes.value().as_chunks().0.iter().map(|pair| f16::from_le_bytes(*pair)).collect();
            let mut values = vec![0.0; halves.len()];
            halves.convert_to_f32_slice(&mut values);
            visit(key.value().1, values);
        }
        Ok(())
    }

    fn open_vector_table(&self, fingerprint: &str) -> Result<ReadOnlyTable<RecordKey, Bytes>> {
        Ok(self.transaction.open_table(VectorTable::new(&get_vector_table_name(fingerprint)))?)
    }
}

impl RecordSource for StoreReadTransaction {
    fn get_record(&self, space: &SpaceName, seq: Seq) -> Result<Option<Record>> {
        read_record(&self.records, &self.chunks, space.as_str(), seq)
    }

    fn get_revision_before(&self, space: &SpaceName, seq: Seq, revision: u64) -> Result<Option<Record>> {
        read_revisions(&self.transaction.open_table(REVISIONS)?, &self.chunks, space.as_str(), seq, 0..revision)?
            .next_back()
            .transpose()
    }

    fn get_next_seq(&self, space: &SpaceName) -> Result<Seq> {
        read_next_seq(&self.transaction.open_table(SPACES)?, space)
    }

    fn get_note(&self, space: &SpaceName, name: &str) -> Result<Option<String>> {
        read_note(&self.transaction.open_table(NOTES)?, space, name)
    }

    fn list_notes(&self, space: &SpaceName, prefix: &str) -> Result<Vec<(String, String)>> {
        read_notes(&self.transaction.open_table(NOTES)?, space, prefix)
    }
}
