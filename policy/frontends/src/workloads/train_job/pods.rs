//! What Trainer sets in each replicated job of a runtime: the number of pods, the resources and the variables.
//!
//! Follows Trainer 2.3.0, `newRuntimeInfo` in `pkg/runtime/core/trainingruntime.go`, and each framework's
//! `EnforceMLPolicy` in `pkg/runtime/framework/plugins`.

use super::{INITIALIZERS, NODE, step};
use crate::admission::merge;
use slotwise_document::{NULL, YamlNode};

pub const FLUX_INSTALLER: &str = "flux-installer";
const POD_SPEC_PATH: [&str; 4] = ["template", "spec", "template", "spec"];

/// `policy` is the runtime's `mlPolicy`. `is_older` means that the job is written for Trainer 2.0 or 2.1.
pub fn apply(jobs: &mut [YamlNode], spec: &YamlNode, policy: &YamlNode, is_older: bool) {
    let trainer = spec.get("trainer");
    let launcher_trains = policy.at("mpi.runLauncherAsNode").is_true();
    // The TrainJob's `numNodes` changes only one replicated job.
    let sized = if policy.has("mpi") {
        jobs.iter().position(|job| job.get("name").text() == NODE)
    } else {
        jobs.iter().position(|job| step(job) == "trainer")
    };
    for (index, job) in jobs.iter_mut().enumerate() {
        let is_trainer = step(job) == "trainer";
        let is_node = job.get("name").text() == NODE;
        let requested = if sized == Some(index) {
            trainer.get("numNodes")
        } else {
            &NULL
        };
        set_count(job, requested, policy);

        if is_trainer && trainer.has("image") {
            change_container(job, NODE, &mut |main| {
                main.set("image", trainer.get("image").clone())
            });
        }
        if is_trainer || (is_node && launcher_trains) {
            set_variables(job, NODE, trainer.get("env"));
            if is_older || !policy.is_null() {
                set_resources(job, trainer.get("resourcesPerNode"), is_older);
            }
        }
        for (key, name) in INITIALIZERS {
            if step(job) == name {
                let env = spec.get("initializer").get(key).get("env");
                set_variables(job, name, env);
            }
        }
        add_framework_parts(job, policy);
    }
}

/// Adds the volumes and the init container of MPI or Flux. A runtime's own containers may mount the volumes.
fn add_framework_parts(job: &mut YamlNode, policy: &YamlNode) {
    let is_flux = policy.has("flux") && job.get("name").text() == NODE;
    let volumes: &[&str] = match job.get("name").text() {
        "launcher" if policy.has("mpi") => &["mpi-ssh-auth", "mpi-hostfile"],
        NODE if policy.has("mpi") => &["mpi-ssh-auth"],
        _ if is_flux => &[
            "flux-install",
            "flux-curve",
            "shared-memory",
            "spack-install",
        ],
        _ => return,
    };
    job.change(&POD_SPEC_PATH, &mut |pod| {
        // Trainer creates the sources of these volumes, and none affects scheduling.
        for name in volumes {
            let volume = YamlNode::map([("name", (*name).into()), ("emptyDir", YamlNode::map([]))]);
            upsert(pod, "volumes", &volume);
        }
        if is_flux {
            let installer = ["name", "image"].map(|key| (key, FLUX_INSTALLER.into()));
            upsert(pod, "initContainers", &YamlNode::map(installer));
        }
    });
}

/// `requested` is the TrainJob's `numNodes` if it applies to this job, and otherwise null.
fn set_count(job: &mut YamlNode, requested: &YamlNode, policy: &YamlNode) {
    let count = match requested.int() {
        Some(nodes) if policy.at("mpi.runLauncherAsNode").is_true() => {
            Some(nodes.saturating_sub(1).max(1))
        }
        Some(nodes) => Some(nodes),
        None if step(job) == "trainer" && !policy.is_null() => policy.get("numNodes").int(),
        None => job.at("template.spec.parallelism").int(),
    };
    for key in ["parallelism", "completions"] {
        let count = YamlNode::from(count.unwrap_or(1)).with_span(requested.span);
        job.set_at(&["template", "spec", key], count);
    }
    // Go leaves out a zero when it writes the JobSet, and JobSet's default is 1.
    if job.get("replicas").int() == Some(0) {
        job.remove("replicas");
    }
}

/// Adds `item` to a list, in place of any item that has the same name.
fn upsert(holder: &mut YamlNode, key: &str, item: &YamlNode) {
    holder.change(&[key], &mut |list| {
        list.change_items(&mut |items| {
            items.retain(|old| old.get("name").text() != item.get("name").text());
            items.push(item.clone());
        });
    });
}

fn change_container(job: &mut YamlNode, name: &str, change: &mut dyn FnMut(&mut YamlNode)) {
    let path = [&POD_SPEC_PATH[..], &["containers"]].concat();
    job.change(&path, &mut |containers| {
        containers.change_children(&mut |container| {
            if container.get("name").text() == name {
                change(container);
            }
        });
    });
}

/// Follows `pkg/apply/apply.go`, where `valueFrom` wins over `value`.
fn set_variables(job: &mut YamlNode, container_name: &str, variables: &YamlNode) {
    change_container(job, container_name, &mut |container| {
        for mut variable in variables.items().iter().cloned() {
            if variable.has("valueFrom") {
                variable.remove("value");
            }
            upsert(container, "env", &variable);
        }
    });
}

/// Trainer 2.3 merges the job's amounts into the runtime's, and older versions replace the runtime's.
/// Every version drops `claims`.
fn set_resources(job: &mut YamlNode, wanted: &YamlNode, replaces: bool) {
    let sets_amounts = wanted.has("limits") || wanted.has("requests");
    if !wanted.is_map() || (replaces && !sets_amounts) {
        return;
    }
    let mut resources = wanted.clone();
    resources.drop_nulls();
    change_container(job, NODE, &mut |main| {
        let base = if replaces {
            &NULL
        } else {
            main.get("resources")
        };
        // Resources hold only maps, which merge alike in every part of a pod.
        let mut merged = merge::pods(base, &resources);
        merged.remove("claims");
        main.set("resources", merged);
    });
}
