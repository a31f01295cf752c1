//! Random operations against a plain model of what each memory should be. `JIYI_TEST_ROUNDS` sets how many.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, column, days_ago, tiny};

#[derive(Clone, Debug)]
struct Expected {
    /// No other memory has this word.
    mark: String,
    key: Option<u8>,
    age: i64,
    asleep: bool,
    superseded: bool,
}

fn mark(random: &mut fastrand::Rng) -> String {
    (0..9).map(|_| char::from(*random.choice(b"bcfhkmpqtvwxz").unwrap())).collect()
}

fn text(mark: &str, random: &mut fastrand::Rng) -> String {
    format!(
        "{} {mark}",
        random.choice(["讨论数据库迁移方案", "又认真仔细地讨论数据库迁移方案的各种细节", "沿着运河散步"]).unwrap()
    )
}

fn check(service: &Service, model: &BTreeMap<String, Expected>, gone: &[String]) {
    let is_found = |mark: &String| service.find(mark).iter().any(|text| text.contains(mark));
    for (id, Expected { mark, key, asleep, superseded, .. }) in model {
        let (memory, facts) = (service.memory(id), service.facts("budget=90000"));
        let states: &[&str] = if *asleep {
            &["asleep"]
        } else if *superseded {
            &["superseded"]
        } else {
            &["active", "dormant", "merged"]
        };
        assert!(
            memory["text"].as_str().unwrap().ends_with(mark) && states.contains(&memory["state"].as_str().unwrap()),
            "{memory}, not {states:?}"
        );
        assert_eq!(
            [is_found(mark), facts.contains(mark)],
            [states.len() > 1, states.len() > 1 && key.is_some()],
            "{memory}"
        );
    }
    assert!(!gone.iter().rev().take(5).any(is_found) && service.post("/v1/verify", Value::Null)["ok"] == true);
}

/// All that is worked out from the store.
fn derived(service: &Service, model: &BTreeMap<String, Expected>) -> Value {
    let has_model = service.settle()["model"]["state"] == "ready";

    let find_by_vector = |id: &String| {
        let request = json!({"query": service.memory(id)["text"], "rank_by": "vectors", "deep": true, "limit": 3});
        has_model.then(|| column(&service.recall(request)["hits"], "id"))
    };
    let scores = |memory: &Expected| {
        let hit =
            service.recall(
                json!({"query": memory.mark, "at": "2090-01-01T00:00:00Z", "rank_by": "keywords", "deep": true}),
            )["hits"][0]
                .clone();
        json!([hit["id"], hit["score"]])
    };
    json!([
        service.get("/v1/stats"),
        service.facts(""),
        service.listed(""),
        service.listed("state=dormant"),
        model.values().map(scores).collect::<Value>(),
        model.keys().map(find_by_vector).collect::<Value>()
    ])
}

#[test]
fn the_service_does_what_the_model_does_and_derived_data_equals_a_rebuild() {
    let rounds: usize = std::env::var("JIYI_TEST_ROUNDS").map_or(250, |rounds| rounds.parse().unwrap());
    for (seed, encoder) in [(1, NO_MODEL), (2, tiny())] {
        let home = Home::new().with("JIYI_CAPACITY", 12).with("JIYI_GRAPH_THRESHOLD", 5);
        let (mut service, mut random) = (home.serve(encoder), fastrand::Rng::with_seed(seed));
        let (mut model, mut gone) = (BTreeMap::<String, Expected>::new(), Vec::new());
        for round in 0..rounds {
            let id = random.choice(model.keys()).cloned();
            match (random.u8(0..20) + if model.len() > 25 { 4 } else { 0 }, id) {
                (0..7, _) | (_, None) => {
                    let (key, age) = (random.bool().then(|| random.u8(0..3)), random.i64(0..900));
                    let mut new = Expected { mark: mark(&mut random), key, age, asleep: false, superseded: false };
                    for rival in model.values_mut().filter(|rival| key.is_some() && rival.key == key) {
                        *if rival.age < age { &mut new.superseded } else { &mut rival.superseded } = true;
                    }
                    let (id, key) = (format!("m{round}"), key.map(|key| key.to_string()));
                    service.write(json!({"id": id, "text": text(&new.mark, &mut random), "key": key, "kind": "episodic", "at": days_ago(age)}));
                    model.insert(id, new);
                }
                (7..9, Some(id)) => {
                    gone.push(std::mem::replace(&mut model.get_mut(&id).unwrap().mark, mark(&mut random)));
                    service.patch(&id, json!({"text": text(&model[&id].mark, &mut random)}));
                }
                (choice @ 9..13, Some(id)) => {
                    model.get_mut(&id).unwrap().asleep = choice < 11;
                    service.act(if choice < 11 { "sleep" } else { "wake" }, &id);
                }
                (13, _) => drop(service.post("/v1/consolidate", json!({"full": true}))),
                (14, _) => drop(
                    service.recall(json!({"query": "讨论 散步", "peek": false, "at": days_ago(random.i64(-900..900))})),
                ),
                (15, _) => drop(service.post("/v1/compact", Value::Null)),
                (choice @ 16..18, _) => {
                    let before = derived(&service, &model);
                    if choice == 16 {
                        service.kill();
                        service = home.serve(encoder);
                    } else {
                        service.post("/v1/reindex", json!({}));
                    }
                    assert_eq!(derived(&service, &model), before, "seed {seed}, round {round}");
                }
                (_, Some(id)) => {
                    service.act("delete", &id);
                    gone.extend(model.remove(&id).map(|memory| memory.mark));
                }
            }
            if round % 5 == 0 {
                check(&service, &model, &gone);
            }
        }
    }
}
