//! Rules for Chinese date expressions and numeric dates.

use super::period::{Period, Subperiod, Unit};
use super::rule::{Rule, RuleMatch};

/// Regex fragments, substituted into the patterns of `RULES` in this order.
pub(super) const FRAGMENTS: &[(&str, &str)] = &[
    ("{年}", "(?<year>[12][0-9]{3}|[一二][〇零一二三四五六七八九]{3}|[今去前明后]) ?年"),
    ("{日}", "(?<day>[0-9]{1,2}|[一二三四五六七八九十]{1,3}) ?[日号]"),
    ("{旬}", "(?<part>上中旬|中下旬|[上中下]旬|[初底末]|的?第[一二三四1-4](?:周|个星期)|的?最后一周)"),
    ("{移}", "(?<shift>上上|下下|[上下这本])一?个?"),
    ("{周}", "(?:周|星期|礼拜)"),
    ("{数}", "(?<count>[0-9]{1,3}|[一二两三四五六七八九十]{1,3}|几|半)"),
    ("{单位}", "个?(?<unit>天|周|星期|礼拜|月|年)"),
];

pub(super) const RULES: &[Rule] = &[
    (r"{b}(?<year>[12][0-9]{3})[-/.](?<month>[0-9]{1,2})[-/.](?<day>[0-9]{1,2})", resolve_month_or_day),
    (r"{b}(?<a>[0-9]{1,2})(?<mark>[-/.])(?<b>[0-9]{1,2})[-/.](?<year>[12][0-9]{3}){b}", resolve_ambiguous_numeric_date),
    ("(?:{年}的? ?)?(?<month>[0-9]{1,2}|十[一二]?|[一二三四五六七八九]) ?月份? ?(?:{日}|{旬})?", resolve_month_or_day),
    ("(?:最近|过去|近|这)的?{数}{单位}", |matched| {
        Some(vec![Period::from_lookback(matched.today, parse_quantity(matched)?.1, parse_quantity(matched)?.2)?])
    }),
    ("{数}{单位}[以之]?(?<way>[前后])", resolve_relative_quantity),
    ("(?<way>前)(?<count>几|两|些)(?<unit>天)", |matched| {
        Some(vec![Period::from_approximate_offsets(matched.today, -2, -7, Unit::Day)?])
    }),
    ("{移}月(?:{日}|{旬})?", resolve_relative_month),
    ("{移}{周}(?<weekday>[一二三四五六日天末])?", resolve_relative_week),
    ("{周}(?<weekday>[一二三四五六日天])", |matched| {
        matched
            .resolve_bare_weekday(parse_weekday(matched.get_group("weekday")?)?)
            .filter(|_| !matched.get_preceding_text().ends_with('每'))
    }),
    ("(?:{年}的?)?(?<season>[春夏秋冬])[天季]", |matched| {
        let season = find_char_index("春夏秋冬", matched.get_group("season")?)?;
        matched.resolve_annual(parse_year(matched), |year| Period::from_season(year, season))
    }),
    ("(?:{年}的?)?第?(?<quarter>[一二三四1-4])季度", |matched| {
        let quarter = parse_number(matched.get_group("quarter")?)?;
        matched.resolve_annual(parse_year(matched), |year| Period::from_months(year, 3 * quarter - 2, 3))
    }),
    ("(?:{年}的?)?(?<half>[上下])半年", |matched| {
        let half = find_char_index("上下", matched.get_group("half")?)?;
        matched.resolve_annual(parse_year(matched), |year| Period::from_months(year, 1 + 6 * half, 6))
    }),
    ("{年}(?:年?(?<end>[初底末]))?", resolve_year),
    ("年(?<end>[初底末])", resolve_year),
    ("(?<word>大前|大后|[前昨今明后])[天日晚早]", resolve_relative_day),
    ("{日}", |matched| {
        let previous_date = matched.previous_date?;
        Some(vec![Period::from_ymd(
            previous_date.year(),
            previous_date.month().into(),
            parse_number(matched.get_group("day")?)?,
        )?])
    }),
];

fn resolve_month_or_day(matched: &RuleMatch) -> Option<Vec<Period>> {
    let month = parse_number(matched.get_group("month")?)?;
    matched.resolve_annual(parse_year(matched), |year| narrow_month(matched, Period::from_months(year, month, 1)?))
}

fn narrow_month(matched: &RuleMatch, month: Period) -> Option<Period> {
    match matched.get_group("day") {
        Some(day) => Period::from_ymd(month.first.year(), month.first.month().into(), parse_number(day)?),
        None => month.narrow_to(matched.get_group("part").and_then(parse_subperiod)),
    }
}

/// With dots, the day comes first in every locale. Other separators are ambiguous, and both candidates are returned
/// because a date only boosts ranking.
fn resolve_ambiguous_numeric_date(matched: &RuleMatch) -> Option<Vec<Period>> {
    let (first_number, second_number, year) =
        (parse_number(matched.get_group("a")?)?, parse_number(matched.get_group("b")?)?, parse_year(matched)?);
    let month_first = Period::from_ymd(year, first_number, second_number)
        .filter(|_| matched.get_group("mark") != Some(".") && first_number != second_number);
    Some(Period::from_ymd(year, second_number, first_number).into_iter().chain(month_first).collect())
}

