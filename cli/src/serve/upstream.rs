//! The lists and watches of an API server that fill a cluster's feeds, one for each kind.

use super::feed::{Feed, now};
use crate::api_server::{ApiServer, Status, next_piece};
use crate::{contexts, print};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use slotwise_policy::{Following, Kind, Setback, Slimmed, Verb, WATCH_GRACE};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// How long the line that names the kinds that are not read waits for a slow list.
const PATIENCE: Duration = Duration::from_secs(30);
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

/// Starts to follow every kind of one cluster.
pub fn open(server: &ApiServer, manager: &str) -> Vec<Arc<Feed>> {
    let feeds = Kind::ALL
        .map(|kind| Arc::new(Feed::new(manager, kind)))
        .to_vec();
    for feed in &feeds {
        let upstream = Upstream {
            server: server.clone(),
            following: Following::new(feed.kind),
            feed: feed.clone(),
        };
        tokio::spawn(upstream.run());
    }
    tokio::spawn(name_gaps(manager.to_owned(), feeds.clone()));
    feeds
}

/// Prints one line, once the API server has answered for each kind.
async fn name_gaps(manager: String, feeds: Vec<Arc<Feed>>) {
    let (required, others): (Vec<_>, Vec<_>) =
        feeds.iter().partition(|feed| feed.kind.is_required());
    join_all(required.iter().map(|feed| feed.answered())).await;
    let gaps = others.iter().map(async |feed| {
        let gap = timeout(PATIENCE, feed.answered()).await.ok()??;
        Some((feed.kind, gap))
    });
    let gaps: Vec<_> = join_all(gaps).await.into_iter().flatten().collect();
    contexts::name_gaps(&manager, &gaps);
}

struct Upstream {
    server: ApiServer,
    following: Following,
    feed: Arc<Feed>,
}

impl Upstream {
    async fn run(mut self) {
        loop {
            let result = match self.following.version().map(str::to_owned) {
                None => self.list().await,
                Some(version) => self.watch(&version).await,
            };
            let wait = result.err().map_or(0.0, |setback| {
                self.log(&setback);
                self.following.failed(setback, fastrand::f64())
            });
            self.feed.report(&self.following);
            sleep(Duration::from_secs_f64(wait / 1000.0)).await;
        }
    }

    /// Each cause once. `name_gaps` speaks for a kind that has never been given.
    fn log(&self, setback: &Setback) {
        let Feed { kind, manager, .. } = &*self.feed;
        let is_refusal = matches!(setback, Setback::Forbidden(_) | Setback::Absent);
        let is_gap =
            is_refusal && !kind.is_required() && self.following.pulse.current_at().is_none();
        if !is_gap && *setback != Setback::Expired && self.following.setback() != Some(setback) {
            print::warn(&format!(
                "{manager}: {}: {}",
                kind.plural(),
                setback.why(*kind)
            ));
        }
    }

    async fn list(&mut self) -> Result<(), Setback> {
        let (asked_at, mut objects, mut token) = (now(), BTreeMap::new(), String::new());
        loop {
            let mut bytes = Vec::new();
            self.server
                .page(self.feed.kind, &token, |piece| {
                    bytes.extend_from_slice(piece)
                })
                .await?;
            let page = serde_json::from_slice::<Page<'_>>(&bytes).ok();
            let Page { metadata, items } = page
                .filter(|page| !page.metadata.resource_version.is_empty())
                .ok_or_else(|| Setback::because("the answer is not a whole Kubernetes list"))?;
            for item in items.unwrap_or_default() {
                let (key, _, object) = self.reduce(item);
                objects.extend(object.map(|object| (key, object.to_json(""))));
            }
            token = metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                self.feed.replace(objects);
                self.following.listed(metadata.resource_version, asked_at);
                return Ok(());
            }
        }
    }

    /// Its key, its version, and what is passed on of it.
    fn reduce(&self, object: &RawValue) -> (String, String, Option<Slimmed>) {
        let Head { metadata } = serde_json::from_str(object.get()).unwrap_or_default();
        let key = format!("{}/{}", metadata.namespace, metadata.name);
        let slim = Slimmed::new(self.feed.kind, object.get().as_bytes());
        if slim.is_none() {
            let (kind, name) = (self.feed.kind.name(), key.trim_start_matches('/'));
            print::warn(&format!(
                "the {kind} {name} cannot be read, and is left out"
            ));
        }
        (key, metadata.resource_version, slim)
    }

    async fn watch(&mut self, version: &str) -> Result<(), Setback> {
        let (opened_at, seconds) = (now(), self.following.watch_seconds(now()));
        let grace = Duration::from_secs_f64(WATCH_GRACE / 1000.0);
        let end = Instant::now() + Duration::from_secs(seconds.into());
        let opening = timeout_at(
            end + grace,
            self.server.watch(self.feed.kind, version, seconds),
        );
        let mut body = opening.await.or(Err(Setback::Silent))??;
        let mut unread = Vec::new();
        loop {
            let next = timeout_at(end.max(Instant::now()) + grace, next_piece(&mut body));
            let Some(piece) = next.await.or(Err(Setback::Silent))?? else {
                return self.following.ended(version, opened_at, now());
            };
            unread.extend_from_slice(&piece);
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
                return Err(Setback::Expired);
            }
            self.feed.report(&self.following);
        }
    }

    fn apply(&mut self, line: &[u8]) -> Result<(), Setback> {
        // The counts would be wrong without an event that cannot be read.
        let event: Event<'_> = serde_json::from_slice(line).or(Err(Setback::Expired))?;
        let version = match event.r#type {
            "ERROR" => {
                let Status { code, message } =
                    serde_json::from_str(event.object.get()).unwrap_or_default();
                return Err(Setback::of_status(code, &message, Verb::Watch, 0));
            }
            "BOOKMARK" => {
                serde_json::from_str::<Head>(event.object.get())
                    .unwrap_or_default()
                    .metadata
                    .resource_version
            }
            action => {
                let (key, version, object) = self.reduce(event.object);
                self.feed
                    .change(key, &object.ok_or(Setback::Expired)?, action == "DELETED");
                version
            }
        };
        if !version.is_empty() {
            self.following.heard(version, now());
        }
        Ok(())
    }
}
