//! Questions with their answers, as memories of the `learning` zone. A newer answer to a question supersedes the older.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::rights::{Authorized, WriteRight};
use crate::error::Result;
use crate::limits::{MAX_SOURCES, MAX_TEXT_CHARS, MAX_WHY_CHARS, check_count, check_fraction, check_text};
use crate::operations::memories::write::{Written, write_checked_draft};
use crate::record::labels::{Kind, Zone};
use crate::record::lesson::{Lesson, Source};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::write::draft::Draft;

const DEFAULT_CONFIDENCE: f64 = 0.6;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LessonDraft {
    pub question: String,
    pub answer: String,
    pub sources: Option<Vec<Source>>,
    /// Default 0.6. An answer with higher confidence fades more slowly.
    #[schema(minimum = 0, maximum = 1)]
    pub confidence: Option<f64>,
    pub tags: Option<Vec<String>>,
    pub scope: Option<String>,
    pub at: Option<Time>,
}

pub fn write_lesson(runtime: &Runtime, caller: &Authorized<WriteRight>, draft: LessonDraft) -> Result<Written> {
    let (draft, lesson) = draft.into_parts()?;
    let mut checked = draft.into_checked()?;
    checked.patch.lesson = Some(lesson);
    write_checked_draft(runtime, caller, checked)
}

impl LessonDraft {
    /// Validates the fields, and splits them into the memory's draft and its lesson metadata.
    pub fn into_parts(self) -> Result<(Draft, Lesson)> {
        let Self { question, answer, sources, confidence, tags, scope, at } = self;
        let (sources, confidence) = (sources.unwrap_or_default(), confidence.unwrap_or(DEFAULT_CONFIDENCE));
        check_text("question", &question, MAX_WHY_CHARS)?;
        check_text("answer", &answer, MAX_TEXT_CHARS - MAX_WHY_CHARS - 1)?;
        check_fraction("confidence", confidence)?;
        check_count("sources", sources.len(), MAX_SOURCES)?;
        let source_fields = sources.iter().flat_map(|source| [&source.title, &source.url]).flatten();
        source_fields.into_iter().try_for_each(|field| check_text("sources", field, MAX_WHY_CHARS))?;
        let draft = Draft {
            text: format!("{}\n{}", question.trim(), answer.trim()),
            kind: Some(Kind::Semantic),
            zone: Some(Zone::Learning),
            importance: Some((30.0 + 40.0 * confidence).round() / 100.0),
            tags,
            scope,
            at,
            ..Draft::default()
        };
        Ok((draft, Lesson { question, sources, confidence }))
    }
}
