//! Looks up a pod's PersistentVolumeClaims, and finds whether each is bound or can be bound.
//!
//! Follows Kubernetes 1.34, `pkg/controller/volume/persistentvolume/pv_controller.go`.

use super::available::AvailableStorage;
use super::{ClaimId, VolumeReason, available};
use foldhash::HashSet;
use slotwise_cluster::mounts::{ClaimCreator, Mount};
use slotwise_cluster::stores::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use slotwise_cluster::stores::{Lister, Lookup};
use slotwise_cluster::{Kind, Pod};
use std::cmp::Reverse;
use std::collections::BTreeSet;

pub struct Claim<'a> {
    pub id: ClaimId,
    pub mount: &'a Mount,
    pub name: String,
    /// The PersistentVolumeClaim, or the template that it will be created from.
    pub record: Option<&'a PersistentVolumeClaim>,
    /// The claim does not exist yet. The user's file or a template will create it.
    pub is_new: bool,
    pub binding: Binding<'a>,
}

/// How a claim gets its PersistentVolume.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// The claim cannot get a volume on any node.
    Broken(VolumeReason),
    /// The answer depends on an object of this kind that is not loaded or cannot be read.
    Unknown(Kind),
    Bound(&'a PersistentVolume),
    /// The PersistentVolume controller is about to bind the claim to this volume.
    Promised(&'a PersistentVolume),
    /// The claim will get a free volume of its StorageClass, or a newly provisioned volume.
    Unbound(Class<'a>),
}

/// A claim's StorageClass.
#[derive(Clone, Copy)]
pub struct Class<'a> {
    /// The name is empty for a claim without a StorageClass.
    pub name: &'a str,
    pub record: Option<&'a StorageClass>,
}

impl<'a> Class<'a> {
    /// Returns `None` if the loaded StorageClasses do not show which class the claim gets.
    pub fn of(claim: &'a PersistentVolumeClaim, lister: Lister<'a>) -> Option<Class<'a>> {
        let (name, record) = match claim.class() {
            Some("") => ("", None),
            Some(name) => match lister.get::<StorageClass>("", name) {
                Lookup::Unknown => return None,
                known => (name, known.found()),
            },
            None => match default_class(lister) {
                Some(class) => (class.metadata.name.as_str(), Some(class)),
                None if knows_all_classes(lister) => ("", None),
                None => return None,
            },
        };
        Some(Class { name, record })
    }

    pub fn driver(self) -> Option<&'a str> {
        self.record?.driver()
    }

    /// Whether the class has `volumeBindingMode: WaitForFirstConsumer`.
    pub fn waits_for_first_consumer(self) -> bool {
        self.record
            .is_some_and(StorageClass::waits_for_first_consumer)
    }
}

fn knows_all_classes(lister: Lister<'_>) -> bool {
    lister.knows::<StorageClass>() && lister.unreadable_in::<StorageClass>("").is_empty()
}

/// Returns the newest default StorageClass. A class that is not applied yet has no date, and counts
/// as the newest.
fn default_class(lister: Lister<'_>) -> Option<&StorageClass> {
    let defaults = lister
        .all::<StorageClass>()
        .filter(|class| class.is_default());
    defaults.max_by_key(|class| {
        let metadata = &class.metadata;
        (
            metadata.created_at.is_empty(),
            &metadata.created_at,
            Reverse(&metadata.name),
        )
    })
}

/// Copies of a pod whose claims are in the same state. Only a StatefulSet has more than one group.
pub struct Group<'a> {
    /// The number of copies. `None` stands for any number.
    pub count: Option<i64>,
    pub claims: Vec<Claim<'a>>,
}

