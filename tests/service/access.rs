use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, TOKEN, files_under, numbered, tiny};

#[test]
fn only_the_owner_at_this_address_gets_in() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    assert!(service.address.starts_with("127.0.0.1:"));
    let refusals = [
        (("Authorization", ""), 401),
        (("Authorization", "Bearer wrong"), 401),
        (("Origin", "http://pages.example"), 403),
        (("Origin", "http://localhost:1"), 403),
        (("Origin", "null"), 403),
        (("Host", "pages.example"), 403),
        (("Host", "localhost.pages.example"), 403),
    ];
    for (header, refusal) in refusals {
        assert_eq!(service.send("POST", "/v1/memories", &[header], br#"{"text": "planted"}"#).0, refusal, "{header:?}");
    }
    assert_eq!(
        service.send("POST", "/v1/memories", &[("Content-Type", "text/plain")], br#"{"text": "planted"}"#).0,
        415
    );
    let own = format!("http://{}", service.address);
    assert_eq!(service.send("GET", "/v1/status", &[("Origin", &own)], b"").1["memories"], 0);
    assert_eq!(
        service.send("GET", "/healthz", &[("Authorization", ""), ("Host", "localhost:1")], b""),
        (200, json!({"status": "ok"}))
    );
}

#[test]
fn every_schema_that_the_description_names_is_in_it() {
    fn references<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
        found.extend(value["$ref"].as_str());
        value
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain(value.as_array().into_iter().flatten())
            .for_each(|inner| references(inner, found));
    }
    let description = Home::new().serve(NO_MODEL).get("/v1/openapi.json");
    let mut found = Vec::new();
    references(&description, &mut found);
    assert!(found.len() > 20);
    found.iter().for_each(|reference| assert!(description.pointer(&reference[1..]).is_some(), "{reference}"));
}

#[test]
fn the_token_is_made_once_and_opens_the_api() {
    let home = Home::new();
    let token = home.run(&["token"]);
    let service = home.spawn(&mut home.command(&["serve", "--port", "0", "--model", "none"]));
    assert_eq!(home.run(&["token"]), token);
    assert_eq!(
        service.send("GET", "/v1/status", &[("Authorization", &format!("Bearer {}", token.trim()))], b"").0,
        200
    );
    assert!(token.len() > 32 && !service.log().contains(token.trim()));
    service.kill();
    let _service = home.serve(NO_MODEL);
    assert!(home.fail(&["token"], 1).contains("JIYI_TOKEN"));
    assert!(
        files_under(&home.data())
            .iter()
            .all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(TOKEN))
    );
}

#[cfg(unix)]
#[test]
fn data_is_private_even_in_a_folder_that_was_open_to_all() {
    use std::os::unix::fs::PermissionsExt;
    let is_private = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
    let fresh = Home::new();
    fresh.run(&["remember", "note"]);
    assert!(is_private(&fresh.data()));

    let home = Home::new().with("JIYI_GRAPH_THRESHOLD", 1);
    std::fs::create_dir(home.data()).unwrap();
    home.run(&["token"]);
    let service = home.serve(tiny());
    service.load(numbered(300));
    crate::support::wait_until("a saved graph", || {
        files_under(&home.data()).iter().any(|file| file.starts_with(home.data().join("jiyi-derived"))).then_some(())
    });
    assert!(std::fs::read_dir(home.data()).unwrap().all(|entry| is_private(&entry.unwrap().path())));
}
