//! Agent, Slurm and PBS managers: their replies, their counts and their fitting rules.

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{DumpReader, Loading, Report, Role, Site, Verdict, WaitsFor, role_of};

const AGENTS: &str = "resource_manager: {type: agent}\nresource_pools: [{pool_name: default}]\n";
const MIXED: &str = "
resource_manager: {type: kubernetes, cluster_name: k8s, max_slots_per_pod: 8}
resource_pools: [{pool_name: default}]
additional_resource_managers:
- resource_manager: {type: agent, cluster_name: lab}
  resource_pools: [{pool_name: default}, {pool_name: desks}]
- resource_manager: {type: slurm, cluster_name: hpc}
";

/// One letter for each slot: `.` is free, `-` is disabled, and any other is a task's. A capital is draining.
fn agent(name: &str, pools: &[&str], slots: &str) -> Value {
    let slot = |(id, mark): (usize, char)| {
        let container = mark
            .is_alphabetic()
            .then(|| json!({"id": mark.to_ascii_lowercase()}));
        let slot = json!({"id": id.to_string(), "enabled": mark != '-' && !mark.is_uppercase(), "draining": mark.is_uppercase(),
            "device": {"brand": "A100", "type": "TYPE_CUDA"}, "container": container});
        (format!("/agents/{name}/slots/{id}"), slot)
    };
    let slots = Value::Object(slots.chars().enumerate().map(slot).collect());
    json!({"id": name, "resourcePools": pools, "enabled": true, "draining": false, "slots": slots})
}

fn reply(agents: &[Value]) -> String {
    json!({"agents": agents, "pagination": {"total": agents.len()}}).to_string()
}

fn load(site: &mut Site, text: &str) {
    assert_eq!(role_of(text), Role::Cluster, "{text}");
    assert_eq!(
        errors(&site.load_cluster(text.as_bytes(), None)),
        [] as [&str; 0]
    );
}

fn staffed(config: &str, agents: &[&str]) -> Site {
    let named = |(at, slots): (usize, &&str)| agent(&format!("a{at}"), &["default"], slots);
    let mut site = site(config, &[]);
    load(
        &mut site,
        &reply(&Vec::from_iter(agents.iter().enumerate().map(named))),
    );
    site
}

fn experiment(site: &mut Site, resources: &str) -> Report {
    check(
        site,
        &format!(
            "entrypoint: x\nsearcher: {{name: single, metric: m}}\nresources: {{{resources}}}"
        ),
    )
}

fn counts(site: &mut Site) -> Vec<Option<[i64; 4]>> {
    let four = |slots: slotwise_policy::Slots| [slots.total, slots.used, slots.free, slots.offline];
    let listed: Vec<_> = site.pools().pools.iter().map(|pool| pool.slots).collect();
    assert_eq!(listed, site.counts());
    listed.into_iter().map(|slots| slots.map(four)).collect()
}

#[test]
fn slots_map_onto_the_four_counts() {
    let mut draining = agent("b", &["default"], "x...");
    (draining["enabled"], draining["draining"]) = (json!(false), json!(true));
    let mut site = site(AGENTS, &[]);
    assert_eq!(counts(&mut site), [None]);
    load(
        &mut site,
        &reply(&[agent("a", &["default"], "xxY-...."), draining]),
    );
    assert_eq!(counts(&mut site), [Some([12, 4, 4, 4])]);
    assert_eq!(counts(&mut reopened(&site)), [Some([12, 4, 4, 4])]);

    let detail = site.explain_pool("default", None, None).unwrap();
    assert_eq!(
        value(&detail.startable),
        json!([{"slots": 1, "tasks": 4}, {"slots": 2, "tasks": 2}, {"slots": 4, "tasks": 1}])
    );
    assert_eq!(detail.holders.len(), 3);
    assert!(site.explain_node("b", None).unwrap().cordoned);
    assert_eq!(site.pools().clusters[0].gpus, 12);
}

