//! One attempt at one file, into hf-hub's cache.
//!
//! hf-hub's own download has no timeout, and reads a file's identity from a range reply, where caching mirrors leave
//! it out. Like Hugging Face's Python client, this asks with HEAD.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_hub::api::tokio::ApiBuilder;
use hf_hub::{Cache, CacheRepo};
use reqwest::header::{LOCATION, RANGE};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode, Url};

const MAX_REDIRECTS: usize = 5;

pub enum Failure {
    Refused(u16),
    Interrupted(String),
}

pub struct Transfer<'a> {
    pub endpoint: &'a str,
    pub cache: &'a Path,
    pub token: Option<&'a str>,
    pub stall_timeout: Duration,
    pub model: &'a str,
    pub file: &'a str,
    /// Told the bytes so far and in all.
    pub progress: &'a dyn Fn(u64, u64),
}

struct Identity {
    commit: String,
    etag: String,
}

impl Transfer<'_> {
    pub fn run(&self) -> Result<PathBuf, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(self.download());
        // A name lookup that hangs must not be waited for.
        runtime.shutdown_background();
        outcome
    }

    async fn download(&self) -> Result<PathBuf, Failure> {
        let cache = Cache::new(self.cache.to_owned());
        let api = ApiBuilder::from_cache(cache.clone())
            .with_endpoint(self.endpoint.to_owned())
            .with_token(self.token.map(str::to_owned))
            .build()?;
        let (url, cache) = (api.model(self.model.into()).url(self.file), cache.model(self.model.into()));
        let identity = self.identify(url.parse()?).await?;
        let blob = cache.blob_path(&identity.etag);
        let is_replacing = blob.exists();
        fs::create_dir_all(blob.with_file_name(""))?;
        // Another process may be getting the same file, and then it is there when the lock comes free.
        let lock = File::create(blob.with_extension("lock"))?;
        lock.lock()?;
        if is_replacing || !blob.exists() {
            let partial = blob.with_extension("jiyi-part");
            self.receive(api.client(), &url, &partial).await?;
            fs::rename(partial, &blob)?;
        }
        Ok(self.link(&cache, &identity)?)
    }

    /// The hub names a file in the reply that redirects to its content, so redirects are followed one by one.
    async fn identify(&self, mut url: Url) -> Result<Identity, Failure> {
        let (client, origin) = (Client::builder().redirect(Policy::none()).build()?, url.origin());
        for _ in 0..MAX_REDIRECTS {
            let token = self.token.iter().filter(|_| url.origin() == origin);
            let reply = self
                .in_time(token.fold(client.head(url.clone()), |request, token| request.bearer_auth(token)).send())
                .await?;
            let reply = accepted(reply)?;
            let header = |name: &str| reply.headers().get(name)?.to_str().ok();
            // These become file names.
            let name = |text: &str| {
                text.trim_start_matches("W/").chars().filter(char::is_ascii_alphanumeric).collect::<String>()
            };
            let etag = header("x-linked-etag").or(header("etag").filter(|_| reply.status().is_success()));
            match (header("x-repo-commit").map(name).zip(etag.map(name)), header(LOCATION.as_str())) {
                (Some((commit, etag)), _) if !commit.is_empty() && !etag.is_empty() => {
                    return Ok(Identity { commit, etag });
                }
                (_, Some(location)) => url = url.join(location)?,
                _ => break,
            }
        }
        Err(Failure::Interrupted(format!("its reply for {} has no ETag or no X-Repo-Commit header", self.file)))
    }

    /// Goes on from what an earlier attempt left, if the server allows.
    async fn receive(&self, client: &Client, url: &str, partial: &Path) -> Result<(), Failure> {
        let held = partial.metadata().map_or(0, |metadata| metadata.len());
        let request = if held > 0 { client.get(url).header(RANGE, format!("bytes={held}-")) } else { client.get(url) };
        let reply = self.in_time(request.send()).await?;
        if reply.status() == StatusCode::RANGE_NOT_SATISFIABLE {
            fs::remove_file(partial)?;
        }
        let mut reply = accepted(reply)?;
        let mut done = if reply.status() == StatusCode::PARTIAL_CONTENT { held } else { 0 };
        let total = done + reply.content_length().unwrap_or(0);
        let mut file = if done > 0 { File::options().append(true).open(partial)? } else { File::create(partial)? };
        while let Some(bytes) = self.in_time(reply.chunk()).await? {
            file.write_all(&bytes)?;
            done += bytes.len() as u64;
            (self.progress)(done, total.max(done));
        }
        Ok(file.sync_all()?)
    }

    fn link(&self, cache: &CacheRepo, Identity { commit, etag }: &Identity) -> io::Result<PathBuf> {
        let path = cache.pointer_path(commit).join(self.file);
        fs::create_dir_all(path.with_file_name(""))?;
        drop(fs::remove_file(&path));
        #[cfg(unix)]
        std::os::unix::fs::symlink(format!("{}blobs/{etag}", "../".repeat(1 + self.file.split('/').count())), &path)?;
        #[cfg(not(unix))]
        fs::hard_link(cache.blob_path(etag), &path)?;
        cache.create_ref(commit).map(|()| path)
    }

    async fn in_time<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
        let limit = self.stall_timeout;
        let stalled = |_| Failure::Interrupted(format!("{} stalled for {limit:?}", self.file));
        Ok(tokio::time::timeout(limit, step).await.map_err(stalled)??)
    }
}

fn accepted(reply: Response) -> Result<Response, Failure> {
    match reply.status().as_u16() {
        status @ (401 | 403 | 404) => Err(Failure::Refused(status)),
        _ => Ok(reply.error_for_status()?),
    }
}

impl<E: std::error::Error> From<E> for Failure {
    /// The innermost cause is the one that says what happened.
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |error| error.source());
        Self::Interrupted(causes.last().map_or_else(|| error.to_string(), ToString::to_string))
    }
}
