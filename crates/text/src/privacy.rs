//! Detects mentions of health, identity details and other people's affairs. It favours recall, because a false positive
//! only keeps a memory out of a shared reply.

use std::sync::LazyLock;

use regex::Regex;

use crate::cues::Cue;

/// What a word list cannot hold: the endings of conditions and drugs, and the shapes of contact details and ages.
static PRIVATE_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?-u:[a-z]{3}(?:itis|osis|a?emia|ectomy|oscopy|opathy|plegia|algia|phobia|noma|phoma|coma)\b)",
        r"(?-u:[a-z]{2}(?:cillin|mycin|statin|prazole|sartan|olol|formin|oxetine|azepam|zolam|traline|lopram|tiapine)\b)",
        r"(?-u:\bi(?:'m| am| was|'ve been| have been) (?:taking|treated|diagnosed|on medication|sick|ill|hiv|deaf|blind)\b)",
        r"(?-u:\bi take \w+ (?:\d|daily|every|twice|for|at night))",
        r"(?-u:\d ?(?:mg|years? old)\b)|\d ?(?:岁|毫克)",
        r"(?:我|他|她|用户)\S{0,4}?(?:得了|得过|患了|患上|患过|查出|感染|在吃|每天吃|服用)",
        r"(?:我|他|她|用户)\S{0,6}?有\S{0,6}?(?:病|症|炎)",
        r"(?-u:\b1[3-9]\d[ -]?\d{4}[ -]?\d{4}\b|\b\d{3}[)-] ?\d{3}-\d{4}\b|\+\d{1,3}[ -]?\d[\d -]{7})",
        r"[a-z0-9]@[a-z0-9-]+(?:\.[a-z]{2,})+(?:[^a-z:.]|\.?$|\. )",
    ];
    Regex::new(&patterns.join("|")).expect("the patterns are valid")
});

pub fn has_private_words(folded: &str) -> bool {
    [Cue::Health, Cue::Kin, Cue::Private].into_iter().any(|cue| cue.is_in(folded)) || PRIVATE_SHAPES.is_match(folded)
}

#[cfg(test)]
mod tests {
    use super::has_private_words;
    use crate::fold::fold;

    #[test]
    fn detects_private_matters_by_word_and_by_shape() {
        let private = [
            "I have herpes",
            "I had a stroke last year",
            "I take sertraline every morning",
            "I tested positive for covid",
            "He has bronchitis",
            "I am 35 years old",
            "My number is 415-555-0132",
            "Write to ada@example.com",
            "I am gay",
            "我得了痔疮",
            "我每天吃舍曲林",
            "我有强直性脊柱炎",
            "我的手机是13812345678",
            "老王被裁员了",
            "今年 35 岁",
        ];
        let public = [
            "The release is on Friday",
            "I like green tea",
            "git@example.com:team/shop.git",
            "我喜欢喝豆浆",
            "端口是 8080",
            "数据库用 PostgreSQL",
        ];
        private.iter().for_each(|text| assert!(has_private_words(&fold(text)), "{text}"));
        public.iter().for_each(|text| assert!(!has_private_words(&fold(text)), "{text}"));
    }
}
