//! Appends events to the chain.

use jiff::Timestamp;
use redb::{ReadableTable, Table};

use crate::error::Result;
use crate::store::audit::event::{AuditBlock, ChainEvent, ChainSignature};
use crate::store::audit::signer::Signer;

/// The key of the block that is being appended to. The others are keyed by the chain's length at their end.
pub(crate) const LAST_BLOCK: u64 = u64::MAX;

/// Chosen so that a block fills one page of the store.
const TARGET_BLOCK_BYTES: usize = 3_800;

pub(crate) fn append_events(
    table: &mut Table<u64, &[u8]>,
    signer: &Signer,
    events: &[ChainEvent],
    now: Timestamp,
) -> Result<()> {
    let last_block = table.get(LAST_BLOCK)?.map(|row| AuditBlock::decode(row.value()).unwrap_or_default());
    let is_new = last_block.is_none() && table.first()?.is_none();
    let mut block = last_block.unwrap_or_default();
    // A new signature would also cover any tampering. So a signature that is not ours is recorded in the chain, where a
    // forged or missing one fails verification permanently.
    let signature = block.signature.take().unwrap_or(ChainSignature { key: [0; 32], components: [[0; 32]; 2] });
    if !is_new && !signer.is_own_signature(&signature, &block.end)? {
        tracing::warn!("the audit chain was not signed with this folder's key; logging a rotation");
        block.push(&ChainEvent::Rotation { second: now.as_second(), previous_signature: signature })?;
    }
    for event in events {
        if block.events.len() >= TARGET_BLOCK_BYTES {
            table.insert(block.end.length, &block.encode()?[..])?;
            block.events.clear();
        }
        block.push(event)?;
    }
    block.signature = Some(signer.sign_position(block.end)?);
    table.insert(LAST_BLOCK, &block.encode()?[..])?;
    Ok(())
}
