//! Serves `/metrics`. A cluster that is not current gets no counts, so that no graph shows old
//! numbers as new.

use super::feed::{Failure, now};
use super::routes::Served;
use super::site_pool::RunsOn;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus::{GaugeVec, Opts, Registry, Result, TEXT_FORMAT, TextEncoder};
use slotwise_policy::{
    Freshness, Kind, Pools, Queue, Site, Summary, UnreadReason, Unscheduled, WaitsFor,
};
use std::collections::BTreeSet;
use std::sync::Arc;

pub const ROUTE: &str = "/metrics";

/// What a scrape reads from the site.
pub struct Answers {
    pools: Pools,
    /// The summary of each manager.
    summaries: Vec<(String, Summary)>,
    queues: Vec<Queue>,
    pending: Vec<Unscheduled>,
}

impl Answers {
    fn of(site: &mut Site) -> Arc<Answers> {
        let pools = site.pools();
        let managers = pools.clusters.iter().map(|it| &it.manager);
        Arc::new(Answers {
            summaries: managers
                .map(|it| (it.clone(), site.summary(Some(it))))
                .collect(),
            pools,
            queues: site.queues(),
            pending: site.pending(),
        })
    }
}

pub async fn read(State(served): State<Served>) -> std::result::Result<Response, Failure> {
    let bug = |_| {
        Failure::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "Slotwise could not compute the metrics. This is a bug in Slotwise.",
        )
    };
    let registry = Registry::new();
    // Freshness is read before the counts, so that the counts are at least as new as it says.
    let not_current = add_feed_gauges(&served, &registry).map_err(bug)?;
    let (answers, _) = served
        .answers
        .sites
        .shared(&served.scraped, RunsOn::Copy, Answers::of)
        .await?;
    let text = render(&served, &answers, &not_current, &registry).map_err(bug)?;
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text).into_response())
}

fn gauges(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
    let family = GaugeVec::new(Opts::new(name, help).namespace("slotwise"), labels)?;
    registry.register(Box::new(family.clone()))?;
    Ok(family)
}

fn render(
    served: &Served,
    answers: &Answers,
    not_current: &BTreeSet<String>,
    registry: &Registry,
) -> Result<String> {
    add_file_gauges(served, answers, registry)?;
    add_gpu_gauges(answers, not_current, registry)?;
    add_pool_gauges(answers, not_current, registry)?;
    add_queue_gauges(answers, not_current, &stale_queues(served), registry)?;
    add_pending_gauges(answers, not_current, registry)?;
    TextEncoder::new().encode_to_string(&registry.gather())
}

/// Adds the gauges of the feeds, and returns the managers whose numbers are not current.
fn add_feed_gauges(served: &Served, registry: &Registry) -> Result<BTreeSet<String>> {
    let labels = ["manager", "kind"];
    let up = gauges(
        registry,
        "feed_up",
        "1 if the feed is current, and 0 otherwise.",
        &labels,
    )?;
    let age = gauges(
        registry,
        "feed_age_seconds",
        "Time since the feed was last known to be current.",
        &labels,
    )?;
    let mut trackers = Vec::new();
    for feed in served.feeds.values() {
        let upstream = feed.subscribe().borrow().upstream.clone();
        let is_left_out = matches!(
            upstream.unread_reason(now()),
            Some(UnreadReason::Absent | UnreadReason::Forbidden)
        );
        if feed.kind.is_required() || !is_left_out {
            trackers.push((
                feed.manager.clone(),
                feed.kind.plural(),
                feed.kind.is_required(),
                upstream.freshness,
            ));
        }
    }
    if let Some(polled) = served.agents.as_ref().map(|it| it.borrow().clone()) {
        trackers.push((polled.manager, "agents", true, polled.freshness));
    }
    let mut not_current = BTreeSet::new();
    for (manager, kind, is_required, freshness) in trackers {
        let state = freshness.state(now()).state;
        up.with_label_values(&[&manager, kind])
            .set(f64::from(state == Freshness::Live));
        if let Some(then) = freshness.current_at() {
            age.with_label_values(&[&manager, kind])
                .set((now() - then).round() / 1000.0);
        }
        if state == Freshness::Loading || (is_required && state != Freshness::Live) {
            not_current.insert(manager);
        }
    }
    Ok(not_current)
}

