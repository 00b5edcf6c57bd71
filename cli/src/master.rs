//! Reads a Determined master's API. The token goes into one request header, and nowhere else.

use crate::inputs::for_manager;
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

const TOKEN: &str = "DET_USER_TOKEN";
const MAX_BYTES: usize = 512 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
const AT_ONCE: usize = 8;
const ATTEMPTS: u32 = 3;

pub struct Master {
    client: Client,
    token: HeaderValue,
    /// Whose agents it has, if the user has said.
    pub manager: Option<String>,
}

/// Why a poll gave no numbers. None of these repeats what the master sent, which might echo the token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Unreachable,
    NoAnswer,
    TokenRefused,
    Forbidden,
    LoginPage,
    CutShort,
    TooLarge,
    NotItsReply,
    Status(StatusCode),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Failure::Unreachable => {
                "the master cannot be reached, or its certificate is not trusted"
            }
            Failure::NoAnswer => "the master did not answer within 30 s",
            Failure::TokenRefused => "the master refuses the token, which may have expired",
            Failure::Forbidden => "the token's user may not read the master's agents",
            Failure::LoginPage => "the master's address gives a login page, and not JSON",
            Failure::CutShort => "the master's reply is cut short",
            Failure::TooLarge => "the master's reply is larger than 512 MiB, which is the limit",
            Failure::NotItsReply => "the reply is not that of a Determined master",
            Failure::Status(status) => return write!(out, "the master answered {status}"),
        })
    }
}

impl std::error::Error for Failure {}

impl Failure {
    fn may_pass(self) -> bool {
        match self {
            Failure::Status(status) => {
                status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
            }
            other => matches!(other, Failure::Unreachable | Failure::CutShort),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    resource_pools: Vec<Named>,
    workspaces: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    id: i64,
    name: String,
}

impl Master {
    /// `argument` is `[MANAGER=]URL`. Without a URL, it is in `DET_MASTER`.
    pub fn new(argument: &str) -> Result<Master> {
        let (manager, url) = for_manager(argument);
        let url = match url {
            "" => std::env::var("DET_MASTER").context("--master: give a URL, or set DET_MASTER")?,
            url => url.to_owned(),
        };
        // As `det` reads an address that has no scheme.
        let url = match (url.contains("://"), url.contains(':')) {
            (true, _) => url,
            (false, true) => format!("http://{url}"),
            (false, false) => format!("http://{url}:8080"),
        };
        ensure!(
            !url.contains(['@', '?']),
            "--master: give the master's address alone, and the token in {TOKEN}"
        );
        let url: Uri = url.parse().context("--master: this is not a URL")?;
        let token = std::env::var(TOKEN)
            .ok()
            .filter(|token| !token.trim().is_empty());
        let token = token
            .with_context(|| format!("--master: set {TOKEN}, as from `det dev auth-token`"))?;
        let mut token = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
            .with_context(|| format!("--master: {TOKEN} is not a token"))?;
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
        let asking = tokio::time::timeout(PATIENCE, self.ask(path));
        asking.await.unwrap_or(Err(Failure::NoAnswer))
    }

    /// It follows no redirect, so the token reaches no other host.
    async fn ask(&self, path: &str) -> Result<Vec<u8>, Failure> {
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
        let body = body.map_err(|error| match error.is::<LengthLimitError>() {
            true => Failure::TooLarge,
            false => Failure::CutShort,
        })?;
        let body = body.to_bytes().to_vec();
        match body.trim_ascii_start().first() {
            Some(b'<') => Err(Failure::LoginPage),
            None => Err(Failure::CutShort),
            _ => Ok(body),
        }
    }

    /// Loads the agents and the pools, both or neither. Returns the pools' reply.
    pub async fn poll(&self, site: &mut Site, manager: Option<&str>) -> Result<Vec<u8>, Failure> {
        let (agents, pools) = futures::join!(self.get("agents"), self.get("resource-pools"));
        let (agents, pools) = match (agents?, pools) {
            // A proxy may pass on the agents alone, and they are enough to count.
            (agents, Err(Failure::Forbidden | Failure::Status(StatusCode::NOT_FOUND))) => {
                (agents, Vec::new())
            }
            (agents, pools) => (agents, pools?),
        };
        load(site, &[agents.as_slice(), &pools].concat(), manager).map_err(|failure| {
            let is_cut =
                |body: &Vec<u8>| !body.is_empty() && !body.trim_ascii_end().ends_with(b"}");
            if is_cut(&agents) || is_cut(&pools) {
                Failure::CutShort
            } else {
                failure
            }
        })?;
        Ok(pools)
    }

    /// For a command that runs once. Returns the pools' reply.
    pub async fn poll_patiently(&self, site: &mut Site) -> Result<Vec<u8>, Failure> {
        let mut failures = 0;
        loop {
            match self.poll(site, self.manager.as_deref()).await {
                Err(failure) if failure.may_pass() && failures + 1 < ATTEMPTS => failures += 1,
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_millis(250 << failures)).await;
        }
    }

    /// Templates, workspaces and bindings. Returns whether all came: the rest stay assumptions.
    pub async fn load_database(&self, site: &mut Site, pools: &[u8], with_templates: bool) -> bool {
        let listed = |reply: &[u8]| serde_json::from_slice::<Listed>(reply).unwrap_or_default();
        let workspaces = self.get("workspaces").await.unwrap_or_default();
        let of_pools = listed(pools).resource_pools.into_iter().map(|pool| {
            let name = utf8_percent_encode(&pool.name, NON_ALPHANUMERIC);
            let path = format!("resource-pools/{name}/workspace-bindings");
            (path, "resourcePoolName", Value::from(pool.name))
        });
        let of_workspaces = listed(&workspaces).workspaces.into_iter().map(|each| {
            let path = format!("workspaces/{}/list-namespace-bindings", each.id);
            (path, "workspaceId", Value::from(each.id))
        });
        // These replies do not say whose they are.
        let bindings =
            stream::iter(of_pools.chain(of_workspaces)).map(async |(path, key, owner)| {
                let mut reply: Value = serde_json::from_slice(&self.get(&path).await.ok()?).ok()?;
                reply.as_object_mut()?.insert(key.to_owned(), owner);
                Some(reply.to_string().into_bytes())
            });
        let mut replies: Vec<Option<Vec<u8>>> = bindings.buffered(AT_ONCE).collect().await;
        replies.push(Some(workspaces));
        if with_templates {
            replies.push(self.get("templates").await.ok());
        }
        let loaded = replies
            .iter()
            .flatten()
            .filter(|reply| load(site, reply, None).is_ok());
        loaded.count() == replies.len()
    }
}

fn load(site: &mut Site, replies: &[u8], manager: Option<&str>) -> Result<(), Failure> {
    let found = site.load_cluster(replies, manager);
    match found.iter().find(|each| each.severity == Severity::Error) {
        None => Ok(()),
        Some(error) if error.code == "truncated" => Err(Failure::CutShort),
        Some(_) => Err(Failure::NotItsReply),
    }
}
