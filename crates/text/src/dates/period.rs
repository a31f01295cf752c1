//! Ranges of calendar dates, and the date arithmetic that both languages share.

use jiff::Span;
use jiff::civil::Date;

use super::days::{Day, DayRange, to_day};

/// An inclusive range of dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// A part of a month or a year. All indexes are zero-based.
#[derive(Clone, Copy)]
pub(super) enum Subperiod {
    /// The indexes of the first and the last third.
    Thirds(i64, i64),
    Half(i64),
    Week(i64),
    LastWeek,
}

fn shift_date(date: Date, count: i64, unit: Unit) -> Option<Date> {
    let span = match unit {
        Unit::Day => Span::new().try_days(count),
        Unit::Week => Span::new().try_weeks(count),
        Unit::Month => Span::new().try_months(count),
        Unit::Year => Span::new().try_years(count),
    };
    date.checked_add(span.ok()?).ok()
}

impl Period {
    pub(super) fn from_ymd(year: i16, month: i64, day: i64) -> Option<Self> {
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(Self { first: date, last: date })
    }

    /// The period may extend into the next year.
    pub(super) fn from_months(year: i16, first_month: i64, month_count: i64) -> Option<Self> {
        let first = Self::from_ymd(year, first_month, 1)?.first;
        Some(Self { first, last: shift_date(first, month_count, Unit::Month)?.yesterday().ok()? })
    }

    /// `season` 0 is spring in the northern hemisphere. A winter belongs to the year in which it starts.
    pub(super) fn from_season(year: i16, season: i64) -> Option<Self> {
        Self::from_months(year, 3 + 3 * season, 3)
    }

    /// The calendar day, week, month or year that is `offset` units from `today`. Weeks start on Monday.
    pub(super) fn from_offset(today: Date, offset: i64, unit: Unit) -> Option<Self> {
        let date = shift_date(today, offset, unit)?;
        match unit {
            Unit::Day => Some(Self { first: date, last: date }),
            Unit::Week => Self::from_days(date, -i64::from(date.weekday().to_monday_zero_offset()), 7),
            Unit::Month => Self::from_months(date.year(), date.month().into(), 1),
            Unit::Year => Self::from_months(date.year(), 1, 12),
        }
    }

    /// The `weekday` (0 is Monday) of the week that is `week_offset` weeks from `today`.
    pub(super) fn from_weekday(today: Date, week_offset: i64, weekday: i64) -> Option<Self> {
        Self::from_days(Self::from_offset(today, week_offset, Unit::Week)?.first, weekday, 1)
    }

    pub(super) fn from_weekend(today: Date, week_offset: i64) -> Option<Self> {
        Self::from_days(Self::from_offset(today, week_offset, Unit::Week)?.first, 5, 2)
    }

    /// Adds a margin of half a `unit` at each end, as "three weeks ago" implies. Offsets are negative for the past.
    pub(super) fn from_approximate_offsets(today: Date, near_offset: i64, far_offset: i64, unit: Unit) -> Option<Self> {
        let margin_days = match unit {
            Unit::Day => 0,
            Unit::Week => 3,
            Unit::Month => 15,
            Unit::Year => 182,
        };
        let compute_bound =
            |offset: i64, margin_days: i64| shift_date(shift_date(today, offset, unit)?, margin_days, Unit::Day);
        Some(Self {
            first: compute_bound(near_offset.min(far_offset), -margin_days)?,
            last: compute_bound(near_offset.max(far_offset), margin_days)?,
        })
    }

    /// The `count` units that end on `today`.
    pub(super) fn from_lookback(today: Date, count: i64, unit: Unit) -> Option<Self> {
        Some(Self { first: shift_date(today, -count, unit)?, last: today })
    }

    /// `None` selects the whole period.
    pub(super) fn narrow_to(self, subperiod: Option<Subperiod>) -> Option<Self> {
        let day_count = i64::from(DayRange::from(self).count());
        let (start, end) = match subperiod {
            None => (0, day_count),
            // A month's thirds are its 旬, which start every 10 days regardless of its length.
            Some(Subperiod::Thirds(first_index, last_index)) => {
                let days_per_third = if day_count <= 31 { 10 } else { day_count / 3 };
                (
                    first_index * days_per_third,
                    if last_index == 2 { day_count } else { (last_index + 1) * days_per_third },
                )
            }
            Some(Subperiod::Half(index)) => (index * day_count / 2, (index + 1) * day_count / 2),
            Some(Subperiod::Week(index)) => (7 * index, 7 * index + 7),
            Some(Subperiod::LastWeek) => (day_count - 7, day_count),
        };
        Self::from_days(self.first, start, end - start)
    }

    /// The number of days from `date` to the period, or 0 if the period contains `date`.
    pub fn distance(self, date: Date) -> Day {
        DayRange::from(self).distance(to_day(date))
    }

    fn from_days(date: Date, day_offset: i64, day_count: i64) -> Option<Self> {
        Some(Self {
            first: shift_date(date, day_offset, Unit::Day)?,
            last: shift_date(date, day_offset + day_count - 1, Unit::Day)?,
        })
    }
}

impl From<Period> for DayRange {
    fn from(period: Period) -> Self {
        Self { first: to_day(period.first), last: to_day(period.last) }
    }
}