/// Returns one group for each StatefulSet ordinal that already has a claim or a volume, and then
/// one group for all other copies.
pub fn groups<'a>(pod: &'a Pod, lister: Lister<'a>) -> Vec<Group<'a>> {
    let group = |ordinal, count| {
        let mut named = HashSet::default();
        let mounts = pod.mounts.iter().enumerate();
        let distinct =
            mounts.filter(|(_, mount)| mount.claim.is_empty() || named.insert(&mount.claim));
        let claim = |(mount, each): (usize, &Mount)| {
            let ordinal = each.series().and(ordinal);
            Claim::of(pod, ClaimId { mount, ordinal }, lister)
        };
        Group {
            count,
            claims: distinct.filter_map(claim).collect(),
        }
    };
    let Some(series) = pod.mounts.iter().find_map(Mount::series) else {
        return vec![group(None, None)];
    };
    let existing_copies = existing_ordinals(pod, lister);
    let mut groups: Vec<Group<'a>> = existing_copies
        .iter()
        .map(|ordinal| group(Some(*ordinal), Some(1)))
        .collect();
    if let Some(first) = series
        .ordinals
        .clone()
        .find(|each| !existing_copies.contains(each))
    {
        let others = series.ordinals.end - series.ordinals.start - existing_copies.len() as i64;
        groups.push(group(Some(first), Some(others)));
    }
    groups
}

/// Returns the StatefulSet ordinals that already have a claim, or a volume that is reserved for
/// their claim.
fn existing_ordinals(pod: &Pod, lister: Lister<'_>) -> BTreeSet<i64> {
    let (namespace, available) = (&pod.namespace, AvailableStorage::of(lister));
    let names = (lister.within::<PersistentVolumeClaim>(namespace))
        .map(|claim| claim.metadata.name.as_str())
        .chain(lister.unreadable_in::<PersistentVolumeClaim>(namespace))
        .chain(available.awaited_in(namespace));
    let ordinal = |name| {
        pod.mounts
            .iter()
            .find_map(|mount| mount.series()?.ordinal_of(name))
    };
    names.filter_map(ordinal).collect()
}

impl<'a> Claim<'a> {
    pub fn of(pod: &'a Pod, id: ClaimId, lister: Lister<'a>) -> Option<Claim<'a>> {
        let mount = pod.mounts.get(id.mount)?;
        let name = mount.claim_of(id.ordinal);
        // Applying an existing claim again does not unbind it.
        let existing = lister
            .loaded
            .table::<PersistentVolumeClaim>()
            .get(&pod.namespace, &name);
        let written = lister.get::<PersistentVolumeClaim>(&pod.namespace, &name);
        let is_missing = matches!(written, Lookup::Missing);
        // If claims are not loaded, a StatefulSet's claim may already exist and be bound anywhere.
        let template = if is_missing || mount.series().is_none() {
            mount.template()
        } else {
            None
        };
        let record = existing.or(written.found()).or(template);
        let binding = match record {
            None if is_missing => Binding::Broken(VolumeReason::Missing),
            None => Binding::Unknown(Kind::PersistentVolumeClaim),
            Some(claim) if existing.is_some() && has_other_owner(claim, mount, pod) => {
                Binding::Broken(VolumeReason::NotOwned)
            }
            Some(claim) => binding(claim, &pod.namespace, &name, lister),
        };
        let is_new = existing.is_none() && record.is_some();
        Some(Claim {
            id,
            mount,
            name,
            record,
            is_new,
            binding,
        })
    }

    /// Whether all copies of the pod use this same claim.
    pub fn is_shared(&self) -> bool {
        self.mount.maker == ClaimCreator::User
    }

    pub fn volume(&self) -> Option<&'a PersistentVolume> {
        match self.binding {
            Binding::Bound(volume) | Binding::Promised(volume) => Some(volume),
            _ => None,
        }
    }

    /// Returns the CSI driver that attaches the claim's volume.
    pub fn driver(&self) -> Option<&'a str> {
        match self.binding {
            Binding::Unbound(class) => class.driver(),
            _ => Some(self.volume()?.disk()?.0),
        }
    }

    pub fn access(&self) -> Access {
        let Some(claim) = self.record else {
            return Access::Many;
        };
        if claim
            .spec
            .access_modes
            .iter()
            .any(|mode| mode == "ReadWriteOncePod")
        {
            return Access::OnePod;
        }
        let modes = match self.volume().map(|volume| &volume.spec) {
            // NFS and hostPath volumes are not attached, so nothing limits them to one node.
            Some(volume) if volume.nfs.is_some() || volume.host_path.is_some() => {
                return Access::Many;
            }
            Some(volume) => &volume.access_modes,
            None => &claim.spec.access_modes,
        };
        if modes.is_empty() || modes.iter().any(|mode| mode.ends_with("Many")) {
            Access::Many
        } else {
            Access::OneNode
        }
    }
}

