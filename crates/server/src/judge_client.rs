//! The HTTP client of the optional judge: an OpenAI-compatible LLM, or a Jev classifier.

use std::net::IpAddr;

use jiyi_memory::error::BoxedError;
use jiyi_memory::record::labels::{Kind, Tier};
use jiyi_memory::runtime::judge::{JudgeClient, JudgePrompt};
use jiyi_memory::settings::capture::JudgeConfig;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_REPLY_BYTES: usize = 1 << 20;

pub struct HttpJudgeClient;

impl JudgeClient for HttpJudgeClient {
    fn complete_chat(
        &self,
        config: &JudgeConfig,
        JudgePrompt { system, user }: &JudgePrompt,
    ) -> Result<String, BoxedError> {
        let url =
            format!("{}/chat/completions", config.url.trim_end_matches('/').trim_end_matches("/chat/completions"));
        let messages = json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
        let reply =
            run_with_timeout(config, post_json(config, &url, json!({"model": config.model, "messages": messages})))?;
        Ok(reply["choices"][0]["message"]["content"].as_str().unwrap_or_default().into())
    }

    fn classify_statements(&self, config: &JudgeConfig, statements: &[&str]) -> Result<Vec<(Kind, Tier)>, BoxedError> {
        let questions: Value = serde_json::from_str(include_str!("jev-questions.json"))?;
        run_with_timeout(config, async {
            let mut classes = Vec::new();
            for text in statements {
                let request = json!({"model": config.model, "state": {"text": text}, "questions": questions});
                let reply = post_json(config, &config.url, request).await?;
                let get_choice = |question: &str| &reply["answers"][question]["choice"];
                let class =
                    Kind::deserialize(get_choice("kind")).ok().zip(Tier::deserialize(get_choice("importance")).ok());
                classes.push(class.ok_or("it chose no known kind or importance")?);
            }
            Ok(classes)
        })
    }
}

/// Blocks the calling thread, which is the grading worker.
fn run_with_timeout<T>(
    config: &JudgeConfig,
    request: impl Future<Output = Result<T, BoxedError>>,
) -> Result<T, BoxedError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        tokio::time::timeout(config.timeout, request).await.map_err(|_| "it did not answer in time")?
    })
}

/// No error holds the URL, which may contain a credential, or the reply, which may quote the user.
async fn post_json(config: &JudgeConfig, url: &str, body: Value) -> Result<Value, BoxedError> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    // A proxy would receive the statements and the key, and could not reach this machine's loopback anyway.
    let is_local = reqwest::Url::parse(url)?.host_str().is_some_and(is_this_machine);
    let client = if is_local { builder.no_proxy() } else { builder }.build()?;
    let request = config.key.iter().fold(client.post(url).json(&body), |request, key| request.bearer_auth(key));
    let mut reply =
        request.send().await.and_then(|reply| reply.error_for_status()).map_err(reqwest::Error::without_url)?;
    let mut bytes = Vec::new();
    while let Some(chunk) =
        reply.chunk().await.map_err(reqwest::Error::without_url)?.filter(|_| bytes.len() < MAX_REPLY_BYTES)
    {
        bytes.extend(chunk);
    }
    Ok(serde_json::from_slice(&bytes).map_err(|_| "its reply is not JSON")?)
}

fn is_this_machine(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().map(|address| address.to_canonical());
    address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
        || host.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}
