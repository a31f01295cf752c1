//! Word-level comparison of two texts. Embedding similarity cannot do this: it scores 能吃花生 and 不能吃花生 as
//! nearly equal.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cues::{Cue, count_negations};
use crate::terms::is_unspaced;

/// The minimum ratio of the shorter text's word count to the longer one's in a restatement.
const MIN_LENGTH_RATIO: f32 = 0.75;
/// Texts with a lower Dice coefficient have different subjects.
const MIN_DICE_COEFFICIENT: f32 = 0.6;
const CHINESE_NUMERALS: &str = "二两三四五六七八九十百千万亿半";

/// The words of a text, with its speaker.
pub struct Words {
    speaker: Option<String>,
    words: Vec<String>,
    negation_count: usize,
    /// The comparison operators, which `split_words` drops although they can reverse the meaning.
    comparisons: String,
}

/// How a text differs from a similar one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Difference {
    /// One text negates the other.
    Negation,
    /// The texts differ in a number.
    Figure,
    /// A few words are replaced by others.
    Wording,
}

/// Splits `folded` into words. Each character of an unspaced script counts as one word.
pub fn split_words(folded: &str) -> impl Iterator<Item = &str> {
    let is_trimmable = |c: char| !c.is_alphanumeric() && !matches!(c, '+' | '#' | '-') && !is_unspaced(c);
    let segments = folded.split_whitespace().flat_map(|run| run.split_inclusive(is_unspaced));
    let words = segments.flat_map(|segment| {
        let unspaced_suffix = segment.char_indices().next_back().filter(|(_, c)| is_unspaced(*c));
        <[&str; 2]>::from(segment.split_at(unspaced_suffix.map_or(segment.len(), |(offset, _)| offset)))
    });
    words.map(move |word| word.trim_matches(is_trimmable)).filter(|word| !word.is_empty())
}

/// Returns the symbols of `folded` that are not punctuation, such as `>` in "x > 5" and `?` in "what is String? for".
/// A `w` marks each side on which one touches a word, so that `*p` differs from `p*`.
pub fn extract_operators(folded: &str) -> Vec<String> {
    let is_symbol = |c: char| !c.is_alphanumeric() && !c.is_whitespace();
    let is_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    let (mut operators, mut rest) = (Vec::new(), folded.trim_end());
    while let Some(start) = rest.find(is_symbol) {
        let end = rest[start..].find(|c| !is_symbol(c)).map_or(rest.len(), |length| start + length);
        let (before, after) = (&rest[..start], &rest[end..]);
        let symbols = rest[start..end].replace(|c| "\"'`()“”‘’「」『』《》【】。、¿¡".contains(c), "");
        let trimmed = match (before.ends_with(char::is_alphanumeric), after.is_empty()) {
            (true, true) => symbols.trim_end_matches(|c| ".,;:!?~…".contains(c)),
            (true, false) => symbols.trim_end_matches(|c| ".,;:…".contains(c)),
            (false, true) => symbols.strip_suffix(['?', '.']).unwrap_or(&symbols),
            (false, false) => symbols.strip_suffix(',').unwrap_or(&symbols),
        };
        let [left, right] =
            [before.ends_with(is_word), after.starts_with(is_word)].map(|touches| if touches { "w" } else { "" });
        operators.extend((!trimmed.is_empty()).then(|| format!("{left}{trimmed}{right}")));
        rest = after;
    }
    operators
}

/// Whether `word` contains a digit or a Chinese numeral, or is an English number word.
pub fn is_number(word: &str) -> bool {
    word.contains(|c: char| c.is_numeric() || CHINESE_NUMERALS.contains(c)) || Cue::Number.is_whole(word)
}

fn is_negation(word: &str) -> bool {
    Cue::Negation.is_whole(word) || word.ends_with("n't")
}

