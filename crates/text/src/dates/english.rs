//! Rules for English date expressions.

use super::period::{Period, Subperiod, Unit};
use super::rule::{Rule, RuleMatch};

/// Regex fragments, substituted into the patterns of `RULES` in this order.
pub(super) const FRAGMENTS: &[(&str, &str)] = &[
    (
        "{month}",
        "(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|\
         nov(?:ember)?|dec(?:ember)?){b}",
    ),
    ("{day}", "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?{b}"),
    ("{year}", "(?:,? +(?:of )?(?:(?<year>[12][0-9]{3})|(?<year_shift>last|this|next) year){b})"),
    (
        "{part}",
        "(?:(?:the )?(?<part>early|mid|late|(?:beginning|start|middle|end|(?:first|second|third|fourth|last) (?:week|half)) of)[ -])",
    ),
    ("{shift}", "(?<shift>last|this past|this|next)"),
    (
        "{count}",
        "(?<count>[0-9]{1,3}|(?:a )?(?:few|couple(?: of)?)|several|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)",
    ),
    ("{unit}", "(?<unit>day|weekend|week|month|year)s?"),
    ("{weekday}", "(?<weekday>mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)"),
    ("{season}", "(?<season>spring|summer|autumn|fall|winter){b}"),
    ("{b}", r"(?-u:\b)"),
];

pub(super) const RULES: &[Rule] = &[
    ("{b}{day} (?:of )?{month}{year}?", resolve_month_or_day),
    (r"{b}{month}\.? (?:the )?{day}{year}?", resolve_month_or_day),
    ("{b}(?:{shift} |{part})?{month}{year}?", resolve_month_or_day),
    ("{b}(?:{shift} )?{season}{year}?", resolve_season),
    ("{b}{part}(?<year>[12][0-9]{3}){b}", resolve_year),
    ("{b}(?:in|of|during|since|before|after|until) (?<year>(?:19|20)[0-9]{2}){b}", resolve_year),
    ("{b}(?:the (?:last|past)(?: {count})?) {unit}{b}(?<of> of)?", |matched| {
        let count = matched.get_group("count").map_or(Some((1, 1)), parse_count)?;
        matched.get_group("of").is_none().then_some(vec![Period::from_lookback(
            matched.today,
            count.1,
            parse_unit(matched)?,
        )?])
    }),
    ("{b}{count} {unit} (?:ago|back){b}", |matched| {
        let (min_count, max_count) = parse_count(matched.get_group("count")?)?;
        Some(vec![Period::from_approximate_offsets(matched.today, -min_count, -max_count, parse_unit(matched)?)?])
    }),
    ("{b}the other day{b}", |matched| Some(vec![Period::from_approximate_offsets(matched.today, -1, -7, Unit::Day)?])),
    ("{b}(?:{shift} )?{weekday}day{b}", resolve_weekday),
    ("{b}(?<shift>last|next) {weekday}{b}", resolve_weekday),
    ("{b}{part}?{shift} {unit}{b}", |matched| {
        match (matched.get_group("unit")?, parse_offset(matched.get_group("shift")?)) {
            ("weekend", week_offset) => Some(vec![Period::from_weekend(matched.today, week_offset)?]),
            (_, offset) => Some(vec![
                Period::from_offset(matched.today, offset, parse_unit(matched)?)?
                    .narrow_to(parse_subperiod(matched).filter(|_| parse_unit(matched) != Some(Unit::Week)))?,
            ]),
        }
    }),
    ("{b}day before yesterday{b}", |matched| resolve_day_offset(matched, -2)),
    ("{b}(?:yesterday|last night){b}", |matched| resolve_day_offset(matched, -1)),
    ("{b}(?:today|tonight|this (?:morning|afternoon|evening)){b}", |matched| resolve_day_offset(matched, 0)),
    ("{b}day after tomorrow{b}", |matched| resolve_day_offset(matched, 2)),
    ("{b}tomorrow{b}", |matched| resolve_day_offset(matched, 1)),
];

/// A bare month or season must follow one of these, because it can also be a verb or a name.
const PREPOSITIONS: [&str; 12] =
    ["in", "of", "during", "since", "before", "after", "until", "from", "to", "between", "by", "in the"];

fn resolve_month_or_day(matched: &RuleMatch) -> Option<Vec<Period>> {
    let month = 1 + find_prefix_index("jan feb mar apr may jun jul aug sep oct nov dec", matched.get_group("month")?)?;
    resolve_annual_period(matched, |year| match matched.get_group("day") {
        Some(day) => Period::from_ymd(year, month, day.parse().ok()?),
        None => Period::from_months(year, month, 1)?.narrow_to(parse_subperiod(matched)),
    })
}

fn resolve_season(matched: &RuleMatch) -> Option<Vec<Period>> {
    let season = find_prefix_index("spr sum aut win", &matched.get_group("season")?.replace("fall", "aut"))?;
    resolve_annual_period(matched, |year| Period::from_season(year, season))
}

