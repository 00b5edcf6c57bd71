//! Lists and watches the objects of one Kubernetes API server, and returns the responses as bytes.

use axum::http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::api::{ListParams, WatchParams};
use kube::client::{AuthError, Body};
use kube::{Client, Config};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use slotwise_policy::{ApiResource, SERVER_VERSION_PATH, ServerVersion, Verb, WatchError};
use std::time::Duration;
use tokio::time;

/// The characters that are escaped in a name that is a part of a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const PAGE_SIZE: u32 = 2000;
const VERSION_TIMEOUT: Duration = Duration::from_secs(5);
/// The limit for an error, and for the server's version.
const MAX_SHORT_REPLY_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub struct ApiServer {
    client: Client,
    /// How long to wait for the next byte of a list.
    pub timeout: Duration,
}

/// The Kubernetes `Status` in an error response, or in a watch's `ERROR` event.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    pub message: String,
}

impl ApiServer {
    pub fn new(mut config: Config, timeout: Duration) -> anyhow::Result<ApiServer> {
        // By default, the client silently retries a 429 or a 503 for minutes.
        config.default_retry = false;
        (config.connect_timeout, config.read_timeout) = (Some(timeout), None);
        let client = Client::try_from(config).map_err(without_plugin_output)?;
        Ok(ApiServer { client, timeout })
    }

    /// Streams one page of a list to `read`. The continue `token` is empty for the first page.
    /// Without a `namespace`, the whole cluster is listed.
    pub async fn page(
        &self,
        resource: ApiResource,
        namespace: Option<&str>,
        token: &str,
        read: impl FnMut(&[u8]),
    ) -> Result<(), WatchError> {
        let params = ListParams {
            limit: Some(PAGE_SIZE),
            field_selector: resource.kind.field_selector(),
            continue_token: Some(token.to_owned()).filter(|token| !token.is_empty()),
            ..ListParams::default()
        };
        let request = kube::core::Request::new(path_in(resource, namespace)).list(&params);
        self.stream(request.map_err(WatchError::because)?, read)
            .await
    }

    /// Sends a review, and returns it with the server's answer. A review changes nothing in the cluster.
    pub async fn create<K>(&self, review: &K) -> anyhow::Result<K>
    where
        K: kube::Resource<DynamicType = ()>
            + Clone
            + serde::Serialize
            + serde::de::DeserializeOwned
            + std::fmt::Debug,
    {
        let created = kube::Api::all(self.client.clone())
            .create(&Default::default(), review)
            .await;
        created.map_err(|error| anyhow::anyhow!("{}", without_plugin_output(error).root_cause()))
    }

    /// Reads one object of a kind that has no namespace.
    pub async fn get(&self, resource: ApiResource, name: &str) -> Result<Vec<u8>, WatchError> {
        let path = format!("{}/{}", resource.path(), utf8_percent_encode(name, ESCAPED));
        let request = Request::get(path).body(Vec::new());
        let mut object = Vec::new();
        let read = |chunk: &[u8]| object.extend_from_slice(chunk);
        self.stream(request.map_err(WatchError::because)?, read)
            .await?;
        Ok(object)
    }

    async fn stream(
        &self,
        request: Request<Vec<u8>>,
        mut read: impl FnMut(&[u8]),
    ) -> Result<(), WatchError> {
        let timed_out = |_| {
            WatchError::because(format!(
                "the API server did not answer within {:?}",
                self.timeout
            ))
        };
        let mut body = time::timeout(self.timeout, self.send(request, Verb::List))
            .await
            .map_err(timed_out)??;
        while let Some(chunk) = time::timeout(self.timeout, next_chunk(&mut body))
            .await
            .map_err(timed_out)??
        {
            read(&chunk);
        }
        Ok(())
    }

    /// Returns `None` if the server does not say, as behind a proxy that passes only lists on.
    pub async fn version(&self) -> Option<ServerVersion> {
        let read = async {
            let request = Request::get(SERVER_VERSION_PATH).body(Vec::new()).ok()?;
            let body = self.send(request, Verb::List).await.ok()?;
            let reply = Limited::new(body, MAX_SHORT_REPLY_BYTES).collect().await;
            serde_json::from_slice(&reply.ok()?.to_bytes()).ok()
        };
        time::timeout(self.timeout.min(VERSION_TIMEOUT), read)
            .await
            .ok()?
    }

    /// Starts a watch. The caller must set its own timeout.
    pub async fn watch(
        &self,
        resource: ApiResource,
        version: &str,
        seconds: u32,
    ) -> Result<Body, WatchError> {
        let mut params = WatchParams::default().timeout(seconds);
        params.field_selector = resource.kind.field_selector();
        let request = kube::core::Request::new(resource.path()).watch(&params, version);
        self.send(request.map_err(WatchError::because)?, Verb::Watch)
            .await
    }

    async fn send(&self, request: Request<Vec<u8>>, verb: Verb) -> Result<Body, WatchError> {
        let response = self.client.send(request.map(Into::into)).await;
        let (head, body) = response
            .map_err(|error| connection_error("the API server cannot be reached", error))?
            .into_parts();
        if head.status == StatusCode::OK {
            return Ok(body);
        }
        let retry_after = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        let is_temporary = [
            StatusCode::TOO_MANY_REQUESTS,
            StatusCode::SERVICE_UNAVAILABLE,
        ]
        .contains(&head.status);
        let text = Limited::new(body, MAX_SHORT_REPLY_BYTES).collect().await;
        let status: Option<Status> = text
            .ok()
            .and_then(|body| serde_json::from_slice(&body.to_bytes()).ok());
        let message = status.unwrap_or_default().message;
        let least_wait_seconds = if is_temporary { 1 } else { 0 };
        Err(WatchError::of_status(
            head.status.as_u16(),
            &message,
            verb,
            retry_after.unwrap_or(0).max(least_wait_seconds),
        ))
    }
}

fn path_in(resource: ApiResource, namespace: Option<&str>) -> String {
    let path = resource.path();
    match (namespace, path.rsplit_once('/')) {
        (Some(name), Some((group, plural))) => {
            format!(
                "{group}/namespaces/{}/{plural}",
                utf8_percent_encode(name, ESCAPED)
            )
        }
        _ => path,
    }
}

/// Reads the next chunk of a response. Returns `None` at the end.
pub async fn next_chunk(body: &mut Body) -> Result<Option<axum::body::Bytes>, WatchError> {
    let frame = body.frame().await.transpose();
    let frame = frame.map_err(|error| connection_error("the connection was interrupted", error))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn connection_error(what: &str, error: kube::Error) -> WatchError {
    WatchError::because(format!(
        "{what}: {}",
        without_plugin_output(error).root_cause()
    ))
}

/// The error of a credential plugin has the plugin's arguments, environment and output, which may hold credentials.
pub fn without_plugin_output(error: kube::Error) -> anyhow::Error {
    let error = anyhow::Error::from(error);
    for cause in error.chain() {
        if let Some(AuthError::AuthExecRun { out, .. }) = cause.downcast_ref() {
            let status = out.status;
            return anyhow::anyhow!(
                "the kubeconfig's credential plugin failed ({status}). Run `kubectl get nodes` to see why"
            );
        }
    }
    error
}
