//! The NodeVolumeLimits plugin: how many volumes of one driver a node can attach.

use super::claims::{Claim, Class};
use super::memo::Memo;
use super::need::Need;
use super::{Fault, VolumeCause};
use crate::cluster::records::storage::{
    CSINode, NodeDriver, PersistentVolume, PersistentVolumeClaim, StorageClass,
};
use crate::cluster::records::{Catalog, Records};
use crate::cluster::{Load, Machine};
use crate::scheduling::{Moment, View};
use foldhash::{HashMap, HashSet};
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

fn disks(records: &Records, catalog: Catalog<'_>) -> Disks {
    let mut disks = Disks::default();
    for claim in records.table::<PersistentVolumeClaim>().iter() {
        let name = &claim.metadata.name;
        let namespace = match claim.metadata.namespace.as_str() {
            "" => "default",
            written => written,
        };
        let disk = match catalog.get("", &claim.spec.volume_name).found() {
            Some(volume) => Disk::of_volume(volume),
            None => Class::of(claim, catalog)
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
    pub fn new(view: &View<'_>, skips_scheduler: bool) -> Option<Attachments> {
        static DRIVERS: Memo<Drivers> = Memo::new();
        static DISKS: Memo<Disks> = Memo::new();
        let catalog = view.catalog();
        let loaded = catalog.loaded;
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
        let is_tainted = |machine: &&Machine| machine.taints.iter().any(|taint| taint.is_state());
        let offline = view.cluster().machines().filter(is_tainted);
        Some(Attachments {
            drivers,
            loaded: DISKS.get(revisions, || disks(loaded, Catalog::of(Some(loaded)))),
            own: disks(catalog.own, catalog),
            provisioners: provisioners(catalog),
            returning: match view.moment() {
                Moment::Now => HashSet::default(),
                Moment::Later => offline.map(|machine| machine.name.clone()).collect(),
            },
            skips_scheduler,
        })
    }

    pub fn causes(
        &self,
        needs: &[Need],
        machine: &Machine,
        load: &Load,
        out: &mut Vec<VolumeCause>,
    ) {
        let Some(drivers) = self.drivers.by_node.get(&machine.name) else {
            return;
        };
        for (need, disk) in disks_of(needs) {
            let is_here = drivers.iter().any(|driver| driver.name == disk.driver);
            if !is_here
                && self.drivers.installed.contains(&disk.driver)
                && !self.returning.contains(&machine.name)
            {
                out.push(need.id.has(Fault::NoDriver));
            }
        }
        let at_most = needs.len()
            + load
                .claimants
                .iter()
                .map(|pod| pod.mounts.len())
                .sum::<usize>();
        for (driver, limit) in self
            .limits(needs, machine)
            .filter(|(_, limit)| at_most as i64 > *limit)
        {
            let (attached, count) = self.attached(driver, load);
            let new = || {
                disks_of(needs)
                    .filter(|(_, disk)| disk.driver == driver && !attached.contains(&*disk.id))
            };
            if count + new().count() as i64 > limit {
                out.extend(
                    new()
                        .next()
                        .map(|(need, _)| need.id.has(Fault::AttachLimit)),
                );
            }
        }
    }

    /// For how many copies the node can attach volumes.
    pub fn room(&self, needs: &[Need], machine: &Machine, load: &Load) -> i64 {
        let room = |(driver, limit): (&str, i64)| {
            let of_driver = || disks_of(needs).filter(|(_, disk)| disk.driver == driver);
            let each = of_driver().filter(|(need, _)| !need.is_shared).count() as i64;
            if each == 0 {
                return i64::MAX;
            }
            let (attached, count) = self.attached(driver, load);
            let shared =
                of_driver().filter(|(need, disk)| need.is_shared && !attached.contains(&*disk.id));
            ((limit - count - shared.count() as i64) / each).max(1)
        };
        self.limits(needs, machine)
            .map(room)
            .min()
            .unwrap_or(i64::MAX)
    }

    /// The node's limits for the drivers that the pod uses.
    fn limits(&self, needs: &[Need], machine: &Machine) -> impl Iterator<Item = (&str, i64)> {
        let drivers = self
            .drivers
            .by_node
            .get(&machine.name)
            .filter(|_| !self.skips_scheduler);
        let is_used =
            |driver: &&NodeDriver| disks_of(needs).any(|(_, disk)| disk.driver == driver.name);
        let used = drivers.into_iter().flatten().filter(is_used);
        used.filter_map(|driver| Some((driver.name.as_str(), driver.allocatable.count?)))
    }

    /// The driver's volumes that the load's pods use, and their number with those that templates have yet to make.
    fn attached(&self, driver: &str, load: &Load) -> (HashSet<&str>, i64) {
        let mut attached = HashSet::default();
        let mut to_come = 0;
        for pod in &load.claimants {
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

fn provisioners(catalog: Catalog<'_>) -> HashMap<Option<String>, String> {
    let classless = PersistentVolumeClaim::default();
    let default = Class::of(&classless, catalog).map(|class| (None, class.driver()));
    let named = catalog
        .all::<StorageClass>()
        .map(|class| (Some(class.metadata.name.clone()), class.driver()));
    named
        .chain(default)
        .filter_map(|(class, driver)| Some((class, driver?.to_owned())))
        .collect()
}
