//! Sentence and clause segmentation, and the byte spans of the resulting slices.

use std::ops::Range;

use crate::terms::is_unspaced;

/// Splits `text` into trimmed sentences and lines, each with its terminal punctuation.
pub fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let is_terminator = |c: char| matches!(c, '。' | '！' | '？' | '!' | '?' | '\n' | '.');
    let mut rest = text;
    let next_sentence = move || {
        let mut end = 0;
        while let Some(offset) = rest[end..].find(is_terminator) {
            let after = rest[end + offset..].trim_start_matches(is_terminator);
            let terminators = &rest[end + offset..rest.len() - after.len()];
            end = rest.len() - after.len();
            // The dots in 3.14 and node.js are not terminators.
            if !terminators.ends_with('.') || after.starts_with(char::is_whitespace) {
                return rest.split_at_checked(end).map(|(sentence, after)| (rest = after, sentence).1);
            }
        }
        Some(std::mem::take(&mut rest)).filter(|last| !last.is_empty())
    };
    std::iter::from_fn(next_sentence).map(str::trim).filter(|sentence| !sentence.is_empty())
}

/// Splits `sentence` after each comma or semicolon. In an unspaced script such as Chinese, a space is a separator too.
pub fn split_clauses(sentence: &str) -> impl Iterator<Item = &str> {
    let mut rest = sentence;
    let next_clause = move || {
        let is_separator = |&(offset, c): &(usize, char)| match c {
            '，' | '；' | ';' => true,
            ',' => !rest[offset + 1..].starts_with(|c: char| c.is_ascii_digit()),
            ' ' => rest[..offset].ends_with(is_unspaced) && rest[offset + 1..].starts_with(is_unspaced),
            _ => false,
        };
        let end = rest.char_indices().find(is_separator).map_or(rest.len(), |(offset, c)| offset + c.len_utf8());
        let (clause, after) = rest.split_at(end);
        rest = after;
        Some(clause).filter(|clause| !clause.is_empty())
    };
    std::iter::from_fn(next_clause)
}

/// Returns the byte range of `slice` in `text`. `slice` must be a subslice of `text`.
pub fn get_span(slice: &str, text: &str) -> Range<usize> {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    start..start + slice.len()
}

/// Returns `text` without `spans`, trimmed. `spans` must be sorted and must not overlap.
pub fn remove_spans(text: &str, spans: impl Iterator<Item = Range<usize>>) -> String {
    let (mut output, mut offset) = (String::new(), 0);
    for span in spans {
        output += &text[offset..span.start];
        offset = span.end;
    }
    (output + &text[offset..]).trim().into()
}

/// Returns the byte range of each occurrence of `quote` that starts and ends at a clause boundary of `text`. So
/// "I like tea" is found neither in "I like teaching" nor in "I like tea ceremonies".
pub fn locate_clauses(text: &str, quote: &str) -> Vec<Range<usize>> {
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    let is_separator = |c: char| "。！？!?\n，,；;.…`".contains(c);
    let is_spaced_boundary = |before: &str, after: &str| {
        let (before_trimmed, after_trimmed) = (before.trim_end(), after.trim_start());
        before_trimmed.len() + after_trimmed.len() < before.len() + after.len()
            && before_trimmed.ends_with(is_unspaced)
            && after_trimmed.starts_with(is_unspaced)
    };
    let is_at_boundaries = |span: &Range<usize>| {
        let (before, after) = (&text[..span.start], &text[span.end..]);
        let previous = before.trim_end_matches(|c| is_blank(c) || matches!(c, '-' | '*'));
        let is_inside_word = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric());
        let is_start = previous.is_empty()
            || (previous.ends_with(is_separator) && !(before.ends_with('.') && is_inside_word(quote)))
            || is_spaced_boundary(before, quote);
        let next = after.trim_start_matches(is_blank);
        let is_end = next.is_empty()
            || quote.ends_with(is_separator)
            || (next.starts_with(is_separator) && !after.strip_prefix('.').is_some_and(is_inside_word))
            || is_spaced_boundary(quote, after);
        is_start && is_end
    };
    let spans = text.match_indices(quote).map(|(start, _)| start..start + quote.len());
    spans.take_while(|span| !span.is_empty()).filter(is_at_boundaries).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_keep_terminators_and_inner_dots() {
        let actual: Vec<_> = split_sentences("真的吗？！用 node.js 3.14 写。Yes... it is.\r\n\nlast").collect();
        assert_eq!(actual, ["真的吗？！", "用 node.js 3.14 写。", "Yes...", "it is.", "last"]);
    }
}