#[test]
fn the_cli_s_two_lists_add_up_in_either_order() {
    let row = |agent, allocation| {
        json!({"agent_id": agent, "resource_pools": "default", "slot_id": "0", "enabled": true,
        "draining": false, "allocation_id": allocation, "task_name": "t", "type": "cuda", "device": "A100"})
    };
    let slots = json!([row("a", "FREE"), row("a", "1.abc"), row("b", "FREE")]).to_string();
    let listed = |id, count, enabled| json!({"id": id, "num_slots": count, "resource_pools": "default", "enabled": enabled, "draining": false});
    let listed_agents = json!([
        listed("a", 2, true),
        listed("b", 1, false),
        listed("cpu", 0, true)
    ])
    .to_string();
    for order in [[&slots, &listed_agents], [&listed_agents, &slots]] {
        let mut site = site(AGENTS, &[]);
        load(&mut site, order[0]);
        assert_eq!(site.pools().pools[0].usage_known, order[0] == &slots);
        load(&mut site, order[1]);
        assert_eq!(counts(&mut site), [Some([3, 1, 1, 1])]);
        assert_eq!(site.pools().pools[0].nodes, ["a", "b", "cpu"]);
    }
}

#[test]
fn a_reply_without_slots_or_without_agents_still_counts() {
    let stats = json!({"typeStats": {"TYPE_CUDA": {"total": 8, "disabled": 1, "states": {"STATE_RUNNING": 2, "STATE_PULLING": 1}}}});
    let mut site = site(AGENTS, &[]);
    load(
        &mut site,
        &json!({"resourcePools": [{"name": "default", "slotsAvailable": 7, "slotsUsed": 3}]})
            .to_string(),
    );
    assert_eq!(counts(&mut site), [Some([7, 3, 4, 0])]);
    assert_eq!(experiment(&mut site, "").verdict, Verdict::Valid);
    load(
        &mut site,
        &reply(&[
            json!({"id": "a", "resourcePools": ["default"], "enabled": true, "slots": {}, "slotStats": stats}),
        ]),
    );
    assert_eq!(counts(&mut site), [Some([8, 3, 4, 1])]);
}

#[test]
fn a_task_takes_part_of_one_agent_or_all_of_several() {
    use Verdict::*;
    for (agents, resources, verdict) in [
        (&["xx..", "yy.."][..], "slots_per_trial: 2", Fits),
        (&["xx..", "yy.."], "slots_per_trial: 4", Waits),
        (&["....", "...."], "slots_per_trial: 8", Fits),
        (&["....", "...."], "slots_per_trial: 6", Never),
        (&["...-", "...-"], "slots_per_trial: 6", Fits),
        (&["...-", "...."], "slots_per_trial: 8", Waits),
        (&["....", ".."], "slots_per_trial: 6", Never),
        (
            &["....", "...."],
            "slots_per_trial: 8, is_single_node: true",
            Invalid,
        ),
        (&["....", "...."], "slots_per_trial: 12", Invalid),
        (&["...."], "slots_per_trial: 4, max_slots: 2", Fits),
        (&["xxxx"], "slots_per_trial: 0", Fits),
        (&[], "slots_per_trial: 0", Never),
    ] {
        let report = experiment(&mut staffed(AGENTS, agents), resources);
        assert_eq!(
            report.verdict, verdict,
            "{agents:?} {resources}: {}",
            report.summary
        );
    }
    let mut site = staffed(AGENTS, &["xxy.", "zzzz"]);
    let report = experiment(&mut site, "slots_per_trial: 3");
    assert_eq!(
        value(&report.blockers),
        json!([{"namespace": "", "name": "x", "node": "a0"}])
    );
    assert_eq!(experiment(&mut site, "").assumes[0].code, "queue");
    assert_eq!(check(&mut site, "resources: {slots: 8}").verdict, Invalid);
    let two = check(
        &mut site,
        "resources: {slots: 1}\n---\nresources: {slots: 1}",
    );
    assert_eq!(
        Vec::from_iter(two.workloads.iter().map(|each| each.verdict)),
        [Fits, Waits]
    );
}

