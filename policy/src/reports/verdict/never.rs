//! Why a pod would not run even on idle nodes, on the line that causes it.

use super::unmatched;
use crate::admission::quantities;
use crate::cluster::placement::Taint;
use crate::cluster::{Cluster, Resource};
use crate::document::{Change, Code, Finding, Node, Span, words};
use crate::platforms::{Plan, Slot};
use crate::reports::reasons::{Trial, describe};
use crate::scheduling::{Candidate, Cause};
use slotwise_api::*;

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub plan: &'a Plan,
    pub spec: &'a Node,
    pub pod: &'a Candidate,
    /// Set where the platform, and not the spec, asks for this resource.
    pub slot: Option<&'a Slot>,
    pub cluster: &'a Cluster,
}

impl Case<'_> {
    /// `at_best` copies would bind on the drained cluster.
    pub fn explain(&self, drained: &Trial<'_>, at_best: i64) -> Vec<Finding> {
        if at_best > 0 {
            return vec![self.too_many(at_best)];
        }
        let mut found = unmatched::explain(self.spec, self.pod, self.cluster);
        let selected = |causes: &[Cause<'_>]| {
            !causes
                .iter()
                .any(|cause| cause.is_mismatch() && !matches!(cause, Cause::Taint(_)))
        };
        let groups: Vec<&(Vec<Cause<'_>>, Vec<usize>)> = drained
            .groups
            .iter()
            .filter(|(causes, _)| !found.is_empty() || selected(causes))
            .collect();
        let is_taint = |cause: &Cause<'_>| matches!(cause, Cause::Taint(_));
        let open: Vec<_> = groups
            .iter()
            .copied()
            .filter(|(causes, _)| !causes.iter().any(is_taint))
            .collect();
        let only_tainted = groups
            .iter()
            .find(|(causes, _)| causes.iter().all(is_taint));
        if let Some((causes, nodes)) = only_tainted
            .or(groups.first().filter(|_| open.is_empty()))
            .filter(|_| found.is_empty())
        {
            found.push(self.untolerated(causes, nodes.len()));
        }
        // What every node lacks, or else what the nearest miss lacks.
        let tried = if open.is_empty()
            || found
                .iter()
                .any(|finding| finding.code == Code::NoMatchingNode)
        {
            &groups
        } else {
            &open
        };
        let Some((fewest, _)) = tried.iter().min_by_key(|(causes, _)| causes.len()) else {
            return found;
        };
        let everywhere =
            |cause: &&Cause<'_>| tried.iter().all(|(causes, _)| causes.contains(cause));
        let is_alone = found.is_empty() && !fewest.iter().any(|cause| everywhere(&cause));
        for cause in fewest.iter().filter(|cause| is_alone || everywhere(cause)) {
            match cause {
                Cause::Resource(index) if only_tainted.is_none() => {
                    let others_hold = |causes: &[Cause<'_>]| {
                        !is_alone || causes.iter().all(|other| fewest.contains(other))
                    };
                    let nodes = tried
                        .iter()
                        .filter(|(causes, _)| others_hold(causes))
                        .flat_map(|(_, nodes)| nodes);
                    found.extend(
                        self.pod
                            .needs
                            .get(*index)
                            .map(|need| self.too_large(need, &mut nodes.copied(), is_alone)),
                    );
                }
                Cause::PodAffinity | Cause::Spread(_) => {
                    let message = format!(
                        "Every node that it may use is ruled out: {}.",
                        describe(cause, self.pod).1
                    );
                    let help = "Check that the nodes have the `topologyKey` label, and that the pods that it needs are running.";
                    found.push(
                        Code::PodConflict
                            .at(self.span_of(cause), message)
                            .help(help),
                    );
                }
                _ => {}
            }
        }
        found
    }

    pub fn span_of(&self, cause: &Cause<'_>) -> Span {
        let required = "requiredDuringSchedulingIgnoredDuringExecution";
        match cause {
            Cause::Resource(index) => self
                .pod
                .needs
                .get(*index)
                .and_then(|(resource, _)| self.request(resource))
                .map_or(self.plan.span, |(own, _)| own.span),
            Cause::PodAffinity => self.spec.at("affinity.podAffinity").get(required).span,
            Cause::PodAntiAffinity => self.spec.at("affinity.podAntiAffinity").get(required).span,
            Cause::Spread(_) => self.spec.get("topologySpreadConstraints").span,
            _ => Span::NONE,
        }
    }

    /// The largest amount of the resource that someone wrote, and the limit beside it.
    fn request(&self, resource: &Resource) -> Option<(&Node, &Node)> {
        let containers = self
            .spec
            .get("initContainers")
            .items()
            .iter()
            .chain(self.spec.get("containers").items());
        let amounts = containers.chain([self.spec]).map(|holder| {
            let [request, limit] = ["resources.requests", "resources.limits"]
                .map(|side| holder.at(side).get(resource.name()));
            (if request.is_null() { limit } else { request }, limit)
        });
        amounts
            .filter(|(own, _)| !own.is_null())
            .max_by_key(|(own, _)| quantities::of(own))
            .filter(|(own, _)| own.span.is_written())
    }

    fn too_large(
        &self,
        (resource, asked): &(Resource, i64),
        nodes: &mut dyn Iterator<Item = usize>,
        jointly: bool,
    ) -> Finding {
        let most = nodes
            .filter_map(|index| self.cluster.node(index))
            .map(|(machine, _)| machine.allocatable.get(resource))
            .max()
            .unwrap_or(0);
        let which = if jointly {
            "with room for its other requests"
        } else {
            "that it may use"
        };
        let name = words::quote(resource.name());
        let message = match most {
            0 => format!("No node {which} has any {name}."),
            _ => format!(
                "One pod asks for {} {name}, and the largest node {which} has {}.",
                resource.quantity(*asked),
                resource.rounded(most)
            ),
        };
        let excess = asked - most;
        let written = self.request(resource);
        let finding = Code::RequestTooLarge
            .at(written.map_or(self.plan.span, |(own, _)| own.span), message)
            .help("Ask for less, or use other nodes.");
        if let Some((own, limit)) = written {
            let Some(fitting) = quantities::of(own)
                .map(|own| resource.amount(own) - excess)
                .filter(|fitting| *fitting > 0)
            else {
                return finding;
            };
            let value = Node::from(resource.rounded(fitting).as_str());
            let both = (limit.span != own.span && limit == own).then_some(limit);
            let changes = [own]
                .into_iter()
                .chain(both)
                .map(|node| Change::Replace(node.span, value.clone()))
                .collect();
            return finding.fix_all(format!("Ask for {}", value.text()), changes);
        }
        let slot = self.slot.filter(|slot| slot.resource == *resource);
        let fitting = slot.zip(self.plan.slots).map(|(slot, slots)| {
            (slots / self.plan.pods.max(1))
                .saturating_mul(slot.size)
                .saturating_sub(excess)
                / slot.size
        });
        self.offer_count(finding, fitting.unwrap_or(0))
    }

    fn offer_count(&self, finding: Finding, count: i64) -> Finding {
        if count > 0 {
            finding.fix(
                format!("Ask for {count}"),
                Change::Replace(self.plan.count, count.into()),
            )
        } else {
            finding
        }
    }

    fn too_many(&self, at_best: i64) -> Finding {
        let message = format!(
            "It needs {} pods, and even idle nodes hold only {at_best}.",
            self.plan.pods
        );
        let finding = Code::NotEnoughNodes
            .at(self.plan.span, message)
            .help("Ask for less, or use other nodes.");
        self.offer_count(
            finding,
            self.plan
                .slots
                .map_or(1, |slots| slots / self.plan.pods.max(1))
                .saturating_mul(at_best),
        )
    }

    fn untolerated(&self, causes: &[Cause<'_>], nodes: usize) -> Finding {
        let taints: Vec<&Taint> = causes
            .iter()
            .filter_map(|cause| {
                if let Cause::Taint(taint) = cause {
                    Some(*taint)
                } else {
                    None
                }
            })
            .collect();
        let names: Vec<String> = taints.iter().map(ToString::to_string).collect();
        let names = words::list(&names.iter().map(String::as_str).collect::<Vec<_>>(), "and");
        let message = format!(
            "It does not tolerate the taint {names}, on {} that would suit it.",
            words::count(nodes, "node")
        );
        let own = self.spec.get("tolerations");
        let selector = self
            .spec
            .get("nodeSelector")
            .entries()
            .iter()
            .map(|entry| entry.value.span)
            .find(|span| span.origin == Origin::Task);
        let span = Some(own.span)
            .filter(|span| span.origin == Origin::Task)
            .or(selector)
            .unwrap_or(self.plan.span);
        let added = taints
            .iter()
            .map(|taint| crate::platforms::toleration(taint));
        let (root, path) = &self.plan.spec;
        let change = match own.span.origin {
            Origin::Task => Change::append(own.span, &[], added.collect()),
            // A list of the task's own replaces the inherited one.
            _ => Change::set(
                *root,
                &[path.as_slice(), &["tolerations"]].concat(),
                Node::list(own.items().iter().cloned().chain(added).collect()),
            ),
        };
        Code::UntoleratedTaint
            .at(span, message)
            .help("Tolerate it, if those nodes are meant for this work.")
            .fix("Tolerate it", change)
    }
}
