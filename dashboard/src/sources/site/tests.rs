//! Table tests of the list of parts, and of what is derived from it.

use super::layout::{Layout, Managers, Placement};
use super::part::{Contents, Origin, Part};
use super::parts::Parts;
use slotwise_api::{DumpContents, ObjectCounts, Rules};

fn objects(nodes: Option<u32>, pod_namespaces: Option<usize>, kinds: &[&str]) -> Contents {
    Contents::Dump(DumpContents::Objects(ObjectCounts {
        nodes: nodes.map(|_| 1),
        pods: pod_namespaces,
        other_kinds: kinds.iter().map(|kind| (*kind).to_owned()).collect(),
        pod_namespaces: pod_namespaces.unwrap_or(0),
        node_hash: nodes.unwrap_or(0),
    }))
}

/// The parts of a made-up file. A config's text is the names of its managers.
fn file(name: &str) -> Vec<Part> {
    let part = |contents| Part::new(0, name, Origin::File, contents);
    let saved = |manager: Option<&str>, contents| Part {
        manager: manager.map(str::to_owned),
        ..Part::new(0, name, Origin::Snapshot, contents)
    };
    let snapshot = |managers: &[&str]| {
        let (text, settings) = (managers.join(" "), "{}".to_owned());
        let clusters = (managers.iter()).map(|it| saved(Some(it), objects(Some(9), Some(2), &[])));
        let config = saved(None, Contents::SnapshotConfig { text, settings });
        std::iter::once(config).chain(clusters).collect()
    };
    let config = |managers: &str| Contents::Config(managers.to_owned());
    let contents = match name {
        "snap.json" => return snapshot(&["default"]),
        "both.json" => return snapshot(&["east", "west"]),
        "one.yaml" => config("default"),
        "prod.yaml" => config("prod"),
        "two.yaml" => config("east west"),
        "east.json" => objects(Some(1), Some(1), &[]),
        "west.json" => objects(Some(2), Some(1), &[]),
        "cluster.json" => objects(Some(3), Some(2), &["Namespace"]),
        "copy.json" => objects(Some(3), Some(2), &["Namespace"]),
        "full.json" => objects(Some(3), Some(2), &["Namespace", "ResourceQuota"]),
        "speech.json" | "vision.json" => objects(Some(3), Some(1), &[]),
        "nodes.json" => objects(Some(3), None, &[]),
        "pods.json" => objects(None, Some(2), &[]),
        "quota.json" => objects(None, None, &["ResourceQuota"]),
        "agents.json" => Contents::Dump(DumpContents::Agents),
        _ => Contents::Api(name.to_owned()),
    };
    vec![part(contents)]
}

fn managers(site: &Parts) -> Managers {
    let config = site.config();
    Managers {
        has_config: !config.is_empty(),
        kubernetes: config.split_whitespace().map(str::to_owned).collect(),
        agents: Vec::new(),
    }
}

fn layout(site: &Parts) -> Layout {
    Layout::of(site, &managers(site))
}

/// Steps are separated by commas. A step is files to drop together, `-LABEL` to remove a part,
/// `LABEL=MANAGER` to pick its manager, or `^LABEL` to use it.
fn after(steps: &str) -> Parts {
    let (mut site, mut last_id) = (Parts::default(), 0);
    for step in steps.split(", ") {
        let id = |label: &str| {
            site.parts
                .iter()
                .rfind(|it| it.label() == label)
                .unwrap()
                .id
        };
        let before = layout(&site);
        if let Some(label) = step.strip_prefix('-') {
            site.remove(id(label));
        } else if let Some(label) = step.strip_prefix('^') {
            site.prefer(id(label), &before);
        } else if let Some((label, manager)) = step.split_once('=') {
            site.set_manager(id(label), Some(manager.to_owned()));
            site.remove_outdated(&managers(&site));
        } else {
            let mut dropped: Vec<Part> = step.split(' ').flat_map(file).collect();
            for part in &mut dropped {
                last_id += 1;
                part.id = last_id;
            }
            site.add(dropped);
            site.remove_other_site(&before, &managers(&site));
            site.remove_outdated(&managers(&site));
        }
    }
    site
}

/// Each part's label, with `@MANAGER` if it is in use, `?` if it needs a manager, and `~` if it is replaced.
fn described(site: &Parts) -> Vec<String> {
    let layout = layout(site);
    let describe = |part: &Part| match (layout.placement(part.id), layout.manager_of(part.id)) {
        (Some(Placement::InUse), Some(manager)) => format!("{}@{manager}", part.label()),
        (Some(Placement::InUse), None) => part.label(),
        (Some(Placement::NeedsManager), _) => format!("{}?", part.label()),
        _ => format!("{}~", part.label()),
    };
    site.parts.iter().map(describe).collect()
}

fn check(cases: &[(&str, &str)]) {
    for (steps, expected) in cases {
        assert_eq!(described(&after(steps)).join(", "), *expected, "{steps}");
    }
}

