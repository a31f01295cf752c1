//! Writes a space as JSON Lines.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::access::caller::Caller;
use crate::error::Result;
use crate::limits::{MAX_META_BYTES, MAX_REVISION_BYTES, MAX_REVISIONS};
use crate::record::memory::Memory;
use crate::record::meta::Meta;
use crate::record::stored::Record;
use crate::record::usage::Usage;
use crate::runtime::Runtime;

/// All that the store holds of a memory except its text, which is beside this on an export's line. The field names are
/// keys of exports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exact {
    pub(super) record: Record,
    pub(super) usage: Usage,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) revisions: Vec<Record>,
}

#[derive(Serialize)]
struct ExportLine {
    #[serde(flatten)]
    memory: Memory,
    exact: Exact,
}

impl Exact {
    /// Drops the oldest revisions past a memory's limits, which an older export may exceed. Returns how many.
    pub fn trim_revisions(&mut self) -> usize {
        // An undo restores neither of these, and together they could pass a request's limit on values.
        let has_large_meta =
            self.revisions.iter().map(|revision| revision.meta.as_json().len()).sum::<usize>() > MAX_META_BYTES;
        for revision in &mut self.revisions {
            revision.drop_unlinked_quotes();
            if has_large_meta {
                revision.meta = Meta::default();
            }
        }
        let mut total_bytes = 0;
        let fits = |revision: &&Record| {
            total_bytes += serde_json::to_vec(revision).map_or(0, |json| json.len());
            total_bytes <= MAX_REVISION_BYTES
        };
        let kept_count = self.revisions.iter().rev().take(MAX_REVISIONS).take_while(fits).count();
        self.revisions.drain(..self.revisions.len() - kept_count).count()
    }
}

/// Writes one snapshot of the space, in every state and, if the caller may open it, with its vault. The inner error is that of `output`.
pub fn export_space(runtime: &Runtime, caller: &Caller, output: &mut dyn Write) -> Result<io::Result<()>> {
    let view = runtime.read_detached(caller)?;
    for row in view.read_all()? {
        let (stored, revisions) = row?;
        let exact = Exact {
            usage: stored.record.usage.clone(),
            record: Record { text: String::new(), ..stored.record.clone() },
            revisions,
        };
        let written = serde_json::to_writer(&mut *output, &ExportLine { memory: view.to_memory(stored), exact });
        if let Err(error) = written.map_err(io::Error::from).and_then(|()| output.write_all(b"\n")) {
            return Ok(Err(error));
        }
    }
    Ok(output.flush())
}
