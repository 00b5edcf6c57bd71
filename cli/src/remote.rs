//! Asks a `slotwise serve`. The token goes into one request header, and redirects are not followed.

use crate::api_server::{Status, without_plugin_output};
use crate::args::{Command, Inputs};
use crate::serve::MAX_BODY_BYTES;
use crate::{contexts, kubeconfig};
use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::{Request, StatusCode, Uri, header};
use http_body_util::BodyExt;
use kube::config::AuthInfo;
use kube::{Client, Config};
use serde::de::DeserializeOwned;
use std::time::Duration;
use tokio::runtime::Runtime;

const SERVER_VARIABLE: &str = "SLOTWISE_SERVER";
const TOKEN_VARIABLE: &str = "SLOTWISE_TOKEN";
/// A user's other commands may hold the places that the server has for them.
const ATTEMPTS: u32 = 6;

pub struct Remote {
    client: Client,
    url: Uri,
    timeout: Duration,
    /// Requests run here, so that a caller can wait for them without being async.
    runtime: Option<Runtime>,
}

pub fn can_ask_server(command: &Command) -> bool {
    !matches!(
        command,
        Command::Serve(_) | Command::Snapshot | Command::Diff { .. } | Command::Completions { .. }
    )
}

/// Takes the server from the environment, unless the flags say where else the answer comes from.
pub fn choose_server(inputs: &mut Inputs, command: &Command) -> Result<()> {
    let can_ask = can_ask_server(command);
    ensure!(
        can_ask || inputs.server.is_none(),
        "this command reads a cluster itself, and does not take `--server`."
    );
    let has_settings = inputs.rules.is_some()
        || inputs.node_templates.is_some()
        || inputs.prefer_cpu_nodes.is_some()
        || !inputs.extended_resource_toleration.is_empty();
    if can_ask && !inputs.has_cluster() && !inputs.live && inputs.config.is_empty() && !has_settings
    {
        inputs.server = variable(SERVER_VARIABLE);
    }
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Only the ways to get a token. A client certificate, a password and a user to act as are left out.
fn kubeconfig_token(inputs: &Inputs) -> Result<AuthInfo> {
    let (current, config) = (
        contexts::current(inputs)?,
        kubeconfig::read(inputs.kubeconfig.as_deref())?,
    );
    let context = config.contexts.into_iter().find(|it| it.name == current);
    let name = context.and_then(|it| it.context?.user);
    let user = config
        .auth_infos
        .into_iter()
        .find(|it| Some(&it.name) == name.as_ref());
    let AuthInfo {
        token,
        token_file,
        exec,
        auth_provider,
        ..
    } = user.and_then(|it| it.auth_info).unwrap_or_default();
    ensure!(
        token.is_some() || token_file.is_some() || exec.is_some() || auth_provider.is_some(),
        "the context `{current}` has no token. Put one in {TOKEN_VARIABLE}."
    );
    Ok(AuthInfo {
        token,
        token_file,
        exec,
        auth_provider,
        ..AuthInfo::default()
    })
}

impl Remote {
    pub fn new(url: &str, inputs: &Inputs) -> Result<Remote> {
        ensure!(
            !url.contains(['@', '?']),
            "the server's URL must not contain `@` or `?`. Put the token in {TOKEN_VARIABLE}."
        );
        let url = url
            .parse::<Uri>()
            .ok()
            .filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.context("the server's URL must start with https:// or http://")?;
        let credentials = match variable(TOKEN_VARIABLE) {
            _ if inputs.send_kubeconfig_token => Some(kubeconfig_token(inputs)?),
            token => token.map(|token| AuthInfo {
                token: Some(token.into()),
                ..AuthInfo::default()
            }),
        };
        ensure!(
            credentials.is_none()
                || url.scheme_str() == Some("https")
                || contexts::is_loopback(&url),
            "Slotwise sends no token over plain HTTP, except to loopback. Use the server's https:// URL, or `kubectl port-forward`."
        );
        let mut config = Config::new(url.clone());
        (config.auth_info, config.default_retry, config.read_timeout) =
            (credentials.unwrap_or_default(), false, None);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let client = {
            let _context = runtime.enter();
            Client::try_from(config).map_err(without_plugin_output)
        };
        let client = match client {
            Ok(client) => client,
            Err(error) => {
                runtime.shutdown_background();
                return Err(error);
            }
        };
        Ok(Remote {
            client,
            url,
            timeout: inputs.request_timeout,
            runtime: Some(runtime),
        })
    }

    pub fn ask<T: DeserializeOwned>(&self, question: &slotwise_policy::Request) -> Result<T> {
        let runtime = self.runtime.as_ref().context("the connection is closed")?;
        let (client, body, timeout) = (
            self.client.clone(),
            serde_json::to_vec(question)?,
            self.timeout,
        );
        // The server would close the connection before the body is sent, which looks like a network error.
        ensure!(
            body.len() <= MAX_BODY_BYTES,
            "the files are larger than {} MiB together, which is the server's limit. Check fewer files at a time.",
            MAX_BODY_BYTES >> 20
        );
        let url = self.url.clone();
        let asking = runtime
            .spawn(async move { tokio::time::timeout(timeout, post(client, &url, body)).await });
        let reply = futures::executor::block_on(asking)?
            .map_err(|_| anyhow!("the server did not answer within {timeout:?}"))??;
        serde_json::from_slice(&reply).map_err(|_| anyhow!("the reply does not come from this release of `slotwise serve`. Check the server's URL."))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn post(client: Client, url: &Uri, body: Vec<u8>) -> Result<Vec<u8>> {
    let mut attempt = 0;
    loop {
        let request = Request::post("/api/v1/ask").header(header::CONTENT_TYPE, "application/json");
        let response = client.send(request.body(body.clone().into())?).await;
        let response = response.map_err(|error| {
            anyhow!(
                "cannot reach the server at {url}: {}",
                without_plugin_output(error).root_cause()
            )
        })?;
        let (code, reply) = (
            response.status(),
            response.into_body().collect().await?.to_bytes(),
        );
        if code == StatusCode::OK {
            return Ok(reply.into());
        }
        let Status { message, .. } = serde_json::from_slice(&reply).unwrap_or_default();
        attempt += 1;
        match code {
            StatusCode::TOO_MANY_REQUESTS if attempt < ATTEMPTS => {
                tokio::time::sleep(Duration::from_millis(100 << attempt)).await
            }
            StatusCode::UNAUTHORIZED => bail!(
                "the server answered {code}. {message} Put a token in {TOKEN_VARIABLE}, or pass `--send-kubeconfig-token`."
            ),
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => bail!(
                "{url} answered {code}. Give the address at which a browser shows the Slotwise dashboard."
            ),
            _ => bail!("the server answered {code}. {message}"),
        }
    }
}
