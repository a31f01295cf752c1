//! Masks credentials, card numbers and identity numbers, and preserves the surrounding text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use regex_filtered::Regexes;

use crate::cues::Cue;
use crate::patterns::{PATTERNS, compile_pattern, compile_pattern_set};

/// The replacement for each secret.
pub const MASK: &str = "[masked]";
const LOOKBEHIND_BYTES: usize = 48;
const MIN_KEY_BYTES: usize = 8;
/// A shorter secret could occur elsewhere by coincidence, so its other occurrences are not masked.
const MIN_REPEATED_SECRET_BYTES: usize = 6;
const MAX_REPEATED_SECRETS: usize = 32;

/// The additional condition that a regex match must satisfy to be a secret.
#[derive(Clone, Copy, PartialEq)]
enum Validator {
    Unconditional,
    Key,
    Password,
    ProsePassword,
    ResidentId,
    Card,
}

static RULES: LazyLock<(Regexes, Vec<Validator>)> = LazyLock::new(|| {
    let patterns = &PATTERNS.secrets;
    let lists = [
        (&patterns.known_formats[..], Validator::Unconditional),
        (&patterns.keys, Validator::Key),
        (&patterns.passwords, Validator::Password),
        (&patterns.prose_passwords, Validator::ProsePassword),
        (std::slice::from_ref(&patterns.resident_id), Validator::ResidentId),
        (std::slice::from_ref(&patterns.card), Validator::Card),
    ];
    let validators = lists.into_iter().flat_map(|(list, validator)| list.iter().map(move |_| validator));
    (compile_pattern_set(lists.into_iter().flat_map(|(list, _)| list)), validators.collect())
});
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compile_pattern(&PATTERNS.secrets.placeholder));
static OTHER_NUMBER: LazyLock<Regex> = LazyLock::new(|| compile_pattern(&PATTERNS.secrets.other_number));

/// Replaces each secret in `text` with [`MASK`]. Returns whether `text` changed.
pub fn mask_secrets(text: &mut String) -> bool {
    mask_secrets_jointly([text])[0]
}

/// Masks a secret that is detected in any of `texts` in all of them, because a reply may repeat it without its label.
/// Returns whether each text changed.
pub fn mask_secrets_jointly<const N: usize>(texts: [&mut String; N]) -> [bool; N] {
    mask_secrets_except(texts, |_| false)
}

/// Like [`mask_secrets_jointly`], and leaves each secret for which `is_kept` is true.
pub fn mask_secrets_except<const N: usize>(texts: [&mut String; N], is_kept: impl Fn(&str) -> bool) -> [bool; N] {
    let normalized = texts.each_ref().map(|text| {
        if text.contains(is_fullwidth) { text.chars().map(to_halfwidth).collect() } else { Cow::from(text.as_str()) }
    });
    let mut spans = normalized
        .each_ref()
        .map(|text| find_secret_spans(text).into_iter().filter(|span| !is_kept(&text[span.clone()])).collect_vec());
    let secrets = normalized.iter().zip(&spans).flat_map(|(text, spans)| spans.iter().map(|span| &text[span.clone()]));
    let secrets: Vec<&str> = secrets
        .filter(|secret| secret.len() >= MIN_REPEATED_SECRET_BYTES && !MASK.contains(secret))
        .unique()
        .take(MAX_REPEATED_SECRETS)
        .collect();
    for (text, spans) in normalized.iter().zip(&mut spans) {
        spans.extend(
            secrets
                .iter()
                .flat_map(|secret| text.match_indices(secret))
                .map(|(offset, secret)| offset..offset + secret.len()),
        );
    }
    let changed = spans.each_ref().map(|spans| !spans.is_empty());
    for (text, spans) in texts.into_iter().zip(spans).filter(|(_, spans)| !spans.is_empty()) {
        *text = replace_with_mask(text, spans);
    }
    changed
}

/// `spans` are byte ranges in the halfwidth form of `text`, and may overlap.
fn replace_with_mask(text: &str, spans: Vec<Range<usize>>) -> String {
    let mut spans = spans.into_iter().sorted_by_key(|span| span.start).peekable();
    let (mut masked, mut offset, mut mask_end) = (String::new(), 0, 0);
    for c in text.chars() {
        while let Some(span) = spans.next_if(|span| span.start <= offset) {
            masked += if offset < mask_end { "" } else { MASK };
            mask_end = mask_end.max(span.end);
        }
        masked.extend((offset >= mask_end).then_some(c));
        offset += to_halfwidth(c).len_utf8();
    }
    masked
}

/// Fullwidth letters and digits, as a Chinese input method may produce. Fullwidth punctuation is excluded, because it
/// terminates a value.
fn is_fullwidth(c: char) -> bool {
    matches!(c, '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ')
}

fn to_halfwidth(c: char) -> char {
    if is_fullwidth(c) { char::from((u32::from(c) - u32::from('０') + u32::from('0')) as u8) } else { c }
}

