//! One submission through the gates, onto a cluster, and into a report.

use crate::admission::gates::{Admission, cpu_preference};
use crate::advice::{self, Subject, doubts, gpu_forms, notes};
use crate::cluster::records::Records;
use crate::document::{Code, Findings, emit};
use crate::placement::{self, Copies, Placement};
use crate::platforms::DEFAULT_MANAGER;
use crate::pools::{Census, PoolState, gpu_label};
use crate::scheduling::Candidate;
use crate::submission::{PodSet, Route, Submission};
use slotwise_api::{PodLine, PoolRef, Report, Verdict};

/// What a submission comes with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub census: Census<'a>,
    /// Where a submission without a pool runs.
    pub manager: Option<&'a str>,
    /// The other objects of its file.
    pub own: &'a Records,
}

pub fn judge(context: Context<'_>, submission: Submission, findings: &mut Findings) -> Report {
    let Submission {
        route,
        mut workload,
        unbuilt_pods,
    } = submission;
    let census = context.census;
    let pool = route.pool.and_then(|index| census.layout.pools.get(index));
    let to = census
        .destination(manager_for(census, pool, context.manager))
        .with(context.own);

    let mut admitted = Vec::new();
    let is_well_formed = !findings.has_errors();
    for set in &mut workload.pod_sets {
        cpu_preference::apply(&mut set.template, census.settings, findings);
        let mut admission = Admission::new(to);
        let pod = if is_well_formed {
            admission.admit(&mut set.template)
        } else {
            None
        };
        findings.extend(std::mem::take(&mut admission.findings));
        admitted.push((pod, admission));
    }

    let mut routed = routed(route, pool, findings);
    let sets = &workload.pod_sets;
    let Some(first) = sets.first() else {
        routed.pods = unbuilt_pods;
        return routed;
    };
    let (pods, admissions): (Vec<Option<Candidate>>, Vec<Admission<'_>>) =
        admitted.into_iter().unzip();
    let Some(pods) = pods.into_iter().collect::<Option<Vec<Candidate>>>() else {
        let assumptions = admissions
            .into_iter()
            .flat_map(|admission| admission.assumptions);
        doubts::state(assumptions.collect(), &mut routed, findings);
        return showing(first, routed);
    };
    let Some(cluster) = to.cluster else {
        findings.add(notes::nothing_to_try_on());
        return showing(first, routed);
    };

    let copies = pods.iter().zip(sets).map(|(pod, set)| Copies {
        pod,
        count: set.count,
    });
    let placements = placement::place(&copies.collect::<Vec<_>>(), cluster, to);

    let slot = pool
        .and_then(|pool| pool.tally.as_ref())
        .map(|tally| &tally.slot);
    let label = pool.map(|pool| pool.label.as_str());
    let mut reports = Vec::new();
    for (((set, pod), admission), placement) in
        sets.iter().zip(&pods).zip(&admissions).zip(&placements)
    {
        let subject = Subject {
            set,
            pod,
            slot,
            cluster,
            to,
            imposed: &admission.imposed,
        };
        let mut report = showing(set, routed.clone());
        advice::verdict::placed(subject, placement, label, &mut report, findings);
        qualify(subject, admission, placement, &mut report, findings);
        reports.push(report);
    }
    reports
        .into_iter()
        .rev()
        .max_by_key(|report| report.verdict)
        .unwrap_or(routed)
}

/// Adds what the verdict rests on.
fn qualify(
    subject: Subject<'_>,
    admission: &Admission<'_>,
    placement: &Placement<'_>,
    report: &mut Report,
    findings: &mut Findings,
) {
    let mut assumptions = admission.assumptions.clone();
    assumptions.extend(doubts::find(subject, placement, findings));
    doubts::state(assumptions, report, findings);
    for imposed in subject.imposed {
        findings.add(
            Code::AddedByCluster
                .at(imposed.span, &imposed.message)
                .help(&imposed.help),
        );
    }
    if matches!(report.verdict, Verdict::Fits | Verdict::Waits) {
        report.unchecked = Some(notes::unchecked(subject.cluster));
    }
    if let Some(finding) = gpu_forms::only_a_part(subject, &placement.now.passed) {
        findings.add(finding);
    }
    if let Some(preference) = &subject.to.settings.prefer_cpu_nodes
        && !subject.pod.pod.requests.has_gpu()
        && let Some(fault) = gpu_label::fault(preference, [subject.cluster])
    {
        findings.add(notes::gpu_label(preference, &fault));
    }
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
