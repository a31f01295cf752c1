//! Chooses the facts that fit a budget.

use crate::access::caller::{ALL_SCOPES, Caller};
use crate::catalog::view::View;
use crate::error::Result;
use crate::prompt::line::measure_scope_label;
use crate::record::stored::StoredRecord;

pub const MAX_OMITTED_IDS: usize = 20;
pub const MORE_FACTS_NOTICE: &str = "(More facts are stored; search memory for them.)\n";

/// Both lists are in order of priority.
#[derive(Default)]
pub struct FactsChoice {
    pub chosen: Vec<StoredRecord>,
    pub omitted: usize,
    pub omitted_ids: Vec<String>,
}

/// Takes facts by priority, and skips those that do not fit in `max_chars`.
pub fn choose_facts(view: &View, max_chars: usize) -> Result<FactsChoice> {
    let should_name_scopes = should_name_scopes(view.caller());
    let list_candidates = || {
        view.list_facts().map(|(scope, fact)| {
            (fact.seq, fact.line_chars as usize + scope.filter(|_| should_name_scopes).map_or(0, measure_scope_label))
        })
    };
    let all_fit =
        list_candidates().try_fold(max_chars, |remaining, (_, line_chars)| remaining.checked_sub(line_chars)).is_some();
    let mut remaining_chars = max_chars.saturating_sub(if all_fit { 0 } else { MORE_FACTS_NOTICE.len() });
    let read_fact = |seq| view.find_doc(seq).map_or(Ok(None), |doc| view.read_doc(doc));
    let mut choice = FactsChoice::default();
    for (seq, line_chars) in list_candidates() {
        if line_chars <= remaining_chars {
            remaining_chars -= line_chars;
            choice.chosen.extend(read_fact(seq)?);
            continue;
        }
        choice.omitted += 1;
        if choice.omitted <= MAX_OMITTED_IDS {
            choice.omitted_ids.extend(read_fact(seq)?.map(|stored| stored.record.id));
        }
    }
    Ok(choice)
}

/// A block that mixes projects says which each fact belongs to.
pub fn should_name_scopes(caller: &Caller) -> bool {
    caller.scope() == Some(ALL_SCOPES)
}
