//! What Kueue asks of a workload before it lets the scheduler see its pods.

use super::selectors::selects;
use super::{PodInfo, taint_toleration};
use slotwise_cluster::Resource;
use slotwise_cluster::records::queues::{
    ClusterQueue, FlavorQuotas, LocalQueue, ResourceFlavor, ResourceGroup,
};
use slotwise_cluster::records::rules::Namespace;
use slotwise_cluster::records::{Lister, Lookup};

/// Why a queue never admits a pod set.
#[derive(Debug)]
pub enum QueueRejection<'a> {
    NoLocalQueue,
    NoClusterQueue(&'a str),
    OtherNamespaces(&'a str),
    Uncovered(&'a str, Resource),
    /// Each flavor of this resource has a taint or a label that the pod does not go with.
    NoFlavor(&'a str, Resource),
    AboveQuota {
        queue: &'a str,
        resource: Resource,
        asked: i64,
        most: i64,
    },
}

#[derive(Clone, Copy)]
pub struct Queue<'a> {
    local: &'a LocalQueue,
    shared: &'a ClusterQueue,
    lister: Lister<'a>,
}

/// A flavor that suits a pod, with the queue's quotas of it.
pub struct Offer<'a> {
    quotas: &'a FlavorQuotas,
    /// `None` if it is not loaded.
    pub flavor: Option<&'a ResourceFlavor>,
}

impl<'a> Queue<'a> {
    /// `None` if the queues are not loaded.
    pub fn find(
        lister: Lister<'a>,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Queue<'a>>, QueueRejection<'a>> {
        let local = match lister.get::<LocalQueue>(namespace, name) {
            Lookup::Found(local) => local,
            Lookup::Missing => return Err(QueueRejection::NoLocalQueue),
            Lookup::Unknown => return Ok(None),
        };
        let name = local.spec.cluster_queue.as_str();
        let shared = match lister.get::<ClusterQueue>("", name) {
            Lookup::Found(shared) => shared,
            Lookup::Missing => return Err(QueueRejection::NoClusterQueue(name)),
            Lookup::Unknown => return Ok(None),
        };
        let selector = shared.spec.namespaces.as_ref();
        let is_open = match lister.get::<Namespace>("", namespace).found() {
            Some(namespace) => selects(selector, &namespace.metadata.labels),
            None => selector.is_some(),
        };
        match is_open {
            true => Ok(Some(Queue {
                local,
                shared,
                lister,
            })),
            false => Err(QueueRejection::OtherNamespaces(name)),
        }
    }

    pub fn is_held(self) -> bool {
        let policies = [&self.local.spec.stop_policy, &self.shared.spec.stop_policy];
        policies.iter().any(|policy| policy.starts_with("Hold"))
    }

    pub fn borrows(self) -> bool {
        !(self.shared.spec.cohort.is_empty() && self.shared.spec.cohort_name.is_empty())
    }

    /// For each group of resources that the pod draws on, the flavors that it could be given.
    pub fn offers(self, pod: &PodInfo) -> impl Iterator<Item = Vec<Offer<'a>>> {
        let is_used = |group: &&ResourceGroup| {
            pod.needs
                .iter()
                .any(|(resource, _)| covers(group, resource))
        };
        let groups = self.shared.spec.groups.iter().filter(is_used);
        groups.map(move |group| self.offers_of(group, pod))
    }

    fn offers_of(self, group: &'a ResourceGroup, pod: &PodInfo) -> Vec<Offer<'a>> {
        let offer = |quotas: &'a FlavorQuotas| Offer {
            quotas,
            flavor: self.lister.get("", &quotas.name).found(),
        };
        let offers = group.flavors.iter().map(offer);
        offers
            .filter(|offer| offer.flavor.is_none_or(|flavor| suits(flavor, pod)))
            .collect()
    }

    /// `at_once` copies must get one flavor. `unit` are all the pods that are admitted with them.
    pub fn fault(
        self,
        pod: &PodInfo,
        at_once: i64,
        unit: &[(&PodInfo, i64)],
    ) -> Option<QueueRejection<'a>> {
        let queue = self.shared.metadata.name.as_str();
        pod.needs.iter().find_map(|(resource, amount)| {
            let mut groups = self.shared.spec.groups.iter();
            let Some(group) = groups.find(|group| covers(group, resource)) else {
                return (*resource != Resource::PODS)
                    .then(|| QueueRejection::Uncovered(queue, resource.clone()));
            };
            let offers = self.offers_of(group, pod);
            let Some(largest) = offers
                .iter()
                .map(|offer| self.most(offer.quotas, resource))
                .max()
            else {
                return Some(QueueRejection::NoFlavor(queue, resource.clone()));
            };
            let of_flavors = group
                .flavors
                .iter()
                .map(|quotas| self.most(quotas, resource));
            let of_sets = unit
                .iter()
                .map(|(pod, count)| pod.pod.requests.get(resource).saturating_mul(*count));
            let bounds = [
                (amount.saturating_mul(at_once), largest),
                (
                    of_sets.fold(0, i64::saturating_add),
                    of_flavors.fold(0, i64::saturating_add),
                ),
            ];
            let (asked, most) = bounds.into_iter().find(|(asked, most)| asked > most)?;
            Some(QueueRejection::AboveQuota {
                queue,
                resource: resource.clone(),
                asked,
                most,
            })
        })
    }

    /// Its own quota, and all that it may borrow.
    fn most(self, quotas: &FlavorQuotas, resource: &Resource) -> i64 {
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

fn suits(flavor: &ResourceFlavor, pod: &PodInfo) -> bool {
    let (spec, own) = (&flavor.spec, &pod.constraints);
    let is_passed = |taint| {
        taint_toleration::is_tolerated(&own.tolerations, taint)
            || taint_toleration::is_tolerated(&spec.tolerations, taint)
    };
    let mut hard = spec
        .taints
        .iter()
        .filter(|taint| &*taint.effect != "PreferNoSchedule");
    let agrees = |(key, value)| own.node_selector.value(key).is_none_or(|own| own == value);
    hard.all(is_passed) && spec.labels.iter().all(agrees)
}
