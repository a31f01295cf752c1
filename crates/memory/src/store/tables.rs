//! The store's tables and keys, and the reads that both kinds of transaction share. The string literals are storage format.

use jiff::Timestamp;
use redb::{Database, ReadableTable, TableDefinition, TableHandle};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::record::forgetting::CurveShape;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::encoding::decode_record;
use crate::store::overflow::{ChunkKey, join_row};

/// A new table, or a new field of a record, needs a new format, so that an older binary refuses the store.
pub const FORMAT: u32 = 3;
const CACHE_BYTES: usize = 32 << 20;

/// Values are JSON. Every format version must keep the key `format` in this table.
pub const META: TableDefinition<&str, &str> = TableDefinition::new("meta");
/// For each space, the next [`Seq`].
pub const SPACES: TableDefinition<&str, Seq> = TableDefinition::new("spaces");
/// See `encoding.rs`.
pub const RECORDS: TableDefinition<RecordKey, Bytes> = TableDefinition::new("records");
/// Records as they were before each change of wording, keyed by their last revision number.
pub const REVISIONS: TableDefinition<RevisionKey, Bytes> = TableDefinition::new("revisions");
/// See `overflow.rs`.
pub const CHUNKS: TableDefinition<ChunkKey, Bytes> = TableDefinition::new("chunks");
/// The audit chain's blocks.
pub const EVENTS: TableDefinition<u64, Bytes> = TableDefinition::new("events");
/// Per-space state, as JSON by name. None of it contains a memory's text.
pub const NOTES: TableDefinition<(&str, &str), &str> = TableDefinition::new("notes");
/// With a model's fingerprint appended, names a table of each record's concatenated vectors, as little-endian f16.
pub const VECTORS_PREFIX: &str = "vectors/";

// Keys of `META`.
pub const FORMAT_KEY: &str = "format";
pub const MODEL_KEY: &str = "model";
pub const SECRET_KEY: &str = "secret";
pub const PURGE_CURVE_KEY: &str = "purge_curve";
/// Present while the file may hold text that was deleted.
pub const ERASED_KEY: &str = "erased";

pub type RecordKey = (&'static str, Seq);
pub type RevisionKey = (&'static str, Seq, u64);
pub type Bytes = &'static [u8];
pub type VectorTable<'a> = TableDefinition<'a, RecordKey, Bytes>;

/// The model that the store was last used with.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredModel {
    pub name: String,
    pub profile: jiyi_embed::Profile,
}

/// Deleted text that the store's file may still hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct PendingErasure {
    /// When the first of it was deleted.
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
    /// How many memories were deleted, or lost a part of their text.
    pub memories: u64,
}

/// The settings that decide when a memory became dormant, and since when they have been in use.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PurgeCurve {
    pub curve: CurveShape,
    pub dormant_below: f32,
    /// `None` if the store has had no others.
    pub since: Option<Timestamp>,
}

/// An action on a table of any type.
pub trait TableVisitor {
    fn visit<K: redb::Key + 'static, V: redb::Value + 'static>(&mut self, table: TableDefinition<K, V>) -> Result<()>;
}

/// What an edit reads from the store. It is a snapshot, with the earlier edits of the same commit.
pub trait RecordSource {
    fn get_record(&self, space: &SpaceName, seq: Seq) -> Result<Option<Record>>;
    /// Returns the latest earlier wording whose revision number is below `revision`.
    fn get_revision_before(&self, space: &SpaceName, seq: Seq, revision: u64) -> Result<Option<Record>>;
    fn get_next_seq(&self, space: &SpaceName) -> Result<Seq>;
    /// Returns the note's JSON.
    fn get_note(&self, space: &SpaceName, name: &str) -> Result<Option<String>>;
    /// Returns the name and the JSON of each stored note whose name starts with `prefix`.
    fn list_notes(&self, space: &SpaceName, prefix: &str) -> Result<Vec<(String, String)>>;
}

/// Visits every table except the vector tables, whose names depend on the model.
pub fn visit_tables(visitor: &mut impl TableVisitor) -> Result<()> {
    visitor.visit(META)?;
    visitor.visit(SPACES)?;
    visitor.visit(RECORDS)?;
    visitor.visit(REVISIONS)?;
    visitor.visit(CHUNKS)?;
    visitor.visit(EVENTS)?;
    visitor.visit(NOTES)
}

/// Returns the redb configuration that every open of a store uses.
pub fn configure_database() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

pub fn parse_json<T: DeserializeOwned>(json: Option<impl AsRef<str>>) -> Result<Option<T>> {
    Ok(json.map(|json| serde_json::from_str(json.as_ref())).transpose()?)
}

pub fn read_meta<T: DeserializeOwned>(
    table: &impl ReadableTable<&'static str, &'static str>,
    key: &str,
) -> Result<Option<T>> {
    parse_json(table.get(key)?.as_ref().map(|row| row.value()))
}

pub fn read_note(
    table: &impl ReadableTable<(&'static str, &'static str), &'static str>,
    space: &SpaceName,
    name: &str,
) -> Result<Option<String>> {
    Ok(table.get((space.as_str(), name))?.map(|row| row.value().to_owned()))
}

pub fn read_next_seq(table: &impl ReadableTable<&'static str, Seq>, space: &SpaceName) -> Result<Seq> {
    Ok(table.get(space.as_str())?.map_or(1, |next| next.value()))
}

pub fn read_record(
    table: &impl ReadableTable<RecordKey, Bytes>,
    chunks: &impl ReadableTable<ChunkKey, Bytes>,
    space: &str,
    seq: Seq,
) -> Result<Option<Record>> {
    table.get((space, seq))?.map(|row| decode_record(&join_row(chunks, row.value())?)).transpose()
}

/// Reads the earlier wordings whose revision numbers are in `numbers`, oldest first.
pub fn read_revisions<'a>(
    table: &'a impl ReadableTable<RevisionKey, Bytes>,
    chunks: &'a impl ReadableTable<ChunkKey, Bytes>,
    space: &str,
    seq: Seq,
    numbers: std::ops::Range<u64>,
) -> Result<impl DoubleEndedIterator<Item = Result<Record>> + 'a> {
    let rows = table.range((space, seq, numbers.start)..(space, seq, numbers.end))?;
    Ok(rows.map(|row| decode_record(&join_row(chunks, row?.1.value())?)))
}

pub fn get_vector_table_name(fingerprint: &str) -> String {
    format!("{VECTORS_PREFIX}{fingerprint}")
}

pub fn read_notes(
    table: &impl ReadableTable<(&'static str, &'static str), &'static str>,
    space: &SpaceName,
    prefix: &str,
) -> Result<Vec<(String, String)>> {
    let end = format!("{prefix}{}", char::MAX);
    let rows = table.range((space.as_str(), prefix)..(space.as_str(), &*end))?;
    rows.map(|row| Ok(row.map(|(key, json)| (key.value().1.into(), json.value().into()))?)).collect()
}

/// Whether a table of this name belongs to the current format.
pub fn is_known_table(name: &str) -> bool {
    struct NameFinder<'a>(&'a str, bool);
    impl TableVisitor for NameFinder<'_> {
        fn visit<K: redb::Key + 'static, V: redb::Value + 'static>(
            &mut self,
            table: TableDefinition<K, V>,
        ) -> Result<()> {
            self.1 |= table.name() == self.0;
            Ok(())
        }
    }
    let mut finder = NameFinder(name, name.starts_with(VECTORS_PREFIX));
    visit_tables(&mut finder).is_ok() && finder.1
}
