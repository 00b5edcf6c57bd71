//! What a verdict takes on trust, and how its headline says so.

use super::{Subject, causes, devices, kubelet, notes, queue, rollout, scale_up, volumes};
use slotwise_api::{Report, Verdict};
use slotwise_cluster::Kind;
use slotwise_cluster::constraints::{LabelSelector, PodTerm};
use slotwise_document::{Code, Findings, words};
use slotwise_engine::placement::{Outcome, Placement};
use slotwise_engine::scheduling::extended_resource_toleration;
use slotwise_frontends::assumption::{Assumption, Impact};

/// How many assumptions a headline spells out. The report has them all.
const IN_A_HEADLINE: usize = 3;

/// Those that come to light only once a pod is placed. The gates make the others.
const AFTER_PLACEMENT: [fn(Subject<'_>, &Placement<'_>) -> Vec<Assumption>; 9] = [
    unchecked_by_the_scheduler,
    of_the_file,
    queue::assumptions,
    rollout::assumptions,
    volumes::assumptions,
    devices::assumptions,
    kubelet::assumptions,
    scale_up::assumptions,
    scale_up::foresees_gpu_label,
];

pub fn find(
    subject: Subject<'_>,
    placement: &Placement<'_>,
    findings: &mut Findings,
) -> Vec<Assumption> {
    let mut found: Vec<Assumption> = AFTER_PLACEMENT
        .iter()
        .flat_map(|find| find(subject, placement))
        .collect();
    let Subject {
        pod,
        cluster,
        set,
        destination,
        ..
    } = subject;
    let mut add = |finding, code, impact, condition: &str| {
        findings.add(finding);
        found.push(Assumption::new(code, impact, condition).already_reported());
    };
    if !placement.capacity.is_exact && set.count > 1 {
        add(
            notes::order_matters(set.places.size),
            "order",
            Impact::MayNotStart,
            "the scheduler takes its pods in a good order",
        );
    }
    if !cluster.knows_pods {
        add(
            notes::usage_unknown(),
            "usage",
            Impact::MayNotStart,
            "no other pods are running",
        );
    }
    if pod.may_need_plugin() && cluster.nodes().any(|node| pod.needs_plugin_on(node)) {
        let is_on = extended_resource_toleration::is_on(destination);
        let finding = notes::depends_on_plugin("The result", is_on);
        let is_decisive = !is_on
            || placement
                .now
                .passed
                .iter()
                .filter_map(|index| cluster.node(*index))
                .filter(|node| !pod.needs_plugin_on(node))
                .count()
                < set.count.max(1) as usize;
        match (
            extended_resource_toleration::is_known(destination) || !is_decisive,
            is_on,
        ) {
            (true, _) => findings.add(finding),
            (false, true) => add(
                finding,
                PLUGIN,
                Impact::MayNotStart,
                "the API server runs ExtendedResourceToleration",
            ),
            (false, false) => add(
                finding,
                PLUGIN,
                Impact::MayStartSooner,
                "the API server does not run ExtendedResourceToleration",
            ),
        }
    }
    let mut terms = pod
        .constraints
        .pod_affinity_terms
        .iter()
        .chain(&pod.pod.pod_anti_affinity);
    if !cluster.records().knows(Kind::Namespace) && terms.any(selects_namespaces) {
        let condition = "its `namespaceSelector` goes by no label but a namespace's name";
        found.push(
            Assumption::new("not-loaded", Impact::MayChangeEitherWay, condition)
                .help("Load the namespaces."),
        );
    }
    found
}

const PLUGIN: &str = "extended-resource-toleration";

fn selects_namespaces(term: &PodTerm) -> bool {
    let selector = term.namespace_selector.as_ref();
    selector.is_some_and(|selector| *selector != LabelSelector::default())
}

fn of_the_file(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    let mut found = Vec::new();
    if placement.needs_one_arrangement {
        let assumption = Assumption::new(
            "order",
            Impact::MayNotStart,
            "the scheduler leaves room for the larger pods",
        );
        found.push(assumption.help(
            "They fit together only in some ways, and the scheduler places one pod at a time.",
        ));
    }
    if subject.pod.is_one_per_node && subject.set.count == 0 {
        let assumption = Assumption::new(
            "autoscaler",
            Impact::MayStartSooner,
            "no node that it selects is added later",
        );
        found.push(assumption.help("A DaemonSet starts a pod on each such node that joins."));
    }
    found
        .into_iter()
        .map(|assumption| assumption.at(subject.set.places.size))
        .collect()
}

/// Some of the nodes that the scheduler may pick would not start the pod.
fn unchecked_by_the_scheduler(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Assumption> {
    if matches!(placement.outcome, Outcome::Never(_)) || placement.now.passed.is_empty() {
        return Vec::new();
    }
    let failing = placement
        .now
        .rejected
        .iter()
        .filter(|group| group.is_bindable());
    let assumption = |group: &slotwise_engine::placement::RejectedNodes<'_>| {
        let cause = group.causes.first()?;
        let condition = format!(
            "the scheduler avoids {} where it would not start ({})",
            words::count(group.nodes.len(), "node"),
            causes::describe(cause, subject.pod),
        );
        let assumption = Assumption::new("bound-not-started", Impact::MayNotStart, condition);
        Some(assumption.at(subject.span_of(cause)).help(
            "The scheduler does not check this. Keep the pod off those nodes with an affinity.",
        ))
    };
    failing.filter_map(assumption).collect()
}

/// Lists those that could change the report's verdict, and puts them in its headline.
pub fn state(mut assumptions: Vec<Assumption>, report: &mut Report, findings: &mut Findings) {
    assumptions.retain(|assumption| assumption.could_change(report.verdict));
    let mut conditions: Vec<&str> = Vec::new();
    for assumption in &assumptions {
        if conditions.contains(&assumption.condition.as_str()) {
            continue;
        }
        conditions.push(&assumption.condition);
        let message = format!("It assumes that {}.", assumption.condition);
        if !assumption.is_reported {
            findings.add(
                Code::NotModelled
                    .at(assumption.span, &message)
                    .help(&assumption.help),
            );
        }
        report.assumes.push(slotwise_api::Assumption {
            code: assumption.code.to_owned(),
            message,
        });
    }
    if conditions.is_empty() || report.verdict == Verdict::Invalid {
        return;
    }
    let conditions = joined(&conditions);
    if assumptions.iter().any(Assumption::decides) {
        report.verdict = Verdict::Valid;
        report.summary = format!(
            "It is valid, but whether it starts is beyond Slotwise: it takes it that {conditions}."
        );
        report.waits_for.clear();
        report.blockers.clear();
        report.rearrangement = None;
    } else if report.verdict == Verdict::Fits {
        report.summary = format!("{}, if {conditions}.", report.summary.trim_end_matches('.'));
    } else {
        report.summary += &format!(" This assumes that {conditions}.");
    }
}

fn joined(conditions: &[&str]) -> String {
    let (shown, rest) = conditions.split_at(conditions.len().min(IN_A_HEADLINE));
    let more = match rest.len() {
        0 => String::new(),
        count => format!(" (and {})", words::count(count, "other assumption")),
    };
    format!("{}{more}", shown.join(", and "))
}