fn find_secret_spans(text: &str) -> Vec<Range<usize>> {
    let ((patterns, validators), mut spans) = (&*RULES, Vec::new());
    for (pattern_index, regex) in patterns.matching(text) {
        let mut search_start = 0;
        while let Some(captures) = regex.captures_at(text, search_start) {
            let (span, is_unquoted) = get_value_span(&captures, text);
            let is_secret = validators[pattern_index].accepts(text, &span, is_unquoted);
            // A rejected value may contain the next label, as in "password reset, new password: …".
            let should_rescan =
                !is_secret && span.len() < LOOKBEHIND_BYTES && span.start > captures.get_match().start();
            search_start =
                if should_rescan { span.start } else { span.end.max(text.ceil_char_boundary(search_start + 1)) };
            spans.extend(is_secret.then_some(span));
        }
    }
    spans
}

/// Returns the value's span and whether it is unquoted. An unquoted value excludes trailing sentence punctuation.
fn get_value_span(captures: &Captures, text: &str) -> (Range<usize>, bool) {
    let Some(unquoted) = captures.name("bare") else {
        let quoted = ["secret", "a", "b", "c", "d"].into_iter().find_map(|group| captures.name(group));
        return (quoted.unwrap_or(captures.get_match()).range(), false);
    };
    let is_in_url = text[..captures.get_match().start()]
        .trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '_')
        .ends_with(['?', '&']);
    let value = if is_in_url { unquoted.as_str().split('&').next().unwrap_or_default() } else { unquoted.as_str() };
    let value = value.split("</").next().unwrap_or_default();
    let trailing_punctuation: &[char] =
        if value.contains(['(', '{', '[']) { &['.', ':', '?'] } else { &['.', ':', '?', ')', '}', ']'] };
    (unquoted.start()..unquoted.start() + value.trim_end_matches(trailing_punctuation).len(), true)
}

impl Validator {
    fn accepts(self, text: &str, span: &Range<usize>, is_unquoted: bool) -> bool {
        let (value, after) = (&text[span.clone()], &text[span.end..]);
        let has_byte = |predicate: fn(&u8) -> bool| value.as_bytes().iter().any(predicate);
        let is_word = value.trim_end_matches('!').bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte == b'-')
            && !has_byte(u8::is_ascii_digit);
        let ends_clause = || !after.trim_start_matches(' ').starts_with(char::is_alphanumeric);
        let is_placeholder = || {
            value.len() < 3
                || value.contains(MASK)
                || (value.ends_with('=') && after.trim_start().starts_with(MASK))
                || after.starts_with(['●', '•', '…'])
                || PLACEHOLDER.is_match(value)
        };
        match self {
            Self::Unconditional => true,
            Self::ResidentId | Self::Card => {
                let before = &text[text.floor_char_boundary(span.start.saturating_sub(LOOKBEHIND_BYTES))..span.start];
                (self == Self::ResidentId || passes_luhn_check(value)) && !OTHER_NUMBER.is_match(before)
            }
            _ if is_placeholder() => false,
            Self::Key => {
                let case_transition_count = value
                    .as_bytes()
                    .windows(2)
                    .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
                    .count();
                let is_mixed = (has_byte(u8::is_ascii_digit) && has_byte(u8::is_ascii_alphabetic))
                    || case_transition_count * 5 >= value.len();
                value.is_ascii()
                    && value.len() >= MIN_KEY_BYTES
                    && !value.contains(' ')
                    && (is_mixed || (is_word && value.len() >= 16 && !value.contains('-')))
                    && !is_identifier(value)
            }
            _ if !is_unquoted => true,
            _ if is_word && is_password_vocabulary(value) => false,
            Self::Password => !is_word || ends_clause() || text[..span.start].ends_with(['=', 'p']),
            Self::ProsePassword => {
                let follows_copula = text[..span.start].trim_end().ends_with(['是', '为', '為', '成', '了'])
                    || text[..span.start].ends_with(" is ");
                let is_quantity = value.len() < 6 && Cue::Unit.is_prefix_of(after.trim_start());
                let has_no_digit_or_symbol =
                    !has_byte(u8::is_ascii_digit) && !value.contains(['@', '#', '$', '%', '^', '&', '*', '+']);
                if has_no_digit_or_symbol {
                    follows_copula
                        && value.len() >= 6
                        && ends_clause()
                        && !value.ends_with("ed")
                        && !value.ends_with("ing")
                } else {
                    !is_quantity && !is_password_vocabulary(value)
                }
            }
        }
    }
}

fn is_password_vocabulary(value: &str) -> bool {
    Cue::AboutPassword.is_whole(&value.trim_end_matches('!').to_ascii_lowercase())
}

/// Whether `value` is words and short numbers joined by separators, such as `user:1001:profile` or
/// `sk-learn-version-2`.
fn is_identifier(value: &str) -> bool {
    let is_simple_segment = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        part.len() - letters.len() <= 4
            && letters.bytes().all(|byte| byte.is_ascii_lowercase())
            && (letters.is_empty() || part.len() - letters.len() <= 1)
    };
    let parts = || value.split(['-', '_', ':', '.', '/']);
    is_password_vocabulary(value) || (parts().count() > 2 && parts().all(is_simple_segment))
}

fn passes_luhn_check(card_number: &str) -> bool {
    let digits = card_number.chars().rev().filter_map(|c| c.to_digit(10)).enumerate();
    digits.map(|(index, digit)| if index % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit }).sum::<u32>() % 10 == 0
}
