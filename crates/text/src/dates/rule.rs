//! Date rules, and the disambiguation logic that both languages share.

use jiff::civil::Date;
use regex_automata::util::captures::Captures;

use super::days::Day;
use super::period::Period;

/// A pattern, and a function that resolves its match to candidate periods. If several patterns match at one offset,
/// the first wins.
pub(super) type Rule = (&'static str, fn(&RuleMatch) -> Option<Vec<Period>>);

/// Selects the year or week when the text omits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateContext {
    /// The latest period that has started, and the next one if it starts soon.
    Question,
    /// The nearest period.
    Statement,
}

pub(super) struct RuleMatch<'a> {
    pub text: &'a str,
    pub captures: &'a Captures,
    pub today: Date,
    pub context: DateContext,
    /// The last day of the previous mention, if this match continues it, as in "6月9日和12日".
    pub previous_date: Option<Date>,
}

impl RuleMatch<'_> {
    pub fn get_group(&self, name: &str) -> Option<&str> {
        self.captures.get_group_by_name(name).map(|span| &self.text[span.range()])
    }

    pub fn get_preceding_text(&self) -> &str {
        &self.text[..self.captures.get_match().map_or(0, |full_match| full_match.start())]
    }

    /// Resolves an annual period in `year` if the text gave one, otherwise in the most likely year.
    pub fn resolve_annual(
        &self,
        year: Option<i16>,
        period_in_year: impl Fn(i16) -> Option<Period>,
    ) -> Option<Vec<Period>> {
        if let Some(year) = year {
            return Some(vec![period_in_year(year)?]);
        }
        let list_candidates =
            |date: Date| (date.year() - 4..=date.year() + 1).filter_map(&period_in_year).collect::<Vec<_>>();
        match self.previous_date {
            Some(previous_date) => Some(vec![
                list_candidates(previous_date).into_iter().min_by_key(|period| period.distance(previous_date))?,
            ]),
            None => self.select_likely_periods(list_candidates(self.today), 92),
        }
    }

    /// Selects from the sorted `candidates` by `self.context`. A question gets the latest one that has started, and
    /// the next one if it starts within `max_days_ahead`.
    fn select_likely_periods(&self, candidates: Vec<Period>, max_days_ahead: Day) -> Option<Vec<Period>> {
        if self.context == DateContext::Statement {
            return Some(vec![candidates.into_iter().min_by_key(|period| period.distance(self.today))?]);
        }
        let (started, future) = candidates.split_at(candidates.partition_point(|period| period.first <= self.today));
        let upcoming = future.first().filter(|period| period.distance(self.today) <= max_days_ahead);
        Some(started.last().into_iter().chain(upcoming).copied().collect())
    }

    /// Resolves a `weekday` (0 is Monday) whose week the text omits.
    pub fn resolve_bare_weekday(&self, weekday: i64) -> Option<Vec<Period>> {
        self.select_likely_periods(
            (-1..=1).filter_map(|week_offset| Period::from_weekday(self.today, week_offset, weekday)).collect(),
            6,
        )
    }
}
