//! Replays requests against a data directory that version 0.1.0 wrote, and expects the replies of that version.
//!
//! `scripts/record_released.py` made the fixture. A reply may have more fields than the recorded one, and error
//! messages are not recorded. `is_changed_on_purpose` lists what the changelog says is different.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Home, NO_MODEL, Service, fixture, minilm};

const CLOCK: &str = "2026-03-09T14:30:00+08:00";
/// A UUIDv7 starts with its time, so only the ids that were generated at `CLOCK` have this prefix.
const GENERATED_ID_PREFIX: &str = "019cd149-";
const UUID_LENGTH: usize = 36;

/// Values that are random, or depend on the machine or the build. They only have to be present.
const VARIABLE_VALUES: [&str; 5] = [
    // Events are salted. The last `verify` checks that the chain passes through the stored head.
    "/head",
    "/bytes_before",
    "/bytes_after",
    "/settings/port/value",
    "/version",
];

const CHANGED_FIELDS: [&str; 4] = [
    // A turn now holds the link to its sentences, and a pin or an edit makes a sentence the user's own.
    "/copy/excerpt/quotes",
    "/copy/excerpt/own",
    "/zones/self/privacy",
    // The migration and each such link add events. The chain still passes through the stored head.
    "/events",
];
/// Relative for a value above 1, since an `f32` has only seven digits.
const FLOAT_TOLERANCE: f64 = 1e-6;
/// For values that come from embedding a query, since the int8 kernels differ by CPU.
const EMBEDDING_TOLERANCE: f64 = 0.02;
const EMBEDDING_FIELDS: [&str; 6] = ["score", "relevance", "similarity", "sim", "cos", "embedding"];
/// Ranking signals rescale cosines, and their differences with them.
const SIGNAL_TOLERANCE: f64 = 0.1;

#[derive(Deserialize)]
struct Exchange {
    method: String,
    path: String,
    token: String,
    body: Value,
    status: u16,
    reply: Value,
}

#[derive(Default)]
struct Replay {
    has_model: bool,
    /// From each generated id in the recording to the one that this run generated in its place.
    generated_ids: HashMap<String, String>,
    request_label: String,
    mismatches: Vec<String>,
}

impl Replay {
    fn check_exchanges(&mut self, service: &Service, exchanges: &[Exchange]) {
        for (index, exchange) in exchanges.iter().enumerate() {
            let path = self.substitute_ids(&exchange.path);
            let body =
                if exchange.body.is_null() { String::new() } else { self.substitute_ids(&exchange.body.to_string()) };
            self.request_label = format!("line {}, {} {path} {body:.120}", index + 1, exchange.method);
            let authorization = format!("Bearer {}", exchange.token);
            let headers = [("Authorization", authorization.as_str())];
            let (status, reply) = service.send(&exchange.method, &path, &headers, body.as_bytes());
            if is_changed_on_purpose(exchange) {
                assert_eq!(status, exchange.status, "{}", self.request_label);
            } else if status == exchange.status {
                self.compare_values("", &exchange.reply, &normalize_reply(&path, status, reply));
            } else {
                self.add_mismatch("status", &Value::from(exchange.status), &Value::from(format!("{status} {reply}")));
            }
            service.settle();
        }
        let mismatch_count = self.mismatches.len();
        assert!(self.mismatches.is_empty(), "{mismatch_count} mismatches:\n{}", self.mismatches.join("\n"));
    }

