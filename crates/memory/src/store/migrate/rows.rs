//! Reads and changes records during a migration.

use redb::ReadableTable;

use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::audit::event::Action;
use crate::store::change::RowChange;
use crate::store::encoding::decode_record;
use crate::store::overflow::join_row;
use crate::store::tables::read_record;
use crate::store::write_transaction::StoreWriteTransaction;

/// In order of writing.
pub fn visit_records(
    store: &StoreWriteTransaction,
    space: &SpaceName,
    mut visit: impl FnMut(Seq, Record),
) -> Result<()> {
    for row in store.records.range((space.as_str(), 0)..=(space.as_str(), Seq::MAX))? {
        let (key, bytes) = row?;
        visit(key.value().1, decode_record(&join_row(&store.chunks, bytes.value())?)?);
    }
    Ok(())
}

/// `change` must leave the wording as it is.
pub fn update_record(
    store: &mut StoreWriteTransaction,
    space: &SpaceName,
    seq: Seq,
    change: impl FnOnce(&mut Record),
) -> Result<()> {
    let Some(old) = read_record(&store.records, &store.chunks, space.as_str(), seq)? else { return Ok(()) };
    let mut new = old.clone();
    change(&mut new);
    if new == old { Ok(()) } else { store.apply_row(space, &RowChange::from_record(seq, &new, Action::Edited, 0)?) }
}
