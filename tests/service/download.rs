use serde_json::{Value, json};

use crate::support::hub::{MockHub, Weights};
use crate::support::{Home, Service, tiny};

const BGE: &str = "BAAI/bge-small-zh-v1.5";

fn failure(service: &Service) -> Value {
    service.wait_for("the model to fail", |status| status["model"]["state"] == "failed")["model"].take()
}

#[test]
fn the_default_is_downloaded_from_a_mirror_once_and_the_mirror_gets_no_token() {
    let hub = MockHub::start(Weights::Whole, None);
    let home = hub.home().with("HF_TOKEN", "hf_private");
    let model = home.start(&[]).settle()["model"].take();
    assert!(model["name"] == BGE && model["reason"].is_null());
    assert!(!hub.requests().iter().any(|request| request.contains("hf_private")));
    home.serve("someone/unlisted");

    let requests = hub.requests().len();
    home.serve("someone/unlisted");
    assert_eq!(home.serve("bge-small-zh-v1.5").status()["model"]["name"], BGE);
    assert_eq!(hub.requests().len(), requests);
}

#[test]
fn a_refused_default_falls_back_and_says_so_and_the_store_keeps_that_model() {
    for status in [403, 404] {
        let hub = MockHub::start(Weights::Whole, Some(("bge", status)));
        let home = hub.home();
        let service = home.start(&[]);
        let model = service.settle()["model"].take();
        assert!(model["name"].as_str().unwrap().contains("MiniLM"));
        assert!(model["reason"].as_str().unwrap().contains(BGE) && service.log().contains(BGE));
        service.kill();
        hub.behaviour.lock().unwrap().refuse = None;
        assert_eq!(home.start(&[]).settle()["model"]["name"], model["name"]);
    }
}

#[test]
fn a_named_model_never_falls_back_and_neither_does_the_default_on_an_outage() {
    for (arguments, status) in [(&["--model", BGE][..], 403), (&[], 503)] {
        let hub = MockHub::start(Weights::Whole, Some(("bge", status)));
        let home = hub.home();
        let model = failure(&home.start(arguments));
        assert!(model["name"] == BGE && model["reason"].as_str().unwrap().contains(&status.to_string()), "{model}");
        assert!(!hub.requests().iter().any(|request| request.contains("MiniLM")));
    }
}

#[test]
fn while_a_download_stalls_keywords_answer_and_vectors_are_filled_in_later() {
    let hub = MockHub::start(Weights::Stall, None);
    let home = hub.home().with("JIYI_DOWNLOAD_STALL_SECONDS", 1);
    let service = home.start(&[]);
    service.remember("周五前把发票寄给财务");
    service.wait_for("progress", |status| {
        status["model"]["download"]["file"] == "model.safetensors"
            && status["model"]["download"]["done"].as_u64() > Some(0)
    });
    let recall = service.recall(json!({"query": "发票"}));
    assert!(recall["hits"][0]["text"] == "周五前把发票寄给财务" && recall["semantic"] == false);
    assert!(failure(&service)["reason"].as_str().unwrap().contains("stalled for 1s"));
    assert_eq!(service.status()["pending"], 1);

    hub.behaviour.lock().unwrap().weights = Weights::Whole;
    service.wait_for("recovery", |status| status["model"]["state"] == "ready" && status["pending"] == 0);
    assert_eq!(service.recall(json!({"query": "发票"}))["semantic"], true);
}

#[test]
fn a_file_that_arrives_cut_or_corrupt_is_never_loaded() {
    let fingerprint = |home: Home, model| home.serve(model).status()["model"]["fingerprint"].take();
    let expected = fingerprint(Home::new(), tiny());
    for fault in [Weights::CutOnce, Weights::CorruptOnce] {
        let hub = MockHub::start(fault, None);
        assert_eq!(fingerprint(hub.home(), "someone/unlisted"), expected);
        assert!(hub.behaviour.lock().unwrap().weights == Weights::Whole);
        assert_eq!(hub.requests().iter().any(|request| request.contains("range: ")), fault == Weights::CutOnce);
    }
}

#[test]
fn offline_means_no_request() {
    let hub = MockHub::start(Weights::Whole, None);
    let home = hub.home().with("HF_HUB_OFFLINE", 1);
    assert!(failure(&home.start(&[]))["reason"].as_str().unwrap().contains("HF_HUB_OFFLINE"));
    assert!(hub.requests().is_empty());
}
