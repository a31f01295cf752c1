//! The stores of the three plugins that jiyi replaces.

mod brain;
mod dsh_chain;
pub mod dsh_memory;
mod dsh_record;
mod hybrid;
mod progress;
mod sqlite;
mod timestamps;

use std::path::Path;

use rusqlite::Connection;

use crate::error::{Error, Result};
use crate::item::ItemSink;
use crate::options::ParseOptions;

/// Reads a copy: even a read-only open of a database with a write-ahead log would make files beside it.
pub fn read_database(path: &Path, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let directory = tempfile::tempdir()?;
    for suffix in ["", "-wal"] {
        let mut source = path.as_os_str().to_owned();
        source.push(suffix);
        if Path::new(&source).exists() {
            std::io::copy(
                &mut std::fs::File::open(source)?,
                &mut std::fs::File::create(directory.path().join(format!("copy{suffix}")))?,
            )?;
        }
    }
    let database = Connection::open(directory.path().join("copy"))?;
    match () {
        _ if database.table_exists(None, "documents")? => brain::read(&database, options.now, emit),
        _ if database.table_exists(None, "_global")? || database.table_exists(None, hybrid::MEMORIES)? => {
            hybrid::read(&database, options, emit)
        }
        _ => Err(Error::Refused("it is a database of neither DSH-Brain-Memory nor dsh-memory-hybrid".into())),
    }
}