fn add_file_gauges(served: &Served, answers: &Answers, registry: &Registry) -> Result<()> {
    let published = served.published.borrow();
    let error = gauges(
        registry,
        "config_error",
        "1 if the latest edit of the config has an error and is not in use.",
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
        let is_polled = served
            .agents
            .as_ref()
            .is_some_and(|it| it.borrow().manager == manager);
        is_polled || served.managers.iter().any(|known| known == manager)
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

fn add_gpu_gauges(
    answers: &Answers,
    not_current: &BTreeSet<String>,
    registry: &Registry,
) -> Result<()> {
    let help = "Physical GPUs by state. Working means held by a running pod, whether or not the pod uses them.";
    let by_state = gauges(registry, "gpus", help, &["manager", "model", "state"])?;
    let help = "The physical GPUs that a namespace holds, working or stuck.";
    let by_team = gauges(registry, "team_gpus", help, &["manager", "model", "team"])?;
    for (manager, summary) in &answers.summaries {
        if !summary.usage_known || not_current.contains(manager) {
            continue;
        }
        for each in &summary.models {
            for (state, gpus) in each.gpus.parts() {
                by_state
                    .with_label_values(&[manager, &each.model, state.name()])
                    .set(gpus);
            }
        }
        for team in &summary.teams {
            by_team
                .with_label_values(&[manager, &team.model, &team.name])
                .set(team.gpus);
        }
    }
    Ok(())
}

fn add_pool_gauges(
    answers: &Answers,
    not_current: &BTreeSet<String>,
    registry: &Registry,
) -> Result<()> {
    let slots = gauges(
        registry,
        "pool_slots",
        "A pool's slots by state. Pools may share slots.",
        &["manager", "pool", "state"],
    )?;
    let largest = gauges(
        registry,
        "pool_largest_task_slots",
        "The most slots that a task can request and still start now.",
        &["manager", "pool"],
    )?;
    for pool in &answers.pools.pools {
        let Some(own) = pool.slots else { continue };
        if !pool.usage_known || not_current.contains(&pool.manager) {
            continue;
        }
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

/// The managers with a feed of Kueue's objects that was current once, and is not current now.
fn stale_queues(served: &Served) -> BTreeSet<String> {
    let mut managers = BTreeSet::new();
    for feed in served.feeds.values() {
        let freshness = feed.subscribe().borrow().upstream.freshness.clone();
        if matches!(
            feed.kind,
            Kind::ClusterQueue
                | Kind::LocalQueue
                | Kind::Cohort
                | Kind::ResourceFlavor
                | Kind::Topology
                | Kind::Workload
        ) && freshness.current_at().is_some()
            && freshness.state(now()).state != Freshness::Live
        {
            managers.insert(feed.manager.clone());
        }
    }
    managers
}

fn add_queue_gauges(
    answers: &Answers,
    not_current: &BTreeSet<String>,
    stale_queues: &BTreeSet<String>,
    registry: &Registry,
) -> Result<()> {
    let labels = ["manager", "queue", "cohort", "flavor", "resource"];
    let family = |name, help| gauges(registry, name, help, &labels);
    let nominal = family(
        "queue_nominal",
        "A ClusterQueue's own quota, in cores, bytes or devices.",
    )?;
    let used = family(
        "queue_used",
        "The quota that Workloads have reserved, with what they borrow.",
    )?;
    let borrowed = family(
        "queue_borrowed",
        "The reserved quota that is above the nominal quota.",
    )?;
    let starts_now = family(
        "queue_starts_now",
        "One-device Jobs that would be admitted and bound now.",
    )?;
    let pending = gauges(
        registry,
        "queue_pending_workloads",
        "Workloads that wait in a ClusterQueue.",
        &["manager", "queue"],
    )?;
    for row in &answers.queues {
        if not_current.contains(&row.manager) || stale_queues.contains(&row.manager) {
            continue;
        }
        let cohort = row.cohort.as_deref().unwrap_or_default();
        let values: [&str; 5] = [&row.manager, &row.name, cohort, &row.flavor, &row.resource];
        nominal.with_label_values(&values).set(row.nominal);
        if row.reservations_known {
            used.with_label_values(&values).set(row.used);
            borrowed.with_label_values(&values).set(row.borrowed);
            pending
                .with_label_values(&[&row.manager, &row.name])
                .set(row.pending as f64);
        }
        if row.usage_known {
            starts_now
                .with_label_values(&values)
                .set(row.starts_now as f64);
        }
    }
    Ok(())
}

fn add_pending_gauges(
    answers: &Answers,
    not_current: &BTreeSet<String>,
    registry: &Registry,
) -> Result<()> {
    let pods = gauges(
        registry,
        "pending_pods",
        "Pods that have no node, by cause.",
        &["manager", "cause"],
    )?;
    for cluster in &answers.pools.clusters {
        let manager = &cluster.manager;
        if cluster.manager_type.is_some() || !cluster.usage_known || not_current.contains(manager) {
            continue;
        }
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
