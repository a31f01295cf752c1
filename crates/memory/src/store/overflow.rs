//! Keeps most of a long record in chunks of one page, which its row names by its salt.
//!
//! No read reaches a chunk before its row exists, so a large change commits its chunks first, a few at a time, and is
//! still atomic. Other spaces can write in between. The row of a long record is the salt, the number of chunks in
//! decimal, `+`, and what follows the chunks.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use redb::{ReadableTable, Table};

use crate::error::{Error, Result};
use crate::store::encoding::SALT_BYTES;

/// With its key and a header, a chunk fills a page of 4,096 bytes.
const CHUNK_BYTES: usize = 4_064;
const COUNT_SEPARATOR: u8 = b'+';
const INDEX_BITS: u32 = 32;

/// A record's salt, and then the chunk's index.
pub type ChunkKey = u128;

/// Where the chunks of one record are.
#[derive(Clone, Copy, PartialEq)]
pub struct ChunkRange {
    first_key: ChunkKey,
    count: u32,
}

/// The chunks of one record.
pub struct Overflow {
    pub range: ChunkRange,
    pub bytes: Vec<u8>,
}

impl ChunkRange {
    fn new(salt: &[u8], count: u32) -> Self {
        let first_key = salt.iter().fold(0, |key, &byte| key << 8 | ChunkKey::from(byte)) << INDEX_BITS;
        Self { first_key, count }
    }

    /// Returns the range that `row` names, and the bytes that follow the chunks. `None` for a row that is whole.
    fn parse(row: &[u8]) -> Option<(Self, &[u8])> {
        let (salt, rest) = row.split_at_checked(SALT_BYTES)?;
        let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let count = str::from_utf8(digits).ok()?.parse().ok()?;
        Some((Self::new(salt, count), rest.strip_prefix(&[COUNT_SEPARATOR])?))
    }

    pub fn from_row(row: &[u8]) -> Option<Self> {
        Self::parse(row).map(|(range, _)| range)
    }

    pub fn remove_from(self, table: &mut Table<ChunkKey, &'static [u8]>) -> Result<()> {
        Ok(table.retain_in(self.get_keys(), |_, _| false)?)
    }

    fn get_keys(self) -> RangeInclusive<ChunkKey> {
        self.first_key..=self.first_key + ChunkKey::from(self.count.saturating_sub(1))
    }
}

impl Overflow {
    /// Splits a salt and a record's JSON into a row and its chunks.
    pub fn split_off(audited: Vec<u8>) -> (Vec<u8>, Option<Self>) {
        let (salt, json) = audited.split_at(SALT_BYTES);
        let count = json.len() / CHUNK_BYTES;
        if count == 0 {
            return (audited, None);
        }
        let (chunks, rest) = json.split_at(count * CHUNK_BYTES);
        let row = [salt, count.to_string().as_bytes(), &[COUNT_SEPARATOR], rest].concat();
        (row, Some(Self { range: ChunkRange::new(salt, count as u32), bytes: chunks.into() }))
    }

    pub fn insert_into(&self, table: &mut Table<ChunkKey, &'static [u8]>) -> Result<()> {
        let mut chunks = self.range.get_keys().zip(self.bytes.chunks(CHUNK_BYTES));
        Ok(chunks.try_for_each(|(key, chunk)| table.insert(key, chunk).map(drop))?)
    }
}

/// Returns `row` with its chunks in place.
pub fn join_row<'a>(table: &impl ReadableTable<ChunkKey, &'static [u8]>, row: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let Some((range, rest)) = ChunkRange::parse(row) else { return Ok(row.into()) };
    let chunks: Vec<_> = table.range(range.get_keys())?.collect::<Result<_, _>>()?;
    if chunks.len() != range.count as usize {
        return Err(Error::from_storage("a chunk of a record is missing"));
    }
    let parts = [&row[..SALT_BYTES]].into_iter().chain(chunks.iter().map(|(_, chunk)| chunk.value())).chain([rest]);
    Ok(Vec::from_iter(parts).concat().into())
}

/// Returns about the length of what [`join_row`] would return.
pub fn measure_row(row: &[u8]) -> usize {
    row.len() + ChunkRange::from_row(row).map_or(0, |range| range.count as usize * CHUNK_BYTES)
}

/// Returns a predicate for the keys of the chunks in `ranges`.
pub fn match_chunk_keys(ranges: Vec<ChunkRange>) -> impl Fn(ChunkKey) -> bool {
    let salts: foldhash::HashSet<_> = ranges.iter().map(|range| range.first_key >> INDEX_BITS).collect();
    move |key| salts.contains(&(key >> INDEX_BITS))
}
