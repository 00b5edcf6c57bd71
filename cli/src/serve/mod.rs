//! `slotwise serve`: the pages, the pool config, metrics, and a read-only feed of each cluster.

mod agents;
mod api;
mod feed;
mod guard;
mod metrics;
mod metrics_site;
mod published;
mod routes;
mod snapshot;
mod upstream;

use crate::api_server::ApiServer;
use crate::args::{Inputs, Serve};
use crate::inputs::split_manager;
use crate::{Outcome, contexts, diagnostics, print};
use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::serve::ListenerExt;
use kube::Config;
use routes::Served;
use slotwise_policy::Site;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

/// Connects to each manager's API server: by the given contexts, or else by this pod's service
/// account.
async fn servers(inputs: &Inputs, site: &Site) -> Result<Vec<(String, ApiServer)>> {
    let first = site.managers().first().map_or("default", String::as_str);
    let has_kubernetes = !site.managers().is_empty() || site.agent_managers().is_empty();
    if has_kubernetes
        && inputs.context.is_empty()
        && inputs.cluster.is_empty()
        && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()
    {
        let config = Config::incluster().context("cannot read this pod's service account")?;
        return Ok(vec![(
            first.to_owned(),
            ApiServer::new(config, inputs.request_timeout)?,
        )]);
    }
    let mut servers: Vec<(String, ApiServer)> = Vec::new();
    for (manager, name) in inputs
        .context
        .iter()
        .map(|argument| split_manager(argument))
    {
        let manager = manager.unwrap_or(first);
        ensure!(
            servers.iter().all(|(known, _)| known != manager),
            "manager {manager} has two contexts. Name a manager for each: --context MANAGER=NAME"
        );
        let server = contexts::server(name, inputs).await;
        servers.push((
            manager.to_owned(),
            server.with_context(|| format!("cannot use the context {name}"))?,
        ));
    }
    Ok(servers)
}

pub async fn run(inputs: &Inputs, options: Serve) -> Outcome {
    let loaded = inputs.load_files()?;
    diagnostics::warn(&loaded.diagnostics, &loaded.config);
    let servers = servers(inputs, &loaded.site).await?;
    let feeds = servers
        .iter()
        .flat_map(|(manager, server)| upstream::open(server, manager));
    let feeds: api::Feeds = feeds
        .map(|feed| ((feed.manager.clone(), feed.kind), feed))
        .collect();
    let feeds = Arc::new(feeds);
    let served = Served {
        agents: agents::open(inputs, &loaded.site)?,
        published: published::open(loaded, inputs.config.clone()),
        managers: servers.into_iter().map(|(manager, _)| manager).collect(),
        has_files: !inputs.cluster.is_empty(),
        feeds: feeds.clone(),
    };

    let listener = TcpListener::bind((options.bind, options.port));
    let listener = listener.with_context(|| {
        format!(
            "cannot listen on {}:{} (set another address with --bind or --port)",
            options.bind, options.port
        )
    })?;
    let (stop, stopping) = oneshot::channel();
    let signal = stop_signal()?;
    print::out(&format!(
        "Slotwise is at http://{}/\n",
        listener.local_addr()?
    ))?;
    // Clients are served on other threads, so that they never delay the upstream watches.
    let clients = tokio::runtime::Runtime::new()?;
    let server = clients.spawn(answer(listener, routes::router(served, options), stopping));
    signal.await;
    drop(stop);
    for feed in feeds.values() {
        feed.stop();
    }
    // A stalled client never lets its response end, so the wait has a limit.
    drop(tokio::time::timeout(Duration::from_secs(2), server).await);
    clients.shutdown_background();
    Ok(true)
}

async fn answer(
    listener: TcpListener,
    router: Router,
    stopping: oneshot::Receiver<()>,
) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    axum::serve(listener, router)
        .with_graceful_shutdown(async { drop(stopping.await) })
        .await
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
