//! Lists and watches an API server, to fill one feed for each kind.

use super::feed::{Feed, now};
use crate::api_server::{ApiServer, Status, next_chunk};
use crate::{contexts, print};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use slotwise_policy::{Kind, ReducedObject, Verb, WATCH_GRACE, WatchError, WatchState};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// How long to wait for a slow list before logging which kinds cannot be read.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    namespace: String,
    name: String,
    resource_version: String,
    r#continue: Option<String>,
}

#[derive(Default, Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Metadata,
    #[serde(borrow, default)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// Starts to list and watch every kind in one cluster.
pub fn open(server: &ApiServer, manager: &str) -> Vec<Arc<Feed>> {
    let nodes = Arc::new(Feed::new(manager, Kind::Node));
    let outages = watch::Sender::new(String::new());
    let mut feeds = Vec::new();
    for kind in Kind::WATCHED {
        let feed = match kind {
            Kind::Node => nodes.clone(),
            _ => Arc::new(Feed::new(manager, kind)),
        };
        let upstream = Upstream {
            server: server.clone(),
            watch_state: WatchState::new(kind),
            wait: Duration::ZERO,
            feed: feed.clone(),
            nodes: nodes.clone(),
            outages: outages.clone(),
        };
        tokio::spawn(upstream.run());
        feeds.push(feed);
    }
    tokio::spawn(log_unread_kinds(manager.to_owned(), feeds.clone()));
    feeds
}

/// Logs the kinds that cannot be read, in one line, once the API server has answered for each kind.
async fn log_unread_kinds(manager: String, feeds: Vec<Arc<Feed>>) {
    let (required, others): (Vec<_>, Vec<_>) =
        feeds.iter().partition(|feed| feed.kind.is_required());
    join_all(required.iter().map(|feed| feed.answered())).await;
    let unread_kinds = others.iter().map(async |feed| {
        let unread_reason = timeout(FIRST_LIST_TIMEOUT, feed.answered()).await.ok()??;
        Some((feed.kind, unread_reason))
    });
    let unread_kinds: Vec<_> = join_all(unread_kinds).await.into_iter().flatten().collect();
    contexts::log_gaps(&manager, &unread_kinds);
}

struct Upstream {
    server: ApiServer,
    watch_state: WatchState,
    /// How long to wait before the next request.
    wait: Duration,
    feed: Arc<Feed>,
    nodes: Arc<Feed>,
    /// Tells all kinds of the cluster why its nodes or pods have lost the server.
    outages: watch::Sender<String>,
}

impl Upstream {
    async fn run(mut self) {
        loop {
            let mut outages = self.outages.subscribe();
            tokio::select! {
                biased;
                _ = outages.changed(), if self.watch_state.follows_outages() => {
                    self.watch_state.restart(outages.borrow().clone());
                }
                () = self.step() => {}
            }
            self.feed.report(&self.watch_state);
        }
    }

    /// Makes one list or one watch.
    async fn step(&mut self) {
        sleep(std::mem::take(&mut self.wait)).await;
        let result = match self.watch_state.version().map(str::to_owned) {
            None => self.list().await,
            Some(version) => self.watch(&version).await,
        };
        let Err(error) = result else { return };
        if self.watch_state.fall_back_after(&error) {
            return;
        }
        self.log(&error);
        let retry = self.watch_state.failed(error, fastrand::f64());
        self.wait = Duration::from_secs_f64(retry.wait / 1000.0);
        if let Some(why) = retry.outage {
            self.outages.send_replace(why);
        }
    }

    /// Logs an error, unless it repeats the last error. `log_unread_kinds` reports an optional kind
    /// that was never readable.
    fn log(&self, error: &WatchError) {
        let Feed { kind, manager, .. } = &*self.feed;
        let is_refusal = matches!(error, WatchError::Forbidden(_) | WatchError::Absent);
        let is_logged_at_start =
            is_refusal && !kind.is_required() && self.watch_state.freshness.current_at().is_none();
        if !is_logged_at_start
            && *error != WatchError::Expired
            && self.watch_state.error() != Some(error)
        {
            print::warn(&format!(
                "cannot read {} of manager {manager}: {}. Retrying.",
                kind.plural(),
                error.why(*kind)
            ));
        }
    }

