//! How far a change reaches through a family: turns and their sentences, episodes and their digest.

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, days_ago, id_of};

const ALLERGY: &str = "我对花生过敏";

/// Returns the ids of the message, and of the sentence that is promoted from it.
fn say_allergy(service: &Service, fields: Value) -> (String, String) {
    let turn = service.turn(&format!("{ALLERGY}。晚饭吃什么好？"), "", fields);
    (turn["ids"][0].as_str().unwrap().into(), id_of(&service.promoted()[0]).into())
}

fn write_digest(service: &Service) -> String {
    let episodes = [
        ("january", "2026-01-10", "和小王讨论了数据库迁移方案"),
        ("june", "2026-06-10", "又和小王讨论了数据库迁移方案的细节"),
    ];
    service.load(episodes.map(
        |(id, date, text)| json!({"id": id, "text": text, "kind": "episodic", "at": format!("{date}T09:00:00Z")}),
    ));
    id_of(&service.post("/v1/consolidate", Value::Null)["groups"][0]).into()
}

#[test]
fn a_filter_matches_sources_and_not_their_digest() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let digest = write_digest(&service);
    assert_eq!(service.delete_as_previewed(json!({"filter": {"kind": "semantic"}}))["matched"], 0);
    let reply = service.delete_as_previewed(json!({"filter": {"since": "2026-05-01T00:00:00Z"}}));
    assert_eq!(reply, json!({"matched": 1, "deleted": 1, "dissolved": 1, "ids": ["june"]}));
    assert!(!service.has_memory(&digest) && service.listed("") == ["和小王讨论了数据库迁移方案"]);
}

#[test]
fn a_sentence_that_the_user_made_their_own_outlives_its_session() {
    let patches = [
        json!({"zone": "vault"}),
        json!({"pinned": true}),
        json!({"key": "user.allergy"}),
        json!({"text": "我对花生和虾过敏"}),
    ];
    for patch in patches {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        let (message, sentence) = say_allergy(&service, json!({}));
        let text = service.patch(&sentence, patch.clone())["text"].take();
        service.act("sleep", &message);
        assert_eq!(
            service.delete_as_previewed(json!({"filter": {"session": "s"}}))["ids"],
            json!([message]),
            "{patch}"
        );
        let kept = service.memory(&sentence);
        assert!(kept["text"] == text && kept["state"] == "active" && kept["derived_from"] == json!([]), "{kept}");
    }
}

#[test]
fn no_cascade_enters_the_vault() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let ((vault_message, _), (_, sentence)) = (say_allergy(&service, json!({})), say_allergy(&service, json!({})));
    let text = service.patch(&vault_message, json!({"zone": "vault"}))["text"].take();
    for action in ["sleep", "delete"] {
        service.act(action, &sentence);
        assert_eq!(service.memory(&vault_message)["text"], text, "{action}");
    }
}

#[test]
fn a_sentence_follows_the_last_of_its_sources() {
    for action in ["delete", "session", "period", "sleep", "vault", "taint"] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        let say = |name: &str, age| {
            (say_allergy(&service, json!({"scope": name, "session": name, "at": days_ago(age)})), name.to_owned(), age)
        };
        let turns = [say("a", 9), say("b", 5)];
        for (index, ((message, sentence), name, age)) in turns.iter().enumerate() {
            match action {
                "delete" => assert_eq!(
                    service.call_tool(name, "forget", json!({"id": message, "delete": true, "confirm": true})).0,
                    200
                ),
                "session" => drop(service.delete_as_previewed(json!({"filter": {"session": name}}))),
                "period" => drop(service.delete_as_previewed(json!({"filter": {"until": days_ago(age - 1)}}))),
                "sleep" => drop(service.act("sleep", message)),
                "vault" => drop(service.patch(message, json!({"zone": "vault"}))),
                _ => drop(service.patch(message, json!({"tainted": true}))),
            }
            let shown = service.listed("tainted=false");
            let expected =
                if index == 0 { vec![format!("{ALLERGY}。晚饭吃什么好？"), ALLERGY.into()] } else { vec![] };
            assert_eq!(shown, expected, "{action} {index}");
            assert_eq!(service.has_memory(sentence), index == 0 || ["sleep", "vault", "taint"].contains(&action));
        }
    }
}

#[test]
fn an_agents_delete_does_not_leave_its_scope() {
    for is_asleep in [false, true] {
        let home = Home::new();
        let service = home.serve(NO_MODEL);
        let ((own, sentence), (other, _)) =
            (say_allergy(&service, json!({"scope": "a"})), say_allergy(&service, json!({"scope": "b"})));
        is_asleep.then(|| service.call_tool("a", "forget", json!({"id": sentence})));
        assert_eq!(service.call_tool("a", "forget", json!({"id": sentence, "delete": true, "confirm": true})).0, 200);
        assert_eq!(
            [&own, &other].map(|id| service.memory(id)["text"].take()),
            ["…。晚饭吃什么好？", "我对花生过敏。晚饭吃什么好？"]
        );
    }
}

