//! The NodeVolumeLimits filter rejects a node that cannot attach any more volumes of a CSI driver.
//! This module also rejects a node that does not have the driver at all.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/nodevolumelimits/csi.go`.

use super::claims::{Claim, Class};
use super::need::ClaimNeed;
use super::revision_cache::RevisionCache;
use super::{VolumeReason, VolumeRejection};
use crate::scheduling::{ClusterView, Moment};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::by_name::ByName;
use slotwise_cluster::stores::storage::{
    CSINode, NodeDriver, PersistentVolume, PersistentVolumeClaim, StorageClass,
};
use slotwise_cluster::stores::{Lister, ObjectStores};
use slotwise_cluster::{Node, NodeUsage};
use std::sync::Arc;

/// Identifies a volume by its CSI driver and the driver's name for it.
pub struct Disk {
    driver: String,
    id: String,
}

impl Disk {
    pub fn of(claim: &Claim<'_>, namespace: &str) -> Option<Disk> {
        match claim.volume() {
            Some(volume) => Disk::of_volume(volume),
            None => Some(Disk::not_yet_created(
                claim.driver()?,
                namespace,
                &claim.name,
            )),
        }
    }

    fn of_volume(volume: &PersistentVolume) -> Option<Disk> {
        let (driver, id) = volume.disk()?;
        Some(Disk {
            driver: driver.to_owned(),
            id: id.to_owned(),
        })
    }

    fn not_yet_created(driver: &str, namespace: &str, claim: &str) -> Disk {
        Disk {
            driver: driver.to_owned(),
            id: format!("claim {namespace}/{claim}"),
        }
    }
}

/// The disk of each claim, by namespace and then by the claim's name.
type Disks = HashMap<String, HashMap<String, Disk>>;

fn disks(stores: &ObjectStores, lister: Lister<'_>) -> Disks {
    let mut disks = Disks::default();
    for claim in stores.table::<PersistentVolumeClaim>().iter() {
        let name = &claim.metadata.name;
        let namespace = match claim.metadata.namespace.as_str() {
            "" => "default",
            written => written,
        };
        let disk = match lister.get("", &claim.spec.volume_name).found() {
            Some(volume) => Disk::of_volume(volume),
            None => Class::of(claim, lister)
                .and_then(Class::driver)
                .map(|driver| Disk::not_yet_created(driver, namespace, name)),
        };
        let of_namespace = disks.entry(namespace.to_owned()).or_default();
        of_namespace.extend(disk.map(|disk| (name.clone(), disk)));
    }
    disks
}

#[derive(Default)]
struct Drivers {
    by_node: ByName<Vec<NodeDriver>>,
    /// The drivers that at least one node has. Any other provisioner may need nothing on a node.
    installed: HashSet<String>,
}

fn drivers(stores: &ObjectStores) -> Drivers {
    let mut all = Drivers::default();
    for node in stores.table::<CSINode>().iter() {
        let drivers = node.spec.drivers.clone();
        all.installed
            .extend(drivers.iter().map(|driver| driver.name.clone()));
        *all.by_node.get_or_default(&node.metadata.name) = drivers;
    }
    all
}

/// The state of the NodeVolumeLimits filter for one pod.
pub struct Attachments {
    drivers: Arc<Drivers>,
    /// The disks of the cluster's claims.
    loaded: Arc<Disks>,
    /// The disks of the claims in the user's file.
    own: Disks,
    /// The CSI driver of each StorageClass. The key `None` stands for the default class.
    provisioners: HashMap<Option<String>, String>,
    /// The nodes that are offline now. Their drivers are assumed to come back with them.
    returning: HashSet<String>,
    /// The pod skips the scheduler, and the kubelet does not check attach limits.
    skips_scheduler: bool,
}

impl Attachments {
    /// Returns `None` if no CSINode lists a driver.
    pub fn new(view: &ClusterView<'_>, skips_scheduler: bool) -> Option<Attachments> {
        static DRIVERS: RevisionCache<Drivers> = RevisionCache::new();
        static DISKS: RevisionCache<Disks> = RevisionCache::new();
        let lister = view.lister();
        let loaded = lister.loaded;
        let drivers = DRIVERS.get([loaded.table::<CSINode>().revision(), 0, 0], || {
            drivers(loaded)
        });
        if drivers.installed.is_empty() {
            return None;
        }
        let revisions = [
            loaded.table::<PersistentVolumeClaim>().revision(),
            loaded.table::<PersistentVolume>().revision(),
            loaded.table::<StorageClass>().revision(),
        ];
        let is_tainted = |node: &&Node| node.taints.iter().any(|taint| taint.is_temporary());
        let offline = view.cluster().nodes().filter(is_tainted);
        Some(Attachments {
            drivers,
            loaded: DISKS.get(revisions, || disks(loaded, Lister::of(Some(loaded)))),
            own: disks(lister.own, lister),
            provisioners: provisioners(lister),
            returning: match view.moment() {
                Moment::Now => HashSet::default(),
                Moment::Later => offline.map(|node| node.name.clone()).collect(),
            },
            skips_scheduler,
        })
    }

