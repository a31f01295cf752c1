//! Dates as people and spreadsheets write them.

use jiff::civil::{Date, DateTime, Time as Clock, date};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp};
use jiyi_memory::record::time::Time;

use crate::options::{DateOrder, ParseOptions};

const YEAR_FIRST: [&str; 4] = ["%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%Y年%m月%d日"];
const WITH_MONTH_NAME: [&str; 9] =
    ["%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%y", "%d-%b-%Y", "%d. %B %Y"];
const DAY_FIRST: [&str; 5] = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 5] = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"];
/// Day 0 of a spreadsheet's date numbers.
const SERIAL_EPOCH: Date = date(1899, 12, 30);

/// With no offset it is in the reader's time zone. The error says what is wrong with it.
pub fn parse(text: &str, options: &ParseOptions) -> Result<Time, String> {
    let zone = &options.time_zone;
    let utc = text.strip_suffix(" UTC").map(|time| format!("{time}Z"));
    if let Ok(time) = Time::parse_in(&utc.unwrap_or(text.replace(" +", "+")), zone) {
        return Ok(time);
    }
    let in_any = |formats: &[&str]| {
        let parsed = formats.iter().flat_map(|day| CLOCKS.map(|clock| strtime::parse(format!("{day}{clock}"), text)));
        let times = parsed.filter_map(|parsed| {
            parsed.ok().and_then(|parsed| {
                Some(parsed.to_date().ok()?.to_datetime(parsed.to_time().unwrap_or(Clock::midnight())))
            })
        });
        times.into_iter().find(|time| time.year() >= 1_000)
    };
    let local = match (in_any(&DAY_FIRST), in_any(&MONTH_FIRST), options.date_order) {
        (Some(a), Some(b), None) if a != b => {
            return Err("may be day first or month first; say which with --date-order dmy or mdy".into());
        }
        (day_first, _, Some(DateOrder::Dmy)) => day_first,
        (_, month_first, Some(DateOrder::Mdy)) => month_first,
        (day_first, month_first, None) => day_first.or(month_first),
    };
    let local = local.or_else(|| in_any(&YEAR_FIRST)).or_else(|| in_any(&WITH_MONTH_NAME));
    let in_zone = |local: DateTime| zone.to_timestamp(local).ok();
    let counted = || match text.parse::<f64>().ok()? {
        days @ 20_000.0..80_000.0 => {
            in_zone(DateTime::from(SERIAL_EPOCH) + SignedDuration::from_secs((days * 86_400.0).round() as i64))
        }
        seconds @ 1e8..1e10 => Timestamp::from_second(seconds as i64).ok(),
        milliseconds @ 1e11..1e13 => Timestamp::from_millisecond(milliseconds as i64).ok(),
        _ => None,
    };
    let mailed = || jiff::fmt::rfc2822::parse(text).ok().map(|time| time.timestamp());
    let instant = local.and_then(in_zone).or_else(counted).or_else(mailed);
    instant
        .map(|instant| Time::in_zone(instant, zone))
        .ok_or_else(|| "is no date that can be read; write it like 2026-03-09 14:30".into())
}
