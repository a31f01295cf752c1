//! Migrates a new or an older store to the current format. It is one transaction, so a kill leaves the old format whole.

mod excerpts;
mod format_1;
mod rows;
mod versions;

use jiff::Timestamp;
use redb::ReadableTable;

use crate::error::Result;
use crate::record::space_name::SpaceName;
use crate::store::change::RowChange;
use crate::store::migrate::excerpts::{link_excerpts, mark_corrections};
use crate::store::migrate::format_1::migrate_from_format_1;
use crate::store::migrate::rows::visit_records;
use crate::store::migrate::versions::repair_versions;
use crate::store::secret::{StoreSecret, TOMBSTONE_PREFIX};
use crate::store::tables::{ERASED_KEY, FORMAT, FORMAT_KEY, SECRET_KEY, read_notes};
use crate::store::write_transaction::StoreWriteTransaction;

/// `format` is `None` for a new store.
pub fn migrate_to_current_format(store: &mut StoreWriteTransaction, format: Option<u32>, now: Timestamp) -> Result<()> {
    store.create_tables()?;
    if format == Some(1) {
        migrate_from_format_1(store)?;
    }
    let secret = StoreSecret::generate();
    let spaces: Vec<SpaceName> = store.spaces.iter()?.map(|row| row?.0.value().parse()).collect::<Result<_>>()?;
    for space in &spaces {
        link_excerpts(store, space)?;
        repair_versions(store, space, now)?;
        mark_corrections(store, space)?;
        clamp_reviews(store, space, now)?;
        rename_tombstones(store, space, &secret)?;
    }
    // Format 2 stored only `true` there.
    let had_erased_text = store.open_meta()?.remove(ERASED_KEY)?.is_some();
    store.erased_count += u64::from(had_erased_text);
    store.set_meta(SECRET_KEY, &secret)?;
    store.set_meta(FORMAT_KEY, &FORMAT)
}

/// Format 2 dated a review by the query's `at`, however far ahead.
fn clamp_reviews(store: &mut StoreWriteTransaction, space: &SpaceName, now: Timestamp) -> Result<()> {
    let mut changes = Vec::new();
    visit_records(store, space, |seq, mut record| {
        if record.usage.review.is_some_and(|review| review.at > now) {
            record.usage.clamp_reviews(now);
            changes.push(RowChange::SetUsage(seq, record.usage));
        }
    })?;
    changes.iter().try_for_each(|change| store.apply_row(space, change))
}

fn rename_tombstones(store: &mut StoreWriteTransaction, space: &SpaceName, secret: &StoreSecret) -> Result<()> {
    let tombstones = read_notes(&store.open_notes()?, space, TOMBSTONE_PREFIX)?;
    for (name, json) in tombstones {
        let keyed_name = secret.get_tombstone_name_of_digest(&name[TOMBSTONE_PREFIX.len()..]);
        store.apply_row(space, &RowChange::SetNote(name, None))?;
        store.apply_row(space, &RowChange::SetNote(keyed_name, Some(json)))?;
        store.erased_count += 1;
    }
    Ok(())
}
