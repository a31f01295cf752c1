//! Ways in which memory products fail to find what was stored.

use serde_json::json;

use crate::support::{Home, NO_MODEL, days_ago, minilm, numbered, tiny, unrelated};

#[test]
fn a_pet_is_found_by_meaning_right_after_it_is_written() {
    let home = Home::new();
    let service = home.serve(minilm());
    service.remember("周末整理了购物清单");
    service.remember("我养了一只橘猫");
    assert_eq!(service.find("宠物")[0], "我养了一只橘猫");
    service.load(unrelated());
    service.settle();
    service.remember("我对青霉素过敏");
    let recall = service.recall(json!({"query": "Which medicine am I allergic to?"}));
    assert_eq!((&recall["hits"][0]["text"], &recall["semantic"]), (&json!("我对青霉素过敏"), &json!(true)));
    assert_eq!(service.find("宠物")[0], "我养了一只橘猫");
}

#[test]
fn keywords_alone_find_unspaced_text_single_characters_and_other_forms() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(unrelated());
    let cases: [(&str, &[&str]); 6] = [
        ("周五前把发票寄给财务，顺便升级nginx配置", &["发票", "nginx"]),
        ("缓存用 Redis，端口 6380", &["REDIS", "ｒｅｄｉｓ", "６３８０", "緩存"]),
        ("She was painting landscapes", &["painted landscape"]),
        ("Встреча с юристами", &["юрист"]),
        ("ฉันชอบกินมะม่วง", &["มะม่วง"]),
        ("東京のラーメンが好き", &["ﾗｰﾒﾝ"]),
    ];
    service.load(cases.iter().map(|(text, _)| json!({"text": text})));
    for (text, queries) in cases {
        queries.iter().for_each(|query| assert_eq!(service.find(query)[0], text, "{query}"));
    }
    service.load(["家里养了一只猫", "猫粮在阳台柜子里"].map(|text| json!({"text": text})));
    assert_eq!(service.find("猫"), ["家里养了一只猫", "猫粮在阳台柜子里"]);
    assert_eq!(service.recall(json!({"query": "猫"}))["semantic"], false);
}

#[test]
fn names_that_differ_only_in_symbols_stay_apart() {
    let home = Home::new();
    let service = home.serve(minilm());
    let names = ["C", "C++", "C#", "F#", ".NET", "Node.js"];
    service.load(names.map(|name| json!({"text": format!("这个项目用{name}写")})));
    names.iter().for_each(|name| assert_eq!(service.find(name)[0], format!("这个项目用{name}写")));
}

#[test]
fn similar_facts_are_kept_apart_and_an_equal_one_is_a_repeat() {
    let home = Home::new();
    let service = home.serve(minilm());
    let texts = ["我能吃花生", "我不能吃花生", "房租每月3200元", "房租每月3300元"];
    let written = texts.map(|text| service.remember(text));
    let repeat = service.remember(texts[0]);
    assert_eq!((&repeat["id"], &repeat["outcome"]), (&written[0]["id"], &json!("repeated")));
    assert_eq!(service.settle()["memories"], 4);
    texts.iter().for_each(|text| assert_eq!(service.find(text)[0], *text));
}

#[test]
fn filters_apply_before_the_cut() {
    let answer = "备份盘放在二楼机柜";
    for threshold in [10_000, 1] {
        let home = Home::new().with("JIYI_GRAPH_THRESHOLD", threshold);
        let service = home.serve(minilm());
        service.load((0..500).map(|n| json!({"text": format!("数据库备份第{n}次完成"), "scope": "A", "tags": ["a"], "speaker": "a", "session": "a", "kind": "semantic"})));
        service.write(json!({"text": answer, "scope": "B", "tags": ["b", "c"], "speaker": "b", "session": "b", "kind": "procedural", "zone": "life", "at": days_ago(9)}));
        service.settle();
        let filters = [
            json!({"scope": "B"}),
            json!({"tags": ["c", "b"]}),
            json!({"kind": "procedural"}),
            json!({"zone": "life"}),
            json!({"speaker": "b"}),
            json!({"session": "b"}),
            json!({"since": days_ago(10), "until": days_ago(8)}),
        ];
        for rank_by in ["fused", "keywords", "vectors"] {
            let ask = |scope: &str, filter| {
                service.texts(
                    json!({"query": "数据库备份", "limit": 1, "scope": scope, "filter": filter, "rank_by": rank_by}),
                )
            };
            assert_eq!(ask("B", json!({})), [answer]);
            filters.iter().for_each(|filter| assert_eq!(ask("*", filter.clone()), [answer], "{filter}"));
            assert!(ask("*", json!({"state": "dormant"})).is_empty());
        }
    }
}

