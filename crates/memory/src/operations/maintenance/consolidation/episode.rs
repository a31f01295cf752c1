//! Decides whether two episodes can be merged into one summary. Uncertain pairs are not merged, which loses no data.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiyi_index::Doc;
use jiyi_text::content::{extract_content_terms, is_small_talk};
use jiyi_text::cues::Cue;
use jiyi_text::dates::{DateContext, find_date_mentions};
use jiyi_text::fold::fold;
use jiyi_text::people::find_people;
use jiyi_text::terms::Term;
use jiyi_text::words::{Words, is_number, split_words};

use crate::record::lifecycle::Seq;
use crate::record::meta::Meta;
use crate::record::stored::{Record, StoredRecord};

/// A text with fewer content terms is too short to be compared.
const MIN_CONTENT_TERMS: usize = 3;
/// Texts that each have 1 to this many unshared words are one template with different values.
const MAX_SUBSTITUTED_WORDS: usize = 3;

pub struct Episode {
    pub doc: Doc,
    pub seq: Seq,
    pub record: Record,
    /// This field and the following ones exclude date mentions, because episodes are expected to differ in those.
    pub terms: Vec<Term>,
    words: Words,
    numbers: BTreeSet<String>,
    people: BTreeSet<String>,
    /// Whether the text has a [`Cue::For`], and whether it has a [`Cue::Against`].
    stance: (bool, bool),
}

impl Episode {
    /// Returns `None` for a question, small talk, or a text with fewer than [`MIN_CONTENT_TERMS`] content terms.
    pub fn new(doc: Doc, StoredRecord { seq, record }: StoredRecord) -> Option<Self> {
        let mut folded = fold(&record.text);
        // An ambiguous date has several mentions with one span.
        let spans = find_date_mentions(&folded, record.at.date(), DateContext::Statement)
            .into_iter()
            .map(|mention| mention.span);
        for span in spans.dedup().collect_vec().into_iter().rev() {
            folded.replace_range(span, " ");
        }
        let terms = extract_content_terms(&folded);
        (terms.len() >= MIN_CONTENT_TERMS && !folded.contains('?') && !is_small_talk(&folded)).then(|| Self {
            doc,
            seq,
            terms,
            words: Words::new(&folded, None),
            numbers: split_words(&folded).filter(|word| is_number(word)).map(String::from).collect(),
            people: find_people(&record.text, &folded),
            stance: (Cue::For.is_in(&folded), Cue::Against.is_in(&folded)),
            // A plan holds every member at once.
            record: Record { meta: Meta::default(), ..record },
        })
    }

    pub fn is_compatible_with(&self, other: &Self) -> bool {
        let are_opposed = |a: &Self, b: &Self| a.stance != b.stance && a.stance.0 && b.stance.1;
        self.people == other.people
            && self.words.has_same_comparisons(&other.words)
            && self.words.is_negative() == other.words.is_negative()
            && (self.numbers.is_subset(&other.numbers) || other.numbers.is_subset(&self.numbers))
            && !(are_opposed(self, other) || are_opposed(other, self))
            && !self.differs_by_substitution(other)
    }

    /// Detects pairs such as "went to Hangzhou on business" and "went to Chengdu on business", where the substituted
    /// words carry the information.
    fn differs_by_substitution(&self, other: &Self) -> bool {
        let count_content_words =
            |words: Vec<&str>| words.into_iter().filter(|word| !Cue::Filler.is_whole(word)).count();
        self.words
            .find_unshared_words(&other.words)
            .map(count_content_words)
            .iter()
            .all(|count| (1..=MAX_SUBSTITUTED_WORDS).contains(count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contradictions_and_different_people_are_incompatible() {
        let create_episode = |text: &str| {
            Episode::new(0, StoredRecord { seq: 0, record: Record { text: text.into(), ..Record::default() } }).unwrap()
        };
        let cases = [
            ("周一和小王讨论了数据库迁移方案", "周三又和小王讨论数据库迁移方案的细节", true),
            (
                "Reviewed the database migration plan on Monday",
                "Went over the database migration plan again with the team",
                true,
            ),
            ("小王喜欢吃香菜", "小李不喜欢吃香菜", false),
            ("小王喜欢吃香菜", "小李也特别喜欢吃香菜和芹菜还有茼蒿", false),
            ("张伟负责数据库迁移方案", "李娜从头到尾独立负责数据库迁移方案", false),
            ("陪妈妈去医院复查了血压", "陪爸爸一大早赶去医院复查了血压", false),
            (
                "Alice reviewed the migration plan",
                "Bob carefully reviewed the whole long migration plan twice over",
                false,
            ),
            ("数据库迁移方案通过了", "数据库迁移方案在评审会上被当场否决", false),
            ("中午吃了花生酱拌面", "中午没吃花生酱拌面", false),
            ("晨跑跑了5公里", "晨跑跑了8公里", false),
            ("坐高铁去杭州出差", "坐高铁去成都出差", false),
        ];
        for (a, b, expected) in cases {
            assert_eq!(create_episode(a).is_compatible_with(&create_episode(b)), expected, "{a} / {b}");
        }
    }
}
