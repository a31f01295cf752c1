//! Finds date expressions in Chinese and English text.

mod chinese;
pub(crate) mod days;
mod english;
mod period;
pub(crate) mod rule;

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex_automata::meta::Regex;

pub use self::days::{Day, DayRange, to_day};
pub use self::period::Period;
pub use self::rule::DateContext;
use self::rule::{Rule, RuleMatch};

static RULES: LazyLock<(Regex, Vec<Rule>)> = LazyLock::new(|| {
    let rules = [chinese::RULES, english::RULES].concat();
    let fragments = || chinese::FRAGMENTS.iter().chain(english::FRAGMENTS);
    let expand_pattern =
        |rule: &Rule| fragments().fold(rule.0.to_owned(), |pattern, (name, fragment)| pattern.replace(name, fragment));
    (
        Regex::new_many(&rules.iter().map(expand_pattern).collect::<Vec<_>>())
            .expect("the date patterns are valid regexes"),
        rules,
    )
});

const RANGE_CONNECTORS: [&str; 10] = ["至", "到", "-", "~", "—", "–", "to", "through", "until", "till"];
const LIST_CONNECTORS: [&str; 8] = ["、", "和", "与", "及", "或", ",", "and", "or"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DateMention {
    /// The byte range in the folded text.
    pub span: Range<usize>,
    pub period: Period,
}

/// Returns the dates in `folded`, resolved against `today`. An ambiguous expression gives one mention per candidate.
pub fn find_date_mentions(folded: &str, today: Date, context: DateContext) -> Vec<DateMention> {
    let (regex, rules) = &*RULES;
    let mut mentions: Vec<DateMention> = Vec::new();
    // Most texts have no date, and `is_match` avoids the cost of capturing.
    if !regex.is_match(folded) {
        return mentions;
    }
    for captures in regex.captures_iter(folded) {
        let Some(full_match) = captures.get_match() else { continue };
        // If the previous expression has two candidates, use the first, which is not in the future.
        let previous = mentions.chunk_by(|a, b| a.span == b.span).next_back().and_then(<[_]>::first);
        let connector = previous.map_or("", |previous| folded[previous.span.end..full_match.start()].trim());
        let is_range = RANGE_CONNECTORS.contains(&connector);
        let previous_date =
            previous.filter(|_| is_range || LIST_CONNECTORS.contains(&connector)).map(|previous| previous.period.last);
        let rule_match = RuleMatch { text: folded, captures: &captures, today, context, previous_date };
        let periods = rules[full_match.pattern().as_usize()].1(&rule_match).unwrap_or_default();
        match previous.cloned().zip(periods.last()) {
            Some((previous, range_end)) if is_range && previous.period.first <= range_end.last => {
                while mentions.pop_if(|mention| mention.span == previous.span).is_some() {}
                let period = Period { first: previous.period.first, last: range_end.last };
                mentions.push(DateMention { span: previous.span.start..full_match.end(), period });
            }
            _ => mentions.extend(periods.into_iter().map(|period| DateMention { span: full_match.range(), period })),
        }
    }
    mentions
}

#[cfg(test)]
mod tests;
