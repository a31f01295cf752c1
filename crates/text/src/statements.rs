//! Extracts the declarative parts of a message, excluding questions, requests, code, quotations and hypotheticals.

use std::ops::Range;

use crate::content::is_small_talk;
use crate::cues::Cue;
use crate::fold::fold;
use crate::sentences::{get_span, split_clauses, split_sentences};

/// A longer message is mostly pasted text. Only `EDGE_SENTENCE_COUNT` sentences at each end count as the speaker's.
const MAX_SHORT_MESSAGE_SENTENCES: usize = 12;
const EDGE_SENTENCE_COUNT: usize = 3;
const MAX_STATEMENTS: usize = 24;
const MAX_STATEMENT_BYTES: usize = 900;

/// Returns the statements as slices of `message`, without terminal punctuation.
pub fn extract_statements(message: &str) -> Vec<&str> {
    let prose = message.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.trim_start().starts_with('>'));
    let sentences: Vec<(&str, String)> =
        prose.flat_map(split_sentences).map(|sentence| (sentence, fold(sentence))).collect();
    if sentences.iter().any(|(_, folded)| Cue::Unwanted.is_in(folded) && !is_standing_rule(folded)) {
        return Vec::new();
    }
    let is_hypothetical =
        |folded: &str| Cue::Unreal.is_in(folded) && !is_standing_rule(folded) && !Cue::Identity.is_prefix_of(folded);
    let factual_count = sentences.iter().position(|(_, folded)| is_hypothetical(folded)).unwrap_or(sentences.len());
    // A short marker such as "just kidding" also retracts the preceding sentence.
    let factual_count = if sentences
        .get(factual_count)
        .is_some_and(|(sentence, _)| sentence.chars().count() < 14 && !sentence.ends_with([':', '：']))
    {
        factual_count.saturating_sub(1)
    } else {
        factual_count
    };
    let is_by_speaker = |index: usize| {
        sentences.len() <= MAX_SHORT_MESSAGE_SENTENCES
            || index < EDGE_SENTENCE_COUNT
            || index + EDGE_SENTENCE_COUNT >= sentences.len()
    };

    let (mut spans, mut previous_index) = (Vec::<Range<usize>>::new(), None);
    for (index, (sentence, folded)) in sentences[..factual_count].iter().enumerate() {
        let is_candidate =
            sentence.len() <= MAX_STATEMENT_BYTES && (is_by_speaker(index) || Cue::Remember.is_in(folded));
        let Some(span) = is_candidate
            .then(|| extract_declarative_part(sentence))
            .flatten()
            .map(|statement| get_span(statement, message))
        else {
            continue;
        };
        match spans.last_mut() {
            Some(last)
                if previous_index.map(|index| index + 1) == Some(index)
                    && Cue::Continuing.is_prefix_of(folded)
                    && span.end - last.start <= MAX_STATEMENT_BYTES =>
            {
                last.end = span.end
            }
            _ => spans.push(span),
        }
        previous_index = Some(index);
    }
    spans.into_iter().take(MAX_STATEMENTS).map(|span| &message[span]).collect()
}

/// Whether `folded` is a persistent instruction, such as one with "from now on".
pub fn is_standing_rule(folded: &str) -> bool {
    Cue::Standing.is_in(folded) || Cue::Ruling.is_prefix_of(folded)
}

/// Returns the declarative clauses of `sentence`: for "我红绿色弱，能换个配色吗", the first clause.
fn extract_declarative_part(sentence: &str) -> Option<&str> {
    let folded = fold(sentence);
    let is_rule = is_standing_rule(&folded) || Cue::Remember.is_prefix_of(folded.trim_start_matches('请'));
    let is_question_or_request = |clause: &&str| {
        let clause = fold(clause.trim());
        let is_question = clause.ends_with('?')
            || (Cue::Asking.is_in(&clause) && !clause.contains('都'))
            || Cue::Questioning.is_prefix_of(&clause);
        match is_rule {
            true => {
                is_question
                    && !is_standing_rule(&clause)
                    && (clause.ends_with(['?', '吗']) || Cue::Questioning.is_prefix_of(&clause))
            }
            false => is_question || Cue::Requesting.is_prefix_of(&clause),
        }
    };
    let is_skippable = |clause: &&str| is_question_or_request(clause) || is_small_talk(&fold(clause));
    let mut declarative_clauses: Vec<&str> =
        split_clauses(sentence).skip_while(is_skippable).take_while(|clause| !is_question_or_request(clause)).collect();
    while declarative_clauses.pop_if(|clause| is_skippable(&&**clause)).is_some() {}
    let statement = &sentence
        [get_span(declarative_clauses.first()?, sentence).start..get_span(declarative_clauses.last()?, sentence).end];
    Some(
        statement
            .trim_start_matches([' ', '-', '*'])
            .trim_end_matches(['，', ',', '；', ';', '。', '.', '！', '!', ' ']),
    )
    .filter(|statement| statement.chars().count() > 2)
}
