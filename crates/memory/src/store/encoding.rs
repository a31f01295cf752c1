//! A record as bytes: a salt, its JSON, and after a line break the JSON of its usage, if it has any.
//!
//! The audit chain covers the bytes before the usage. Each change replaces the salt, so the digest of a deleted text
//! cannot be tested against guesses.

use crate::error::{Error, Result};
use crate::record::stored::Record;
use crate::record::usage::Usage;

pub const SALT_BYTES: usize = 12;

pub fn encode_record(record: &Record) -> Result<Vec<u8>> {
    let mut bytes = rand::random::<[u8; SALT_BYTES]>().to_vec();
    serde_json::to_writer(&mut bytes, record)?;
    Ok(bytes)
}

pub fn append_usage(mut audited: Vec<u8>, usage: &Usage) -> Result<Vec<u8>> {
    if *usage != Usage::default() {
        audited.push(b'\n');
        serde_json::to_writer(&mut audited, usage)?;
    }
    Ok(audited)
}

pub fn strip_usage(bytes: &[u8]) -> &[u8] {
    let newline_index = bytes.get(SALT_BYTES..).and_then(|json| memchr::memchr(b'\n', json));
    newline_index.map_or(bytes, |index| &bytes[..SALT_BYTES + index])
}

pub fn decode_record(bytes: &[u8]) -> Result<Record> {
    let (audited, usage) = bytes.split_at(strip_usage(bytes).len());
    let json = audited.get(SALT_BYTES..).ok_or_else(|| Error::from_storage("a record is cut short"))?;
    let usage = if usage.is_empty() { Usage::default() } else { serde_json::from_slice(usage)? };
    Ok(Record { usage, ..serde_json::from_slice(json)? })
}
