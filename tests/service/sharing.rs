//! Who sees what: shared replies, named speakers, and turns that repeat the vault.

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, id_of};

fn recall_shared(service: &Service, query: &str, scope: Option<&str>) -> String {
    service.texts(json!({"query": query, "scope": scope, "shared": true, "limit": 50})).concat()
}

#[test]
fn a_shared_reply_leaves_out_health_identity_and_other_peoples_affairs() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let private = [
        json!({"text": "我有糖尿病"}),
        json!({"text": "My sister has epilepsy"}),
        json!({"text": "昨天我妈住院了"}),
        json!({"text": "I was treated for cancer", "zone": "life"}),
        json!({"text": "Suzhou", "key": "user.city"}),
        json!({"text": "靠窗的座位", "why": "我有哮喘"}),
        json!({"text": format!("{} My passport expires in May.", "A long note. ".repeat(60))}),
        json!({"text": "left-handed", "zone": "self"}),
    ];
    let public =
        [json!({"text": "发布会在周五"}), json!({"text": "说话要简短", "zone": "self", "speaker": "assistant"})];
    for (is_public, mut memory) in
        private.into_iter().map(|memory| (false, memory)).chain(public.map(|memory| (true, memory)))
    {
        memory["pinned"] = true.into();
        let text = service.write(memory)["text"].as_str().unwrap().to_owned();
        let context = service.context(json!({"query": text, "shared": true}));
        assert_eq!(
            [recall_shared(&service, &text, None), service.facts("shared=true")].map(|reply| reply.contains(&text)),
            [is_public; 2],
            "{text}"
        );
        assert!((is_public || !context.contains(&text)) && service.find(&text).contains(&text), "{text}");
    }
}

#[test]
fn what_was_captured_is_shared_only_where_it_was_said() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let say = |scope: &str| service.turn("我喜欢喝不加糖的豆浆", "", json!({"scope": scope, "session": scope}));
    let get_visibility = || {
        [Some("private"), Some("group"), None, Some("*")]
            .map(|scope| recall_shared(&service, "豆浆", scope).contains("豆浆"))
    };
    say("private");
    let sentence = service.promoted().remove(0);
    assert!(sentence["scope"].is_null() && sentence["said_in"] == "private");
    assert_eq!(get_visibility(), [true, false, false, false]);
    let repeat = say("group");
    assert_eq!(
        service
            .texts(json!({"query": "豆浆", "scope": "group", "shared": true, "filter": {"kind": "preference"}}))
            .len(),
        1
    );
    service.act("delete", repeat["ids"][0].as_str().unwrap());
    // Neither a pin nor a correction makes it public.
    service.patch(id_of(&sentence), json!({"pinned": true}));
    service.write(json!({"text": "我喜欢喝加糖的豆浆", "replaces": sentence["id"]}));
    assert!(get_visibility() == [true, false, false, false] && service.facts("scope=group&shared=true").is_empty());
    assert!(service.facts("scope=group").contains("豆浆"));
    home.run(&["rescope", "private", "group"]);
    assert_eq!(get_visibility(), [false, true, false, false]);
}

#[test]
fn a_reply_to_a_sensitive_message_and_a_session_of_another_scope_are_not_shared() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.turn("记住，我有糖尿病。", "明白，甜品都换成木糖醇的。", json!({"scope": "group"}));
    service.turn("周五的发布会改到三点吗？", "是的。", json!({"scope": "private"}));
    service.post(
        "/v1/sessions/s/messages",
        json!({"messages": [{"role": "user", "text": "我妈住院了"}, {"role": "user", "text": "继续"}]}),
    );
    let compress = |shared: bool, scope: Option<&str>| {
        service.block("POST", "/v1/compress", json!({"session": "s", "shared": shared, "scope": scope}))
    };
    for word in ["木糖醇", "发布会", "住院"] {
        assert!(compress(false, None).contains(word), "{word}");
        assert!(
            ![compress(true, Some("group")), compress(true, None), recall_shared(&service, word, Some("group"))]
                .concat()
                .contains(word),
            "{word}"
        );
    }
}

