//! Every object of a cluster other than its nodes and pods. A record keeps only the fields that it declares.

pub mod autoscaler_status;
pub mod devices;
mod lister;
pub mod queues;
pub mod rules;
pub mod scaling;
mod shelf;
pub mod storage;
mod table;
pub mod topology;

pub use lister::{Lister, Lookup};
pub use shelf::Store;
pub use table::Table;

use crate::Kind;
use serde::Serialize;
use slotwise_json::Error;
use std::any::Any;
use std::fmt::Debug;

api_structs! {
    /// The metadata of a record whose labels and annotations decide nothing.
    struct Name {
        "name" name: String,
        "namespace" namespace: String,
    }
}

/// What a record's types alone do not refuse.
pub trait Checked {
    fn check(&self) -> Result<(), Error> {
        Ok(())
    }
}

pub trait Record: Any + Debug + PartialEq + Serialize + Send + Sync {
    const KIND: Kind;

    fn name(&self) -> &str;
    /// As it is written. A table's key has the default.
    fn written_namespace(&self) -> &str;
}

/// A record of any kind.
pub trait AnyRecord: Any + Debug + Send + Sync {
    fn kind(&self) -> Kind;
    /// Its namespace as it is written, and its name.
    fn key(&self) -> (&str, &str);
    fn is_same(&self, other: &dyn AnyRecord) -> bool;
    fn to_json(&self) -> serde_json::Value;
}

impl<T: Record> AnyRecord for T {
    fn kind(&self) -> Kind {
        T::KIND
    }

    fn key(&self) -> (&str, &str) {
        (self.written_namespace(), self.name())
    }

    fn is_same(&self, other: &dyn AnyRecord) -> bool {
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

macro_rules! records {
    ($($module:ident::$kind:ident, namespaced: $is_namespaced:literal;)*) => {
        $(impl Record for $module::$kind {
            const KIND: Kind = Kind::$kind;

            fn name(&self) -> &str {
                &self.metadata.name
            }

            fn written_namespace(&self) -> &str {
                &self.metadata.namespace
            }
        })*

        pub fn read(kind: Kind, json: &[u8]) -> Result<Box<dyn AnyRecord>, Error> {
            match kind {
                $(Kind::$kind => read_as::<$module::$kind>(json),)*
                Kind::Node | Kind::Pod => Err(Error::WrongType),
            }
        }

        #[derive(Clone, Debug)]
        pub struct Records([Store; [$($is_namespaced),*].len()]);

        impl Records {
            pub const fn new() -> Records {
                Records([$(Store::new(Kind::$kind, $is_namespaced)),*])
            }
        }
    };
}

records! {
    rules::Namespace, namespaced: false;
    rules::ResourceQuota, namespaced: true;
    rules::LimitRange, namespaced: true;
    rules::ServiceAccount, namespaced: true;
    rules::PriorityClass, namespaced: false;
    rules::RuntimeClass, namespaced: false;
    storage::PersistentVolumeClaim, namespaced: true;
    storage::PersistentVolume, namespaced: false;
    storage::StorageClass, namespaced: false;
    storage::CSINode, namespaced: false;
    storage::CSIStorageCapacity, namespaced: true;
    devices::DeviceClass, namespaced: false;
    devices::ResourceSlice, namespaced: false;
    devices::ResourceClaim, namespaced: true;
    devices::ResourceClaimTemplate, namespaced: true;
    scaling::NodePool, namespaced: false;
    scaling::MachineSet, namespaced: true;
    scaling::MachineDeployment, namespaced: true;
    scaling::ConfigMap, namespaced: true;
    topology::NodeResourceTopology, namespaced: false;
    queues::LocalQueue, namespaced: true;
    queues::ClusterQueue, namespaced: false;
    queues::ResourceFlavor, namespaced: false;
}

fn read_as<T>(json: &[u8]) -> Result<Box<dyn AnyRecord>, Error>
where
    T: Record + Checked + Default + for<'a> slotwise_json::Target<'a>,
{
    let record: T = slotwise_json::read(json)?;
    if record.name().is_empty() {
        return Err(Error::Refused("it has no name"));
    }
    record.check()?;
    Ok(Box::new(record))
}

impl Default for Records {
    fn default() -> Records {
        Records::new()
    }
}

impl Records {
    pub fn table<T: Record>(&self) -> Table<'_, T> {
        Table::of(self.of_kind(T::KIND))
    }

    /// `None` for nodes and pods.
    pub fn of_kind(&self, kind: Kind) -> Option<&Store> {
        self.0.iter().find(|shelf| shelf.kind == kind)
    }

    pub fn of_kind_mut(&mut self, kind: Kind) -> Option<&mut Store> {
        self.0.iter_mut().find(|shelf| shelf.kind == kind)
    }

    /// Adds a record, or replaces the one of its name. Returns whether that is a change.
    pub fn put(&mut self, record: Box<dyn AnyRecord>) -> bool {
        self.of_kind_mut(record.kind())
            .is_some_and(|shelf| shelf.put(record))
    }

    /// Adds the other's records. With `replaces`, they take the place of those of the same name.
    pub fn absorb(&mut self, other: Records, replaces: bool) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            own.absorb(other, replaces);
        }
    }

    /// Exchanges the records of one kind.
    pub fn swap(&mut self, kind: Kind, other: &mut Records) {
        if let Some((own, other)) = self.of_kind_mut(kind).zip(other.of_kind_mut(kind)) {
            std::mem::swap(own, other);
        }
    }

    pub fn to_json(&self) -> impl Iterator<Item = serde_json::Value> {
        self.0.iter().flat_map(Store::iter).map(AnyRecord::to_json)
    }

    pub fn knows(&self, kind: Kind) -> bool {
        self.of_kind(kind).is_some_and(|table| table.is_known())
    }

    pub fn has_any(&self, kind: Kind) -> bool {
        self.of_kind(kind)
            .is_some_and(|shelf| shelf.iter().next().is_some())
    }

    /// Takes the kind's records to be all that there are, even if there are none.
    pub fn mark_listed(&mut self, kind: Kind) {
        if let Some(table) = self.of_kind_mut(kind) {
            table.mark_listed();
        }
    }
}