#[test]
fn age_does_not_hide_the_only_answer() {
    for model in [NO_MODEL, minilm()] {
        let home = Home::new();
        let service = home.serve(model);
        service.load(unrelated());
        service.write(json!({"text": "保险箱备用钥匙在书房第二个抽屉", "at": days_ago(400)}));
        service.load((0..60).map(|n| json!({"text": format!("{n}号房间的钥匙在前台")})));
        service.settle();
        assert_eq!(service.find("保险箱备用钥匙在哪")[0], "保险箱备用钥匙在书房第二个抽屉");
    }
}

#[test]
fn the_end_of_a_long_text_is_found_and_listed_once() {
    let home = Home::new();
    let service = home.serve(minilm());
    service.load(unrelated());
    let topics = ["采购流程", "报销制度", "招聘进度", "仓库盘点", "客户投诉"];
    let minutes: String =
        (0..100).map(|n| format!("第{n}项议题是{}，负责人汇报了进展，大家同意按原计划推进。", topics[n % 5])).collect();
    let minutes = minutes + "最后决定把年会改到苏州举办";
    assert!(minutes.chars().count() > 3000);
    service.remember(&minutes);
    service.settle();
    for rank_by in ["fused", "keywords", "vectors"] {
        let found = service.texts(json!({"query": "年会在哪个城市开", "rank_by": rank_by}));
        assert_eq!(found.iter().position(|text| *text == minutes), Some(0), "{rank_by}");
        assert_eq!(found.iter().rposition(|text| *text == minutes), Some(0), "{rank_by}");
    }
    service.kill();
    assert!(home.serve(NO_MODEL).find("年会在哪个城市开")[0] == minutes);
}

#[test]
fn edits_and_deletes_leave_no_stale_hits_in_scan_or_graph() {
    for threshold in [10_000, 1] {
        let home = Home::new().with("JIYI_GRAPH_THRESHOLD", threshold);
        let service = home.serve(tiny());
        service.load(numbered(300));
        service.write(json!({"id": "edited", "text": "quick brown fox"}));
        service.write(json!({"id": "deleted", "text": "lazy sleeping dog"}));
        service.settle();
        service.call("PATCH", "/v1/memories/edited", json!({"text": "wise white owl"}));
        service.call("DELETE", "/v1/memories/deleted", json!(null));
        let similarity_of_first = |query: &str| {
            let hits =
                service.recall(json!({"query": query, "rank_by": "vectors", "explain": true, "limit": 10}))["hits"]
                    .take();
            assert_eq!(hits.as_array().unwrap().len(), 10);
            hits[0]["explain"]["similarity"].as_f64().unwrap()
        };
        for old in ["quick brown fox", "lazy sleeping dog"] {
            assert!(service.texts(json!({"query": old, "rank_by": "keywords"})).is_empty());
            assert!(similarity_of_first(old) < 0.99);
        }
        assert!(similarity_of_first("wise white owl") > 0.99);
    }
}

#[test]
fn spaces_are_sealed_and_scopes_and_the_vault_are_opened_only_by_name() {
    let home = Home::new();
    let service = home.serve(tiny());
    service.load([
        json!({"text": "key global"}),
        json!({"text": "key a", "scope": "a"}),
        json!({"text": "key b", "scope": "b"}),
    ]);
    service.write(json!({"text": "key vault", "zone": "vault"}));
    let score =
        || service.recall(json!({"query": "key", "rank_by": "keywords", "at": days_ago(1)}))["hits"][0]["score"].take();
    let before = score();
    service.call("POST", "/v1/memories?space=other", json!({"id": "theirs", "text": "key key other"}));
    assert_eq!(score(), before);
    let cases = [
        (json!({}), vec!["key global"]),
        (json!({"scope": "a"}), vec!["key a", "key global"]),
        (json!({"scope": "*", "deep": true}), vec!["key a", "key b", "key global"]),
        (json!({"filter": {"scope": "b"}}), vec!["key b"]),
        (json!({"scope": "a", "filter": {"scope": "b"}}), vec![]),
        (json!({"filter": {"zone": "vault"}}), vec!["key vault"]),
    ];
    for (mut request, expected) in cases {
        request["query"] = "key".into();
        let mut found = service.texts(request.clone());
        found.sort();
        assert_eq!(found, expected, "{request}");
    }
    assert!(!service.get("/v1/memories").to_string().contains("key vault"));
    assert_eq!(service.request("GET", "/v1/memories/theirs", json!(null)).0, 404);
    assert_eq!(service.call("POST", "/v1/recall?space=unknown", json!({"query": "key"}))["hits"], json!([]));
    assert_eq!(service.status()["spaces"], 2);
}
