//! Moves a whole scope.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::entry::CatalogEntry;
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_PAGE_SIZE, check_name};
use crate::record::labels::Zone;
use crate::runtime::Runtime;
use crate::write::bulk::BulkAction;
use crate::write::edit::EditMode;
use crate::write::patch::Patch;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rescoping {
    pub from: String,
    /// Null makes them global.
    pub to: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rescoped {
    pub moved: usize,
    /// Where both scopes had a key, the id of the older version, which is now superseded. At most 1,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
}

/// Moves every memory of one scope, in every state and every zone that the caller may open, to another.
pub fn rescope_memories(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    Rescoping { from, to }: Rescoping,
) -> Result<Rescoped> {
    caller.check_owner()?;
    check_name("from", &from)?;
    Patch { scope: Some(to.clone()), ..Patch::default() }.check()?;
    let (targets, moved) = runtime.read(caller, Selection::default(), |view| {
        let entries = view.list_written_from(0).map(|doc| view.entry(doc));
        let is_moved = |entry: &&CatalogEntry| entry.attributes.scope.as_deref() == Some(&from);
        let is_target = |entry: &&CatalogEntry| {
            (is_moved(entry) || entry.attributes.is_first_said_in(&from))
                && (entry.attributes.zone != Zone::Vault || caller.can_read_vault())
        };
        let targets = entries.filter(is_target).collect_vec();
        Ok((targets.iter().map(|entry| (entry.seq, None)).collect_vec(), targets.into_iter().filter(is_moved).count()))
    })?;
    let effects = runtime.edit_in_bulk(caller, EditMode::Commit, BulkAction::Move { from, to }, &targets)?;
    Ok(Rescoped { moved, superseded: effects.superseded_ids.into_iter().take(MAX_PAGE_SIZE).collect() })
}
