//! Reads a cluster through the kubeconfig.

use anyhow::{Result, anyhow, bail};
use http_body_util::BodyExt;
use kube::api::ListParams;
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use slotwise_policy::{DumpReader, Kind, Site};
use std::time::Duration;

const PAGE: u32 = 2000;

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

/// Each page goes to the policy as it arrives, so no whole object is ever built. `None` if forbidden.
async fn list(client: &Client, kind: Kind) -> Result<Option<DumpReader>> {
    let (mut reader, mut params) = (DumpReader::default(), ListParams::default().limit(PAGE));
    loop {
        let request =
            kube::core::Request::new(format!("/api/v1/{}", kind.plural())).list(&params)?;
        let (head, mut body) = client.send(request.map(Into::into)).await?.into_parts();
        match head.status.as_u16() {
            200 => {}
            403 => return Ok(None),
            _ => bail!("listing {} gave {}", kind.plural(), head.status),
        }
        while let Some(frame) = body.frame().await {
            reader.push(&frame?.into_data().unwrap_or_default());
        }
        match reader.end_page().map_err(|why| anyhow!(why))? {
            (_, next) if next.is_empty() => return Ok(Some(reader)),
            (_, next) => params = params.continue_token(&next),
        }
    }
}

pub async fn list_into(site: &mut Site, context: &str, manager: Option<&str>) -> Result<()> {
    let client = client(context).await?;
    let lists = futures::future::try_join_all(Kind::ALL.map(|kind| list(&client, kind))).await?;
    for (kind, reader) in Kind::ALL.into_iter().zip(lists) {
        match reader {
            Some(reader) => drop(site.replace_list(kind, reader, manager)),
            // Only a `namespaceSelector` needs these, and its verdict says that they are missing.
            None if kind == Kind::Namespace => {}
            None => bail!(
                "forbidden: it needs permission to list {} in the whole cluster",
                kind.plural()
            ),
        }
    }
    Ok(())
}
