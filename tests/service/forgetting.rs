use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, days_ago, minilm, numbered, sorted, tiny, unrelated, wait_until};

#[test]
fn zones_scale_fading_and_simulate_tells_the_truth() {
    for curve in ["fsrs", "ebbinghaus"] {
        let home = Home::new().with("JIYI_CURVE", curve);
        let service = home.serve(NO_MODEL);
        let lives = home.json(&["simulate"])["lives"].take();
        for life in lives.as_array().unwrap() {
            let state = |days: f64| {
                let memory = json!({"text": format!("{life} {days}"), "zone": life["zone"], "tier": life["tier"], "at": days_ago(days as i64)});
                service.write(memory)["state"].take()
            };
            match life["dormant_after"].as_f64() {
                Some(days) => assert_eq!([state(days - 1.0), state(days + 2.0)], ["active", "dormant"], "{life}"),
                None => {
                    assert!(state(9000.0) == "active" && ["self", "vault"].contains(&life["zone"].as_str().unwrap()))
                }
            }
            assert!(
                life["dormant_after"].is_null() || life["dormant_after_use"].as_f64() > life["dormant_after"].as_f64()
            );
        }
        let trivial_episode = &lives[8];
        assert_eq!(
            trivial_episode["dormant_after"].as_f64().unwrap().round(),
            if curve == "fsrs" { 90.0 } else { 46.0 }
        );
    }
}

#[test]
fn dormant_below_sets_where_dormancy_begins() {
    for (line, state) in [("0", "active"), ("0.3", "active"), ("0.9", "dormant")] {
        let home = Home::new().with("JIYI_DORMANT_BELOW", line).with("JIYI_MODEL", NO_MODEL);
        assert_eq!(home.json(&["remember", "old", "--at", &days_ago(400)])["state"], state);
    }
}

#[test]
fn a_dormant_memory_is_searched_and_wakes_on_a_strong_match_or_over_a_link() {
    let home = Home::new();
    let service = home.serve(minilm());
    service.load(unrelated());
    let old =
        |id: &str, text: &str| service.write(json!({"id": id, "text": text, "importance": 0.15, "at": days_ago(900)}));
    assert_eq!(old("key", "仓库钥匙在蓝色盒子里")["state"], "dormant");
    old("cause", "机房空调半夜漏水");
    old("idle", "去年的年会抽奖没中");
    service.remember("因为机房空调半夜漏水，三号交换机烧坏了");
    service.settle();

    assert_eq!(service.texts(json!({"query": "仓库钥匙", "peek": false, "limit": 200}))[0], "仓库钥匙在蓝色盒子里");
    assert!(service.context(json!({"query": "三号交换机烧坏了吗"})).contains("] 机房空调半夜漏水"));
    service.settle();
    assert_eq!(["key", "cause", "idle"].map(|id| service.memory(id)["state"].take()), ["active", "active", "dormant"]);
    assert_eq!(service.act("wake", "idle")["state"], "active");
}

#[test]
fn sleep_holds_until_it_is_undone() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load([json!({"id": "m", "text": "旧地址是文三路十八号"}), json!({"text": "文三路十八号楼下有家面馆"})]);
    service.act("sleep", "m");
    service.kill();
    let service = home.serve(NO_MODEL);
    assert_eq!(
        service.texts(json!({"query": "旧地址是文三路十八号", "deep": true, "peek": false})),
        ["文三路十八号楼下有家面馆"]
    );
    assert_eq!(service.listed("state=asleep"), ["旧地址是文三路十八号"]);
    service.act("wake", "m");
    assert_eq!(service.find("旧地址")[0], "旧地址是文三路十八号");
}

#[test]
fn over_the_capacity_the_weakest_go_dormant_and_nothing_is_lost() {
    let home = Home::new().with("JIYI_CAPACITY", 3);
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "pinned", "pinned": true, "importance": 0}));
    service.write(json!({"text": "identity", "zone": "self", "importance": 0}));
    service.write(json!({"id": "strong", "text": "strong", "importance": 0.9}));
    let weak = service.write(json!({"text": "weak", "importance": 0.1}));
    assert!(weak["state"] == "dormant" && weak["over_capacity"] == true);
    assert_eq!(sorted(service.listed("state=active")), ["identity", "pinned", "strong"]);
    assert!(service.find("weak") == ["weak"] && service.get("/v1/stats")["states"]["dormant"] == 1);
    service.act("delete", "strong");
    assert!(service.listed("state=dormant").is_empty());
}

