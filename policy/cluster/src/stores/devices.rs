//! The objects of Dynamic Resource Allocation, in `resource.k8s.io/v1` and `v1beta2`. Objects of `v1beta1` are
//! converted as they are read.
//!
//! The checks follow Kubernetes 1.34, `pkg/apis/resource/validation/validation.go`.

use super::{NameAndNamespace, Validate, devices_v1beta1};
use crate::Quantity;
use crate::constraints::{NodeSelector, Toleration};
use serde::{Serialize, Serializer};
use slotwise_json::{Error, FromJson, Reader};

/// The API's limit on the devices of one claim.
pub const MAX_PER_CLAIM: usize = 32;
/// The API's limit on a device's attributes and capacities together.
pub const MAX_FACTS: usize = 32;
/// The API's limit on the bytes of a text attribute.
pub const MAX_TEXT: usize = 64;
const MAX_SELECTORS: usize = 32;

api_structs! {
    struct DeviceClass {
        "metadata" metadata: ClassName,
        "spec" spec: ClassSpec,
    }

    struct ClassName {
        "name" name: String,
        "namespace" namespace: String,
        /// If two classes name one extended resource, the newer class serves it.
        "creationTimestamp" created_at: String,
    }

    struct ClassSpec {
        "selectors" selectors: Vec<Selector>,
        "extendedResourceName" extended_resource: String,
    }

    struct Selector {
        "cel" cel: Cel,
    }

    struct Cel {
        "expression" expression: String,
    }

    /// An object whose fields are not read. Only its presence matters.
    struct Present {}
}

api_structs! {
    struct ResourceSlice {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: SliceSpec,
    }

    struct SliceSpec {
        "driver" driver: String,
        "pool" pool: SlicePool,
        "nodeName" node_name: String,
        "nodeSelector" node_selector: Option<NodeSelector>,
        "allNodes" all_nodes: bool,
        "perDeviceNodeSelection" selects_per_device: bool,
        "devices" devices: Vec<Device>,
        "sharedCounters" counter_sets: Vec<CounterSet>,
    }

    /// What one physical device has to share between its partitions.
    struct CounterSet {
        "name" name: String,
        "counters" counters: Named<Amount>,
    }

    struct CounterConsumption {
        "counterSet" counter_set: String,
        "counters" counters: Named<Amount>,
    }

    struct DeviceTaint {
        "key" key: String,
        "value" value: String,
        "effect" effect: String,
    }

    /// Taints devices without a change to their ResourceSlices.
    struct DeviceTaintRule {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: TaintRuleSpec,
    }

    struct TaintRuleSpec {
        "deviceSelector" selector: Option<DeviceTaintSelector>,
        "taint" taint: DeviceTaint,
    }

    struct DeviceTaintSelector {
        "driver" driver: Option<String>,
        "pool" pool: Option<String>,
        "device" device: Option<String>,
        /// Kubernetes 1.35 removed this field and the next.
        "deviceClassName" class: Option<String>,
        "selectors" selectors: Vec<Selector>,
    }

    struct SlicePool {
        "name" name: String,
        "generation" generation: i64,
        "resourceSliceCount" slices: i64,
    }

    struct Device {
        "name" name: String,
        "attributes" attributes: Named<Attribute>,
        "capacity" capacity: Named<Amount>,
        "consumesCounters" counters: Vec<CounterConsumption>,
        "taints" taints: Vec<DeviceTaint>,
        /// This field and the next two apply in a ResourceSlice with `perDeviceNodeSelection`.
        "nodeName" node_name: String,
        "nodeSelector" node_selector: Option<NodeSelector>,
        "allNodes" all_nodes: bool,
        "bindingConditions" binding_conditions: Vec<String>,
        "allowMultipleAllocations" is_divisible: bool,
        /// Only `v1beta1` has this field. That version nests the fields above inside it.
        "basic" basic: Option<Present>,
    }

    /// An attribute of a newer type, such as a list, has none of these fields.
    struct Attribute {
        "int" int: Option<i64>,
        "bool" flag: Option<bool>,
        "string" text: Option<String>,
        "version" version: Option<String>,
    }

    struct Amount {
        "value" value: Option<Quantity>,
    }
}

api_structs! {
    struct ResourceClaim {
        "metadata" metadata: ClaimName,
        "spec" spec: ClaimSpec,
        "status" status: ClaimStatus,
    }

    struct ClaimName {
        "name" name: String,
        "namespace" namespace: String,
        "deletionTimestamp" deleted_at: String,
    }

    struct ResourceClaimTemplate {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: TemplateSpec,
        /// The template does not exist yet. NVIDIA's controller creates it for the ComputeDomain of this name.
        "slotwise/computeDomain" compute_domain: String,
    }

    struct TemplateSpec {
        "spec" spec: ClaimSpec,
    }

    struct ClaimSpec {
        "devices" devices: DeviceRequests,
    }

    struct DeviceRequests {
        "requests" requests: Vec<Request>,
        "constraints" constraints: Vec<Constraint>,
    }

    struct Request {
        "name" name: String,
        "exactly" exactly: Option<Choice>,
        "firstAvailable" first_available: Vec<Choice>,
    }

    /// One way to meet a request.
    struct Choice {
        "name" name: String,
        "deviceClassName" class: String,
        "selectors" selectors: Vec<Selector>,
        "allocationMode" mode: String,
        "count" count: i64,
        "adminAccess" is_admin: bool,
        "capacity" capacity: Option<Present>,
        "tolerations" tolerations: Vec<Toleration>,
    }

    struct Constraint {
        "requests" requests: Vec<String>,
        "matchAttribute" matching: String,
        "distinctAttribute" distinct: String,
    }

    struct ClaimStatus {
        "allocation" allocation: Option<Allocation>,
        "reservedFor" reserved_for: Vec<Consumer>,
    }

    struct Allocation {
        "devices" devices: Allocated,
        "nodeSelector" node_selector: Option<NodeSelector>,
    }

    struct Allocated {
        "results" results: Vec<AllocatedDevice>,
    }

    struct AllocatedDevice {
        "driver" driver: String,
        "pool" pool: String,
        "device" device: String,
        "adminAccess" is_admin: bool,
    }

    struct Consumer {
        "resource" resource: String,
        "name" name: String,
    }
}

