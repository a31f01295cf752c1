use std::path::PathBuf;

use serde_json::json;

use crate::support::{Home, NO_MODEL, Service, column, files_under, numbered, tiny, wait_until};

fn assert_all_findable(service: &Service, count: usize) {
    assert_eq!(service.settle()["memories"], count);
    for memory in numbered(count).step_by(count / 100) {
        for rank_by in ["keywords", "vectors"] {
            let hits = service.recall(json!({"query": memory["text"], "rank_by": rank_by}))["hits"].take();
            assert!(column(&hits, "id").iter().any(|id| *id == memory["id"]), "{memory} by {rank_by}");
        }
    }
}

fn derived_files(home: &Home) -> Vec<PathBuf> {
    let folder = home.data().join("jiyi-derived");
    if folder.exists() { files_under(&folder) } else { Vec::new() }
}

#[test]
fn a_kill_right_after_the_reply_loses_nothing_and_brings_nothing_back() {
    let home = Home::new();
    let service = home.serve(tiny());
    service.write(json!({"id": "gone", "text": "旧门禁码是 4471"}));
    numbered(100).for_each(|memory| drop(service.write(memory)));
    service.call("DELETE", "/v1/memories/gone", json!(null));
    service.kill();
    let service = home.serve(tiny());
    assert_all_findable(&service, 100);
    assert!(!service.find("旧门禁码是 4471").iter().any(|text| text.contains("门禁")));
}

#[cfg(unix)]
#[test]
fn a_saved_graph_is_reused_and_a_damaged_or_missing_one_is_rebuilt_unasked() {
    let home = Home::new().with("JIYI_GRAPH_THRESHOLD", 100).with("JIYI_LOG", "jiyi=debug");
    let service = home.serve(tiny());
    service.load(numbered(300));
    service.settle();
    service.stop();
    let service = home.serve(tiny());
    assert!(service.log().contains("loaded the graph"));
    service.stop();

    let files = derived_files(&home);
    assert!(!files.is_empty());
    for file in &files {
        let whole = std::fs::read(file).unwrap();
        std::fs::write(file, &whole[..whole.len() / 2]).unwrap();
        let service = home.serve(tiny());
        assert_all_findable(&service, 300);
        assert!(service.log().contains("rebuilding the graph"));
        service.stop();
    }
    std::fs::remove_dir_all(home.data().join("jiyi-derived")).unwrap();
    assert_all_findable(&home.serve(tiny()), 300);
}

#[test]
fn only_a_space_past_the_threshold_gets_a_graph() {
    let home = Home::new().with("JIYI_GRAPH_THRESHOLD", 301);
    let service = home.serve(tiny());
    service.load(numbered(300));
    service.settle();
    assert!(derived_files(&home).is_empty());
    service.remember("one more");
    wait_until("a saved graph", || (derived_files(&home).len() == 1).then_some(()));
}

#[cfg(unix)]
#[test]
fn a_clean_shutdown_records_recalls_and_withdraws_the_address() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "note"}));
    service.recall(json!({"query": "note", "peek": false}));
    service.stop();
    assert!(!home.data().join("service.json").exists());
    assert_eq!(home.serve(NO_MODEL).get("/v1/memories/m")["recalls"], 1);
}

#[test]
fn a_newer_or_foreign_store_is_refused_and_left_untouched() {
    let home = Home::new();
    home.run(&["remember", "note"]);
    let path = home.data().join("store.redb");
    let database = redb::Database::open(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(redb::TableDefinition::<&str, &str>::new("meta")).unwrap().insert("format", "999").unwrap();
    transaction.commit().unwrap();
    drop(database);
    for (content, cause) in
        [(std::fs::read(&path).unwrap(), "format 999"), (b"not a database".repeat(999), "store.redb")]
    {
        std::fs::write(&path, &content).unwrap();
        for command in [&["serve", "--port", "0", "--model", "none"][..], &["remember", "more"]] {
            assert!(home.fail(command, 1).contains(cause));
        }
        assert!(std::fs::read(&path).unwrap() == content);
    }
}