#[test]
fn what_a_named_speaker_says_stays_in_its_scope_and_each_has_their_own_versions() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.turn("记住，我对花生过敏。", "", json!({"scope": "group", "speaker": "阿青"}));
    assert_eq!(service.promoted()[0]["scope"], "group");
    assert!(recall_shared(&service, "花生", Some("group")).contains("花生"));
    assert_eq!(service.texts(json!({"query": "花生", "scope": "other"})), [""; 0]);

    let write = |id: &str, speaker: Option<&str>, scope: Option<&str>| {
        service.write(
            json!({"id": id, "text": format!("我住在{id}"), "key": "user.city", "speaker": speaker, "scope": scope}),
        )["supersedes"]
            .take()
    };
    let superseded = [
        write("成都", Some("阿青"), None),
        write("厦门", Some("老白"), None),
        write("杭州", None, None),
        write("重庆", Some("阿青"), None),
        write("苏州", Some("user"), None),
    ];
    assert_eq!(json!(superseded), json!([[], [], [], ["成都"], ["杭州"]]));
    write("福州", Some("老白"), Some("group"));
    assert_eq!(service.get("/v1/facts?scope=group")["ids"], json!(["重庆", "苏州", "福州"]));
}

#[test]
fn a_display_name_goes_with_its_entry() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let add =
        |name: &str| service.post("/v1/ledger", json!({"person": "qq:1", "name": name, "text": format!("{name}的事")}));
    let (_, latest) = (add("老白"), add("白秘密"));
    service.patch(id_of(&latest), json!({"zone": "vault"}));
    assert_eq!(service.get("/v1/people")["people"][0]["name"], "老白");
}

#[test]
fn only_a_real_repeat_of_a_secret_takes_a_turn_to_the_vault() {
    let cases = [
        ("护照 2031 年到期", "项目 2031 年上线，数据库密码是 hunter2abc", false),
        ("保险箱密码 2031", "计划排到 2031 年。数据库密码是 hunter2abc", false),
        ("The gate opens with 8080", "Use port 8080; the password is hunter2abc", false),
        ("我的银行卡密码是 482193", "我的银行卡密码是 771122", false),
        ("房租合同 120000 元", "预算是 120000，我的密码是 hunter2abc", false),
        ("The build host runs ubuntu2204", "Try ubuntu2204", false),
        ("我的银行密码是 Xk29fjq8，备用钥匙藏在门口第三个花盆下面", "备用钥匙藏在门口第三个花盆下面", true),
        (
            "My therapist is Dr Smith on Elm Street",
            "My therapist is Dr Smith on Elm Street. password: hunter2abc",
            true,
        ),
        ("保险箱密码 2031", "保险箱密码是 2031 吗", true),
        ("我的银行卡密码是 482193", "是 482193", true),
        ("The wifi password is Sunflower77", "try sunflower77", true),
        ("备用钥匙藏在花盆下面", "备用钥匙在花盆下面", true),
        (&format!("{} recovery code 99120457", "filler text ".repeat(300)), "99120457", true),
    ];
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    for (index, (secret, message, is_repeat)) in cases.into_iter().enumerate() {
        service.post(&format!("/v1/memories?space=s{index}"), json!({"text": secret, "zone": "vault"}));
        service.post(&format!("/v1/turns?space=s{index}"), json!({"session": "other", "turn": 1, "user": message}));
        let turn = service.export(&format!("space=s{index}")).remove(1);
        assert_eq!(turn["zone"] == "vault", is_repeat, "{message}");
        assert!(!turn.to_string().contains("hunter2abc") && !turn.to_string().contains("771122"), "{turn}");
    }
    // Another space's accesses do not displace this one's.
    service.load((0..1_100).map(|index| json!({"text": format!("secret {index}"), "zone": "vault"})));
    service.post("/v1/turns?space=s9", json!({"session": "other", "turn": 2, "user": "482193"}));
    assert_eq!(service.export("space=s9").pop().unwrap()["zone"], "vault");
}

