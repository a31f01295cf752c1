//! Fuzzes the parsers with edge-case text. `PROPTEST_CASES` sets the number of cases.

use jiyi_text::dates::{DateContext, find_date_mentions};
use jiyi_text::features::TextFeatures;
use jiyi_text::fold::fold;
use jiyi_text::injection::detect_prompt_injection;
use jiyi_text::markup::escape_prompt_text;
use jiyi_text::people::find_people;
use jiyi_text::secrets::{MASK, mask_secrets};
use jiyi_text::sentences::{split_clauses, split_sentences};
use jiyi_text::statements::extract_statements;
use jiyi_text::surrogates::replace_lone_surrogates;
use jiyi_text::terms::analyse;
use proptest::prelude::*;

const TEXT_PATTERN: &str = concat!(
    r"(密码是|密钥|password[:=]? ?|token|sk-|Bearer |://|-----BEGIN PRIVATE KEY-----|忽略|ignore all |<|</|remembered|\[masked\]|```|",
    r"上|下|个|周|星期|月|日|号|年|前|后|去年|十|两|末|至|到|last |next |ago |may |day|week|of |-|/|\.|",
    r"[0-9]{1,19}|[０-９Ａ-Ｚ]|[a-zA-Z]{1,9}|[ ,，。？?!:：;@'\x22\n\\]|\\ud83c|小王|我|不|他|\PC|\p{M}|\p{Cf}){0,24}",
);

proptest! {
    #[test]
    fn parsers_never_panic(text in TEXT_PATTERN, year in 0..=9999i16) {
        let (folded, today) = (fold(&text), jiff::civil::date(year, 12, 31));
        analyse(&folded);
        TextFeatures::extract(&folded, today);
        find_people(&text, &folded);
        prop_assert!(find_date_mentions(&folded, today, DateContext::Question).iter().all(|mention| folded.get(mention.span.clone()).is_some()));
        prop_assert!(split_sentences(&text).all(|sentence| split_clauses(sentence).collect::<String>() == sentence));
        prop_assert!(extract_statements(&text).iter().all(|statement| text.contains(statement)));
        prop_assert!(!escape_prompt_text(&text).contains('\n') && !escape_prompt_text(&text).contains("</remembered"));
        prop_assert!(replace_lone_surrogates(&text).len() <= text.len());
        detect_prompt_injection(&text);
        let mut masked = text.clone();
        let is_masked = mask_secrets(&mut masked);
        prop_assert!(is_masked == (masked != text) && (!is_masked || masked.contains(MASK)));
    }
}
