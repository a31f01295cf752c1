//! A conversation within a budget: its latest messages, and the most informative sentences of its older part.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiyi_text::content::{extract_content_terms, is_small_talk};
use jiyi_text::fold::fold;
use jiyi_text::length::{count_chars, truncate_text};
use jiyi_text::markup::escape_prompt_text;
use jiyi_text::sentences::split_sentences;
use jiyi_text::terms::Term;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::prompt::frame::CONVERSATION_FRAME;
use crate::record::time::Time;

/// The recent messages' share of the budget, unless all messages fit.
const RECENT_BUDGET_SHARE: f32 = 0.4;
/// Older messages are summarised in segments of this length, so that the summary covers the whole conversation.
const SEGMENT_CHARS: usize = 800;
const MAX_SENTENCES_PER_SEGMENT: usize = 2;
/// These four bound the cost of a long conversation.
const MAX_SEGMENTS: usize = 1_024;
const MAX_CANDIDATES: usize = 8_192;
const MAX_SCORED_BYTES: usize = 1_000;
const MAX_COMPARED_PER_TERM: usize = 32;
const MAX_SENTENCE_CHARS: usize = 160;
/// A sentence whose terms are more similar than this to those of a selected sentence is redundant.
const MAX_JACCARD_SIMILARITY: f32 = 0.6;
const SUMMARY_HEADING: &str = "Earlier, in short:\n";
const RECENT_HEADING: &str = "Latest:\n";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// Such as `user` or `assistant`.
    pub role: String,
    pub text: String,
    /// Default: now.
    pub at: Option<Time>,
}

pub(crate) struct ConversationBlock {
    pub text: String,
    pub recent_messages: usize,
    pub summary_sentences: usize,
}

struct Sentence<'a> {
    index: usize,
    segment: usize,
    message: &'a Message,
    text: &'a str,
    /// Distinct.
    terms: Vec<Term>,
    score: f32,
}

/// Renders `messages` in at most `max_chars`. `total_budget` also covers the memories that precede the block.
pub(crate) fn render_conversation(
    messages: &[Message],
    query: &str,
    max_chars: usize,
    total_budget: usize,
) -> ConversationBlock {
    let remaining_chars = max_chars - CONVERSATION_FRAME.count_overhead();
    let fitting_lines = render_recent_lines(messages, remaining_chars);
    let all_fit = fitting_lines.len() == messages.len()
        && messages.last().is_some_and(|last| count_chars(&render_message_line(last, &last.text)) <= remaining_chars);
    let recent_chars = (total_budget as f32 * RECENT_BUDGET_SHARE) as usize;
    let recent = if all_fit {
        fitting_lines
    } else {
        render_recent_lines(messages, recent_chars.min(remaining_chars - RECENT_HEADING.len()))
    };
    let remaining_chars =
        remaining_chars.saturating_sub(count_chars(&recent.concat()) + SUMMARY_HEADING.len() + RECENT_HEADING.len());
    let summary = summarise_messages(&messages[..messages.len() - recent.len()], query, remaining_chars);
    let earlier = if summary.is_empty() {
        String::new()
    } else {
        format!("{SUMMARY_HEADING}{}{RECENT_HEADING}", summary.concat())
    };
    ConversationBlock {
        text: CONVERSATION_FRAME.wrap_lines(&(earlier + &recent.concat())),
        recent_messages: recent.len(),
        summary_sentences: summary.len(),
    }
}

fn render_message_line(message: &Message, text: &str) -> String {
    format!("{}: {}\n", truncate_text(&escape_prompt_text(&message.role), 24), escape_prompt_text(text))
}

/// Returns the last messages that fit, oldest first. The last message is always included, truncated at its start if
/// necessary.
fn render_recent_lines(messages: &[Message], mut remaining_chars: usize) -> Vec<String> {
    let lines = messages.iter().rev().map(|message| render_message_line(message, &message.text));
    let mut lines = lines
        .take_while(|line| remaining_chars.checked_sub(count_chars(line)).map(|rest| remaining_chars = rest).is_some())
        .collect_vec();
    if let Some(last) = messages.last().filter(|_| lines.is_empty()) {
        let (label, text) = (render_message_line(last, "…"), escape_prompt_text(&last.text));
        let suffix: String = text
            .chars()
            .skip(count_chars(&text).saturating_sub(remaining_chars.saturating_sub(count_chars(&label))))
            .collect();
        lines.push(format!("{}{suffix}\n", label.trim_end()));
    }
    lines.reverse();
    lines
}

