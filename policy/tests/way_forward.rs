//! A file that does not start is told the real cause, and a way that leads to a start.

use crate::common::*;
use serde_json::json;
use slotwise_policy::{DumpReader, FileKind, Loading, Role, Site, Verdict, role_of};

fn input(name: &str) -> String {
    fixture(&format!("inputs/editor/{name}.yaml"))
}

fn one_cluster() -> Site {
    let mut site = site(&fixture("inputs/one-cluster/master.yaml"), &[]);
    site.load_cluster(fixture("inputs/one-cluster/cluster.json").as_bytes(), None);
    site
}

/// The titles of the fixes of each finding of this code. Each of them must lead to a start.
fn ways(site: &mut Site, text: &str, code: &str) -> Vec<String> {
    let found = check(site, text)
        .diagnostics
        .into_iter()
        .filter(|it| it.code == code);
    let fixes = found.flat_map(|it| it.fixes.unwrap_or_default());
    let tried = fixes.map(|fix| {
        let report = check(site, &fix.apply(text));
        assert_eq!(
            report.verdict,
            Verdict::Fits,
            "{}: {}",
            fix.title,
            report.summary
        );
        fix.title
    });
    tried.collect()
}

#[test]
fn the_fix_names_the_real_cause_and_leads_to_a_start() {
    for (name, code, cause, fix) in [
        (
            "container-named-main",
            "missing-field",
            "is a sidecar",
            "Change the value to `determined-container`",
        ),
        (
            "env-as-map",
            "wrong-type",
            "list of `NAME=value`",
            "Make `environment_variables` a list",
        ),
        (
            "missing-space",
            "syntax",
            "no space after it",
            "Add the space",
        ),
        (
            "label-fixes",
            "no-matching-node",
            "No node has that label key",
            "Remove the selector",
        ),
    ] {
        let (text, mut site) = (input(name), one_cluster());
        assert!(
            find(&check(&mut site, &text).diagnostics, code)
                .message
                .contains(cause),
            "{name}"
        );
        assert_eq!(ways(&mut site, &text, code), [fix]);
    }
}

#[test]
fn a_label_is_fixed_with_a_value_of_the_pools_own_nodes() {
    let nodes = [
        ("a100", "NVIDIA-A100-SXM4-80GB"),
        ("t4", "T4"),
        ("h100", "H100"),
    ];
    let nodes = nodes.map(|(model, product)| {
        node(
            model,
            8,
            json!({"model": model, "nvidia.com/gpu.product": product}),
        )
    });
    let mut site = site(&fixture("inputs/one-cluster/master.yaml"), &nodes);
    assert_eq!(
        ways(&mut site, &input("label-fixes"), "no-matching-node"),
        ["Change the value to `NVIDIA-A100-SXM4-80GB`"]
    );
}

#[test]
fn other_pools_and_smaller_sizes_are_offered() {
    let mut site = site(CONFIG, &cluster());
    let mut offers = |resources: &str| {
        ways(
            &mut site,
            &format!("resources: {{{resources}}}"),
            "fits-elsewhere",
        )
    };
    assert_eq!(
        offers("resource_pool: a100, slots: 4"),
        [
            "Use pool `t4`",
            "Use pool `cpu`",
            "Use 2 slots in pool `a100`"
        ]
    );
    assert_eq!(
        offers("resource_pool: spot, slots: 4"),
        ["Use pool `t4`", "Use pool `cpu`"]
    );
    assert_eq!(
        offers("resource_pool: t4, slots: 64"),
        ["Use 4 slots in pool `t4`"]
    );
    assert_eq!(
        offers("resource_pool: spot, slots: 8"),
        ["Use 4 slots in pool `t4`"]
    );
    assert_eq!(offers("resource_pool: spot, slots: 4, wieght: 1"), [""; 0]);
    assert_eq!(offers("resource_pool: a100, slots: 2"), [""; 0]);
    assert!(
        !ways(
            &mut one_cluster(),
            &input("no-pool-offered"),
            "fits-elsewhere"
        )
        .is_empty()
    );
}

