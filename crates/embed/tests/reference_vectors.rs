//! Both encoders against vectors that sentence-transformers and transformers produced
//! (`scripts/make_reference_vectors.py`).

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiyi_embed::{Embedder, Hub, JobPriority, LoadOptions, Precision, Role, Source};
use jiyi_math::dot;
use serde::Deserialize;

#[derive(Deserialize)]
struct Reference {
    model: String,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    text: String,
    role: Option<String>,
    vector: Vec<f32>,
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn reference(name: &str) -> Reference {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

fn try_load(source: &Source, precision: Option<Precision>) -> jiyi_embed::Result<Embedder> {
    let options = LoadOptions { hub: Hub::from_env(Duration::from_secs(120)), threads: 2, precision, remembered: None };
    jiyi_embed::load(Some(source), &options, &|_| ())
}

fn embed(embedder: &Embedder, texts: &[&str], role: Role) -> Vec<Vec<f32>> {
    embedder
        .embed(texts, role, JobPriority::Bulk)
        .unwrap()
        .into_iter()
        .map(|embedding| embedding.into_pooled())
        .collect()
}

fn check(source: &Source, reference: &Reference, min_int8_mean: f32) {
    for (precision, min_mean) in [(Precision::F32, 0.9999), (Precision::Int8, min_int8_mean)] {
        let embedder = try_load(source, Some(precision)).unwrap();
        let texts: Vec<&str> = reference.cases.iter().map(|case| &*case.text).collect();
        let mut cosines = Vec::new();
        for (case, in_batch) in reference.cases.iter().zip(embed(&embedder, &texts, Role::Plain)) {
            assert!(dot(&embed(&embedder, &[&case.text], Role::Plain)[0], &in_batch) > 0.99999, "{}", case.text);
            let role = match case.role.as_deref() {
                Some("query") => Role::Query,
                _ => Role::Passage,
            };
            cosines.push(dot(&embed(&embedder, &[&case.text], role)[0], &case.vector));
        }
        let mean = cosines.iter().sum::<f32>() / cosines.len() as f32;
        println!("{source} {precision:?}: mean cosine {mean}, self-check {}", embedder.profile().agreement);
        assert!(mean >= min_mean, "{source} {precision:?}: {cosines:?}");
        assert!(cosines.iter().all(|cosine| 1.0 - cosine < 4.0 * (1.0 - min_mean)), "{source}: {cosines:?}");
    }
}

fn check_hub_model(fixture: &str, min_int8_mean: f32) {
    let reference = reference(fixture);
    check(&reference.model.parse().unwrap(), &reference, min_int8_mean);
}

#[test]
fn minilm_with_mean_pooling() {
    check_hub_model("minilm.json", 0.995);
}

#[test]
fn multilingual_bert_with_cls_pooling() {
    check_hub_model("mbert_cls.json", 0.995);
}

#[test]
fn e5_with_its_prefixes() {
    check_hub_model("e5.json", 0.995);
}

#[test]
fn both_file_formats_and_a_vocabulary_without_capitals() {
    for directory in ["tiny-safetensors", "tiny-pytorch"] {
        check(&Source::Folder(fixture(directory)), &reference("tiny.json"), 0.995);
    }
}

#[test]
fn capitals_that_the_vocabulary_lacks_are_folded_not_lost() {
    let embedder = try_load(&Source::Folder(fixture("tiny-safetensors")), None).unwrap();
    let vectors = embed(&embedder, &["REDIS", "redis", "KAFKA"], Role::Plain);
    assert_eq!(vectors[0], vectors[1]);
    assert_ne!(vectors[0], vectors[2]);
}

#[test]
fn a_long_text_is_covered_to_its_end_and_control_tokens_are_text() {
    let embedder = try_load(&Source::Folder(fixture("tiny-safetensors")), None).unwrap();
    let texts = ["a b c. ".repeat(100) + "x", "a b c. ".repeat(100) + "y", "[SEP]".into()];
    let [x, y, control] = embedder.embed(&texts, Role::Passage, JobPriority::Interactive).unwrap().try_into().unwrap();
    assert!(x.chunks.len() > 5 && x.chunks[0] == y.chunks[0] && x.chunks.last() != y.chunks.last());
    assert!(control.tokens() > 3);
}

#[test]
fn unsupported_model_directory_is_rejected_with_the_cause() {
    let cases = [
        ("config.json", r#"{"model_type": "xlm-roberta"}"#, "only BERT"),
        ("1_Pooling/config.json", r#"{"pooling_mode_max_tokens": true}"#, "max_tokens"),
        ("modules.json", r#"[{"type": "sentence_transformers.models.Dense"}]"#, "Dense"),
        ("model.safetensors", "cut short", "model.safetensors is unreadable or damaged"),
    ];
    for (file, content, cause) in cases {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("1_Pooling")).unwrap();
        for name in ["config.json", "tokenizer.json", "model.safetensors"] {
            std::fs::copy(fixture("tiny-safetensors").join(name), directory.path().join(name)).unwrap();
        }
        std::fs::write(directory.path().join(file), content).unwrap();
        let error = try_load(&Source::Folder(directory.path().into()), None).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
