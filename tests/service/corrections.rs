//! Versions when they meet moves, deletes, undo and time.

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, column, days_ago, id_of, wait_until};

/// Writes three versions, `v0` to `v2`, under a key or as explicit corrections.
fn write_versions(service: &Service, key: Option<&str>) {
    for (index, city) in ["Hangzhou", "Suzhou", "Chengdu"].into_iter().enumerate() {
        let replaces = index.checked_sub(1).filter(|_| key.is_none()).map(|index| format!("v{index}"));
        service.write(json!({"id": format!("v{index}"), "text": format!("The office is in {city}"), "key": key, "replaces": replaces, "pinned": true}));
    }
}

fn list_history(service: &Service, id: &str) -> Vec<String> {
    column(&service.get(&format!("/v1/memories/{id}/history"))["versions"], "id")
}

#[test]
fn a_memory_moves_with_its_history() {
    for key in [Some("office"), None] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        write_versions(&service, key);
        for scope in [json!("shop"), json!("admin"), Value::Null] {
            service.patch("v2", json!({"scope": scope}));
            assert_eq!(service.get("/v1/facts?scope=*")["ids"], json!(["v2"]));
            assert!(list_history(&service, "v2") == ["v2", "v1", "v0"] && service.memory("v0")["scope"] == scope);
        }
        service.patch("v2", json!({"speaker": "Ada"}));
        assert_eq!(service.get("/v1/facts")["ids"], json!(["v2"]));
    }
}

#[test]
fn the_vault_takes_the_history_along_even_past_a_deleted_version() {
    for (key, is_middle_deleted) in [(Some("office"), false), (None, false), (Some("office"), true), (None, true)] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        write_versions(&service, key);
        is_middle_deleted.then(|| service.act("delete", "v1"));
        service.patch("v2", json!({"zone": "vault"}));
        assert_eq!(service.texts(json!({"query": "office", "deep": true})), [""; 0]);
        assert_eq!(
            [service.memory("v0")["state"].take(), service.memory("v0")["zone"].take()],
            ["superseded", "vault"]
        );
    }
}

#[test]
fn a_delete_names_the_history_that_remains_and_can_take_it_too() {
    for (key, history) in [(Some("office"), false), (None, false), (Some("office"), true), (None, true)] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        write_versions(&service, key);
        let preview = service.post("/v1/memories/delete", json!({"filter": {"state": "active"}, "history": history}));
        assert_eq!(preview[if history { "matched" } else { "earlier_versions" }], if history { 3 } else { 2 });
        let reply = home.json(&[&["delete", "v2"][..], if history { &["--history"] } else { &[] }].concat());
        assert_eq!(reply["earlier_versions"], if history { Value::Null } else { json!(["v1", "v0"]) });
        service.post("/v1/compact", Value::Null);
        assert!(home.any_file_holds("Hangzhou") != history && service.facts("").is_empty());
    }
}

#[test]
fn a_reply_names_what_was_superseded() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(
        ["a", "b", "c", "d"]
            .map(|scope| json!({"id": scope, "text": format!("port {scope}"), "key": "port", "scope": scope})),
    );
    assert_eq!(service.patch("c", json!({"scope": "b"}))["supersedes"], json!(["b"]));
    assert_eq!(service.patch("a", json!({"scope": "b"}))["superseded_by"], "b");
    assert_eq!(home.json(&["rescope", "d", "b"]), json!({"moved": 1, "superseded": ["c"]}));
    assert_eq!(service.get("/v1/facts?scope=*")["ids"], json!(["d"]));
    let batch = service.post(
        "/v1/memories/batch",
        json!({"memories": (["x", "y", "z"].map(|id| json!({"id": id, "text": id, "key": "k"})))}),
    );
    assert_eq!(column(&batch["memories"], "state"), ["superseded", "superseded", "active"]);
    assert_eq!(batch["memories"][2]["supersedes"], json!(["y"]));
    let report = home.json(&["import", &home.file("rows.csv", "text,key\none,n\ntwo,n\nthree,n\n")]);
    assert!(report["imported"] == 3 && report["superseded"] == 2, "{report}");
}