#[test]
#[rustfmt::skip]
fn a_dump_goes_to_the_manager_that_it_is_known_to_belong_to() {
    check(&[
        ("west.json", "west.json@default"),
        ("west.json, two.yaml", "west.json@west, two.yaml"),
        ("west.json, prod.yaml", "west.json@prod, prod.yaml"),
        ("cluster.json, two.yaml", "cluster.json?, two.yaml"),
        ("cluster.json, two.yaml, cluster.json=west", "cluster.json@west, two.yaml"),
        ("two.yaml west.json, west.json=east", "two.yaml, west.json@east"),
        ("one.yaml cluster.json, prod.yaml", "cluster.json@prod, prod.yaml"),
        ("prod.yaml, snap.json", "prod.yaml, snap.json (config)~, snap.json (cluster)@prod"),
        ("both.json, one.yaml", "both.json (config)~, both.json (east)?, both.json (west)?, one.yaml"),
        ("two.yaml, /api", "two.yaml, /api?"),
    ]);
}

#[test]
#[rustfmt::skip]
fn dumps_of_different_clusters_are_never_merged_unasked() {
    check(&[
        ("west.json east.json", "east.json@east, west.json@west"),
        ("west.json east.json, east.json", "west.json@west, east.json@east"),
        ("west.json east.json, quota.json", "east.json@east, west.json@west, quota.json?"),
        ("cluster.json copy.json", "cluster.json@cluster, copy.json@copy"),
        ("vision.json speech.json", "speech.json@default, vision.json@default"),
        ("one.yaml east.json west.json", "east.json?, one.yaml, west.json?"),
        ("one.yaml east.json west.json, west.json=default", "east.json?, one.yaml, west.json@default"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_whole_cluster_replaces_what_it_covers() {
    check(&[
        ("east.json, west.json", "east.json~, west.json@default"),
        ("east.json, west.json, ^east.json", "west.json~, east.json@default"),
        ("east.json, west.json, -west.json", "east.json@default"),
        ("cluster.json, cluster.json", "cluster.json@default"),
        ("pods.json, nodes.json", "pods.json@default, nodes.json@default"),
        ("pods.json, nodes.json, pods.json", "nodes.json@default, pods.json@default"),
        ("cluster.json, pods.json nodes.json", "cluster.json~, nodes.json@default, pods.json@default"),
        ("quota.json, cluster.json", "quota.json@default, cluster.json@default"),
        ("quota.json, full.json", "quota.json~, full.json@default"),
        ("cluster.json, /api, quota.json", "cluster.json~, /api@default, quota.json~"),
        ("/api, cluster.json", "/api~, cluster.json@default"),
        (
            "two.yaml, cluster.json, cluster.json=east, cluster.json, cluster.json=west",
            "two.yaml, cluster.json@east, cluster.json@west",
        ),
        ("two.yaml, cluster.json, cluster.json=east, cluster.json, cluster.json=east", "two.yaml, cluster.json@east"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_config_with_a_cluster_is_another_site() {
    check(&[
        ("one.yaml cluster.json agents.json, two.yaml west.json", "two.yaml, west.json@west"),
        ("one.yaml east.json, two.yaml west.json", "east.json@east, two.yaml, west.json@west"),
        ("two.yaml east.json west.json, two.yaml west.json", "east.json@east, two.yaml, west.json@west"),
        ("two.yaml east.json west.json, one.yaml cluster.json", "cluster.json@default, one.yaml"),
        ("both.json, snap.json", "snap.json (config), snap.json (cluster)@default"),
    ]);
}

#[test]
fn the_users_config_wins_over_a_snapshots_until_the_user_picks() {
    for (steps, config) in [
        ("prod.yaml, snap.json", "prod"),
        ("snap.json, prod.yaml", "prod"),
        ("prod.yaml, snap.json, ^snap.json (config)", "default"),
        (
            "prod.yaml snap.json, ^snap.json (config), prod.yaml",
            "prod",
        ),
        ("prod.yaml, snap.json, -prod.yaml", "default"),
    ] {
        assert_eq!(after(steps).config(), config, "{steps}");
    }
}

#[test]
fn a_snapshots_settings_go_with_its_config() {
    let mut site = after("snap.json");
    site.edit_settings(&|settings| settings.rules = Rules::Determined038);
    assert!(site.settings_in_use().contains("determined-0.38"));
    site.add(file("one.yaml"));
    assert_eq!(site.settings_in_use(), Parts::default().settings);
}

fn orders<'a>(files: &[&'a str]) -> Vec<Vec<&'a str>> {
    let Some((first, rest)) = files.split_first() else {
        return vec![Vec::new()];
    };
    let mut all = Vec::new();
    for order in orders(rest) {
        for position in 0..=order.len() {
            let mut order = order.clone();
            order.insert(position, first);
            all.push(order);
        }
    }
    all
}

#[test]
fn no_order_or_grouping_of_the_drops_changes_the_site() {
    for files in [
        &["two.yaml", "east.json", "west.json", "agents.json"][..],
        &["prod.yaml", "nodes.json", "pods.json", "quota.json"],
        &["prod.yaml", "snap.json", "quota.json"],
        &["two.yaml", "both.json", "agents.json"],
        &["two.yaml", "cluster.json", "west.json"],
    ] {
        let sorted = |steps: &str| {
            let mut parts = described(&after(steps));
            parts.sort();
            parts
        };
        let expected = sorted(&files.join(" "));
        for order in orders(files) {
            for breaks in 0..1 << (files.len() - 1) {
                let mut steps = order[0].to_owned();
                for (index, name) in order[1..].iter().enumerate() {
                    steps += if breaks >> index & 1 == 1 { ", " } else { " " };
                    steps += name;
                }
                assert_eq!(sorted(&steps), expected, "{steps}");
            }
        }
    }
}
