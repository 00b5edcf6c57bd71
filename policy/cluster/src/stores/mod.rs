//! A store for each kind of object other than Node and Pod. Each kind keeps only the fields that it declares.

pub mod admission;
pub mod autoscaler_status;
pub mod controllers;
pub mod devices;
mod devices_v1beta1;
pub mod disruption;
pub mod events;
mod lister;
pub mod queued_workloads;
pub mod queues;
pub mod scaling;
pub mod storage;
mod store;
mod table;
pub mod topology;

pub use lister::{Lister, Lookup};
pub use store::Store;
pub use table::Table;

use crate::Kind;
use crate::objects::NO_NAME;
use serde::Serialize;
use slotwise_json::Error;
use std::any::Any;
use std::fmt::Debug;

api_structs! {
    /// The metadata of an object whose labels and annotations are not read.
    struct NameAndNamespace {
        "name" name: String,
        "namespace" namespace: String,
    }
}

/// The rules for a kind that its field types alone do not enforce.
pub trait Validate {
    /// Completes an object whose `json` has the layout of an older API version.
    fn convert(&mut self, _json: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    fn validate(&self) -> Result<(), Error> {
        Ok(())
    }
}

pub trait StoredKind: Any + Debug + PartialEq + Serialize + Send + Sync {
    const KIND: Kind;

    fn name(&self) -> &str;
    /// The namespace as written. A store files an empty namespace under `default`.
    fn written_namespace(&self) -> &str;
}

/// A stored object of any kind.
pub trait AnyObject: Any + Debug + Send + Sync {
    fn kind(&self) -> Kind;
    /// The object's namespace as written, and its name.
    fn key(&self) -> (&str, &str);
    fn is_same(&self, other: &dyn AnyObject) -> bool;
    fn to_json(&self) -> serde_json::Value;
}

impl<T: StoredKind> AnyObject for T {
    fn kind(&self) -> Kind {
        T::KIND
    }

    fn key(&self) -> (&str, &str) {
        (self.written_namespace(), self.name())
    }

