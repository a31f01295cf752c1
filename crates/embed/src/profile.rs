//! Measured on a model's first load: its fingerprint, its int8 accuracy and its similarity baseline.

use std::fs::File;
use std::path::Path;

use jiyi_math::{dot, mean, normalize, subtract};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::hub;
use crate::model_directory::ModelDirectory;
use crate::precision::Precision;
use crate::reference::ReferenceBert;
use crate::role::Role;
use crate::tokenize::{CHUNKING_VERSION, Tokenizer};
use crate::tuned::TunedBert;
use crate::tuned::linear::kernel_name;

/// Mutually unrelated sentences, the same number in each language.
const PROBES: [&str; 2] = [include_str!("probes-zh.txt"), include_str!("probes-en.txt")];
/// One probe in this many also runs through the slow reference encoder.
const REFERENCE_STRIDE: usize = 6;
const MIN_AGREEMENT: f32 = 0.99;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// Changes with the files, the CPU's kernel or our version, and costs nothing to compute.
    pub(crate) stamp: String,
    /// Vectors are comparable exactly when their models' fingerprints are equal.
    pub fingerprint: String,
    /// Mean cosine between the int8 encoder's vectors and the f32 reference's.
    pub agreement: f32,
    #[serde(rename = "background")]
    pub baseline: SimilarityBaseline,
}

/// The model's similarity distribution for unrelated texts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SimilarityBaseline {
    /// The mean of their vectors, for each language: a model may keep languages far apart.
    centres: Vec<Vec<f32>>,
    /// The standard deviation of their cosines, taken about their language's centre.
    pub spread: f32,
}

impl Profile {
    pub(crate) fn measure(
        stamp: String,
        fingerprint: String,
        tokenizer: &Tokenizer,
        reference: &ReferenceBert,
        tuned: &TunedBert,
    ) -> Result<Self> {
        let probes: Vec<_> =
            PROBES.concat().lines().map(|text| tokenizer.chunks(text, Role::Passage)).collect::<Result<_>>()?;
        let probes: Vec<&[u32]> = probes.iter().map(|chunks| &chunks[0][..]).collect();
        let checked: Vec<&[u32]> = probes.iter().copied().step_by(REFERENCE_STRIDE).collect();
        let (fast, exact) = (tuned.encode(&probes, &|| ())?, reference.encode(&checked)?);
        let cosines = fast.iter().step_by(REFERENCE_STRIDE).zip(&exact).map(|(fast, exact)| dot(fast, exact));
        // `max` turns a NaN into disagreement.
        let agreement = (cosines.sum::<f32>() / checked.len() as f32).max(0.0);
        let trusted = if agreement >= MIN_AGREEMENT { fast } else { reference.encode(&probes)? };
        if !trusted.iter().flatten().all(|value| value.is_finite()) {
            return Err(Error::Unsupported("the weights produce non-finite vectors".into()));
        }
        Ok(Self { stamp, fingerprint, agreement, baseline: SimilarityBaseline::from_vectors(&trusted) })
    }

    pub(crate) fn precision(&self) -> Precision {
        if self.agreement >= MIN_AGREEMENT { Precision::Int8 } else { Precision::F32 }
    }
}

impl SimilarityBaseline {
    fn from_vectors(vectors: &[Vec<f32>]) -> Self {
        let (mut centres, mut squares) = (Vec::new(), Vec::new());
        for language in vectors.chunks(vectors.len() / PROBES.len()) {
            let centre = mean(language.iter());
            let centred: Vec<_> = language.iter().map(|vector| normalize(subtract(vector, &centre))).collect();
            let pairs = centred.iter().enumerate().flat_map(|(at, a)| centred[..at].iter().map(move |b| dot(a, b)));
            squares.extend(pairs.map(|cosine| cosine * cosine));
            centres.push(centre);
        }
        Self { centres, spread: (squares.iter().sum::<f32>() / squares.len() as f32).sqrt() }
    }

    pub fn centre(&self) -> Vec<f32> {
        mean(self.centres.iter())
    }

    /// The cosine that a unit vector can expect with an unrelated text of its own language.
    pub fn usual_cosine(&self, vector: &[f32]) -> f32 {
        self.centres.iter().map(|centre| dot(centre, vector)).fold(f32::MIN, f32::max)
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.centres[0].len()
    }
}

pub fn compute_stamp(directory: &ModelDirectory) -> Result<String> {
    let mut stamp = format!("{} {} {}", env!("CARGO_PKG_VERSION"), kernel_name(), serialize_settings(directory));
    for path in [&directory.weights, &directory.vocabulary] {
        let metadata = path.metadata().map_err(|error| Error::file(path, error))?;
        stamp += &format!(" {path:?} {} {:?}", metadata.len(), metadata.modified().ok());
    }
    Ok(hex::encode(Sha256::digest(stamp)))
}

/// Hashes the weights and the vocabulary, and verifies downloaded files against the hub's SHA-256.
pub fn compute_fingerprint(directory: &ModelDirectory) -> Result<String> {
    let parts = [
        compute_verified_sha256(&directory.weights)?,
        compute_verified_sha256(&directory.vocabulary)?,
        serialize_settings(directory),
    ];
    Ok(hex::encode(&Sha256::digest(parts.join(" "))[..12]))
}

fn serialize_settings(directory: &ModelDirectory) -> String {
    let config = &directory.config;
    let shape = (config.num_hidden_layers, config.num_attention_heads, format!("{:?}", config.hidden_act));
    serde_json::json!([CHUNKING_VERSION, directory.encoding_config, shape]).to_string()
}

fn compute_verified_sha256(path: &Path) -> Result<String> {
    let mut hasher = digest_io::IoWrapper(Sha256::new());
    let read = File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    read.map_err(|error| Error::file(path, error))?;
    let actual_sha256 = hex::encode(hasher.0.finalize());
    match hub::read_expected_sha256(path) {
        Some(expected_sha256) if expected_sha256 != actual_sha256 => {
            Err(Error::file(path, format!("SHA-256 mismatch: expected {expected_sha256}, got {actual_sha256}")))
        }
        _ => Ok(actual_sha256),
    }
}
