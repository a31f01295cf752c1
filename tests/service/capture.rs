use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, column, id_of, minilm};

#[test]
fn what_matters_is_promoted_with_and_without_a_model() {
    let cases = [
        ("我对花生过敏，吃了会休克", Some("我对花生过敏，吃了会休克")),
        ("I prefer tabs over spaces", Some("I prefer tabs over spaces")),
        ("今后用英文", Some("今后用英文")),
        ("Always write the docs in Markdown", Some("Always write the docs in Markdown")),
        ("我最好的朋友叫林舟", Some("我最好的朋友叫林舟")),
        ("你好呀。我有二型糖尿病，晚饭吃什么好？", Some("我有二型糖尿病")),
        ("你好", None),
        ("部署脚本放在哪里？", None),
        ("不用记住这个", None),
        ("不用记住这个临时端口号", None),
        ("Never mind, it always does that", None),
        ("Do you remember the rule about tabs?", None),
        ("翻译成英文：我对海鲜过敏", None),
        ("继续下一步吧", None),
    ];
    for model in [NO_MODEL, minilm()] {
        let home = Home::new();
        let service = home.serve(model);
        for (said, kept) in cases {
            let ids = service.turn(said, "收到，这就去办", json!({}))["ids"].take();
            let promoted: Value =
                service.promoted().into_iter().filter(|memory| memory["derived_from"][0] == ids[0]).collect();
            assert_eq!(column(&promoted, "text"), Vec::from_iter(kept), "{model}: {said}");
            for (id, speaker) in ids.as_array().unwrap().iter().zip(["user", "assistant"]) {
                let side = service.memory(id.as_str().unwrap());
                assert!(
                    side["kind"] == "episodic"
                        && side["tier"] == "trivial"
                        && side["speaker"] == speaker
                        && side["session"] == "s"
                );
            }
        }
        (0..20).for_each(|_| drop(service.turn("继续下一步吧", "", json!({}))));
        assert_eq!(service.promoted().len(), 6);
    }
}

#[test]
fn the_held_out_messages_are_graded_well() {
    let report = Home::new().json(&["bench", "capture", "--model", minilm()]);
    assert!(report["precision"].as_f64() >= Some(0.9) && report["recall"].as_f64() >= Some(0.9), "{report}");
}

#[test]
fn what_is_said_of_the_person_is_global_and_of_the_work_is_the_projects() {
    let home = Home::new();
    let service = home.serve(minilm());
    service.turn("我对花生过敏。这个仓库的包管理器是 pnpm，不用 npm。", "", json!({"scope": "shop"}));
    let filed: Vec<_> =
        service.promoted().iter().map(|memory| json!([memory["scope"], memory["zone"], memory["tier"]])).collect();
    assert_eq!(filed, [json!(["shop", "semantic", "important"]), json!([null, "self", "critical"])]);
    assert_eq!(service.texts(json!({"query": "花生过敏", "scope": "shop", "limit": 1})), ["我对花生过敏"]);
    let context = service.context(json!({"query": "我对什么过敏？", "scope": "other"}));
    assert!(context.contains("user: 我对花生过敏") && !context.contains("pnpm"), "{context}");
}

#[test]
fn forgetting_a_promoted_sentence_reaches_its_turns_and_their_replies() {
    for action in ["sleep", "delete", "vault", "correct"] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        service.turn("我对花生过敏。帮我订个餐厅", "记下了，你对花生过敏。推荐街角那家面馆。", json!({}));
        service.turn("我对花生过敏", "", json!({"session": "later"}));
        let [kept] = &service.promoted()[..] else { panic!("{:?}", service.promoted()) };
        match action {
            "vault" => service.patch(id_of(kept), json!({"zone": "vault"})),
            "correct" => service.write(json!({"text": "我对虾过敏", "replaces": kept["id"]})),
            _ => service.act(action, id_of(kept)),
        };
        let held = column(&service.get("/v1/sessions/s/messages")["messages"], "text");
        let shown = [service.listed(""), service.find("花生过敏 餐厅 面馆"), held].concat().concat();
        assert!(
            !shown.contains("花生") && shown.matches("订个餐厅").count() == 3 && shown.contains("面馆"),
            "{action}: {shown}"
        );
        service.post("/v1/compact", Value::Null);
        assert_eq!(home.any_file_holds("花生"), action != "delete");
        assert_eq!(service.post("/v1/verify", Value::Null)["ok"], true);
    }
}

