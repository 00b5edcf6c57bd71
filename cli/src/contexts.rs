//! Reads a cluster once, through the kubeconfig.

use crate::api_server::ApiServer;
use crate::args::Inputs;
use crate::{kubeconfig, print};
use anyhow::{Context, Result, anyhow, bail};
use axum::http::Uri;
use kube::Config;
use kube::config::KubeConfigOptions;
use slotwise_policy::{ApiResource, DumpReader, Kind, Site, UnreadReason, Verb, WatchError};
use std::net::IpAddr;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// How often listing an optional kind is tried. Nodes and pods are tried until `--request-timeout`.
const OPTIONAL_KIND_ATTEMPTS: u32 = 3;

pub fn current(inputs: &Inputs) -> Result<String> {
    let config =
        kubeconfig::read(inputs.kubeconfig.as_deref()).context("cannot read the kubeconfig")?;
    let name = config.current_context.filter(|name| !name.is_empty());
    name.context("the kubeconfig has no current context. Pass `--context NAME`.")
}

/// The namespace that a context names, if any.
pub fn namespace(context: &str, inputs: &Inputs) -> Result<Option<String>> {
    let config = kubeconfig::read(inputs.kubeconfig.as_deref())?;
    let found = config.contexts.into_iter().find(|it| it.name == context);
    let namespace = found.and_then(|it| it.context?.namespace);
    Ok(namespace.filter(|name| !name.is_empty()))
}

pub async fn server(context: &str, inputs: &Inputs) -> Result<ApiServer> {
    let options = KubeConfigOptions {
        context: Some(context.to_owned()),
        ..Default::default()
    };
    let kubeconfig = kubeconfig::read(inputs.kubeconfig.as_deref())?;
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
    if is_loopback(&config.cluster_url) && config.proxy_url == proxy_from_environment() {
        // kubectl also ignores the environment's proxy for a cluster on loopback.
        config.proxy_url = None;
    }
    ApiServer::new(config, inputs.request_timeout)
}

pub fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn proxy_from_environment() -> Option<Uri> {
    ["HTTPS_PROXY", "https_proxy"]
        .iter()
        .find_map(|name| std::env::var(name).ok()?.parse().ok())
}

/// Lists a kind. Each page is streamed to the policy's reader, so no whole object is built in memory.
async fn list(
    server: &ApiServer,
    resource: ApiResource,
    namespace: Option<&str>,
) -> Result<Box<DumpReader>, WatchError> {
    let (mut reader, mut next) = (Box::<DumpReader>::default(), String::new());
    loop {
        server
            .page(resource, namespace, &next, |chunk| _ = reader.push(chunk))
            .await?;
        (_, next) = reader.end_page().map_err(WatchError::because)?;
        if next.is_empty() {
            return Ok(reader);
        }
    }
}

/// Lists a kind at the newest version that the server has. Tries again if the list has expired or the
/// server asks for a retry.
pub async fn list_with_retries(
    server: &ApiServer,
    kind: Kind,
    namespace: Option<&str>,
) -> Result<Box<DumpReader>, WatchError> {
    let deadline = Instant::now() + server.timeout;
    let (mut resource, mut attempts) = (kind.newest(), 0);
    loop {
        let error = match list(server, resource, namespace).await {
            Ok(reader) => return Ok(reader),
            Err(error) => error,
        };
        if error == WatchError::Absent {
            resource = resource.older().ok_or(error)?;
            continue;
        }
        attempts += 1;
        let wait = match error {
            WatchError::Expired => Duration::from_millis(250),
            WatchError::Other {
                wait_seconds: wait @ 1..,
                ..
            } => Duration::from_secs(wait.into()),
            _ => return Err(error),
        };
        if Instant::now() + wait > deadline
            || (attempts == OPTIONAL_KIND_ATTEMPTS && !kind.is_required())
        {
            return Err(error);
        }
        sleep(wait).await;
    }
}

/// Loads a context's cluster into the site. Fails if nodes or pods cannot be listed. Any other kind
/// that cannot be listed is reported, and stays unknown.
pub async fn list_into(
    site: &mut Site,
    context: &str,
    manager: Option<&str>,
    kinds: &[Kind],
    inputs: &Inputs,
) -> Result<()> {
    let server = server(context, inputs).await?;
    let lists = futures::future::join_all(
        kinds
            .iter()
            .map(|&kind| list_with_retries(&server, kind, None)),
    );
    let (lists, version) = futures::future::join(lists, server.version()).await;
    site.set_server_version(version.as_ref(), manager);
    let mut gaps = Vec::new();
    for (&kind, listed) in kinds.iter().zip(lists) {
        let plural = kind.plural();
        match listed {
            Ok(reader) => drop(site.replace_list(kind, *reader, manager)),
            Err(WatchError::Forbidden(Verb::List)) if kind.is_required() => {
                bail!(
                    "forbidden: the context's user needs permission to list {plural} in the whole cluster"
                )
            }
            Err(error) if kind.is_required() => {
                return Err(anyhow!(error.why(kind)).context(format!("cannot list {plural}")));
            }
            Err(error) => gaps.push((kind, unread_reason(&error))),
        }
    }
    if let Some(line) = describe_gaps(context, &gaps) {
        print::message(&line);
    }
    Ok(())
}

pub fn unread_reason(error: &WatchError) -> UnreadReason {
    match error {
        WatchError::Forbidden(_) => UnreadReason::Forbidden,
        WatchError::Absent => UnreadReason::Absent,
        _ => UnreadReason::Failing,
    }
}

/// Logs the kinds that `serve` cannot read from a cluster.
pub fn log_gaps(cluster: &str, gaps: &[(Kind, UnreadReason)]) {
    if let Some(line) = describe_gaps(cluster, gaps) {
        print::warn(&line);
    }
}

/// An add-on that is not installed is no problem, so only `--verbose` mentions it.
pub fn describe_gaps(cluster: &str, gaps: &[(Kind, UnreadReason)]) -> Option<String> {
    let mut gaps = gaps.to_vec();
    if !print::is_verbose() {
        gaps.retain(|(kind, gap)| !(kind.is_add_on() && *gap == UnreadReason::Absent));
    }
    Some(format!("{cluster}: {}", UnreadReason::line(&gaps)?))
}
