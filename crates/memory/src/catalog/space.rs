//! One space: its catalog behind a lock, which is loaded when the space is first used.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::time::Instant;

use itertools::Itertools;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rayon::prelude::*;

use crate::access::caller::Caller;
use crate::catalog::detached_view::DetachedView;
use crate::catalog::entry::{CatalogConfig, RecordChange};
use crate::catalog::filter::Selection;
use crate::catalog::indexes::{ANALYSIS_BATCH_BYTES, Catalog};
use crate::catalog::lookups::LookupIndex;
use crate::catalog::vectors::{EmbeddedRecord, VectorSpec, Vectors};
use crate::catalog::view::View;
use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::database::Store;
use crate::store::tables::RecordSource;

/// The note that holds a bulk change until it is complete.
pub const BULK_JOB_NOTE: &str = "bulk";

/// A record's sequence number, and its state before and after a commit.
pub type StoredChange = (Seq, Option<Record>, Option<Record>);

pub struct Space {
    pub name: SpaceName,
    catalog: RwLock<Catalog>,
    is_loaded: AtomicBool,
    /// A kill or an error interrupted a bulk change.
    pub has_unfinished_job: AtomicBool,
    /// When a read last failed to complete that change, or to activate a scheduled version.
    pub due_work_failed_at: Mutex<Option<Instant>>,
    /// These three are copied from the catalog, so that reading them never waits for its lock.
    next_scheduled_microsecond: AtomicI64,
    ungraded_count: AtomicUsize,
    graph_backlog: AtomicUsize,
    /// Held by the recall that is embedding this space's newest memories, so that others do not repeat the work.
    pub catch_up_lock: Mutex<()>,
    pub consolidation_lock: Mutex<()>,
}

/// Resolves ids and lookups to sequence numbers for an edit, which reads the records from its own transaction.
pub struct KeyResolver<'a>(RwLockReadGuard<'a, Catalog>);

impl Space {
    /// A space that has records in the store.
    pub fn new_unloaded(name: SpaceName, config: CatalogConfig) -> Self {
        Self {
            name,
            catalog: RwLock::new(Catalog::new(config)),
            is_loaded: AtomicBool::new(false),
            has_unfinished_job: AtomicBool::new(false),
            due_work_failed_at: Mutex::new(None),
            next_scheduled_microsecond: AtomicI64::new(i64::MAX),
            ungraded_count: AtomicUsize::new(0),
            graph_backlog: AtomicUsize::new(0),
            catch_up_lock: Mutex::new(()),
            consolidation_lock: Mutex::new(()),
        }
    }

    /// A space to which nothing was ever written.
    pub fn new_empty(name: SpaceName, config: CatalogConfig) -> Self {
        Self { is_loaded: AtomicBool::new(true), ..Self::new_unloaded(name, config) }
    }

    /// A commit calls this before it changes a space, so loading never races with one.
    pub fn load(&self, store: &Store, get_config: impl FnOnce() -> CatalogConfig) -> Result<()> {
        if self.is_loaded.load(Ordering::Acquire) {
            return Ok(());
        }
        self.update(|catalog| {
            if !self.is_loaded.load(Ordering::Acquire) {
                *catalog = self.load_catalog(store, get_config())?;
                self.is_loaded.store(true, Ordering::Release);
            }
            Ok(())
        })
    }

    /// Rebuilds the catalog while the old one still answers. The caller must block the space's commits.
    pub fn reload(&self, store: &Store, config: CatalogConfig) -> Result<()> {
        let rebuilt = self.load_catalog(store, config)?;
        // Dropped after the lock is released.
        let _old = self.update(|catalog| {
            self.is_loaded.store(true, Ordering::Release);
            std::mem::replace(catalog, rebuilt)
        });
        Ok(())
    }

    /// Makes the next use load the catalog again, because it may lack a commit.
    pub fn invalidate(&self) {
        self.is_loaded.store(false, Ordering::Release);
    }

    /// Whether a scheduled version's time has come.
    pub fn has_due_versions(&self, now: Timestamp) -> bool {
        self.next_scheduled_microsecond.load(Ordering::SeqCst) <= now.as_microsecond()
    }

    /// Runs `read` on what `caller` may see at `now`. The space is read-locked meanwhile, so `read` must not edit it or
    /// read it a second time.
    pub fn read<T>(
        &self,
        store: &Store,
        caller: &Caller,
        selection: Selection,
        now: Timestamp,
        read: impl FnOnce(&View) -> Result<T>,
    ) -> Result<T> {
        // In this order, the store is never behind the catalog.
        let (catalog, store) = (self.catalog.read(), store.read()?);
        read(&View::new(&catalog, &store, caller, selection, now)?)
    }

