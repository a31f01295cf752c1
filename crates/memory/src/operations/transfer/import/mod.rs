//! Imports memories with their history. It overwrites nothing, and a second run adds nothing.

mod links;
mod row;

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::row::Imported;
use crate::access::rights::{Authorized, WriteRight};
use crate::error::Result;
use crate::limits::{MAX_BATCH_SIZE, check_count};
use crate::operations::transfer::import::links::{
    RENAMED_SUFFIX, has_detached_source, link_excerpt, resolve_links, retarget_links,
};
use crate::operations::transfer::import::row::PreparedImport;
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::mood::MoodState;
use crate::record::stored::Record;
use crate::runtime::Runtime;
use crate::write::edit::Edit;
use crate::write::summaries::rebuild_summary;

const CONTENT_HASH_DIGITS: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportRequest {
    #[serde(deserialize_with = "crate::limits::deserialize_batch")]
    pub memories: Vec<Imported>,
    /// Taken only if the space has no mood of its own yet.
    pub mood: Option<MoodState>,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportReport {
    /// One for each memory, in order.
    pub arrivals: Vec<Arrival>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    Stored {
        masked: bool,
        tainted: bool,
        /// Ids of the versions that it made outdated: others under its key, or its own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        superseded: Vec<String>,
    },
    Skipped(Skip),
    Invalid(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Present,
    /// An earlier import brought it, and it was deleted since.
    Deleted,
}

/// A memory that is refused does not affect the others.
pub fn import_memories(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    ImportRequest { memories, mood, dry_run }: ImportRequest,
) -> Result<ImportReport> {
    caller.check_owner()?;
    check_count("memories", memories.len(), MAX_BATCH_SIZE)?;
    let (settings, now) = (runtime.settings(), runtime.local_now());
    let prepared: Vec<_> =
        memories.into_par_iter().with_min_len(64).map(|memory| memory.prepare(&settings, now)).collect();
    let import_all = move |edit: &mut Edit| {
        let mut excerpt_seqs = BTreeSet::new();
        let import_one = |prepared: Result<PreparedImport>| match prepared {
            Ok(prepared) => stage_import(edit, prepared, &mut excerpt_seqs),
            Err(error) => Ok(Arrival::Invalid(error.to_string())),
        };
        let arrivals: Vec<Arrival> = prepared.into_iter().map(import_one).try_collect()?;
        excerpt_seqs.into_iter().try_for_each(|seq| link_excerpt(edit, seq))?;
        if let Some(mood) = mood
            && edit.get_mood()?.experience == 0
        {
            edit.update_mood(|state| state.import_state(mood))?;
        }
        Ok(ImportReport { arrivals })
    };
    if dry_run { runtime.preview(caller, import_all) } else { runtime.edit(caller, import_all) }
}

/// Adds to `excerpt_seqs` the excerpts whose links it may have completed.
fn stage_import(edit: &mut Edit, mut prepared: PreparedImport, excerpt_seqs: &mut BTreeSet<Seq>) -> Result<Arrival> {
    if prepared.has_content_id
        && let Some(skip) = replace_content_id(edit, &mut prepared)?
    {
        return Ok(Arrival::Skipped(skip));
    }
    let PreparedImport { mut record, revisions, is_dated, .. } = prepared;
    let is_same = |existing: &Record, record: &Record| {
        edit.caller.can_access(existing)
            && (existing.text == record.text
                || existing.written_at == record.written_at
                || (!is_dated && existing.imported_at.is_some()))
    };
    let other = edit.find_by_id(&record.id)?.filter(|existing| !is_same(&existing.record, &record));
    if other.as_ref().is_some_and(|other| edit.caller.can_access(&other.record)) {
        record.id += RENAMED_SUFFIX;
    }
    match edit.find_by_id(&record.id)? {
        Some(existing) if is_same(&existing.record, &record) => return Ok(Arrival::Skipped(Skip::Present)),
        Some(_) => return Ok(Arrival::Invalid("id: another memory has it; import into another space".into())),
        None if edit.was_deleted(&record.id)? => return Ok(Arrival::Skipped(Skip::Deleted)),
        None => {}
    }
    if let Some(problem) = resolve_links(edit, &mut record)? {
        return Ok(Arrival::Invalid(problem.into()));
    }
    other.map_or(Ok(()), |other| retarget_links(edit, &record, other))?;
    if record.origin.is_some() {
        excerpt_seqs.extend(edit.list_candidates(&Lookup::DerivedFrom(&record.id)));
    }
    let (masked, tainted, is_excerpt) = (record.masked, record.tainted, record.excerpt().is_some());
    let needs_rebuild = has_detached_source(edit, &record)?;
    // It may be dissolved, so it must supersede nothing.
    record.key.take_if(|_| needs_rebuild);
    let seq = edit.create_with_history(record, if needs_rebuild { Vec::new() } else { revisions })?;
    if needs_rebuild && let Some(summary) = edit.find_by_seq(seq)? {
        rebuild_summary(edit, summary)?;
        if edit.find_by_seq(seq)?.is_none() {
            return Ok(Arrival::Skipped(Skip::Present));
        }
    }
    excerpt_seqs.extend(is_excerpt.then_some(seq));
    Ok(Arrival::Stored { masked, tainted, superseded: std::mem::take(&mut edit.effects.superseded_ids) })
}

/// A plain hash of a text would let anyone who sees the id find a masked secret by guessing. Returns a reason to skip
/// the record if an import of format 2 stored it under that hash, or one in another store under that store's key.
fn replace_content_id(
    edit: &Edit,
    PreparedImport { record, is_dated, .. }: &mut PreparedImport,
) -> Result<Option<Skip>> {
    let prefix = record.id.rsplit_once(':').map_or(String::new(), |(prefix, _)| format!("{prefix}:"));
    let is_same = |existing: &Record| {
        edit.caller.can_access(existing) && existing.id.starts_with(&prefix) && (!*is_dated || existing.at == record.at)
    };
    if edit.find_by_id(&record.id)?.is_some_and(|existing| edit.caller.can_access(&existing.record))
        || (!record.masked && edit.find_first(&record.get_identity_lookup(), is_same)?.is_some())
    {
        return Ok(Some(Skip::Present));
    }
    if edit.was_deleted(&record.id)? {
        return Ok(Some(Skip::Deleted));
    }
    let keyed_id = prefix + &edit.secret.hash_text(&record.id)[..CONTENT_HASH_DIGITS];
    // That its id is in use would confirm a guess of a text in the vault.
    let is_hidden = edit.find_by_id(&keyed_id)?.is_some_and(|existing| !edit.caller.can_access(&existing.record));
    record.id = if is_hidden { Record::new(None, edit.now).id } else { keyed_id };
    Ok(None)
}
