//! Builds the pod of one template. The pod has only the fields that admission and scheduling read.
//!
//! Follows Argo Workflows 4.1, `workflow/controller/workflowpod.go`.

use super::parameters::{Scope, has_tag, parse};
use super::unknown;
use crate::admission::merge;
use crate::assumption::Impact;
use crate::submission::{PodSet, Workload};
use crate::workloads::common::operator::{companion_object, invalid_value, operator_assumption};
use crate::workloads::common::template::{conform_leniently, pod_set_under};
use crate::workloads::name_of;
use slotwise_document::words::quote;
use slotwise_document::{Findings, NULL, YamlNode, placeholders};

const CONTAINER_FIELDS: [&str; 5] = ["image", "name", "ports", "resources", "securityContext"];

/// Each field of the pod and of a template, with its name in the workflow's spec.
const POD_FIELDS: [(&str, &str); 10] = [
    ("affinity", "affinity"),
    ("hostNetwork", "hostNetwork"),
    ("nodeSelector", "nodeSelector"),
    ("podResources", "podResources"),
    ("priorityClassName", "podPriorityClassName"),
    ("resourceClaims", "resourceClaims"),
    ("schedulerName", "schedulerName"),
    ("securityContext", "securityContext"),
    ("serviceAccountName", "serviceAccountName"),
    ("tolerations", "tolerations"),
];
/// A pod also takes these fields from the steps or DAG template that calls it.
const BOUNDARY_FIELDS: [&str; 3] = ["affinity", "nodeSelector", "tolerations"];

pub struct Source<'a> {
    pub object: &'a YamlNode,
    pub workflow: &'a YamlNode,
    pub boundary: &'a YamlNode,
    /// The template, with the values of `scope` filled in.
    pub template: &'a YamlNode,
    pub scope: &'a Scope,
}

