use serde_json::json;

use crate::support::{Home, NO_MODEL, e5, minilm, numbered, tiny, unrelated};

#[test]
fn a_change_to_a_model_of_the_same_width_is_noticed_and_resumes_after_a_kill() {
    let home = Home::new().with("JIYI_THREADS", 1);
    let service = home.serve(minilm());
    let filler = " and then some more words to make it slower to embed".repeat(4);
    service.load((0..400).map(|n| json!({"text": format!("note {n}{filler}")})));
    service.remember("My orange cat sleeps all day");
    let before = service.settle()["model"].take();
    service.kill();

    let service = home.start(&["--model", e5()]);
    assert_eq!(service.find("orange")[0], "My orange cat sleeps all day");
    let missing = |status: &serde_json::Value| status["backlog"]["vectors"].as_u64().unwrap();
    let midway =
        service.wait_for("some new vectors", |status| status["model"]["state"] == "ready" && missing(status) < 401);
    assert!(missing(&midway) > 0 && service.log().contains("the model has changed"));
    assert!(
        midway["model"]["fingerprint"] != before["fingerprint"]
            && midway["model"]["dimensions"] == before["dimensions"]
    );
    // The oldest are embedded last, and their old vectors must not stand in meanwhile.
    let oldest = service.recall(json!({"query": "note 0", "explain": true}))["hits"][0].take();
    assert!(oldest["text"].as_str().unwrap().starts_with("note 0 ") && oldest["explain"]["similarity"].is_null());
    service.kill();

    let service = home.start(&[]);
    assert!(missing(&service.status()) <= missing(&midway));
    let status = service.settle();
    assert!(status["model"]["name"] == e5() && status["memories"] == 401);
    assert_eq!(service.texts(json!({"query": "pet", "rank_by": "vectors"}))[0], "My orange cat sleeps all day");
}

#[test]
fn other_weights_in_the_same_folder_are_another_model() {
    let home = Home::new();
    let folder = home.scratch.path().join("model");
    std::fs::create_dir(&folder).unwrap();
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        std::fs::copy(format!("{}/{file}", tiny()), folder.join(file)).unwrap();
    }
    let fingerprint = || home.serve(folder.to_str().unwrap()).status()["model"]["fingerprint"].take();
    let (first, mut weights) = (fingerprint(), std::fs::read(folder.join("model.safetensors")).unwrap());
    std::fs::write(folder.join("model.safetensors"), &weights).unwrap();
    assert_eq!(fingerprint(), first);
    let last_float = weights.len() - 4;
    weights[last_float] ^= 1;
    std::fs::write(folder.join("model.safetensors"), &weights).unwrap();
    assert_ne!(fingerprint(), first);
}

#[test]
fn a_model_that_int8_does_not_suit_runs_in_f32() {
    let home = Home::new();
    let folder = home.scratch.path().join("model");
    std::fs::create_dir(&folder).unwrap();
    for file in ["config.json", "tokenizer.json"] {
        std::fs::copy(format!("{}/{file}", tiny()), folder.join(file)).unwrap();
    }
    // A dead unit with a huge outgoing weight changes nothing in f32, and rounds the rest of its rows to zero in int8.
    let mut weights = std::fs::read(format!("{}/model.safetensors", tiny())).unwrap();
    let header_end = 8 + usize::from_le_bytes(weights[..8].try_into().unwrap());
    let header: serde_json::Value = serde_json::from_slice(&weights[8..header_end]).unwrap();
    let mut set = |tensor: String, at: usize, value: f32| {
        let start = header_end + header[&tensor]["data_offsets"][0].as_u64().unwrap() as usize + 4 * at;
        weights[start..start + 4].copy_from_slice(&value.to_le_bytes());
    };
    for (layer, unit) in [(0, 0), (0, 63), (1, 0), (1, 63)] {
        set(format!("encoder.layer.{layer}.intermediate.dense.bias"), unit, -100.0);
        (0..32).for_each(|row| set(format!("encoder.layer.{layer}.output.dense.weight"), row * 64 + unit, 1e3));
    }
    std::fs::write(folder.join("model.safetensors"), weights).unwrap();
    assert_eq!(home.serve(tiny()).status()["model"]["precision"], "int8");
    let service = home.serve(folder.to_str().unwrap());
    assert_eq!(service.status()["model"]["precision"], "f32");
    service.load(numbered(20));
    assert_eq!(service.texts(json!({"query": "note 0 about item0", "rank_by": "vectors"}))[0], "note 0 about item0");
}

#[test]
fn memories_written_with_no_model_get_their_vectors_later() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(unrelated().chain([json!({"text": "我养了一只橘猫"})]));
    assert!(service.status()["pending"] == 0 && service.status()["model"]["state"] == "off");
    assert_eq!(service.request("POST", "/v1/embeddings", json!({"input": "x"})).0, 503);
    service.kill();
    assert_eq!(home.serve(minilm()).find("宠物")[0], "我养了一只橘猫");
}

#[test]
fn reindex_changes_the_model_whether_or_not_the_service_runs() {
    let home = Home::new().with("JIYI_GRAPH_THRESHOLD", 1);
    let service = home.serve(tiny());
    service.load(unrelated().chain([json!({"text": "我养了一只橘猫"})]));
    let empty = home.scratch.path().to_str().unwrap();
    assert!(home.fail(&["reindex", "--model", empty], 1).contains("has no config.json"));
    assert!(service.settle()["model"]["name"].as_str().unwrap().ends_with("tiny-safetensors"));

    let status = home.json(&["reindex", "--model", minilm()]);
    assert!(status["model"]["name"] == minilm() && status["pending"] == 0);
    assert_eq!(service.find("宠物")[0], "我养了一只橘猫");
    home.run(&["reindex"]);
    assert_eq!(service.find("宠物")[0], "我养了一只橘猫");
    service.kill();

    assert_eq!(home.json(&["reindex"])["model"]["name"], minilm());
    home.run(&["reindex", "--model", tiny()]);
    let status = home.start(&[]).status();
    assert!(
        status["model"]["name"].as_str().unwrap().ends_with("tiny-safetensors") && status["backlog"]["vectors"] == 0
    );
}
