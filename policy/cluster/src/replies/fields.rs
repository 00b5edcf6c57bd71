//! The fields that Slotwise reads from a Determined master's replies.
//!
//! Follows Determined 0.38, `proto/src/determined/api/v1`.

use slotwise_json::{Error, FromJson, Raw, Reader, json_structs};

/// The entries of a map whose keys are data.
#[derive(Default)]
pub struct Entries<T>(pub Vec<(String, T)>);

impl<'a, T: FromJson<'a> + Default> FromJson<'a> for Entries<T> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        reader.fields(|reader, key| {
            let key = String::from_utf8_lossy(key).into_owned();
            reader.read_into(&mut self.0.push_mut((key, T::default())).1)
        })
    }
}

impl<T> Entries<T> {
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, value)| value)
    }
}

json_structs! {
    struct Reply<'a> {
        "agents" agents: Option<Vec<Raw<'a>>>,
        "resourcePools" pools: Option<Vec<Pool>>,
        "workspaces" workspaces: Option<Vec<Workspace>>,
        "templates" templates: Option<Vec<Template<'a>>>,
        "workspaceIds" bound_workspaces: Option<Vec<i64>>,
        /// The master leaves this out of a pool's bindings, so the client must add it.
        "resourcePoolName" pool_name: String,
        "namespaceBindings" namespaces: Option<Entries<NamespaceBinding>>,
        /// The client may add this, so that an empty set of bindings still names its workspace.
        "workspaceId" workspace: Option<i64>,
        "pagination" pagination: Option<Pagination>,
        "error" error: Option<Failure>,
    }

    struct Pagination {
        "total" total: i64,
    }

    struct Failure {
        "code" code: i64,
        "error" error: String,
    }

    /// The keys that tell the three kinds of item apart.
    struct DistinguishingKeys<'a> {
        "resourcePools" of_agent: Raw<'a>,
        "agent_id" of_slot_row: Raw<'a>,
        "num_slots" of_agent_row: Raw<'a>,
    }

    struct Agent {
        "id" id: String,
        "resourcePools" pools: Vec<String>,
        "enabled" enabled: bool,
        "draining" draining: bool,
        "slots" slots: Entries<Slot>,
        "slotStats" stats: Stats,
    }

    struct Slot {
        "enabled" enabled: bool,
        "draining" draining: bool,
        "device" device: Device,
        "container" container: Option<Container>,
    }

    struct Device {
        "brand" brand: String,
        "type" kind: String,
    }

    struct Container {
        "id" id: String,
    }

    struct Stats {
        "typeStats" by_type: Entries<DeviceStats>,
        "brandStats" by_brand: Entries<DeviceStats>,
    }

    struct DeviceStats {
        "total" total: i64,
        "disabled" disabled: i64,
        "states" containers: Entries<i64>,
    }

    /// One row of `det slot list --json`.
    struct SlotRow {
        "agent_id" agent: String,
        "resource_pools" pools: String,
        "enabled" enabled: bool,
        "draining" draining: bool,
        "allocation_id" allocation: String,
        "task_name" task: String,
        "type" kind: String,
        "device" brand: String,
    }

    /// One row of `det agent list --json`.
    struct AgentRow {
        "id" id: String,
        "num_slots" slots: i64,
        "resource_pools" pools: String,
        "enabled" enabled: bool,
        "draining" draining: bool,
    }

    struct Pool {
        "name" name: String,
        "slotType" slot_type: String,
        "slotsAvailable" in_service: i64,
        "slotsUsed" used: i64,
        "slotsPerAgent" slots_per_agent: i64,
        "auxContainersRunning" aux_running: i64,
        "defaultComputePool" is_default_compute: bool,
        "defaultAuxPool" is_default_aux: bool,
        "schedulerType" scheduler: String,
        "stats" stats: Option<QueueStats>,
    }

    struct QueueStats {
        "queuedCount" queued: i64,
    }

    struct Workspace {
        "id" id: i64,
        "name" name: String,
        "defaultComputePool" compute_pool: String,
        "defaultAuxPool" aux_pool: String,
    }

    struct Template<'a> {
        "name" name: String,
        "config" config: Raw<'a>,
    }

    struct NamespaceBinding {
        "workspaceId" workspace: i64,
        "clusterName" manager: String,
        "namespace" namespace: String,
    }
}