    pub fn read_detached<'a>(&self, store: &Store, caller: &'a Caller, now: Timestamp) -> Result<DetachedView<'a>> {
        let strength_context = self.catalog.read().get_strength_context(now);
        Ok(DetachedView::new(store.read()?, caller, strength_context))
    }

    pub fn resolve_keys(&self) -> KeyResolver<'_> {
        KeyResolver(self.catalog.read())
    }

    /// Indexes what a commit has stored. Each vector comes with its model's fingerprint.
    pub fn apply_commit(&self, records: Vec<StoredChange>, vectors: Vec<(Arc<str>, EmbeddedRecord)>) {
        let (config, mut records) = (self.catalog.read().config.clone(), records.into_iter().peekable());
        while records.peek().is_some() {
            let mut batch_bytes = 0;
            let has_room = |(_, old, new): &StoredChange| {
                batch_bytes += old.iter().chain(new).map(|record| record.text.len()).sum::<usize>();
                batch_bytes < ANALYSIS_BATCH_BYTES
            };
            let batch = records.by_ref().take_while_inclusive(has_room).collect_vec();
            // Text analysis is the largest part of a batch's cost. A small edit is not split, and stays on this thread.
            let analyse_change = |(seq, old, new)| RecordChange::new(seq, old, new, &config);
            let changes: Vec<_> = batch.into_par_iter().with_min_len(64).map(analyse_change).collect();
            self.update(|catalog| changes.into_iter().for_each(|change| catalog.apply(change)));
        }
        if vectors.is_empty() {
            return;
        }
        self.update(|catalog| {
            for (fingerprint, embedded) in vectors {
                if let Some(vectors) = catalog.index_vectors(&fingerprint, &embedded) {
                    vectors.missing.remove(&embedded.seq);
                }
            }
        });
    }

    /// Indexes vectors that are not stored yet, and so still count as missing.
    pub fn index_unstored_vectors(&self, fingerprint: &str, embedded: &[EmbeddedRecord]) {
        self.update(|catalog| embedded.iter().for_each(|embedded| _ = catalog.index_vectors(fingerprint, embedded)));
    }

    /// Loads the stored vectors of the model that `get_spec` returns under the lock, unless they are loaded already.
    pub fn load_vectors(
        &self,
        store: &Store,
        get_spec: impl FnOnce() -> Option<Arc<VectorSpec>>,
        graph_threshold: usize,
    ) -> Result<()> {
        self.update(|catalog| match get_spec().filter(|spec| catalog.find_vectors(&spec.fingerprint).is_none()) {
            Some(spec) => catalog.load_vectors(&store.read()?, &self.name, &spec, graph_threshold),
            None => Ok(()),
        })
    }

    /// `None` if the vectors of that model are not loaded.
    pub fn count_missing_vectors(&self, fingerprint: &str) -> Option<usize> {
        Some(self.catalog.read().find_vectors(fingerprint)?.missing.len())
    }

    pub fn plan_graph_work(&self) -> Option<jiyi_index::GraphWork> {
        self.catalog.read().vectors.as_ref().and_then(|vectors| vectors.index.graph_work(vectors.is_bulk_loading()))
    }

    /// `None` if no vectors are loaded.
    pub fn update_vectors<T>(&self, change: impl FnOnce(&mut Vectors) -> T) -> Option<T> {
        self.update(|catalog| catalog.vectors.as_mut().map(change))
    }

    pub fn ungraded_count(&self) -> usize {
        self.ungraded_count.load(Ordering::SeqCst)
    }

    pub fn graph_backlog(&self) -> usize {
        self.graph_backlog.load(Ordering::SeqCst)
    }

    fn load_catalog(&self, store: &Store, config: CatalogConfig) -> Result<Catalog> {
        let snapshot = store.read()?;
        self.has_unfinished_job.store(snapshot.get_note(&self.name, BULK_JOB_NOTE)?.is_some(), Ordering::SeqCst);
        Catalog::load(&snapshot, &self.name, config)
    }

    fn update<T>(&self, change: impl FnOnce(&mut Catalog) -> T) -> T {
        let mut catalog = self.catalog.write();
        let outcome = change(&mut catalog);
        let backlog = catalog.vectors.as_ref().map_or(0, |vectors| vectors.index.graph_backlog());
        let next_scheduled = catalog.lookups.find_in_range(&Lookup::Scheduled, &(..)).next();
        self.next_scheduled_microsecond.store(next_scheduled.map_or(i64::MAX, |(time, _)| time), Ordering::SeqCst);
        self.ungraded_count.store(catalog.ungraded_count, Ordering::SeqCst);
        self.graph_backlog.store(backlog, Ordering::SeqCst);
        outcome
    }
}

impl KeyResolver<'_> {
    pub fn find_seq(&self, id: &str) -> Option<Seq> {
        self.0.ids.get(id).copied()
    }

    pub fn lookups(&self) -> &LookupIndex {
        &self.0.lookups
    }

    /// `None` if the record is deleted.
    pub fn find_revision(&self, seq: Seq) -> Option<u64> {
        self.0.find_doc(seq).map(|doc| self.0.entry(doc).revision)
    }
}
