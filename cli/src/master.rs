//! Reads a Determined master's API. The token goes into one request header, and nowhere else.

use crate::inputs::split_manager;
use anyhow::{Context, Result, ensure};
use axum::http::{HeaderValue, Request, StatusCode, Uri, header};
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::{Client, Config};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use slotwise_policy::{Severity, Site};
use std::fmt;
use std::time::Duration;

const TOKEN_VARIABLE: &str = "DET_USER_TOKEN";
const MAX_BYTES: usize = 512 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
const CONCURRENT_REQUESTS: usize = 8;
const ATTEMPTS: u32 = 3;
/// Without this query, the master lists only 100 templates or bindings. Its other lists are whole by
/// default, and refuse the query.
const ALL_ITEMS: &str = "?limit=-1";
const KUBERNETES_POOL: &str = "RESOURCE_POOL_TYPE_K8S";

pub struct Master {
    client: Client,
    token: HeaderValue,
    /// The manager that the master's agents belong to, if `--master` names a manager.
    pub manager: Option<String>,
}

/// Why a poll failed. No variant holds text from the master, because that text might contain the token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Unreachable,
    TimedOut,
    TokenRefused,
    Forbidden,
    LoginPage,
    Truncated,
    TooLarge,
    NotDetermined,
    Status(StatusCode),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Failure::Unreachable => {
                "the master cannot be reached, or its certificate is not trusted"
            }
            Failure::TimedOut => "the master did not answer within 30 s",
            Failure::TokenRefused => "the master refuses the token, which may have expired",
            Failure::Forbidden => "the token's user is not allowed to read the master's agents",
            Failure::LoginPage => "the master's URL returns a login page instead of JSON",
            Failure::Truncated => "the master's reply is cut short",
            Failure::TooLarge => "the master's reply is larger than 512 MiB, which is the limit",
            Failure::NotDetermined => {
                "the reply does not come from a Determined master. Check the URL"
            }
            Failure::Status(status) => return write!(out, "the master answered {status}"),
        })
    }
}

impl std::error::Error for Failure {}

