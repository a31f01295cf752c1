//! Tokenizes text in any script into search terms, without a dictionary.

mod spaced;
pub(crate) mod term;

use unicode_script::{Script, UnicodeScript};
use xxhash_rust::xxh3::xxh3_64;

pub use self::term::Term;
use self::term::TermClass;

/// A text's terms, in order and with duplicates.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    /// Bigrams, stemmed words and whole identifiers.
    pub major: Vec<Term>,
    /// Single characters and function words: sufficient for a match, but weak evidence of relevance.
    pub minor: Vec<Term>,
}

/// Returns the terms of `folded`, which is the output of [`fold`](crate::fold::fold).
pub fn analyse(folded: &str) -> Analysis {
    let mut analysis = Analysis::default();
    tokenize(folded, &mut |class, term| match class {
        TermClass::Major => analysis.major.push(xxh3_64(term.as_bytes())),
        TermClass::Minor => analysis.minor.push(xxh3_64(term.as_bytes())),
    });
    analysis
}

fn tokenize(folded: &str, emit: &mut impl FnMut(TermClass, &str)) {
    let (mut spaced_start, mut previous_offset) = (0, None);
    for (offset, c) in folded.char_indices() {
        if !is_unspaced(c) {
            previous_offset = None;
            continue;
        }
        let end = offset + c.len_utf8();
        spaced::tokenize(&folded[spaced_start..offset], emit);
        emit(TermClass::Minor, &folded[offset..end]);
        if let Some(previous_offset) = previous_offset {
            emit(TermClass::Major, &folded[previous_offset..end]);
        }
        (spaced_start, previous_offset) = (end, Some(offset));
    }
    spaced::tokenize(&folded[spaced_start..], emit);
}

/// Whether `c` is in a script that does not delimit words with spaces. Includes Korean, which has spaces but attaches
/// particles to words.
pub fn is_unspaced(c: char) -> bool {
    use Script::{Bopomofo, Han, Hangul, Hiragana, Katakana, Khmer, Lao, Myanmar, Thai, Tibetan, Yi};
    match c {
        '\0'..'\u{e00}' => false,
        '\u{4e00}'..='\u{9fff}' | 'ー' => true,
        '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}' => true, // emoji
        _ => matches!(
            c.script(),
            Han | Hiragana | Katakana | Hangul | Bopomofo | Yi | Thai | Lao | Khmer | Myanmar | Tibetan
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fold::fold;

    fn join_terms(text: &str, selected_class: TermClass) -> String {
        let mut terms = Vec::new();
        tokenize(&fold(text), &mut |class, term| terms.extend((class == selected_class).then(|| term.to_owned())));
        terms.join(" ")
    }

    #[test]
    fn extracts_major_terms() {
        let cases = [
            ("升级nginx配置", "升级 nginx 配置"),
            ("緩存用ＲＥＤＩＳ，端口６３８０", "缓存 存用 redi 端口 6380"),
            ("She was running to Caroline’s Café", "run carolin cafe"),
            ("Straße STRASSE", "strass strass"),
            ("книги книгой", "книг книг"),
            ("नमस्ते दुनिया", "नमस्ते दुनिया"),
            ("ｺｰﾋｰ 서울에서", "コー ーヒ ヒー 서울 울에 에서"),
            ("C, C++ and C#.", "c c++ c#"),
            ("c++17 notepad++", "c++ 17 notepad notepad++"),
            ("用.NET和node.js", "net .net node js node.js"),
            ("user_id user-id", "user id user_id user id user-id"),
            ("git push --force", "git push forc --force"),
            ("v1.2.3", "v 1 v1 2 3 v1.2.3"),
            ("wait...what now", "wait now"),
            ("发\u{200b}票", "发票"),
        ];
        for (text, expected) in cases {
            assert_eq!(join_terms(text, TermClass::Major), expected, "{text}");
        }
    }

    #[test]
    fn extracts_minor_terms() {
        assert_eq!(join_terms("The 橘猫 is 🐱!", TermClass::Minor), "the 橘 猫 is 🐱");
    }

    proptest::proptest! {
        #[test]
        fn terms_are_never_empty(text in "(\\PC|[.+#'_ a1-]){0,40}") {
            tokenize(&fold(&text), &mut |_, term| assert!(!term.is_empty()));
        }
    }
}
