//! Accepts connections, and limits their number and their idle time.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

/// Under the 1,024 open files that a process usually gets.
const MAX_CONNECTIONS: usize = 900;
/// Also limits how long a connection may be idle.
const HEADER_READ_TIMEOUT: Duration = Duration::from_secs(120);
/// A client that reads nothing of its reply for this long is disconnected.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long requests in progress may run after a shutdown signal.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let (graceful, permits) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let accept = async {
        while let Ok(permit) = permits.clone().acquire_owned().await {
            let (stream, _) = Listener::accept(&mut listener).await;
            drop(stream.set_nodelay(true));
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(WRITE_TIMEOUT));
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEADER_READ_TIMEOUT);
            let connection = graceful
                .watch(http.serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router.clone())));
            tokio::spawn(async move { drop((connection.await, permit)) });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => tracing::info!("shutting down"),
    }
    drop(listener);
    drop(tokio::time::timeout(SHUTDOWN_TIMEOUT, graceful.shutdown()).await);
}
