//! The additional fields of a memory that answers a question.

use itertools::Itertools;
use jiyi_text::cues::Cue;
use jiyi_text::fold::fold;
use jiyi_text::words::{extract_operators, split_words};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits::MAX_SOURCES;

/// What a memory that answers a question has beside its text, which is the question and then the answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Lesson {
    pub question: String,
    pub sources: Vec<Source>,
    pub confidence: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub title: Option<String>,
    pub url: Option<String>,
}

impl Lesson {
    /// Maps phrasings of one question to one string. Similarity is too coarse: `Rust是什么` is not `Rust的所有权是什么`.
    pub(crate) fn normalize_question(&self) -> String {
        let folded = fold(&self.question).replace("what's", "what is");
        let words = split_words(&Cue::Politeness.remove_from(&folded)).join(" ");
        let definition_subject =
            ["什 么 是 ", "啥 是 ", "什 么 叫 "].iter().find_map(|prefix| words.strip_prefix(prefix));
        let operators = extract_operators(
            Cue::Politeness.remove_from(&folded).trim_start_matches(|c: char| c.is_whitespace() || ",!?".contains(c)),
        )
        .join(" ");
        let words = match definition_subject.or_else(|| words.strip_suffix(" 是 啥")) {
            Some(subject) => format!("{subject} 是 什 么"),
            None if words.is_empty() => folded,
            None => words,
        };
        format!("{words}\n{operators}")
    }

    /// Adds the sources of `repeat`, and keeps the higher confidence.
    pub(crate) fn merge_repeat(self, repeat: Self) -> Self {
        let sources = self.sources.into_iter().chain(repeat.sources).unique().take(MAX_SOURCES).collect();
        Self { sources, confidence: self.confidence.max(repeat.confidence), ..self }
    }
}
