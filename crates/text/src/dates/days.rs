//! Dates as day numbers, which are cheap to compare.

use jiff::civil::Date;

/// Days since 1970-01-01.
pub type Day = i32;

/// An inclusive range of day numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DayRange {
    pub first: Day,
    pub last: Day,
}

pub fn to_day(date: Date) -> Day {
    (date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24) as Day
}

impl DayRange {
    pub fn from_day(day: Day) -> Self {
        Self { first: day, last: day }
    }

    /// The number of days in the range.
    pub fn count(self) -> Day {
        self.last - self.first + 1
    }

    /// The number of days from `day` to the range, or 0 if the range contains `day`.
    pub fn distance(self, day: Day) -> Day {
        (self.first - day).max(day - self.last).max(0)
    }

    /// The number of days that are in both ranges.
    pub fn overlap(self, other: Self) -> Day {
        (self.last.min(other.last) - self.first.max(other.first) + 1).max(0)
    }
}
