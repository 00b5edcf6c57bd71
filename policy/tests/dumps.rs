//! Cluster dumps, watch events and snapshots.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{DumpReader, EventOutcome, Loading, Role, Site, role_of};

fn free(site: &mut Site) -> Vec<i64> {
    site.counts()
        .iter()
        .map(|slots| slots.unwrap().free)
        .collect()
}

#[test]
fn every_shape_gives_the_same_pools() {
    let expected = site(CONFIG, &cluster()).pools();
    let bare = |kind: &str| -> Vec<Value> {
        let own = cluster()
            .into_iter()
            .filter(|object| object["kind"] == kind);
        own.map(|object| json!({"metadata": object["metadata"], "spec": object["spec"], "status": object["status"]}))
            .collect()
    };
    let typed =
        |kind: &str| json!({"kind": format!("{kind}List"), "items": bare(kind)}).to_string();
    let lines: Vec<String> = cluster().iter().map(Value::to_string).collect();
    for files in [
        vec![typed("Pod"), typed("Node")],
        vec![typed("Node") + "\n" + &typed("Pod")],
        lines.clone(),
        vec![format!("\u{feff}{:#}", json!({"items": cluster()})).replace('\n', "\r\n")],
        vec![format!(
            "apiVersion: v1\nitems:\n- {}\nkind: List\n",
            lines.join("\n- ")
        )],
        vec![format!("---\n{}", lines.join("\n---\n"))],
    ] {
        for piece in [7, 1 << 20] {
            let mut site = site(CONFIG, &[]);
            for file in &files {
                let mut reader = DumpReader::default();
                for chunk in file.as_bytes().chunks(piece) {
                    assert!(reader.push(chunk));
                }
                assert_eq!(site.load_dump(reader, None, Loading::Add).0, []);
            }
            assert_eq!(site.pools(), expected, "{files:?}");
        }
    }
}