/// A JSON object with keys of any name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'a, T: FromJson<'a> + Default> FromJson<'a> for Named<T> {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        reader.entries(|reader, name| {
            self.0.push((name.to_owned(), reader.read()?));
            Ok(())
        })
    }
}

impl Request {
    /// The ways to meet the request, in order of preference.
    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.exactly.iter().chain(&self.first_available)
    }
}

impl Choice {
    /// How many devices are requested. `None` means all matching devices on the node.
    pub fn count(&self) -> Option<usize> {
        (self.mode != "All").then(|| self.count.clamp(1, i32::MAX.into()) as usize)
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Refused(otherwise))
    }
}

fn check_selectors(selectors: &[Selector]) -> Result<(), Error> {
    require(
        selectors.len() <= MAX_SELECTORS,
        "a `selectors` list has more than 32 items, which is the API's limit",
    )?;
    let is_written = |selector: &Selector| !selector.cel.expression.trim().is_empty();
    require(
        selectors.iter().all(is_written),
        "a selector has no `cel.expression`",
    )
}

impl Validate for DeviceClass {
    fn validate(&self) -> Result<(), Error> {
        check_selectors(&self.spec.selectors)
    }
}

impl Validate for DeviceTaintRule {}

impl Validate for ResourceSlice {
    fn convert(&mut self, json: &[u8]) -> Result<(), Error> {
        devices_v1beta1::convert_slice(self, json)
    }

    fn validate(&self) -> Result<(), Error> {
        let spec = &self.spec;
        require(!spec.driver.is_empty(), "`spec.driver` is missing")?;
        require(!spec.pool.name.is_empty(), "`spec.pool.name` is missing")?;
        let reaches = [
            !spec.node_name.is_empty(),
            spec.node_selector.is_some(),
            spec.all_nodes,
            spec.selects_per_device,
        ];
        require(
            reaches.into_iter().filter(|is_set| *is_set).count() == 1,
            "`spec` needs exactly one of `nodeName`, `nodeSelector` and `allNodes`",
        )?;
        for device in &spec.devices {
            device.validate()?;
        }
        Ok(())
    }
}

impl Validate for Device {
    fn validate(&self) -> Result<(), Error> {
        require(!self.name.is_empty(), "a device has no name")?;
        require(
            self.basic.is_none(),
            "a device uses the field `basic`, which only `resource.k8s.io/v1beta1` has",
        )?;
        require(
            self.attributes.0.len() + self.capacity.0.len() <= MAX_FACTS,
            "a device has more than 32 attributes and capacities, which is the API's limit",
        )?;
        for (_, attribute) in &self.attributes.0 {
            let Attribute {
                int,
                flag,
                text,
                version,
            } = attribute;
            let texts = || text.iter().chain(version);
            require(
                int.iter().count() + flag.iter().count() + texts().count() <= 1,
                "an attribute has more than one of `int`, `bool`, `string` and `version`",
            )?;
            require(
                texts().all(|text| text.len() <= MAX_TEXT),
                "an attribute is longer than 64 bytes, which is the API's limit",
            )?;
        }
        let mut amounts = self.capacity.0.iter();
        require(
            amounts.all(|(_, amount)| amount.value.is_some()),
            "a capacity has no `value`",
        )
    }
}

impl Validate for DeviceRequests {
    fn validate(&self) -> Result<(), Error> {
        require(
            self.requests.len().max(self.constraints.len()) <= MAX_PER_CLAIM,
            "`devices` has more than 32 requests or constraints, which is the API's limit",
        )?;
        for request in &self.requests {
            require(
                request.exactly.is_some() == request.first_available.is_empty(),
                "a request needs either `exactly` or `firstAvailable`, as in `v1` and `v1beta2`",
            )?;
            for choice in request.choices() {
                require(
                    !choice.class.is_empty(),
                    "a request has no `deviceClassName`",
                )?;
                require(
                    matches!(&*choice.mode, "" | "ExactCount" | "All"),
                    "an `allocationMode` is neither `ExactCount` nor `All`",
                )?;
                require(choice.count >= 0, "a `count` is negative")?;
                check_selectors(&choice.selectors)?;
            }
        }
        let is_whole = |each: &Constraint| each.matching.contains('/') || !each.distinct.is_empty();
        require(
            self.constraints.iter().all(is_whole),
            "a constraint needs a `matchAttribute` with its domain",
        )
    }
}

impl Validate for ResourceClaim {
    fn convert(&mut self, json: &[u8]) -> Result<(), Error> {
        devices_v1beta1::convert_claim(self, json)
    }

    fn validate(&self) -> Result<(), Error> {
        self.spec.devices.validate()
    }
}

impl Validate for ResourceClaimTemplate {
    fn convert(&mut self, json: &[u8]) -> Result<(), Error> {
        devices_v1beta1::convert_template(self, json)
    }

    fn validate(&self) -> Result<(), Error> {
        self.spec.spec.devices.validate()
    }
}
