//! Format 1 held each record as plain JSON, had no audit chain, and left every version of a key current.

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::record::lifecycle::{Seq, Succession};
use crate::record::lookup::Lookup;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::audit::event::Action;
use crate::store::change::RowChange;
use crate::store::write_transaction::StoreWriteTransaction;

pub fn migrate_from_format_1(store: &mut StoreWriteTransaction) -> Result<()> {
    let mut records: Vec<(SpaceName, Seq, Record)> = Vec::new();
    while let Some((key, json)) = store.records.pop_first()? {
        let mut fields: Map<String, Value> = serde_json::from_slice(json.value())?;
        let usage = ["recalls", "review"].into_iter().filter_map(|name| fields.swap_remove_entry(name)).collect();
        let record =
            Record { usage: serde_json::from_value(Value::Object(usage))?, ..serde_json::from_value(fields.into())? };
        records.push((key.value().0.parse()?, key.value().1, record));
    }
    // It did not record its deletes.
    store.erased_count += 1;
    records.sort_by_key(|(_, seq, record)| std::cmp::Reverse((record.get_sort_time(), *seq)));
    let mut successors = HashMap::default();
    for (space, seq, mut record) in records {
        let chain_key = record.get_chain().map(|chain| (space.clone(), Lookup::Chain(chain).compute_hash()));
        record.succession =
            Succession::new(false, chain_key.and_then(|chain_key| successors.insert(chain_key, record.id.clone())));
        store.apply_row(&space, &RowChange::from_record(seq, &record, Action::Created, 0)?)?;
    }
    Ok(())
}
