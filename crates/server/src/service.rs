//! Runs the HTTP service.

use std::sync::Arc;

use jiyi_memory::engine::Engine;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::access::credentials::Credentials;
use crate::app::{App, ServiceState};
use crate::settings_file::SettingsFile;
use crate::{connections, routes};

/// Serves until `shutdown` resolves or a client asks to stop, and the requests in progress have been answered.
pub async fn serve(
    listener: TcpListener,
    engine: Arc<Engine>,
    credentials: Credentials,
    settings_file: Box<dyn SettingsFile>,
    shutdown: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let is_on_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
    let service = Arc::new(ServiceState {
        credentials,
        settings_file,
        is_on_loopback,
        metrics: Arc::default(),
        admission: Arc::default(),
        stop: Notify::new(),
    });
    let router = routes::build_service_router(App { engine, service: Some(service.clone()) }, service.clone());
    let stop = async {
        tokio::select! {
            () = shutdown => {}
            () = service.stop.notified() => {}
        }
    };
    connections::serve(listener, router, stop).await;
    Ok(())
}
