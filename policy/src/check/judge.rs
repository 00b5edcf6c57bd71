//! One submission through the gates, onto a cluster, and into a report.

use crate::admission::gates::Admission;
use crate::advice::{self, Subject, notes};
use crate::cluster::Cluster;
use crate::cluster::constraints::{LabelSelector, PodTerm};
use crate::document::{Findings, emit};
use crate::placement::{self, Copies};
use crate::platforms::DEFAULT_MANAGER;
use crate::pools::{Census, PoolState, gpu_label};
use crate::scheduling::Candidate;
use crate::submission::{PodSet, Route, Submission};
use slotwise_api::{PodLine, PoolRef, Report, Verdict};

/// `manager` says where a submission without a pool runs.
pub fn judge(
    census: Census<'_>,
    submission: Submission,
    manager: Option<&str>,
    findings: &mut Findings,
) -> Report {
    let Submission {
        route,
        mut workload,
        unbuilt_pods,
    } = submission;
    let pool = route.pool.and_then(|index| census.layout.pools.get(index));
    let cluster = census.cluster_of(manager_for(census, pool, manager));

    let admit = |set: &mut PodSet| {
        Admission {
            template: &mut set.template,
            settings: census.settings,
            findings,
        }
        .admit()
    };
    let admitted: Vec<Option<Candidate>> = workload.pod_sets.iter_mut().map(admit).collect();
    let pods: Option<Vec<Candidate>> = admitted.into_iter().collect();

    let mut routed = routed(route, pool, findings);
    let sets = &workload.pod_sets;
    let Some(first) = sets.first() else {
        routed.pods = unbuilt_pods;
        return routed;
    };
    let Some(pods) = pods else {
        return showing(first, routed);
    };
    let Some(cluster) = cluster else {
        findings.add(notes::nothing_to_try_on());
        return showing(first, routed);
    };

    let copies: Vec<Copies<'_>> = pods
        .iter()
        .zip(sets)
        .map(|(pod, set)| Copies {
            pod,
            count: set.count,
        })
        .collect();
    let placements = placement::place(&copies, cluster);

    let slot = pool
        .and_then(|pool| pool.tally.as_ref())
        .map(|tally| &tally.slot);
    let label = pool.map(|pool| pool.label.as_str());
    let mut reports = Vec::new();
    for ((set, pod), placement) in sets.iter().zip(&pods).zip(&placements) {
        let mut report = showing(set, routed.clone());
        let subject = Subject {
            set,
            pod,
            slot,
            cluster,
        };
        advice::verdict::placed(subject, placement, label, &mut report, findings);
        add_caveats(census, pod, cluster, report.verdict, findings);
        reports.push(report);
    }
    reports
        .into_iter()
        .rev()
        .max_by_key(|report| report.verdict)
        .unwrap_or(routed)
}

/// The pool's manager, the one that was asked for, or else the first.
fn manager_for<'a>(
    census: Census<'a>,
    pool: Option<&'a PoolState>,
    asked: Option<&'a str>,
) -> &'a str {
    pool.map(|pool| pool.definition.manager.as_str())
        .or(asked)
        .or(census.layout.managers.first().map(String::as_str))
        .or(census.clusters().next().map(|(manager, _)| manager))
        .unwrap_or(DEFAULT_MANAGER)
}

/// What is known before any cluster is.
fn routed(route: Route, pool: Option<&PoolState>, findings: &Findings) -> Report {
    Report {
        verdict: if findings.has_errors() {
            Verdict::Invalid
        } else {
            Verdict::Valid
        },
        pool: pool.map(|pool| PoolRef {
            manager: pool.definition.manager.clone(),
            name: pool.definition.name.clone(),
        }),
        pod_spec: route.device,
        choices: route.choices,
        profiles: route.profiles,
        ..Report::default()
    }
}

fn showing(set: &PodSet, report: Report) -> Report {
    let pod = &set.template.pod;
    let line = |(text, span): (String, crate::document::Span)| PodLine {
        text,
        layer: span.origin,
    };
    Report {
        pod: serde_json::to_value(pod).ok(),
        pod_lines: emit::lines(pod).into_iter().map(line).collect(),
        pods: set.count,
        ..report
    }
}

/// What the cluster does not show, where it could change this verdict.
fn add_caveats(
    census: Census<'_>,
    pod: &Candidate,
    cluster: &Cluster,
    verdict: Verdict,
    findings: &mut Findings,
) {
    let settings = census.settings;
    if !cluster.knows_pods {
        findings.add(notes::usage_unknown());
    }
    if pod.may_need_plugin()
        && cluster
            .machines()
            .any(|machine| pod.needs_plugin_on(machine))
    {
        findings.add(notes::depends_on_plugin(
            "The result",
            settings.extended_resource_toleration,
        ));
    }
    if let Some(preference) = &settings.prefer_cpu_nodes
        && !pod.pod.requests.has_gpu()
        && let Some(fault) = gpu_label::fault(preference, [cluster])
    {
        findings.add(notes::gpu_label(preference, &fault));
    }
    let mut terms = pod.constraints.attracted_to.iter().chain(&pod.pod.repels);
    if cluster.namespaces().is_empty() && terms.any(selects_namespaces) {
        findings.add(notes::namespaces_unknown());
    }
    if verdict != Verdict::Fits && cluster.has_node_groups() {
        findings.add(notes::may_scale_up());
    }
}

fn selects_namespaces(term: &PodTerm) -> bool {
    term.namespace_selector
        .as_ref()
        .is_some_and(|selector| *selector != LabelSelector::default())
}
