//! How many copies of a pod the groups' new nodes hold, within their limits.

use super::group::{Group, GroupName, Limit};
use super::shape::{Shape, Uncertainty};
use super::{Demand, shape};
use crate::placement::copies;
use crate::scheduling::{ClusterView, Filters, Interaction, Rejection, matches_affinity};
use slotwise_cluster::records::rules::Namespace;
use slotwise_cluster::{Cluster, Node, Object, Pod};
use std::cmp::Reverse;
use std::sync::Arc;

/// Copies that constrain each other are tried on this many new nodes, or on as many as the cluster has.
const TRIED_NODES: usize = 1000;

/// What one group would add.
#[derive(Clone, Debug)]
pub struct Addition {
    pub group: GroupName,
    /// `None` where the size of a node, or the scheduler's choices, leave it open.
    pub nodes: Option<i64>,
    pub doubts: Vec<Uncertainty>,
    pub has_limits: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Count {
    pub pods: i64,
    pub additions: Vec<Addition>,
    /// The limits that kept a group from adding more.
    pub reached: Vec<(GroupName, Limit)>,
}

/// A shape that takes the pod, and how many copies of it.
#[derive(Clone, Copy)]
struct Offer<'g> {
    shape: &'g Shape,
    room: i64,
}

impl Offer<'_> {
    fn tightest<'l>(&self, limits: &'l [Limit]) -> Option<&'l Limit> {
        limits.iter().min_by_key(|it| it.allows(&self.shape.node))
    }

    fn most_nodes(&self, limits: &[Limit]) -> i64 {
        let tightest = self.tightest(limits);
        tightest.map_or(i64::MAX, |limit| limit.allows(&self.shape.node))
    }

    fn nodes_for(&self, pods: i64) -> i64 {
        (pods - 1) / self.room + 1
    }

    fn most_pods(&self, limits: &[Limit]) -> i64 {
        self.most_nodes(limits).saturating_mul(self.room)
    }
}

pub struct Counter<'a> {
    pub demand: &'a Demand<'a>,
    pub view: &'a ClusterView<'a>,
    pub filters: &'a Filters,
    /// How many copies to find room for.
    pub wanted: i64,
    /// How many the idle nodes hold, if that is too few.
    pub held: Option<i64>,
}