impl Source<'_> {
    /// `key` is the template's type, such as `script`. Assumptions and claims are added to `made`.
    pub fn build(&self, key: &str, made: &mut Workload, findings: &mut Findings) -> PodSet {
        let mut set = pod_set_under(self.object, &NULL, "template", &NULL);
        set.name = self
            .template
            .get("name")
            .non_empty()
            .unwrap_or("inline")
            .to_owned();
        set.places.size = self.template.key_span(key).or(self.object.key_span("spec"));
        set.template.is_recreated = false;

        let mut spec = YamlNode::map([("restartPolicy", "Never".into())]);
        self.add_containers(key, &mut spec, made);
        self.add_pod_fields(&mut spec, made);
        self.add_volumes(key, &mut spec, made);
        placeholders::scan(&spec, findings);
        let mut pod = YamlNode::map([("spec", conform_leniently(&spec, "PodSpec", findings))]);
        let patches = [
            self.scope.fill(self.workflow.get("podSpecPatch")),
            self.template.get("podSpecPatch").clone(),
        ];
        for patch in patches.iter().filter(|patch| !patch.is_unset()) {
            pod = self.apply_patch(pod, patch, made, findings);
        }
        set.template.pod.set("spec", pod.get("spec").clone());
        let of_workflow = self.scope.fill(self.workflow.get("podMetadata"));
        for metadata in [&of_workflow, self.template.get("metadata")] {
            for label in metadata.get("labels").entries() {
                if !label.key.contains("{{") && !has_tag(&label.value) {
                    set.template
                        .pod
                        .set_at(&["metadata", "labels", &label.key], label.value.clone());
                }
            }
        }
        set
    }

    fn assume_run_time_value(
        &self,
        impact: Impact,
        key: &str,
        value: &YamlNode,
        made: &mut Workload,
    ) {
        let name = quote(self.template.get("name").non_empty().unwrap_or("inline"));
        let condition = format!("the `{key}` that {name} gets at run time lets its pod start");
        let help = "Give each parameter in this field a `value`. Slotwise does not evaluate outputs or `{{= }}` expressions.";
        made.assumptions
            .push(operator_assumption(impact, value.span, condition).help(help));
    }

    /// The containers of a `containerSet` are all in one pod, so their requests add up.
    fn main_containers(&self, key: &str) -> &[YamlNode] {
        match key {
            "containerSet" => self.template.at("containerSet.containers").items(),
            "container" | "script" => std::slice::from_ref(self.template.get(key)),
            _ => std::slice::from_ref(&NULL),
        }
    }

    fn add_containers(&self, key: &str, spec: &mut YamlNode, made: &mut Workload) {
        for written in self.main_containers(key) {
            let name = if key == "containerSet" {
                written.get("name").text()
            } else {
                "main"
            };
            spec.push_at(&["containers"], self.container(written, name, made));
        }
        if key != "resource" && key != "data" {
            spec.push_at(&["containers"], self.container(&NULL, "wait", made));
        }
        spec.push_at(&["initContainers"], self.container(&NULL, "init", made));
        for (from, to) in [
            ("sidecars", "containers"),
            ("initContainers", "initContainers"),
        ] {
            for written in self.template.get(from).items() {
                spec.push_at(
                    &[to],
                    self.container(written, written.get("name").text(), made),
                );
            }
        }
    }

    fn container(&self, written: &YamlNode, name: &str, made: &mut Workload) -> YamlNode {
        let mut container = written.clone();
        container.change_entries(&mut |entries| {
            entries.retain(|entry| {
                CONTAINER_FIELDS.contains(&entry.key.as_str()) && !has_tag(&entry.value)
            });
        });
        let resources = written.get("resources");
        if has_tag(resources) {
            self.assume_run_time_value(Impact::OutcomeUnknown, "resources", resources, made);
        } else if has_filled_quantity(resources) {
            let help = "Argo reads a quantity before it fills in parameters. Move the parameter to `podSpecPatch`.";
            made.assumptions.push(
                unknown(
                    resources.span,
                    "Argo accepts a parameter as a quantity in `resources`",
                )
                .help(help),
            );
        }
        let name = if name.contains("{{") {
            format!("named-at-run-time-{}", written.span.start)
        } else {
            name.to_owned()
        };
        container.set(
            "name",
            YamlNode::from(name.as_str()).with_span(written.get("name").span),
        );
        // The image does not affect scheduling. Without it, steps that differ only in their image are one pod set.
        container.set("image", "argo".into());
        container
    }

    /// The nearest holder that sets a field decides the whole field. Nothing is merged.
    fn add_pod_fields(&self, spec: &mut YamlNode, made: &mut Workload) {
        for (key, workflow_key) in POD_FIELDS {
            let boundary = if BOUNDARY_FIELDS.contains(&key) {
                self.boundary
            } else {
                &NULL
            };
            let of_workflow = self.scope.fill(self.workflow.get(workflow_key));
            let is_empty_selector =
                |value: &YamlNode| key == "nodeSelector" && value.entries().is_empty();
            let values = [self.template.get(key), boundary.get(key), &of_workflow];
            let Some(value) = values
                .into_iter()
                .find(|value| !value.is_unset() && !is_empty_selector(value))
            else {
                continue;
            };
            if !has_tag(value) {
                spec.set(
                    if key == "podResources" {
                        "resources"
                    } else {
                        key
                    },
                    value.clone(),
                );
            } else if key == "serviceAccountName" {
                self.assume_run_time_value(Impact::MayNotStart, key, value, made);
            } else {
                self.assume_run_time_value(Impact::OutcomeUnknown, key, value, made);
            }
        }
    }

    /// A pod gets only the volumes that its containers mount.
    fn add_volumes(&self, key: &str, spec: &mut YamlNode, made: &mut Workload) {
        let others = ["sidecars", "initContainers"].map(|key| self.template.get(key).items());
        let containers = self
            .main_containers(key)
            .iter()
            .chain(others.into_iter().flatten());
        let holders = containers.chain([self.template.get("containerSet")]);
        let mounts = holders.flat_map(|holder| holder.get("volumeMounts").items());
        let mut names: Vec<&str> = mounts.map(|mount| mount.get("name").text()).collect();
        names.sort_unstable();
        names.dedup();
        let [shared, claims] =
            ["volumes", "volumeClaimTemplates"].map(|key| self.scope.fill(self.workflow.get(key)));
        for name in names {
            let mut volumes = self
                .template
                .get("volumes")
                .items()
                .iter()
                .chain(shared.items());
            let claim = claims.items().iter().find(|claim| name_of(claim) == name);
            match (
                volumes.find(|volume| volume.get("name").text() == name),
                claim,
            ) {
                (Some(volume), _) if !has_tag(volume) => spec.push_at(&["volumes"], volume.clone()),
                (None, Some(claim)) if !has_tag(claim.get("spec")) && !name.contains("{{") => {
                    let claim_name = format!("{}-{name}", name_of(self.object));
                    let mut object =
                        companion_object(self.object, "PersistentVolumeClaim", &claim_name);
                    object.set("spec", claim.get("spec").clone());
                    made.objects.push(object);
                    let mut volume = YamlNode::map([("name", name.into())]);
                    volume.set_at(
                        &["persistentVolumeClaim", "claimName"],
                        claim_name.as_str().into(),
                    );
                    spec.push_at(&["volumes"], volume);
                }
                (Some(value), _) | (None, Some(value)) => {
                    self.assume_run_time_value(Impact::MayNotStart, "volumes", value, made);
                }
                (None, None) => made.assumptions.push(operator_assumption(
                    Impact::MayNotStart,
                    self.template.key_span(key),
                    format!(
                        "the workflow gets the volume {}, which it mounts but does not define",
                        quote(name)
                    ),
                )),
            }
        }
    }

    fn apply_patch(
        &self,
        pod: YamlNode,
        patch: &YamlNode,
        made: &mut Workload,
        findings: &mut Findings,
    ) -> YamlNode {
        if has_tag(patch) {
            self.assume_run_time_value(Impact::OutcomeUnknown, "podSpecPatch", patch, made);
            return pod;
        }
        placeholders::scan(patch, findings);
        let Some(parsed) = parse(patch).filter(YamlNode::is_map) else {
            let message = "`podSpecPatch` is not a pod spec in YAML or JSON.";
            findings.add(invalid_value(
                patch.span,
                message,
                "Check its quotes and its indentation.",
            ));
            return pod;
        };
        let spec = conform_leniently(&parsed, "PodSpec", findings);
        let mut patched = merge::pods(&pod, &YamlNode::map([("spec", spec)]));
        // A patch may mount one of Argo's own volumes, which the pod here does not have.
        for key in ["containers", "initContainers"] {
            patched.change(&["spec", key], &mut |list| {
                list.change_children(&mut |each| each.remove("volumeMounts"))
            });
        }
        patched
    }
}

/// Filling in a tag makes a value not editable, although the map around the value is.
fn has_filled_quantity(resources: &YamlNode) -> bool {
    let sides = ["requests", "limits"].map(|side| resources.get(side));
    sides.iter().any(|side| {
        let mut amounts = side.entries().iter();
        amounts
            .any(|it| it.key_span.editable && !it.value.span.editable && it.value.str().is_some())
    })
}
