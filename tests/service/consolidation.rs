use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, days_ago, id_of, minilm, sorted, unrelated, wait_until};

const RELATED: [&str; 3] = [
    "周一和小王讨论了数据库迁移方案",
    "周三又和小王讨论数据库迁移方案的细节",
    "周五继续和小王讨论数据库迁移方案，顺便画了流程图",
];

fn episode(text: &str, more: Value) -> Value {
    let mut memory = json!({"id": text, "text": text, "kind": "episodic"});
    memory.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    memory
}

fn load_related(service: &Service) {
    service.load(RELATED.iter().enumerate().map(|(n, text)| episode(text, json!({"id": format!("e{n}")}))));
}

#[test]
fn related_episodes_fold_into_a_digest_that_cites_them_and_can_be_undone() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    load_related(&service);
    let dry = home.json(&["consolidate", "--dry-run"]);
    assert!(dry["merged"] == 3 && service.listed("").len() == 3, "{dry}");
    let digest = service.memory(id_of(&service.post("/v1/consolidate", Value::Null)["groups"][0]));
    assert!(digest["kind"] == "semantic" && digest["derived_from"] == json!(["e0", "e1", "e2"]));
    assert!(RELATED.iter().all(|text| digest["text"].as_str().unwrap().contains(text)));
    assert_eq!(service.find("数据库迁移"), [digest["text"].as_str().unwrap()]);
    assert_eq!(service.post("/v1/consolidate", Value::Null)["scanned"], 0);

    service.act("undo", id_of(&digest));
    assert_eq!(service.post("/v1/consolidate", json!({"full": true}))["merged"], 0);
    assert_eq!(sorted(service.listed("")), sorted(RELATED.map(String::from).into()));
    assert_eq!(service.post("/v1/verify", Value::Null)["ok"], true);
}

#[test]
fn forgetting_a_source_takes_its_text_out_of_the_digest() {
    for action in ["sleep", "delete", "vault", "correct"] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        load_related(&service);
        service.post("/v1/consolidate", Value::Null);
        match action {
            "vault" => service.patch("e2", json!({"zone": "vault"})),
            "correct" => service.write(json!({"text": "周五什么也没做", "replaces": "e2"})),
            _ => service.act(action, "e2"),
        };
        let shown = [service.listed(""), service.find("流程图 数据库迁移")].concat().concat();
        assert!(!shown.contains("流程图") && shown.contains(RELATED[0]), "{action}: {shown}");
        service.post("/v1/compact", Value::Null);
        assert_eq!(home.any_file_holds("流程图"), action != "delete");
    }
}

#[test]
fn some_episodes_are_never_joined() {
    let home = Home::new();
    let service = home.serve(minilm());
    let cases = [
        ("备用钥匙藏在花盆下面", json!({"zone": "vault"}), "备用钥匙藏在花盆下面的砖缝里", json!({"zone": "vault"})),
        ("每天早上八点吃药", json!({"pinned": true}), "每天早上八点吃药之后吃早饭", json!({})),
        ("小王喜欢吃香菜", json!({}), "小李不喜欢吃香菜", json!({})),
        ("晚饭后沿着运河散步", json!({}), "晚饭后没有沿着运河散步", json!({})),
        ("整理了季度报销发票", json!({"scope": "a"}), "又整理了季度报销发票", json!({"scope": "b"})),
        ("练习了书法楷书笔画", json!({"zone": "life"}), "又练习了书法楷书笔画", json!({})),
        ("参观了博物馆青铜器展", json!({"speaker": "甲"}), "又参观了博物馆青铜器展", json!({"speaker": "乙"})),
    ];
    for (index, (a, of_a, b, of_b)) in cases.into_iter().enumerate() {
        let count_merged = |space: &str, memories: [Value; 2]| {
            service.post(&format!("/v1/memories/batch?space={space}{index}"), json!({"memories": memories}));
            service.settle();
            service.post(&format!("/v1/consolidate?space={space}{index}"), Value::Null)["merged"].take()
        };
        // The control lacks only what keeps the pair apart: its fields, or else the difference in its words.
        let control = if of_a == json!({}) { format!("{a}，很开心") } else { b.into() };
        assert_eq!(count_merged("control", [episode(a, json!({})), episode(&control, json!({}))]), 2, "{a} {control}");
        assert_eq!(count_merged("case", [episode(a, of_a), episode(b, of_b)]), 0, "{a} {b}");
    }
}

