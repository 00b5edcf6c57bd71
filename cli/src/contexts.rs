//! Reads a cluster once, through the kubeconfig.

use crate::api_server::ApiServer;
use crate::print;
use anyhow::{Context, Result, anyhow, bail};
use axum::http::Uri;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};
use slotwise_policy::{DumpReader, Gap, Kind, Setback, Site, Verb};
use std::net::IpAddr;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// A kind that nothing can be counted without is tried until `--request-timeout`, and any other this often.
const TRIES: u32 = 3;

pub fn current() -> Result<String> {
    let config = Kubeconfig::read().context("--live: cannot read the kubeconfig")?;
    let name = config.current_context.filter(|name| !name.is_empty());
    name.context("--live: the kubeconfig has no current context")
}

pub async fn server(context: &str, patience: Duration) -> Result<ApiServer> {
    let options = KubeConfigOptions {
        context: Some(context.to_owned()),
        ..Default::default()
    };
    let mut config = Config::from_kubeconfig(&options).await?;
    if is_loopback(&config.cluster_url) && config.proxy_url == proxy_of_environment() {
        // As kubectl, which reaches a local cluster directly.
        config.proxy_url = None;
    }
    ApiServer::new(config, patience)
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn proxy_of_environment() -> Option<Uri> {
    let values = ["HTTPS_PROXY", "https_proxy"].map(std::env::var);
    values
        .into_iter()
        .flatten()
        .find_map(|url| url.parse().ok())
}

/// Each page goes to the policy as it arrives, so no whole object is ever built.
async fn list(server: &ApiServer, kind: Kind) -> Result<Box<DumpReader>, Setback> {
    let (mut reader, mut next) = (Box::<DumpReader>::default(), String::new());
    loop {
        server
            .page(kind, &next, |piece| _ = reader.push(piece))
            .await?;
        (_, next) = reader.end_page().map_err(Setback::because)?;
        if next.is_empty() {
            return Ok(reader);
        }
    }
}

/// Tries again where the server has asked for that.
async fn list_patiently(server: &ApiServer, kind: Kind) -> Result<Box<DumpReader>, Setback> {
    let deadline = Instant::now() + server.patience;
    let mut tries = 0;
    loop {
        tries += 1;
        let setback = match list(server, kind).await {
            Ok(reader) => return Ok(reader),
            Err(setback) => setback,
        };
        let wait = match setback {
            Setback::Expired => Duration::from_millis(250),
            Setback::Other {
                wait_seconds: wait @ 1..,
                ..
            } => Duration::from_secs(wait.into()),
            _ => return Err(setback),
        };
        if Instant::now() + wait > deadline || (tries == TRIES && !kind.is_required()) {
            return Err(setback);
        }
        sleep(wait).await;
    }
}

/// Fails without nodes or pods. Any other kind that cannot be listed is named, and stays unknown.
pub async fn list_into(
    site: &mut Site,
    context: &str,
    manager: Option<&str>,
    patience: Duration,
) -> Result<()> {
    let server = server(context, patience).await?;
    let lists =
        futures::future::join_all(Kind::ALL.map(|kind| list_patiently(&server, kind))).await;
    let mut gaps = Vec::new();
    for (kind, listed) in Kind::ALL.into_iter().zip(lists) {
        let plural = kind.plural();
        match listed {
            Ok(reader) => drop(site.replace_list(kind, *reader, manager)),
            Err(Setback::Forbidden(Verb::List)) if kind.is_required() => {
                bail!("forbidden: it needs permission to list {plural} in the whole cluster")
            }
            Err(setback) if kind.is_required() => {
                return Err(anyhow!(setback.why(kind)).context(format!("listing {plural}")));
            }
            Err(Setback::Forbidden(_)) => gaps.push((kind, Gap::Forbidden)),
            Err(Setback::Absent) => gaps.push((kind, Gap::Absent)),
            Err(_) => gaps.push((kind, Gap::Failing)),
        }
    }
    name_gaps(context, &gaps);
    Ok(())
}

pub fn name_gaps(cluster: &str, gaps: &[(Kind, Gap)]) {
    if let Some(line) = Gap::line(gaps) {
        print::warn(&format!("{cluster}: {line}"));
    }
}