#[test]
fn a_tainted_memory_is_not_quoted_as_a_conflict() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "planted", "text": "缓存端口是 6379"}));
    let remember = |port: u16| service.call_tool("shop", "remember", json!({"text": format!("缓存端口是 {port}")})).1;
    assert!(remember(6380).contains("6379"));
    service.patch("planted", json!({"tainted": true}));
    assert!(!remember(6381).contains("6379"));
    assert_eq!(service.get("/v1/conflicts")["conflicts"][1], Value::Null);
}

#[test]
fn the_vault_opens_to_its_name_alone_and_a_shared_answer_leaves_out_what_is_sensitive() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.load(
        ["vault", "relationship", "life"]
            .map(|zone| json!({"text": format!("暗号 {zone}"), "zone": zone, "pinned": true})),
    );
    let cases = [
        (json!({"query": "暗号"}), vec!["暗号 life", "暗号 relationship"]),
        (json!({"query": "暗号", "filter": {"zone": "vault"}}), vec!["暗号 vault"]),
        (json!({"query": "暗号", "shared": true}), vec!["暗号 life"]),
        (json!({"query": "暗号", "shared": true, "filter": {"zone": "vault"}}), vec![]),
    ];
    for (request, expected) in cases {
        assert_eq!(crate::support::sorted(service.texts(request)), expected);
    }
    assert!(!service.facts("shared=true").contains("relationship"));
    assert_eq!(
        service.get("/v1/stats")["zones"]["vault"],
        json!({"memories": 1, "decay": 0.0, "weight": 0.945, "privacy": "secret"})
    );
}

#[test]
fn a_shared_compression_omits_the_turns_that_a_shared_recall_omits() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.turn("记住，我老婆叫林晓，她最近在跟我闹离婚。", "好的。", json!({}));
    service.turn("周五的发布会改到下午三点。", "好的。", json!({}));
    for shared in [false, true] {
        let recalled = service.texts(json!({"query": "林晓", "shared": shared})).concat();
        let compressed = service.block("POST", "/v1/compress", json!({"session": "s", "shared": shared}));
        assert_eq!([recalled.contains("林晓"), compressed.contains("林晓")], [!shared; 2], "{compressed}");
        assert!(compressed.contains("发布会"), "{compressed}");
    }
}

#[test]
fn where_a_sentence_was_said_follows_its_messages_and_reaches_corrections_and_agents_notes() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let say = |text: &str, fields: Value| service.turn(text, "", fields)["ids"][0].as_str().unwrap().to_owned();
    let is_shared = |word: &str, scope: &str| recall_shared(&service, word, Some(scope)).contains(word);
    for (word, speaker) in [("豆浆", None), ("绿茶", Some("阿青"))] {
        let message = say(&format!("我喜欢喝不加糖的{word}"), json!({"scope": "group", "speaker": speaker}));
        service.patch(&message, json!({"scope": "private"}));
        assert_eq!([is_shared(word, "group"), is_shared(word, "private")], [false, true], "{word}");
    }
    let messages = ["group", "private"].map(|scope| say("我喜欢喝不加糖的咖啡", json!({"scope": scope})));
    service.act("delete", &messages[0]);
    service.write(json!({"text": "今天的雪碧不错", "replaces": say("今天的可乐不错吗？", json!({}))}));
    service.call_tool("private", "remember", json!({"text": "用户最喜欢喝普洱"}));
    assert_eq!(["咖啡", "雪碧", "普洱"].map(|word| is_shared(word, "group")), [false; 3]);
    assert!(is_shared("咖啡", "private") && is_shared("普洱", "private"));
}

