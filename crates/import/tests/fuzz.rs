//! Sources with bytes changed, cut or doubled. `PROPTEST_CASES` sets how many.

use jiyi_import::{Item, ParseOptions};
use proptest::prelude::*;

const SAMPLES: [(&str, &str); 6] = [
    ("a.csv", "My notes\ntext;at;importance;tags\n\"对花生过敏\";2026年3月9日 14:30;0,9;a|b\ntea;46101.5;90%;\n"),
    (
        "a.jsonl",
        "{\"text\":\"a\\ud83c\",\"at\":1773988200,\"meta\":\"{}\"}\n{\"text\":\"b\",\"date\":\"9 Mar 9999\"}\n",
    ),
    ("a.json", "[{\"memory\":\"a\",\"tags\":[\"x\"]},\"b\"]"),
    ("a.md", "---\na: b\n---\n# 饮食\n- 不吃\n  - 香菜\n\n|a|b|\n|-|-|\n|1|2|\n\n```\nmake\n```\n> so"),
    (
        "memory.json",
        r#"{"version":1,"items":[{"id":"a","text":"[画像] x；y","createdAt":1e12,"meta":{"mergedFrom":["a"],"dedupedInto":"a"},"zone":"vault"}]}"#,
    ),
    ("a.txt", "one\r\n两\n"),
];

fn plugin_database(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

proptest! {
    #[test]
    fn no_source_makes_an_importer_panic(sample in 0..8usize, changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6)) {
        let (name, mut bytes) = match SAMPLES.get(sample) {
            Some((name, text)) => (*name, text.as_bytes().to_vec()),
            None => ("a.db", plugin_database(["brain-memory/memory.db", "memory-hybrid/memory_hybrid.sqlite"][sample % 2])),
        };
        for (place, byte) in &changes {
            let at = place.index(bytes.len());
            match byte % 8 {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, bytes[at]),
                _ => bytes[at] = byte >> 1,
            }
        }
        let (folder, mut memories) = (tempfile::tempdir().unwrap(), 0);
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let options = ParseOptions { encoding: None, date_order: None, time_zone: jiff::tz::TimeZone::UTC, now: jiff::Timestamp::UNIX_EPOCH };
        let outcome = jiyi_import::read(&folder.path().join(name), &options, &mut |item| {
            memories += usize::from(matches!(item, Item::Memory { .. }));
            Ok(())
        });
        prop_assert!(!changes.is_empty() || (outcome.is_ok() && memories > 0));
    }
}
