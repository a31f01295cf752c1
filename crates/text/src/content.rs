//! Separates content terms from common words and small talk.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::cues::Cue;
use crate::terms::analyse;
use crate::terms::term::Term;

static COMMON_TERMS: LazyLock<HashSet<Term>> = LazyLock::new(|| {
    let analysis = analyse(&Cue::Everyday.words().join(" "));
    analysis.major.into_iter().chain(analysis.minor).collect()
});

/// Whether `term` is a term of a word in [`Cue::Everyday`].
pub fn is_common_term(term: &Term) -> bool {
    COMMON_TERMS.contains(term)
}

/// Returns the major terms that identify the topic of `folded`, in order and with duplicates.
pub fn extract_content_terms(folded: &str) -> Vec<Term> {
    let mut terms = analyse(&Cue::Glue.remove_from(folded)).major;
    terms.retain(|term| !is_common_term(term));
    terms
}

/// Whether `folded` has no letter or digit outside [`Cue::SmallTalk`] matches.
pub fn is_small_talk(folded: &str) -> bool {
    !Cue::SmallTalk.remove_from(folded).contains(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_talk_excludes_text_with_content() {
        for text in ["好的", "你好呀!", "嗯嗯,谢谢啦", "ok, thanks a lot!", "hey there 👋", "???"] {
            assert!(is_small_talk(text), "{text}");
        }
        for text in ["好的,那房租呢", "银行", "thanks, and my flight?", "okapi"] {
            assert!(!is_small_talk(text), "{text}");
        }
    }
}