    async fn list(&mut self) -> Result<(), WatchError> {
        if !self.feed.kind.is_required() {
            self.nodes.until_live().await;
        }
        let (asked_at, mut objects, mut token) = (now(), BTreeMap::new(), String::new());
        loop {
            let mut bytes = Vec::new();
            self.server
                .page(self.watch_state.resource(), None, &token, |chunk| {
                    bytes.extend_from_slice(chunk)
                })
                .await?;
            let page = serde_json::from_slice::<Page<'_>>(&bytes).ok();
            let Page { metadata, items } = page
                .filter(|page| !page.metadata.resource_version.is_empty())
                .ok_or_else(|| {
                    WatchError::because("the server's reply is not a complete Kubernetes list")
                })?;
            for item in items.unwrap_or_default() {
                let (key, _, object) = self.reduce(item);
                if let Some(object) = object {
                    objects.insert(key, object.to_json("").as_str().into());
                }
            }
            token = metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                if self.feed.kind == Kind::Node {
                    self.feed.set_server_version(self.server.version().await);
                }
                self.feed.replace(objects);
                self.watch_state
                    .listed(metadata.resource_version, asked_at, now());
                return Ok(());
            }
        }
    }

    /// Returns the object's key, its `resourceVersion`, and the fields that clients may see.
    fn reduce(&self, object: &RawValue) -> (String, String, Option<ReducedObject>) {
        let Head { metadata } = serde_json::from_str(object.get()).unwrap_or_default();
        let key = format!("{}/{}", metadata.namespace, metadata.name);
        let slim = ReducedObject::new(self.feed.kind, object.get().as_bytes());
        if slim.is_none() {
            let (kind, name) = (self.feed.kind.name(), key.trim_start_matches('/'));
            print::warn(&format!(
                "cannot read {kind} {name} of manager {}, so the counts leave it out",
                self.feed.manager
            ));
        }
        let placeholder = || ReducedObject::placeholder(self.feed.kind, object.get().as_bytes());
        (key, metadata.resource_version, slim.or_else(placeholder))
    }

    async fn watch(&mut self, version: &str) -> Result<(), WatchError> {
        let (opened_at, seconds) = (now(), self.watch_state.watch_seconds(now()));
        let grace = Duration::from_secs_f64(WATCH_GRACE / 1000.0);
        let end = Instant::now() + Duration::from_secs(seconds.into());
        let opening = timeout_at(
            end + grace,
            self.server
                .watch(self.watch_state.resource(), version, seconds),
        );
        let mut body = opening.await.or(Err(WatchError::TimedOut))??;
        let mut unread = Vec::new();
        loop {
            let next = timeout_at(end.max(Instant::now()) + grace, next_chunk(&mut body));
            let Some(chunk) = next.await.or(Err(WatchError::TimedOut))?? else {
                return self.watch_state.ended(version, opened_at, now());
            };
            unread.extend_from_slice(&chunk);
            let whole = unread
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |at| at + 1);
            for line in unread[..whole]
                .split(|byte| *byte == b'\n')
                .filter(|it| !it.trim_ascii().is_empty())
            {
                self.apply(line)?;
            }
            unread.drain(..whole);
            if unread.len() > MAX_EVENT_BYTES {
                return Err(WatchError::Expired);
            }
            self.feed.report(&self.watch_state);
        }
    }

    fn apply(&mut self, line: &[u8]) -> Result<(), WatchError> {
        // Skipping an unreadable event would make the counts wrong, so the kind is listed again.
        let event: Event<'_> = serde_json::from_slice(line).or(Err(WatchError::Expired))?;
        let version = match event.r#type {
            "ERROR" => {
                let Status { code, message } =
                    serde_json::from_str(event.object.get()).unwrap_or_default();
                return Err(WatchError::of_status(code, &message, Verb::Watch, 0));
            }
            "BOOKMARK" => {
                serde_json::from_str::<Head>(event.object.get())
                    .unwrap_or_default()
                    .metadata
                    .resource_version
            }
            action => {
                let (key, version, object) = self.reduce(event.object);
                self.feed.change(
                    key,
                    &object.ok_or(WatchError::Expired)?,
                    action == "DELETED",
                );
                version
            }
        };
        if !version.is_empty() {
            self.watch_state.event_received(version, now());
        }
        Ok(())
    }
}
