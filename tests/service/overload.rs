//! Bounds on replies and on work. `scripts/fault_overload.py` runs the cases that need a cap on memory.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Home, NO_MODEL, Service, TOKEN, minilm, wait_until};

fn open_request(service: &Service, method_and_path: &str, content_length: usize, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&service.address).unwrap();
    let headers =
        format!("Host: {}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json", service.address);
    write!(stream, "{method_and_path} HTTP/1.1\r\n{headers}\r\nContent-Length: {content_length}\r\n\r\n{body}")
        .unwrap();
    stream
}

fn load_large_memories(service: &Service) {
    let create_memory =
        |index: usize| json!({"text": format!("large {index}"), "meta": {"padding": "x ".repeat(32_000)}});
    (0..3).for_each(|batch| service.load((batch * 100..batch * 100 + 100).map(create_memory)));
}

#[test]
fn a_page_ends_at_a_number_of_bytes_and_a_batch_with_too_large_a_reply_is_refused() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    load_large_memories(&service);
    let first = service.get("/v1/memories?limit=1000");
    let second = service.get(&format!("/v1/memories?limit=1000&cursor={}", first["next"].as_str().unwrap()));
    let counts = [&first, &second].map(|page| page["memories"].as_array().unwrap().len());
    assert!(counts[0] < 270 && counts[0] + counts[1] == 300 && second["next"].is_null(), "{counts:?}");
    let repeats = json!({"memories": vec![json!({"text": "large 0", "pinned": true}); 1_000]});
    assert!(
        service.refusal(400, "POST", "/v1/memories/batch", repeats).contains("32 MB") && service.facts("").is_empty()
    );
}

#[test]
fn stalled_exports_and_uploads_are_limited_and_leave_room_for_small_requests() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    load_large_memories(&service);
    let exports = Vec::from_iter((0..16).map(|_| open_request(&service, "GET /v1/export", 0, "")));
    exports.iter().for_each(|export| assert_eq!(export.peek(&mut [0]).unwrap(), 1));
    assert_eq!(service.fetch("/v1/export", TOKEN).status(), 503);
    let upload = open_request(&service, "POST /v1/memories", 16 << 20, "{");
    let send_large_body = || {
        service.send("POST", "/v1/memories", &[], format!("{{\"text\": \"padded\"}}{}", " ".repeat(8 << 20)).as_bytes())
    };
    let refusal = wait_until("the budget to fill", || Some(send_large_body()).filter(|(status, _)| *status == 503));
    assert_eq!(refusal.1["error"]["code"], "overloaded");
    service.remember("a small write");
    drop((exports, upload));
    wait_until("the requests to end", || {
        (send_large_body().0 == 200 && service.fetch("/v1/export", TOKEN).status() == 200).then_some(())
    });
}

#[test]
fn stop_is_answered_during_an_overload() {
    let home = Home::new();
    let service = home.serve(NO_MODEL);
    let requests = Vec::from_iter((0..140).map(|_| open_request(&service, "POST /v1/memories", 15, "{")));
    wait_until("the overload", || (service.fetch("/v1/stats", TOKEN).status() == 503).then_some(()));
    assert_eq!(service.post("/v1/stop", Value::Null)["memories"], 0);
    drop(requests);
}

/// The request would take minutes, so the waits below would time out if it held the encoder or went on.
#[cfg(target_os = "linux")]
#[test]
fn a_large_embedding_request_shares_the_encoder_and_ends_with_its_client() {
    let home = Home::new();
    let service = home.serve(minilm());
    let body = json!({"input": vec!["a long text about nothing in particular. ".repeat(100); 2_048]}).to_string();
    let request = open_request(&service, "POST /v1/embeddings", body.len(), &body);
    let read_cpu_ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", service.pid())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    let ticks_at_start = read_cpu_ticks();
    wait_until("the request to run", || (read_cpu_ticks() > ticks_at_start + 100).then_some(()));
    service.remember("a memory that needs a vector");
    service.settle();
    request.set_nonblocking(true).unwrap();
    assert!(request.peek(&mut [0]).is_err(), "the request has ended already");
    drop(request);
    let ticks_at_disconnect = read_cpu_ticks();
    wait_until("the work to end", || {
        let ticks = read_cpu_ticks();
        std::thread::sleep(std::time::Duration::from_secs(1));
        (read_cpu_ticks() == ticks).then_some(())
    });
    assert!(read_cpu_ticks() < ticks_at_disconnect + 1_500);
}