#[test]
fn a_bad_dump_names_its_cause_and_changes_nothing() {
    let mut site = site(CONFIG, &cluster());
    let (before, other) = (
        site.pools(),
        list(&[
            node("new", 8, json!({"model": "t4"})),
            node("newer", 8, json!({})),
        ]),
    );
    for length in (10..other.len()).step_by(13) {
        assert_eq!(
            codes(&site.load_cluster(&other[..length], None)),
            ["truncated"],
            "{length}"
        );
    }
    for (text, code) in [
        (CONFIG, "wrong-kind"),
        ("NAME   STATUS\na-1    Ready\n", "wrong-kind"),
        (
            r#"{"kind": "Status", "message": "forbidden"}"#,
            "wrong-kind",
        ),
        ("", "empty-document"),
        ("{\0\"\0", "encoding"),
        (r#"{"items": [{"kind": Node}]}"#, "syntax"),
        (
            "apiVersion: v1\nitems:\n- kind: Node\n  metadata: {name: x}\n",
            "truncated",
        ),
    ] {
        assert_eq!(
            codes(&site.load_cluster(text.as_bytes(), None)),
            [code],
            "{text}"
        );
    }
    assert_eq!(site.pools(), before);
}

#[test]
fn one_bad_object_is_left_out() {
    let mut site = site(CONFIG, &[]);
    let diagnostics = site.load_cluster(
        &list(&[
            pod("odd", "t-1", json!({"cpu": "lots"})),
            node("t-1", 4, json!({"model": "t4"})),
        ]),
        None,
    );
    assert!(find(&diagnostics, "bad-object").message.contains("`odd`"));
    assert_eq!(free(&mut site), [0, 4, 4]);
}

#[test]
fn use_is_unknown_until_pods_are_loaded_and_finished_pods_hold_nothing() {
    let mut site = site(CONFIG, &[node("t-1", 4, json!({"model": "t4"}))]);
    assert!(codes(&site.pools().diagnostics).contains(&"usage-unknown"));
    let mut done = pod("done", "t-1", json!({"nvidia.com/gpu": 4}));
    done["status"] = json!({"phase": "Succeeded"});
    site.load_cluster(&list(&[done]), None);
    assert!(!codes(&site.pools().diagnostics).contains(&"usage-unknown"));
    assert_eq!(free(&mut site), [0, 4, 4]);
}

#[test]
fn a_cluster_loaded_first_goes_to_the_first_manager() {
    let mut site = site("", &cluster());
    site.load_config(&CONFIG.replace("  type:", "  cluster_name: east\n  type:"));
    assert_eq!(free(&mut site), [2, 4, 4]);
    assert_eq!(
        codes(&site.load_cluster(&list(&cluster()), Some("west"))),
        ["unknown-manager"]
    );
}

#[test]
fn events_change_the_counts() {
    let mut site = site(CONFIG, &cluster());
    let mut apply = |action: &str, object: Value| {
        (
            site.apply_event(
                json!({"type": action, "object": object})
                    .to_string()
                    .as_bytes(),
                None,
            ),
            free(&mut site),
        )
    };
    assert_eq!(apply("DELETED", pod("big", "a-1", json!({}))).1, [10, 4, 4]);
    assert_eq!(
        apply("ADDED", pod("new", "t-1", json!({"nvidia.com/gpu": 1}))).1,
        [10, 3, 3]
    );
    assert_eq!(
        apply("BOOKMARK", json!({"metadata": {"resourceVersion": "9"}})).0,
        EventOutcome::Version("9".into())
    );
    assert_eq!(
        apply("ERROR", json!({"status": "Failure", "code": 410})).0,
        EventOutcome::Failed {
            code: 410,
            message: String::new()
        }
    );
    assert_eq!(apply("DELETED", node("t-1", 0, json!({}))).1, [10, 0, 0]);
}

#[test]
fn a_snapshot_gives_the_same_pools() {
    for number in 1..=40 {
        let file: Value =
            serde_json::from_str(&fixture(&format!("oracle/placement/{number:04}.json"))).unwrap();
        let (mut saved, mut opened) = (
            site(
                file["masterConfig"].as_str().unwrap(),
                file["cluster"]["items"].as_array().unwrap(),
            ),
            Site::default(),
        );
        opened.load_cluster(saved.snapshot("").collect::<String>().as_bytes(), None);
        assert_eq!(opened.pools().pools, saved.pools().pools, "{number}");
        for case in file["cases"].as_array().unwrap() {
            assert_eq!(
                check(&mut opened, &case["pod"].to_string()),
                check(&mut saved, &case["pod"].to_string())
            );
        }
    }
}

#[test]
fn a_snapshot_takes_the_place_of_a_snapshot_but_not_of_an_own_config() {
    let open = |site: &mut Site, text: &str| {
        let mut reader = DumpReader::default();
        reader.push(text.as_bytes());
        site.load_dump(reader, None, Loading::Replace);
        site.pools()
            .pools
            .into_iter()
            .map(|pool| pool.name)
            .collect::<Vec<_>>()
    };
    let other = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\nresource_pools: [{pool_name: default}]";
    let [first, second] =
        [CONFIG, other].map(|config| site(config, &cluster()).snapshot("").collect::<String>());
    let mut opened = Site::default();
    assert_eq!(open(&mut opened, &first).len(), 3);
    assert_eq!(open(&mut opened, &second), ["default"]);
    assert_eq!(open(&mut site(other, &[]), &first), ["default"]);
}

/// The fixture is what a release wrote. It must never be changed.
#[test]
fn a_version_1_snapshot_opens() {
    let (text, mut site) = (fixture("snapshot-v1.json"), Site::default());
    assert_eq!(site.load_cluster(text.as_bytes(), None), []);
    assert_eq!(free(&mut site), [2, 4, 4]);
    assert!(site.settings().prefer_cpu_nodes.is_some());
    assert_eq!(
        codes(&site.load_cluster(
            text.replace(r#""version":1"#, r#""version":99"#).as_bytes(),
            None
        )),
        ["wrong-kind"]
    );
}

#[test]
fn dropped_files_are_told_apart() {
    let dump = String::from_utf8(list(&cluster())).unwrap();
    for (text, role) in [
        (CONFIG, Role::Config),
        (&dump, Role::Cluster),
        (dump.get(..40).unwrap(), Role::Cluster),
        ("resources: {slots: 1}", Role::Task),
        ("a: [", Role::Config),
    ] {
        assert_eq!(role_of(text), role, "{text}");
    }
}

/// kube-scheduler keeps a node's ports as a set, and so frees a port that two pods were forced to share when either ends.
#[test]
fn a_host_port_is_taken_until_its_last_holder_ends() {
    let holder = |name: &str, node: &str, phase: &str| {
        let mut pod = pod(name, node, json!({}));
        pod["spec"]["containers"][0] = json!({"name": "main", "image": "app", "ports": [{"containerPort": 80, "hostPort": 80}]});
        (pod["apiVersion"], pod["status"]) = (json!("v1"), json!({"phase": phase}));
        pod
    };
    let mut site = site(
        "",
        &[
            node("a", 0, json!({})),
            holder("one", "a", "Running"),
            holder("two", "a", "Running"),
        ],
    );
    for (ended, nodes) in [("one", &[] as &[&str]), ("two", &["a"])] {
        site.apply_event(
            json!({"type": "MODIFIED", "object": holder(ended, "a", "Failed")})
                .to_string()
                .as_bytes(),
            None,
        );
        assert_eq!(
            check(&mut site, &holder("new", "", "Pending").to_string())
                .nodes
                .to_vec(),
            nodes
        );
    }
}

#[test]
fn the_place_where_chunks_meet_changes_nothing() {
    let mut noted = node("t-1", 4, json!({"model": "t4", "note": "é\n😀"}));
    noted["unread"] = json!([-1.5e-30, true, null, "\u{1}"]);
    let items = [
        noted,
        json!(1234),
        pod("odd", "t-1", json!({"cpu": "lots"})),
    ];
    let good = format!(
        "{:#}",
        json!({"count": 1234, "items": items, "kind": "List"})
    );
    let load = |chunks: &[&[u8]]| {
        let mut site = Site::default();
        let mut reader = DumpReader::default();
        for chunk in chunks {
            reader.push(chunk);
        }
        let diagnostics = site.load_dump(reader, None, Loading::Add).0;
        (diagnostics, site.snapshot("").collect::<String>())
    };
    for (text, expected) in [
        (good.clone(), &["bad-object", "bad-object"] as &[&str]),
        (good.replace("e-30", "e-"), &["syntax"]),
        (good.replace("u0001", "u00x1"), &["syntax"]),
        (good.replace("true,", "true"), &["syntax"]),
        (good.clone() + " x", &["syntax"]),
        (good.replace("List\"", "List"), &["syntax"]),
        (good.trim_end_matches('}').to_owned(), &["truncated"]),
    ] {
        let bytes = text.as_bytes();
        let whole = load(&[bytes]);
        assert_eq!(codes(&whole.0), expected, "{text}");
        for at in 0..bytes.len() {
            assert_eq!(load(&[&bytes[..at], &bytes[at..]]), whole, "{at} of {text}");
        }
    }
}

#[test]
fn an_object_with_too_many_resources_is_left_out_and_says_why() {
    let requests = |names: std::ops::Range<usize>| -> Value {
        names
            .map(|name| (format!("example.com/r{name}"), 1))
            .collect()
    };
    let most = pod("most", "t-1", requests(0..256));
    let one_list = pod("one-list", "t-1", requests(0..257));
    let mut two_lists = pod("two-lists", "t-1", requests(0..200));
    two_lists["spec"]["initContainers"] = json!([{"resources": {"limits": requests(100..257)}}]);
    let diagnostics = site(CONFIG, &[]).load_cluster(&list(&[most, one_list, two_lists]), None);
    let messages: Vec<&str> = diagnostics.iter().map(|each| &*each.message).collect();
    assert_eq!(
        messages,
        ["one-list", "two-lists"].map(|name| format!(
            "Pod `{name}` in namespace `team` is left out: the object names more than 256 resources, which is the limit."
        ))
    );
}
