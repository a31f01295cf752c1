//! Ranking features that are computed from a memory's text alone.

use jiff::civil::Date;

use crate::cues::Cue;
use crate::dates::days::DayRange;
use crate::dates::find_date_mentions;
use crate::dates::rule::DateContext;
use crate::sentences::split_sentences;

const MAX_DATES: usize = 4;

#[derive(Default)]
pub struct TextFeatures {
    /// The fraction of the text's bytes that are in questions.
    pub question_ratio: f32,
    /// From 0 (only second-person pronouns) to 1 (only first-person pronouns).
    pub first_person_ratio: f32,
    /// The first `MAX_DATES` date ranges that the text mentions.
    pub dates: Box<[DayRange]>,
}

impl TextFeatures {
    /// Relative dates are resolved against `date`, the day on which the text was written.
    pub fn extract(folded: &str, date: Date) -> Self {
        let question_bytes: usize =
            split_sentences(folded).filter(|sentence| sentence.ends_with('?')).map(str::len).sum();
        let first_person_count = Cue::FirstPerson.count(folded) as f32;
        let second_person_count = Cue::SecondPerson.count(folded) as f32;
        let mentions = find_date_mentions(folded, date, DateContext::Statement);
        Self {
            question_ratio: question_bytes as f32 / folded.len().max(1) as f32,
            first_person_ratio: 0.5
                + 0.5 * (first_person_count - second_person_count) / (first_person_count + second_person_count + 1.0),
            dates: mentions.iter().take(MAX_DATES).map(|mention| mention.period.into()).collect(),
        }
    }
}
