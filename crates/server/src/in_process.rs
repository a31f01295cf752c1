//! The routes with no socket, so that a command does the same whether or not a service is running.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::{Request, Response};
use http_body_util::BodyExt;
use jiyi_memory::engine::Engine;
use tower::ServiceExt;

use crate::app::App;
use crate::routes;

pub struct InProcess {
    pub engine: Arc<Engine>,
    router: Router,
    runtime: tokio::runtime::Runtime,
}

impl InProcess {
    pub fn new(engine: Engine) -> io::Result<Self> {
        let engine = Arc::new(engine);
        let app = App { engine: engine.clone(), service: None };
        Ok(Self {
            engine,
            router: routes::build_local_router(app),
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?,
        })
    }

    pub fn send(&self, request: Request<Vec<u8>>) -> io::Result<Response<Vec<u8>>> {
        self.runtime.block_on(async {
            let Ok(reply) = self.router.clone().oneshot(request.map(Body::from)).await;
            let (head, body) = reply.into_parts();
            Ok(Response::from_parts(head, body.collect().await.map_err(io::Error::other)?.to_bytes().into()))
        })
    }
}
