//! What the ranker understands of a query and of a conversation.

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, minilm, unrelated};

const NOW: &str = "2026-05-20T10:00:00+08:00";

fn at(day: &str) -> String {
    format!("{day}T12:00:00+08:00")
}

fn with_each_model(check: impl Fn(&Service)) {
    for model in [NO_MODEL, minilm()] {
        let home = Home::new();
        let service = home.serve(model);
        service.load(unrelated().map(|note| json!({"text": note["text"], "at": at("2024-02-02")})));
        check(&service);
    }
}

fn ask(service: &Service, query: &str) -> Vec<String> {
    service.settle();
    service.texts(json!({"query": query, "at": NOW}))
}

fn turns(session: &str, day: &str, lines: &[(&str, &str)]) -> Vec<Value> {
    lines
        .iter()
        .map(|(speaker, text)| json!({"text": text, "speaker": speaker, "session": session, "at": at(day)}))
        .collect()
}

#[test]
fn a_date_boosts_and_gathers_but_never_filters() {
    with_each_model(|service| {
        let meals = [
            ("2025-07-20", "火锅"),
            ("2026-01-15", "饺子"),
            ("2026-03-09", "烤鸭"),
            ("2026-05-15", "寿司"),
            ("2026-05-18", "披萨"),
        ];
        service.load(meals.map(|(day, food)| json!({"text": format!("晚饭吃了{food}"), "at": at(day)})));
        service.load(
            (1..=28).map(|day| json!({"text": format!("晚饭吃了第{day}家店"), "at": at(&format!("2025-11-{day:02}"))})),
        );
        for (when, food) in [
            ("去年夏天", "火锅"),
            ("1月中旬", "饺子"),
            ("3月9日", "烤鸭"),
            ("三月九号", "烤鸭"),
            ("上周五", "寿司"),
            ("前天", "披萨"),
        ] {
            assert_eq!(ask(service, &format!("{when}晚饭吃了什么？"))[0], format!("晚饭吃了{food}"), "{when}");
        }
        service.load(
            [("2026-02-09", "第9次跑了3公里"), ("2026-02-20", "体检约在3月19日")]
                .map(|(day, text)| json!({"text": text, "at": at(day)})),
        );
        for query in ["3月9日", "3月9日去哪了"] {
            assert_eq!(ask(service, query)[0], "晚饭吃了烤鸭", "{query}");
        }
        service.write(json!({"text": "换了一块电池", "at": at("2026-04-08")}));
        assert_eq!(ask(service, "What did I do last month?")[0], "换了一块电池");
        assert_eq!(ask(service, "2020年1月1日换的电池")[0], "换了一块电池");
    });
}

#[test]
fn the_date_that_a_memory_speaks_of_counts() {
    with_each_model(|service| {
        service.write(json!({"text": "I went to a concert two weeks ago", "at": at("2026-03-22")}));
        service.write(json!({"text": "I went to a concert downtown", "at": at("2026-03-14")}));
        assert_eq!(ask(service, "Which concert did I go to on 7 March?")[0], "I went to a concert two weeks ago");
    });
}

#[test]
fn with_no_at_dates_are_read_in_the_configured_time_zone() {
    // These two zones are never on the same day.
    let first_hit = |zone: &str| {
        let home = Home::new().with("JIYI_TIME_ZONE", zone);
        let service = home.serve(NO_MODEL);
        for place in ["Pacific/Kiritimati", "Pacific/Pago_Pago"] {
            let today = jiff::Timestamp::now().in_tz(place).unwrap().date();
            service.write(json!({"text": format!("lunch in {}", &place[8..12]), "at": format!("{today}T00:00:00Z"), "pinned": true}));
        }
        service.find("lunch today").remove(0)
    };
    assert_eq!([first_hit("Pacific/Kiritimati"), first_hit("Pacific/Pago_Pago")], ["lunch in Kiri", "lunch in Pago"]);
    assert!(Home::new().fail(&["list", "--time-zone", "Mars/Olympus"], 1).contains("Mars/Olympus"));
}

#[test]
fn first_and_latest_choose_among_equally_good_matches() {
    with_each_model(|service| {
        let trips = [
            ("2025-09-01", "去上海出差，见了客户"),
            ("2025-02-01", "去北京出差，参加展会"),
            ("2026-04-01", "去深圳出差，验收设备"),
        ];
        service.load(trips.map(|(day, text)| json!({"text": text, "at": at(day)})));
        assert!(ask(service, "第一次出差去了哪里？")[0].contains("北京"));
        assert!(ask(service, "最近一次出差去了哪里？")[0].contains("深圳"));
    });
}

