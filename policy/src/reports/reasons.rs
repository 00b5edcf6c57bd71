//! A node's reasons to refuse a pod, as data and in words.

use crate::cluster::{Cluster, Machine};
use crate::document::words;
use crate::scheduling::{Candidate, Cause, Fit, node_affinity, resources};
use foldhash::HashMap;
use slotwise_api::*;

/// The code, and words that fit after "3 nodes: ".
pub fn describe(cause: &Cause<'_>, pod: &Candidate) -> (&'static str, String) {
    let placement = &pod.placement;
    match *cause {
        Cause::Cordoned => ("cordoned", "cordoned".to_owned()),
        Cause::Disabled => ("disabled", "disabled in Determined".to_owned()),
        Cause::NodeName => (
            "node-name",
            format!("not named {}", words::quote(&pod.pod.node_name)),
        ),
        Cause::Taint(taint) => (
            "taint",
            format!("untolerated taint {}", words::quote(&taint.to_string())),
        ),
        Cause::Selector(index) => {
            let (key, value) = placement
                .node_selector
                .iter()
                .nth(index)
                .unwrap_or_default();
            (
                "selector",
                format!("no label {}", words::quote(&format!("{key}={value}"))),
            )
        }
        Cause::NodeAffinity => (
            "node-affinity",
            "outside the required node affinity".to_owned(),
        ),
        Cause::HostPort(index) => (
            "host-port",
            format!(
                "host port {} is taken",
                pod.pod.ports.get(index).map_or(0, |port| port.port)
            ),
        ),
        Cause::Resource(index) => match pod
            .needs
            .get(index)
            .map_or("", |(resource, _)| resource.name())
        {
            "pods" => ("resource", "no room for another pod".to_owned()),
            name => ("resource", format!("not enough {}", words::quote(name))),
        },
        Cause::PodAffinity => (
            "pod-affinity",
            "not near the pods that it must be near".to_owned(),
        ),
        Cause::PodAntiAffinity => (
            "pod-anti-affinity",
            "near a pod that it must avoid".to_owned(),
        ),
        Cause::Repelled => (
            "repelled",
            "a running pod's anti-affinity keeps it away".to_owned(),
        ),
        Cause::Spread(index) => {
            let key = placement
                .spread
                .get(index)
                .map_or("", |constraint| &constraint.topology_key.text);
            (
                "spread",
                format!("would break the spread over {}", words::quote(key)),
            )
        }
    }
}

/// Names the very requirement that one node fails, and the value that it has instead.
pub fn describe_on(cause: &Cause<'_>, pod: &Candidate, machine: &Machine) -> String {
    let has = |key: &str| {
        machine
            .labels
            .value(key)
            .map_or("it has no such label".to_owned(), |value| {
                format!("it has {}", words::quote(value))
            })
    };
    match *cause {
        Cause::Selector(index) => {
            let (key, value) = pod
                .placement
                .node_selector
                .iter()
                .nth(index)
                .unwrap_or_default();
            format!(
                "the selector wants {}, and {}",
                words::quote(&format!("{key}={value}")),
                has(key)
            )
        }
        Cause::NodeAffinity => {
            let terms = pod
                .placement
                .node_affinity
                .required
                .iter()
                .flat_map(|selector| selector.node_selector_terms.iter());
            let unmet = terms.filter_map(|term| node_affinity::unmet(term, machine));
            let each: Vec<String> = unmet
                .map(|wanted| {
                    format!(
                        "{}, and {}",
                        words::quote(&wanted.to_string()),
                        has(&wanted.key.text)
                    )
                })
                .collect();
            if each.is_empty() {
                describe(cause, pod).1
            } else {
                format!("the affinity wants {}", each.join("; or "))
            }
        }
        _ => describe(cause, pod).1,
    }
}

