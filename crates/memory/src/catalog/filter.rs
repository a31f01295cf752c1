//! What a request selects among the memories that its caller may see.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::ALL_SCOPES;
use crate::catalog::entry::VisibilityAttributes;
use crate::error::Result;
use crate::limits::{MAX_TAGS, check_count, check_name, reject_field};
use crate::record::labels::{Kind, State, Zone};
use crate::record::time::Time;

/// Conditions that a memory must all meet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// The vault is shown only when it is named here.
    pub zone: Option<Zone>,
    pub kind: Option<Kind>,
    /// It has every one of these.
    pub tags: Option<Vec<String>>,
    /// It belongs to this project, which leaves out global memories.
    pub scope: Option<String>,
    pub session: Option<String>,
    pub speaker: Option<String>,
    pub key: Option<String>,
    pub pinned: Option<bool>,
    pub tainted: Option<bool>,
    pub state: Option<State>,
    /// Its `at` is this or later.
    pub since: Option<Time>,
    /// Its `at` is this or earlier.
    pub until: Option<Time>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Selection<'a> {
    pub filter: Option<&'a Filter>,
    pub states: StateFilter,
    /// The reply is inserted into a prompt automatically, so it must contain no tainted record.
    pub is_for_prompt: bool,
}

/// The states that a view shows.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum StateFilter {
    /// Active and dormant, or the state that the filter names, unless that is asleep.
    #[default]
    Current,
    /// Also superseded and merged memories, and facts that a project shadows.
    History,
    /// Active and dormant, or any state that the filter names.
    Listing,
    /// Every state, unless the filter names one.
    Erasure,
}

impl<'a> Selection<'a> {
    pub const PROMPT: Self = Self { filter: None, states: StateFilter::Current, is_for_prompt: true };
    pub const HISTORY: Self = Self { filter: None, states: StateFilter::History, is_for_prompt: false };
    pub const PROMPT_HISTORY: Self = Self { is_for_prompt: true, ..Self::HISTORY };

    pub fn new(filter: &'a Filter, states: StateFilter) -> Self {
        Self { filter: Some(filter), states, is_for_prompt: false }
    }
}

impl Filter {
    pub(crate) fn check(&self) -> Result<()> {
        let names =
            [("scope", &self.scope), ("session", &self.session), ("speaker", &self.speaker), ("key", &self.key)];
        for (field, name) in names {
            name.iter().try_for_each(|name| check_name(field, name))?;
        }
        check_count("tags", self.tags.as_ref().map_or(0, Vec::len), MAX_TAGS)?;
        match (self.since, self.until) {
            (Some(since), Some(until)) if since.instant > until.instant => reject_field("since", "is later than until"),
            _ => Ok(()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        let unconditional = Self { tags: self.tags.clone().filter(Vec::is_empty), ..Self::default() };
        *self == unconditional || *self == Self { scope: Some(ALL_SCOPES.into()), ..unconditional }
    }

    /// Whether it names a session or a period, and nothing in which a sentence differs from its turn.
    pub(crate) fn selects_conversations(&self) -> bool {
        let Self { session, since, until, scope, speaker, .. } = self.clone();
        (session.is_some() || since.is_some() || until.is_some())
            && *self == Self { session, since, until, scope, speaker, ..Self::default() }
    }

    pub(super) fn matches(&self, attributes: &VisibilityAttributes) -> bool {
        let matches_field = |expected: &Option<String>, actual: &Option<Box<str>>| {
            expected.is_none() || expected.as_deref() == actual.as_deref()
        };
        self.zone.is_none_or(|zone| zone == attributes.zone)
            && (matches_field(&self.scope, &attributes.scope) || self.scope.as_deref() == Some(ALL_SCOPES))
            && self.kind.is_none_or(|kind| kind == attributes.kind)
            && self.pinned.is_none_or(|pinned| pinned == attributes.pinned)
            && self.tainted.is_none_or(|tainted| tainted == attributes.tainted)
            && matches_field(&self.session, &attributes.session)
            && matches_field(&self.speaker, &attributes.speaker)
            && self.since.is_none_or(|since| attributes.at >= since.instant)
            && self.until.is_none_or(|until| attributes.at <= until.instant)
            && self.tags.iter().flatten().all(|tag| attributes.tags.contains(tag))
    }
}
