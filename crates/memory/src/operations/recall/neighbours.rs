//! The links of one memory. Links are not stored: they are computed on read, and so follow every change.

use itertools::Itertools;
use jiyi_index::Doc;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::check_name;
use crate::record::memory::Memory;
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::search::links::{Link, LinkCandidate, LinkDetector, list_directly_linked};

/// The number of candidates from the keyword index, and also from the vector index.
const CANDIDATE_COUNT: usize = 12;
const MAX_POSTINGS: usize = 50_000;
const MAX_NEIGHBOURS: usize = 40;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Neighbours {
    /// By the precedence of their relations, then by weight.
    pub neighbours: Vec<Neighbour>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Neighbour {
    #[serde(flatten)]
    pub link: Link,
    pub memory: Memory,
}

/// `scope` is the project to see beside global memories; by default, the memory's own.
pub fn list_neighbours(runtime: &Runtime, caller: &Caller, id: &str, scope: Option<&str>) -> Result<Neighbours> {
    scope.map_or(Ok(()), |scope| check_name("scope", scope))?;
    let model = runtime.model.current();
    runtime.read(caller, Selection::default(), |view| {
        let StoredRecord { seq, record } = view.read_by_id(id)?;
        let in_scope = caller.with_scope(scope.or(record.scope.as_deref()))?;
        let view = &view.reselect(&in_scope, Selection::HISTORY)?;
        let Some(doc) = view.find_doc(seq).filter(|&doc| view.is_visible(doc)) else {
            return Ok(Neighbours::default());
        };
        let (subject, detector) =
            (LinkCandidate::new(doc, record), LinkDetector::new(view, model.as_ref().map(|model| &model.embedder)));
        let mut neighbours = Vec::new();
        let candidates =
            find_candidates(view, &subject).into_iter().filter_map(|other| view.read_doc(other).transpose());
        for stored in view.collect_reply(candidates)? {
            let other = view.find_doc(stored.seq).map(|doc| LinkCandidate::new(doc, stored.record.clone()));
            let link = other.and_then(|other| detector.detect_link(&subject, &other));
            neighbours.extend(link.map(|link| Neighbour { link, memory: view.to_memory(stored) }));
        }
        neighbours.sort_by(|a, b| a.link.relation.cmp(&b.link.relation).then(b.link.weight.total_cmp(&a.link.weight)));
        neighbours.truncate(MAX_NEIGHBOURS);
        Ok(Neighbours { neighbours })
    })
}

fn find_candidates(view: &View, subject: &LinkCandidate) -> Vec<Doc> {
    let is_candidate = |other: Doc| {
        other != subject.doc && view.is_visible(other) && view.entry(other).attributes.stored_state.is_live()
    };
    let by_keywords = view.keywords().major.find_similar(&subject.terms, CANDIDATE_COUNT, MAX_POSTINGS, is_candidate);
    let by_vectors = view.vectors().and_then(|vectors| {
        let target = vectors.index.similarities().get_search_target(&vectors.index.vector(subject.doc)?);
        Some(vectors.index.nearest(&target, CANDIDATE_COUNT, is_candidate))
    });
    let linked = list_directly_linked(view, subject).filter(|&other| view.is_visible(other)).take(MAX_NEIGHBOURS);
    linked
        .chain(by_keywords.into_iter().map(|(other, _)| other))
        .chain(by_vectors.unwrap_or_default())
        .unique()
        .collect()
}
