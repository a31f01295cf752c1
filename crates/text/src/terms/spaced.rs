//! Tokenizer for scripts that delimit words with spaces.
//!
//! An identifier with symbols (`node.js`, `C++`, `--force`) is emitted both whole and as its words. Any part then
//! matches it, and it ranks above an identifier that differs only in its symbols.

use std::sync::LazyLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::char::is_combining_mark;
use unicode_script::{Script, UnicodeScript};

use super::term::TermClass;

static FUNCTION_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("function_words.txt").split_whitespace().collect());

const SEPARATORS: [&str; 11] = ["::", "->", "__", ".", "_", "-", "/", ":", "@", "+", "&"];
const PREFIXES: [&str; 8] = ["--", "__", ".", "-", "_", "@", "#", "$"];
const SUFFIXES: [&str; 3] = ["++", "#", "+"];
/// A longer word is encoded data, so stemming it only wastes time.
const MAX_STEMMED_BYTES: usize = 64;

pub(super) fn tokenize(text: &str, emit: &mut impl FnMut(TermClass, &str)) {
    let mut offset = 0;
    while let Some(gap_bytes) = text[offset..].find(char::is_alphanumeric) {
        let word_start = offset + gap_bytes;
        let prefix = PREFIXES.iter().find(|prefix| {
            let before = text[offset..word_start].strip_suffix(**prefix);
            before.is_some_and(|before| (offset == 0 || !before.is_empty()) && !before.ends_with(['.', '-', '_']))
        });
        offset = emit_identifier(text, word_start - prefix.map_or(0, |prefix| prefix.len()), word_start, emit);
    }
}

/// Emits the identifier that begins at `start` and whose first word is at `offset`. Returns its end offset.
fn emit_identifier(text: &str, start: usize, mut offset: usize, emit: &mut impl FnMut(TermClass, &str)) -> usize {
    loop {
        let end = offset + measure_word_bytes(&text[offset..]);
        let (word, rest) = (&text[offset..end], &text[end..]);
        let joins_next_word = |separator: &&&str| {
            rest.strip_prefix(**separator).is_some_and(|next| next.starts_with(char::is_alphanumeric))
        };
        if let Some(separator) = SEPARATORS.iter().find(joins_next_word) {
            emit_word(word, emit);
            offset = end + separator.len();
            continue;
        }
        let identifier_end =
            end + SUFFIXES.iter().find(|suffix| rest.starts_with(**suffix)).map_or(0, |suffix| suffix.len());
        // "C++" must not match "C", but "Notepad++" should match "notepad".
        if identifier_end == end || word.len() > 1 {
            emit_word(word, emit);
        }
        if identifier_end - start > word.len() {
            emit(TermClass::Major, &text[start..identifier_end]);
        }
        return identifier_end;
    }
}

fn measure_word_bytes(text: &str) -> usize {
    let is_word_char = |&(offset, c): &(usize, char)| {
        c.is_alphanumeric()
            || is_combining_mark(c)
            || (c == '\'' && text[offset + 1..].starts_with(char::is_alphabetic))
    };
    text.char_indices().find(|next| !is_word_char(next)).map_or(text.len(), |(offset, _)| offset)
}

fn emit_word(word: &str, emit: &mut impl FnMut(TermClass, &str)) {
    if FUNCTION_WORDS.contains(word) {
        return emit(TermClass::Minor, word);
    }
    // "iphone15" also emits "iphone" and "15". A hash has several digit boundaries and is not split.
    let mut digit_boundaries =
        word.as_bytes().windows(2).enumerate().filter(|(_, pair)| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    if let (Some((boundary, _)), None) = (digit_boundaries.next(), digit_boundaries.next()) {
        emit_word(&word[..=boundary], emit);
        emit_word(&word[boundary + 1..], emit);
    }
    let stem = select_stemmer(word).map(|algorithm| Stemmer::create(algorithm).stem(word));
    emit(TermClass::Major, stem.as_deref().filter(|stem| !stem.is_empty()).unwrap_or(word));
}

fn select_stemmer(word: &str) -> Option<Algorithm> {
    match word.chars().next().filter(|_| word.len() <= MAX_STEMMED_BYTES)? {
        'a'..='z' => Some(Algorithm::English),
        first_char => match first_char.script() {
            Script::Cyrillic => Some(Algorithm::Russian),
            Script::Greek => Some(Algorithm::Greek),
            Script::Arabic => Some(Algorithm::Arabic),
            _ => None,
        },
    }
}
