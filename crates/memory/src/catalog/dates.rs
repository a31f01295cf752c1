//! The day of each memory, and the days that its text mentions.

use jiyi_index::Doc;
use jiyi_text::dates::{Day, DayRange};

/// By [`Doc`], and compact so that a query with a date can scan it.
#[derive(Default)]
pub struct DateIndex(Vec<Option<DateEntry>>);

#[derive(Clone, Copy)]
struct DateEntry {
    day: Day,
    /// From the first to the last day that its text mentions.
    mentioned: DayRange,
}

impl DateIndex {
    pub fn insert(&mut self, doc: Doc, day: Day, mentioned: &[DayRange]) {
        self.0.resize(self.0.len().max(doc as usize + 1), None);
        let hull =
            mentioned.iter().copied().reduce(|a, b| DayRange { first: a.first.min(b.first), last: a.last.max(b.last) });
        self.0[doc as usize] = Some(DateEntry { day, mentioned: hull.unwrap_or(DayRange::from_day(day)) });
    }

    pub fn remove(&mut self, doc: Doc) {
        self.0[doc as usize] = None;
    }

    pub fn list_days(&self) -> impl Iterator<Item = Day> {
        self.0.iter().flatten().map(|entry| entry.day)
    }

    pub fn get_day(&self, doc: Doc) -> Day {
        self.0[doc as usize].map_or(0, |entry| entry.day)
    }

    /// Whether its day is within `tolerance_days` of one of `periods`, or its mentioned range overlaps one.
    pub fn is_near_periods(&self, doc: Doc, periods: &[DayRange], tolerance_days: Day) -> bool {
        let is_near = |entry: DateEntry| {
            periods
                .iter()
                .any(|period| period.distance(entry.day) <= tolerance_days || period.overlap(entry.mentioned) > 0)
        };
        self.0[doc as usize].is_some_and(is_near)
    }

    pub fn list_near_periods(&self, periods: &[DayRange], tolerance_days: Day) -> impl Iterator<Item = Doc> {
        (0..self.0.len() as Doc).filter(move |&doc| self.is_near_periods(doc, periods, tolerance_days))
    }
}
