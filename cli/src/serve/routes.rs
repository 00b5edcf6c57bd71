//! What is served where.

use super::agents::{self, Polled};
use super::mirror::Mirror;
use super::published::Published;
use super::{api, guard, metrics};
use crate::args::Serve;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use serde_json::json;
use std::sync::Arc;
use tokio::sync::Mutex;
use tokio::sync::watch::Receiver;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};

#[derive(Clone)]
pub struct Served {
    pub published: Receiver<Published>,
    /// Those whose clusters are followed.
    pub managers: Vec<String>,
    pub has_files: bool,
    pub feeds: Arc<api::Feeds>,
    pub agents: Option<Receiver<Polled>>,
}

pub fn router(served: Served, options: Serve) -> Router {
    let mut router = Router::new();
    if let Some(polled) = &served.agents {
        router = router.route(agents::ROUTE, get(agents::read).with_state(polled.clone()));
    }
    let mirror = Mirror::new(
        served.published.clone(),
        served.agents.clone(),
        served.feeds.values().cloned(),
    );
    // Compression would hold a watch's events back.
    let compression = CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest);
    router
        .route("/site.json", get(about))
        .route("/config.yaml", get(config))
        .route("/snapshot.json", get(snapshot))
        .route(
            metrics::ROUTE,
            get(metrics::read).with_state(Arc::new(Mutex::new(mirror))),
        )
        .route(
            "/clusters/{manager}/{*path}",
            get(api::read).with_state(served.feeds.clone()),
        )
        .fallback(get(page))
        .with_state(served)
        .layer(compression.compress_when(
            DefaultPredicate::new().and(NotForContentType::const_new(api::WATCH_TYPE)),
        ))
        .layer(middleware::from_fn_with_state(
            Arc::new(options),
            guard::guard,
        ))
        // A kubelet probes by the pod's address, so this one route takes any Host.
        .route("/healthz", get("ok\n"))
}

async fn about(State(served): State<Served>) -> Response {
    let published = served.published.borrow();
    let about = json!({
        "config": published.config,
        "configError": published.config_error,
        "settings": published.settings,
        "clusters": served.managers,
        "agents": served.agents.as_ref().map(|it| it.borrow().manager.clone()),
        "snapshot": served.has_files,
        "savedAt": published.saved_at.map(|it| it.to_string()),
    });
    Json(about).into_response()
}

async fn config(State(served): State<Served>) -> Result<String, StatusCode> {
    served
        .published
        .borrow()
        .config
        .clone()
        .ok_or(StatusCode::NOT_FOUND)
}

async fn snapshot(State(served): State<Served>) -> Response {
    let snapshot = served.published.borrow().snapshot.clone();
    ([(header::CONTENT_TYPE, "application/json")], snapshot).into_response()
}

static PAGES: Dir<'_> = include_dir!("$SLOTWISE_PAGES");

async fn page(uri: Uri) -> Response {
    let path = Some(uri.path().trim_start_matches('/'))
        .filter(|path| !path.is_empty())
        .unwrap_or("index.html");
    match PAGES.get_file(path) {
        Some(file) => (
            [(
                header::CONTENT_TYPE,
                mime_guess::from_path(path)
                    .first_or_octet_stream()
                    .to_string(),
            )],
            file.contents(),
        )
            .into_response(),
        None if PAGES.entries().is_empty() => api::status(
            StatusCode::NOT_FOUND,
            "This slotwise was built without the dashboard.",
        ),
        None => api::status(StatusCode::NOT_FOUND, "There is no such route."),
    }
}