#[test]
fn a_memory_written_in_its_own_right_outlives_a_turn_that_repeats_it() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "own", "text": "I prefer tabs over spaces", "importance": 0.3}));
    service.turn("I prefer tabs over spaces.", "", json!({}));
    assert_eq!(column(&json!(service.promoted()), "id"), ["own"]);
    service.post("/v1/memories/delete", json!({"filter": {"session": "s"}, "confirm": true}));
    assert!(service.status()["memories"] == 1 && service.memory("own")["importance"] == 0.3);
}

#[test]
fn injected_text_its_echo_and_heartbeats_are_not_captured_again() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(crate::support::unrelated());
    service.write(json!({"id": "m", "text": "我用 Colemak 键盘布局"}));
    let replies = [
        "你用 Colemak 键盘布局。",
        "根据我的记忆，你用的是 Colemak 布局。",
        "你使用 Colemak 键盘布局，建议重新映射方向键。",
        "我用 Colemak 键盘布局",
    ];
    for reply in replies.into_iter().cycle().take(20) {
        let block = service.context(json!({"query": "我用什么键盘布局？", "peek": true}));
        service.turn(&format!("我用什么键盘布局？\n{block}\n心跳正常"), reply, json!({}));
        for beat in ["心跳正常", "[2026-03-09T14:30:00Z] HEARTBEAT_OK", "<system-reminder>tick</system-reminder>"] {
            assert_eq!(service.turn(beat, "一切如常", json!({}))["ids"], json!([]), "{beat}");
        }
    }
    let all = service.listed("").concat();
    assert!(
        all.matches("Colemak").count() == 1 && !all.contains("心跳") && all.contains("建议重新映射方向键"),
        "{all}"
    );
    assert!(service.memory("m")["recalls"] == 0 && service.memory("m")["revision"] == 1);
    assert_eq!(
        service.turn("医生说我心跳正常", "你不用 Colemak 键盘布局了", json!({}))["ids"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_turn_is_one_turn_survives_a_kill_and_stays_deleted() {
    let home = Home::new();
    let turn = |number: usize| json!({"session": "s", "turn": number, "user": format!("我对第{number}种药过敏")});
    // A model that is still loading holds grading back.
    let service = home.start(&["--model", minilm()]);
    let first = service.post("/v1/turns", turn(0));
    (0..30).for_each(|number| drop(service.post("/v1/turns", turn(number))));
    service.kill();
    let service = home.serve(NO_MODEL);
    assert!(
        service.post("/v1/turns", turn(0))["ids"] == first["ids"]
            && service.promoted().len() == 30
            && service.status()["memories"] == 60
    );
    service.act("delete", first["ids"][0].as_str().unwrap());
    assert!(service.post("/v1/turns", turn(0))["ids"] == json!([]) && service.status()["memories"] == 58);

    let malformed = [
        (json!({"turn": 1, "user": "x"}), "session"),
        (json!({"session": "s", "turn": -1, "user": "x"}), "turn"),
        (json!({"session": "s", "turn": 99, "user": " "}), "user"),
        (json!({"session": "s", "turn": 99, "assistant": "x".repeat(100_001)}), "assistant: has 100001"),
        (json!({"session": "s", "turn": 99, "user": "x", "at": "明天"}), "at"),
    ];
    for (body, named) in malformed {
        assert!(service.refusal(400, "POST", "/v1/turns", body).contains(named), "{named}");
    }
}

#[test]
fn excluded_scopes_and_patterns_are_not_captured() {
    let home = Home::new();
    home.write_config("exclude_scopes = ['secret']\nexclude_patterns = ['^#private', '工资\\d+']");
    let service = home.serve(NO_MODEL);
    for (user, assistant, scope, sides) in
        [("a", "b", "secret", 0), ("#private a", "b", "p", 0), ("a", "工资9000", "p", 0), ("a #private", "b", "p", 2)]
    {
        assert_eq!(service.turn(user, assistant, json!({"scope": scope}))["ids"].as_array().unwrap().len(), sides);
    }
    assert!(Home::new().fail(&["serve", "--exclude-patterns", "("], 1).contains("exclude_patterns"));
}

#[test]
fn a_turn_that_wrote_or_read_the_vault_is_kept_there() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "保险箱的密码是 884213", "zone": "vault"}));
    service.turn("那串数字是多少", "是 884213", json!({}));
    service.turn("我对花生过敏", "存好了", json!({"vault": true}));
    service.turn("今天天气不错", "", json!({}));
    assert!(service.listed("") == ["今天天气不错"] && service.listed("zone=vault").len() == 5);
    assert_eq!(column(&service.get("/v1/sessions/s/messages")["messages"], "text"), ["今天天气不错"]);
}