/// Returns the highest-scoring sentences that fit, in their original order.
fn summarise_messages(messages: &[Message], query: &str, mut remaining_chars: usize) -> Vec<String> {
    let mut candidates = collect_candidates(messages, query);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.index.cmp(&b.index)));
    let (mut selected, mut segment_counts) = (Vec::<Sentence>::new(), HashMap::<usize, usize>::default());
    let mut selected_by_term = HashMap::<Term, Vec<usize>>::default();
    for sentence in candidates {
        let segment_count = segment_counts.entry(sentence.segment).or_default();
        let line = render_message_line(sentence.message, &truncate_text(sentence.text, MAX_SENTENCE_CHARS));
        if *segment_count == MAX_SENTENCES_PER_SEGMENT || count_chars(&line) > remaining_chars {
            continue;
        }
        let postings = sentence.terms.iter().filter_map(|term| selected_by_term.get(term));
        let shared_counts = postings.flat_map(|indexes| indexes.iter().rev().take(MAX_COMPARED_PER_TERM)).counts();
        let is_redundant = shared_counts.into_iter().any(|(&index, shared_count)| {
            let union_count = selected[index].terms.len() + sentence.terms.len() - shared_count;
            shared_count as f32 > MAX_JACCARD_SIMILARITY * union_count as f32
        });
        if !is_redundant {
            *segment_count += 1;
            remaining_chars -= count_chars(&line);
            sentence.terms.iter().for_each(|term| selected_by_term.entry(*term).or_default().push(selected.len()));
            selected.push(sentence);
        }
    }
    let render =
        |sentence: Sentence| render_message_line(sentence.message, &truncate_text(sentence.text, MAX_SENTENCE_CHARS));
    selected.into_iter().sorted_by_key(|sentence| sentence.index).map(render).collect()
}

/// Returns the best sentences of each segment: about `MAX_CANDIDATES` in all, however long the conversation is.
fn collect_candidates<'a>(messages: &'a [Message], query: &str) -> Vec<Sentence<'a>> {
    let query_terms: HashSet<Term> = extract_content_terms(&fold(query)).into_iter().collect();
    let total_chars = messages.iter().map(|message| count_chars(&message.text)).sum::<usize>().max(1);
    let segment_chars = SEGMENT_CHARS.max(total_chars.div_ceil(MAX_SEGMENTS));
    let sentences = messages.iter().flat_map(|message| split_sentences(&message.text).map(move |text| (message, text)));
    let mut char_offset = 0;
    let score_sentence = |(index, (message, text)): (usize, (&'a Message, &'a str))| {
        char_offset += count_chars(text);
        let folded = fold(&text[..text.floor_char_boundary(MAX_SCORED_BYTES)]);
        let terms = extract_content_terms(&folded).into_iter().sorted_unstable().dedup().collect_vec();
        let bonuses = [
            (0.15, folded.contains(char::is_numeric)),
            (0.12, folded.contains('?')),
            (0.15, folded.contains('!')),
            (0.06, message.role == "user"),
            (-0.1, count_chars(text) > MAX_SENTENCE_CHARS / 2),
        ];
        let score = terms.iter().filter(|term| query_terms.contains(term)).count() as f32
            / ((terms.len() * query_terms.len()).max(1) as f32).sqrt()
            + 0.15 * char_offset as f32 / total_chars as f32
            + bonuses.iter().map(|(bonus, applies)| bonus * f32::from(*applies)).sum::<f32>();
        (!is_small_talk(&folded)).then_some(Sentence {
            index,
            segment: char_offset / segment_chars,
            message,
            text,
            terms,
            score,
        })
    };
    let segments = sentences.enumerate().filter_map(score_sentence).chunk_by(|sentence| sentence.segment);
    let candidates_per_segment = MAX_CANDIDATES / total_chars.div_ceil(segment_chars);
    let keep_best = |(_, segment)| {
        Itertools::k_largest_by(segment, candidates_per_segment, |a: &Sentence, b: &Sentence| {
            a.score.total_cmp(&b.score)
        })
    };
    segments.into_iter().flat_map(keep_best).collect()
}
