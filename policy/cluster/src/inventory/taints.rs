//! The taints of a device, from its ResourceSlice and from DeviceTaintRules.
//!
//! Follows `applyPatches` in Kubernetes 1.34,
//! `staging/src/k8s.io/dynamic-resource-allocation/resourceslice/tracker/tracker.go`.

use crate::stores::devices::{Device, DeviceTaint, SliceSpec, TaintRuleSpec};
use std::fmt;

pub struct Taints {
    pub blocking: Vec<DeviceTaint>,
    /// The positions of the rules that taint the device if their class and their CEL selectors match it.
    pub conditional_rules: Vec<usize>,
}

/// The effect `None`, and any effect that the scheduler does not know, only informs.
fn blocks(taint: &DeviceTaint) -> bool {
    matches!(&*taint.effect, "NoSchedule" | "NoExecute")
}

pub fn of(device: &Device, slice: &SliceSpec, rules: &[TaintRuleSpec]) -> Taints {
    let own = device.taints.iter().filter(|taint| blocks(taint));
    let mut taints = Taints {
        blocking: own.cloned().collect(),
        conditional_rules: Vec::new(),
    };
    let allows = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|it| it == name);
    for (position, spec) in rules.iter().enumerate() {
        if let Some(selector) = &spec.selector
            && blocks(&spec.taint)
            && allows(&selector.driver, &slice.driver)
            && allows(&selector.pool, &slice.pool.name)
            && allows(&selector.device, &device.name)
        {
            if selector.class.is_none() && selector.selectors.is_empty() {
                taints.blocking.push(spec.taint.clone());
            } else {
                taints.conditional_rules.push(position);
            }
        }
    }
    taints
}

impl fmt::Display for DeviceTaint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.as_str() {
            "" => write!(out, "{}:{}", self.key, self.effect),
            value => write!(out, "{}={value}:{}", self.key, self.effect),
        }
    }
}
