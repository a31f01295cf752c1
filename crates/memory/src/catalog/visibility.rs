//! The one rule for which memories a view shows: the caller's rights, then the selection.

use itertools::Itertools;
use jiyi_index::Doc;

use crate::access::caller::ALL_SCOPES;
use crate::catalog::entry::{Capture, VisibilityAttributes};
use crate::catalog::facts::FactEntry;
use crate::catalog::filter::StateFilter;
use crate::catalog::view::View;
use crate::record::labels::{State, Zone};
use crate::record::lookup::Lookup;

/// A summary leads to a reply, that to its message, and that to an excerpt.
const MAX_RELATION_DEPTH: usize = 3;

impl View<'_> {
    pub fn is_visible(&self, doc: Doc) -> bool {
        self.permits_state(self.get_state(doc)) && self.permits_attributes(&self.entry(doc).attributes)
    }

    /// Returns what a search delivers when `doc` matches. A summary is found through its sources, which match as well as
    /// they did before they were merged. If a filter excludes the summary but not the source, the source is delivered.
    pub fn resolve_hit(&self, doc: Doc) -> Option<Doc> {
        let attributes = &self.entry(doc).attributes;
        if attributes.stored_state != State::Merged || !self.replaces_sources_with_summary() {
            return (self.is_visible(doc) && !(attributes.is_summary && self.replaces_sources_with_summary()))
                .then_some(doc);
        }
        // An import may name a summary that never arrived.
        let summary =
            self.find_doc_by_id(attributes.summary_id.as_deref()?).filter(|doc| self.entry(*doc).attributes.is_summary);
        let is_source_visible = || self.get_filter_state().is_none() && self.permits_attributes(attributes);
        summary.filter(|summary| self.is_visible(*summary)).or_else(|| is_source_visible().then_some(doc))
    }

    /// Lists the visible facts by priority, each with its scope.
    pub fn list_facts(&self) -> impl Iterator<Item = (Option<&str>, &FactEntry)> {
        let scopes = self.catalog.facts.iter().filter(|(scope, _)| self.caller.can_see_scope(*scope));
        let by_scope = scopes.map(move |(scope, facts)| {
            let is_visible = move |fact: &FactEntry| {
                !self.is_shadowed(scope, fact.key)
                    && (!self.caller.is_shared() || self.find_doc(fact.seq).is_some_and(|doc| self.is_visible(doc)))
            };
            facts
                .facts
                .iter()
                .filter(move |(_, fact)| is_visible(fact))
                .map(move |(priority, fact)| (priority, scope, fact))
        });
        by_scope.kmerge_by(|a, b| a.0 < b.0).map(|(_, scope, fact)| (scope, fact))
    }

    /// Whether it is visible, or is a merged source that [`Self::resolve_hit`] may deliver.
    pub(super) fn permits_read(&self, attributes: &VisibilityAttributes) -> bool {
        let state = self.strength_context.get_state(attributes.stored_state, attributes.retention_key);
        let is_deliverable_source = state == State::Merged && self.replaces_sources_with_summary();
        (self.permits_state(state) || is_deliverable_source) && self.permits_attributes(attributes)
    }

    fn replaces_sources_with_summary(&self) -> bool {
        self.selection.states == StateFilter::Current && !self.permits_state(State::Merged)
    }

    fn get_filter_state(&self) -> Option<State> {
        self.selection.filter.and_then(|filter| filter.state)
    }

    fn permits_state(&self, state: State) -> bool {
        let states = self.selection.states;
        match (self.get_filter_state(), state) {
            (Some(expected), _) if expected != state => false,
            (Some(_), State::Asleep) => matches!(states, StateFilter::Listing | StateFilter::Erasure),
            (Some(_), _) | (None, State::Active | State::Dormant) => true,
            (None, State::Superseded | State::Merged) => matches!(states, StateFilter::History | StateFilter::Erasure),
            (None, State::Asleep) => states == StateFilter::Erasure,
        }
    }

    /// Checks everything but the state.
    fn permits_attributes(&self, attributes: &VisibilityAttributes) -> bool {
        (attributes.zone != Zone::Vault || self.is_vault_open())
            && (!self.caller.is_shared() || self.is_shareable(attributes))
            && !((attributes.tainted || attributes.is_scheduled) && self.selection.is_for_prompt)
            && self.caller.can_see_scope(attributes.scope.as_deref())
            && !self.is_shadowed(attributes.scope.as_deref(), attributes.fact_key)
            && (self.filter_key.is_none() || self.filter_key == attributes.key)
            && self.selection.filter.is_none_or(|filter| filter.matches(attributes))
    }

    /// The vault is shown only if the filter names a zone, even to a caller that may read it.
    fn is_vault_open(&self) -> bool {
        self.caller.can_read_vault() && self.selection.filter.is_some_and(|filter| filter.zone.is_some())
    }

    fn is_shadowed(&self, scope: Option<&str>, key: Option<u64>) -> bool {
        scope.is_none() && self.shadowing_facts.zip(key).is_some_and(|(facts, key)| facts.by_key.contains_key(&key))
    }

    /// What was captured may be shared only in the scope in which it was said.
    fn is_shareable(&self, attributes: &VisibilityAttributes) -> bool {
        let scope = self.caller.scope().filter(|scope| *scope != ALL_SCOPES);
        let was_said_here = match &attributes.capture {
            Capture::Written => true,
            Capture::InScope => attributes.scope.as_deref() == scope,
            Capture::Global(sentence) => {
                sentence.1.as_deref() == scope
                    || sentence.0.is_some_and(|excerpt| {
                        self.lookups().find_all(&Lookup::SaidIn { excerpt, scope }).next().is_some()
                    })
            }
        };
        was_said_here && !self.may_be_sensitive(attributes, MAX_RELATION_DEPTH)
    }

    /// Until a turn is graded, the zones of its sentences are unknown.
    fn may_be_sensitive(&self, attributes: &VisibilityAttributes, depth: usize) -> bool {
        let mut related = attributes.related_ids.iter().filter_map(|id| self.find_doc_by_id(id));
        attributes.is_sensitive
            || attributes.is_ungraded
            || (depth > 0 && related.any(|doc| self.may_be_sensitive(&self.entry(doc).attributes, depth - 1)))
    }
}