    pub fn reject(
        &self,
        needs: &[ClaimNeed],
        node: &Node,
        usage: &NodeUsage,
        out: &mut Vec<VolumeRejection>,
    ) {
        let Some(drivers) = self.drivers.by_node.get(&node.name) else {
            return;
        };
        for (need, disk) in disks_of(needs) {
            let is_here = drivers.iter().any(|driver| driver.name == disk.driver);
            if !is_here
                && self.drivers.installed.contains(&disk.driver)
                && !self.returning.contains(&node.name)
            {
                out.push(need.id.has(VolumeReason::NoDriver));
            }
        }
        let at_most = needs.len()
            + usage
                .pods_with_claims
                .iter()
                .map(|pod| pod.mounts.len())
                .sum::<usize>();
        for (driver, limit) in self.limits(needs, node) {
            // Listing the attached volumes is slow, and most nodes are far below their limit.
            if at_most as i64 <= limit {
                continue;
            }
            let (attached, count) = self.attached(driver, usage);
            let mut new = disks_of(needs)
                .filter(|(_, disk)| disk.driver == driver && !attached.contains(&*disk.id));
            if let Some((first, _)) = new.next()
                && count + 1 + new.count() as i64 > limit
            {
                out.push(first.id.has(VolumeReason::AttachLimit));
            }
        }
    }

    /// Returns for how many copies of the pod the node can attach volumes.
    pub fn room(&self, needs: &[ClaimNeed], node: &Node, usage: &NodeUsage) -> i64 {
        let room = |(driver, limit): (&str, i64)| {
            let of_driver = || disks_of(needs).filter(|(_, disk)| disk.driver == driver);
            let each = of_driver().filter(|(need, _)| !need.is_shared).count() as i64;
            if each == 0 {
                return i64::MAX;
            }
            let (attached, count) = self.attached(driver, usage);
            let shared =
                of_driver().filter(|(need, disk)| need.is_shared && !attached.contains(&*disk.id));
            ((limit - count - shared.count() as i64) / each).max(1)
        };
        self.limits(needs, node).map(room).min().unwrap_or(i64::MAX)
    }

    /// Returns the node's limits for the drivers that the pod uses.
    fn limits(&self, needs: &[ClaimNeed], node: &Node) -> impl Iterator<Item = (&str, i64)> {
        let drivers = if self.skips_scheduler {
            None
        } else {
            self.drivers.by_node.get(&node.name)
        };
        let is_used =
            |driver: &&NodeDriver| disks_of(needs).any(|(_, disk)| disk.driver == driver.name);
        let used = drivers.into_iter().flatten().filter(is_used);
        used.filter_map(|driver| Some((driver.name.as_str(), driver.allocatable.count?)))
    }

    /// Returns the driver's volumes that the node's pods use, and their number. The number includes
    /// volumes that templates have not created yet.
    fn attached(&self, driver: &str, usage: &NodeUsage) -> (HashSet<&str>, i64) {
        let mut attached = HashSet::default();
        let mut not_yet_created = 0;
        for pod in &usage.pods_with_claims {
            for mount in &pod.mounts {
                // A pod without a `nodeName` is a copy from an earlier pod set, and gets its own claim.
                if pod.node_name.is_empty()
                    && let Some(template) = mount.template()
                {
                    let provisioner = self.provisioners.get(&template.class().map(str::to_owned));
                    not_yet_created += i64::from(provisioner.is_some_and(|name| name == driver));
                    continue;
                }
                let mut tables = [&*self.loaded, &self.own].into_iter();
                let disk = tables.find_map(|disks| disks.get(&pod.namespace)?.get(&mount.claim));
                attached.extend(
                    disk.filter(|disk| disk.driver == driver)
                        .map(|disk| disk.id.as_str()),
                );
            }
        }
        let count = attached.len() as i64 + not_yet_created;
        (attached, count)
    }
}

fn disks_of(needs: &[ClaimNeed]) -> impl Iterator<Item = (&ClaimNeed, &Disk)> {
    needs
        .iter()
        .filter_map(|need| Some((need, need.disk.as_ref()?)))
}

fn provisioners(lister: Lister<'_>) -> HashMap<Option<String>, String> {
    let classless = PersistentVolumeClaim::default();
    let default = Class::of(&classless, lister).map(|class| (None, class.driver()));
    let named = lister
        .all::<StorageClass>()
        .map(|class| (Some(class.metadata.name.clone()), class.driver()));
    named
        .chain(default)
        .filter_map(|(class, driver)| Some((class, driver?.to_owned())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use VolumeReason::{AttachLimit, NoDriver};

    #[test]
    fn rejects_a_node_at_its_limit_or_without_the_driver() {
        let csi_node = |name: &str, drivers: Value| {
            object("storage.k8s.io/v1", "CSINode", name).with("spec.drivers", drivers)
        };
        // Each case has the limit of node `a`, and the claim that a pod there already uses.
        let cases = [
            (2, "other", None),
            (1, "other", Some(AttachLimit)),
            (1, "data", None),
        ];
        for (limit, in_use, on_a) in cases {
            let driver = json!({"name": "disk.example.com", "allocatable": {"count": limit}});
            let mut objects = vec![
                node("a"),
                node("b"),
                csi_node("a", json!([driver])),
                csi_node("b", json!([])),
                pod_with_volume("user", in_use).on("a"),
            ];
            for name in ["data", "other"] {
                let (volume, claim) = bound_volume(name, "ReadWriteMany");
                objects.extend([volume, claim]);
            }
            assert_volume_reasons(
                &format!("{limit}, {in_use}"),
                &objects,
                &[on_a, Some(NoDriver)],
            );
        }
    }
}