    fn compare_values(&mut self, pointer: &str, expected: &Value, actual: &Value) {
        if VARIABLE_VALUES.contains(&pointer) {
            return;
        }
        match (expected, actual) {
            (Value::Object(expected_fields), Value::Object(actual_fields)) => {
                for (name, expected_field) in expected_fields {
                    let field_pointer = format!("{pointer}/{name}");
                    if CHANGED_FIELDS.iter().any(|suffix| field_pointer.ends_with(suffix)) {
                        continue;
                    }
                    match actual_fields.get(name) {
                        Some(actual_field) => self.compare_values(&field_pointer, expected_field, actual_field),
                        None => self.add_mismatch(&field_pointer, expected_field, &Value::from("(no such field)")),
                    }
                }
            }
            (Value::Array(expected_items), Value::Array(actual_items)) => {
                if expected_items.len() != actual_items.len() {
                    let expected_length = Value::from(expected_items.len());
                    let actual_length = Value::from(actual_items.len());
                    return self.add_mismatch(&format!("{pointer} length"), &expected_length, &actual_length);
                }
                for (index, (expected_item, actual_item)) in expected_items.iter().zip(actual_items).enumerate() {
                    let segment = expected_item["name"].as_str().map_or_else(|| index.to_string(), String::from);
                    self.compare_values(&format!("{pointer}/{segment}"), expected_item, actual_item);
                }
            }
            (Value::String(expected_text), Value::String(actual_text)) => {
                self.map_generated_ids(expected_text, actual_text);
                // A model sees a time in `Z` in the configured zone.
                let localized =
                    expected_text.replace("; due 2025-06-03T18:00:00Z)", "; due 2025-06-04T02:00:00+08:00)");
                if self.substitute_ids(&localized) != *actual_text {
                    self.add_mismatch(pointer, expected, actual);
                }
            }
            (Value::Number(expected_number), Value::Number(actual_number)) if expected_number.is_f64() => {
                let (expected_float, actual_float) =
                    (expected_number.as_f64().unwrap(), actual_number.as_f64().unwrap());
                if (expected_float - actual_float).abs() > self.get_tolerance(pointer, expected_float) {
                    self.add_mismatch(pointer, expected, actual);
                }
            }
            _ if expected == actual => {}
            _ => self.add_mismatch(pointer, expected, actual),
        }
    }

    fn get_tolerance(&self, pointer: &str, expected: f64) -> f64 {
        if self.has_model && pointer.contains("/explain/signals/") {
            SIGNAL_TOLERANCE
        } else if self.has_model && pointer.split('/').any(|field| EMBEDDING_FIELDS.contains(&field)) {
            EMBEDDING_TOLERANCE
        } else {
            FLOAT_TOLERANCE * expected.abs().max(1.0)
        }
    }

    /// All ids have the same length, so texts that differ only in ids have them at the same offsets.
    fn map_generated_ids(&mut self, expected: &str, actual: &str) {
        for (offset, _) in expected.match_indices(GENERATED_ID_PREFIX) {
            let range = offset..offset + UUID_LENGTH;
            if let (Some(expected_id), Some(actual_id)) = (expected.get(range.clone()), actual.get(range))
                && actual_id.chars().all(|character| character == '-' || character.is_ascii_hexdigit())
                && !self.generated_ids.values().any(|mapped_id| mapped_id.as_str() == actual_id)
            {
                self.generated_ids.entry(expected_id.to_owned()).or_insert_with(|| actual_id.to_owned());
            }
        }
    }

    fn substitute_ids(&self, recorded_text: &str) -> String {
        let mut text = recorded_text.to_owned();
        if recorded_text.contains(GENERATED_ID_PREFIX) {
            for (recorded_id, actual_id) in &self.generated_ids {
                text = text.replace(recorded_id.as_str(), actual_id);
            }
        }
        text
    }

    fn add_mismatch(&mut self, pointer: &str, expected: &Value, actual: &Value) {
        let (expected, actual) = (expected.to_string(), actual.to_string());
        let label = &self.request_label;
        self.mismatches.push(format!("{label}: {pointer}\n  expected {expected:.600}\n  actual   {actual:.600}"));
    }
}

