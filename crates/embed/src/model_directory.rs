//! Reads the configuration files in a model directory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_transformers::models::bert::Config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::catalogue;
use crate::error::{Error, Result};
use crate::pooling::Pooling;

pub const CONFIG: &str = "config.json";
/// In order of preference.
pub const WEIGHT_FILES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];
pub const VOCABULARY_FILES: [&str; 2] = ["tokenizer.json", "vocab.txt"];
pub const OPTIONAL_FILES: [&str; 5] = [MODULES, POOLING, SENTENCE_CONFIG, PROMPTS, TOKENIZER_CONFIG];

const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";

pub struct ModelDirectory {
    pub weights: PathBuf,
    pub vocabulary: PathBuf,
    pub config: Config,
    pub encoding_config: EncodingConfig,
}

/// The settings, besides the weights and the vocabulary, that determine a text's vector.
/// The names and the order of the fields are part of the model fingerprint.
#[derive(Clone, Serialize)]
pub struct EncodingConfig {
    pub pooling: Pooling,
    /// Maximum sequence length in tokens, including special tokens.
    pub window: usize,
    pub lower_case: bool,
    pub query_prefix: String,
    pub passage_prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TextConfig {
    max_seq_length: Option<usize>,
    do_lower_case: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompts {
    prompts: HashMap<String, String>,
}

impl ModelDirectory {
    /// The files in `directory` take precedence over the catalogue entry for `name`.
    pub fn read(directory: &Path, name: &str) -> Result<Self> {
        let catalogue_entry = catalogue::find(name);
        let config = read_config(directory)?;
        reject_unsupported_modules(directory)?;
        let vocabulary = find_first_file(directory, &VOCABULARY_FILES)?;
        let sentence_config: TextConfig = read_json(directory, SENTENCE_CONFIG)?.unwrap_or_default();
        let tokenizer_config: TextConfig = read_json(directory, TOKENIZER_CONFIG)?.unwrap_or_default();
        let Prompts { prompts } = read_json(directory, PROMPTS)?.unwrap_or_default();
        let resolve_prefix = |keys: &[&str], fallback: Option<&String>| {
            let configured = keys.iter().filter_map(|key| prompts.get(*key)).find(|prompt| !prompt.is_empty());
            configured.or(fallback).cloned().unwrap_or_default()
        };
        // A tokenizer.json includes its normalizer; a vocab.txt is uncased unless `do_lower_case` is false.
        let is_uncased_vocabulary = vocabulary.ends_with("vocab.txt") && tokenizer_config.do_lower_case != Some(false);
        let window = sentence_config.max_seq_length.or(catalogue_entry.map(|entry| entry.window)).unwrap_or(usize::MAX);
        let encoding_config = EncodingConfig {
            pooling: read_pooling(directory)?.or(catalogue_entry.map(|entry| entry.pooling)).unwrap_or(Pooling::Mean),
            window: window.min(config.max_position_embeddings),
            lower_case: sentence_config.do_lower_case == Some(true) || is_uncased_vocabulary,
            query_prefix: resolve_prefix(&["query"], catalogue_entry.and_then(|entry| entry.query_prefix.as_ref())),
            passage_prefix: resolve_prefix(
                &["passage", "document"],
                catalogue_entry.and_then(|entry| entry.passage_prefix.as_ref()),
            ),
        };
        Ok(Self { weights: find_first_file(directory, &WEIGHT_FILES)?, vocabulary, config, encoding_config })
    }
}

fn find_first_file(directory: &Path, names: &[&str]) -> Result<PathBuf> {
    let found = names.iter().map(|name| directory.join(name)).find(|path| path.is_file());
    found.ok_or_else(|| Error::Unsupported(format!("{} has no {}", directory.display(), names.join(" or "))))
}

fn read_json<T: DeserializeOwned>(directory: &Path, name: &str) -> Result<Option<T>> {
    let path = directory.join(name);
    if !path.exists() {
        return Ok(None);
    }
    let text = std::fs::read_to_string(&path).map_err(|error| Error::file(&path, error))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| Error::file(&path, error))
}

fn read_config(directory: &Path) -> Result<Config> {
    let missing_error = || Error::Unsupported(format!("{} has no {CONFIG}", directory.display()));
    let mut fields: Map<String, Value> = read_json(directory, CONFIG)?.ok_or_else(missing_error)?;
    if let Some(kind) = fields.get("model_type").filter(|kind| *kind != "bert") {
        return Err(Error::Unsupported(format!("model_type is {kind}, but only BERT models are supported")));
    }
    // candle requires fields that older configurations leave to the defaults of transformers.
    let defaults = [
        ("layer_norm_eps", json!(1e-12)),
        ("pad_token_id", json!(0)),
        ("hidden_dropout_prob", json!(0.1)),
        ("initializer_range", json!(0.02)),
    ];
    for (name, value) in defaults {
        fields.entry(name).or_insert(value);
    }
    fields.insert("model_type".into(), json!("bert"));
    serde_json::from_value(fields.into()).map_err(|error| Error::Unsupported(format!("{CONFIG}: {error}")))
}

fn read_pooling(directory: &Path) -> Result<Option<Pooling>> {
    let Some(fields) = read_json::<Map<String, Value>>(directory, POOLING)? else { return Ok(None) };
    let enabled_modes =
        fields.iter().filter(|(_, enabled)| **enabled == true).filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let modes: Vec<&str> = enabled_modes.chain(fields.get("pooling_mode").and_then(Value::as_str)).collect();
    match modes[..] {
        ["cls_token" | "cls"] => Ok(Some(Pooling::Cls)),
        ["mean_tokens" | "mean"] => Ok(Some(Pooling::Mean)),
        _ => Err(Error::Unsupported(format!(
            "the pooling modes are {modes:?}, but only CLS and mean pooling are supported"
        ))),
    }
}

/// Skipping a layer such as `Dense` would silently produce incorrect vectors.
fn reject_unsupported_modules(directory: &Path) -> Result<()> {
    let modules: Vec<Value> = read_json(directory, MODULES)?.unwrap_or_default();
    let mut kinds = modules.iter().filter_map(|module| module["type"].as_str()?.rsplit('.').next());
    match kinds.find(|kind| !["Transformer", "Pooling", "Normalize"].contains(kind)) {
        Some(kind) => Err(Error::Unsupported(format!("{MODULES} lists the unsupported module {kind}"))),
        None => Ok(()),
    }
}
