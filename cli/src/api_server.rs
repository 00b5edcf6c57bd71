//! Lists and watches of one Kubernetes API server, as bytes. No request waits without a limit.

use axum::http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::api::{ListParams, WatchParams};
use kube::client::Body;
use kube::{Client, Config};
use serde::Deserialize;
use slotwise_policy::{Kind, Setback, Verb};
use std::time::Duration;
use tokio::time::timeout;

const PAGE: u32 = 2000;
const MAX_REFUSAL_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub struct ApiServer {
    client: Client,
    /// How long a list may keep us waiting for its next byte.
    pub patience: Duration,
}

/// The body of a refusal, or of a watch's `ERROR` event.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    pub message: String,
}

impl ApiServer {
    pub fn new(mut config: Config, patience: Duration) -> anyhow::Result<ApiServer> {
        // By itself the client tries a 429 or a 503 again for minutes, and says nothing meanwhile.
        config.default_retry = false;
        (config.connect_timeout, config.read_timeout) = (Some(patience), None);
        let client = Client::try_from(config)?;
        Ok(ApiServer { client, patience })
    }

    /// `token` is empty for the first page.
    pub async fn page(
        &self,
        kind: Kind,
        token: &str,
        mut read: impl FnMut(&[u8]),
    ) -> Result<(), Setback> {
        let params = ListParams {
            limit: Some(PAGE),
            field_selector: kind.field_selector(),
            continue_token: Some(token.to_owned()).filter(|token| !token.is_empty()),
            ..ListParams::default()
        };
        let request = kube::core::Request::new(kind.path())
            .list(&params)
            .map_err(Setback::because)?;
        let late = |_| {
            Setback::because(format!(
                "the server did not answer within {:?}",
                self.patience
            ))
        };
        let mut body = timeout(self.patience, self.send(request, Verb::List))
            .await
            .map_err(late)??;
        while let Some(piece) = timeout(self.patience, next_piece(&mut body))
            .await
            .map_err(late)??
        {
            read(&piece);
        }
        Ok(())
    }

    /// The caller limits the wait.
    pub async fn watch(&self, kind: Kind, version: &str, seconds: u32) -> Result<Body, Setback> {
        let mut params = WatchParams::default().timeout(seconds);
        params.field_selector = kind.field_selector();
        let request = kube::core::Request::new(kind.path()).watch(&params, version);
        self.send(request.map_err(Setback::because)?, Verb::Watch)
            .await
    }

    async fn send(&self, request: Request<Vec<u8>>, verb: Verb) -> Result<Body, Setback> {
        let response = self.client.send(request.map(Into::into)).await;
        let (head, body) = response
            .map_err(|error| broken("the server cannot be reached", error))?
            .into_parts();
        if head.status == StatusCode::OK {
            return Ok(body);
        }
        let asked = head
            .headers
            .get(header::RETRY_AFTER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        let may_pass = [
            StatusCode::TOO_MANY_REQUESTS,
            StatusCode::SERVICE_UNAVAILABLE,
        ]
        .contains(&head.status);
        let text = Limited::new(body, MAX_REFUSAL_BYTES).collect().await;
        let status: Option<Status> = text
            .ok()
            .and_then(|it| serde_json::from_slice(&it.to_bytes()).ok());
        let message = status.unwrap_or_default().message;
        Err(Setback::of_status(
            head.status.as_u16(),
            &message,
            verb,
            asked.unwrap_or(0).max(may_pass.into()),
        ))
    }
}

/// `None` at the end.
pub async fn next_piece(body: &mut Body) -> Result<Option<axum::body::Bytes>, Setback> {
    let frame = body.frame().await.transpose();
    let frame = frame.map_err(|error| broken("the connection broke off", error))?;
    Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
}

fn broken(what: &str, error: kube::Error) -> Setback {
    Setback::because(format!(
        "{what}: {}",
        anyhow::Error::from(error).root_cause()
    ))
}
