//! The one watch of an API server that fills a feed.

use super::feed::Feed;
use axum::http::StatusCode;
use futures::TryStreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::watcher::{self, Error, Event};
use kube::{Api, Client, ResourceExt};
use slotwise_policy::Slimmed;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// Lists again after any failure: a resumed watch is silent, so it could not show that all is well.
pub async fn follow(client: Client, manager: String, feed: Arc<Feed>) {
    let plural = feed.kind.plural();
    let resource = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("", "v1", feed.kind.name()),
        plural,
    );
    let mut failures = 0;
    loop {
        let Err(error) = watch(
            Api::all_with(client.clone(), &resource),
            &feed,
            &mut failures,
        )
        .await
        else {
            continue;
        };
        let code = match &error {
            Error::InitialListFailed(kube::Error::Api(status))
            | Error::WatchStartFailed(kube::Error::Api(status))
            | Error::WatchError(status) => status.code,
            _ => 0,
        };
        match code {
            410 if failures == 0 => {}
            403 => feed.fail(
                StatusCode::FORBIDDEN,
                &format!("Slotwise may not list and watch {plural}."),
            ),
            _ => feed.fail(
                StatusCode::SERVICE_UNAVAILABLE,
                "Slotwise cannot reach the API server.",
            ),
        }
        if code != 410 {
            eprintln!(
                "slotwise: {}",
                crate::print::plain(&format!("{manager}: {plural}: {error}"))
            );
        }
        tokio::time::sleep(Duration::from_millis(250 << failures.min(5))).await;
        failures += 1;
    }
}

async fn watch(api: Api<DynamicObject>, feed: &Feed, failures: &mut u32) -> Result<(), Error> {
    let reduce = |object: &DynamicObject| {
        let key = format!(
            "{}/{}",
            object.namespace().unwrap_or_default(),
            object.name_any()
        );
        Some((
            key,
            Slimmed::new(feed.kind, &serde_json::to_vec(object).ok()?)?,
        ))
    };
    let mut events = std::pin::pin!(watcher::watcher(
        api,
        watcher::Config::default().timeout(55)
    ));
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
            *failures = 0;
        }
    }
    Ok(())
}