/// A shared reply leaves out more, and the panel's graph leaves out tainted memories; `visibility` tests both. An audit
/// page is numbered by the chain's length.
fn is_changed_on_purpose(Exchange { path, body, .. }: &Exchange) -> bool {
    body["shared"] == true
        || path.contains("shared=true")
        || (path.starts_with("/brain/") && path.ends_with("/graph"))
        || (path.starts_with("/v1/audit") && !path.contains("id="))
}

/// Gives an export or the OpenAPI description the form that it has in the recording.
fn normalize_reply(path: &str, status: u16, reply: Value) -> Value {
    if status == 200 && path.starts_with("/v1/export") {
        return match reply {
            Value::String(text) => text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect(),
            // An export of one line is also a JSON document.
            memory => Value::Array(vec![memory]),
        };
    }
    if status == 200 && path == "/v1/openapi.json" {
        let mut names = Value::Null;
        for (route, operations) in reply["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                names["operations"][format!("{method} {route}")] = operation["operationId"].clone();
            }
        }
        for schema_name in reply["components"]["schemas"].as_object().unwrap().keys() {
            names["schemas"][schema_name.as_str()] = Value::Bool(true);
        }
        return names;
    }
    reply
}

fn get_fixture_path(name: &str) -> String {
    fixture(&format!("released-0.1.0/{name}"))
}

fn open_gzipped(name: &str) -> GzDecoder<File> {
    GzDecoder::new(File::open(get_fixture_path(name)).unwrap())
}

fn read_exchanges(name: &str) -> Vec<Exchange> {
    BufReader::new(open_gzipped(name)).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

pub fn unpack_data_directory() -> Home {
    let home = Home::new().with("JIYI_TEST_CLOCK", CLOCK);
    std::fs::create_dir_all(home.data()).unwrap();
    for name in ["audit.key", "brain-token", "config.toml", "tokens.json"] {
        std::fs::copy(get_fixture_path(name), home.data().join(name)).unwrap();
    }
    let mut store = File::create(home.data().join("store.redb")).unwrap();
    std::io::copy(&mut open_gzipped("store.redb.gz"), &mut store).unwrap();
    home
}

/// The upgrade step that keeps the vault open to limited tokens.
fn grant_vault(home: Home) -> Home {
    let names = home.json(&["token", "list"]);
    names.as_object().unwrap().keys().for_each(|name| drop(home.run(&["token", "grant-vault", name])));
    home
}

/// Returns the token and the reply of the first recorded request for `path` that `is_match` accepts by its token.
pub fn find_recorded(path: &str, is_match: impl Fn(&str) -> bool) -> (String, Value) {
    let mut exchanges = read_exchanges("without-model.jsonl.gz").into_iter();
    let exchange = exchanges
        .find(|exchange| exchange.path == path && exchange.status == 200 && is_match(&exchange.token))
        .unwrap();
    (exchange.token, exchange.reply)
}

#[test]
fn a_released_store_keeps_its_vectors_and_its_replies() {
    let (home, exchanges) = (grant_vault(unpack_data_directory()), read_exchanges("with-model.jsonl.gz"));
    let service = home.start(&["--model", minilm()]);
    let status = service.wait_for("the model to load", |status| {
        assert_eq!(status["backlog"]["vectors"], 0, "stored vectors are computed again: {status}");
        assert_ne!(status["model"]["state"], "failed", "{status}");
        status["model"]["state"] == "ready" && status["pending"] == 0
    });
    assert_eq!(exchanges[0].path, "/v1/status");
    assert_eq!(status["model"]["fingerprint"], exchanges[0].reply["model"]["fingerprint"]);
    Replay { has_model: true, ..Replay::default() }.check_exchanges(&service, &exchanges);
}

/// No reply depends on the CPU, so this recording also has long rankings, every link and the map's layout.
#[test]
fn a_released_store_keeps_its_replies_without_a_model() {
    let home = grant_vault(unpack_data_directory());
    let service = home.serve(NO_MODEL);
    Replay::default().check_exchanges(&service, &read_exchanges("without-model.jsonl.gz"));
}
