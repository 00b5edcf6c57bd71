//! What the master adds to every pod spec: mounts, ports, an init container, a scheduler and a
//! PriorityClass.
//! The volumes that carry the task's files do not affect scheduling, and are left out.
//!
//! Follows `configureVolumes`, `configureInitContainer` and `modifyPodSpec` in
//! `master/internal/rm/kubernetesrm/spec.go`, and `ToDockerMounts` in `master/pkg/tasks/mounts.go`.

use super::pod::CONTAINER;
use crate::submission::{PlatformPriorityClass, Template};
use slotwise_document::{Span, YamlNode};

pub(super) const SHM_PATH: &str = "/dev/shm";
pub(super) const SHARED_FS_PATH: &str = "/determined_shared_fs";
const WORK_DIR: &str = "/run/determined/workdir";
pub(super) const COSCHEDULER: &str = "coscheduler";
const TRIAL_PORT: i64 = 1734;
/// The name and the value of the PriorityClass that the Helm chart installs.
const DEFAULT_CLASS: (&str, i64) = ("determined-medium-priority", 50);

/// Merges the `bind_mounts` of several configs. For each container path, the first config that
/// mounts it wins.
pub(super) fn bind_mounts<'a>(layers: &[&'a YamlNode]) -> Vec<&'a YamlNode> {
    let mut mounts: Vec<&YamlNode> = Vec::new();
    for layer in layers {
        let path = |mount: &'a YamlNode| mount.get("container_path").text();
        let taken: foldhash::HashSet<&str> = mounts.iter().copied().map(path).collect();
        let own = layer.get("bind_mounts").items().iter();
        mounts.extend(own.filter(|mount| !taken.contains(path(mount))));
    }
    mounts
}

fn change_task_container(pod: &mut YamlNode, change: &mut dyn FnMut(&mut YamlNode)) {
    pod.change(&["spec", "containers"], &mut |containers| {
        containers.change_children(&mut |container| {
            if container.get("name").text() == CONTAINER {
                change(container);
            }
        })
    });
}

/// Adds `/dev/shm`, the checkpoint storage and the bind mounts. `shared_fs` is the host path of a
/// trial's checkpoint storage, if the storage has the type `shared_fs`.
pub(super) fn add_mounts(
    pod: &mut YamlNode,
    binds: &[&YamlNode],
    shared_fs: Option<&YamlNode>,
    work_dir: &YamlNode,
) {
    // Each mount has a host path and a container path. When two mounts have the same container
    // path, the later mount is reported, so the user's own mounts come last.
    let mut host_mounts: Vec<(&YamlNode, YamlNode)> = Vec::new();
    if let Some(host_path) = shared_fs {
        host_mounts.push((host_path, SHARED_FS_PATH.into()));
    }
    for mount in binds {
        let host_path = mount.get("host_path");
        if host_path.non_empty().is_some()
            && let Some(path) = absolute(mount.get("container_path"), work_dir)
        {
            host_mounts.push((host_path, path));
        }
    }
    let memory = YamlNode::map([("medium", "Memory".into())]);
    let mut volumes = vec![(
        "det-shm-volume".to_owned(),
        "emptyDir",
        memory,
        SHM_PATH.into(),
    )];
    for (number, (host_path, path)) in host_mounts.into_iter().enumerate() {
        let source = YamlNode::map([("path", host_path.clone())]).with_span(host_path.span);
        volumes.push((
            format!("det-host-volume-{number}"),
            "hostPath",
            source,
            path,
        ));
    }

    let mut mounts = Vec::new();
    for (name, kind, source, path) in volumes {
        let name = YamlNode::from(name.as_str());
        mounts.push(YamlNode::map([("name", name.clone()), ("mountPath", path)]));
        let span = source.span;
        pod.push_at(
            &["spec", "volumes"],
            YamlNode::map([("name", name), (kind, source)]).with_span(span),
        );
    }
    change_task_container(pod, &mut |container| {
        let own = container.get("volumeMounts").items();
        let all = mounts.iter().chain(own).cloned().collect();
        container.set("volumeMounts", YamlNode::list(all));
    });
}

fn absolute(path: &YamlNode, work_dir: &YamlNode) -> Option<YamlNode> {
    let text = path.non_empty()?;
    if text.starts_with('/') {
        return Some(path.clone());
    }
    let below = text.trim_start_matches("./").trim_end_matches('/');
    let work_dir = work_dir.non_empty().unwrap_or(WORK_DIR);
    let joined = format!("{}/{below}", work_dir.trim_end_matches('/'));
    Some(YamlNode::from(joined.as_str()).with_span(path.span))
}

/// Adds the task's container ports, which become host ports under `hostNetwork`. The master picks
/// the port of a notebook or a shell, and four more ports of a trial, so those are left out.
pub(super) fn add_ports(pod: &mut YamlNode, environment: &YamlNode, is_trial: bool) {
    let mut ports = Vec::new();
    let mut add = |port: &YamlNode| {
        if port.int().is_some() {
            ports.push(YamlNode::map([("containerPort", port.clone())]));
        }
    };
    if is_trial {
        add(&TRIAL_PORT.into());
    }
    for entry in environment.get("ports").entries() {
        add(&entry.value);
    }
    for proxy in environment.get("proxy_ports").items() {
        add(proxy.get("proxy_port"));
    }
    if !ports.is_empty() {
        change_task_container(pod, &mut |container| {
            container.set("ports", YamlNode::list(ports.clone()))
        });
    }
}

/// The init container has no requests or limits, so a ResourceQuota that requires them refuses the
/// pod.
pub(super) fn add_init_container(pod: &mut YamlNode, image: &YamlNode) {
    let container = YamlNode::map([
        ("name", "determined-init-container".into()),
        ("image", image.clone().with_span(Span::NONE)),
    ]);
    pod.push_at(&["spec", "initContainers"], container);
}

/// `default_scheduler` is the resource manager's setting.
pub(super) fn add_scheduler(template: &mut Template, default_scheduler: &YamlNode) {
    if default_scheduler.text() == COSCHEDULER && template.spec().get("schedulerName").is_unset() {
        let pod = &mut template.pod;
        pod.set_at(&["spec", "schedulerName"], COSCHEDULER.into());
        template.uses_default_filters = true;
    }
}

/// The master makes a PriorityClass for each task, whether or not the task sets a priority.
pub(super) fn add_task_priority(template: &mut Template, value: i64) {
    let priority = PlatformPriorityClass::Made {
        value,
        preempts: false,
    };
    add_priority(template, "task-priorityclass", priority);
}

/// Only a pod that has no priority, as for checkpoint garbage collection, gets the chart's class.
pub(super) fn add_installed_priority(template: &mut Template) {
    let (class, value) = DEFAULT_CLASS;
    add_priority(template, class, PlatformPriorityClass::Installed { value });
}

fn add_priority(template: &mut Template, class: &str, priority: PlatformPriorityClass) {
    if template.spec().get("priorityClassName").is_unset() {
        let pod = &mut template.pod;
        pod.set_at(&["spec", "priorityClassName"], class.into());
        template.platform_priority_class = Some(priority);
    }
}