#[test]
fn an_episode_recalled_on_three_days_is_promoted_and_repetition_alone_promotes_nothing() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(episode("周三交报告", json!({"id": "used", "at": days_ago(30)})));
    for days in [20, 10, 0] {
        service.recall(json!({"query": "交报告", "peek": false, "at": days_ago(days)}));
        service.settle();
    }
    let filler =
        (0..20).map(|_| service.write(json!({"text": "继续下一步吧", "kind": "episodic", "importance": 0.15})));
    assert_eq!(filler.collect::<Vec<_>>()[19]["importance"], 0.15);
    assert_eq!(service.post("/v1/consolidate", Value::Null)["promoted"], 1);
    assert_eq!(service.listed("kind=semantic"), ["周三交报告"]);
}

#[test]
fn an_idle_service_consolidates_what_is_old_enough_unless_told_not_to() {
    for (auto, days, left) in [(true, 0, 1), (true, 7, 3), (false, 0, 3)] {
        let home = Home::new()
            .with("JIYI_IDLE_SECONDS", 1)
            .with("JIYI_AUTO_CONSOLIDATE", auto)
            .with("JIYI_CONSOLIDATE_AFTER_DAYS", days);
        let service = home.serve(NO_MODEL);
        load_related(&service);
        // Erasure is housekeeping's last step, and so shows that it has run.
        service.write(json!({"id": "m", "text": "a marker"}));
        service.act("delete", "m");
        wait_until("housekeeping", || (!home.any_file_holds("a marker")).then_some(()));
        wait_until("the right number to be left", || (service.listed("").len() == left).then_some(()));
    }
}

#[test]
fn consolidation_does_not_lower_the_benchmark() {
    let home = Home::new().with("JIYI_MODEL", minilm());
    let topics = [
        "讨论了数据库迁移方案",
        "沿着运河慢慢散步",
        "整理了季度报销发票",
        "练习了书法楷书笔画",
        "参观了博物馆青铜器展",
    ];
    let details = ["", "，顺便拍了照片", "，之后喝了咖啡"];
    let (mut memories, mut queries) = (Vec::new(), Vec::new());
    for (topic, detail) in topics.iter().flat_map(|topic| details.map(|detail| (topic, detail))) {
        let text = format!("下午{topic}{detail}");
        memories.push(json!({"id": text, "text": text, "session": topic}));
        queries.push(json!({"query": format!("哪次{topic}{detail}"), "relevant": [text]}));
    }
    memories.extend(unrelated().enumerate().map(|(id, memory)| json!({"id": id, "text": memory["text"]})));
    for (name, rows) in [("memories.jsonl", memories), ("queries.jsonl", queries)] {
        home.file(name, rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    }
    let run_benchmark = |flags: &[&str]| {
        home.json(&[&["bench", "recall", home.scratch.path().to_str().unwrap(), "-k", "3"], flags].concat())
    };
    let [plain, consolidated] = [run_benchmark(&[]), run_benchmark(&["--consolidate"])];
    assert!(consolidated["merged"].as_u64() >= Some(10), "too little was merged to compare: {consolidated}");
    let [plain, consolidated] = [plain, consolidated].map(|report| report["all"]["fused"]["recall"].as_f64().unwrap());
    assert!(consolidated >= plain && plain > 0.9, "{plain} {consolidated}");
}

#[test]
fn an_ambiguous_date_does_not_stop_a_consolidation() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let texts = [
        "04/01/2026",
        "讨论了数据库迁移方案 04/01/2026",
        "讨论了数据库迁移方案 03/02/2026 到 05/02/2026",
        "1/2/26 和 2/1/26",
    ];
    service.load(texts.map(|text| episode(text, json!({}))));
    assert_eq!(service.post("/v1/consolidate", Value::Null)["merged"], 2);
    assert_eq!(service.status()["failures"]["last"], Value::Null);
}

#[test]
fn one_text_under_thousands_of_ids_is_merged_like_a_few() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load((0..2_400).map(|index| episode(RELATED[0], json!({"id": format!("e{index}")}))));
    assert_eq!(service.post("/v1/consolidate", json!({"full": true}))["merged"], 2_400);
}
