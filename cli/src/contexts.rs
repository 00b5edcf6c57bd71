//! Reads a cluster through the kubeconfig.

use crate::print;
use anyhow::{Context, Result, anyhow, bail};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use slotwise_policy::{DumpReader, Gap, Kind, Site};
use std::time::Duration;

const PAGE: u32 = 2000;

pub fn current() -> Result<String> {
    let config = Kubeconfig::read().context("--live: cannot read the kubeconfig")?;
    let name = config.current_context.filter(|name| !name.is_empty());
    name.context("--live: the kubeconfig has no current context")
}

pub async fn client(context: &str) -> Result<Client> {
    let mut config = Config::from_kubeconfig(&KubeConfigOptions {
        context: Some(context.to_owned()),
        ..Default::default()
    })
    .await?;
    (config.connect_timeout, config.read_timeout) =
        (Some(Duration::from_secs(10)), Some(Duration::from_secs(90)));
    Ok(Client::try_from(config)?)
}

enum Listed {
    Whole(Box<DumpReader>),
    Refused(StatusCode),
}

/// Each page goes to the policy as it arrives, so no whole object is ever built.
async fn list(client: &Client, kind: Kind) -> Result<Listed> {
    let mut reader = Box::<DumpReader>::default();
    let mut params = ListParams::default().limit(PAGE);
    params.field_selector = kind.field_selector();
    loop {
        let request = kube::core::Request::new(kind.path()).list(&params)?;
        let (head, mut body) = client.send(request.map(Into::into)).await?.into_parts();
        if head.status != StatusCode::OK {
            return Ok(Listed::Refused(head.status));
        }
        while let Some(frame) = body.frame().await {
            reader.push(&frame?.into_data().unwrap_or_default());
        }
        match reader.end_page().map_err(|why| anyhow!(why))? {
            (_, next) if next.is_empty() => return Ok(Listed::Whole(reader)),
            (_, next) => params = params.continue_token(&next),
        }
    }
}

/// Fails without nodes or pods. Any other kind that cannot be listed is named, and stays unknown.
pub async fn list_into(site: &mut Site, context: &str, manager: Option<&str>) -> Result<()> {
    let client = client(context).await?;
    let lists = futures::future::join_all(Kind::ALL.map(|kind| list(&client, kind))).await;
    let mut gaps = Vec::new();
    for (kind, listed) in Kind::ALL.into_iter().zip(lists) {
        let plural = kind.plural();
        match listed {
            Ok(Listed::Whole(reader)) => drop(site.replace_list(kind, *reader, manager)),
            Ok(Listed::Refused(status)) if !kind.is_required() => {
                gaps.push((
                    kind,
                    Gap::of_status(status.as_u16()).unwrap_or(Gap::Failing),
                ));
            }
            Ok(Listed::Refused(StatusCode::FORBIDDEN)) => {
                bail!("forbidden: it needs permission to list {plural} in the whole cluster")
            }
            Ok(Listed::Refused(status)) => bail!("listing {plural} gave {status}"),
            Err(error) if kind.is_required() => return Err(error),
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