    fn is_same(&self, other: &dyn AnyObject) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn to_json(&self) -> serde_json::Value {
        with_kind(T::KIND, serde_json::to_value(self).unwrap_or_default())
    }
}

fn with_kind(kind: Kind, fields: serde_json::Value) -> serde_json::Value {
    let mut object = serde_json::Map::new();
    object.insert("apiVersion".to_owned(), kind.api_version().into());
    object.insert("kind".to_owned(), kind.name().into());
    if let serde_json::Value::Object(fields) = fields {
        object.extend(fields);
    }
    object.into()
}

macro_rules! stores {
    ($($module:ident::$kind:ident, namespaced: $is_namespaced:literal;)*) => {
        $(impl StoredKind for $module::$kind {
            const KIND: Kind = Kind::$kind;

            fn name(&self) -> &str {
                &self.metadata.name
            }

            fn written_namespace(&self) -> &str {
                &self.metadata.namespace
            }
        })*

        pub fn read(kind: Kind, json: &[u8]) -> Result<Box<dyn AnyObject>, Error> {
            match kind {
                $(Kind::$kind => read_as::<$module::$kind>(json),)*
                Kind::Node | Kind::Pod => Err(Error::WrongType),
            }
        }

        #[derive(Clone, Debug)]
        pub struct ObjectStores([Store; [$($is_namespaced),*].len()]);

        impl ObjectStores {
            pub const fn new() -> ObjectStores {
                ObjectStores([$(Store::new(Kind::$kind, $is_namespaced)),*])
            }
        }
    };
}

stores! {
    admission::Namespace, namespaced: false;
    admission::ResourceQuota, namespaced: true;
    admission::LimitRange, namespaced: true;
    admission::ServiceAccount, namespaced: true;
    admission::PriorityClass, namespaced: false;
    admission::RuntimeClass, namespaced: false;
    storage::PersistentVolumeClaim, namespaced: true;
    storage::PersistentVolume, namespaced: false;
    storage::StorageClass, namespaced: false;
    storage::CSINode, namespaced: false;
    storage::CSIStorageCapacity, namespaced: true;
    devices::DeviceClass, namespaced: false;
    devices::ResourceSlice, namespaced: false;
    devices::ResourceClaim, namespaced: true;
    devices::ResourceClaimTemplate, namespaced: true;
    devices::DeviceTaintRule, namespaced: false;
    scaling::NodePool, namespaced: false;
    scaling::MachineSet, namespaced: true;
    scaling::MachineDeployment, namespaced: true;
    scaling::ConfigMap, namespaced: true;
    topology::NodeResourceTopology, namespaced: false;
    queues::LocalQueue, namespaced: true;
    queues::ClusterQueue, namespaced: false;
    queues::ResourceFlavor, namespaced: false;
    queues::Cohort, namespaced: false;
    queues::Topology, namespaced: false;
    queues::WorkloadPriorityClass, namespaced: false;
    queued_workloads::Workload, namespaced: true;
    controllers::Job, namespaced: true;
    controllers::Deployment, namespaced: true;
    controllers::ReplicaSet, namespaced: true;
    controllers::StatefulSet, namespaced: true;
    disruption::PodDisruptionBudget, namespaced: true;
    events::Event, namespaced: true;
}

fn read_as<T>(json: &[u8]) -> Result<Box<dyn AnyObject>, Error>
where
    T: StoredKind + Validate + Default + for<'a> slotwise_json::FromJson<'a>,
{
    let mut object: T = slotwise_json::read(json)?;
    if object.name().is_empty() {
        return Err(NO_NAME);
    }
    object.convert(json)?;
    object.validate()?;
    Ok(Box::new(object))
}

impl Default for ObjectStores {
    fn default() -> ObjectStores {
        ObjectStores::new()
    }
}

impl ObjectStores {
    pub fn table<T: StoredKind>(&self) -> Table<'_, T> {
        Table::of(self.of_kind(T::KIND))
    }

    /// The store of one kind. `None` for nodes and pods.
    pub fn of_kind(&self, kind: Kind) -> Option<&Store> {
        self.0.iter().find(|store| store.kind == kind)
    }

    pub fn of_kind_mut(&mut self, kind: Kind) -> Option<&mut Store> {
        self.0.iter_mut().find(|store| store.kind == kind)
    }

    /// Adds an object, or replaces the object of the same name. Returns whether anything changed.
    pub fn put(&mut self, object: Box<dyn AnyObject>) -> bool {
        self.of_kind_mut(object.kind())
            .is_some_and(|store| store.put(object))
    }

    /// Adds the objects of `other`. With `replaces`, they replace objects of the same name.
    pub fn absorb(&mut self, other: ObjectStores, replaces: bool) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            own.absorb(other, replaces);
        }
    }

    /// Exchanges the objects of one kind with `other`.
    pub fn swap(&mut self, kind: Kind, other: &mut ObjectStores) {
        if let Some((own, other)) = self.of_kind_mut(kind).zip(other.of_kind_mut(kind)) {
            std::mem::swap(own, other);
        }
    }

    pub fn to_json(&self) -> impl Iterator<Item = serde_json::Value> {
        self.0.iter().flat_map(Store::iter).map(AnyObject::to_json)
    }

    pub fn knows(&self, kind: Kind) -> bool {
        self.of_kind(kind).is_some_and(Store::is_known)
    }

    pub fn has_any(&self, kind: Kind) -> bool {
        self.of_kind(kind)
            .is_some_and(|store| store.iter().next().is_some())
    }

    /// Notes that a complete list of this kind was loaded, even if the list was empty.
    pub fn mark_listed(&mut self, kind: Kind) {
        if let Some(store) = self.of_kind_mut(kind) {
            store.mark_listed();
        }
    }
}
