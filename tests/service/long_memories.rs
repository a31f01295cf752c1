//! Memories that are longer than a page of the store, whose chunks are kept apart from their rows.

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, column};

#[test]
fn a_long_memory_keeps_its_wordings_through_a_compaction_and_leaves_nothing_when_deleted() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    // One of these lengths ends the record exactly at the end of a chunk.
    let texts = Vec::from_iter((3_000..4_100).map(|length| format!("{length}{}", "z".repeat(length))));
    texts.chunks(550).for_each(|batch| service.load(batch.iter().map(|text| json!({"text": text}))));
    let wordings = ["初稿\n", "second ", "third "].map(|word| word.repeat(3_000) + "end");
    for text in &wordings {
        service.write(json!({"id": "long", "text": text}));
        service.patch("long", json!({"importance": 0.9}));
        service.post("/v1/recall", json!({"query": "end"}));
    }
    service.post("/v1/compact", Value::Null);
    assert_eq!(service.memory("long")["text"], wordings[2]);
    assert_eq!(column(&service.get("/v1/memories/long/history")["revisions"], "text"), [&*wordings[1], &wordings[0]]);
    assert!(home.any_file_holds("second second"));
    service.act("delete", "long");
    service.post("/v1/compact", Value::Null);
    assert!(!["初稿", "second second", "third third"].iter().any(|text| home.any_file_holds(text)));
    service.stop();
    assert_eq!(column(&home.exported().into(), "text"), texts);
    home.run(&["verify"]);
}

#[test]
fn large_batches_are_whole_after_concurrent_compactions() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let get_text = |round: usize, index: usize| format!("{round} {index} {}end", "word ".repeat(19_000));
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 0..3 {
                service.load((0..70).map(|index| json!({"id": format!("m{index}"), "text": get_text(round, index)})));
            }
        });
        while !writer.is_finished() {
            service.post("/v1/compact", Value::Null);
        }
    });
    service.kill();
    assert!(column(&home.exported().into(), "text") == Vec::from_iter((0..70).map(|index| get_text(2, index))));
    home.run(&["verify"]);
}
