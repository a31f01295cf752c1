//! Import, export and backup.

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiyi_import::{Item, ParseOptions};
use jiyi_memory::limits::MAX_BATCH_SIZE;
use jiyi_memory::operations::transfer::export::Exact;
use jiyi_memory::operations::transfer::import::{Arrival, ImportReport, ImportRequest, Skip};
use jiyi_memory::operations::transfer::rescope::{Rescoped, Rescoping};
use jiyi_memory::store::atomic_file::AtomicFile;
use serde::Serialize;
use serde_json::{Value, json};

use crate::arguments::agents::Import;
use crate::config::Config;
use crate::connection::Connection;
use crate::error_text::format_error;
use crate::output::{self, escape_line, join_lines};
use crate::progress::Progress;
use crate::service_settings::get_time_zone;

/// A value takes two bytes or more, so this is under a body's limit on values too.
const BATCH_BYTES: usize = 768 << 10;
const MAX_ROW_BYTES: usize = 15 << 20;
const MAX_NOTES: usize = 1_000;

#[derive(Default, Serialize)]
struct Report {
    dry_run: bool,
    imported: usize,
    masked: usize,
    tainted: usize,
    /// Memories that are outdated because another has their key.
    superseded: usize,
    /// For each reason, how many.
    skipped: BTreeMap<String, usize>,
    /// What could not be read or stored.
    failed: usize,
    /// The first 1,000 skips, failures and remarks, each with its location.
    notes: Vec<String>,
}

struct Importer<'a> {
    config: &'a Config,
    /// Opened when there is something to store, so that a source that is refused leaves no trace.
    connection: Option<Connection>,
    batch: ImportRequest,
    locations: Vec<String>,
    bytes: usize,
    report: Report,
    progress: Progress,
}

pub fn import_memories(config: &Config, Import { path, dry_run, encoding, date_order }: Import) -> Result<()> {
    let options = ParseOptions { encoding, date_order, time_zone: get_time_zone(config)?, now: config.clock.now() };
    let (batch, report) =
        (ImportRequest { dry_run, ..ImportRequest::default() }, Report { dry_run, ..Report::default() });
    let mut importer = Importer {
        config,
        connection: None,
        batch,
        locations: Vec::new(),
        bytes: 0,
        report,
        progress: Progress::default(),
    };
    let read = jiyi_import::read(&path, &options, &mut |item| {
        importer.take(item).map_err(|error| jiyi_import::Error::Stopped(format_error(&error)))
    });
    importer.send()?;
    read.with_context(|| path.display().to_string())?;
    let Importer { report, .. } = importer;
    output::print(config, &report, |Report { imported, masked, tainted, skipped, failed, notes, .. }| {
        let verb = if dry_run { "would import" } else { "imported" };
        let skips = skipped.iter().map(|(reason, count)| format!("skipped {count}: {reason}"));
        join_lines(
            notes
                .iter()
                .map(|note| escape_line(note))
                .chain(skips)
                .chain([format!("{verb} {imported} ({masked} masked, {tainted} tainted), failed {failed}")]),
        )
    })?;
    ensure!(report.failed == 0, "{} could not be imported; mend them and run it again", report.failed);
    Ok(())
}

