//! Changes to the store as plain data. They are encoded before the one write transaction starts, so that it is short,
//! and a compaction can apply them a second time to its copy.

use half::f16;

use crate::error::Result;
use crate::record::lifecycle::Seq;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::record::usage::Usage;
use crate::store::audit::event::{Action, Digest, compute_digest};
use crate::store::encoding::{append_usage, encode_record};
use crate::store::overflow::{ChunkRange, Overflow};
use crate::store::tables::{PurgeCurve, StoredModel};

/// What a change costs in addition to its bytes.
const OVERHEAD_BYTES: usize = 128;
/// The writes of every space wait for a commit.
const MAX_CHUNK_BYTES_PER_COMMIT: usize = 1 << 20;

pub enum StoreChange {
    Space(SpaceName, Vec<RowChange>),
    SetModel(Box<StoredModel>),
    /// Drops the vectors of every model but the one with this fingerprint.
    DropOtherVectors(String),
    SetPurgeCurve(PurgeCurve),
}

pub enum RowChange {
    SetNextSeq(Seq),
    SetRecord {
        seq: Seq,
        action: Action,
        digest: Digest,
        bytes: Vec<u8>,
        /// `None` if it is short, or its chunks are stored already.
        overflow: Option<Overflow>,
        old_revision: u64,
    },
    AddChunks(Seq, Overflow),
    /// Has no effect if the record or one of its revisions names them.
    RemoveChunks(Seq, ChunkRange),
    SetUsage(Seq, Usage),
    DeleteRecord(Seq),
    /// `None` removes it.
    SetNote(String, Option<String>),
    SetVectors {
        fingerprint: String,
        seq: Seq,
        bytes: Vec<u8>,
    },
    /// Of every model.
    RemoveVectors(Vec<Seq>),
}

impl RowChange {
    /// `old_revision` is that of the record that it replaces, which `Action::Reworded` keeps under that number.
    pub fn from_record(seq: Seq, record: &Record, action: Action, old_revision: u64) -> Result<Self> {
        let audited = encode_record(record)?;
        let digest = compute_digest(&audited);
        let (row, overflow) = Overflow::split_off(audited);
        Ok(Self::SetRecord { seq, action, digest, bytes: append_usage(row, &record.usage)?, overflow, old_revision })
    }

    /// Stores `wordings`, oldest first, of which all but the last become revisions.
    pub fn from_wordings<'a>(
        seq: Seq,
        wordings: impl IntoIterator<Item = &'a Record>,
        mut action: Action,
    ) -> impl Iterator<Item = Result<Self>> {
        let mut old_revision = 0;
        wordings.into_iter().map(move |record| {
            let action = std::mem::replace(&mut action, Action::Reworded);
            Self::from_record(seq, record, action, std::mem::replace(&mut old_revision, record.revision))
        })
    }

    pub fn from_vectors(fingerprint: &str, seq: Seq, values: &[f32]) -> Self {
        let bytes = values.iter().flat_map(|value| f16::from_f32(*value).to_le_bytes()).collect();
        Self::SetVectors { fingerprint: fingerprint.into(), seq, bytes }
    }

    /// Returns the change that takes back an `AddChunks`.
    pub fn to_chunk_removal(&self) -> Option<Self> {
        if let Self::AddChunks(seq, overflow) = self { Some(Self::RemoveChunks(*seq, overflow.range)) } else { None }
    }

    fn measure_bytes(&self) -> usize {
        OVERHEAD_BYTES
            + match self {
                Self::SetRecord { bytes, overflow: Some(overflow), .. } => bytes.len() + overflow.bytes.len(),
                Self::SetRecord { bytes, .. }
                | Self::SetVectors { bytes, .. }
                | Self::AddChunks(_, Overflow { bytes, .. }) => bytes.len(),
                Self::SetNote(_, Some(json)) => json.len(),
                _ => 0,
            }
    }
}

/// Takes the chunks out of `rows` if they are too many for one commit, and returns them as a series of commits.
pub fn take_chunk_commits(rows: &mut [RowChange]) -> Vec<Vec<RowChange>> {
    let (mut commits, mut commit_bytes) = (Vec::<Vec<RowChange>>::new(), 0);
    if rows.iter().map(RowChange::measure_bytes).sum::<usize>() <= MAX_CHUNK_BYTES_PER_COMMIT {
        return commits;
    }
    for row in rows {
        let RowChange::SetRecord { seq, overflow, .. } = row else { continue };
        let Some(addition) = overflow.take().map(|overflow| RowChange::AddChunks(*seq, overflow)) else { continue };
        commit_bytes += addition.measure_bytes();
        match commits.last_mut() {
            Some(commit) if commit_bytes <= MAX_CHUNK_BYTES_PER_COMMIT => commit.push(addition),
            _ => {
                commit_bytes = addition.measure_bytes();
                commits.push(vec![addition]);
            }
        }
    }
    commits
}

impl StoreChange {
    pub fn measure_bytes(&self) -> usize {
        let rows = if let Self::Space(_, rows) = self { &rows[..] } else { &[] };
        OVERHEAD_BYTES + rows.iter().map(RowChange::measure_bytes).sum::<usize>()
    }
}
