//! `/metrics`. A cluster that is not current has no counts here, so that no graph shows old ones as new.

use super::api;
use super::feed::now;
use super::mirror::{Answers, Mirror};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus::{GaugeVec, Opts, Registry, Result, TEXT_FORMAT, TextEncoder};
use slotwise_policy::{Freshness, Gap, WaitsFor};
use std::collections::BTreeSet;
use std::sync::Arc;
use tokio::sync::Mutex;

pub const ROUTE: &str = "/metrics";

pub async fn read(State(mirror): State<Arc<Mutex<Mirror>>>) -> Response {
    let mut mirror = mirror.lock_owned().await;
    match tokio::task::spawn_blocking(move || render(&mut mirror)).await {
        Ok(Ok(text)) => ([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response(),
        _ => api::status(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The metrics could not be made.",
        ),
    }
}

fn gauges(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
    let family = GaugeVec::new(Opts::new(name, help).namespace("slotwise"), labels)?;
    registry.register(Box::new(family.clone()))?;
    Ok(family)
}

fn render(mirror: &mut Mirror) -> Result<String> {
    let registry = Registry::new();
    // Before the counts, so that these are no older than their feeds are said to be.
    let behind = of_feeds(mirror, &registry)?;
    let answers = mirror.answers();
    of_files(mirror, &answers, &registry)?;
    of_pools(&answers, &behind, &registry)?;
    of_pending(&answers, &behind, &registry)?;
    TextEncoder::new().encode_to_string(&registry.gather())
}

/// Returns the managers whose numbers are not current.
fn of_feeds(mirror: &Mirror, registry: &Registry) -> Result<BTreeSet<String>> {
    let labels = ["manager", "kind"];
    let up = gauges(
        registry,
        "feed_up",
        "1 while the feed is current, and else 0.",
        &labels,
    )?;
    let age = gauges(
        registry,
        "feed_age_seconds",
        "Time since the feed was last known to be current.",
        &labels,
    )?;
    let mut pulses = Vec::new();
    for (feed, _) in &mirror.feeds {
        let upstream = feed.subscribe().borrow().upstream.clone();
        let is_left_out = matches!(upstream.gap(now()), Some(Gap::Absent | Gap::Forbidden));
        if feed.kind.is_required() || !is_left_out {
            pulses.push((
                feed.manager.clone(),
                feed.kind.plural(),
                feed.kind.is_required(),
                upstream.pulse,
            ));
        }
    }
    if let Some(polled) = mirror.agents.as_ref().map(|it| it.borrow().clone()) {
        pulses.push((polled.manager, "agents", true, polled.pulse));
    }
    let mut behind = BTreeSet::new();
    for (manager, kind, is_required, pulse) in pulses {
        let state = pulse.state(now()).state;
        up.with_label_values(&[&manager, kind])
            .set(f64::from(state == Freshness::Live));
        if let Some(then) = pulse.current_at() {
            age.with_label_values(&[&manager, kind])
                .set((now() - then).round() / 1000.0);
        }
        if state == Freshness::Loading || (is_required && state != Freshness::Live) {
            behind.insert(manager);
        }
    }
    Ok(behind)
}

fn of_files(mirror: &Mirror, answers: &Answers, registry: &Registry) -> Result<()> {
    let published = mirror.published.borrow();
    let error = gauges(
        registry,
        "config_error",
        "1 while the last edit of the config is not in use.",
        &[],
    )?;
    error
        .with_label_values::<&str>(&[])
        .set(f64::from(published.config_error.is_some()));
    let age = gauges(
        registry,
        "file_age_seconds",
        "The age of the file that the cluster was read from.",
        &["manager"],
    )?;
    let is_followed = |manager: &str| {
        let mut polled = mirror.agents.iter();
        mirror.feeds.iter().any(|(feed, _)| feed.manager == manager)
            || polled.any(|it| it.borrow().manager == manager)
    };
    for cluster in answers
        .pools
        .clusters
        .iter()
        .filter(|it| !is_followed(&it.manager))
    {
        let seconds = published.saved_at.map_or(f64::NAN, |it| {
            (now() / 1000.0).round() - it.as_second() as f64
        });
        age.with_label_values(&[&cluster.manager]).set(seconds);
    }
    Ok(())
}

fn of_pools(answers: &Answers, behind: &BTreeSet<String>, registry: &Registry) -> Result<()> {
    let slots = gauges(
        registry,
        "pool_slots",
        "A pool's slots by state. Pools may share slots.",
        &["manager", "pool", "state"],
    )?;
    let largest = gauges(
        registry,
        "pool_largest_task_slots",
        "The most slots with which a task starts now.",
        &["manager", "pool"],
    )?;
    let current = answers
        .pools
        .pools
        .iter()
        .filter(|it| it.usage_known && !behind.contains(&it.manager));
    for (pool, own) in current.filter_map(|pool| Some((pool, pool.slots?))) {
        let states = [
            ("used", own.used),
            ("free", own.free),
            ("stranded", own.stranded),
            ("offline", own.offline),
        ];
        for (state, count) in states {
            slots
                .with_label_values(&[&pool.manager, &pool.name, state])
                .set(count as f64);
        }
        if let Some(task) = pool.largest {
            largest
                .with_label_values(&[&pool.manager, &pool.name])
                .set(task.in_one_pod.max(task.in_several_pods) as f64);
        }
    }
    Ok(())
}

fn of_pending(answers: &Answers, behind: &BTreeSet<String>, registry: &Registry) -> Result<()> {
    let pods = gauges(
        registry,
        "pending_pods",
        "Pods that have no node, by cause.",
        &["manager", "cause"],
    )?;
    let clusters = answers
        .pools
        .clusters
        .iter()
        .filter(|it| it.manager_type.is_none() && it.usage_known);
    for manager in clusters
        .map(|it| &it.manager)
        .filter(|it| !behind.contains(*it))
    {
        for cause in WaitsFor::ALL
            .map(WaitsFor::name)
            .into_iter()
            .chain(["never", "new", "unknown"])
        {
            let own = answers
                .pending
                .iter()
                .filter(|pod| pod.manager == *manager && pod.cause() == cause);
            pods.with_label_values(&[manager, cause])
                .set(own.count() as f64);
        }
    }
    Ok(())
}