#[test]
fn a_correction_keeps_the_entry_the_pin_the_key_and_an_events_date() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let promise = service
        .post("/v1/ledger", json!({"person": "妈妈", "text": "陪她去复查", "kind": "promise", "due": days_ago(1)}));
    let corrected = service.write(json!({"text": "陪她去医院取药", "replaces": promise["id"]}));
    assert_eq!(column(&service.post("/v1/ledger/due", json!({}))["entries"], "id"), [id_of(&corrected)]);
    assert!(
        service.block("POST", "/v1/ledger/digest", json!({"people": ["妈妈"]})).contains("妈妈（约定）陪她去医院取药")
    );

    let at = "2020-03-09T14:30:00+08:00";
    service.write(json!({"id": "event", "text": "去了苏州", "kind": "episodic", "at": at}));
    service
        .write(json!({"id": "keyed", "text": "搬到苏州", "kind": "episodic", "at": at, "key": "move", "pinned": true}));
    let [event, keyed] =
        ["event", "keyed"].map(|id| service.write(json!({"text": format!("是无锡 {id}"), "replaces": id})));
    assert!(event["at"] == at && event["state"] == "active", "{event}");
    assert!(
        keyed["at"] == at
            && keyed["key"] == "move"
            && keyed["pinned"] == true
            && keyed["supersedes"] == json!(["keyed"]),
        "{keyed}"
    );
    service.write(json!({"id": "pinned", "text": "Got married in Oslo yesterday", "at": at, "pinned": true}));
    assert_eq!(service.write(json!({"text": "Got married in Bergen", "replaces": "pinned"}))["at"], at);
    let redated = service.write(json!({"text": "是常州", "replaces": event["id"], "at": "2021-01-01T00:00:00Z"}));
    assert_eq!(redated["at"], "2021-01-01T00:00:00Z");
}

#[test]
fn newer_is_by_at() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "today", "text": "房租每月3300元"}));
    service.write(json!({"id": "last-year", "text": "房租每月3200元", "at": days_ago(365)}));
    let conflict = service.get("/v1/conflicts")["conflicts"][0].take();
    assert_eq!([id_of(&conflict["newer"]), id_of(&conflict["older"])], ["today", "last-year"]);
}

#[test]
fn undo_restores_the_state_before() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let promise = service
        .post("/v1/ledger", json!({"person": "Ada", "text": "send the report", "kind": "promise", "due": days_ago(1)}));
    for change in [json!({"status": "done"}), json!({"due": days_ago(-30)})] {
        service.call("PATCH", &format!("/v1/ledger/{}", id_of(&promise)), change);
        assert_eq!(service.post("/v1/ledger/due", json!({}))["entries"], json!([]));
        assert_eq!(service.act("undo", id_of(&promise))["entry"], promise["entry"]);
        assert_eq!(service.post("/v1/ledger/due", json!({}))["entries"][0]["text"], promise["text"]);
    }
    service.write(json!({"id": "faded", "text": "an old note", "at": days_ago(3000)}));
    service.patch("faded", json!({"text": "an old, edited note"}));
    service.act("sleep", "faded");
    service.patch("faded", json!({"text": "edited in its sleep"}));
    let states = [(); 3].map(|()| service.act("undo", "faded")).map(|memory| json!([memory["text"], memory["state"]]));
    assert_eq!(
        json!(states),
        json!([["an old, edited note", "asleep"], ["an old, edited note", "dormant"], ["an old note", "dormant"]])
    );
}

#[test]
fn a_version_that_is_dated_in_the_future_is_not_current_until_then() {
    let mut home = Home::new().with("JIYI_MODEL", NO_MODEL);
    let service = home.serve(NO_MODEL);
    let write =
        |id: &str, at: Value| service.write(json!({"id": id, "text": format!("rent {id}"), "key": "rent", "at": at}));
    let get_facts = || service.get("/v1/facts")["ids"].take();
    write("first", Value::Null);
    assert!(write("typo", json!("2062-01-01T00:00:00Z"))["scheduled"] == true && get_facts() == json!(["first"]));
    assert!(write("second", Value::Null)["supersedes"] == json!(["first"]) && get_facts() == json!(["second"]));
    assert!(!service.context(json!({"query": "rent typo"})).contains("typo"));
    // Saying the present value again with such a date does not make it final either.
    service.write(json!({"text": "rent second", "key": "rent", "at": "2061-01-01T00:00:00Z"}));
    write("soon", json!((jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3)).to_string()));
    wait_until("the version to become current", || (get_facts() == json!(["soon"])).then_some(()));
    service.kill();
    home.set_clock("2062-01-02T00:00:00Z");
    assert_eq!(home.json(&["facts"])["ids"], json!(["typo"]));
    assert_eq!(home.json(&["verify"])["ok"], true);
}

