//! `slotwise serve`: the pages, the pool config, answers as JSON, metrics, and a read-only feed of each cluster.

mod agents;
mod answers;
mod api;
mod auth;
mod feed;
mod follower;
mod freshness;
mod guard;
mod json_routes;
mod limits;
mod metrics;
mod pages;
mod published;
mod routes;
mod site_pool;
mod snapshot;
mod upstream;

pub use json_routes::MAX_BODY_BYTES;

use crate::api_server::ApiServer;
use crate::args::{Auth, Inputs, Serve};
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

const UPLOADS_AT_ONCE: usize = 64;
const UPLOADS_PER_USER: usize = 8;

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

/// Tokens are reviewed by the first cluster that is watched, or else by the cluster that this pod runs in.
fn reviewer(servers: &[(String, ApiServer)], inputs: &Inputs) -> Result<Arc<auth::Reviewer>> {
    if let Some((_, first)) = servers.first() {
        return Ok(auth::Reviewer::new(first.clone()));
    }
    let config = Config::incluster().context("`--auth kubernetes` needs an API server to review tokens. Pass `--live` or `--context NAME`")?;
    Ok(auth::Reviewer::new(ApiServer::new(
        config,
        inputs.request_timeout,
    )?))
}

pub async fn run(inputs: &Inputs, options: Serve) -> Outcome {
    ensure!(
        options.bind.is_loopback() || options.auth.is_some(),
        "anyone who can reach {} could read every team's pods. Pass `--auth kubernetes` to require a token, \
         or `--auth none` if a sign-in proxy and a network policy protect the port.",
        options.bind
    );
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
    let reviewer = (options.auth == Some(Auth::Kubernetes))
        .then(|| reviewer(&servers, inputs))
        .transpose()?;
    let agents = agents::open(inputs, &loaded.site)?;
    let published = published::open(loaded, inputs.config.clone());
    let follower =
        follower::Follower::new(published.clone(), agents.clone(), feeds.values().cloned());
    let served = Served {
        agents,
        published,
        managers: servers.into_iter().map(|(manager, _)| manager).collect(),
        has_files: !inputs.cluster.is_empty(),
        feeds: feeds.clone(),
        answers: Arc::new(answers::Answers::new(
            site_pool::SitePool::new(follower),
            options.check_timeout,
        )),
        scraped: Arc::default(),
        uploads: limits::Limit::new(UPLOADS_AT_ONCE, UPLOADS_PER_USER),
        is_for_a_team: options.auth.is_some(),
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
    let server = clients.spawn(answer(
        listener,
        routes::router(served, options, reviewer),
        stopping,
    ));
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