fn resolve_annual_period(matched: &RuleMatch, period_in_year: impl Fn(i16) -> Option<Period>) -> Option<Vec<Period>> {
    let is_bare = ["day", "part", "shift", "year", "year_shift"].iter().all(|group| matched.get_group(group).is_none());
    let precedes_match = |preposition: &&str| {
        matched
            .get_preceding_text()
            .trim_end()
            .strip_suffix(*preposition)
            .is_some_and(|rest| !rest.ends_with(char::is_alphabetic))
    };
    if is_bare && matched.previous_date.is_none() && !PREPOSITIONS.iter().any(precedes_match) {
        return None;
    }
    let candidates = (matched.today.year() - 2..=matched.today.year() + 1).filter_map(&period_in_year).collect();
    match matched.get_group("shift").map(parse_offset) {
        Some(direction) if parse_year(matched).is_none() => select_by_direction(matched, candidates, direction),
        _ => matched.resolve_annual(parse_year(matched), period_in_year),
    }
}

fn resolve_weekday(matched: &RuleMatch) -> Option<Vec<Period>> {
    let weekday = find_prefix_index("mon tue wed thu fri sat sun", matched.get_group("weekday")?)?;
    match matched.get_group("shift").map(parse_offset) {
        Some(direction) => select_by_direction(
            matched,
            (-1..=1).filter_map(|week_offset| Period::from_weekday(matched.today, week_offset, weekday)).collect(),
            direction,
        ),
        None => matched.resolve_bare_weekday(weekday).filter(|_| !matched.get_preceding_text().ends_with("every ")),
    }
}

/// Selects from the sorted `periods` by the sign of `direction`: the last that has ended (negative), the nearest (0),
/// or the next to start (positive).
fn select_by_direction(matched: &RuleMatch, periods: Vec<Period>, direction: i64) -> Option<Vec<Period>> {
    let mut periods = periods.into_iter();
    let period = match direction {
        ..0 => periods.rfind(|period| period.last < matched.today),
        0 => periods.min_by_key(|period| period.distance(matched.today)),
        1.. => periods.find(|period| period.first > matched.today),
    };
    Some(vec![period?])
}

fn resolve_year(matched: &RuleMatch) -> Option<Vec<Period>> {
    Some(vec![Period::from_months(parse_year(matched)?, 1, 12)?.narrow_to(parse_subperiod(matched))?])
}

fn resolve_day_offset(matched: &RuleMatch, day_offset: i64) -> Option<Vec<Period>> {
    Some(vec![Period::from_offset(matched.today, day_offset, Unit::Day)?])
}

fn parse_year(matched: &RuleMatch) -> Option<i16> {
    let relative_year = matched.get_group("year_shift").map(|word| matched.today.year() + parse_offset(word) as i16);
    relative_year.or_else(|| matched.get_group("year")?.parse().ok())
}

fn parse_offset(word: &str) -> i64 {
    match word {
        "next" => 1,
        "this" => 0,
        _ => -1,
    }
}

/// Returns the minimum and the maximum count that `text` can mean.
fn parse_count(text: &str) -> Option<(i64, i64)> {
    let exact_count = match text.trim_start_matches("a ") {
        "few" | "several" => return Some((2, 5)),
        "couple" | "couple of" => return Some((2, 3)),
        "a" | "an" => 1,
        word => word
            .parse()
            .ok()
            .or_else(|| Some(1 + find_prefix_index("one two thr fou fiv six sev eig nin ten ele twe", word)?))?,
    };
    Some((exact_count, exact_count))
}

fn parse_unit(matched: &RuleMatch) -> Option<Unit> {
    Some(match matched.get_group("unit")? {
        "day" => Unit::Day,
        "month" => Unit::Month,
        "year" => Unit::Year,
        _ => Unit::Week,
    })
}

fn parse_subperiod(matched: &RuleMatch) -> Option<Subperiod> {
    let words: Vec<&str> = matched.get_group("part")?.split(' ').collect();
    Some(match words[..] {
        ["last", "week", ..] => Subperiod::LastWeek,
        [ordinal, "week", ..] => Subperiod::Week(find_prefix_index("fir sec thi fou", ordinal)?),
        [ordinal, "half", ..] => Subperiod::Half(i64::from(ordinal != "first")),
        ["early" | "beginning" | "start", ..] => Subperiod::Thirds(0, 0),
        ["mid" | "middle", ..] => Subperiod::Thirds(1, 1),
        _ => Subperiod::Thirds(2, 2),
    })
}

/// Returns the index of the first of the space-separated `prefixes` that `word` starts with.
fn find_prefix_index(prefixes: &str, word: &str) -> Option<i64> {
    prefixes.split(' ').position(|prefix| word.starts_with(prefix)).map(|index| index as i64)
}
