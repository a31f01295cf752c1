//! The facts block: keyed and pinned memories, for the part of a prompt that should not change from turn to turn.

use jiyi_text::length::count_chars;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::access::caller::Caller;
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{check_budget, check_name, reject_field};
use crate::operations::prompt::facts_choice::{
    FactsChoice, MAX_OMITTED_IDS, MORE_FACTS_NOTICE, choose_facts, should_name_scopes,
};
use crate::operations::prompt::facts_snapshot::read_frozen_facts;
use crate::prompt::frame::FACTS_FRAME;
use crate::prompt::line::render_fact_line;
use crate::runtime::Runtime;

const DEFAULT_BUDGET: usize = 1_600;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FactsRequest {
    /// The most characters in `text`. Default 1600.
    pub budget: Option<usize>,
    /// See this project's facts beside the global ones; `*` for every project's.
    pub scope: Option<String>,
    /// Freezes the block for this conversation.
    pub session: Option<String>,
    /// The session that this one is a fork of, whose block it takes over.
    pub parent: Option<String>,
    /// Others than the owner will read it, so leave out the sensitive zone.
    pub shared: Option<bool>,
    /// Freeze nothing: a session that has no block yet gets the present one.
    pub peek: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Facts {
    /// To be added to the prompt as it is.
    pub text: String,
    /// Of the memories in `text`, in order.
    pub ids: Vec<String>,
    /// How many facts did not fit in the budget.
    pub omitted: usize,
    /// The first 20 of those, by priority.
    pub omitted_ids: Vec<String>,
}

pub fn build_facts(runtime: &Runtime, caller: &Caller, request: &FactsRequest) -> Result<Facts> {
    for (field, name) in [("scope", &request.scope), ("session", &request.session), ("parent", &request.parent)] {
        name.iter().try_for_each(|name| check_name(field, name))?;
    }
    if request.parent.is_some() && request.session.is_none() {
        return reject_field("parent", "needs a session");
    }
    check_budget(request.budget)?;
    let caller = &caller.narrow(request.scope.as_deref(), request.shared == Some(true))?;
    let max_chars = request.budget.unwrap_or(DEFAULT_BUDGET).saturating_sub(FACTS_FRAME.count_overhead());
    let choice = match &request.session {
        Some(session) => read_frozen_facts(
            runtime,
            caller,
            session,
            request.parent.as_deref(),
            max_chars,
            request.peek == Some(true),
        )?,
        None => runtime.read(caller, Selection::PROMPT, |view| choose_facts(view, max_chars))?,
    };
    Ok(render_facts(choice, max_chars, should_name_scopes(caller)))
}

/// Sorts the lines by key, so that a fact's position does not depend on the others.
fn render_facts(
    FactsChoice { chosen, mut omitted, mut omitted_ids }: FactsChoice,
    max_chars: usize,
    should_name_scopes: bool,
) -> Facts {
    let mut lines: Vec<_> =
        chosen.iter().map(|stored| (stored, render_fact_line(&stored.record, should_name_scopes))).collect();
    // A session's block may have been frozen under a larger budget.
    let mut total_chars: usize = lines.iter().map(|(_, line)| count_chars(line)).sum();
    while let Some((stored, line)) =
        lines.pop_if(|_| total_chars + if omitted > 0 { MORE_FACTS_NOTICE.len() } else { 0 } > max_chars)
    {
        (total_chars, omitted) = (total_chars - count_chars(&line), omitted + 1);
        omitted_ids.insert(0, stored.record.id.clone());
    }
    omitted_ids.truncate(MAX_OMITTED_IDS);
    lines.sort_by_key(|(stored, _)| (stored.record.key.as_deref(), stored.seq));
    let notice = (omitted > 0 && !lines.is_empty()).then_some(MORE_FACTS_NOTICE);
    Facts {
        text: FACTS_FRAME.wrap_lines(&lines.iter().map(|(_, line)| &**line).chain(notice).collect::<String>()),
        ids: lines.iter().map(|(stored, _)| stored.record.id.clone()).collect(),
        omitted,
        omitted_ids,
    }
}
