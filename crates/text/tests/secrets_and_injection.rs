//! Checks secret masking and prompt injection detection against `cases.jsonl`.

use jiyi_text::injection::detect_prompt_injection;
use jiyi_text::secrets::{MASK, mask_secrets};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    text: String,
    #[serde(default)]
    secrets: Vec<String>,
    #[serde(default)]
    tainted: bool,
}

#[test]
fn only_secrets_are_masked_and_only_injections_are_detected() {
    let cases = include_str!("cases.jsonl").lines().map(|line| serde_json::from_str::<Case>(line).unwrap());
    let failures = cases.filter_map(|Case { text, secrets, tainted }| {
        let (expected, mut masked) =
            (secrets.iter().fold(text.clone(), |text, secret| text.replace(secret, MASK)), text.clone());
        mask_secrets(&mut masked);
        (masked != expected || detect_prompt_injection(&text) != tainted)
            .then(|| format!("{secrets:?} {tainted} {masked}\n"))
    });
    assert_eq!(failures.collect::<String>(), "");
}
