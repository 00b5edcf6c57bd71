//! Converts the objects of `resource.k8s.io/v1beta1`, which Kubernetes 1.32 serves, to the layout of `v1`.
//!
//! Follows Kubernetes 1.34, `pkg/apis/resource/v1beta1/conversion.go`.

use super::devices::{
    Choice, Device, DeviceRequests, Request, ResourceClaim, ResourceClaimTemplate, ResourceSlice,
};
use slotwise_json::{Error, json_structs, read};

json_structs! {
    struct OldSlice {
        "apiVersion" api_version: String,
        "spec" spec: OldSliceSpec,
    }

    struct OldSliceSpec {
        "devices" devices: Vec<OldDevice>,
    }

    struct OldDevice {
        "basic" basic: Device,
    }

    /// A ResourceClaim, or the `spec` of a ResourceClaimTemplate.
    struct OldClaim {
        "apiVersion" api_version: String,
        "spec" spec: OldClaimSpec,
    }

    struct OldTemplate {
        "apiVersion" api_version: String,
        "spec" spec: OldClaim,
    }

    struct OldClaimSpec {
        "devices" devices: OldRequests,
    }

    struct OldRequests {
        /// Each request has the fields that `v1` nests in `exactly`.
        "requests" requests: Vec<Choice>,
    }
}

/// The items of a list from the API server have no `apiVersion`.
fn may_be_v1beta1(api_version: &str) -> bool {
    matches!(api_version, "" | "resource.k8s.io/v1beta1")
}

pub fn convert_slice(slice: &mut ResourceSlice, json: &[u8]) -> Result<(), Error> {
    let devices = &mut slice.spec.devices;
    if devices.iter().all(|device| device.basic.is_none()) {
        return Ok(());
    }
    let old: OldSlice = read(json)?;
    if may_be_v1beta1(&old.api_version) {
        for (device, OldDevice { basic }) in devices.iter_mut().zip(old.spec.devices) {
            let name = std::mem::take(&mut device.name);
            *device = Device { name, ..basic };
        }
    }
    Ok(())
}

pub fn convert_claim(claim: &mut ResourceClaim, json: &[u8]) -> Result<(), Error> {
    if claim.spec.devices.requests.iter().any(has_no_choice) {
        let old: OldClaim = read(json)?;
        convert_requests(&mut claim.spec.devices, old.spec.devices, &old.api_version);
    }
    Ok(())
}

pub fn convert_template(template: &mut ResourceClaimTemplate, json: &[u8]) -> Result<(), Error> {
    let devices = &mut template.spec.spec.devices;
    if devices.requests.iter().any(has_no_choice) {
        let old: OldTemplate = read(json)?;
        convert_requests(devices, old.spec.spec.devices, &old.api_version);
    }
    Ok(())
}

fn has_no_choice(request: &Request) -> bool {
    request.choices().next().is_none()
}

fn convert_requests(devices: &mut DeviceRequests, old: OldRequests, api_version: &str) {
    if !may_be_v1beta1(api_version) {
        return;
    }
    for (request, choice) in devices.requests.iter_mut().zip(old.requests) {
        if has_no_choice(request) {
            let name = String::new();
            request.exactly = Some(Choice { name, ..choice });
        }
    }
}
