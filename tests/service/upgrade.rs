//! What format 2 stored, after its migration and after the import of its export.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::released::{find_recorded, unpack_data_directory};
use crate::support::{Home, NO_MODEL, Service, TOKEN, id_of};

fn list_sentences(service: &Service) -> Vec<Value> {
    service.export("").into_iter().filter(|memory| memory["exact"]["record"]["copy"]["excerpt"].is_object()).collect()
}

/// Deleting each sentence must cut exactly the parts of turns that 0.1.0 had recorded for it.
fn check_links(service: &Service, released_export: &[Value]) {
    let sentences = list_sentences(service);
    assert!(
        sentences.len() > 5
            && sentences.iter().all(|memory| memory["exact"]["record"]["copy"]["excerpt"]["quotes"].is_null())
    );
    assert!(sentences.iter().any(|memory| memory["said_in"].is_string()));
    for sentence in &sentences {
        let released = released_export.iter().find(|memory| memory["id"] == sentence["id"]).unwrap();
        let quotes: Vec<String> =
            serde_json::from_value(released["exact"]["record"]["copy"]["excerpt"]["quotes"].clone()).unwrap();
        service.request("DELETE", &format!("/v1/memories/{}", id_of(sentence)), Value::Null);
        let is_source = |memory: &Value| released["derived_from"].as_array().unwrap().contains(&memory["id"]);
        let sources = json!(Vec::from_iter(service.export("").into_iter().filter(is_source))).to_string();
        assert!(quotes.iter().all(|quote| !sources.contains(quote)), "{quotes:?} in {sources}");
    }
    assert_eq!(service.post("/v1/verify", Value::Null)["ok"], true);
}

fn get_released_export() -> Vec<Value> {
    serde_json::from_value(find_recorded("/v1/export?space=default", |token| token == TOKEN).1).unwrap()
}

#[test]
fn a_released_store_gets_links_by_span() {
    let home = unpack_data_directory();
    check_links(&home.serve(NO_MODEL), &get_released_export());
}

#[test]
fn a_released_export_gets_links_by_span_in_any_order_and_in_any_number_of_requests() {
    for is_reversed in [false, true] {
        let (home, mut export) = (Home::new(), get_released_export());
        is_reversed.then(|| export.reverse());
        let service = home.serve(NO_MODEL);
        for memory in &export {
            let row = json!({"memory": {"text": memory["text"]}, "exact": memory["exact"]});
            let arrival = service.post("/v1/import", json!({"memories": [row]}))["arrivals"][0].take();
            assert!(arrival["stored"].is_object(), "{arrival}");
        }
        check_links(&service, &export);
    }
}

#[test]
fn a_released_token_loses_the_vault() {
    let (home, path) = (unpack_data_directory(), "/v1/memories?zone=vault&limit=5");
    let (token, _) = find_recorded(path, |token| token != TOKEN);
    assert_eq!(home.serve(NO_MODEL).request_as(&token, "GET", path, Value::Null).0, 403);
}

#[test]
fn a_kill_during_the_migration_leaves_a_store_that_migrates_whole() {
    let expected = BTreeSet::from_iter(get_released_export().iter().map(|memory| memory["text"].to_string()));
    for delay_ms in (0..120).step_by(8) {
        let home = unpack_data_directory().with("JIYI_MODEL", NO_MODEL);
        let mut command = home.command(&["verify"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay_ms));
        drop((command.kill(), command.wait()));
        assert_eq!(BTreeSet::from_iter(home.exported().iter().map(|memory| memory["text"].to_string())), expected);
        assert_eq!(home.json(&["verify"])["ok"], true);
    }
}

/// `scripts/record_faults.py` wrote the store with 0.1.0.
#[test]
fn the_faults_that_a_released_store_holds_are_repaired() {
    let mut home = crate::formats::unpacked(include_bytes!("../fixtures/format-2-faults.redb.gz"));
    home.set_clock("2027-02-01T00:00:00Z");
    let service = home.serve(NO_MODEL);
    let get_states = |ids: &[&str]| Vec::from_iter(ids.iter().map(|id| service.memory(id)["superseded_by"].take()));
    assert_eq!(
        json!(get_states(&["qing-1", "bai", "qing-2", "rent", "rent-later"])),
        json!(["qing-2", null, null, "rent-later", null])
    );
    assert_eq!(
        crate::support::sorted(serde_json::from_value(service.get("/v1/facts")["ids"].take()).unwrap()),
        ["bai", "qing-2", "rent-later"]
    );
    assert_eq!(service.listed("zone=learning").len(), 2);
    assert!(
        service.get("/v1/memories/reviewed/curve")["reviews"]
            .as_array()
            .unwrap()
            .iter()
            .all(|at| at.as_str().unwrap() < "2027-02-02")
    );
    assert_eq!(service.texts(json!({"query": "豆浆", "scope": "group", "shared": true})), [""; 0]);
    assert_eq!(service.texts(json!({"query": "芒果", "scope": "private:bai"})), [""; 0]);
    assert_eq!(
        service.texts(json!({"query": "芒果", "scope": "private:qing", "filter": {"zone": "self"}}))[0],
        "我对芒果过敏"
    );
    // One line was imported and one deleted, and a reply that echoed a sentence was deleted.
    assert_eq!(home.json(&["import", &home.file("notes.txt", "My PIN is 4821\nA deleted line\n")])["imported"], 0);
    assert!(service.status()["unerased"].is_object() && service.post("/v1/compact", Value::Null)["purged"] == 0);
    assert!(!home.any_file_holds("很厉害") && service.post("/v1/verify", Value::Null)["ok"] == true);
}
