//! Checks whether Kueue can ever admit a workload. The scheduler sees the pods only after that.
//!
//! Follows Kueue, `pkg/scheduler/flavorassigner/flavorassigner.go`.

use super::selectors::selects;
use super::{PodInfo, taint_toleration};
use slotwise_cluster::Resource;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::stores::queues::{
    ClusterQueue, FlavorQuotas, LocalQueue, ResourceFlavor, ResourceGroup,
};
use slotwise_cluster::stores::{Lister, Lookup};

/// Why Kueue never admits a pod set. Each `&str` is the name of the ClusterQueue.
#[derive(Debug)]
pub enum QueueRejection<'a> {
    NoLocalQueue,
    NoClusterQueue(&'a str),
    /// The ClusterQueue's `namespaceSelector` does not select the workload's namespace.
    OtherNamespaces(&'a str),
    /// No resource group of the ClusterQueue covers this resource.
    Uncovered(&'a str, Resource),
    /// Every ResourceFlavor of this resource has a taint or a label that excludes the pod.
    NoFlavor(&'a str, Resource),
    /// The workload asks for more than the ClusterQueue's quota plus what it may borrow.
    AboveQuota {
        queue: &'a str,
        resource: Resource,
        asked: i64,
        most: i64,
    },
}

/// A LocalQueue and the ClusterQueue that it points to.
#[derive(Clone, Copy)]
pub struct Queue<'a> {
    local_queue: &'a LocalQueue,
    cluster_queue: &'a ClusterQueue,
    lister: Lister<'a>,
}

/// A ResourceFlavor that the pod can use, with the ClusterQueue's quotas for that flavor.
pub struct FlavorOffer<'a> {
    quotas: &'a FlavorQuotas,
    /// The flavor is `None` if its ResourceFlavor is not loaded.
    pub flavor: Option<&'a ResourceFlavor>,
}

impl<'a> Queue<'a> {
    /// Looks up a LocalQueue and its ClusterQueue. Returns `Ok(None)` if either kind is not loaded.
    pub fn find(
        lister: Lister<'a>,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Queue<'a>>, QueueRejection<'a>> {
        let local_queue = match lister.get::<LocalQueue>(namespace, name) {
            Lookup::Found(local_queue) => local_queue,
            Lookup::Missing => return Err(QueueRejection::NoLocalQueue),
            Lookup::Unknown => return Ok(None),
        };
        let name = local_queue.spec.cluster_queue.as_str();
        let cluster_queue = match lister.get::<ClusterQueue>("", name) {
            Lookup::Found(cluster_queue) => cluster_queue,
            Lookup::Missing => return Err(QueueRejection::NoClusterQueue(name)),
            Lookup::Unknown => return Ok(None),
        };
        let selector = cluster_queue.spec.namespaces.as_ref();
        let is_open = match lister.get::<Namespace>("", namespace).found() {
            Some(namespace) => selects(selector, &namespace.metadata.labels),
            None => selector.is_some(),
        };
        if !is_open {
            return Err(QueueRejection::OtherNamespaces(name));
        }
        Ok(Some(Queue {
            local_queue,
            cluster_queue,
            lister,
        }))
    }

    /// Whether the `stopPolicy` of either queue stops admission.
    pub fn is_held(self) -> bool {
        let policies = [
            &self.local_queue.spec.stop_policy,
            &self.cluster_queue.spec.stop_policy,
        ];
        policies.iter().any(|policy| policy.starts_with("Hold"))
    }

    /// Whether the ClusterQueue is in a cohort, from which it can borrow quota.
    pub fn borrows(self) -> bool {
        !(self.cluster_queue.spec.cohort.is_empty()
            && self.cluster_queue.spec.cohort_name.is_empty())
    }

    /// Returns the flavors that the pod could get, for each resource group that the pod uses.
    pub fn offers(self, pod: &PodInfo) -> impl Iterator<Item = Vec<FlavorOffer<'a>>> {
        let is_used = |group: &&ResourceGroup| {
            pod.needs
                .iter()
                .any(|(resource, _)| covers(group, resource))
        };
        let groups = self.cluster_queue.spec.groups.iter().filter(is_used);
        groups.map(move |group| self.offers_of(group, pod))
    }

    fn offers_of(self, group: &'a ResourceGroup, pod: &PodInfo) -> Vec<FlavorOffer<'a>> {
        let offer = |quotas: &'a FlavorQuotas| FlavorOffer {
            quotas,
            flavor: self.lister.get("", &quotas.name).found(),
        };
        let offers = group.flavors.iter().map(offer);
        offers
            .filter(|offer| offer.flavor.is_none_or(|flavor| suits(flavor, pod)))
            .collect()
    }

    /// Returns why the queue can never admit the pod set. `at_once` copies of `pod` must fit in one
    /// flavor. `workload` has every pod set that is admitted together with them, with its count.
    pub fn rejection(
        self,
        pod: &PodInfo,
        at_once: i64,
        workload: &[(&PodInfo, i64)],
    ) -> Option<QueueRejection<'a>> {
        let queue = self.cluster_queue.metadata.name.as_str();
        for (resource, amount) in &pod.needs {
            let mut groups = self.cluster_queue.spec.groups.iter();
            let Some(group) = groups.find(|group| covers(group, resource)) else {
                if *resource == Resource::PODS {
                    continue;
                }
                return Some(QueueRejection::Uncovered(queue, resource.clone()));
            };
            let offers = self.offers_of(group, pod);
            let quotas = offers
                .iter()
                .map(|offer| self.max_quota(offer.quotas, resource));
            let Some(largest_flavor) = quotas.max() else {
                return Some(QueueRejection::NoFlavor(queue, resource.clone()));
            };
            let mut all_flavors: i64 = 0;
            for quotas in &group.flavors {
                all_flavors = all_flavors.saturating_add(self.max_quota(quotas, resource));
            }
            let mut all_sets: i64 = 0;
            for (pod, count) in workload {
                let requested = pod.pod.requests.get(resource).saturating_mul(*count);
                all_sets = all_sets.saturating_add(requested);
            }
            let this_set = amount.saturating_mul(at_once);
            for (asked, most) in [(this_set, largest_flavor), (all_sets, all_flavors)] {
                if asked > most {
                    return Some(QueueRejection::AboveQuota {
                        queue,
                        resource: resource.clone(),
                        asked,
                        most,
                    });
                }
            }
        }
        None
    }

    /// Returns the flavor's nominal quota for the resource, plus all that the queue may borrow.
    fn max_quota(self, quotas: &FlavorQuotas, resource: &Resource) -> i64 {
        let Some(quota) = quotas
            .resources
            .iter()
            .find(|each| each.name == resource.name())
        else {
            return 0;
        };
        let borrowed = match quota.borrowing_limit {
            _ if !self.borrows() => 0,
            Some(limit) => resource.amount(limit),
            None => i64::MAX,
        };
        resource.amount(quota.nominal).saturating_add(borrowed)
    }
}

fn covers(group: &ResourceGroup, resource: &Resource) -> bool {
    group.covered.iter().any(|name| name == resource.name())
}

/// Whether the flavor's taints are tolerated, and its labels agree with the pod's `nodeSelector`.
fn suits(flavor: &ResourceFlavor, pod: &PodInfo) -> bool {
    let (spec, own) = (&flavor.spec, &pod.constraints);
    let is_tolerated = |taint| {
        taint_toleration::is_tolerated(&own.tolerations, taint)
            || taint_toleration::is_tolerated(&spec.tolerations, taint)
    };
    let mut hard = spec
        .taints
        .iter()
        .filter(|taint| &*taint.effect != "PreferNoSchedule");
    let agrees = |(key, value)| own.node_selector.value(key).is_none_or(|own| own == value);
    hard.all(is_tolerated) && spec.labels.iter().all(agrees)
}