impl Importer<'_> {
    fn take(&mut self, item: Item) -> Result<()> {
        match item {
            Item::Memory { location, mut memory } => {
                let trimmed_count = memory.exact.as_mut().map_or(0, Exact::trim_revisions);
                if trimmed_count > 0 {
                    self.report.note(format!(
                        "{location}: its {trimmed_count} oldest wordings are past the limit, and are left out"
                    ));
                }
                let row_bytes = serde_json::to_vec(&memory)?.len();
                // It would fail its whole request, and end the import.
                if row_bytes > MAX_ROW_BYTES {
                    self.report.fail(&location, &format!("it has {row_bytes} bytes, and the limit is {MAX_ROW_BYTES}"));
                    return Ok(());
                }
                self.bytes += row_bytes;
                self.batch.memories.push(*memory);
                self.locations.push(location);
            }
            Item::Mood(mood) => self.batch.mood = Some(mood),
            Item::Skipped { location, reason } => self.report.skip(Some(location), reason),
            Item::Unreadable { location, problem } => self.report.fail(&location, &problem),
            Item::Remark(remark) => self.report.note(remark),
            Item::Progress { done, total } => self.progress.items("importing", done, total),
        }
        if self.locations.len() == MAX_BATCH_SIZE || self.bytes > BATCH_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        let (batch, locations) = (std::mem::take(&mut self.batch), std::mem::take(&mut self.locations));
        (self.batch.dry_run, self.bytes) = (batch.dry_run, 0);
        if locations.is_empty() && batch.mood.is_none() {
            return Ok(());
        }
        let connection = self.connection.take().map_or_else(|| Connection::open(self.config), Ok)?;
        let ImportReport { arrivals } = self.connection.insert(connection).post("/v1/import", &batch)?;
        for (location, arrival) in locations.iter().zip(arrivals) {
            match arrival {
                Arrival::Stored { masked, tainted, superseded } => {
                    self.report.superseded += superseded.len();
                    superseded.iter().for_each(|id| {
                        self.report.note(format!("{location}: {id} is superseded, as the older version of its key"))
                    });
                    self.report.imported += 1;
                    self.report.masked += usize::from(masked);
                    self.report.tainted += usize::from(tainted);
                }
                Arrival::Skipped(Skip::Present) => self.report.skip(None, "it is here already"),
                Arrival::Skipped(Skip::Deleted) => {
                    self.report.skip(Some(location.clone()), "it was deleted here after an earlier import")
                }
                Arrival::Invalid(problem) => self.report.fail(location, &problem),
            }
        }
        Ok(())
    }
}

impl Report {
    fn skip(&mut self, location: Option<String>, reason: &str) {
        *self.skipped.entry(reason.into()).or_default() += 1;
        location.into_iter().for_each(|location| self.note(format!("{location}: skipped: {reason}")));
    }

    fn fail(&mut self, location: &str, problem: &str) {
        self.failed += 1;
        self.note(format!("{location}: {problem}"));
    }

    fn note(&mut self, note: String) {
        self.notes.extend((self.notes.len() < MAX_NOTES).then_some(note));
    }
}

pub fn export_memories(config: &Config, file: Option<PathBuf>, force: bool) -> Result<()> {
    let connection = Connection::open_existing(config)?;
    let Some(file) = file.filter(|file| file != "-").map(std::path::absolute).transpose()? else {
        return connection.export(&mut BufWriter::new(std::io::stdout().lock()));
    };
    anyhow::ensure!(force || !file.exists(), "{} exists; add --force to replace it", file.display());
    // It holds the vault, so it is private; and it takes its name only when it is whole.
    let export = || {
        let mut whole = AtomicFile::create(&file)?;
        connection.export(&mut BufWriter::new(&mut whole))?;
        anyhow::Ok(whole.commit()?)
    };
    export().with_context(|| file.display().to_string())
}

pub fn back_up_store(config: &Config, folder: &Path) -> Result<()> {
    let folder = std::path::absolute(folder)?;
    let reply: Value = Connection::open_existing(config)?.post("/v1/backup", &json!({"folder": folder}))?;
    output::print(config, &reply, |reply| format!("copied {} bytes to {}", reply["bytes"], folder.display()))
}

pub fn rescope_memories(config: &Config, from: String, to: Option<String>) -> Result<()> {
    let reply: Rescoped = Connection::open(config)?.post("/v1/rescope", &Rescoping { from, to })?;
    output::print(config, &reply, |reply| {
        let superseded = reply
            .superseded
            .iter()
            .map(|id| format!("{} is superseded, as the older version of its key", escape_line(id)));
        join_lines(superseded.chain([format!("moved {}", reply.moved)]))
    })
}