#[test]
fn the_nearest_miss_comes_first() {
    let mut items = vec![
        node("near", 7, json!({})),
        tainted(node("barred", 8, json!({})), "team", "", "NoSchedule"),
    ];
    for name in ["far-1", "far-2"] {
        items.extend([
            node(name, 1, json!({})),
            pod(name, name, json!({"cpu": 32})),
        ]);
    }
    let task = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: b, resources: {limits: {cpu: 1, nvidia.com/gpu: 8}}}]}}";
    let refusals = check(&mut site("", &items), task).refusals;
    assert_eq!(
        refusals
            .iter()
            .map(|it| it.nodes.iter().next().unwrap())
            .collect::<Vec<_>>(),
        ["near", "far-1", "barred"]
    );
}

#[test]
fn what_a_user_wrote_opens_in_the_editor_as_its_own_kind() {
    for name in ["drop-namespace-first", "drop-pod-with-nodename", "drop-tab"] {
        assert_eq!(role_of(&input(name)), Role::Task, "{name}");
    }
    assert_eq!(
        role_of(&fixture("inputs/one-cluster/master-bad-indent.yaml")),
        Role::Config
    );
    let kind = |name| check(&mut one_cluster(), &input(name)).kind.unwrap();
    assert_eq!(kind("kind-notebook-slots-per-trial"), FileKind::Notebook);
    assert_eq!(kind("kind-notebook-with-name"), FileKind::Command);
}

#[test]
fn a_completion_leaves_valid_yaml_wherever_the_cursor_is() {
    let text = "name: é𝔊\r\nsearcher: {name: single, metric: loss}\nentrypoint: \"a: b\"\nresources:\n  resource_pool: a100 # here\n  \
        slots_per_trial: 1\nenvironment:\n  pod_spec:\n    spec:\n      nodeSelector: {'model': \"t4\", zone: west}\n      \
        tolerations:\n        - key: team\n          effect:\n        \n        - {operator: Exists}\n";
    let (mut site, units, mut tried) = (
        site(CONFIG, &cluster()),
        text.encode_utf16().collect::<Vec<_>>(),
        0,
    );
    for offset in 0..=units.len() {
        let found = site.complete(text, offset, None);
        for option in found.options.iter().rev().take(3) {
            let [before, after] = [&units[..found.from], &units[found.to..]]
                .map(|it| String::from_utf16(it).unwrap());
            let result = format!("{before}{}{after}", option.insert);
            assert!(
                !codes(&check(&mut site, &result).diagnostics).contains(&"syntax"),
                "{result}"
            );
            assert!(
                !after.starts_with(char::is_alphanumeric) && !result.contains(": :"),
                "{result}"
            );
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
    let labels = |text: &str| {
        site.complete(text, text.len(), None)
            .options
            .into_iter()
            .map(|it| it.insert)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        labels("resources: {slots: 1, resource_pool: a"),
        ["a100", "cpu", "t4"]
    );
    assert_eq!(
        labels("resources:\n  resource_pool:"),
        [" a100", " cpu", " t4"]
    );
}

#[test]
fn kubectls_warnings_are_passed_over_and_describe_is_named() {
    let warned = format!(
        "\u{feff}Warning: v1 is deprecated\r\nE0102 15:04:05.0 1 memcache.go:287] no list\n{}",
        String::from_utf8(list(&cluster())).unwrap()
    );
    for piece in [1, 7, 100_000] {
        let (mut site, mut reader) = (site(CONFIG, &[]), DumpReader::default());
        warned
            .as_bytes()
            .chunks(piece)
            .for_each(|piece| _ = reader.push(piece));
        assert_eq!(site.load_dump(reader, None, Loading::Add).0, []);
        assert_eq!(site.counts()[0].unwrap().used, 14);
    }
    let described = "Name:               gpu-1\nRoles:              <none>\nLabels:             a=b\n                    c=d\n";
    assert_eq!(role_of(described), Role::Cluster);
    let found = Site::default()
        .load_cluster(described.as_bytes(), None)
        .remove(0);
    assert!(
        found.message.contains("kubectl describe")
            && found.help.unwrap().contains("kubectl get -A -o json")
    );
}

#[test]
fn one_namespaces_pods_bring_a_hint() {
    let hints = |items: &[_]| {
        site(CONFIG, items)
            .pools()
            .diagnostics
            .iter()
            .filter(|it| it.code == "one-namespace")
            .count()
    };
    let mut items = cluster();
    assert_eq!(hints(&items), 1);
    items.push(pod("proxy", "a-1", json!({})));
    items.last_mut().unwrap()["metadata"]["namespace"] = json!("kube-system");
    assert_eq!(hints(&items), 0);
}
