use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, days_ago, minilm};

fn strength_at(service: &Service, query: &str, at: &str) -> f64 {
    service.recall(json!({"query": query, "at": at}))["hits"][0]["strength"].as_f64().unwrap()
}

#[test]
fn strength_follows_the_clock_of_the_query_and_some_memories_never_fade() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let cases = [("plain", json!({})), ("important", json!({"importance": 0.9})), ("emotional", json!({"emotion": 1}))];
    let lasting =
        [("pinned", json!({"pinned": true})), ("keyed", json!({"key": "k"})), ("identity", json!({"zone": "self"}))];
    for (text, mut memory) in cases.into_iter().chain(lasting) {
        (memory["text"], memory["at"]) = (text.into(), "2020-01-01T00:00:00Z".into());
        service.write(memory);
    }
    assert_eq!(strength_at(&service, "plain", "2019-01-01T00:00:00Z"), 1.0);
    assert!((strength_at(&service, "plain", "2020-01-28T12:00:00Z") - 0.9).abs() < 1e-4);
    let later = |text| strength_at(&service, text, "2021-06-01T00:00:00Z");
    assert!(later("plain") < 0.5 && later("important") > later("plain") && later("emotional") > later("plain"));
    assert_eq!(["pinned", "keyed", "identity"].map(later), [1.0; 3]);
}

#[test]
fn recall_reinforces_once_a_day_and_peek_never() {
    let mut home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "m", "text": "门禁卡在抽屉里", "at": days_ago(100)}));
    let after = |request: Value| {
        service.recall(request);
        service.settle();
        service.get("/v1/memories/m")
    };
    let peeked = after(json!({"query": "门禁卡"}));
    assert!(peeked["recalls"] == 0 && peeked["strength"].as_f64() < Some(0.8));
    for _ in 0..3 {
        let recalled = after(json!({"query": "门禁卡", "peek": false}));
        assert!(recalled["recalls"] == 1 && recalled["revision"] == 1 && recalled["strength"].as_f64() > Some(0.99));
    }
    // A query's `at` cannot date a review later than now.
    assert_eq!(after(json!({"query": "门禁卡", "peek": false, "at": "2090-01-01T00:00:00Z"}))["recalls"], 1);
    service.kill();
    home.set_clock(&days_ago(-2));
    let service = home.serve(NO_MODEL);
    service.recall(json!({"query": "门禁卡", "peek": false, "at": "2090-01-01T00:00:00Z"}));
    service.settle();
    assert_eq!(service.memory("m")["recalls"], 2);
    assert!(service.get("/v1/memories/m/curve")["reviews"][1].as_str().unwrap() < "2089");
    assert!(strength_at(&service, "门禁卡", &days_ago(-100)) > 0.75);
}

#[test]
fn saying_it_again_is_a_review() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let first = service.write(json!({"text": "我喝咖啡不加糖", "at": days_ago(100)}));
    let again = service.remember("我喝咖啡不加糖");
    assert!(again["id"] == first["id"] && again["at"] == first["at"] && again["strength"] == 1.0);
}

#[test]
fn among_two_memories_a_near_tie_stays_one_and_goes_to_the_newer() {
    let home = Home::new();
    let service = home.serve(minilm());
    for (space, old, new) in [("a", "房租每月3200元", "房租每月3300元"), ("b", "房租每月3300元", "房租每月3200元")]
    {
        let memories = json!([{"text": new, "at": days_ago(1)}, {"text": old, "at": days_ago(300)}]);
        service.call("POST", &format!("/v1/memories/batch?space={space}"), json!({"memories": memories}));
        let hits =
            service.call("POST", &format!("/v1/recall?space={space}"), json!({"query": "房租是多少", "explain": true}))
                ["hits"]
                .take();
        let number = |value: &Value| value.as_f64().unwrap();
        assert_eq!(hits[0]["text"], new);
        assert!(
            (number(&hits[1]["explain"]["similarity"]) / number(&hits[0]["explain"]["similarity"]) - 1.0).abs() < 0.1
        );
        let parts = &hits[1]["explain"];
        assert!(
            (number(&parts["relevance"]) * number(&parts["strength_factor"]) * number(&parts["zone_factor"])
                - number(&hits[1]["score"]))
            .abs()
                < 1e-5
        );
    }
}

#[test]
fn decay_weight_sets_what_fading_costs() {
    let factor = |weight: &str| {
        let home = Home::new().with("JIYI_DECAY_WEIGHT", weight);
        let service = home.serve(NO_MODEL);
        service.write(json!({"text": "old", "at": days_ago(1000)}));
        service.recall(json!({"query": "old", "explain": true}))["hits"][0]["explain"]["strength_factor"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(factor("0"), 1.0);
    assert!((0.5..0.7).contains(&factor("0.5")));
}

#[test]
fn a_tie_goes_to_the_stronger_even_if_it_is_older() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "garden shed roof leaks", "at": days_ago(900), "pinned": true}));
    service.write(json!({"text": "garden party needs chairs", "at": days_ago(400)}));
    assert_eq!(service.find("garden")[0], "garden shed roof leaks");
}
