//! Settings that must hold where they are given, or be refused.

use serde_json::{Value, json};

use crate::support::endpoint::Endpoint;
use crate::support::{Home, NO_MODEL, column};

#[test]
fn a_bare_date_is_that_whole_day_in_the_configured_zone() {
    let home = Home::new().with("TZ", "UTC");
    let service = home.start(&["--model", NO_MODEL, "--time-zone", "Asia/Shanghai"]);
    let times = [("eve", "08T15:59:59"), ("dawn", "08T16:00:00"), ("night", "09T15:59:59.5"), ("next", "09T16:00:00")];
    service.load(times.map(
        |(id, time)| json!({"id": id, "text": format!("whale {id}"), "at": format!("2026-03-{time}Z"), "pinned": true}),
    ));
    let day = ["--since", "2026-03-09", "--until", "2026-03-09"];
    assert_eq!(column(&home.json(&[&["list"][..], &day].concat())["memories"], "id"), ["night", "dawn"]);
    assert_eq!(home.json(&[&["delete", "--time-zone", "UTC"][..], &day].concat())["ids"], json!(["next", "night"]));
    assert_eq!(home.json(&["remember", "a note", "--at", "2026-03-09"])["at"], "2026-03-09T00:00:00+08:00");
    assert!(service.context(json!({"query": "whale dawn"})).contains("[2026-03-09] whale dawn"));
    assert!(service.call_tool("shop", "recall", json!({"query": "dawn"})).1.contains("[2026-03-09] whale dawn"));
    assert_eq!(service.find("whale on 2026-03-10")[0], "whale next");
}

#[test]
fn a_judge_on_loopback_is_never_proxied() {
    for host in ["127.0.0.1", "localhost"] {
        let (judge, proxy) = (Endpoint::start(), Endpoint::start());
        for endpoint in [&judge, &proxy] {
            endpoint.answer(Some("{}"));
        }
        let home = Home::new()
            .with("JIYI_JUDGE_URL", judge.url.replace("127.0.0.1", host))
            .with("no_proxy", "")
            .with("NO_PROXY", "");
        let home = ["http_proxy", "HTTP_PROXY", "ALL_PROXY"]
            .iter()
            .fold(home, |home, name| home.with(name, proxy.url.trim_end_matches("/v1")));
        home.serve(NO_MODEL).turn("我对花生过敏", "", json!({}));
        assert!(judge.sent().contains("花生") && proxy.sent().is_empty());
    }
}

#[test]
fn an_excluded_scope_is_trimmed_and_a_blank_one_is_refused() {
    let home = Home::new();
    home.write_config(r#"exclude_scopes = ["payroll ", "\u3000hr"]"#);
    let service = home.serve(NO_MODEL);
    let outcomes = ["payroll", " payroll", "hr", "shop"]
        .map(|scope| service.turn("a message", "", json!({"scope": scope}))["outcome"].take());
    assert_eq!(outcomes, ["excluded", "excluded", "excluded", "created"]);
    assert!(service.refusal(400, "PATCH", "/v1/settings", json!({"exclude_scopes": [" "]})).contains("exclude_scopes"));
}

#[test]
fn an_address_with_which_the_service_could_not_start_is_not_saved() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    for host in ["127.0.0.1:8825", "http://127.0.0.1", "", "127.0.0.1 "] {
        assert!(service.refusal(400, "PATCH", "/v1/settings", json!({"host": host})).starts_with("host:"), "{host}");
    }
    assert!(!home.data().join("config.toml").exists());
    service.call("PATCH", "/v1/settings", json!({"host": "localhost"}));
}

#[test]
fn a_settings_flag_stands_only_on_commands_that_use_it_and_is_never_ignored_silently() {
    let home = Home::new();
    assert!(home.run(&["recall", "--help"]).lines().count() < 70);
    assert!(home.fail(&["remember", "a note", "--decay-weight", "0.2"], 2).contains("--decay-weight"));
    let service = home.serve(NO_MODEL);
    assert!(home.fail(&["compact", "--purge-after-days", "30"], 1).contains("--purge-after-days has no effect"));
    let get_warnings = |arguments: &[&str]| {
        let output = home.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(get_warnings(&["simulate", "--curve", "fsrs", "--model", NO_MODEL]), "");
    assert!(get_warnings(&["start", "--mood", "false"]).contains("--mood has no effect"));
    assert!(get_warnings(&["remember", "a note", "--model", "example/other"]).contains("--model has no effect"));
    assert_eq!(service.get("/v1/mood")["enabled"], true);
}

#[test]
fn the_frozen_facts_of_old_sessions_are_removed() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "old value", "key": "k"}));
    (0..1_250).for_each(|session| drop(service.facts(&format!("session={session}"))));
    service.write(json!({"text": "new value", "key": "k"}));
    let is_frozen = |session: usize| service.facts(&format!("session={session}&peek=true")).contains("old value");
    assert_eq!([0, 248, 250, 1_249].map(is_frozen), [false, false, true, true]);
    assert_eq!(service.post("/v1/verify", Value::Null)["ok"], true);
}
