use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::{Home, NO_MODEL, minilm, tiny};

const MEMORIES: &str = r#"{"space": "a", "id": "1", "text": "red apple"}
{"space": "a", "id": "2", "text": "red red car", "kind": "sms"}
{"space": "b", "id": "1", "text": "blue sky"}
"#;
const QUERIES: &str = r#"{"space": "a", "id": "q", "query": "red", "relevant": ["1"], "category": "second"}
{"space": "b", "id": "q", "query": "apple", "relevant": ["1"], "category": "missed"}
"#;

fn folder_with(home: &Home, files: &[(&str, &[u8])]) -> String {
    let folder = tempfile::tempdir_in(home.scratch.path()).unwrap().keep();
    files.iter().for_each(|(name, content)| std::fs::write(folder.join(name), content).unwrap());
    folder.display().to_string()
}

#[test]
fn the_sample_runs_with_no_arguments_and_leaves_the_store_alone() {
    let home = Home::new().with("JIYI_MODEL", minilm());
    let report = home.json(&["bench", "recall"]);
    let recall = |ranking: &str| report["all"][ranking]["recall"].as_f64().unwrap();
    assert!(
        ["keywords", "vectors", "rrf"].iter().all(|baseline| (0.6..recall("fused")).contains(&recall(baseline))),
        "{report}"
    );
    assert!(report["set"].as_str().unwrap().contains("model-labelled"));
    let tables = home.run(&["bench", "--model", tiny()]);
    assert!(tables.contains("nDCG@10") && tables.contains("graph recall@10"));
    assert!(!home.data().exists());
}

#[test]
fn a_folder_scores_the_same_however_its_files_were_saved() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let score = |files: &[(&str, &[u8])]| home.json(&["bench", "recall", &folder_with(&home, files)]);
    let clean = score(&[("memories.jsonl", MEMORIES.as_bytes()), ("queries.jsonl", QUERIES.as_bytes())]);
    let all = &clean["all"]["keywords"];
    assert_eq!(json!([all["recall"], all["hit"], all["mrr"]]), json!([0.5, 0.5, 0.25]));
    assert_eq!(clean["categories"]["second"]["keywords"]["mrr"], 0.5);

    let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(format!("\u{feff}{}", MEMORIES.replace('\n', "\r\n\r\n")).as_bytes()).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{QUERIES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        score(&[("memories.jsonl.gz", &zipped.finish().unwrap()), ("queries.jsonl", &utf16)])["all"],
        clean["all"]
    );
}

#[test]
fn a_bad_folder_is_refused_with_the_line_and_the_cause() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let cases = [
        (MEMORIES.replace("red red car", " "), QUERIES.into(), "memories.jsonl, line 2: text"),
        (MEMORIES.replace(r#""2""#, r#""1""#), QUERIES.into(), "used twice"),
        (MEMORIES.into(), QUERIES.replace(r#"["1"]"#, r#"["9"]"#), "queries.jsonl, line 1: relevant"),
        (MEMORIES.into(), String::new(), "no question"),
        (String::new(), QUERIES.into(), "no memory"),
        (format!("[\n{MEMORIES}]"), QUERIES.into(), "line 1: each line must be one JSON object"),
        (MEMORIES.replace(r#""blue sky""#, "null"), QUERIES.into(), "line 3: text"),
    ];
    for (memories, queries, cause) in cases {
        let folder =
            folder_with(&home, &[("memories.jsonl", memories.as_bytes()), ("queries.jsonl", queries.as_bytes())]);
        assert!(home.fail(&["bench", "recall", &folder], 1).contains(cause), "{cause}");
    }
    assert!(home.fail(&["bench", "recall", &folder_with(&home, &[])], 1).contains("has no memories.jsonl"));
}

#[test]
fn speed_reports_each_size_from_the_users_texts() {
    let home = Home::new().with("JIYI_MODEL", tiny());
    let lines: String = (0..600).map(|n| format!("line {n} of {}\n", n * 7919)).collect();
    let file = format!("{}/texts", folder_with(&home, &[("texts", lines.as_bytes())]));
    let sizes = home.json(&["bench", "speed", "--sizes", "50,300", "--texts", &file])["sizes"].take();
    assert!(sizes[0]["memories"] == 50 && sizes[1]["memories"] == 300);
    assert!(sizes[1]["graph_recall_at_10"].as_f64() > Some(0.95) && sizes[1]["recall_ms"]["p50"].as_f64() > Some(0.0));
    assert!(home.fail(&["bench", "speed", "--sizes", "400", "--texts", &file], 1).contains("600 distinct lines"));
}

#[test]
fn a_simulated_year_is_repeatable_and_strength_gains_in_it() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let report = home.json(&["bench", "year", "--seed", "7"]);
    let first = |run: &str| report["all"][run]["first"].as_f64().unwrap();
    assert!(first("with_strength") > first("without_strength"), "{report}");
    assert_eq!(home.json(&["bench", "year", "--seed", "7"]), report);
    assert_ne!(home.json(&["bench", "year", "--seed", "8"])["all"], report["all"]);
}
