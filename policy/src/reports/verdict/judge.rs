//! A platform's plan against a cluster.

use super::assumptions;
use super::never::Case;
use crate::cluster::Cluster;
use crate::document::{Code, Findings, emit, words};
use crate::platforms::{DEFAULT_MANAGER, Plan, prefer_cpu};
use crate::reports::drift;
use crate::reports::pool_findings::{depends_on_plugin, usage_unknown};
use crate::reports::reasons::Trial;
use crate::reports::site::Site;
use crate::scheduling::{Candidate, Fit, World, node_affinity};
use slotwise_api::*;

impl Site {
    /// `manager` says where a plan without a pool runs.
    pub(super) fn judge(
        &self,
        mut plan: Plan,
        manager: Option<&str>,
        findings: &mut Findings,
    ) -> Report {
        let pool = plan.pool.and_then(|index| self.layout.pools.get(index));
        let mut report = Report {
            verdict: if findings.has_errors() {
                Verdict::Invalid
            } else {
                Verdict::Valid
            },
            pool: pool.map(|pool| PoolRef {
                manager: pool.plan.manager.clone(),
                name: pool.plan.name.clone(),
            }),
            pod_spec: plan.device,
            choices: std::mem::take(&mut plan.choices),
            profiles: std::mem::take(&mut plan.profiles),
            pods: plan.pods,
            ..Report::default()
        };
        let Some(mut launch) = plan.launch.take() else {
            return report;
        };
        let prefers = prefer_cpu::apply(&mut launch.pod, &self.settings, findings);
        report.pod_lines = emit::lines(&launch.pod)
            .into_iter()
            .map(|(text, span)| PodLine {
                text,
                layer: span.origin,
            })
            .collect();
        report.pod = serde_json::to_value(&launch.pod).ok();
        let Some(pod) = launch
            .candidate(&self.settings)
            .filter(|_| report.verdict == Verdict::Valid)
        else {
            return report;
        };
        let spec = launch.pod.get("spec");
        assumptions::of_spec(spec, findings);

        let first =
            self.managers()
                .first()
                .or(self.clusters.known().next().map(|held| &held.manager));
        let manager = pool
            .map(|pool| pool.plan.manager.as_str())
            .or(manager)
            .or(first.map(String::as_str))
            .unwrap_or(DEFAULT_MANAGER);
        let Some(cluster) = self.cluster_of(manager) else {
            findings.add(
                Code::NoCluster
                    .anywhere("No nodes are loaded to try this on.")
                    .help("Load `kubectl get nodes,pods,namespaces -A -o json`."),
            );
            return report;
        };
        let slot = pool
            .and_then(|pool| pool.tally.as_ref())
            .map(|tally| &tally.slot)
            .filter(|_| plan.slots.is_some());
        let place = pool
            .map(|pool| format!(" in {}", words::quote(&self.layout.label(&pool.plan))))
            .unwrap_or_default();
        decide(
            &Case {
                plan: &plan,
                spec,
                pod: &pod,
                slot,
                cluster,
            },
            &place,
            &mut report,
            findings,
        );

        if !cluster.knows_pods {
            findings.add(usage_unknown());
        }
        if pod.may_need_plugin()
            && cluster
                .nodes()
                .any(|(_, machine, _)| pod.needs_plugin_on(machine))
        {
            findings.add(depends_on_plugin(
                "The result",
                self.settings.extended_resource_toleration,
            ));
        }
        let label = self.settings.prefer_cpu_nodes.as_ref().filter(|_| prefers);
        label
            .and_then(|label| drift::label_fault(label, cluster))
            .into_iter()
            .for_each(|finding| findings.add(finding));
        assumptions::of_cluster(&pod, cluster, report.verdict, findings);
        report
    }
}

fn decide(case: &Case<'_>, place: &str, report: &mut Report, findings: &mut Findings) {
    let Case {
        plan, pod, cluster, ..
    } = *case;
    let everywhere = || cluster.nodes().map(|(index, ..)| index);
    let fit = Fit::new(pod, cluster, World::Now);
    let now = Trial::new(pod, &fit, cluster, &mut everywhere());
    let bind = |fit: &Fit, passed: &[usize]| match fit.copies_interact() {
        true => fit.capacity(
            pod,
            cluster,
            &mut everywhere(),
            plan.pods.max(passed.len() as i64),
        ),
        false => fit.capacity(pod, cluster, &mut passed.iter().copied(), plan.pods),
    };
    let capacity = bind(&fit, &now.passed);
    report.capacity = capacity
        .exact
        .then(|| capacity.total().min(crate::document::tree::MAX_SAFE));
    report.refusals = now.refusals(pod, cluster);
    (report.nodes, report.preferred_nodes) = names(&now.passed, pod, cluster);
    if !capacity.exact && plan.pods > 1 {
        let message = "These pods constrain each other, so how many start depends on the order that the scheduler picks.";
        findings.add(
            Code::OrderMatters
                .at(plan.span, message)
                .help("The verdict assumes a good order."),
        );
    }
    let what = if plan.pods == 1 {
        "It starts".to_owned()
    } else {
        format!("Its {} pods start", plan.pods)
    };
    if capacity.total() >= plan.pods {
        report.verdict = Verdict::Fits;
        report.summary = format!(
            "{what} now{place}, with {} to choose from.",
            words::count(now.passed.len(), "node")
        );
        return;
    }

    let fit = Fit::new(pod, cluster, World::Drained);
    let drained = Trial::new(pod, &fit, cluster, &mut everywhere());
    let at_best = bind(&fit, &drained.passed).total();
    if at_best < plan.pods {
        let causes = case.explain(&drained, at_best);
        let first = causes
            .first()
            .map(|finding| words::clause(&finding.message))
            .unwrap_or_default();
        (report.verdict, report.summary) =
            (Verdict::Never, format!("It never runs{place}: {first}."));
        return causes.into_iter().for_each(|finding| findings.add(finding));
    }
    let mut is_usable = vec![false; cluster.index_bound()];
    drained.passed.iter().for_each(|index| {
        is_usable
            .get_mut(*index)
            .into_iter()
            .for_each(|usable| *usable = true)
    });
    let (reasons, commonest) = now.commonest(pod, &|index| is_usable.get(index) == Some(&true));
    let partly = (capacity.total() > 0).then(|| {
        format!(
            "only {} of its {} pods fit now",
            capacity.total(),
            plan.pods
        )
    });
    let why: Vec<String> = partly
        .into_iter()
        .chain((!reasons.is_empty()).then_some(reasons))
        .collect();
    (report.verdict, report.summary) = (
        Verdict::Waits,
        format!("It waits{place}: {}.", why.join("; ")),
    );
    let span = commonest.map_or(plan.span, |cause| case.span_of(&cause).or(plan.span));
    findings.add(
        Code::Waiting
            .at(span, format!("It has to wait: {}.", why.join("; ")))
            .help("It starts once pods end, or offline nodes come back."),
    );
}

/// The nodes' names, and those of the nodes with the best score.
fn names(passed: &[usize], pod: &Candidate, cluster: &Cluster) -> (Vec<String>, Vec<String>) {
    let machines = || {
        passed
            .iter()
            .filter_map(|index| cluster.node(*index))
            .map(|(machine, _)| machine)
    };
    let best = node_affinity::best(&pod.placement, &mut machines());
    (
        machines().map(|machine| machine.name.clone()).collect(),
        best.into_iter()
            .map(|machine| machine.name.clone())
            .collect(),
    )
}
