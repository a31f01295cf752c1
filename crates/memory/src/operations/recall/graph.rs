//! A snapshot of the strongest memories and the links among them.

use itertools::Itertools;
use jiyi_text::length::truncate_text;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::catalog::view::View;
use crate::error::Result;
use crate::limits::{MAX_GRAPH_NODES, check_limit};
use crate::record::labels::{Kind, State, Zone};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::search::link_graph::{detect_links_among, read_strongest};
use crate::search::links::{Link, LinkCandidate, LinkDetector};

const DEFAULT_NODE_COUNT: usize = 500;
const MAX_NODE_TEXT_CHARS: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GraphRequest {
    /// The most nodes. Default 500; more than 5000 counts as 5000.
    pub limit: Option<usize>,
    /// See this project's memories beside the global ones; `*` for every project's.
    pub scope: Option<String>,
    /// Include superseded and merged memories.
    pub deep: Option<bool>,
    /// Default true.
    pub links: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Graph {
    /// Strongest first, by importance times strength.
    pub nodes: Vec<Node>,
    /// At most one for a pair of nodes.
    pub links: Vec<Link>,
    /// How many nodes there would be with no limit.
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub id: String,
    /// Its first 200 characters.
    pub text: String,
    pub at: Time,
    pub kind: Kind,
    pub zone: Zone,
    pub state: State,
    pub importance: f64,
    pub strength: f32,
    pub pinned: bool,
    pub scope: Option<String>,
}

pub fn build_link_graph(runtime: &Runtime, caller: &Caller, request: &GraphRequest) -> Result<Graph> {
    read_graph_nodes(runtime, caller, request, |view, memories, total, detector| {
        let to_node = |LinkCandidate { doc, record, .. }: &LinkCandidate| Node {
            id: record.id.clone(),
            text: truncate_text(&record.text, MAX_NODE_TEXT_CHARS),
            at: record.at,
            kind: record.kind(),
            zone: record.zone(),
            state: view.get_state(*doc),
            importance: record.importance(),
            strength: view.entry(*doc).curve.compute_strength(view.now()),
            pinned: record.pinned,
            scope: record.scope.clone(),
        };
        let docs = memories.iter().map(|memory| memory.doc).collect_vec();
        let links = if request.links == Some(false) {
            Vec::new()
        } else {
            detect_links_among(&memories, view, detector, |_| &docs)
        };
        Ok(Graph { nodes: memories.iter().map(to_node).collect(), links, total })
    })
}

/// Calls `build` with the strongest memories that `request` selects, and the number there would be with no limit.
pub(crate) fn read_graph_nodes<T>(
    runtime: &Runtime,
    caller: &Caller,
    request: &GraphRequest,
    build: impl FnOnce(&View, Vec<LinkCandidate>, usize, &LinkDetector) -> Result<T>,
) -> Result<T> {
    let limit = request.limit.unwrap_or(DEFAULT_NODE_COUNT).min(MAX_GRAPH_NODES);
    check_limit(limit, MAX_GRAPH_NODES)?;
    let selection = if request.deep == Some(true) { Selection::HISTORY } else { Selection::default() };
    let model = runtime.model.current();
    runtime.read(&caller.narrow(request.scope.as_deref(), false)?, selection, |view| {
        let (memories, total) = read_strongest(view, limit)?;
        build(view, memories, total, &LinkDetector::new(view, model.as_ref().map(|model| &model.embedder)))
    })
}
