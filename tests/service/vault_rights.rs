//! The vault as a right: of tokens, and of tools.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, TOKEN, id_of};

#[test]
fn a_closed_vault_can_be_added_to_and_neither_changed_nor_probed() {
    let home = Home::new();
    let (service, token) = (home.serve(NO_MODEL), home.create_token("bot", &["--only-space", "default"]));
    service.write(json!({"id": "pin", "text": "PIN 4821", "key": "pin", "zone": "vault"}));
    home.run(&["import", &home.file("vault.csv", "text,zone\nPIN 4821,vault\n")]);
    let before = service.export("");
    for text in ["PIN 4821", "PIN 0000"] {
        let (status, reply) =
            service.call_tool("shop", "remember", json!({"text": text, "key": "pin", "zone": "vault"}));
        assert!(status == 200 && reply.starts_with("created") && !reply.contains("supersedes"), "{reply}");
        let (_, written) = service.request_as(
            &token,
            "POST",
            "/v1/memories",
            json!({"text": text, "key": "pin", "zone": "vault", "at": "2020-01-01T00:00:00Z"}),
        );
        assert!(
            written["outcome"] == "created" && written["state"] == "active" && written["supersedes"] == json!([]),
            "{written}"
        );
        let row = json!({"memory": {"id": "pin", "text": text, "zone": "vault"}});
        assert!(
            service.request_as(&token, "POST", "/v1/import", json!({"memories": [row]})).1["arrivals"][0]["invalid"]
                .is_string()
        );
        // A guess in a turn is not answered by the turn's zone.
        let (_, turn) =
            service.request_as(&token, "POST", "/v1/turns", json!({"session": text, "turn": 1, "user": "nothing"}));
        assert_eq!(service.memory(turn["ids"][0].as_str().unwrap())["zone"], "episodic");
    }
    let moved = service.write(json!({"text": "PIN 1111", "key": "pin"}));
    assert_eq!(
        service.call_tool("shop", "manage", json!({"action": "edit", "id": id_of(&moved), "zone": "vault"})).0,
        200
    );
    let get_records = |memories: &[Value]| Vec::from_iter(memories[..2].iter().map(|memory| memory["exact"].clone()));
    assert_eq!(get_records(&service.export("")), get_records(&before));
}

#[test]
fn a_limited_token_opens_the_vault_only_if_it_is_granted() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    service.write(json!({"text": "vault marker", "zone": "vault"}));
    let tokens = [home.create_token("plain", &["--read-only"]), home.create_token("open", &["--read-only", "--vault"])];
    let get_visibility =
        || tokens.each_ref().map(|token| service.fetch("/v1/export", token).body().contains("vault marker"));
    assert_eq!(get_visibility(), [false, true]);
    assert_eq!(home.run(&["token", "list"]), "open: reads every space, with the vault\nplain: reads every space\n");
    let open_call =
        json!({"name": "memory_recall", "arguments": {"query": "marker", "zone": "vault"}, "open_vault": true});
    assert_eq!(
        tokens.each_ref().map(|token| service.request_as(token, "POST", "/v1/tools", open_call.clone()).0),
        [403, 200]
    );
    home.run(&["token", "grant-vault", "plain"]);
    assert_eq!(get_visibility(), [true, true]);
    let metrics = home.create_token("monitor", &["--metrics-only"]);
    assert!(service.fetch("/metrics", &metrics).body().contains("jiyi_memories 1"));
    assert!(home.fail(&["token", "grant-vault", "monitor"], 1).contains("/metrics"));
}

#[test]
fn the_flag_of_one_mcp_client_opens_the_vault_to_that_client_alone() {
    let home = Home::new().with("JIYI_MODEL", NO_MODEL).with("JIYI_PORT", 0).with("JIYI_TOKEN", TOKEN);
    home.run(&["remember", "vault marker", "--zone", "vault"]);
    let recall_vault = |flags: &[&str], variable: Option<&str>| {
        let mut command = home.command(&[&["mcp", "--scope", "shop"], flags].concat());
        command.envs(variable.map(|value| ("JIYI_TOOLS_OPEN_VAULT", value)));
        let mut client = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let messages = [
            json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}),
            json!({"method": "notifications/initialized"}),
            json!({"id": 2, "method": "tools/call", "params": {"name": "memory_recall", "arguments": {"query": "marker", "zone": "vault"}}}),
        ];
        for mut message in messages {
            message["jsonrpc"] = "2.0".into();
            writeln!(client.stdin.as_ref().unwrap(), "{message}").unwrap();
        }
        let reply = BufReader::new(client.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
        client.wait().unwrap();
        reply.contains("vault marker")
    };
    let flag = ["--tools-open-vault", "true"];
    let by_flag = [recall_vault(&flag, None), recall_vault(&[], None), recall_vault(&flag, None)];
    home.run(&["stop"]);
    let by_variable = [recall_vault(&[], Some("true")), recall_vault(&[], None)];
    home.run(&["stop"]);
    assert_eq!((by_flag, by_variable), ([true, false, true], [true, false]));
}

#[test]
fn concurrent_token_commands_lose_no_change() {
    let home = Home::new();
    (0..12).for_each(|index| drop(home.create_token(&format!("old{index}"), &["--read-only"])));
    std::thread::scope(|scope| {
        for index in 0..12 {
            let home = &home;
            scope.spawn(move || home.create_token(&format!("new{index}"), &["--read-only"]));
            scope.spawn(move || home.run(&["token", "revoke", &format!("old{index}")]));
        }
    });
    let tokens = home.json(&["token", "list"]);
    assert!(tokens.as_object().unwrap().len() == 12 && !tokens.to_string().contains("old"), "{tokens}");
}

#[test]
fn a_turn_with_a_sentence_in_the_vault_confirms_no_guess() {
    let home = Home::new();
    let (service, token) = (home.serve(NO_MODEL), home.create_token("bot", &["--only-space", "default"]));
    let send = |user: &str| {
        service.request_as(&token, "POST", "/v1/turns", json!({"session": "s", "turn": 1, "user": user})).1
    };
    let path = format!("/v1/memories/{}", send("我对花生过敏。谢谢")["ids"][0].as_str().unwrap());
    service.settle();
    service.patch(id_of(&service.promoted()[0]), json!({"zone": "vault"}));
    for guess in ["我对花生过敏。谢谢", "我对芒果过敏。谢谢"] {
        assert_eq!(send(guess)["outcome"], "protected");
        assert_eq!(service.request_as(&token, "PATCH", &path, json!({"text": guess})).0, 403);
    }
}
