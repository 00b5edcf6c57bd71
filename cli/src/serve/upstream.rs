//! The watches of an API server that fill a cluster's feeds, one for each kind.

use super::feed::Feed;
use crate::{contexts, print};
use axum::http::StatusCode;
use futures::TryStreamExt;
use futures::future::join_all;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::{self, Error, Event};
use kube::{Api, Client, ResourceExt};
use slotwise_policy::{AUTOSCALER_STATUS, Gap, Kind, Slimmed};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// The longest wait before a kind that is forbidden or absent is tried again.
const RARELY: Duration = Duration::from_secs(300);
/// How long the line that names such kinds waits for a slow list.
const PATIENCE: Duration = Duration::from_secs(30);

/// Starts to follow every kind of one cluster.
pub fn open(client: &Client, manager: &str) -> Vec<Arc<Feed>> {
    let feeds = Kind::ALL.map(|kind| Arc::new(Feed::new(kind))).to_vec();
    for feed in &feeds {
        let api = api_of(client.clone(), feed.kind);
        tokio::spawn(follow(api, manager.to_owned(), feed.clone()));
    }
    tokio::spawn(name_gaps(manager.to_owned(), feeds.clone()));
    feeds
}

fn api_of(client: Client, kind: Kind) -> Api<DynamicObject> {
    let version = kind.api_version().rsplit('/').next().unwrap_or_default();
    let gvk = GroupVersionKind::gvk(kind.group(), version, kind.name());
    let resource = ApiResource::from_gvk_with_plural(&gvk, kind.plural());
    match kind {
        Kind::ConfigMap => Api::namespaced_with(client, AUTOSCALER_STATUS.0, &resource),
        _ => Api::all_with(client, &resource),
    }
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

/// Lists again after any failure: a resumed watch is silent, so it could not show that all is well.
async fn follow(api: Api<DynamicObject>, manager: String, feed: Arc<Feed>) {
    let kind = feed.kind;
    let mut tries = Tries::default();
    loop {
        let Err(error) = watch(api.clone(), &feed, &mut tries).await else {
            continue;
        };
        let code = status_of(&error);
        let gap = Gap::of_status(code).filter(|_| !kind.is_required());
        if code != 410 || tries.failures > 0 {
            tell_viewers(&feed, code);
        }
        // `name_gaps` speaks for a kind that has never been given.
        let is_news = tries.failures == 0 && (gap.is_none() || tries.has_listed);
        if code != 410 && (kind.is_required() || is_news) {
            print::warn(&format!("{manager}: {}: {error}", kind.plural()));
        }
        sleep(tries.after_failure(gap)).await;
    }
}

fn status_of(error: &Error) -> u16 {
    match error {
        Error::InitialListFailed(kube::Error::Api(status))
        | Error::WatchStartFailed(kube::Error::Api(status))
        | Error::WatchError(status) => status.code,
        _ => 0,
    }
}

fn tell_viewers(feed: &Feed, code: u16) {
    let plural = feed.kind.plural();
    match Gap::of_status(code) {
        Some(Gap::Forbidden) => feed.fail(
            StatusCode::FORBIDDEN,
            &format!("Slotwise may not list and watch {plural}."),
        ),
        Some(Gap::Absent) if !feed.kind.is_required() => {
            feed.fail(
                StatusCode::NOT_FOUND,
                &format!("The cluster has no {plural}."),
            );
        }
        _ => feed.fail(
            StatusCode::SERVICE_UNAVAILABLE,
            "Slotwise cannot reach the API server.",
        ),
    }
}

#[derive(Default)]
struct Tries {
    has_listed: bool,
    /// Since the last list.
    failures: u32,
    /// Those of the failures that were a 403 or a 404.
    refusals: u32,
}

impl Tries {
    /// How long to wait. An API server that is starting refuses for a moment what it gave before.
    fn after_failure(&mut self, gap: Option<Gap>) -> Duration {
        let wait = match gap {
            None => Duration::from_millis(250 << self.failures.min(5)),
            Some(_) if self.has_listed => {
                RARELY.min(Duration::from_secs(5 << self.refusals.min(6)))
            }
            Some(_) => RARELY,
        };
        self.failures += 1;
        self.refusals += u32::from(gap.is_some());
        wait
    }
}

async fn watch(api: Api<DynamicObject>, feed: &Feed, tries: &mut Tries) -> Result<(), Error> {
    let reduce = |object: &DynamicObject| {
        let key = format!(
            "{}/{}",
            object.namespace().unwrap_or_default(),
            object.name_any()
        );
        let slim = Slimmed::new(feed.kind, &serde_json::to_vec(object).ok()?);
        if slim.is_none() {
            let (kind, name) = (feed.kind.name(), key.trim_start_matches('/'));
            print::warn(&format!(
                "the {kind} {name} cannot be read, and is left out"
            ));
        }
        Some((key, slim?))
    };
    let mut config = watcher::Config::default().timeout(55);
    config.field_selector = feed.kind.field_selector();
    let mut events = std::pin::pin!(watcher::watcher(api, config));
    let mut listed = BTreeMap::new();
    while let Some(event) = events.try_next().await? {
        match &event {
            Event::Init => listed.clear(),
            Event::InitApply(object) => {
                listed.extend(reduce(object).map(|(key, slim)| (key, slim.to_json(""))))
            }
            Event::InitDone => feed.replace(std::mem::take(&mut listed)),
            Event::Apply(object) | Event::Delete(object) => {
                reduce(object).into_iter().for_each(|(key, slim)| {
                    feed.change(key, &slim, matches!(event, Event::Delete(_)))
                });
            }
        }
        if matches!(event, Event::InitDone) {
            *tries = Tries {
                has_listed: true,
                ..Tries::default()
            };
        }
    }
    Ok(())
}