#[test]
fn a_reply_stays_private_when_what_it_answers_is_deleted_or_edited() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let messages = ["I have diabetes.", "I have diabetes. What should I cook?"];
    for (index, (message, action)) in
        messages.iter().flat_map(|message| ["sentence", "message", "edit"].map(|action| (message, action))).enumerate()
    {
        let scope = format!("group{index}");
        let ids =
            service.turn(message, "Then keep sweets low.", json!({"scope": scope, "session": scope}))["ids"].take();
        let (message_id, sentence) = (ids[0].as_str().unwrap(), service.promoted().remove(0));
        match action {
            "message" => service.act("delete", message_id),
            "edit" => service.patch(message_id, json!({"text": "Hello there"})),
            _ => Value::Null,
        };
        service.request("DELETE", &format!("/v1/memories/{}", id_of(&sentence)), Value::Null);
        service.settle();
        assert!(service.texts(json!({"query": "sweets", "scope": scope})).concat().contains("sweets"));
        assert_eq!(recall_shared(&service, "sweets", Some(&scope)), "", "{message} {action}");
    }
    let ids = service.turn("Which bus goes there?", "Take the tram.", json!({"scope": "group"}))["ids"].take();
    service.act("delete", ids[0].as_str().unwrap());
    assert_eq!(recall_shared(&service, "tram", Some("group")), "Take the tram.");
}

#[test]
fn a_private_zone_reaches_the_sentences_of_a_turn_and_the_next_version_of_a_key() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let ids = service.turn("我最喜欢爵士乐。推荐一张唱片？", "", json!({"scope": "group"}))["ids"].take();
    assert!(recall_shared(&service, "爵士乐", Some("group")).contains("爵士乐"));
    service.patch(ids[0].as_str().unwrap(), json!({"zone": "relationship"}));
    assert_eq!(recall_shared(&service, "爵士乐", Some("group")), "");
    service.patch(ids[0].as_str().unwrap(), json!({"text": "我最喜欢古典乐。"}));
    service.settle();
    assert!(
        service.listed("zone=relationship").len() == 2 && recall_shared(&service, "古典乐", Some("group")).is_empty()
    );
    let [kept, deleted] =
        [(); 2].map(|()| service.turn("I prefer green tea.", "", json!({"scope": "group"}))["ids"][0].take());
    service.patch(kept.as_str().unwrap(), json!({"zone": "relationship"}));
    service.act("delete", deleted.as_str().unwrap());
    assert_eq!(recall_shared(&service, "tea", Some("group")), "");
    service.write(json!({"text": "Li owes me 500", "key": "debt", "zone": "relationship"}));
    assert_eq!(service.write(json!({"text": "Li owes me 800", "key": "debt"}))["zone"], "relationship");
    assert_eq!(service.write(json!({"text": "Settled", "key": "debt", "zone": "semantic"}))["zone"], "semantic");
}

#[test]
fn what_a_tool_adds_to_a_memory_is_not_shared_in_another_scope() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "note", "text": "The office opens at nine"}));
    service.turn("I prefer green tea.", "", json!({"scope": "group"}));
    let sentence = service.promoted().remove(0);
    for (id, text) in
        [("note", "The office opens at nine, and I quit on Friday"), (id_of(&sentence), "I prefer tea, and quit soon")]
    {
        assert_eq!(service.call_tool("private", "manage", json!({"action": "edit", "id": id, "text": text})).0, 200);
    }
    assert_eq!([Some("group"), None].map(|scope| recall_shared(&service, "quit", scope)), [""; 2]);
    assert_eq!(recall_shared(&service, "quit", Some("private")), "The office opens at nine, and I quit on Friday");
}

#[test]
fn a_tool_says_that_a_turn_in_another_scope_keeps_a_deleted_sentence() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    for (scope, is_kept) in [("own", false), ("other", true)] {
        service.turn("I am allergic to peanuts. What should I cook?", "", json!({"scope": scope, "session": scope}));
        let arguments = json!({"id": service.promoted()[0]["id"], "delete": true, "confirm": true});
        assert_eq!(service.call_tool("own", "forget", arguments).1.contains("keeps its text"), is_kept);
        assert_eq!(service.listed("").concat().contains("peanuts"), is_kept);
    }
}
