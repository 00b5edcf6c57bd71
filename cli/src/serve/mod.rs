//! `slotwise serve`: the pages, the pool config, and a read-only feed of each cluster.

mod agents;
mod api;
mod feed;
mod guard;
mod upstream;

use crate::args::{Inputs, Serve};
use crate::inputs::{Loaded, for_manager};
use crate::{Outcome, contexts, diagnostics, print};
use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use kube::{Client, Config};
use serde_json::json;
use slotwise_policy::Site;
use std::sync::Arc;
use std::time::Duration;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{DefaultPredicate, NotForContentType, Predicate};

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

/// Each manager's client: the contexts, or else the cluster that this runs in.
async fn clients(inputs: &Inputs, site: &Site) -> Result<Vec<(String, Client)>> {
    let first = site.managers().first().map_or("default", String::as_str);
    let has_kubernetes = !site.managers().is_empty() || site.agent_managers().is_empty();
    if has_kubernetes
        && inputs.context.is_empty()
        && inputs.cluster.is_empty()
        && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
    {
        let config = Config::incluster().context("cannot read this pod's service account")?;
        return Ok(vec![(first.to_owned(), Client::try_from(config)?)]);
    }
    let mut clients: Vec<(String, Client)> = Vec::new();
    for (manager, name) in inputs.context.iter().map(|argument| for_manager(argument)) {
        let manager = manager.unwrap_or(first);
        ensure!(
            clients.iter().all(|(known, _)| known != manager),
            "two contexts are for the manager {manager}: write --context MANAGER=NAME"
        );
        clients.push((
            manager.to_owned(),
            contexts::client(name)
                .await
                .with_context(|| format!("cannot use the context {name}"))?,
        ));
    }
    Ok(clients)
}

pub async fn run(inputs: &Inputs, options: Serve) -> Outcome {
    let Loaded {
        site,
        config,
        diagnostics,
        ..
    } = inputs.load_files()?;
    diagnostics::warn(&diagnostics, &config);
    let clients = clients(inputs, &site).await?;
    let mut polled = Router::new();
    let mut polled_manager = None;
    if let Some(master) = inputs.master(&site)? {
        let manager = master
            .manager
            .as_ref()
            .or(site.agent_managers().first())
            .cloned();
        let manager = manager.context("--master: the config has no agent, Slurm or PBS manager")?;
        let feed = agents::open(master, manager.clone());
        polled = polled.route(agents::ROUTE, get(agents::read).with_state(feed));
        polled_manager = Some(manager);
    }
    let config = site.shareable_config();
    let about = json!({
        "config": config,
        "settings": site.settings(),
        "clusters": clients.iter().map(|(manager, _)| manager).collect::<Vec<_>>(),
        "agents": polled_manager,
        "snapshot": !inputs.cluster.is_empty(),
    });
    let snapshot = Bytes::from(site.snapshot("").collect::<String>());
    let mut feeds = api::Feeds::new();
    for (manager, client) in clients {
        for feed in upstream::open(&client, &manager) {
            feeds.insert((manager.clone(), feed.kind.path()), feed);
        }
    }
    let feeds = Arc::new(feeds);

    let listener = tokio::net::TcpListener::bind((options.bind, options.port)).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {}:{}", options.bind, options.port))?;
    // Compression would hold a watch's events back.
    let compression = CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest);
    let app = polled
        .route("/site.json", get(async move || Json(about)))
        .route(
            "/config.yaml",
            get(async move || config.ok_or(StatusCode::NOT_FOUND)),
        )
        .route(
            "/snapshot.json",
            get(async move || ([(header::CONTENT_TYPE, "application/json")], snapshot)),
        )
        .route(
            "/clusters/{manager}/{*path}",
            get(api::read).with_state(feeds.clone()),
        )
        .fallback(get(page))
        .layer(compression.compress_when(
            DefaultPredicate::new().and(NotForContentType::const_new(api::WATCH_TYPE)),
        ))
        .layer(middleware::from_fn_with_state(
            Arc::new(options),
            guard::guard,
        ))
        // A kubelet probes by the pod's address, so this one route takes any Host.
        .route("/healthz", get("ok\n"));

    let (stop, stopping) = tokio::sync::oneshot::channel::<()>();
    let signal = stop_signal()?;
    print::out(&format!(
        "Slotwise is at http://{}/\n",
        listener.local_addr()?
    ))?;
    let server = tokio::spawn(
        axum::serve(listener, app)
            .with_graceful_shutdown(async { drop(stopping.await) })
            .into_future(),
    );
    signal.await;
    drop(stop);
    feeds
        .values()
        .for_each(|feed| feed.fail(StatusCode::SERVICE_UNAVAILABLE, "Slotwise is stopping."));
    // A viewer that has stalled never lets its response end.
    drop(tokio::time::timeout(Duration::from_secs(2), server).await);
    Ok(true)
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
