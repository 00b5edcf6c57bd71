//! Evaluates the DeviceTaintRules that select devices by DeviceClass or by CEL.
//!
//! Follows `applyPatches` in Kubernetes 1.34,
//! `staging/src/k8s.io/dynamic-resource-allocation/resourceslice/tracker/tracker.go`.

use super::selectors;
use foldhash::{HashMap, HashSet};
use slotwise_cluster::inventory::{Answer, Device, Inventory, Selection};
use slotwise_cluster::stores::devices::{DeviceClass, DeviceTaint, TaintRuleSpec};
use slotwise_cluster::stores::{Lister, Lookup};
use std::sync::Arc;

#[derive(Default)]
pub struct RuleTaints {
    /// All taints of each device that such a rule selects, by the device's number.
    tainted: HashMap<usize, Vec<DeviceTaint>>,
    /// The numbers of the devices that a rule may or may not select.
    pub undecided: HashSet<usize>,
}

impl RuleTaints {
    pub fn new(inventory: &Inventory, lister: Lister<'_>) -> RuleTaints {
        let mut found = RuleTaints::default();
        if inventory.conditional_taints.is_empty() {
            return found;
        }
        let rules = inventory.taint_rules.iter();
        let rules: Vec<Rule<'_>> = rules
            .map(|spec| Rule::new(spec, inventory, lister))
            .collect();
        for &(number, rule) in &inventory.conditional_taints {
            let (Some(device), Some(rule)) = (inventory.devices.get(number), rules.get(rule))
            else {
                continue;
            };
            match rule.selects(device) {
                Some(true) => {
                    let taints = found.tainted.entry(number);
                    let taints = taints.or_insert_with(|| device.taints.clone());
                    taints.push(rule.taint.clone());
                }
                Some(false) => {}
                None => {
                    found.undecided.insert(number);
                }
            }
        }
        found
    }

    pub fn has_any(&self) -> bool {
        !self.tainted.is_empty()
    }

    /// Returns every taint that keeps claims from the device with this number.
    pub fn of<'a>(&'a self, number: usize, device: &'a Device) -> &'a [DeviceTaint] {
        self.tainted.get(&number).unwrap_or(&device.taints)
    }
}

struct Rule<'a> {
    taint: &'a DeviceTaint,
    /// `None` if the DeviceClasses are not loaded. This is true for a rule that names no class.
    class_exists: Option<bool>,
    /// The results of the class's selectors and of the rule's own.
    selections: Vec<Arc<Selection>>,
}

impl<'a> Rule<'a> {
    fn new(spec: &'a TaintRuleSpec, inventory: &Inventory, lister: Lister<'_>) -> Rule<'a> {
        let mut all = Vec::new();
        let mut class_exists = Some(true);
        if let Some(selector) = &spec.selector {
            all.extend(&selector.selectors);
            if let Some(name) = &selector.class {
                match lister.get::<DeviceClass>("", name) {
                    Lookup::Found(class) => all.extend(&class.spec.selectors),
                    Lookup::Missing => class_exists = Some(false),
                    Lookup::Unknown => class_exists = None,
                }
            }
        }
        Rule {
            taint: &spec.taint,
            class_exists,
            selections: all
                .iter()
                .map(|each| selectors::select(&each.cel.expression, inventory))
                .collect(),
        }
    }

    /// Returns `None` if Slotwise cannot tell. A selector that fails on a device does not select it.
    fn selects(&self, device: &Device) -> Option<bool> {
        if self.class_exists == Some(false) {
            return Some(false);
        }
        let mut selects = self.class_exists;
        for selection in &self.selections {
            match selection.answers.get(device.shape) {
                Some(Answer::Yes) => {}
                Some(Answer::No | Answer::Error) => return Some(false),
                Some(Answer::Unknown) | None => selects = None,
            }
        }
        selects
    }
}
