//! Keeps a change from making a text shareable where it was not.

use crate::access::caller::ALL_SCOPES;
use crate::error::Result;
use crate::record::lifecycle::{Origin, SaidIn};
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::write::edit::Edit;

/// An agent repeats what it was told, so what it writes globally is shared no further than a captured sentence.
pub(super) fn confine_to_caller(edit: &Edit, record: &mut Record) {
    let Some(scope) = edit.caller.scope().filter(|scope| *scope != ALL_SCOPES) else { return };
    if record.scope.is_none() && record.origin.is_none() {
        // A text with words from two scopes may be shared in neither.
        let said_in = record.said_in.get_or_insert(SaidIn { scope: Some(scope.into()) });
        record.is_private |= said_in.scope.as_deref() != Some(scope);
    }
}

/// Gives `record` the private zone of its key's current version, unless it has a zone of its own.
pub(super) fn inherit_private_zone(edit: &Edit, record: &mut Record) -> Result<()> {
    let chain = record.get_chain().filter(|_| record.explicit.zone.is_none());
    if let Some(current) = chain.map_or(Ok(None), |chain| edit.find_first(&Lookup::Current(chain), |_| true))? {
        record.explicit.zone = current.record.get_private_zone();
    }
    Ok(())
}

/// Marks the reply to `message`, which is about to lose the text that keeps that reply from being shared.
pub(super) fn keep_reply_private(edit: &mut Edit, message: &Record, is_sensitive: impl FnOnce() -> bool) -> Result<()> {
    let id = Origin::Assistant.get_other_side_id(&message.id).filter(|_| message.origin == Some(Origin::User));
    if let Some(StoredRecord { seq, record }) = id.map_or(Ok(None), |id| edit.find_by_id(&id))?
        && !record.is_private
        && is_sensitive()
    {
        edit.stage(seq, Some(Record { is_private: true, ..record }));
    }
    Ok(())
}