#[test]
fn only_a_purge_age_that_the_user_sets_removes_faded_text() {
    for (age, left) in [("0", 4), ("365", 3)] {
        let mut home = Home::new().with("JIYI_PURGE_AFTER_DAYS", age);
        home.set_clock(&days_ago(400));
        let service = home.serve(NO_MODEL);
        let ancient = days_ago(5000);
        service.load([
            json!({"text": "faded", "at": ancient}),
            json!({"text": "critical", "at": ancient, "tier": "critical"}),
            json!({"text": "keyed", "at": ancient, "key": "k"}),
            json!({"text": "only lately dormant", "at": days_ago(400)}),
        ]);
        service.kill();
        home.set_clock(&days_ago(0));
        let service = home.serve(NO_MODEL);
        assert_eq!(service.post("/v1/compact", Value::Null)["purged"], 4 - left);
        assert_eq!(service.listed("").len(), left);
    }
}

#[test]
fn bulk_delete_counts_first_and_spares_the_vault() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let tagged = |text: &str, zone: &str| json!({"id": text, "text": text, "tags": ["t"], "zone": zone});
    service.load([tagged("a", "life"), tagged("b", "life"), tagged("secret", "vault"), json!({"text": "other"})]);
    service.act("sleep", "b");
    let delete = |confirm| service.post("/v1/memories/delete", json!({"filter": {"tags": ["t"]}, "confirm": confirm}));
    assert_eq!(
        [delete(false), delete(true)],
        [0, 2].map(|deleted| json!({"matched": 2, "deleted": deleted, "ids": ["b", "a"]}))
    );
    assert_eq!(service.status()["memories"], 2);
}

#[test]
fn a_bulk_delete_previews_the_copies_that_it_removes() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.turn("记住，我对花生过敏。", "", json!({}));
    let before = home.exported();
    let filter = json!({"kind": "episodic"});
    let delete = |confirm| service.post("/v1/memories/delete", json!({"filter": filter, "confirm": confirm}));
    let ids = Vec::from_iter(before.iter().map(|memory| &memory["id"]));
    assert_eq!(delete(false), json!({"matched": 2, "copies": 1, "deleted": 0, "ids": ids}));
    assert!(
        home.run(&["delete", "--kind", "episodic"])
            .contains("2 match; add --yes to delete them for good\n1 of them are copies")
    );
    assert_eq!(home.exported(), before);
    assert_eq!(delete(true), json!({"matched": 2, "copies": 1, "deleted": 2, "ids": ids}));
    assert_eq!(service.status()["memories"], 0);
}

#[test]
fn after_compact_deleted_text_and_its_revisions_are_in_no_file_and_churn_leaves_nothing() {
    let home = Home::new();
    let service = home.serve(tiny());
    service.load(unrelated());
    service.write(json!({"id": "m", "text": "最早的门禁码是 1234", "key": "门禁码", "why": "进楼要用"}));
    service.facts("session=s");
    service.patch("m", json!({"text": "旧门禁码是 4471"}));
    assert!(home.any_file_holds("最早的门禁码"));
    service.act("delete", "m");
    for _ in 0..3 {
        service.load(numbered(1000).map(|note| json!({"text": note["text"], "tags": ["churn"]})));
        service.post("/v1/memories/delete", json!({"filter": {"tags": ["churn"]}, "confirm": true}));
    }
    assert_eq!(service.texts(json!({"query": "邻居 note", "limit": 10})).len(), 10);
    let sizes = service.post("/v1/compact", Value::Null);
    assert!(sizes["bytes_after"].as_u64() < sizes["bytes_before"].as_u64(), "{sizes}");
    assert!(!["门禁码", "进楼要用", "about item"].iter().any(|text| home.any_file_holds(text)));
    service.remember("压缩之后写的");
    service.kill();
    let service = home.serve(tiny());
    assert!(service.status()["memories"] == 201 && service.post("/v1/verify", Value::Null)["ok"] == true);
}

#[test]
fn an_idle_service_erases_deleted_text_by_itself() {
    let home = Home::new().with("JIYI_IDLE_SECONDS", 1);
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "旧门禁码是 4471"}));
    service.act("delete", "m");
    wait_until("the text to leave the file", || (!home.any_file_holds("门禁码")).then_some(()));
}

#[test]
fn a_shorter_idle_time_applies_before_the_longer_one_has_passed() {
    let home = Home::new();
    home.write_config("idle_seconds = 86400\n");
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "旧门禁码是 4471"}));
    service.act("delete", "m");
    assert!(home.any_file_holds("门禁码"));
    service.call("PATCH", "/v1/settings", json!({"idle_seconds": 1}));
    wait_until("the text to leave the file", || (!home.any_file_holds("门禁码")).then_some(()));
}