fn resolve_relative_quantity(matched: &RuleMatch) -> Option<Vec<Period>> {
    let ((min_count, max_count, unit), direction) =
        (parse_quantity(matched)?, if matched.get_group("way")? == "前" { -1 } else { 1 });
    Some(vec![Period::from_approximate_offsets(matched.today, direction * min_count, direction * max_count, unit)?])
}

fn resolve_relative_month(matched: &RuleMatch) -> Option<Vec<Period>> {
    Some(vec![narrow_month(matched, Period::from_offset(matched.today, parse_offset(matched)?, Unit::Month)?)?])
}

fn resolve_relative_week(matched: &RuleMatch) -> Option<Vec<Period>> {
    let (today, week_offset) = (matched.today, parse_offset(matched)?);
    Some(vec![match matched.get_group("weekday") {
        None => Period::from_offset(today, week_offset, Unit::Week)?,
        Some("末") => Period::from_weekend(today, week_offset)?,
        Some(day) => Period::from_weekday(today, week_offset, parse_weekday(day)?)?,
    }])
}

fn resolve_year(matched: &RuleMatch) -> Option<Vec<Period>> {
    let (first_month, month_count) = match matched.get_group("end") {
        None => (1, 12),
        Some("初") => (1, 2),
        Some(_) => (11, 2),
    };
    matched
        .resolve_annual(parse_year(matched), |year| Period::from_months(year, first_month, month_count))
        .filter(|_| !overlaps_preceding_word(matched, "year"))
}

fn resolve_relative_day(matched: &RuleMatch) -> Option<Vec<Period>> {
    let index = ["大前", "前", "昨", "今", "明", "后", "大后"]
        .iter()
        .position(|word| Some(*word) == matched.get_group("word"))?;
    (!overlaps_preceding_word(matched, "word")).then_some(vec![Period::from_offset(
        matched.today,
        index as i64 - 3,
        Unit::Day,
    )?])
}

/// Whether `group` belongs to the preceding word, as 前 does in 目前年薪 and 后 does in 以后天天.
fn overlaps_preceding_word(matched: &RuleMatch, group: &str) -> bool {
    let preceding_chars: &[char] = match matched.get_group(group) {
        Some("前") => &['之', '以', '目', '当', '提', '此', '眼', '睡'],
        Some("后") => &['之', '以', '然', '最', '今', '随', '此', '饭'],
        Some("今") => &['如', '至', '当'],
        Some("明") => &['证', '表', '聪', '文', '发', '清'],
        Some("去") => &['过', '失'],
        _ => &[],
    };
    matched.get_preceding_text().ends_with(preceding_chars)
}

fn parse_year(matched: &RuleMatch) -> Option<i16> {
    let text = matched.get_group("year")?;
    let parse_digits =
        || text.chars().try_fold(0, |year, digit| Some(10 * year + parse_number(digit.encode_utf8(&mut [0; 4]))?));
    find_char_index("前去今明后", text)
        .map(|index| i64::from(matched.today.year()) + index - 2)
        .or_else(parse_digits)?
        .try_into()
        .ok()
}

fn parse_offset(matched: &RuleMatch) -> Option<i64> {
    Some(match matched.get_group("shift")? {
        "上上" => -2,
        "上" => -1,
        "下" => 1,
        "下下" => 2,
        _ => 0,
    })
}

/// Returns the minimum count, the maximum count and the unit.
fn parse_quantity(matched: &RuleMatch) -> Option<(i64, i64, Unit)> {
    let unit = match matched.get_group("unit")? {
        "天" => Unit::Day,
        "月" => Unit::Month,
        "年" => Unit::Year,
        _ => Unit::Week,
    };
    match (matched.get_group("count")?, unit) {
        ("几", _) => Some((2, 6, unit)),
        ("半", Unit::Month) => Some((2, 2, Unit::Week)),
        ("半", Unit::Year) => Some((6, 6, Unit::Month)),
        (count, _) => parse_number(count).map(|count| (count, count, unit)),
    }
}

fn parse_subperiod(text: &str) -> Option<Subperiod> {
    Some(match text.trim_start_matches('的') {
        "上旬" | "初" => Subperiod::Thirds(0, 0),
        "上中旬" => Subperiod::Thirds(0, 1),
        "中旬" => Subperiod::Thirds(1, 1),
        "中下旬" => Subperiod::Thirds(1, 2),
        "下旬" | "底" | "末" => Subperiod::Thirds(2, 2),
        "最后一周" => Subperiod::LastWeek,
        week => Subperiod::Week(parse_number(week.trim_matches(['第', '周', '个', '星', '期']))? - 1),
    })
}

fn parse_weekday(name: &str) -> Option<i64> {
    find_char_index("一二三四五六日天", name).map(|index| index.min(6))
}

/// Parses ASCII digits, or Chinese numerals up to 九十九.
fn parse_number(text: &str) -> Option<i64> {
    let parse_digit = |text: &str| find_char_index("零一二三四五六七八九", text).or(find_char_index("〇_两", text));
    let parse_digit_or = |text: &str, default: i64| if text.is_empty() { Some(default) } else { parse_digit(text) };
    match text.split_once('十') {
        Some((tens, ones)) => Some(10 * parse_digit_or(tens, 1)? + parse_digit_or(ones, 0)?),
        None => text.parse().ok().or_else(|| parse_digit(text)),
    }
}

fn find_char_index(alphabet: &str, character: &str) -> Option<i64> {
    alphabet.chars().position(|c| character.chars().eq([c])).map(|index| index as i64)
}
