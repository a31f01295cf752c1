//! From a model's name to a checked, running [`Embedder`].

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::catalogue;
use crate::embedder::{Embedder, Encoder};
use crate::error::{Error, Result};
use crate::hub::{Hub, Progress, Report};
use crate::model_directory::ModelDirectory;
use crate::precision::Precision;
use crate::profile::{self, Profile};
use crate::reference::ReferenceBert;
use crate::thread_pools::PriorityThreadPools;
use crate::tokenize::Tokenizer;
use crate::tuned::TunedBert;

/// A model as a user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Hub(String),
    Folder(PathBuf),
}

#[derive(Clone)]
pub struct LoadOptions {
    pub hub: Hub,
    pub threads: usize,
    /// Overrides the choice that the first-load check makes.
    pub precision: Option<Precision>,
    /// What an earlier load found. It is used only if the files are unchanged since.
    pub remembered: Option<Profile>,
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if Path::new(text).is_dir() {
            return std::fs::canonicalize(text).map(Self::Folder).map_err(|error| Error::file(Path::new(text), error));
        }
        let is_name = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => Some(Self::Hub(text.into())),
            Some(_) => None,
            None => catalogue::find(text).map(|entry| Self::Hub(entry.name.clone())),
        }
        .ok_or_else(|| Error::UnknownModel(text.into()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub(name) => name.fmt(out),
            Self::Folder(path) => path.display().fmt(out),
        }
    }
}

impl Source {
    /// The model that [`load`] tries first when none is named.
    pub fn preferred() -> Self {
        Self::Hub(catalogue::defaults()[0].clone())
    }
}

/// Loads `source`, downloading it if need be. With no source, takes the first default that the hub does not refuse.
pub fn load(source: Option<&Source>, options: &LoadOptions, report: Report) -> Result<Embedder> {
    match source {
        Some(source @ Source::Folder(directory)) => open(directory, &source.to_string(), options, report),
        Some(Source::Hub(model)) => load_from_hub(model, options, report),
        None => load_default(options, report),
    }
}

fn load_default(options: &LoadOptions, report: Report) -> Result<Embedder> {
    let (last, preferred) = catalogue::defaults().split_last().expect("the catalogue names a default");
    let mut refused = Vec::new();
    for model in preferred {
        match load_from_hub(model, options, report) {
            Err(Error::Refused { status: status @ (403 | 404), .. }) => {
                refused.push(format!("{model} (HTTP {status})"))
            }
            outcome => return outcome,
        }
    }
    let note = format!("{} refused {}, so {last} is used instead", options.hub.endpoint, refused.join(" and "));
    tracing::warn!("{note}");
    let mut embedder = load_from_hub(last, options, report)?;
    embedder.fallback_note = Some(note);
    Ok(embedder)
}

fn load_from_hub(model: &str, options: &LoadOptions, report: Report) -> Result<Embedder> {
    let directory = options.hub.fetch(model, report)?;
    let mut replaced = Vec::new();
    loop {
        match open(&directory, model, options, report) {
            Err(Error::File { path, reason }) if !replaced.contains(&path) && !options.hub.offline => {
                let file = path.strip_prefix(&directory).unwrap_or(&path).to_string_lossy().replace('\\', "/");
                tracing::warn!("downloading {file} of {model} again: {reason}");
                options.hub.download(model, &file, report)?;
                replaced.push(path);
            }
            outcome => return outcome,
        }
    }
}

fn open(path: &Path, name: &str, options: &LoadOptions, report: Report) -> Result<Embedder> {
    report(Progress::Preparing { model: name.into() });
    let directory = ModelDirectory::read(path, name)?;
    let stamp = profile::compute_stamp(&directory)?;
    let remembered = options.remembered.clone().filter(|profile| profile.stamp == stamp);
    let fingerprint = match &remembered {
        Some(profile) => profile.fingerprint.clone(),
        None => profile::compute_fingerprint(&directory)?,
    };
    let pools = PriorityThreadPools::new(options.threads)?;
    let (tokenizer, tuned) = pools.join_bulk(|| Tokenizer::load(&directory), || TunedBert::load(&directory));
    let (tokenizer, tuned) = (tokenizer?, tuned?);
    let profile = match remembered {
        Some(profile) => profile,
        None => Profile::measure(stamp, fingerprint, &tokenizer, &ReferenceBert::load(&directory)?, &tuned)?,
    };
    let encoder = match options.precision.unwrap_or(profile.precision()) {
        Precision::Int8 => Encoder::Tuned(Box::new(tuned)),
        Precision::F32 => Encoder::Reference(Box::new(ReferenceBert::load(&directory)?)),
    };
    Ok(Embedder { name: name.into(), fallback_note: None, profile, tokenizer, encoder, pools })
}
