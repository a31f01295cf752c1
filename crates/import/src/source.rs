//! Detects the format of a source and dispatches to its parser.

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};
use crate::files;
use crate::item::{Item, ItemSink};
use crate::options::ParseOptions;
use crate::plugins::{self, dsh_memory};

/// Detects the format of `path`, and passes each of its items to `emit`.
pub fn read(path: &Path, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let mut header = [0; 16];
    match path.parent() {
        _ if path.join(dsh_memory::FILE).is_file() => dsh_memory::read(path, options, emit),
        _ if path.is_dir() => read_directory(path, options, emit),
        Some(directory) if path.ends_with(dsh_memory::FILE) && dsh_memory::is_store(path) => {
            dsh_memory::read(directory, options, emit)
        }
        _ if std::fs::File::open(path)?.read_exact(&mut header).is_ok() && header == *b"SQLite format 3\0" => {
            plugins::read_database(path, options, emit)
        }
        _ => files::read(path, options, emit),
    }
}

/// An error in one file is reported as an item, and the other files are still read.
fn read_directory(directory: &Path, options: &ParseOptions, emit: ItemSink) -> Result<()> {
    let mut entries = std::fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries.into_iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let (path, name) = (entry.path(), entry.file_name().display().to_string());
        let is_database = path.extension().is_some_and(|extension| extension == "db" || extension == "sqlite");
        if !(entry.file_type()?.is_dir() || is_database || files::is_known(&path)) {
            emit(Item::Skipped { location: name, reason: "it is no kind of file that can be imported" })?;
            continue;
        }
        let prefix_location = |location: String| format!("{name}: {location}");
        let result = read(&path, options, &mut |item| {
            emit(match item {
                Item::Memory { location, memory } => Item::Memory { location: prefix_location(location), memory },
                Item::Skipped { location, reason } => Item::Skipped { location: prefix_location(location), reason },
                Item::Unreadable { location, problem } => {
                    Item::Unreadable { location: prefix_location(location), problem }
                }
                other => other,
            })
        });
        match result {
            Err(error) if !matches!(error, Error::Stopped(_)) => {
                emit(Item::Unreadable { location: name, problem: error.to_string() })?
            }
            result => result?,
        }
    }
    Ok(())
}
