use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, column, numbered};

#[test]
fn every_field_comes_back_as_written_after_a_restart() {
    let home = Home::new();
    let memory = json!({
        "id": "笔记/1 ?#", "text": "  第一行\r\n<b>{{x}}</b>\u{0}🐱 ", "at": "2026-03-09T14:30:00.25+05:45", "kind": "preference",
        "zone": "life", "importance": 0.7, "emotion": 0.1, "key": "k", "why": "w", "scope": "p", "session": "s", "speaker": "我",
        "pinned": true, "tags": ["a", "乙"], "meta": {"z": [1, 0.1, null], "a": {"big": 18446744073709551615u64}},
    });
    assert_eq!(home.serve(NO_MODEL).write(memory.clone())["outcome"], "created");
    let read = home.serve(NO_MODEL).get("/v1/memories/%E7%AC%94%E8%AE%B0%2F1%20%3F%23");
    memory.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&read[field], value, "{field}"));
    assert_eq!((&read["state"], &read["revision"], &read["recalls"]), (&json!("active"), &json!(1), &json!(0)));
}

#[test]
fn writing_an_id_again_updates_what_is_given_and_keeps_the_rest() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "old words", "pinned": true, "tags": ["t"]}));
    let updated = service.write(json!({"id": "m", "text": "new words"}));
    assert!(
        updated["outcome"] == "updated"
            && updated["revision"] == 2
            && updated["pinned"] == true
            && updated["tags"] == json!(["t"])
    );
    let retried = service.write(json!({"id": "m", "text": "new words"}));
    assert!(retried["outcome"] == "repeated" && retried["revision"] == 2);
    assert!(service.find("old").is_empty() && service.status()["memories"] == 1);
}

#[test]
fn a_repeat_needs_the_same_text_scope_zone_key_speaker_and_for_an_episode_day() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let episode = |at: &str| json!({"kind": "episodic", "at": at});
    let cases = [
        (json!({"importance": 0.9, "tags": ["a"], "meta": {"a": 1}}), "created"),
        (json!({"scope": "p"}), "created"),
        (json!({"zone": "life"}), "created"),
        (json!({"key": "k"}), "created"),
        (json!({"speaker": "s"}), "created"),
        (json!({"id": "own"}), "created"),
        (episode("2026-03-09T01:00:00+08:00"), "created"),
        (episode("2026-03-09T23:00:00+08:00"), "repeated"),
        (episode("2026-03-10T01:00:00+08:00"), "created"),
    ];
    for (mut memory, outcome) in cases {
        memory["text"] = "跑了五公里".into();
        assert_eq!(service.write(memory.clone())["outcome"], outcome, "{memory}");
    }
    let repeat = service
        .write(json!({"text": "跑了五公里", "importance": 0.2, "pinned": true, "tags": ["b"], "meta": {"b": 2}}));
    let kept = json!([repeat["outcome"], repeat["importance"], repeat["pinned"], repeat["tags"], repeat["meta"]]);
    assert_eq!(kept, json!(["repeated", 0.9, true, ["a", "b"], {"a": 1, "b": 2}]));
}

#[test]
fn a_batch_sees_its_own_writes() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let memories =
        json!([{"text": "a1"}, {"text": "a1"}, {"id": "x", "text": "b1"}, {"id": "x", "text": "c1"}, {"text": "b1"}]);
    let written = service.call("POST", "/v1/memories/batch", json!({"memories": memories}));
    assert_eq!(column(&written["memories"], "outcome"), ["created", "repeated", "created", "updated", "created"]);
    assert_eq!(column(&service.get("/v1/memories")["memories"], "text"), ["b1", "c1", "a1"]);
}

#[test]
fn patch_checks_the_revision_and_null_clears() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "note", "scope": "p", "why": "w", "tags": ["t"]}));
    let patched = service.call("PATCH", "/v1/memories/m", json!({"revision": 1, "scope": null, "tags": null}));
    assert_eq!(
        json!([patched["revision"], patched["scope"], patched["tags"], patched["why"]]),
        json!([2, null, [], "w"])
    );
    assert_eq!(service.find("note"), ["note"]);
    let (status, reply) = service.request("PATCH", "/v1/memories/m", json!({"revision": 1, "text": "lost"}));
    assert_eq!((status, &reply["error"]["code"]), (409, &json!("stale_revision")));
    assert_eq!(service.call("DELETE", "/v1/memories/m", Value::Null)["text"], "note");
    for (method, body) in [("GET", Value::Null), ("DELETE", Value::Null), ("PATCH", json!({"pinned": true}))] {
        assert_eq!(service.request(method, "/v1/memories/m", body).0, 404);
    }
}

#[test]
fn pages_cover_everything_once_whatever_is_written_between_them() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(numbered(30));
    let (mut seen, mut path) = (Vec::new(), "/v1/memories?limit=10".to_owned());
    for page_number in 1..=3 {
        let page = service.get(&path);
        seen.extend(column(&page["memories"], "id"));
        assert_eq!(page["next"].is_null(), page_number == 3);
        service
            .write(json!({"text": format!("between {page_number}"), "tags": ["x", "y"], "at": "2020-01-01T00:00:00Z"}));
        service.call("DELETE", &format!("/v1/memories/{}", seen.last().unwrap()), Value::Null);
        path = format!("/v1/memories?limit=10&cursor={}", page["next"].as_str().unwrap_or_default());
    }
    assert_eq!(seen, (0..30).rev().map(|n| format!("n{n}")).collect::<Vec<_>>());
    for filter in ["tags=y,x", "until=2020-01-01T08:00:00%2B08:00"] {
        assert_eq!(
            column(&service.get(&format!("/v1/memories?{filter}"))["memories"], "text"),
            ["between 3", "between 2", "between 1"]
        );
    }
}

#[test]
fn concurrent_writers_lose_nothing_and_repeats_stay_one() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let service = &service;
            scope.spawn(move || {
                for n in 0..20 {
                    service.remember(&format!("shared {n}"));
                    service.remember(&format!("own{writer}x{n}"));
                    assert_eq!(service.request("PATCH", "/v1/memories/none", json!({})).0, 404);
                    assert_eq!(service.find(&format!("own{writer}x{n}"))[0], format!("own{writer}x{n}"));
                }
            });
        }
    });
    assert_eq!(service.status()["memories"], 16 * 20 + 20);
}