#[test]
fn a_turn_that_is_sent_again_with_other_text_replaces_the_stored_one() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let send = |user: &str, assistant: &str| {
        let reply = service.post("/v1/turns", json!({"session": "s", "turn": 1, "user": user, "assistant": assistant}));
        service.settle();
        reply["outcome"].as_str().unwrap().to_owned()
    };
    let first = ("我对花生过敏。晚饭吃什么好？", "你对花生过敏，那就吃番茄炒蛋。");
    assert_eq!([send(first.0, first.1), send(first.0, first.1)], ["created", "repeated"]);
    let second = ("我对芒果过敏。晚饭吃什么好？", "那就吃清蒸鱼。");
    assert_eq!([send(second.0, second.1), send(second.0, second.1)], ["updated", "repeated"]);
    assert_eq!(service.listed(""), ["我对芒果过敏", second.1, second.0]);
    assert_eq!(column(&service.get("/v1/sessions/s/messages")["messages"], "text"), [second.0, second.1]);
    // A retry does not bring back what was deleted.
    service.act("delete", id_of(&service.promoted()[0]));
    assert!(send(second.0, second.1) == "repeated" && !service.listed("").concat().contains("芒果"));
    let other_scope = json!({"session": "s", "turn": 1, "user": "别的话", "scope": "other"});
    assert!(service.refusal(400, "POST", "/v1/turns", other_scope).starts_with("scope:"));
    service.delete_as_previewed(json!({"filter": {"session": "s"}}));
    assert_eq!([send(second.0, second.1), send("HEARTBEAT_OK", "")], ["deleted", "excluded"]);
}

#[test]
fn questions_that_differ_in_an_operator_are_two_lessons() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let learn = |question: &str| {
        service.post("/v1/learning", json!({"question": question, "answer": format!("about {question}")}))
    };
    let questions = [
        "x > 5", "x < 5", "x >= 5", "x == 5", "x != 5", "x / 5", "x * 5", "!x", "x", "*x", "a ?? b", "a || b", "[]",
        "{}", "x*", "x?", "x!!", "$?", "$!",
    ];
    for question in questions {
        assert_eq!(learn(&format!("What does {question} select?"))["supersedes"], json!([]), "{question}");
    }
    assert_eq!(learn("Please, what does x > 5 select")["supersedes"].as_array().unwrap().len(), 1);
}

#[test]
fn a_memory_keeps_a_bounded_number_of_wordings_and_its_export_imports() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    (0..95).for_each(|index| {
        drop(service.write(json!({"id": "note", "text": format!("{index:03} {}", "word ".repeat(19_990))})))
    });
    let get_revisions =
        |space: &str| service.get(&format!("/v1/memories/note/history?space={space}"))["revisions"].take();
    let revisions = get_revisions("default");
    assert!((80..84).contains(&revisions.as_array().unwrap().len()) && revisions[0]["revision"] == 94);
    assert_eq!(service.post("/v1/verify", Value::Null)["ok"], true);
    // 0.1.0 had no bound, so its export may have a line that no request can hold.
    let mut line = service.export("").remove(0);
    let wording = line["exact"]["revisions"][0].clone();
    let create_revision = |number: usize| {
        Value::from_iter(wording.as_object().unwrap().clone().into_iter().chain([("revision".into(), number.into())]))
    };
    (line["exact"]["revisions"], line["exact"]["record"]["revision"]) =
        ((1..200).map(create_revision).collect(), 200.into());
    let report =
        home.json(&["import", &home.file("old.jsonl", format!("{line}\n{{\"text\": \"next\"}}")), "--space", "copy"]);
    assert!(report["imported"] == 2 && report["notes"][0].as_str().unwrap().contains("oldest wordings"), "{report}");
    assert_eq!(get_revisions("copy")[0]["revision"], 199);
}