#[test]
fn of_two_versions_written_a_moment_apart_the_newer_is_first() {
    with_each_model(|service| {
        for (versions, query) in [
            (["房租每月3200元", "房租每月3300元"], "房租是多少"),
            (["停车费每月500元", "停车费每月400元"], "停车费是多少"),
        ] {
            versions.iter().for_each(|text| drop(service.remember(text)));
            assert_eq!(ask(service, query)[..2], [versions[1], versions[0]]);
            assert_eq!(ask(service, versions[0])[0], versions[0]);
        }
    });
}

#[test]
fn a_named_speaker_and_the_reply_to_a_matching_question_are_preferred() {
    with_each_model(|service| {
        let lines = [
            ("Tutor", "Good to see you both."),
            ("Pilot", "I play the cello at weekends."),
            ("Baker", "I play the drums at weekends."),
            ("Tutor", "Where did you spend your honeymoon?"),
            ("Baker", "Lisbon, and we loved every minute."),
        ];
        service.load(turns("one", "2026-01-01", &lines[..4]));
        service.load(turns("two", "2026-01-01", &[("Baker", "Paris, as we do each year.")]));
        service.load(turns("one", "2026-01-01", &lines[4..]));
        assert_eq!(ask(service, "What does the Pilot play?")[0], lines[1].1);
        assert_eq!(ask(service, "What does the Baker play?")[0], lines[2].1);
        assert_eq!(ask(service, "Where was the Baker's honeymoon?")[0], lines[4].1);
    });
}

#[test]
fn a_second_hop_finds_what_the_best_hit_points_to() {
    with_each_model(|service| {
        service.write(json!({"text": "云栖工作坊的报名费是八百元", "at": at("2025-03-01")}));
        service.write(json!({"text": "云栖工作坊在杭州西溪举办", "at": at("2025-10-01")}));
        assert_eq!(ask(service, "报名费八百元的那个活动")[1], "云栖工作坊在杭州西溪举办");
    });
}

#[test]
fn a_long_query_is_answered_by_its_informative_part_wherever_it_stands() {
    with_each_model(|service| {
        service.remember("证书过期要去阿里云控制台续签");
        service.load((0..30).map(|n| json!({"text": format!("worker {n} request finished with status 200")})));
        for place in [0, 300, 600] {
            let mut lines: Vec<String> =
                (0..600).map(|n| format!("12:{n:03} INFO worker {} request finished in {n} ms", n % 7)).collect();
            lines.insert(place, "ERROR 网关握手失败，证书过期".into());
            assert!(ask(service, &lines.join("\n"))[..3].iter().any(|text| text.contains("续签")), "{place}");
        }
        let rambling = "今天天气真不错，早上去公园跑了步。中午和同事吃了面，下午一直在开会。对了，证书过期了该怎么办？晚上还得去买菜。";
        assert!(ask(service, rambling)[0].contains("续签"));
    });
}

#[test]
fn a_hidden_neighbour_sways_nothing() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "What is the safe's code?", "session": "s", "zone": "vault"}));
    service.write(json!({"text": "What is the safe's code?", "session": "s", "scope": "other"}));
    service.write(json!({"text": "Ask me later", "session": "s"}));
    assert!(service.find("safe code").is_empty());
}

#[test]
fn explain_adds_up_and_the_weights_and_the_ranking_are_settings() {
    let first_hit = |home: Home| {
        let service = home.serve(NO_MODEL);
        service.remember("a long note about the garden shed and its roof");
        service.recall(json!({"query": "garden shed", "explain": true}))["hits"][0].take()
    };
    let hit = first_hit(Home::new());
    let parts = hit["explain"]["signals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["value"].as_f64().unwrap() * part["weight"].as_f64().unwrap());
    assert!((parts.sum::<f64>() - hit["explain"]["relevance"].as_f64().unwrap()).abs() < 1e-5);

    let fused = first_hit(Home::new().with("JIYI_RANK_BY", "rrf"));
    assert!(fused["explain"]["signals"] == json!([]) && fused["explain"]["relevance"] == 0.5);

    let home = Home::new();
    home.write_config("weights = 'mine.toml'");
    std::fs::write(home.data().join("mine.toml"), "[seed]\n[relevance]\nwrods = 1\n[gate]").unwrap();
    assert!(home.fail(&["status"], 1).contains("no signal `wrods`"));
    std::fs::write(home.data().join("mine.toml"), "[seed]\n[relevance]\nwords = 1\nspeaker = 3\n[gate]").unwrap();
    assert_eq!(first_hit(home)["explain"]["relevance"], 0.25);
}
