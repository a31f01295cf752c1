//! An import keeps the limits of a write, checks its links, and gives away no text through an id.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Home, NO_MODEL, Service, id_of};

fn import_rows(service: &Service, rows: impl IntoIterator<Item = Value>) -> Vec<Value> {
    serde_json::from_value(service.post("/v1/import", json!({"memories": Vec::from_iter(rows)}))["arrivals"].take())
        .unwrap()
}

fn create_row(id: &str, mut fields: Value) -> Value {
    let memory = fields.as_object_mut().unwrap().entry("memory").or_insert(json!({}));
    (memory["id"], memory["text"], memory["at"]) =
        (id.into(), format!("text of {id}").into(), "2026-01-01T00:00:00Z".into());
    fields
}

#[test]
fn rows_past_a_limit_or_with_impossible_links_are_refused_one_by_one() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "source", "text": "a note"}));
    let exact = |change: fn(&mut Value)| {
        let mut exact = service.export("").remove(0)["exact"].take();
        exact["record"]["id"] = "copy".into();
        change(&mut exact["record"]);
        json!({"exact": exact})
    };
    let cases = [
        (json!({"entry": {"person": "p", "name": "名".repeat(257), "kind": "fact", "status": "active"}}), "name:"),
        (json!({"derived_from": Vec::from_iter((0..1_001).map(|index| index.to_string()))}), "derived_from:"),
        (json!({"lesson": {"question": "why?", "sources": [], "confidence": 7}}), "confidence:"),
        (
            json!({"lesson": {"question": "why?", "sources": vec![json!({"title": "t"}); 17], "confidence": 0.5}}),
            "sources:",
        ),
        (json!({"superseded_by": "x".repeat(257)}), "linked id:"),
        (json!({"superseded_by": "row"}), "id:"),
        (json!({"derived_from": ["a"], "merged_into": "b"}), "merged_into:"),
        (exact(|record| record["whole"] = "字".repeat(100_001).into()), "whole:"),
        (exact(|record| record["meta"] = json!([1])), "meta:"),
        (exact(|record| record["quotes"] = json!([{"excerpt_id": "e", "spans": [[0, 999]]}])), "exact:"),
        (exact(|record| record["entry"] = json!({"person": "", "kind": "fact", "status": "active"})), "person:"),
    ];
    for (fields, expected) in cases {
        let arrival = import_rows(&service, [create_row("row", fields)]).remove(0);
        assert!(
            arrival["invalid"].as_str().is_some_and(|message| message.starts_with(expected)),
            "{expected} {arrival}"
        );
    }
    let cycle = import_rows(
        &service,
        [create_row("a", json!({"superseded_by": "b"})), create_row("b", json!({"superseded_by": "a"}))],
    );
    assert!(cycle[0]["stored"].is_object() && cycle[1]["invalid"].is_string(), "{cycle:?}");
}

#[test]
fn a_chain_of_digests_takes_nothing_with_it() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let link = |index: i32| json!({"derived_from": [format!("m{}", index + 1)], "merged_into": (index > 0).then(|| format!("m{}", index - 1))});
    let arrivals = import_rows(&service, (0..1_000).map(|index| create_row(&format!("m{index}"), link(index))));
    assert_eq!(arrivals.iter().filter(|arrival| arrival["invalid"].is_string()).count(), 999);
    // Nor does a link to a memory that is no digest, or is in the vault.
    service
        .load([json!({"id": "note", "text": "a note"}), json!({"id": "secret", "text": "a secret", "zone": "vault"})]);
    import_rows(
        &service,
        [
            create_row("source", json!({"merged_into": "note"})),
            create_row("digest", json!({"derived_from": ["note", "secret"]})),
        ],
    );
    assert!(service.find("source").contains(&"text of source".into()));
    for id in ["m0", "source", "digest"] {
        service.act("delete", id);
    }
    assert!(service.has_memory("note") && service.has_memory("secret"));
}

#[test]
fn links_follow_a_memory_that_is_renamed_whichever_arrives_first() {
    for (is_successor_first, is_one_request) in [(false, false), (false, true), (true, false)] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        service.load([
            json!({"id": "native", "text": "an own note"}),
            json!({"id": "new", "text": "its correction", "replaces": "native"}),
        ]);
        let mut rows = [create_row("old", json!({"superseded_by": "new"})), create_row("new", json!({}))];
        rows.rotate_left(usize::from(is_successor_first));
        rows.chunks(if is_one_request { 2 } else { 1 }).for_each(|rows| drop(import_rows(&service, rows.to_vec())));
        assert_eq!(["old", "native"].map(|id| service.memory(id)["superseded_by"].take()), ["new~imported", "new"]);
    }
}

#[test]
fn the_id_of_an_imported_line_is_a_keyed_hash_and_a_second_run_adds_nothing() {
    let [home, other] = [(); 2].map(|()| Home::new().with("JIYI_MODEL", NO_MODEL));
    let file = home.file("notes.txt", "My PIN is 4821\nA plain line\n");
    let import = |home: &Home| home.json(&["import", &file])["imported"].take();
    assert_eq!([import(&home), import(&home), import(&other)], [2, 0, 2]);
    let id = id_of(&home.exported()[0]).to_owned();
    assert!(id.starts_with("file:") && id != id_of(&other.exported()[0]));
    home.run(&["delete", &id]);
    home.run(&["compact"]);
    assert_eq!(import(&home), 0);
    let plain_id =
        format!("file:{}", hex::encode(&Sha256::digest(r#"["My PIN is 4821",null,null,null,null,null]"#)[..10]));
    for id in [&id, &plain_id] {
        assert!(!home.any_file_holds(&id[5..]) && !home.any_file_holds(&hex::encode(&Sha256::digest(id)[..16])));
    }
    // As 0.1.0 stored it.
    let service = other.serve(NO_MODEL);
    service.post("/v1/import?space=old", json!({"memories": [{"memory": {"id": plain_id, "text": "My PIN is 4821"}}]}));
    assert_eq!(other.json(&["import", &file, "--space", "old"])["imported"], 1);
}

#[test]
fn an_imported_digest_leaves_out_a_source_that_was_hidden_or_deleted_here() {
    for action in [&["edit", "e2", "--zone", "vault"][..], &["sleep", "e2"], &["delete", "e2"]] {
        let [home, copy] = [(); 2].map(|()| Home::new().with("JIYI_MODEL", NO_MODEL));
        for (id, end) in [("e1", ""), ("e2", " with new shoes")] {
            let text = format!("ran along the river in the morning{end}");
            home.run(&["remember", &text, "--id", id, "--kind", "episodic", "--at", "2026-01-01"]);
        }
        copy.run(&["import", &home.file("before.jsonl", home.run(&["export"]))]);
        copy.run(action);
        assert_eq!(home.json(&["consolidate", "--full"])["merged"], 2);
        assert_eq!(copy.json(&["import", &home.file("after.jsonl", home.run(&["export"]))])["imported"], 0);
        assert!(!copy.run(&["list"]).contains("shoes") && copy.run(&["list"]).contains("river"), "{action:?}");
    }
}