impl Words {
    pub fn new(folded: &str, speaker: Option<String>) -> Self {
        Self {
            speaker,
            words: split_words(folded).map(String::from).collect(),
            negation_count: count_negations(folded),
            comparisons: folded.matches(['<', '>', '=', '≤', '≥', '≠']).collect(),
        }
    }

    pub fn has_same_comparisons(&self, other: &Self) -> bool {
        self.comparisons == other.comparisons
    }

    /// Whether the text has an odd number of negations.
    pub fn is_negative(&self) -> bool {
        self.negation_count % 2 == 1
    }

    /// Whether one text is the other plus a few words, none of them a negation or a number. A replaced word can change
    /// the meaning, so texts with a replacement are never duplicates.
    pub fn restates(&self, other: &Self) -> bool {
        let (shorter, longer) = if self.words.len() <= other.words.len() { (self, other) } else { (other, self) };
        let mut unmatched = shorter.words.iter().peekable();
        shorter.speaker == longer.speaker
            && self.has_same_comparisons(other)
            && shorter.words.len() as f32 >= MIN_LENGTH_RATIO * longer.words.len() as f32
            && longer
                .words
                .iter()
                .all(|word| unmatched.next_if_eq(&word).is_some() || !(is_negation(word) || is_number(word)))
            && unmatched.next().is_none()
    }

    /// Returns `None` if the speakers or subjects differ, or if one text only extends the other.
    pub fn find_difference(&self, other: &Self) -> Option<Difference> {
        let [only_in_self, only_in_other] = self.find_unshared_words(other);
        let dice_coefficient =
            1.0 - (only_in_self.len() + only_in_other.len()) as f32 / (self.words.len() + other.words.len()) as f32;
        let both_contain =
            |predicate: fn(&&str) -> bool| only_in_self.iter().any(predicate) && only_in_other.iter().any(predicate);
        let is_replaced = both_contain(|word| !is_negation(word) && !is_number(word) && !Cue::Filler.is_whole(word));
        match () {
            _ if self.speaker != other.speaker || dice_coefficient < MIN_DICE_COEFFICIENT => None,
            _ if is_replaced || !self.has_same_comparisons(other) => Some(Difference::Wording),
            _ if self.is_negative() != other.is_negative() => Some(Difference::Negation),
            _ => both_contain(|word| is_number(word)).then_some(Difference::Figure),
        }
    }

    /// Returns the words that are only in `self` and those that are only in `other`.
    pub fn find_unshared_words<'a>(&'a self, other: &'a Self) -> [Vec<&'a str>; 2] {
        let (mut only_in_self, mut only_in_other) = (Vec::new(), Vec::new());
        for word in self.words.iter().sorted().merge_join_by(other.words.iter().sorted(), Ord::cmp) {
            match word {
                EitherOrBoth::Left(word) => only_in_self.push(word.as_str()),
                EitherOrBoth::Right(word) => only_in_other.push(word.as_str()),
                EitherOrBoth::Both(..) => {}
            }
        }
        [only_in_self, only_in_other]
    }
}

#[cfg(test)]
mod tests {
    use super::Difference::{Figure, Negation, Wording};
    use super::*;
    use crate::fold::fold;

    #[test]
    fn classifies_differences() {
        let cases = [
            ("我能吃花生", "我不能吃花生", Some(Negation)),
            ("I like coriander", "I don't like coriander", Some(Negation)),
            ("房租每月3200元", "房租每月3300元", Some(Figure)),
            ("The team has five people", "The team has six people", Some(Figure)),
            ("用户住在杭州", "用户住在成都", Some(Wording)),
            ("小王喜欢吃香菜", "小李不喜欢吃香菜", Some(Wording)),
            ("这件事很重要", "这件事特别重要", None),
            ("我住在杭州", "我住在杭州西湖区", None),
            ("周五交报告", "猫粮在阳台", None),
        ];
        for (a, b, expected) in cases {
            assert_eq!(Words::new(&fold(a), None).find_difference(&Words::new(&fold(b), None)), expected, "{a} / {b}");
        }
    }
}
