//! The HTTP routes.

use super::agents::{self, Polled};
use super::answers::Answers;
use super::auth::{self, Reviewer};
use super::limits::Limit;
use super::published::Published;
use super::site_pool::Shared;
use super::{api, guard, json_routes, metrics, pages, snapshot};
use crate::args::Serve;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get};
use axum::{Json, Router, middleware};
use slotwise_policy::ServedSite;
use std::sync::Arc;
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
    pub answers: Arc<Answers>,
    pub scraped: Arc<Shared<Arc<metrics::Answers>>>,
    /// Limits the bodies that are being read.
    pub uploads: Arc<Limit>,
    pub is_for_a_team: bool,
}

/// The kubelet probes the pod's IP address without a token, so this route accepts any Host and needs no sign-in.
const HEALTH_ROUTE: &str = "/healthz";

/// Every route but the dashboard's files. A 404 lists this table, and the tests of privacy and of sign-in request all
/// that it lists.
fn routes(served: &Served) -> Vec<(&'static str, MethodRouter<Served>)> {
    let mut routes = vec![
        (HEALTH_ROUTE, get("ok\n")),
        ("/site.json", get(site)),
        ("/config.yaml", get(config)),
        ("/snapshot.json", get(snapshot::read)),
        ("/files.json", get(snapshot::read_files)),
        (metrics::ROUTE, get(metrics::read)),
        (
            "/clusters/{manager}/{*path}",
            get(api::read).with_state(served.feeds.clone()),
        ),
    ];
    routes.extend(json_routes::all());
    if let Some(polled) = &served.agents {
        routes.push((agents::ROUTE, get(agents::read).with_state(polled.clone())));
    }
    routes
}

/// With a `reviewer`, every route needs sign-in unless this function exempts it.
pub fn router(served: Served, options: Serve, reviewer: Option<Arc<Reviewer>>) -> Router {
    let routes = routes(&served);
    let paths: Vec<&str> = routes.iter().map(|(path, _)| *path).collect();
    let not_found = format!(
        "This server has no such route. The dashboard is at /. The other routes are: {}",
        paths.join(" ")
    );
    let mut guarded = Router::new().fallback(get(pages::read).with_state(Arc::from(not_found)));
    let mut unguarded = Router::new();
    for (path, mut handler) in routes {
        if path == HEALTH_ROUTE {
            unguarded = unguarded.route(path, handler);
            continue;
        }
        let is_public = options.public_availability && path == json_routes::AVAILABILITY;
        if let Some(reviewer) = &reviewer
            && !is_public
        {
            handler = handler.layer(middleware::from_fn_with_state(
                reviewer.clone(),
                auth::require_viewer,
            ));
        }
        guarded = guarded.route(path, handler);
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
        is_for_a_team: served.is_for_a_team,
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
