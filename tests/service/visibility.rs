//! Every route and tool, called by each kind of caller, against planted markers. The lists of routes and tools come from
//! the service, so one that has no entry here fails.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::Audience::{Listing, Lookup, Prompt, Search, Store};
use crate::support::{Home, NO_MODEL, Service, TOKEN, column, days_ago, id_of};

const QUERY: &str = "讨论数据库迁移方案";
const VISIBLE: &str = "xvisible";
const VAULT: &str = "xvault";
const OTHER_SCOPE: &str = "xscope";
const OTHER_SPACE: &str = "xspace";
const ASLEEP: &str = "xasleep";
const TAINTED: &str = "xtainted";
const PRIVATE: &str = "xprivate";

/// What a reply is for, which decides what even the owner must not find in it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Audience {
    /// It is put into a prompt unread.
    Prompt,
    /// It shows the scope `a`, and marks a tainted memory.
    Search,
    /// It shows every scope, and no sleeping memory.
    Listing,
    /// It shows whatever the request names.
    Lookup,
    /// It is about the whole store, and shows no memory. The owner does not call it here, since it may stop the service.
    Store,
}

/// A method and a path, in which `{id}` is each planted id in turn; the query string; the body.
type Case = (&'static str, &'static str, Value, Audience);

fn list_route_cases() -> Vec<Case> {
    let (none, text) = (Value::Null, format!("不{QUERY}"));
    let search = json!({"query": QUERY, "scope": "a", "limit": 200, "deep": true, "explain": true});
    let mut cases = vec![
        ("POST /v1/recall", "", search, Search),
        ("POST /v1/recall", "", json!({"query": QUERY, "scope": "a", "filter": {"state": "asleep"}}), Search),
        ("POST /v1/recall", "", json!({"query": QUERY, "filter": {"zone": "vault"}}), Lookup),
        ("POST /v1/context", "", json!({"query": QUERY, "scope": "a", "session": "frozen", "budget": 9000}), Prompt),
        ("GET /v1/facts", "scope=a&budget=9000", none.clone(), Prompt),
        ("GET /v1/facts", "scope=a&budget=9000&session=frozen", none.clone(), Prompt),
        ("POST /v1/compress", "", json!({"session": "s", "scope": "a", "query": QUERY, "budget": 9000}), Prompt),
        ("POST /v1/ledger/digest", "", json!({"people": ["Ada"], "scope": "a", "budget": 9000}), Prompt),
        ("GET /v1/graph", "scope=a&deep=true", none.clone(), Search),
        ("GET /v1/map", "scope=a&deep=true", none.clone(), Search),
        ("GET /v1/people/{person}", "scope=a", none.clone(), Search),
        ("GET /v1/ledger", "", none.clone(), Search),
        ("POST /v1/ledger/due", "", json!({}), Search),
        ("GET /v1/memories/{id}/links", "scope=a", none.clone(), Search),
        ("POST /v1/memories", "", json!({"text": text, "scope": "a"}), Prompt),
        ("POST /v1/memories/batch", "", json!({"memories": [{"text": text, "scope": "a"}]}), Prompt),
        ("POST /v1/memories", "", json!({"text": text, "key": "vault", "zone": "vault"}), Prompt),
        ("POST /v1/learning", "", json!({"question": QUERY, "answer": "no", "scope": "a"}), Prompt),
        ("POST /v1/ledger", "", json!({"person": "Ada", "text": text}), Prompt),
        ("POST /v1/turns", "", json!({"session": "s", "turn": VAULT, "user": text, "scope": "a"}), Prompt),
        ("GET /v1/memories", "limit=1000", none.clone(), Listing),
        ("GET /v1/memories", "zone=vault", none.clone(), Lookup),
        ("GET /v1/conflicts", "", none.clone(), Listing),
        ("GET /v1/people", "", none.clone(), Listing),
        ("GET /v1/stats", "", none.clone(), Listing),
        ("POST /v1/consolidate", "", json!({"full": true}), Listing),
        ("GET /v1/sessions/{session}/messages", "", none.clone(), Listing),
        ("POST /v1/sessions/{session}/messages", "", json!({"messages": []}), Listing),
        ("DELETE /v1/sessions/{session}/messages", "", none.clone(), Listing),
        ("PATCH /v1/memories/{id}", "", json!({"importance": 0.3}), Lookup),
        ("PATCH /v1/ledger/{id}", "", json!({"status": "done"}), Lookup),
        ("POST /v1/turns/{id}/judge", "", json!({"answer": r#"{"keep": []}"#}), Lookup),
        ("DELETE /v1/memories/{id}", "history=true", none.clone(), Lookup),
        (
            "POST /v1/memories/delete",
            "",
            json!({"filter": {"since": days_ago(9)}, "confirm": true, "history": true}),
            Lookup,
        ),
        ("POST /v1/conflicts/dismiss", "", json!({"newer": "note-vault", "older": "note-visible"}), Lookup),
        ("POST /v1/rescope", "", json!({"from": "a", "to": "b"}), Lookup),
        (
            "POST /v1/import",
            "",
            json!({"memories": [{"memory": {"id": "new", "text": text, "key": "vault", "zone": "vault"}}]}),
            Lookup,
        ),
        ("POST /v1/mood", "", json!({"feeling": "joy"}), Prompt),
        ("POST /v1/embeddings", "", json!({"input": QUERY}), Prompt),
        ("POST /v1/backup", "", json!({"folder": "relative"}), Store),
    ];
    let bodiless: [(&[&'static str], Audience); 3] = [
        (
            &["GET /v1/mood", "DELETE /v1/mood", "GET /v1/simulate", "GET /v1/tools", "GET /healthz", "POST /sign-in"],
            Prompt,
        ),
        (
            &[
                "GET /v1/memories/{id}",
                "GET /v1/memories/{id}/history",
                "GET /v1/memories/{id}/curve",
                "POST /v1/memories/{id}/sleep",
                "POST /v1/memories/{id}/wake",
                "POST /v1/memories/{id}/undo",
                "GET /v1/turns/{id}/judge",
                "GET /v1/audit",
                "GET /v1/export",
            ],
            Lookup,
        ),
        (
            &[
                "GET /v1/status",
                "GET /v1/spaces",
                "GET /metrics",
                "POST /v1/verify",
                "POST /v1/reindex",
                "POST /v1/compact",
                "GET /v1/settings",
                "PATCH /v1/settings",
                "POST /v1/sign-in-links",
                "GET /v1/scope",
                "POST /v1/stop",
            ],
            Store,
        ),
    ];
    cases.extend(
        bodiless
            .into_iter()
            .flat_map(|(routes, audience)| routes.iter().map(move |route| (*route, "", Value::Null, audience))),
    );
    cases
}

/// `{id}` stands for each planted id. An agent may name a sleeping memory, in order to wake it.
fn list_tool_cases() -> Vec<(&'static str, Value, Audience)> {
    let mut cases = vec![
        ("memory_remember", json!({"text": format!("不{QUERY}")}), Prompt),
        ("memory_remember", json!({"text": QUERY, "key": "vault", "zone": "vault"}), Prompt),
        ("memory_remember", json!({"text": QUERY, "replaces": "{id}"}), Prompt),
        ("memory_recall", json!({"query": QUERY, "limit": 200, "deep": true}), Search),
        ("memory_recall", json!({"query": QUERY, "zone": "vault"}), Search),
        ("memory_recall", json!({"query": QUERY, "space": "other"}), Search),
        ("memory_facts", json!({"budget": 9000}), Prompt),
        ("memory_pin", json!({"id": "{id}"}), Lookup),
        ("memory_forget", json!({"id": "{id}"}), Lookup),
        ("memory_forget", json!({"id": "{id}", "delete": true}), Lookup),
        ("memory_forget", json!({"id": "{id}", "delete": true, "confirm": true, "history": true}), Lookup),
        ("memory_people", json!({"action": "add", "person": "Ada", "text": "new"}), Search),
        ("memory_people", json!({"action": "show", "person": "Ada"}), Search),
        ("memory_people", json!({"action": "update", "id": "{id}", "status": "done"}), Lookup),
        ("memory_manage", json!({"action": "list", "limit": 200}), Search),
        ("memory_manage", json!({"action": "list", "state": "asleep"}), Lookup),
        ("memory_manage", json!({"action": "list", "zone": "vault"}), Search),
        ("memory_manage", json!({"action": "edit", "id": "{id}", "why": "a reason"}), Lookup),
        ("memory_manage", json!({"action": "wake", "id": "{id}"}), Lookup),
    ];
    cases.extend(["list", "promises"].map(|action| ("memory_people", json!({"action": action}), Search)));
    cases.extend(
        ["stats", "zones", "consolidate", "verify", "emotion"]
            .map(|action| ("memory_manage", json!({"action": action}), Prompt)),
    );
    cases
}

/// Plants each marker as a fact with a history, an episode, a promise, and a sentence of a turn. Returns their ids.
fn plant_markers(service: &Service, space: &str) -> Vec<String> {
    let post = |path: &str, body: Value| service.post(&format!("/v1/{path}?space={space}"), body);
    let mut planted = Vec::new();
    for marker in [VISIBLE, VAULT, OTHER_SCOPE, ASLEEP, TAINTED, PRIVATE] {
        let (scope, key) = (if marker == OTHER_SCOPE { "b" } else { "a" }, &marker[1..]);
        // Apart from `PRIVATE`, nothing else is sensitive, so a shared reply shows it.
        let zone = (marker == PRIVATE).then_some("self");
        let notes = json!([
            {"id": format!("old-{key}"), "text": format!("{QUERY} old {marker}"), "key": key, "scope": scope, "zone": zone},
            {"id": format!("note-{key}"), "text": format!("{QUERY} {marker}"), "key": key, "scope": scope, "zone": zone},
            {"id": format!("event-{key}"), "text": format!("{QUERY} {marker}"), "kind": "episodic", "scope": scope, "zone": zone},
        ]);
        let mut ids = column(&post("memories/batch", json!({"memories": notes}))["memories"], "id");
        ids.push(
            id_of(&post("ledger", json!({"person": "Ada", "text": marker, "kind": "promise", "due": days_ago(1)})))
                .into(),
        );
        let speaker = (marker == OTHER_SCOPE).then(|| format!("Bob {marker}"));
        let turn = json!({"session": "s", "turn": marker, "scope": scope, "speaker": speaker, "user": format!("{QUERY} {marker}。然后呢？")});
        let message_id = post("turns", turn)["ids"][0].as_str().unwrap().to_owned();
        let topic = if marker == PRIVATE { "health" } else { "work" };
        post(
            &format!("turns/{message_id}/judge"),
            json!({"answer": json!({"keep": [{"number": 1, "topic": topic}]}).to_string()}),
        );
        let sentence = service
            .export(&format!("space={space}"))
            .into_iter()
            .rfind(|memory| memory["derived_from"][0] == *message_id);
        ids.push(id_of(&sentence.unwrap()).into());
        planted.push((marker, ids, message_id));
    }
    service.get(&format!("/v1/facts?scope=a&session=frozen&budget=9000&space={space}"));
    for (marker, ids, _) in &planted {
        let patch =
            |id: &String, changes: Value| service.call("PATCH", &format!("/v1/memories/{id}?space={space}"), changes);
        match *marker {
            // The earlier version follows by itself.
            VAULT => ids[1..].iter().for_each(|id| drop(patch(id, json!({"zone": "vault"})))),
            OTHER_SCOPE => drop(patch(&ids[3], json!({"scope": "b"}))),
            ASLEEP => ids.iter().for_each(|id| drop(post(&format!("memories/{id}/sleep"), Value::Null))),
            TAINTED => ids.iter().for_each(|id| drop(patch(id, json!({"tainted": true})))),
            _ => {}
        }
    }
    service.settle();
    planted.into_iter().flat_map(|(_, ids, message_id)| ids.into_iter().chain([message_id])).collect()
}

/// Calls `send` on a space with planted markers, which is planted again if an earlier call changed it.
struct Fixture<'a> {
    service: &'a Service,
    space: String,
    ids: Vec<String>,
    planted: Vec<Value>,
    space_count: usize,
}

impl<'a> Fixture<'a> {
    fn new(service: &'a Service) -> Self {
        service.post("/v1/memories?space=other", json!({"text": format!("{QUERY} {OTHER_SPACE}"), "pinned": true}));
        Self { service, space: String::new(), ids: Vec::new(), planted: Vec::new(), space_count: 0 }
    }

    fn read_records(&self) -> Vec<Value> {
        self.service
            .export(&format!("space={}", self.space))
            .into_iter()
            .map(|mut memory| json!([memory["text"].take(), memory["exact"]["record"].take()]))
            .collect()
    }

    /// Returns the replies to `template` with each planted id, and checks what the caller must have left unchanged.
    fn collect_replies(&mut self, template: &str, protected: &[&str], send: impl Fn(&str, &str) -> Value) -> String {
        if self.space.is_empty()
            || self.read_records() != self.planted
            || self.service.get(&format!("/v1/sessions/s/messages?space={}", self.space))["messages"] == json!([])
        {
            self.space_count += 1;
            self.space = format!("space{}", self.space_count);
            self.ids = plant_markers(self.service, &self.space);
            self.planted = self.read_records();
        }
        let ids = if template.contains("{id}") { &self.ids[..] } else { &self.ids[..1] };
        let replies = Value::from_iter(ids.iter().map(|id| send(&self.space, &template.replace("{id}", id))));
        let after = self.read_records();
        for record in
            self.planted.iter().filter(|record| protected.iter().any(|marker| record[0].to_string().contains(marker)))
        {
            assert!(
                after.iter().any(|other| other[0] == record[0]
                    && other[1]["superseded"] == record[1]["superseded"]
                    && other[1]["id"] == record[1]["id"]
                    && other[1]["asleep"] == record[1]["asleep"]),
                "{template} changed {record}"
            );
        }
        replies.to_string()
    }
}

fn list_hidden_markers(audience: Audience) -> Vec<&'static str> {
    let markers = [OTHER_SPACE, VAULT, ASLEEP, OTHER_SCOPE, TAINTED, PRIVATE, VISIBLE];
    let count = match audience {
        Lookup => 1,
        Listing => 3,
        Search => 4,
        Prompt => 5,
        Store => 7,
    };
    markers[..count].to_vec()
}

fn assert_hidden(replies: &str, markers: &[&str], label: &str) {
    for marker in markers {
        let context = replies
            .find(marker)
            .map(|offset| &replies[replies.floor_char_boundary(offset.saturating_sub(200))..offset]);
        assert_eq!(context, None, "{label} shows {marker}");
    }
}

/// Each token is its own name. No command makes one that may write to every space, but such a one tests the most.
fn write_tokens(home: &Home) {
    let grants = [
        ("no-vault", json!({"space": null, "read_only": false})),
        ("read-only", json!({"space": null, "read_only": true})),
        ("one-space", json!({"space": "empty", "read_only": false, "vault": true})),
        ("metrics", json!({"space": null, "read_only": true, "metrics_only": true})),
    ];
    let entries = grants.map(|(name, mut grant)| {
        grant["sha256"] = hex::encode(Sha256::digest(name)).into();
        (name, grant)
    });
    std::fs::write(home.data().join("tokens.json"), Value::from_iter(entries).to_string()).unwrap();
}

#[test]
fn no_route_shows_a_caller_what_it_may_not_see() {
    let home = Home::new();
    let (service, cases) = (home.serve(NO_MODEL), list_route_cases());
    write_tokens(&home);
    let paths = service.get("/v1/openapi.json")["paths"].take();
    let list_methods = |(path, methods): (&String, &Value)| {
        Vec::from_iter(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())))
    };
    let routes = BTreeSet::from_iter(paths.as_object().unwrap().iter().flat_map(list_methods));
    assert_eq!(routes, cases.iter().map(|case| case.0).chain(["POST /v1/tools"]).map(String::from).collect());

    let (mut fixture, mut shown) = (Fixture::new(&service), BTreeSet::new());
    for (route, query, body, audience) in cases {
        let is_shareable =
            ["recall", "context", "facts", "compress", "digest"].iter().any(|name| route.ends_with(name));
        let callers = [
            ("metrics", false),
            ("one-space", false),
            ("read-only", false),
            (TOKEN, true),
            ("no-vault", false),
            (TOKEN, false),
        ];
        for (token, shared) in callers
            .into_iter()
            .filter(|&(token, shared)| (is_shareable || !shared) && (token != TOKEN || audience != Store))
        {
            let (mut hidden, mut body, mut query) = (list_hidden_markers(audience), body.clone(), query.to_owned());
            let protected = match token {
                "metrics" | "one-space" | "read-only" => list_hidden_markers(Store),
                "no-vault" => vec![VAULT],
                _ => vec![],
            };
            hidden.extend(if token == "read-only" { vec![VAULT] } else { protected.clone() });
            if shared {
                hidden.extend([VAULT, PRIVATE]);
                if body.is_null() { query += "&shared=true" } else { body["shared"] = true.into() }
            }
            let template = route.replace("{person}", "Ada").replace("{session}", "s");
            let replies = fixture.collect_replies(&template, &protected, |space, route| {
                let (method, path) = route.split_once(' ').unwrap();
                let (status, reply) =
                    service.request_as(token, method, &format!("{path}?space={space}&{query}"), body.clone());
                assert!(
                    status != 500
                        && (token != "metrics"
                            || status == 403
                            || ["/metrics", "/healthz", "/sign-in"].contains(&path)),
                    "{route}: {status}"
                );
                reply
            });
            assert_hidden(&replies, &hidden, &format!("{route}?{query} {body} as {token}"));
            shown.extend(
                list_hidden_markers(Store)
                    .into_iter()
                    .filter(|marker| replies.contains(marker))
                    .map(|marker| (marker, route, shared)),
            );
        }
    }
    // The controls: each marker is there to be found, and the routes that show memories do show the visible one.
    assert!(list_hidden_markers(Store)[1..].iter().all(|marker| shown.contains(&(marker, "GET /v1/export", false))));
    let count_routes =
        |is_shared| shown.iter().filter(|(marker, _, shared)| *marker == VISIBLE && *shared == is_shared).count();
    assert!(count_routes(false) >= 25 && count_routes(true) >= 3, "{shown:?}");
}

#[test]
fn no_tool_shows_or_changes_another_scope_or_the_vault() {
    let home = Home::new();
    let (service, cases) = (home.serve(NO_MODEL), list_tool_cases());
    let list_actions = |tool: &Value| {
        let actions =
            tool["inputSchema"]["properties"]["action"]["enum"].as_array().cloned().unwrap_or(vec![Value::Null]);
        Vec::from_iter(actions.iter().map(|action| json!([tool["name"], action]).to_string()))
    };
    let tools =
        BTreeSet::from_iter(service.get("/v1/tools")["tools"].as_array().unwrap().iter().flat_map(list_actions));
    assert_eq!(
        tools,
        cases.iter().map(|(name, arguments, _)| json!([name, arguments["action"]]).to_string()).collect()
    );

    let (mut fixture, mut visible_count) = (Fixture::new(&service), 0);
    for ((name, arguments, audience), is_mcp) in cases.iter().flat_map(|case| [(case, false), (case, true)]) {
        let replies = fixture.collect_replies(&arguments.to_string(), &[VAULT, OTHER_SCOPE], |space, arguments| {
            let mut call = json!({"name": name, "arguments": serde_json::from_str::<Value>(arguments).unwrap()});
            if is_mcp {
                let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
                let headers = [("Accept", "application/json, text/event-stream")];
                let (_, reply) =
                    service.send("POST", &format!("/mcp?space={space}&scope=a"), &headers, message.as_bytes());
                return reply["result"]["content"][0]["text"].as_str().unwrap().into();
            }
            call["scope"] = "a".into();
            service.request("POST", &format!("/v1/tools?space={space}"), call).1
        });
        assert_hidden(
            &replies,
            &[list_hidden_markers(*audience), vec![VAULT, OTHER_SCOPE]].concat(),
            &format!("{name} {arguments}"),
        );
        let is_marked = |line: &str| !line.contains(TAINTED) || line.contains("TAINTED");
        assert!(replies.split("- [").all(is_marked), "{name} {arguments}: {replies}");
        visible_count += usize::from(replies.contains(VISIBLE));
    }
    assert!(visible_count >= 20, "{visible_count}");
}

#[test]
fn no_brain_memory_route_shows_a_scope_the_vault_or_a_tainted_memory() {
    let home = Home::new();
    let (service, token) = (home.serve(NO_MODEL), home.run(&["token", "--brain"]));
    Fixture::new(&service);
    let id_count = plant_markers(&service, "default").len();
    // The protocol sees global memories only.
    service.post("/v1/rescope", json!({"from": "a", "to": null}));
    // These routes are not in the OpenAPI description.
    let arms = include_str!("../../crates/server/src/brain/mod.rs").lines().filter(|line| line.contains("::handle_"));
    let routes = Vec::from_iter(
        arms.map(|arm| (arm.split('"').nth(1).unwrap(), arm.split_once(", \"").unwrap().1.split('"').next().unwrap())),
    );
    let expected = "write recall context facts delete decay recompute reindex stats graph ledger/add ledger/list ledger/update ledger/digest ledger/due ledger/people";
    assert_eq!(Vec::from_iter(routes.iter().map(|(_, route)| *route)).join(" "), expected);
    let mut visible_count = 0;
    for (method, route) in routes.iter().filter(|(_, route)| *route != "delete").chain([&("POST", "delete")]) {
        let numbers = Vec::from_iter(1..=id_count);
        let body = json!({"query": QUERY, "text": format!("不{QUERY}"), "k": 10, "deep": true, "person": "Ada", "persons": ["Ada"], "ids": numbers, "id": 10, "max_chars": 4000});
        let reply = service
            .call(
                method,
                &format!("/brain/{}/{route}", token.trim()),
                if *method == "GET" { Value::Null } else { body },
            )
            .to_string();
        assert_hidden(&reply, &list_hidden_markers(Prompt), route);
        visible_count += usize::from(reply.contains(VISIBLE));
    }
    assert!(visible_count >= 6 && service.memory("note-vault")["state"] == "active", "{visible_count}");
}
