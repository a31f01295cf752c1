use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Home, e5};

fn floats(value: &Value) -> Vec<f32> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn embeddings_have_openais_shape_and_get_no_prefix() {
    let reference: Value = serde_json::from_str(include_str!("../../crates/embed/tests/fixtures/e5.json")).unwrap();
    let case = reference["cases"].as_array().unwrap().iter().find(|case| case["role"] == "query").unwrap();
    let home = Home::new();
    let service = home.serve(e5());
    let input = [format!("query: {}", case["text"].as_str().unwrap()), "word ".repeat(2000)];
    let reply = service.call("POST", "/v1/embeddings", json!({"input": input, "model": "text-embedding-3-small"}));
    assert!(reply["object"] == "list" && reply["model"] == e5() && reply["data"][1]["index"] == 1);
    assert!(reply["usage"]["prompt_tokens"].as_u64() > Some(2000));
    let [short, long] = [0, 1].map(|at| floats(&reply["data"][at]["embedding"]));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    assert!(dot(&short, &floats(&case["vector"])) > 0.997 && (dot(&long, &long) - 1.0).abs() < 1e-4);

    let packed = service.call("POST", "/v1/embeddings", json!({"input": input[0], "encoding_format": "base64"}));
    let bytes = BASE64_STANDARD.decode(packed["data"][0]["embedding"].as_str().unwrap()).unwrap();
    assert_eq!(bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect::<Vec<_>>(), short);
}
