//! Merges one planned group of episodes into a summary.

use crate::error::Result;
use crate::operations::maintenance::consolidation::plan::EpisodeGroup;
use crate::record::labels::Kind;
use crate::record::lifecycle::{ConsolidationState, Derivation};
use crate::record::stored::{ExplicitAttributes, Record, StoredRecord};
use crate::record::usage::Usage;
use crate::write::edit::Edit;
use crate::write::summaries::build_summary_text;

pub struct GroupMerge {
    pub summary: Record,
    pub is_new: bool,
    /// The episodes that were in no summary before.
    pub merged_count: usize,
}

/// `None` if one of the records has changed since the plan was made.
pub fn merge_group(edit: &mut Edit, group: &EpisodeGroup) -> Result<Option<GroupMerge>> {
    let members = group.members.iter().map(|member| (member.seq, &member.record));
    for (seq, planned) in members.chain(group.summary.iter().map(|summary| (summary.seq, &summary.record))) {
        if edit.find_by_seq(seq)?.is_none_or(|current| {
            Record { usage: planned.usage.clone(), meta: planned.meta.clone(), ..current.record } != *planned
        }) {
            return Ok(None);
        }
    }
    let record = build_summary(edit, group);
    let summary = match group.summary.clone() {
        Some(summary) => edit.update(summary, |summary| *summary = record)?.record,
        None => edit.create(record)?.record,
    };
    for member in &group.members {
        let source = StoredRecord { seq: member.seq, record: member.record.clone() };
        edit.update(source, |source| source.consolidation = ConsolidationState::MergedInto(summary.id.clone()))?;
    }
    let merged_count = group.members.iter().filter(|member| member.record.summary_id().is_none()).count();
    Ok(Some(GroupMerge { summary, is_new: group.summary.is_none(), merged_count }))
}

/// The summary is as recent, as important and as strong as the best of its sources.
fn build_summary(edit: &Edit, group: &EpisodeGroup) -> Record {
    let (forgetting, first) = (&edit.settings.forgetting, &group.members[0].record);
    let list_sources = || group.members.iter().map(|member| &member.record);
    let list_all = || list_sources().chain(group.summary.iter().map(|summary| &summary.record));
    let strongest =
        list_all().max_by_key(|record| forgetting.get_dormancy_second(&record.get_curve(forgetting))).unwrap_or(first);
    let base = match &group.summary {
        Some(StoredRecord { record, .. }) => Record { revision: record.revision + 1, ..record.clone() },
        None => Record {
            explicit: ExplicitAttributes { kind: Some(Kind::Semantic), zone: Some(first.zone()), ..Default::default() },
            scope: first.scope.clone(),
            speaker: first.speaker.clone(),
            tags: first.tags.clone(),
            origin: first.origin,
            ..Record::new(None, edit.now)
        },
    };
    Record {
        text: build_summary_text(list_sources(), &edit.settings.time_zone),
        derivation: Derivation::Summary { sources: list_sources().map(|source| source.id.clone()).collect() },
        at: list_all().map(|record| record.at).max_by_key(|at| at.instant).unwrap_or(first.at),
        explicit: ExplicitAttributes {
            importance: list_all().map(Record::importance).reduce(f64::max),
            emotion: list_all().map(Record::emotion).reduce(f64::max),
            ..base.explicit
        },
        usage: Usage {
            recalls: list_all().map(|record| record.usage.recalls).max().unwrap_or(0),
            ..strongest.usage.clone()
        },
        ..base
    }
}