impl Counter<'_> {
    /// With `is_hopeful`, unlikely shapes count too.
    pub fn count(&self, groups: &[Group], is_hopeful: bool) -> Count {
        let is_tangled = self.demand.count > 1
            && match self.filters.interaction() {
                Interaction::None | Interaction::OneNode => false,
                Interaction::OnePerDomain(key) => !shape::is_hostname(&key.text),
                Interaction::Ordered => true,
            };
        let tries_them = is_tangled && self.held.is_some();
        let mut offers: Vec<(&Group, Vec<Offer<'_>>)> = groups
            .iter()
            .map(|group| (group, self.offers(group, is_hopeful, tries_them)))
            .filter(|(_, offers)| !offers.is_empty())
            .collect();
        offers.sort_by_key(|(_, offers)| offers.first().map(|it| it.shape.doubts.len()));
        if offers.is_empty() {
            return Count::default();
        }
        if tries_them && let Some(count) = self.by_trial(&offers) {
            return count;
        }
        let mut count = self.by_arithmetic(&offers);
        for addition in count.additions.iter_mut().filter(|_| is_tangled) {
            addition.nodes = None;
            addition.doubts.push(Uncertainty::Order);
        }
        count
    }

    /// The surest first. A trial lets the copies open a domain that the spread closes to the first.
    fn offers<'g>(&self, group: &'g Group, is_hopeful: bool, is_for_trial: bool) -> Vec<Offer<'g>> {
        let pod = self.demand.pod;
        let offer = |shape: &'g Shape| {
            let mut causes = Vec::new();
            self.filters
                .run(pod, &shape.node, &shape.usage, &mut causes);
            causes.retain(|cause| !(is_for_trial && matches!(cause, Rejection::Spread(_))));
            if !causes.is_empty() {
                return None;
            }
            let room = match self.filters.interaction() {
                Interaction::OnePerDomain(key) if shape.node.labels.get(key).is_some() => 1,
                _ => self.filters.room(pod, &shape.node, &shape.usage),
            };
            (room >= self.demand.together).then_some(Offer { shape, room })
        };
        let shapes = group
            .shapes
            .iter()
            .filter(|it| is_hopeful || !it.is_unlikely);
        let mut offers: Vec<Offer<'g>> = shapes.filter_map(offer).collect();
        offers.sort_by_key(|offer| (offer.shape.doubts.len(), Reverse(offer.room)));
        offers
    }

    /// Each group adds its surest shape that holds the rest, or else the one that holds most.
    fn by_arithmetic(&self, offers: &[(&Group, Vec<Offer<'_>>)]) -> Count {
        let mut count = Count::default();
        for (group, offers) in offers {
            let left = self.wanted - count.pods;
            let holds = |offer: &&Offer<'_>| offer.most_pods(&group.limits).min(left);
            let Some(offer) = offers.iter().rev().max_by_key(holds).filter(|_| left > 0) else {
                break;
            };
            let pods = holds(&offer);
            if pods > 0 {
                count.pods += pods;
                count
                    .additions
                    .push(self.addition(group, offer, Some(offer.nodes_for(pods))));
            }
            if let Some(limit) = offer.tightest(&group.limits).filter(|_| pods < left) {
                count.reached.push((group.name.clone(), limit.clone()));
            }
        }
        count
    }

    fn addition(&self, group: &Group, offer: &Offer<'_>, nodes: Option<i64>) -> Addition {
        let mut doubts = offer.shape.doubts.clone();
        let is_sized = !doubts
            .iter()
            .any(|doubt| matches!(doubt, Uncertainty::Size(_)));
        if self.demand.doubts_plugin_on(&offer.shape.node) {
            doubts.push(Uncertainty::Plugin);
        }
        Addition {
            group: group.name.clone(),
            nodes: nodes.filter(|_| is_sized),
            doubts,
            has_limits: !group.limits.is_empty(),
        }
    }

    /// Binds the copies to the idle nodes and new ones together. `None` if it takes more nodes than are tried.
    fn by_trial(&self, offers: &[(&Group, Vec<Offer<'_>>)]) -> Option<Count> {
        let mut diagnosis = self.idle_copy();
        let before = diagnosis.node_count();
        let share = (before.max(TRIED_NODES) / offers.len()).max(1);
        let (mut count, mut is_cut_short) = (Count::default(), false);
        for (group, offers) in offers {
            let added = self.deal(group, offers, share, &mut count);
            is_cut_short |= added.len() >= share;
            for shape in added {
                let node = shape::renamed(&shape.node, diagnosis.node_count());
                put(&mut diagnosis, node, shape.usage.pods.iter());
            }
        }
        let view = ClusterView::now(&diagnosis).with(self.view.lister());
        let all = diagnosis.indexes().iter().copied();
        let bound = copies(self.demand.pod, &view, all, self.demand.count);
        count.pods = (bound - self.held.unwrap_or(0)).max(0);
        let has_used_them = count.pods >= (diagnosis.node_count() - before) as i64;
        (!(is_cut_short && has_used_them && bound < self.demand.count)).then_some(count)
    }

    /// The group's new nodes, one in each domain in turn.
    fn deal<'g>(
        &self,
        group: &Group,
        offers: &[Offer<'g>],
        most: usize,
        count: &mut Count,
    ) -> Vec<&'g Shape> {
        let domain = |offer: &Offer<'g>| {
            let keys = self.demand.topology_keys();
            Vec::from_iter(keys.map(|key| offer.shape.node.labels.value(key)))
        };
        let (mut limits, mut added) = (group.limits.clone(), Vec::new());
        for _ in 0..self.wanted {
            let mut served = Vec::new();
            for offer in offers {
                if offer.most_nodes(&limits) == 0 || served.contains(&domain(offer)) {
                    continue;
                }
                if added.is_empty() {
                    count.additions.push(self.addition(group, offer, None));
                }
                served.push(domain(offer));
                limits
                    .iter_mut()
                    .for_each(|it| it.charge(&offer.shape.node));
                added.push(offer.shape);
            }
            if served.is_empty() {
                let limit = offers.first().and_then(|it| it.tightest(&group.limits));
                count
                    .reached
                    .extend(limit.map(|it| (group.name.clone(), it.clone())));
            }
            if served.is_empty() || added.len() >= most {
                break;
            }
        }
        added
    }

    /// The view as a cluster of its own, to which nodes can be added.
    fn idle_copy(&self) -> Cluster {
        let (pod, cluster) = (self.demand.pod, self.demand.cluster);
        let mut copy = Cluster::default();
        for namespace in cluster.records().table::<Namespace>().iter() {
            copy.put(Object::Record(Box::new(namespace.clone())));
        }
        // As in the idle view, the pods that it must be near are still there, but hold nothing.
        let needs_company = !pod.constraints.pod_affinity_terms.is_empty()
            && !matches_affinity(pod, &pod.pod, cluster);
        for (index, node, usage) in self.view.nodes_with_usage() {
            let running = cluster.node_with_usage(index).filter(|_| needs_company);
            let matching_pods = running
                .and_then(|(_, usage)| {
                    usage
                        .pods
                        .iter()
                        .find(|other| matches_affinity(pod, other, cluster))
                })
                .map(|other| {
                    Arc::new(Pod {
                        namespace: other.namespace.clone(),
                        labels: other.labels.clone(),
                        ..Pod::default()
                    })
                });
            put(
                &mut copy,
                node.clone(),
                usage.pods.iter().chain(&matching_pods),
            );
        }
        copy
    }
}

fn put<'p>(cluster: &mut Cluster, node: Node, pods: impl Iterator<Item = &'p Arc<Pod>>) {
    for (number, pod) in pods.enumerate() {
        cluster.put(Object::Pod(Pod {
            name: format!("{} {number}", node.name),
            node_name: node.name.clone(),
            ..Pod::clone(pod)
        }));
    }
    cluster.put(Object::Node(node));
}