impl Failure {
    fn is_temporary(self) -> bool {
        match self {
            Failure::Status(status) => {
                status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
            }
            other => matches!(other, Failure::Unreachable | Failure::Truncated),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListReply {
    resource_pools: Vec<ListItem>,
    workspaces: Vec<ListItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListItem {
    id: i64,
    name: String,
    r#type: String,
}

impl Master {
    /// Parses `[MANAGER=]URL`. If the URL is empty, `DET_MASTER` is used.
    pub fn new(argument: &str) -> Result<Master> {
        let (manager, url) = split_manager(argument);
        let url = match url {
            "" => std::env::var("DET_MASTER").context("--master: give a URL, or set DET_MASTER")?,
            url => url.to_owned(),
        };
        // The `det` command has the same defaults for the scheme and the port.
        let url = if url.contains("://") {
            url
        } else if url.contains(':') {
            format!("http://{url}")
        } else {
            format!("http://{url}:8080")
        };
        ensure!(
            !url.contains(['@', '?']),
            "--master: the URL must not contain `@` or `?`. Put the token in {TOKEN_VARIABLE}."
        );
        let url: Uri = url
            .parse()
            .context("--master: the value is not a valid URL")?;
        let token = std::env::var(TOKEN_VARIABLE)
            .ok()
            .filter(|token| !token.trim().is_empty());
        let token = token.with_context(|| {
            format!("--master: set {TOKEN_VARIABLE} to the output of `det dev auth-token`")
        })?;
        let mut token =
            HeaderValue::from_str(&format!("Bearer {}", token.trim())).with_context(|| {
                format!("--master: {TOKEN_VARIABLE} has characters that a token cannot have")
            })?;
        token.set_sensitive(true);
        let mut config = Config::new(url);
        config.default_retry = false;
        Ok(Master {
            client: Client::try_from(config)?,
            token,
            manager: manager.map(str::to_owned),
        })
    }

    async fn get(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let request = tokio::time::timeout(TIMEOUT, self.send(path));
        request.await.unwrap_or(Err(Failure::TimedOut))
    }

    /// Sends one request. Redirects are not followed, so the token cannot reach another host.
    async fn send(&self, path: &str) -> Result<Vec<u8>, Failure> {
        let request =
            Request::get(format!("/api/v1/{path}")).header(header::AUTHORIZATION, &self.token);
        let request = request
            .body(Vec::new().into())
            .map_err(|_| Failure::Unreachable)?;
        let response = self
            .client
            .send(request)
            .await
            .map_err(|_| Failure::Unreachable)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => return Err(Failure::TokenRefused),
            StatusCode::FORBIDDEN => return Err(Failure::Forbidden),
            StatusCode::FOUND | StatusCode::SEE_OTHER | StatusCode::TEMPORARY_REDIRECT => {
                return Err(Failure::LoginPage);
            }
            status => return Err(Failure::Status(status)),
        }
        let body = Limited::new(response.into_body(), MAX_BYTES)
            .collect()
            .await;
        let body = body.map_err(|error| {
            if error.is::<LengthLimitError>() {
                Failure::TooLarge
            } else {
                Failure::Truncated
            }
        })?;
        let body = body.to_bytes().to_vec();
        match body.trim_ascii_start().first() {
            Some(b'<') => Err(Failure::LoginPage),
            None => Err(Failure::Truncated),
            _ => Ok(body),
        }
    }

    /// Loads the agents and the pools in one step. Returns the master's reply about the pools.
    pub async fn poll(&self, site: &mut Site, manager: Option<&str>) -> Result<Vec<u8>, Failure> {
        let (agents, pools) = futures::join!(self.get("agents"), self.get("resource-pools"));
        let (agents, pools) = match (agents?, pools) {
            // A proxy may allow only the list of agents, which is enough to count slots.
            (agents, Err(Failure::Forbidden | Failure::Status(StatusCode::NOT_FOUND))) => {
                (agents, Vec::new())
            }
            (agents, pools) => (agents, pools?),
        };
        load(site, &[agents.as_slice(), &pools].concat(), manager).map_err(|failure| {
            let is_truncated =
                |body: &Vec<u8>| !body.is_empty() && !body.trim_ascii_end().ends_with(b"}");
            if is_truncated(&agents) || is_truncated(&pools) {
                Failure::Truncated
            } else {
                failure
            }
        })?;
        Ok(pools)
    }

    /// Like `poll`, but retries a temporary failure. This is for commands that read the master once.
    pub async fn poll_with_retries(&self, site: &mut Site) -> Result<Vec<u8>, Failure> {
        let mut failures = 0;
        loop {
            match self.poll(site, self.manager.as_deref()).await {
                Err(failure) if failure.is_temporary() && failures + 1 < ATTEMPTS => failures += 1,
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_millis(250 << failures)).await;
        }
    }

    /// Loads templates, workspaces and bindings. Returns whether all of them were loaded. A verdict
    /// states an assumption about anything that is missing.
    pub async fn load_database(&self, site: &mut Site, pools: &[u8], with_templates: bool) -> bool {
        let listed = |reply: &[u8]| serde_json::from_slice::<ListReply>(reply).unwrap_or_default();
        let workspaces = self.get("workspaces").await.unwrap_or_default();
        let pools = listed(pools).resource_pools;
        // Only a master on Kubernetes has namespaces. Any other master fails the request.
        let mut with_namespaces = Vec::new();
        if pools.iter().any(|pool| pool.r#type == KUBERNETES_POOL) {
            with_namespaces = listed(&workspaces).workspaces;
        }
        let pool_requests = pools.into_iter().map(|pool| {
            let name = utf8_percent_encode(&pool.name, NON_ALPHANUMERIC);
            let path = format!("resource-pools/{name}/workspace-bindings{ALL_ITEMS}");
            (path, "resourcePoolName", Value::from(pool.name))
        });
        let workspace_requests = with_namespaces.into_iter().map(|workspace| {
            let path = format!("workspaces/{}/list-namespace-bindings", workspace.id);
            (path, "workspaceId", Value::from(workspace.id))
        });
        // A reply about bindings does not name its pool or workspace, so the name or the id is added.
        let bindings = stream::iter(pool_requests.chain(workspace_requests)).map(
            async |(path, key, owner)| {
                let mut reply: Value = serde_json::from_slice(&self.get(&path).await.ok()?).ok()?;
                reply.as_object_mut()?.insert(key.to_owned(), owner);
                Some(reply.to_string().into_bytes())
            },
        );
        let mut replies: Vec<Option<Vec<u8>>> =
            bindings.buffered(CONCURRENT_REQUESTS).collect().await;
        replies.push(Some(workspaces));
        if with_templates {
            replies.push(self.get(&format!("templates{ALL_ITEMS}")).await.ok());
        }
        let mut is_complete = true;
        for reply in replies {
            is_complete &= reply.is_some_and(|reply| load(site, &reply, None).is_ok());
        }
        is_complete
    }
}

fn load(site: &mut Site, replies: &[u8], manager: Option<&str>) -> Result<(), Failure> {
    let found = site.load_cluster(replies, manager);
    match found
        .iter()
        .find(|diagnostic| diagnostic.severity == Severity::Error)
    {
        None => Ok(()),
        Some(error) if error.code == "truncated" => Err(Failure::Truncated),
        Some(_) => Err(Failure::NotDetermined),
    }
}