/// The result of every filter on some nodes.
pub struct Trial<'a> {
    /// By index, in the order tried.
    pub passed: Vec<usize>,
    /// Nodes that are meant for the pod first, and then the largest groups.
    pub groups: Vec<(Vec<Cause<'a>>, Vec<usize>)>,
}

impl<'a> Trial<'a> {
    pub fn new(
        pod: &Candidate,
        fit: &Fit,
        cluster: &'a Cluster,
        among: &mut dyn Iterator<Item = usize>,
    ) -> Trial<'a> {
        let (mut trial, mut causes) = (
            Trial {
                passed: Vec::new(),
                groups: Vec::new(),
            },
            Vec::new(),
        );
        let mut known: HashMap<Vec<Cause<'a>>, usize> = HashMap::default();
        for (index, (machine, host)) in
            among.filter_map(|index| Some((index, cluster.node(index)?)))
        {
            fit.judge(pod, machine, host, &mut causes);
            if causes.is_empty() {
                trial.passed.push(index);
            } else if let Some((_, nodes)) =
                known.get(&causes).and_then(|at| trial.groups.get_mut(*at))
            {
                nodes.push(index);
            } else {
                known.insert(causes.clone(), trial.groups.len());
                trial.groups.push((causes.clone(), vec![index]));
            }
        }
        let rank = |(causes, nodes): &(Vec<Cause<'_>>, Vec<usize>)| {
            (
                causes.iter().any(Cause::is_mismatch),
                usize::MAX - nodes.len(),
                nodes.first().copied(),
            )
        };
        trial.groups.sort_by_key(rank);
        trial
    }

    pub fn refusals(&self, pod: &Candidate, cluster: &Cluster) -> Vec<Refusal> {
        let refusal = |(causes, indexes): &(Vec<Cause<'_>>, Vec<usize>)| {
            let nodes = || indexes.iter().filter_map(|index| cluster.node(*index));
            let reason = |cause: &Cause<'_>| {
                let (code, message) = describe(cause, pod);
                let need = if let Cause::Resource(index) = cause {
                    pod.needs.get(*index)
                } else {
                    None
                };
                let lacking = need.map(|(resource, amount)| {
                    nodes()
                        .map(|(machine, host)| {
                            resource.number(amount.saturating_sub(resources::available(
                                resource,
                                machine,
                                &host.requested,
                            )))
                        })
                        .collect()
                });
                Reason {
                    code: code.to_owned(),
                    message,
                    resource: need.map(|(resource, _)| resource.name().to_owned()),
                    requested: need.map(|(resource, amount)| resource.number(*amount)),
                    shortfalls: lacking,
                }
            };
            Refusal {
                reasons: causes.iter().map(reason).collect(),
                nodes: nodes().map(|(machine, _)| machine.name.clone()).collect(),
            }
        };
        self.groups.iter().map(refusal).collect()
    }

    /// "not enough `cpu` (3 nodes), cordoned (1 node)": the commonest causes, over the nodes that count.
    pub fn commonest(
        &self,
        pod: &Candidate,
        counts: &dyn Fn(usize) -> bool,
    ) -> (String, Option<Cause<'a>>) {
        let mut totals: Vec<(Cause<'a>, usize)> = Vec::new();
        for (causes, nodes) in self.groups.iter().take(500) {
            let nodes = nodes.iter().filter(|index| counts(**index)).count();
            for cause in causes.iter().filter(|_| nodes > 0) {
                match totals.iter_mut().find(|(known, _)| known == cause) {
                    Some((_, total)) => *total += nodes,
                    None => totals.push((*cause, nodes)),
                }
            }
        }
        totals.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
        let top = totals.get(..3).unwrap_or(&totals);
        let parts: Vec<String> = top
            .iter()
            .map(|(cause, nodes)| {
                format!(
                    "{} ({})",
                    describe(cause, pod).1,
                    words::count(*nodes, "node")
                )
            })
            .collect();
        (parts.join(", "), top.first().map(|(cause, _)| *cause))
    }
}
