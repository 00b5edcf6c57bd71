//! What the master adds to every pod spec before it sends it: mounts, ports, an init container and
//! a priority class. The volumes that carry the task's files decide nothing, and are left out.

use super::pod::CONTAINER;
use crate::submission::{OwnPriority, Template};
use slotwise_document::{Span, YamlNode};

pub const SHM_PATH: &str = "/dev/shm";
pub const SHARED_FS_PATH: &str = "/determined_shared_fs";
const WORK_DIR: &str = "/run/determined/workdir";
const TRIAL_PORT: i64 = 1734;
/// The chart installs this class, with this value.
const DEFAULT_CLASS: (&str, i64) = ("determined-medium-priority", 50);

/// The bind mounts of the first layer, and those of the later ones that are at other paths.
pub fn bind_mounts<'a>(layers: &[&'a YamlNode]) -> Vec<&'a YamlNode> {
    let mut mounts: Vec<&YamlNode> = Vec::new();
    for layer in layers {
        let path = |mount: &'a YamlNode| mount.get("container_path").text();
        let taken: foldhash::HashSet<&str> = mounts.iter().copied().map(path).collect();
        let own = layer.get("bind_mounts").items().iter();
        mounts.extend(own.filter(|mount| !taken.contains(path(mount))));
    }
    mounts
}

fn in_container(pod: &mut YamlNode, change: &mut dyn FnMut(&mut YamlNode)) {
    pod.change(&["spec", "containers"], &mut |containers| {
        containers.change_children(&mut |container| {
            if container.get("name").text() == CONTAINER {
                change(container);
            }
        })
    });
}

/// `shared_fs` is the host path of a trial's checkpoint storage, if it has that kind.
pub fn add_mounts(
    pod: &mut YamlNode,
    binds: &[&YamlNode],
    shared_fs: Option<&YamlNode>,
    work_dir: &YamlNode,
) {
    let memory = YamlNode::map([("medium", "Memory".into())]);
    let mut all = vec![(
        "det-shm-volume".to_owned(),
        ("emptyDir", memory),
        SHM_PATH.into(),
    )];
    let of_host = |path: &YamlNode| {
        (
            "hostPath",
            YamlNode::map([("path", path.clone())]).with_span(path.span),
        )
    };
    let bound = binds.iter().filter_map(|mount| {
        let (host, inside) = (mount.get("host_path"), mount.get("container_path"));
        host.non_empty()?;
        Some((of_host(host), absolute(inside, work_dir)?))
    });
    let storage = shared_fs.map(|host| (of_host(host), SHARED_FS_PATH.into()));
    // Of two mounts at one path the later is reported, so the user's own come last.
    for (number, (source, path)) in storage.into_iter().chain(bound).enumerate() {
        all.push((format!("det-host-volume-{number}"), source, path));
    }

    let mut mounts = Vec::new();
    for (name, (kind, source), path) in all {
        let name = YamlNode::from(name.as_str());
        mounts.push(YamlNode::map([("name", name.clone()), ("mountPath", path)]));
        let span = source.span;
        pod.push_at(
            &["spec", "volumes"],
            YamlNode::map([("name", name), (kind, source)]).with_span(span),
        );
    }
    in_container(pod, &mut |container| {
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

/// On the host's network, these are host ports. A notebook's or a shell's own is picked at random.
pub fn add_ports(pod: &mut YamlNode, environment: &YamlNode, is_trial: bool) {
    let named = environment.get("ports").entries().iter();
    let proxied = environment.get("proxy_ports").items().iter();
    let own = named
        .map(|entry| &entry.value)
        .chain(proxied.map(|port| port.get("proxy_port")));
    let own = own.filter(|port| port.int().is_some()).cloned();
    let ports: Vec<YamlNode> = (is_trial.then(|| TRIAL_PORT.into()).into_iter())
        .chain(own)
        .map(|port| YamlNode::map([("containerPort", port)]))
        .collect();
    if !ports.is_empty() {
        in_container(pod, &mut |own| {
            own.set("ports", YamlNode::list(ports.clone()))
        });
    }
}

/// It has no requests or limits, which a quota may insist on.
pub fn add_init_container(pod: &mut YamlNode, image: &YamlNode) {
    let container = YamlNode::map([
        ("name", "determined-init-container".into()),
        ("image", image.clone().with_span(Span::NONE)),
    ]);
    pod.push_at(&["spec", "initContainers"], container);
}

/// `asked` is the task's `resources.priority`, for which the master makes a class.
pub fn add_priority(template: &mut Template, asked: &YamlNode) {
    if !template.spec().get("priorityClassName").is_unset() {
        return;
    }
    let (class, priority) = match asked.int() {
        Some(value) => (
            "task-priorityclass",
            OwnPriority::Made {
                value,
                preempts: false,
            },
        ),
        None => (
            DEFAULT_CLASS.0,
            OwnPriority::Installed {
                value: DEFAULT_CLASS.1,
            },
        ),
    };
    let pod = &mut template.pod;
    pod.set_at(&["spec", "priorityClassName"], class.into());
    template.own_priority = Some(priority);
}
