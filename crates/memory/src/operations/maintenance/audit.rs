//! Reads and verifies the audit chain.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, InspectRight};
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_PAGE_SIZE, check_limit};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::runtime::storage::check_audit_chain;
use crate::store::audit::event::{Action, ChainEvent};
use crate::store::audit::verify::{Anchor, Verification};

const DEFAULT_PAGE_SIZE: usize = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditRequest {
    /// That memory's events alone.
    pub id: Option<String>,
    /// The `next` of the page before.
    pub before: Option<u64>,
    /// Default 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// Newest first.
    pub events: Vec<AuditEvent>,
    /// Pass it as `before` for the next page. Null at the end.
    pub next: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    /// Its position in the chain, from 1.
    pub number: u64,
    pub at: Time,
    pub action: Action,
    /// Null once the memory is deleted.
    pub id: Option<String>,
}

/// Checks the chain of the whole store, and compares it with the records.
pub fn verify_store(runtime: &Runtime, _caller: &Authorized<InspectRight>, anchor: &Anchor) -> Result<Verification> {
    check_audit_chain(runtime, anchor)
}

pub fn list_audit_events(runtime: &Runtime, caller: &Caller, request: &AuditRequest) -> Result<AuditPage> {
    let limit = request.limit.unwrap_or(DEFAULT_PAGE_SIZE);
    check_limit(limit, MAX_PAGE_SIZE)?;
    let find_seq = |id: &str| runtime.read(caller, Selection::default(), |view| Ok(view.read_by_id(id)?.seq));
    let requested_seq = request.id.as_deref().map(find_seq).transpose()?;
    let (view, settings, mut page) = (runtime.read_detached(caller)?, runtime.settings(), AuditPage::default());
    for event in view.read_audit_events(request.before.unwrap_or(u64::MAX))? {
        let (number, second, action, seq) = match event? {
            (number, ChainEvent::Change { second, action, seq, .. }) => (number, second, action, Some(seq)),
            (number, ChainEvent::Rotation { second, .. }) => (number, second, Action::Rotated, None),
        };
        if requested_seq.is_some() && requested_seq != seq {
            continue;
        }
        if page.events.len() == limit {
            page.next = page.events.last().map(|event| event.number);
            break;
        }
        let id = seq.map_or(Ok(None), |seq| view.read_by_seq(seq))?.map(|record| record.id);
        let at = Time::in_zone(Timestamp::from_second(second).unwrap_or_default(), &settings.time_zone);
        page.events.push(AuditEvent { number, at, action, id });
        if requested_seq.is_some() && action == Action::Created {
            break;
        }
    }
    Ok(page)
}
