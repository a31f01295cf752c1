//! The HTTP client of a service on this machine.

use std::time::Duration;

use anyhow::{Context, Result};
use jiyi_memory::store::directory::DataDirectory;
use jiyi_server::{ServiceInfo, generate_secret};
use serde_json::Value;
use ureq::Agent;
use ureq::http::header::{AUTHORIZATION, RETRY_AFTER};
use ureq::http::{Request, Response};

const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(2);

const MAX_RETRIES: usize = 30;
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct Client {
    agent: Agent,
    pub service_info: ServiceInfo,
}

impl Client {
    /// Returns a client of the service that `directory` names, if it is running and signs a challenge correctly.
    pub fn find(directory: &DataDirectory) -> Option<Self> {
        let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let client = Self { agent: config.build().into(), service_info: ServiceInfo::read(directory)? };
        let challenge = generate_secret().ok()?;
        let health_request = client.agent.get(client.build_url("/healthz")).query("challenge", &challenge);
        let reply: Value = health_request
            .config()
            .timeout_global(Some(HEALTH_CHECK_TIMEOUT))
            .build()
            .call()
            .ok()?
            .body_mut()
            .read_json()
            .ok()?;
        (reply["proof"] == client.service_info.sign_challenge(&challenge)).then_some(client)
    }

    pub fn build_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.service_info.address)
    }

    pub fn download(&self, path: &str, out: &mut dyn std::io::Write) -> Result<()> {
        let reply = self.agent.get(self.build_url(path)).header(AUTHORIZATION, self.format_authorization()).call()?;
        anyhow::ensure!(reply.status().is_success(), "the service answered {}", reply.status());
        std::io::copy(&mut reply.into_body().into_reader(), out)?;
        Ok(out.flush()?)
    }

    fn format_authorization(&self) -> String {
        format!("Bearer {}", self.service_info.secret)
    }

    /// The URI of `request` is a path, to which the service's address is prepended.
    pub fn send(&self, mut request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        *request.uri_mut() = self.build_url(&request.uri().to_string()).parse()?;
        request.headers_mut().insert(AUTHORIZATION, self.format_authorization().parse()?);
        let send_once = || self.agent.run(request.clone()).context("the service stopped answering");
        let mut reply = send_once()?;
        // A request that is refused for overload has changed nothing.
        for _ in 0..MAX_RETRIES {
            if !reply.headers().contains_key(RETRY_AFTER) {
                break;
            }
            std::thread::sleep(RETRY_DELAY);
            reply = send_once()?;
        }
        let (head, mut body) = reply.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(u64::MAX).read_to_vec()?))
    }
}
