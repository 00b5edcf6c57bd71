//! Every object of a cluster other than its nodes and pods. A record keeps only the fields that it declares.

pub mod autoscaler_status;
mod catalog;
pub mod devices;
pub mod rules;
pub mod scaling;
pub mod storage;
mod table;
pub mod topology;

pub use catalog::{Catalog, Lookup};
pub use table::Table;

use super::Kind;
use serde::Serialize;
use slotwise_json::Error;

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

pub trait Record: PartialEq + Sized + 'static {
    const IS_NAMESPACED: bool;

    fn name(&self) -> &str;
    /// As it is written. A table's key has the default.
    fn written_namespace(&self) -> &str;
    fn table(records: &Records) -> &Table<Self>;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Typed<'a, T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    record: &'a T,
}

fn to_json(kind: Kind, record: &impl Serialize) -> serde_json::Value {
    let typed = Typed {
        api_version: kind.api_version(),
        kind: kind.name(),
        record,
    };
    serde_json::to_value(typed).unwrap_or_default()
}

macro_rules! records {
    ($($table:ident: $module:ident::$kind:ident, namespaced: $is_namespaced:literal;)*) => {
        /// One record of any kind.
        pub enum AnyRecord {
            $($kind(Box<$module::$kind>),)*
        }

        #[derive(Debug)]
        pub struct Records {
            $($table: Table<$module::$kind>,)*
        }

        $(impl Record for $module::$kind {
            const IS_NAMESPACED: bool = $is_namespaced;

            fn name(&self) -> &str {
                &self.metadata.name
            }

            fn written_namespace(&self) -> &str {
                &self.metadata.namespace
            }

            fn table(records: &Records) -> &Table<Self> {
                &records.$table
            }
        })*

        impl AnyRecord {
            pub fn read(kind: Kind, json: &[u8]) -> Result<AnyRecord, Error> {
                match kind {
                    $(Kind::$kind => read(json).map(AnyRecord::$kind),)*
                    Kind::Node | Kind::Pod => Err(Error::WrongType),
                }
            }

            pub fn kind(&self) -> Kind {
                match self {
                    $(AnyRecord::$kind(_) => Kind::$kind,)*
                }
            }

            pub fn to_json(&self) -> serde_json::Value {
                match self {
                    $(AnyRecord::$kind(record) => to_json(Kind::$kind, record),)*
                }
            }
        }

        impl Records {
            pub const fn new() -> Records {
                Records { $($table: Table::new(),)* }
            }

            /// Adds a record, or replaces the one of its name. Returns whether that is a change.
            pub fn put(&mut self, record: AnyRecord) -> bool {
                match record {
                    $(AnyRecord::$kind(record) => self.$table.put(*record),)*
                }
            }

            /// Adds the other's records. With `replaces`, they take the place of those of the same name.
            pub fn absorb(&mut self, other: Records, replaces: bool) {
                $(self.$table.absorb(other.$table, replaces);)*
            }

            /// Exchanges the records of one kind.
            pub fn swap(&mut self, kind: Kind, other: &mut Records) {
                match kind {
                    $(Kind::$kind => std::mem::swap(&mut self.$table, &mut other.$table),)*
                    Kind::Node | Kind::Pod => {}
                }
            }

            pub fn to_json(&self) -> impl Iterator<Item = serde_json::Value> {
                std::iter::empty()
                    $(.chain(self.$table.iter().map(|record| to_json(Kind::$kind, record))))*
            }

            /// The table of a kind, for what does not depend on its records' type.
            pub fn of_kind(&self, kind: Kind) -> Option<&dyn table::AnyTable> {
                match kind {
                    $(Kind::$kind => Some(&self.$table),)*
                    Kind::Node | Kind::Pod => None,
                }
            }

            pub fn of_kind_mut(&mut self, kind: Kind) -> Option<&mut dyn table::AnyTable> {
                match kind {
                    $(Kind::$kind => Some(&mut self.$table),)*
                    Kind::Node | Kind::Pod => None,
                }
            }
        }
    };
}

records! {
    namespaces: rules::Namespace, namespaced: false;
    quotas: rules::ResourceQuota, namespaced: true;
    limit_ranges: rules::LimitRange, namespaced: true;
    accounts: rules::ServiceAccount, namespaced: true;
    priority_classes: rules::PriorityClass, namespaced: false;
    runtime_classes: rules::RuntimeClass, namespaced: false;
    volume_claims: storage::PersistentVolumeClaim, namespaced: true;
    volumes: storage::PersistentVolume, namespaced: false;
    storage_classes: storage::StorageClass, namespaced: false;
    csi_nodes: storage::CSINode, namespaced: false;
    storage_capacities: storage::CSIStorageCapacity, namespaced: true;
    device_classes: devices::DeviceClass, namespaced: false;
    slices: devices::ResourceSlice, namespaced: false;
    device_claims: devices::ResourceClaim, namespaced: true;
    claim_templates: devices::ResourceClaimTemplate, namespaced: true;
    node_pools: scaling::NodePool, namespaced: false;
    machine_sets: scaling::MachineSet, namespaced: true;
    machine_deployments: scaling::MachineDeployment, namespaced: true;
    autoscaler_status: scaling::ConfigMap, namespaced: true;
    topologies: topology::NodeResourceTopology, namespaced: false;
}

fn read<T>(json: &[u8]) -> Result<Box<T>, Error>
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
    pub fn table<T: Record>(&self) -> &Table<T> {
        T::table(self)
    }

    pub fn knows(&self, kind: Kind) -> bool {
        self.of_kind(kind).is_some_and(|table| table.is_known())
    }

    /// Takes the kind's records to be all that there are, even if there are none.
    pub fn mark_listed(&mut self, kind: Kind) {
        if let Some(table) = self.of_kind_mut(kind) {
            table.mark_listed();
        }
    }
}
