//! Extracts the words that distinguish a group of texts from the rest of a space.

use foldhash::HashMap;
use itertools::Itertools;
use jiyi_index::Field;
use jiyi_text::content::is_common_term;
use jiyi_text::cues::Cue;
use jiyi_text::terms::{analyse, is_unspaced};

const MAX_PHRASE_CHARS: usize = 5;
/// A longer phrase replaces a 2-gram if it occurs in this share of the 2-gram's texts: 数据库, not 据库.
const MIN_PHRASE_SHARE: f32 = 0.75;

/// Returns at most `max_topics` topics, the most distinctive first. Each occurs in at least two of the texts.
pub fn extract_topics(folded: &[String], field: &Field, max_topics: usize) -> Vec<String> {
    let texts: Vec<String> = folded.iter().map(|text| Cue::Glue.remove_from(text)).collect();
    let mut counts: HashMap<&str, f32> = HashMap::default();
    for phrase in texts.iter().flat_map(|text| list_phrases(text).unique()) {
        *counts.entry(phrase).or_default() += 1.0;
    }
    counts.retain(|_, text_count| *text_count >= 2.0);
    let score_phrase = |(phrase, text_count): (&&str, &f32)| {
        let [term] = analyse(phrase).major[..] else { return None };
        let group_share = text_count / (field.documents_with(term) as f32).max(*text_count);
        (!is_common_term(&term))
            .then(|| (text_count * field.rarity(term).max(0.1) * group_share.powf(0.25), phrase.to_string()))
    };
    let mut topics: Vec<String> = Vec::new();
    for (_, seed) in counts.iter().filter_map(score_phrase).sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))) {
        if topics.len() == max_topics {
            break;
        }
        let extends_seed = |(phrase, text_count): &(&&str, &f32)| {
            !seed.is_ascii() && phrase.contains(&seed) && **text_count >= MIN_PHRASE_SHARE * counts[&*seed]
        };
        let longest =
            counts.iter().filter(extends_seed).map(|(phrase, _)| *phrase).max_by_key(|phrase| (phrase.len(), *phrase));
        let topic = longest.unwrap_or(&seed);
        let overlaps =
            |existing: &String| existing == topic || topic.chars().any(|c| is_unspaced(c) && existing.contains(c));
        if !topics.iter().any(overlaps) {
            topics.push(topic.into());
        }
    }
    topics
}

/// Yields words and, in unspaced scripts, every n-gram of 2 to [`MAX_PHRASE_CHARS`] characters.
fn list_phrases(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphabetic() || is_unspaced(c)).filter(|word| word.len() > 2);
    let runs =
        text.split(|c: char| !is_unspaced(c)).flat_map(|run| run.char_indices().map(move |(offset, _)| &run[offset..]));
    words.chain(runs.flat_map(|rest| {
        rest.char_indices().take(MAX_PHRASE_CHARS).skip(1).map(move |(offset, c)| &rest[..offset + c.len_utf8()])
    }))
}
