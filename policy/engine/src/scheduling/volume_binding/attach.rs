//! The NodeVolumeLimits plugin: how many volumes of one driver a node can attach.

use super::claims::{Claim, Class};
use super::memo::Memo;
use super::need::Need;
use super::{VolumeReason, VolumeRejection};
use crate::scheduling::{ClusterView, Moment};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::records::storage::{
    CSINode, NodeDriver, PersistentVolume, PersistentVolumeClaim, StorageClass,
};
use slotwise_cluster::records::{Lister, Records};
use slotwise_cluster::{Node, NodeUsage};
use std::sync::Arc;

/// A volume, as its driver knows it.
pub struct Disk {
    driver: String,
    id: String,
}

impl Disk {
    pub fn of(claim: &Claim<'_>, namespace: &str) -> Option<Disk> {
        match claim.volume() {
            Some(volume) => Disk::of_volume(volume),
            None => Some(Disk::to_come(claim.driver()?, namespace, &claim.name)),
        }
    }

    fn of_volume(volume: &PersistentVolume) -> Option<Disk> {
        let (driver, id) = volume.disk()?;
        Some(Disk {
            driver: driver.to_owned(),
            id: id.to_owned(),
        })
    }

    fn to_come(driver: &str, namespace: &str, claim: &str) -> Disk {
        Disk {
            driver: driver.to_owned(),
            id: format!("claim {namespace}/{claim}"),
        }
    }
}

/// By namespace and claim.
type Disks = HashMap<String, HashMap<String, Disk>>;

fn disks(records: &Records, lister: Lister<'_>) -> Disks {
    let mut disks = Disks::default();
    for claim in records.table::<PersistentVolumeClaim>().iter() {
        let name = &claim.metadata.name;
        let namespace = match claim.metadata.namespace.as_str() {
            "" => "default",
            written => written,
        };
        let disk = match lister.get("", &claim.spec.volume_name).found() {
            Some(volume) => Disk::of_volume(volume),
            None => Class::of(claim, lister)
                .and_then(Class::driver)
                .map(|driver| Disk::to_come(driver, namespace, name)),
        };
        let of_namespace = disks.entry(namespace.to_owned()).or_default();
        of_namespace.extend(disk.map(|disk| (name.clone(), disk)));
    }
    disks
}

#[derive(Default)]
struct Drivers {
    by_node: HashMap<String, Vec<NodeDriver>>,
    /// Those that some node has. Any other provisioner may need nothing of a node.
    installed: HashSet<String>,
}

fn drivers(records: &Records) -> Drivers {
    let mut all = Drivers::default();
    for node in records.table::<CSINode>().iter() {
        let drivers = node.spec.drivers.clone();
        all.installed
            .extend(drivers.iter().map(|driver| driver.name.clone()));
        all.by_node.insert(node.metadata.name.clone(), drivers);
    }
    all
}

pub struct Attachments {
    drivers: Arc<Drivers>,
    loaded: Arc<Disks>,
    own: Disks,
    /// By class, and under `None` for the default one.
    provisioners: HashMap<Option<String>, String>,
    /// The nodes that are offline now, and whose drivers are taken to come with them.
    returning: HashSet<String>,
    /// The kubelet checks no limit.
    skips_scheduler: bool,
}

impl Attachments {
    /// `None` if no node says what it can attach.
    pub fn new(view: &ClusterView<'_>, skips_scheduler: bool) -> Option<Attachments> {
        static DRIVERS: Memo<Drivers> = Memo::new();
        static DISKS: Memo<Disks> = Memo::new();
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
        let is_tainted = |node: &&Node| node.taints.iter().any(|taint| taint.is_state());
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

    pub fn causes(
        &self,
        needs: &[Need],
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
        for (driver, limit) in self
            .limits(needs, node)
            .filter(|(_, limit)| at_most as i64 > *limit)
        {
            let (attached, count) = self.attached(driver, usage);
            let new = || {
                disks_of(needs)
                    .filter(|(_, disk)| disk.driver == driver && !attached.contains(&*disk.id))
            };
            if count + new().count() as i64 > limit {
                out.extend(
                    new()
                        .next()
                        .map(|(need, _)| need.id.has(VolumeReason::AttachLimit)),
                );
            }
        }
    }

    /// For how many copies the node can attach volumes.
    pub fn room(&self, needs: &[Need], node: &Node, usage: &NodeUsage) -> i64 {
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

    /// The node's limits for the drivers that the pod uses.
    fn limits(&self, needs: &[Need], node: &Node) -> impl Iterator<Item = (&str, i64)> {
        let drivers = self
            .drivers
            .by_node
            .get(&node.name)
            .filter(|_| !self.skips_scheduler);
        let is_used =
            |driver: &&NodeDriver| disks_of(needs).any(|(_, disk)| disk.driver == driver.name);
        let used = drivers.into_iter().flatten().filter(is_used);
        used.filter_map(|driver| Some((driver.name.as_str(), driver.allocatable.count?)))
    }

    /// The driver's volumes that the load's pods use, and their number with those that templates have yet to make.
    fn attached(&self, driver: &str, usage: &NodeUsage) -> (HashSet<&str>, i64) {
        let mut attached = HashSet::default();
        let mut to_come = 0;
        for pod in &usage.pods_with_claims {
            for mount in &pod.mounts {
                // The copies of an earlier pod set have no node of their own, and each has its own claim.
                if let Some(template) = mount.template().filter(|_| pod.node_name.is_empty()) {
                    let provisioner = self.provisioners.get(&template.class().map(str::to_owned));
                    to_come += i64::from(provisioner.is_some_and(|name| name == driver));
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
        let count = attached.len() as i64 + to_come;
        (attached, count)
    }
}

fn disks_of(needs: &[Need]) -> impl Iterator<Item = (&Need, &Disk)> {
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