#[test]
fn a_resend_is_told_from_a_retry_despite_gaps_and_applies_the_vault_and_wakes() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let send = |turn: u8, user: &str, vault: bool| {
        let reply = service.post("/v1/turns", json!({"session": "s", "turn": turn, "user": user, "vault": vault}));
        service.settle();
        (reply["outcome"].as_str().unwrap().to_owned(), service.memory(reply["ids"][0].as_str().unwrap()))
    };
    assert_eq!(
        ["你好吗？", "我想想…", "我想想…明天再说吗？"].map(|text| send(1, text, false).0),
        ["created", "updated", "updated"]
    );
    send(2, "我对花生过敏。谢谢", false);
    service.act("delete", id_of(&service.promoted()[0]));
    assert_eq!(
        ["我对花生过敏。谢谢", "我对芒果过敏。谢谢"].map(|text| send(2, text, false).0),
        ["repeated", "updated"]
    );
    let (outcome, message) = send(2, "我对芒果过敏。谢谢", true);
    assert!(outcome == "updated" && message["zone"] == "vault" && !service.listed("").concat().contains("芒果"));
    service.act("sleep", id_of(&send(3, "今天几号？", false).1));
    assert_eq!(send(3, "今天星期几？", false).1["state"], "active");
}

#[test]
fn an_undone_change_of_speaker_gives_each_speaker_their_fact_again() {
    for (edited_id, speaker) in [("ann", "Bob"), ("bob", "Ann")] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        service.write(json!({"id": "ann", "text": "in Suzhou", "key": "city", "speaker": "Ann"}));
        service.write(json!({"id": "bob", "text": "in Paris", "key": "city", "speaker": "Bob"}));
        service.patch(edited_id, json!({"speaker": speaker}));
        service.patch(edited_id, json!({"why": "said so"}));
        assert_eq!(service.memory("ann")["state"], "superseded");
        service.act("undo", edited_id);
        service.act("undo", edited_id);
        assert_eq!(["ann", "bob"].map(|id| service.memory(id)["state"].take()), ["active"; 2], "{edited_id}");
    }
}

#[test]
fn an_undo_after_two_histories_were_joined_leaves_one_current_version() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    for (id, scope) in [("first", "a"), ("second", "b"), ("third", "a")] {
        service.write(json!({"id": id, "text": id, "key": "port", "scope": scope}));
    }
    service.post("/v1/rescope", json!({"from": "a", "to": "b"}));
    service.act("undo", "third");
    assert_eq!(service.get("/v1/facts?scope=b")["ids"], json!(["second"]));
}

#[test]
fn a_frozen_fact_leaves_its_block_when_its_correction_is_deleted() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "vim", "key": "editor"}));
    assert!(service.facts("session=s").contains("vim"));
    service.write(json!({"id": "new", "text": "helix", "key": "editor"}));
    service.act("delete", "new");
    assert_eq!(service.facts("session=s"), "");
}

#[test]
fn an_edited_turn_is_graded_again() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let ids = service.turn("I am allergic to peanuts. What should I cook?", "", json!({}))["ids"].take();
    let id = ids[0].as_str().unwrap();
    service.patch(id, json!({"text": "I am allergic to shrimp. What should I cook?"}));
    service.settle();
    assert!(service.listed("zone=self").concat().contains("shrimp"));
    service.act("undo", id);
    service.settle();
    let texts = service.listed("zone=self");
    assert!(texts.len() == 1 && texts[0].contains("peanuts"), "{texts:?}");
}

#[test]
fn an_undone_correction_with_another_key_does_not_revive_an_outdated_version() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "old", "text": "port 1", "key": "port"}));
    service.write(json!({"id": "correction", "text": "host a", "key": "host", "replaces": "old"}));
    service.write(json!({"id": "new", "text": "port 2", "key": "port"}));
    service.act("undo", "correction");
    assert_eq!(service.get("/v1/facts")["ids"], json!(["new"]));
}
