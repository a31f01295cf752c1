//! Assigns new episodes to groups. Each is compared with a few earlier ones, so the cost is proportional to the number
//! of new episodes.

use foldhash::HashMap;
use jiff::Timestamp;
use jiyi_index::Doc;
use jiyi_text::length::count_chars;

use crate::access::caller::Caller;
use crate::catalog::entry::VisibilityAttributes;
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::operations::maintenance::consolidation::episode::Episode;
use crate::record::labels::{Kind, State};
use crate::record::lifecycle::Seq;
use crate::record::lookup::Lookup;
use crate::record::stored::{Record, StoredRecord};
use crate::runtime::Runtime;
use crate::search::links::LinkDetector;

/// Memories scanned under one read lock of the space. Writers wait for that lock, and later readers wait for them.
const MEMORIES_PER_READ: usize = 32;
const MAX_CANDIDATES: usize = 4;
const MAX_POSTINGS: usize = 2_000;
/// The Dice coefficient of terms from which two episodes are related.
const MIN_TERM_OVERLAP: f32 = 0.45;
/// The same threshold for episodes whose vectors are similar too.
const MIN_TERM_OVERLAP_IF_SIMILAR: f32 = 0.25;
/// A summary must stay short enough for a prompt.
const MAX_SOURCES: usize = 12;
const MAX_SUMMARY_CHARS: usize = 1_000;

#[derive(Default)]
pub struct ConsolidationPlan {
    pub groups: Vec<EpisodeGroup>,
    pub scanned: usize,
    /// The sequence number at which the next scan starts.
    pub next_seq: Seq,
    group_index_by_seq: HashMap<Seq, usize>,
}

pub struct EpisodeGroup {
    /// The existing summary that the new members are added to, if any.
    pub summary: Option<StoredRecord>,
    pub members: Vec<Episode>,
}

struct Planner<'a> {
    view: &'a View<'a>,
    detector: LinkDetector<'a>,
}

/// Plans for the memories from `first_seq` on that were written until `written_until`.
pub fn plan_consolidation(
    runtime: &Runtime,
    caller: &Caller,
    first_seq: Seq,
    written_until: Timestamp,
) -> Result<ConsolidationPlan> {
    let (mut plan, model) =
        (ConsolidationPlan { next_seq: first_seq, ..ConsolidationPlan::default() }, runtime.model.current());
    let mut plan_batch = |view: &View| {
        let (planner, start) = (
            Planner { view, detector: LinkDetector::new(view, model.as_ref().map(|model| &model.embedder)) },
            plan.next_seq,
        );
        for doc in view.list_written_from(start).take(MEMORIES_PER_READ) {
            let entry = view.entry(doc);
            let stored = if entry.attributes.kind == Kind::Episodic { view.read_by_seq(entry.seq)? } else { None };
            if stored.as_ref().is_some_and(|stored| stored.record.written_at > written_until) {
                return Ok(false);
            }
            plan.next_seq = entry.seq + 1;
            if let Some(stored) = stored.filter(|stored| planner.is_mergeable(&stored.record)) {
                plan.scanned += 1;
                let is_short = count_chars(&stored.record.text) < MAX_SUMMARY_CHARS;
                let assign = || {
                    is_short
                        .then(|| Episode::new(doc, stored))
                        .flatten()
                        .map_or(Ok(()), |episode| planner.assign_to_group(episode, &mut plan))
                };
                runtime.monitor.skip_on_panic("consolidation", assign)?;
            }
        }
        Ok(plan.next_seq > start)
    };
    while runtime.check_open().and_then(|()| runtime.read(caller, Selection::default(), &mut plan_batch))? {}
    Ok(plan)
}

impl Planner<'_> {
    /// A turn is not merged once sentences have been promoted from it.
    fn is_mergeable(&self, record: &Record) -> bool {
        record.is_consolidation_candidate()
            && record.quotes.is_empty()
            && self.view.lookups().find_all(&Lookup::DerivedFrom(&record.id)).next().is_none()
    }

    fn assign_to_group(&self, episode: Episode, plan: &mut ConsolidationPlan) -> Result<()> {
        let episode_attributes = &self.view.entry(episode.doc).attributes;
        let is_candidate = |doc: Doc| {
            let other = self.view.entry(doc);
            other.seq < episode.seq
                && other.attributes.kind == Kind::Episodic
                && have_same_filter_attributes(episode_attributes, &other.attributes)
        };
        for (doc, overlap) in self.view.keywords().major.find_similar_to(
            episode.doc,
            &episode.terms,
            MAX_CANDIDATES,
            MAX_POSTINGS,
            is_candidate,
        ) {
            if overlap < MIN_TERM_OVERLAP
                && (overlap < MIN_TERM_OVERLAP_IF_SIMILAR || self.detector.find_similarity(doc, episode.doc).is_none())
            {
                continue;
            }
            let planned = plan.group_index_by_seq.get(&self.view.entry(doc).seq).copied();
            let unplanned = if planned.is_none() { self.read_group(doc)? } else { None };
            if !planned
                .map(|group_index| &plan.groups[group_index])
                .or(unplanned.as_ref())
                .is_some_and(|group| group.can_add(&episode))
            {
                continue;
            }
            let group_index = planned.unwrap_or(plan.groups.len());
            plan.groups.extend(unplanned);
            plan.groups[group_index].members.push(episode);
            plan.group_index_by_seq
                .extend(plan.groups[group_index].members.iter().map(|member| (member.seq, group_index)));
            break;
        }
        Ok(())
    }

    /// Returns a group of the episode `doc` alone or, if it is merged already, of all sources of its summary.
    fn read_group(&self, doc: Doc) -> Result<Option<EpisodeGroup>> {
        let read_record = |doc: Doc| self.view.read_by_seq(self.view.entry(doc).seq);
        let Some(stored) = read_record(doc)? else { return Ok(None) };
        if self.is_mergeable(&stored.record) {
            return Ok(Episode::new(doc, stored).map(|episode| EpisodeGroup { summary: None, members: vec![episode] }));
        }
        let summary =
            stored.record.summary_id().and_then(|id| self.view.find_doc_by_id(id)).map_or(Ok(None), read_record)?;
        let Some(summary) =
            summary.filter(|summary| summary.record.get_stored_state() == State::Active && !summary.record.pinned)
        else {
            return Ok(None);
        };
        let mut members = Vec::new();
        for doc in summary.record.derived_from().iter().filter_map(|id| self.view.find_doc_by_id(id)) {
            members.extend(read_record(doc)?.and_then(|source| Episode::new(doc, source)));
        }
        Ok((members.len() == summary.record.derived_from().len())
            .then_some(EpisodeGroup { summary: Some(summary), members }))
    }
}

impl EpisodeGroup {
    fn can_add(&self, episode: &Episode) -> bool {
        let total_chars: usize =
            self.members.iter().chain([episode]).map(|member| count_chars(&member.record.text)).sum();
        self.members.len() < MAX_SOURCES
            && total_chars <= MAX_SUMMARY_CHARS
            && self.members.iter().all(|member| member.is_compatible_with(episode))
    }
}

/// Required for a merge, so that every filter that matches the sources also matches their summary.
fn have_same_filter_attributes(a: &VisibilityAttributes, b: &VisibilityAttributes) -> bool {
    (a.zone, &a.scope, &a.speaker, &a.tags) == (b.zone, &b.scope, &b.speaker, &b.tags)
}