/// Who can use a volume at the same time.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    OnePod,
    OneNode,
    Many,
}

fn has_other_owner(claim: &PersistentVolumeClaim, mount: &Mount, pod: &Pod) -> bool {
    let mut owners = claim.metadata.owners.iter();
    matches!(mount.maker, ClaimCreator::Pod(_))
        && !owners.any(|owner| owner.kind == "Pod" && owner.name == pod.name)
}

fn binding<'a>(
    claim: &'a PersistentVolumeClaim,
    namespace: &str,
    name: &str,
    lister: Lister<'a>,
) -> Binding<'a> {
    if !claim.metadata.deleted_at.is_empty() {
        return Binding::Broken(VolumeReason::Terminating);
    }
    if claim.status.phase == "Lost" {
        return Binding::Broken(VolumeReason::Lost);
    }
    if claim.spec.volume_name.is_empty() {
        return unbound(claim, namespace, name, lister);
    }
    let named = &claim.spec.volume_name;
    let existing = lister.loaded.table::<PersistentVolume>().get("", named);
    let volume = match existing.map_or_else(|| lister.get("", named), Lookup::Found) {
        Lookup::Found(volume) => volume,
        Lookup::Missing => return Binding::Broken(VolumeReason::Lost),
        Lookup::Unknown => return Binding::Unknown(Kind::PersistentVolume),
    };
    if claim.is_bound() {
        return Binding::Bound(volume);
    }
    let is_granted = match (&volume.spec.claim, Class::of(claim, lister)) {
        (Some(owner), _) => {
            owner.namespace == namespace && owner.name == name && volume.status.phase != "Released"
        }
        (None, Some(class)) => volume.class() == class.name && available::can_hold(volume, claim),
        (None, None) => return Binding::Unknown(Kind::StorageClass),
    };
    if is_granted {
        Binding::Promised(volume)
    } else {
        Binding::Broken(VolumeReason::Unsuitable)
    }
}

fn unbound<'a>(
    claim: &'a PersistentVolumeClaim,
    namespace: &str,
    name: &str,
    lister: Lister<'a>,
) -> Binding<'a> {
    let Some(class) = Class::of(claim, lister) else {
        return Binding::Unknown(Kind::StorageClass);
    };
    let available = AvailableStorage::of(lister);
    let reserved = (available.reserved_for(namespace, name))
        .and_then(|volume| lister.get::<PersistentVolume>("", volume).found())
        .filter(|volume| available::can_hold(volume, claim));
    let is_offered = || {
        available
            .free
            .iter()
            .any(|volume| available::suits(volume, claim, class.name))
    };
    let knows_all_volumes = || {
        lister.knows::<PersistentVolume>()
            && lister.unreadable_in::<PersistentVolume>("").is_empty()
    };
    match reserved {
        // With `WaitForFirstConsumer`, the scheduler does not wait for the controller to bind the
        // claim.
        Some(volume) if class.waits_for_first_consumer() => Binding::Bound(volume),
        Some(volume) => Binding::Promised(volume),
        None if class.driver().is_some() || is_offered() => Binding::Unbound(class),
        None if knows_all_volumes() => Binding::Broken(VolumeReason::Unprovided),
        None => Binding::Unknown(Kind::PersistentVolume),
    }
}
