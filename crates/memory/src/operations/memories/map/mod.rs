//! The star map: the strongest memories, positioned by meaning.

mod clusters;
mod layout;
mod vectors;

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use jiyi_index::Doc;
use jiyi_text::fold::fold;
use jiyi_text::length::truncate_text;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::error::Result;
use crate::operations::memories::map::clusters::find_clusters;
use crate::operations::memories::map::layout::arrange_clusters;
use crate::operations::memories::map::vectors::compute_map_vectors;
use crate::operations::recall::graph::{GraphRequest, read_graph_nodes};
use crate::record::labels::{Kind, State, Zone};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::runtime::indexing::load_vectors;
use crate::search::link_graph::detect_links_among;
use crate::search::links::{LinkCandidate, Relation};
use crate::search::topics::extract_topics;

/// Days from now, for the time slider.
const DAYS_AHEAD: [i64; 8] = [0, 7, 30, 90, 180, 365, 730, 1_825];
const MAX_STAR_TEXT_CHARS: usize = 80;
const MAX_LABEL_TERMS: usize = 3;
/// A cluster's label is extracted from a prefix of this length of each text.
const MAX_LABEL_SOURCE_BYTES: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StarMap {
    /// Strongest first.
    pub stars: Vec<Star>,
    pub clusters: Vec<Cluster>,
    pub links: Vec<Line>,
    /// How many stars there would be with no limit.
    pub total: usize,
    /// The days from now that each star's `strengths` are for.
    pub days: Vec<i64>,
    /// False if the positions come from shared words, because too few memories have vectors.
    pub semantic: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Star {
    pub id: String,
    /// Its first 80 characters.
    pub text: String,
    pub at: Time,
    pub kind: Kind,
    pub zone: Zone,
    pub state: State,
    pub scope: Option<String>,
    pub importance: f64,
    pub strengths: Vec<f32>,
    /// Zero or less if it is dormant now. Null if it never will be.
    pub dormant_in_days: Option<i64>,
    /// x, y and z, each from -1 to 1. The first two are the flat map.
    pub place: [f32; 3],
    pub cluster: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    /// Up to three tags or words that distinguish it from the other clusters.
    pub terms: Vec<String>,
    pub place: [f32; 3],
    pub radius: f32,
    pub stars: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Line {
    /// Positions in `stars`.
    pub from: usize,
    pub to: usize,
    pub relation: Relation,
    pub weight: f32,
}

pub fn build_map(runtime: &Runtime, caller: &Caller, request: &GraphRequest) -> Result<StarMap> {
    load_vectors(runtime, &runtime.open_space(caller.space())?)?;
    read_graph_nodes(runtime, caller, request, |view, memories, total, detector| {
        let now = view.now();
        let (vectors, semantic) = compute_map_vectors(&memories, view);
        let groups = find_clusters(&vectors);
        let (discs, positions) = arrange_clusters(&vectors, &groups);
        let mut cluster_indexes = vec![0; memories.len()];
        groups
            .iter()
            .enumerate()
            .for_each(|(cluster, members)| members.iter().for_each(|member| cluster_indexes[*member] = cluster));

        let cluster_docs: Vec<Vec<Doc>> =
            groups.iter().map(|members| members.iter().map(|member| memories[*member].doc).collect()).collect();

        let links = if request.links == Some(false) {
            Vec::new()
        } else {
            detect_links_among(&memories, view, detector, |index| &cluster_docs[cluster_indexes[index]])
        };
        let index_by_id: HashMap<&str, usize> = memories.iter().map(|memory| &*memory.record.id).zip(0..).collect();
        let to_star = |(index, LinkCandidate { doc, record, .. }): (usize, &LinkCandidate)| {
            let (entry, add_days) = (view.entry(*doc), |days| now + SignedDuration::from_hours(24 * days));
            let state = view.get_state(*doc);
            let days_left = Timestamp::from_second(entry.attributes.retention_key.0)
                .ok()
                .map(|dormancy_time| dormancy_time.duration_since(now).as_hours().div_euclid(24) + 1);
            Star {
                id: record.id.clone(),
                text: truncate_text(&record.text, MAX_STAR_TEXT_CHARS),
                at: record.at,
                kind: record.kind(),
                zone: record.zone(),
                scope: record.scope.clone(),
                importance: record.importance(),
                strengths: DAYS_AHEAD
                    .map(|ahead| (100.0 * entry.curve.compute_strength(add_days(ahead))).round() / 100.0)
                    .into(),
                dormant_in_days: if state == State::Dormant { Some(days_left.unwrap_or(0).min(0)) } else { days_left },
                place: positions[index],
                cluster: cluster_indexes[index],
                state,
            }
        };
        let tag_counts = memories.iter().flat_map(|memory| &memory.record.tags).counts();
        let to_cluster = |(members, (centre, radius)): (&Vec<usize>, ([f32; 3], f32))| {
            let records = members.iter().map(|member| &memories[*member].record);
            // Tags precede extracted words, if they are common in this cluster and rare in the others.
            let tags = records.clone().flat_map(|record| &record.tags).counts().into_iter();
            let tags = tags
                .filter(|(tag, count)| *count > 1 && 4 * count >= members.len() && 3 * count >= tag_counts[tag])
                .sorted_by_key(|(tag, count)| (Reverse(*count), *tag))
                .map(|(tag, _)| tag.clone());
            let texts =
                records.map(|record| fold(&record.text[..record.text.floor_char_boundary(MAX_LABEL_SOURCE_BYTES)]));
            let words = extract_topics(&texts.collect_vec(), &view.keywords().major, MAX_LABEL_TERMS);
            let terms = tags.chain(words).unique_by(|term| fold(term)).take(MAX_LABEL_TERMS).collect();
            Cluster { terms, place: centre, radius, stars: members.len() }
        };
        Ok(StarMap {
            stars: memories.iter().enumerate().map(to_star).collect(),
            clusters: groups.par_iter().zip(discs).map(to_cluster).collect(),
            links: links
                .iter()
                .map(|link| Line {
                    from: index_by_id[&*link.from],
                    to: index_by_id[&*link.to],
                    relation: link.relation,
                    weight: link.weight,
                })
                .collect(),
            days: DAYS_AHEAD.into(),
            total,
            semantic,
        })
    })
}
