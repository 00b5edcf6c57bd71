//! The HTTP routes.

use super::agents::{self, Polled};
use super::metrics_site::MetricsSite;
use super::published::Published;
use super::{api, guard, metrics, snapshot};
use crate::args::Serve;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use slotwise_policy::ServedSite;
use std::sync::Arc;
use tokio::sync::Mutex;
use tokio::sync::watch::Receiver;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};

#[derive(Clone)]
pub struct Served {
    pub published: Receiver<Published>,
    /// The managers whose clusters are watched.
    pub managers: Vec<String>,
    pub has_files: bool,
    pub feeds: Arc<api::Feeds>,
    pub agents: Option<Receiver<Polled>>,
}

/// The kubelet probes the pod's IP address, so this route accepts any Host.
const HEALTH_ROUTE: &str = "/healthz";

/// Every route but the dashboard's files. A 404 lists this table, and `tests/privacy.test.ts` requests all that it lists.
fn routes(served: &Served) -> Vec<(&'static str, MethodRouter<Served>)> {
    let metrics_site = MetricsSite::new(
        served.published.clone(),
        served.agents.clone(),
        served.feeds.values().cloned(),
    );
    let metrics_site = Arc::new(Mutex::new(metrics_site));
    let mut routes = vec![
        (HEALTH_ROUTE, get("ok\n")),
        ("/site.json", get(site)),
        ("/config.yaml", get(config)),
        ("/snapshot.json", get(snapshot::read)),
        ("/files.json", get(snapshot::read_files)),
        (metrics::ROUTE, get(metrics::read).with_state(metrics_site)),
        (
            "/clusters/{manager}/{*path}",
            get(api::read).with_state(served.feeds.clone()),
        ),
    ];
    if let Some(polled) = &served.agents {
        routes.push((agents::ROUTE, get(agents::read).with_state(polled.clone())));
    }
    routes
}

pub fn router(served: Served, options: Serve) -> Router {
    let routes = routes(&served);
    let paths: Vec<&str> = routes.iter().map(|(path, _)| *path).collect();
    let not_found = format!(
        "This server has no such route. The dashboard is at /. The other routes are: {}",
        paths.join(" ")
    );
    let mut guarded = Router::new().fallback(get(page).with_state(Arc::from(not_found)));
    let mut unguarded = Router::new();
    for (path, handler) in routes {
        if path == HEALTH_ROUTE {
            unguarded = unguarded.route(path, handler);
        } else {
            guarded = guarded.route(path, handler);
        }
    }
    // Compression would hold a watch's events back.
    let compression = CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest);
    guarded
        .layer(compression.compress_when(
            DefaultPredicate::new().and(NotForContentType::const_new(api::WATCH_TYPE)),
        ))
        .layer(middleware::from_fn_with_state(
            Arc::new(options),
            guard::guard,
        ))
        .merge(unguarded)
        .with_state(served)
}

async fn site(State(served): State<Served>) -> Json<ServedSite> {
    let published = served.published.borrow();
    Json(ServedSite {
        config: published.config.clone(),
        config_error: published.config_error.clone(),
        settings: published.settings.clone(),
        clusters: served.managers.clone(),
        agents: served.agents.as_ref().map(|it| it.borrow().manager.clone()),
        snapshot: served.has_files,
        saved_at: published.saved_at.map(|it| it.to_string()),
    })
}

async fn config(State(served): State<Served>) -> Result<String, StatusCode> {
    served
        .published
        .borrow()
        .config
        .clone()
        .ok_or(StatusCode::NOT_FOUND)
}

static PAGES: Dir<'_> = include_dir!("$SLOTWISE_PAGES");

async fn page(State(not_found): State<Arc<str>>, uri: Uri) -> Response {
    let path = match uri.path().trim_start_matches('/') {
        "" => "index.html",
        path => path,
    };
    match PAGES.get_file(path) {
        Some(file) => {
            let content_type = mime_guess::from_path(path)
                .first_or_octet_stream()
                .to_string();
            ([(header::CONTENT_TYPE, content_type)], file.contents()).into_response()
        }
        None if PAGES.entries().is_empty() => api::status(
            StatusCode::NOT_FOUND,
            "This slotwise binary was built without the dashboard. Run `npm run build`, and build it again.",
        ),
        None => api::status(StatusCode::NOT_FOUND, &not_found),
    }
}