#[test]
fn taint_reaches_the_whole_family_and_leaves_it_again() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let ((message, sentence), digest) = (say_allergy(&service, json!({})), write_digest(&service));
    service.patch(&sentence, json!({"pinned": true}));
    for tainted in [true, false] {
        for id in [&message, &digest] {
            service.patch(id, json!({"tainted": tainted}));
        }
        assert_eq!([&sentence, "january", "june"].map(|id| service.memory(id)["tainted"].take()), [tainted; 3]);
        assert_eq!(service.facts("").contains(ALLERGY), !tainted);
        assert_eq!(service.context(json!({"query": "和小王讨论了数据库迁移方案"})).contains("小王"), !tainted);
    }
    service.patch(&sentence, json!({"tainted": true}));
    assert_eq!(service.memory(&message)["text"], "…。晚饭吃什么好？");
}

#[test]
fn a_sentence_is_cut_by_its_span() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    for (sentence, rest) in
        [("I like tea", ". I like teaching. I like tea ceremonies."), ("我喜欢喝茶", "。我喜欢喝茶馆里的豆浆。")]
    {
        let turn = service.turn(&format!("{sentence}{rest}"), "", json!({}));
        let message = turn["ids"][0].as_str().unwrap();
        let answer = json!({"keep": [{"number": 1, "topic": "preference"}, {"number": 2, "topic": "preference"}]});
        service.post(&format!("/v1/turns/{message}/judge"), json!({"answer": answer.to_string()}));
        let promoted = service.promoted().into_iter().find(|memory| memory["text"] == sentence).unwrap();
        for action in ["sleep", "delete"] {
            service.act(action, id_of(&promoted));
            assert_eq!(service.memory(message)["text"], format!("…{rest}"));
        }
    }
}

#[test]
fn a_deleted_reply_leaves_no_copy_of_its_echo() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let turn = service.turn(ALLERGY, "你对花生过敏得很厉害，那就吃番茄炒蛋。", json!({}));
    let sentence = service.promoted().remove(0);
    assert_eq!(sentence["derived_from"], turn["ids"]);
    service.patch(id_of(&sentence), json!({"why": "so that it has a revision"}));
    service.act("delete", turn["ids"][1].as_str().unwrap());
    service.post("/v1/compact", Value::Null);
    assert!(!home.any_file_holds("很厉害") && home.any_file_holds(ALLERGY));
}

#[test]
fn a_hidden_sentence_stays_hidden_through_an_edit_and_an_undo_of_its_turn() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let (message, sentence) = say_allergy(&service, json!({}));
    service.patch(&sentence, json!({"zone": "vault", "text": "花生不能碰"}));
    service.patch(&message, json!({"text": "午饭吃什么好？"}));
    assert!(!service.get(&format!("/v1/memories/{message}/history")).to_string().contains(ALLERGY));
    assert_eq!(service.act("undo", &message)["text"], "…。晚饭吃什么好？");
    service.act("delete", &sentence);
    service.post("/v1/compact", Value::Null);
    assert!(!home.any_file_holds(ALLERGY));
}

#[test]
fn a_sentence_that_is_said_often_names_a_bounded_number_of_turns_and_reaches_all() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let turns = Vec::from_iter((0..40).map(|_| say_allergy(&service, json!({}))));
    let sources = service.memory(&turns[0].1)["derived_from"].take();
    assert!(
        sources.as_array().unwrap().len() == 16 && sources[0] == *turns[0].0 && sources[15] == *turns[39].0,
        "{sources}"
    );
    service.act("delete", &turns[0].1);
    assert_eq!(service.listed(""), ["…。晚饭吃什么好？"; 40]);
}

#[test]
fn a_purge_counts_from_writing_spares_pins_and_waits_after_a_change_of_curve() {
    let mut home = Home::new().with("JIYI_PURGE_AFTER_DAYS", 30).with("JIYI_MODEL", NO_MODEL);
    home.set_clock("2026-01-01T00:00:00Z");
    let service = home.serve(NO_MODEL);
    service.write(json!({"id": "old", "text": "去了一趟苏州", "kind": "episodic", "at": "2016-01-01T00:00:00Z"}));
    let turn = service.turn("我喜欢喝不加糖的豆浆", "", json!({"at": "2016-01-01T00:00:00Z"}));
    service.patch(turn["ids"][0].as_str().unwrap(), json!({"pinned": true}));
    service.write(json!({"id": "recent", "text": "去了一趟无锡", "kind": "episodic", "importance": 0.8}));
    assert!(service.promoted()[0]["state"] == "dormant" && service.post("/v1/compact", Value::Null)["purged"] == 0);
    service.kill();
    home.set_clock("2026-12-01T00:00:00Z");
    assert_eq!(home.json(&["compact"])["purged_ids"], json!({"default": ["old"]}));
    assert_eq!(home.json(&["compact", "--curve", "ebbinghaus"])["purged"], 0);
    home.set_clock("2027-01-02T00:00:00Z");
    assert_eq!(home.json(&["compact", "--curve", "ebbinghaus"])["purged_ids"], json!({"default": ["recent"]}));
    assert_eq!(home.exported().len(), 2);
}
