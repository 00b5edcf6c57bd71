//! The taints of a device, from its ResourceSlice and from DeviceTaintRules.
//!
//! Follows `applyPatches` in Kubernetes 1.34,
//! `staging/src/k8s.io/dynamic-resource-allocation/resourceslice/tracker/tracker.go`.

use crate::stores::devices::{Device, DeviceTaint, DeviceTaintRule, SliceSpec};

pub struct Taints {
    pub blocking: Vec<DeviceTaint>,
    /// A rule selects devices by class or by CEL, which Slotwise does not evaluate here.
    pub may_have_more: bool,
}

/// The effect `None`, and any effect that the scheduler does not know, only informs.
fn blocks(taint: &DeviceTaint) -> bool {
    matches!(&*taint.effect, "NoSchedule" | "NoExecute")
}

pub fn of(device: &Device, slice: &SliceSpec, rules: &[&DeviceTaintRule]) -> Taints {
    let own = device.taints.iter().filter(|taint| blocks(taint));
    let mut taints = Taints {
        blocking: own.cloned().collect(),
        may_have_more: false,
    };
    let allows = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|it| it == name);
    for DeviceTaintRule { spec, .. } in rules {
        if let Some(selector) = &spec.selector
            && blocks(&spec.taint)
            && allows(&selector.driver, &slice.driver)
            && allows(&selector.pool, &slice.pool.name)
            && allows(&selector.device, &device.name)
        {
            if selector.class.is_none() && selector.selectors.is_empty() {
                taints.blocking.push(spec.taint.clone());
            } else {
                taints.may_have_more = true;
            }
        }
    }
    taints
}
