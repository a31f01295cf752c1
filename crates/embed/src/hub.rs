//! Downloads models into the Hugging Face cache, which other tools on the machine share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_hub::Cache;

use crate::catalogue;
use crate::error::{Error, Result};
use crate::model_directory::{CONFIG, OPTIONAL_FILES, VOCABULARY_FILES, WEIGHT_FILES};
use crate::transfer::{Failure, Transfer};

const OFFICIAL_ENDPOINT: &str = "https://huggingface.co";
const ATTEMPTS: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Where models come from and where they are kept.
#[derive(Clone)]
pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub offline: bool,
    /// A transfer that brings no byte for this long is dropped and tried again.
    pub stall_timeout: Duration,
}

/// What a load is busy with.
#[derive(Clone, Debug)]
pub enum Progress {
    Connecting { model: String, endpoint: String },
    Downloading { model: String, file: String, done: u64, total: u64 },
    Retrying { model: String, reason: String },
    Preparing { model: String },
}

pub(crate) type Report<'a> = &'a (dyn Fn(Progress) + Sync);

impl Hub {
    /// Follows the `HF_*` variables of Hugging Face's own tools.
    pub fn from_env(stall_timeout: Duration) -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let path_variable = |name: &str| variable(name).map(PathBuf::from);
        let caches =
            path_variable("XDG_CACHE_HOME").unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"));
        let home = path_variable("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let endpoint = variable("HF_ENDPOINT").map_or(OFFICIAL_ENDPOINT.into(), |url| url.trim_end_matches('/').into());
        // The token is a Hugging Face credential, and a mirror is somebody else.
        let token = variable("HF_TOKEN").or_else(|| Cache::new(home.join("hub")).token());
        Self {
            token: token.filter(|_| endpoint == OFFICIAL_ENDPOINT),
            endpoint,
            cache: path_variable("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|on| ["1", "true", "yes", "on"].contains(&&*on.to_lowercase())),
            stall_timeout,
        }
    }

    /// The model's directory, if the cache holds all that is needed to run it.
    pub(crate) fn cached(&self, model: &str) -> Option<PathBuf> {
        let directory = self.snapshot(model)?;
        let any = |names: &[&str]| names.iter().any(|name| directory.join(name).is_file());
        let settled =
            |name: &&str| any(&[name]) || absence_marker(&directory, name).is_some_and(|marker| marker.exists());
        let described = catalogue::find(model).is_some() || OPTIONAL_FILES.iter().all(settled);
        (any(&WEIGHT_FILES) && any(&VOCABULARY_FILES) && described).then_some(directory)
    }

    /// Downloads what the cache lacks. A file gets its name only once it is whole, and the weights come last.
    pub(crate) fn fetch(&self, model: &str, report: Report) -> Result<PathBuf> {
        if let Some(directory) = self.cached(model) {
            return Ok(directory);
        }
        // Asked even when cached: its answer names the revision that the other files join.
        let directory = self.download(model, CONFIG, report)?.with_file_name("");
        let fetch_one_of = |names: &[&str]| -> Result<()> {
            for name in names {
                if directory.join(name).is_file() {
                    return Ok(());
                }
                match self.download(model, name, report) {
                    Err(Error::Refused { .. }) => mark_absent(&directory, name)?,
                    outcome => return outcome.map(drop),
                }
            }
            Ok(())
        };
        OPTIONAL_FILES.iter().try_for_each(|name| fetch_one_of(&[name]))?;
        fetch_one_of(&VOCABULARY_FILES)?;
        fetch_one_of(&WEIGHT_FILES)?;
        let incomplete = || Error::Refused { endpoint: self.endpoint.clone(), model: model.into(), status: 404 };
        self.cached(model).ok_or_else(incomplete)
    }

    /// Downloads one file, replacing any cached copy.
    pub(crate) fn download(&self, model: &str, file: &str, report: Report) -> Result<PathBuf> {
        if self.offline {
            return Err(Error::Offline(model.into()));
        }
        report(Progress::Connecting { model: model.into(), endpoint: self.endpoint.clone() });
        let progress =
            |done, total| report(Progress::Downloading { model: model.into(), file: file.into(), done, total });
        let transfer = Transfer {
            endpoint: &self.endpoint,
            cache: &self.cache,
            token: self.token.as_deref(),
            stall_timeout: self.stall_timeout,
            model,
            file,
            progress: &progress,
        };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (endpoint, name) = (self.endpoint.clone(), model.to_owned());
            match transfer.run() {
                Ok(path) => return Ok(path),
                Err(Failure::Refused(status)) => return Err(Error::Refused { endpoint, model: name, status }),
                Err(Failure::Interrupted(reason)) if attempt == ATTEMPTS => {
                    return Err(Error::Download { endpoint, model: name, reason });
                }
                Err(Failure::Interrupted(reason)) => report(Progress::Retrying { model: name, reason }),
            }
            std::thread::sleep(RETRY_PAUSE * attempt);
        }
    }

    fn snapshot(&self, model: &str) -> Option<PathBuf> {
        Some(Cache::new(self.cache.clone()).model(model.into()).get(CONFIG)?.with_file_name(""))
    }
}

/// The expected SHA-256 of a cached file. The hub names the blob of a large file by its SHA-256.
pub(crate) fn read_expected_sha256(file: &Path) -> Option<String> {
    let blob = std::fs::read_link(file).ok()?;
    let name = blob.file_name()?.to_str()?;
    (name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| name.to_lowercase())
}

/// Where Hugging Face's tools record that a revision has no such file.
fn absence_marker(snapshot: &Path, name: &str) -> Option<PathBuf> {
    Some(snapshot.parent()?.with_file_name(".no_exist").join(snapshot.file_name()?).join(name))
}

fn mark_absent(snapshot: &Path, name: &str) -> Result<()> {
    let Some(marker) = absence_marker(snapshot, name) else { return Ok(()) };
    let written = std::fs::create_dir_all(marker.with_file_name("")).and_then(|()| std::fs::write(&marker, ""));
    written.map_err(|error| Error::file(&marker, error))
}