#[test]
fn the_config_changes_the_rules() {
    let verdict = |manager: &str, pool: &str, top: &str, slots| {
        let config = format!(
            "resource_manager: {{type: agent, {manager}}}\nresource_pools: [{{pool_name: default, {pool}}}]\n{top}"
        );
        let mut site = staffed(&config, &["....", ".."]);
        let resources = format!("slots_per_trial: {slots}");
        let report = experiment(&mut site, &resources);
        assert_eq!(
            experiment(&mut reopened(&site), &resources).summary,
            report.summary
        );
        (report.verdict, report.waits_for)
    };
    let mixes = "scheduler: {type: priority, allow_heterogeneous_fits: true}";
    assert_eq!(verdict(mixes, "", "", 6).0, Verdict::Fits);
    assert_eq!(
        verdict(mixes, "scheduler: {type: priority}", "", 6).0,
        Verdict::Never
    );
    assert_eq!(verdict("", "", "launch_error: false", 12).0, Verdict::Never);
    assert_eq!(
        verdict("", "max_aux_containers_per_agent: 0", "", 0).0,
        Verdict::Never
    );
    let cloud = "provider: {type: gcp, max_instances: 4, instance_type: {gpu_num: 4}}";
    assert_eq!(
        verdict("", cloud, "", 12),
        (Verdict::Waits, vec![WaitsFor::ScaleUp])
    );
    assert_eq!(verdict("", cloud, "", 10).0, Verdict::Never);
    assert_eq!(verdict("", cloud, "", 20).0, Verdict::Invalid);
}

#[test]
fn three_kinds_of_manager_share_one_view_and_a_queue_is_never_green() {
    let mut site = Site::default();
    load(
        &mut site,
        &reply(&[
            agent("n1", &["gpu", "debug"], "xx.."),
            agent("n2", &["gpu"], "...."),
        ]),
    );
    site.load_config(MIXED);
    site.load_cluster(&list(&[node("k", 8, json!({}))]), None);
    load(&mut site, &reply(&[agent("d1", &["desks"], "..")]));
    for site in [&mut reopened(&site), &mut site] {
        let pools = site.pools();
        let shown = pools
            .pools
            .iter()
            .map(|pool| (pool.label.as_str(), pool.slots.unwrap().free));
        let wanted = [
            ("default (k8s)", 8),
            ("default (lab)", 0),
            ("desks", 2),
            ("debug", 2),
            ("gpu", 6),
        ];
        assert_eq!(Vec::from_iter(shown), wanted);
        assert_eq!(
            Vec::from_iter(pools.clusters.iter().map(|each| each.slots.total)),
            [8, 2, 8]
        );

        let small = experiment(site, "resource_pool: gpu");
        assert_eq!(
            (small.verdict, codes(&small.diagnostics)),
            (Verdict::Valid, vec![])
        );
        assert!(small.summary.contains("Slurm's queue"), "{}", small.summary);
        let large = experiment(site, "resource_pool: gpu, slots_per_trial: 9");
        assert_eq!(
            (large.verdict, codes(&large.diagnostics)),
            (Verdict::Valid, vec!["request-too-large"])
        );
        assert_eq!(
            codes(&experiment(site, "resource_pool: gpus").diagnostics),
            ["unknown-pool"]
        );
    }
}

#[test]
fn a_bad_reply_names_its_cause_and_changes_nothing() {
    let whole = reply(&[
        agent("a", &["default"], "xxxx"),
        agent("b", &["default"], "xxxx"),
    ]);
    let mut site = staffed(AGENTS, &["...."]);
    for (text, cause) in [
        (whole.split_at(whole.len() / 2 + 40).0, "cut off"),
        ("<!DOCTYPE html><title>Sign in</title>", "login page"),
        (
            r#"{"error":{"code":16,"reason":"Unauthenticated","error":"token has expired"}}"#,
            "token has expired",
        ),
        (&whole.replace(r#""total":2"#, r#""total":9"#), "one page"),
        (
            &whole.replace(r#""enabled":true"#, r#""enabled":[]"#),
            "cannot be read",
        ),
        (r#"{"workspaceIds":[4]}"#, "which resource pool"),
    ] {
        assert_eq!(role_of(text), Role::Cluster, "{text}");
        let found = site.load_cluster(text.as_bytes(), None);
        assert!(errors(&found).concat().contains(cause), "{found:?}");
        assert_eq!(counts(&mut site), [Some([4, 0, 4, 0])]);
    }
}

#[test]
fn a_reply_past_the_limit_on_one_object_is_read_in_pieces() {
    let agents =
        (0..1200).map(|number| agent(&format!("n{number}"), &["default"], &".".repeat(128)));
    let text = reply(&Vec::from_iter(agents));
    assert!(text.len() > 16 << 20);
    let (mut site, mut reader) = (site(AGENTS, &[]), DumpReader::default());
    assert!(
        text.as_bytes()
            .chunks(65_537)
            .all(|piece| reader.push(piece))
    );
    site.load_dump(reader, None, Loading::Add);
    assert_eq!(counts(&mut site), [Some([153_600, 0, 153_600, 0])]);
}