#[test]
fn an_ordinary_write_gets_what_the_caller_left_out_and_keeps_what_it_gave() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let cases = [
        (json!({"text": "我喜欢靠窗的座位"}), json!(["preference", 0.7, 0.0])),
        (json!({"text": "发版的步骤：先跑迁移，然后再切流量"}), json!(["procedural", 0.65, 0.0])),
        (json!({"text": "昨天拿到录用通知，太开心了！"}), json!(["episodic", 0.6, 0.8])),
        (json!({"text": "这件事特别重要"}), json!(["semantic", 0.65, 0.0])),
        (json!({"text": "这件事不重要"}), json!(["semantic", 0.25, 0.0])),
        (json!({"text": "Ship the booking page"}), json!(["semantic", 0.5, 0.0])),
        (
            json!({"text": "我喜欢猫，太开心了", "kind": "semantic", "importance": 0.1, "emotion": 0}),
            json!(["semantic", 0.1, 0.0]),
        ),
    ];
    for (memory, expected) in cases {
        let written = service.write(memory);
        assert_eq!(
            json!([written["kind"], written["importance"], written["emotion"]]),
            expected,
            "{}",
            written["text"]
        );
    }
}

#[test]
fn mood_follows_turns_can_be_set_moves_the_review_gain_and_has_a_switch() {
    let strengths = [true, false].map(|is_on| {
        let home = Home::new().with("JIYI_MOOD", is_on);
        let service = home.serve(NO_MODEL);
        (0..4).for_each(|_| drop(service.turn("太棒了，哈哈！", "", json!({}))));
        let mood = service.get("/v1/mood");
        assert_eq!(
            [
                mood["feeling"] == "joy",
                mood["arousal"].as_f64() > Some(0.9),
                mood["character"]["humor"].as_f64() > Some(0.51),
                mood["experience"] == 4
            ],
            [is_on; 4]
        );
        assert_eq!(service.get("/v1/mood?space=other")["feeling"], "calm");
        assert_eq!(service.remember("你觉得我们之间算家人吗")["personality"].as_f64() > Some(0.5), is_on);
        service.write(json!({"text": "门禁卡在抽屉里", "at": crate::support::days_ago(100)}));
        service.remember("门禁卡在抽屉里");
        if is_on {
            assert_eq!(service.post("/v1/mood", json!({"feeling": "anger", "intensity": 0}))["feeling"], "joy");
            assert_eq!(home.json(&["mood", "--set", "anger"])["feeling"], "anger");
            assert_eq!(home.json(&["mood", "--reset"])["experience"], 0);
            (0..4).for_each(|_| drop(service.turn("烦死了，好焦虑", "", json!({}))));
            service.turn("今后周报用表格", "", json!({}));
            assert_eq!(service.promoted()[0]["text"], "今后周报用表格");
        }
        service.recall(json!({"query": "门禁卡", "at": crate::support::days_ago(-900)}))["hits"][0]["strength"]
            .as_f64()
            .unwrap()
    });
    assert!(strengths[0] > strengths[1] + 0.005, "{strengths:?}");
}

#[test]
fn a_shared_view_leaves_out_the_turn_of_a_sensitive_sentence() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.turn("我女儿叫小雨，今年五岁。", "好的", json!({}));
    service.turn("小雨天适合去哪里？", "博物馆", json!({}));
    service.patch(id_of(&service.promoted()[0]), json!({"zone": "relationship"}));
    let seen = |shared| service.recall(json!({"query": "小雨", "shared": shared})).to_string();
    assert!(seen(false).contains("女儿") && !seen(true).contains("女儿") && seen(true).contains("小雨天"));
}
