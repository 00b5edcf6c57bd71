//! Physical GPUs by state, by model and by team, and the workloads and nodes behind each number.

use foldhash::HashMap;
use slotwise_api::{GpuDetail, GpuQuery, GpuState, Gpus, ModelGpus, Summary, TeamGpus};
use slotwise_decide::pools::SiteSnapshot;
use slotwise_decide::summary::{self, Gap};
use slotwise_report::site::gpus as report;
use std::collections::BTreeMap;

/// Takes away the error that adding up fractions leaves.
fn tidy(gpus: f64) -> f64 {
    (gpus * 1e9).round() / 1e9
}

/// With a manager, only its GPUs count.
pub fn summary(site: SiteSnapshot<'_>, manager: Option<&str>) -> Summary {
    summary::with_states(site, |mut states| {
        let is_asked = |own: &str| manager.is_none_or(|asked| asked == own);
        states.gaps.retain(|(own, _)| is_asked(own));
        let mut by_model: HashMap<&str, [f64; 6]> = HashMap::default();
        let mut by_team: HashMap<(&str, &str), f64> = HashMap::default();
        for of_one_node in states
            .portions
            .chunk_by(|a, b| std::ptr::eq(a.node, b.node) && std::ptr::eq(a.model, b.model))
        {
            let Some(first) = of_one_node.first().filter(|it| is_asked(it.manager)) else {
                continue;
            };
            let parts = by_model.entry(first.model).or_default();
            for portion in of_one_node {
                if let Some(part) = parts.get_mut(portion.cause.state() as usize) {
                    *part += portion.gpus;
                }
                if let Some(pod) = portion.cause.pod() {
                    *by_team.entry((&pod.namespace, portion.model)).or_default() += portion.gpus;
                }
            }
        }
        let mut installed: BTreeMap<&str, f64> = BTreeMap::new();
        for ((_, model), gpus) in states
            .installed
            .iter()
            .filter(|((own, _), _)| is_asked(own))
        {
            *installed.entry(model).or_default() += gpus;
        }

        let mut summary = Summary {
            usage_known: !states.gaps.iter().any(|(_, gap)| {
                matches!(
                    gap,
                    Gap::NoNodes | Gap::NoPods | Gap::NoClaims | Gap::NoSlices
                )
            }),
            gaps: states
                .gaps
                .iter()
                .map(|(manager, gap)| report::gap(manager, gap))
                .collect(),
            ..Summary::default()
        };
        let mut all = [0.0; 6];
        for (model, total) in &installed {
            let parts = by_model.remove(model).unwrap_or_default();
            for (sum, part) in all.iter_mut().zip(parts) {
                *sum += part;
            }
            summary.models.push(ModelGpus {
                model: (*model).to_owned(),
                gpus: Gpus::from_parts(tidy(*total), parts.map(tidy)),
                usual_pod: report::usual_pod(
                    states.usual_sizes.get(model).copied().unwrap_or_default(),
                ),
            });
        }
        summary
            .models
            .sort_by(|a, b| b.gpus.total.total_cmp(&a.gpus.total));
        summary.gpus = Gpus::from_parts(
            tidy(installed.values().fold(0.0, |sum, it| sum + it)),
            all.map(tidy),
        );
        for ((name, model), gpus) in by_team {
            summary.teams.push(TeamGpus {
                name: name.to_owned(),
                model: model.to_owned(),
                gpus: tidy(gpus),
            });
        }
        summary.teams.sort_by(|a, b| {
            b.gpus
                .total_cmp(&a.gpus)
                .then_with(|| (&a.name, &a.model).cmp(&(&b.name, &b.model)))
        });
        summary
    })
}

pub fn explain_gpus(site: SiteSnapshot<'_>, query: &GpuQuery) -> Vec<GpuDetail> {
    summary::with_states(site, |states| {
        let mut rows: BTreeMap<(GpuState, [String; 6]), GpuDetail> = BTreeMap::new();
        for detail in summary::details(site, states.portions, query) {
            let (portion, reason) = (&detail.portion, report::reason(&detail));
            let [namespace, kind, name] = match &detail.workload {
                Some(it) => [it.namespace.as_str(), &it.kind, &it.name],
                None => ["", "", portion.node],
            };
            let key = [
                portion.manager,
                portion.model,
                namespace,
                kind,
                name,
                &reason,
            ]
            .map(str::to_owned);
            let row = rows
                .entry((portion.cause.state(), key))
                .or_insert_with(|| GpuDetail {
                    manager: portion.manager.to_owned(),
                    model: portion.model.to_owned(),
                    state: portion.cause.state(),
                    gpus: 0.0,
                    nodes: Vec::new(),
                    workload: detail.workload.clone(),
                    reason,
                });
            row.gpus += portion.gpus;
            row.nodes.push(portion.node.to_owned());
        }
        let mut rows: Vec<GpuDetail> = rows.into_values().collect();
        for row in &mut rows {
            row.gpus = tidy(row.gpus);
            row.nodes.sort();
            row.nodes.dedup();
        }
        rows.sort_by(|a, b| b.gpus.total_cmp(&a.gpus));
        rows
    })
}
