//! What must hold of every route, checked by walking the service's own list of them.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, TOKEN, wait_until};

const SECRET_TEXT: &str = "蓝鲸七号 narwhal";

/// Each operation's method and path, with `m` for every parameter, and whether it takes a space.
fn operations(service: &Service) -> Vec<(String, String, bool)> {
    let description = service.get("/v1/openapi.json");
    let operations = description["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        let path =
            ["{id}", "{session}", "{person}"].iter().fold(path.clone(), |path, parameter| path.replace(parameter, "m"));
        methods.as_object().unwrap().iter().map(move |(method, operation)| {
            (method.to_uppercase(), path.clone(), operation["parameters"].to_string().contains(r#""space""#))
        })
    });
    operations
        .chain([("POST".into(), "/mcp".into(), false), ("GET".into(), "/v1/openapi.json".into(), false)])
        .collect()
}

/// One that the route accepts, and that would reach the memory `m` if it could.
fn body(method: &str, path: &str) -> String {
    let bodies = json!({
        "memories": {"text": "蓝鲸八号 narwhal"}, "m": {}, "batch": {"memories": [{"id": "m", "text": "x"}]},
        "delete": {"filter": {"kind": "semantic"}, "confirm": true}, "recall": {"query": "蓝鲸 narwhal"}, "context": {"query": "蓝鲸 narwhal"},
        "compress": {"session": "m"}, "messages": {"messages": []}, "learning": {"question": "q", "answer": "a"},
        "turns": {"session": "m", "turn": 1, "user": "x"}, "judge": {"answer": "{}"}, "mood": {"feeling": "joy"},
        "ledger": {"person": "x", "text": "x"}, "digest": {"people": ["m"], "remind": true}, "due": {"remind": true},
        "rescope": {"from": "p", "to": null}, "dismiss": {"newer": "m", "older": "m"},
        "tools": {"name": "memory_forget", "arguments": {"id": "m"}},
    });
    bodies.get(path.rsplit('/').next().unwrap()).filter(|_| method != "GET").map(Value::to_string).unwrap_or_default()
}

fn filled() -> (Home, Service) {
    let home = Home::new().with("JIYI_LOG", "trace").with("JIYI_LOG_FORMAT", "json");
    let service = home.serve(NO_MODEL);
    service.load([
        json!({"id": "m", "text": SECRET_TEXT, "key": "k", "speaker": "m"}),
        json!({"text": SECRET_TEXT, "scope": "p"}),
    ]);
    service.post(
        "/v1/ledger",
        json!({"person": "m", "kind": "promise", "text": SECRET_TEXT, "due": "2020-01-01T00:00:00Z"}),
    );
    service.post("/v1/sessions/m/messages", json!({"messages": [{"role": "user", "text": SECRET_TEXT}]}));
    (home, service)
}

fn everything(home: &Home, service: &Service) -> Value {
    service.settle();
    let memories: Vec<_> = home.exported().iter().map(|memory| memory["exact"].clone()).collect();
    json!([memories, service.get("/v1/sessions/m/messages"), service.get("/v1/mood")["feeling"]])
}

#[test]
fn every_route_checks_the_token_the_origin_and_the_host() {
    let (_home, service) = filled();
    assert!(operations(&service).len() > 55);
    for (method, path, _) in operations(&service) {
        let status = |header| service.send(&method, &path, &[header], body(&method, &path).as_bytes()).0;
        assert_eq!(
            [status(("Origin", "http://pages.example")), status(("Host", "pages.example"))],
            [403; 2],
            "{method} {path}"
        );
        let is_open = ["/healthz", "/sign-in"].contains(&&*path);
        assert!(
            is_open || [status(("Authorization", "")), status(("Authorization", "Bearer wrong"))] == [401; 2],
            "{method} {path}"
        );
    }
}

#[test]
fn no_route_lets_a_limited_token_see_or_change_another_space() {
    let (home, service) = filled();
    let (before, token) =
        (everything(&home, &service), home.run(&["token", "create", "guest", "--only-space", "guest"]));
    let bearer = format!("Bearer {}", token.trim());
    for (method, path, takes_space) in operations(&service) {
        let send = |query: &str| {
            service.send(
                &method,
                &format!("{path}{query}"),
                &[("Authorization", &bearer)],
                body(&method, &path).as_bytes(),
            )
        };
        let ((status, reply), (elsewhere, _)) = (send(""), send("?space=default"));
        let is_harmless =
            ["/healthz", "/sign-in", "/v1/simulate", "/v1/embeddings", "/v1/tools", "/v1/openapi.json", "/mcp"]
                .contains(&&*path);
        assert!(!reply.to_string().contains("蓝鲸七号") && status < 500, "{method} {path}: {reply}");
        assert!(
            if takes_space { status != 403 && elsewhere == 403 } else { is_harmless || status == 403 },
            "{method} {path}"
        );
    }
    assert_eq!(everything(&home, &service), before);
    assert_eq!(home.run(&["token", "list"]), "guest: reads and writes guest\n");
    home.run(&["token", "revoke", "guest"]);
    assert_eq!(service.fetch("/v1/stats", token.trim()).status(), 401);
}

#[test]
fn no_route_lets_a_reading_token_change_anything_and_no_log_holds_a_text_or_a_token() {
    let (home, service) = filled();
    let (before, token) = (everything(&home, &service), home.run(&["token", "create", "reader", "--read-only"]));
    let send = |(method, path, _): &(String, String, bool)| {
        service
            .send(
                method,
                path,
                &[("Authorization", &format!("Bearer {}", token.trim()))],
                body(method, path).as_bytes(),
            )
            .1
            .to_string()
    };
    assert!(operations(&service).iter().map(send).filter(|reply| reply.contains("蓝鲸七号")).count() > 10);
    assert_eq!(everything(&home, &service), before);
    let log = service.log();
    assert!(![TOKEN, token.trim(), "蓝鲸", "narwhal"].iter().any(|secret| log.contains(secret)));
    assert!(
        log.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .any(|line| line["route"] == "/v1/memories/{id}" && line["status"] == 403)
    );
    let metrics = service.fetch("/metrics", token.trim()).into_body();
    assert!(
        metrics.contains("jiyi_memories 3\n")
            && metrics.contains(r#"jiyi_request_seconds_count{method="POST",route="/v1/recall",status="200"} 1"#)
    );
}

#[test]
fn slow_clients_fill_no_queue_and_one_that_leaves_stores_nothing() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let begin = |_| {
        let mut stream = TcpStream::connect(&service.address).unwrap();
        let head =
            format!("Host: {}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json", service.address);
        write!(stream, "POST /v1/memories HTTP/1.1\r\n{head}\r\nContent-Length: 15\r\n\r\n{{\"text\":\"slow\"")
            .unwrap();
        stream
    };
    let (mut patient, others) = (begin(0), (1..140).map(begin).collect::<Vec<_>>());
    let refusal = wait_until("the places to fill", || {
        Some(service.fetch("/v1/stats", TOKEN)).filter(|reply| reply.status() == 503)
    });
    assert!(
        refusal.body().contains("overloaded")
            && refusal.headers()["retry-after"] == "1"
            && ["/healthz", "/v1/status", "/metrics"].iter().all(|path| service.fetch(path, TOKEN).status() == 200)
    );
    drop(others);
    let mut reply = [0; 12];
    patient.write_all(b"}").and_then(|()| patient.read_exact(&mut reply)).unwrap();
    wait_until("the places to empty", || (service.fetch("/v1/stats", TOKEN).status() == 200).then_some(()));
    assert!(reply.ends_with(b"200") && service.listed("") == ["slow"]);
}
