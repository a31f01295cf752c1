use super::*;
use crate::fold::fold;

/// A Wednesday.
const TODAY: Date = Date::constant(2026, 5, 20);

fn format_mentions(text: &str, context: DateContext) -> String {
    let format_mention = |mention: &DateMention| match mention.period {
        Period { first, last } if first == last => first.to_string(),
        Period { first, last } => format!("{first}..{last}"),
    };
    let formatted: Vec<String> = find_date_mentions(&fold(text), TODAY, context).iter().map(format_mention).collect();
    formatted.join(" ").replace("2026-", "")
}

fn assert_question_dates(cases: &[(&str, &str)]) {
    let failures: Vec<_> = cases
        .iter()
        .map(|(text, expected)| (text, expected, format_mentions(text, DateContext::Question)))
        .filter(|case| *case.1 != case.2)
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn parses_chinese_dates() {
    assert_question_dates(&[
        ("3月9日我去了哪", "03-09"),
        ("三月九号", "03-09"),
        ("３月９號", "03-09"),
        ("2025 年 3 月 9 日", "2025-03-09"),
        ("二〇二四年十二月三十一日", "2024-12-31"),
        ("11月", "2025-11-01..2025-11-30"),
        ("6月2日", "2025-06-02 06-02"),
        ("2月29日", "2024-02-29"),
        ("1月中旬", "01-11..01-20"),
        ("二月底", "02-21..02-28"),
        ("四月份的第二周", "04-08..04-14"),
        ("去年夏天", "2025-06-01..2025-08-31"),
        ("去年冬天", "2025-12-01..02-28"),
        ("前年", "2024-01-01..2024-12-31"),
        ("今年年初", "01-01..02-28"),
        ("2025年下半年", "2025-07-01..2025-12-31"),
        ("第一季度", "01-01..03-31"),
        ("上周五", "05-15"),
        ("上個禮拜天", "05-17"),
        ("上周末", "05-16..05-17"),
        ("下周", "05-25..05-31"),
        ("周一", "05-18 05-25"),
        ("上个月", "04-01..04-30"),
        ("上月8号", "04-08"),
        ("前天和昨晚", "05-18 05-19"),
        ("大后天", "05-23"),
        ("三天前", "05-17"),
        ("两个星期以前", "05-03..05-09"),
        ("半年前", "2025-11-05..2025-12-05"),
        ("最近十天", "05-10..05-20"),
        ("前几天", "05-13..05-18"),
        ("3月5日至8日", "03-05..03-08"),
        ("2024年1月和2月", "2024-01-01..2024-01-31 2024-02-01..2024-02-29"),
        ("4月9日、12日和14日", "04-09 04-12 04-14"),
        ("2024年12月到1月", "2024-12-01..2025-01-31"),
    ]);
}

#[test]
fn parses_english_and_numeric_dates() {
    assert_question_dates(&[
        ("What happened on 9 March, 2024?", "2024-03-09"),
        ("on March 9th", "03-09"),
        ("the 3rd of Feb", "02-03"),
        ("Dec. 28 2023", "2023-12-28"),
        ("in May 2023", "2023-05-01..2023-05-31"),
        ("in March", "03-01..03-31"),
        ("mid-August 2023", "2023-08-11..2023-08-20"),
        ("the last week of April", "04-24..04-30"),
        ("the first week of 2024", "2024-01-01..2024-01-07"),
        ("in June last year", "2025-06-01..2025-06-30"),
        ("last May", "2025-05-01..2025-05-31"),
        ("in 2021", "2021-01-01..2021-12-31"),
        ("last summer", "2025-06-01..2025-08-31"),
        ("the fall of 2022", "2022-09-01..2022-11-30"),
        ("last month", "04-01..04-30"),
        ("the end of last month", "04-21..04-30"),
        ("last weekend", "05-16..05-17"),
        ("last Monday", "05-18"),
        ("last Fri", "05-15"),
        ("next Wednesday", "05-27"),
        ("two weeks ago", "05-03..05-09"),
        ("a few days ago", "05-15..05-18"),
        ("in the past 3 months", "02-20..05-20"),
        ("the day before yesterday, or last night", "05-18 05-19"),
        ("from 2 March to 5 March", "03-02..03-05"),
        ("2025-03-09T10:00", "2025-03-09"),
        ("在2025/3/9那天", "2025-03-09"),
        ("04.01.2024", "2024-01-04"),
        ("04/01/2024", "2024-01-04 2024-04-01"),
    ]);
}

#[test]
fn ignores_text_that_only_resembles_a_date() {
    let texts = [
        "目前年薪多少",
        "以后天天跑步",
        "坐5号线",
        "每周五开会",
        "房租每月3200元",
        "13月1日",
        "2月30日",
        "升级到 1.2.3",
        "You may march on",
        "April said so",
        "Don't fall over",
        "Cyberpunk 2077",
        "every Friday",
        "the last day of school",
    ];
    assert_question_dates(&texts.map(|text| (text, "")));
}

#[test]
fn statement_resolves_to_nearest_date() {
    assert_eq!(format_mentions("6月2日去复查", DateContext::Statement), "06-02");
    assert_eq!(format_mentions("see you on Friday", DateContext::Statement), "05-22");
}

proptest::proptest! {
    #[test]
    fn arbitrary_input_yields_valid_mentions(
        text in "([0-9]{1,4}|[年月日号周天前后上下初底至到和十九半个 ./-]|last |may |days ago|week ){0,12}",
        year in 0..=9999i16,
    ) {
        for mention in find_date_mentions(&text, Date::new(year, 12, 31).unwrap(), DateContext::Question) {
            proptest::prop_assert!(mention.period.first <= mention.period.last && text.get(mention.span).is_some());
        }
    }
}
