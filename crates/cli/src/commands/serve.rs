//! Runs the service in the foreground.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::engine::Engine;
use jiyi_memory::operations::maintenance::status::get_status;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::runtime::model_slot::ModelState;
use jiyi_memory::settings::Lifetime;
use jiyi_server::{Credentials, ServiceInfo, generate_secret};
use tokio::net::TcpListener;

use super::token::read_environment_token;
use crate::config::Config;
use crate::config::file::ConfigFile;
use crate::config::flags::Serve;
use crate::connection::Owner;
use crate::progress;

/// Routes only wait on sockets; the operations run on other threads.
const NETWORK_THREADS: usize = 2;
/// Each request in progress has a thread, and a limit on memory counts its whole stack.
const THREAD_STACK_BYTES: usize = 1 << 20;

/// Receives the engine and a sign-in link, just before the service accepts requests.
pub type ReadyCallback = Box<dyn FnOnce(&Engine, String) -> Result<()>>;

pub fn serve(config: Config, arguments: &Serve) -> Result<()> {
    // The link is a credential, so it must not reach a log file.
    let on_ready = |_: &Engine, link| {
        if std::io::stderr().is_terminal() {
            eprintln!("The dashboard: {link}");
        }
        Ok(())
    };
    serve_with_callback(config, arguments, Box::new(on_ready))
}

pub fn serve_with_callback(mut config: Config, arguments: &Serve, on_ready: ReadyCallback) -> Result<()> {
    (config.given.host, config.given.port) = (arguments.host.clone(), arguments.port);
    let given_token = read_environment_token()?;
    let engine = match Owner::find(&config, &config.settings, Lifetime::Service)? {
        Owner::ThisProcess(engine) => Arc::new(engine),
        Owner::Service(other) => {
            bail!(
                "jiyi already serves {} at {} (process {})",
                config.directory.path().display(),
                other.build_url(""),
                other.service_info.pid
            )
        }
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(NETWORK_THREADS)
        .thread_stack_size(THREAD_STACK_BYTES)
        .enable_all()
        .build()?;
    let served = runtime.block_on(listen(&config, arguments, engine.clone(), given_token, on_ready));
    runtime.shutdown_timeout(Duration::ZERO);
    // Removed while the store is still locked, so that it cannot be the next service's file.
    drop(ServiceInfo::remove(&config.directory));
    let closed = engine.close();
    // Freeing large indexes takes seconds, and the process is about to end.
    std::mem::forget(engine);
    served.and(closed.map_err(Into::into))
}

async fn listen(
    config: &Config,
    arguments: &Serve,
    engine: Arc<Engine>,
    given_token: Option<String>,
    on_ready: ReadyCallback,
) -> Result<()> {
    let (host, port) = (arguments.host.as_deref().unwrap_or(&config.host), arguments.port.unwrap_or(config.port));
    let listener =
        TcpListener::bind((host, port)).await.with_context(|| format!("cannot listen on {host} port {port}"))?;
    let (bound, shutdown) = (listener.local_addr()?, register_shutdown_signals()?);
    let service_info = ServiceInfo {
        address: to_connectable_address(bound),
        pid: std::process::id(),
        secret: generate_secret()?,
        token_from_environment: given_token.is_some(),
    };
    let credentials = Credentials::new(&config.directory, given_token, service_info.clone())?;
    service_info.write(&config.directory).context("cannot record the service's address")?;
    tracing::info!("listening on http://{bound}, with data in {}", config.directory.path().display());
    on_ready(&engine, credentials.create_sign_in_link()?)?;
    let settings = Box::new(ConfigFile::new(&config.directory, config.given.clone()));
    let monitored_engine = engine.clone();
    std::thread::spawn(move || {
        progress::watch(
            || Ok(get_status(monitored_engine.runtime(), &Authorized::owner(SpaceName::default()))),
            |status| {
                Ok(status.model.state != ModelState::Loading
                    && (status.pending == 0 || status.model.state == ModelState::Failed))
            },
        )
    });
    Ok(jiyi_server::serve(listener, engine, credentials, settings, shutdown).await?)
}

fn to_connectable_address(bound: SocketAddr) -> SocketAddr {
    match bound {
        _ if !bound.ip().is_unspecified() => bound,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
    }
}

/// The handlers are installed when this returns, not when the future is first polled.
fn register_shutdown_signals() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
