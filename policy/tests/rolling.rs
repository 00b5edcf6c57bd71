//! Rolling plans, the commands of a plan, and advice on moving pods under the rules of a drain.

use crate::common::evictable::*;
use crate::common::*;
use fastrand::Rng;
use serde_json::{Value, json};
use slotwise_policy::{Plan, PlanOutcome, Rearrangement, Site};

fn rolling(items: &[Value]) -> Plan {
    complete(items).plan(r#"{"rolling": true}"#)
}

fn left_out(plan: &Plan) -> Vec<&str> {
    plan.undrainable.iter().map(|it| it.node.as_str()).collect()
}

#[test]
fn without_names_all_gpu_nodes_roll_and_the_empty_node_goes_first() {
    let mut cpu = gpu_node("cpu", 0);
    cpu["status"]["allocatable"] = json!({"cpu": "8", "pods": "110"});
    let items = [
        gpu_node("a", 4),
        gpu_node("b", 4),
        gpu_node("c", 4),
        cpu,
        replica("x", "a", 4),
        replica("y", "b", 4),
    ];
    let plan = rolling(&items);
    assert_eq!(plan.waves, [["c"], ["a"], ["b"]]);
    assert_eq!(plan.outcome, PlanOutcome::Harmless);
    assert_eq!(
        plan.wave_commands[1].drain,
        "kubectl cordon a\nkubectl drain a"
    );

    let unsure = site("", &items).plan(r#"{"rolling": true}"#);
    assert_eq!(
        (&unsure.waves, unsure.outcome),
        (&plan.waves, PlanOutcome::Unknown)
    );
    assert!(unsure.summary.starts_with(&unsure.not_loaded[0]));
    assert!(!unsure.summary.contains("without harm"));
}

#[test]
fn a_budget_keeps_its_pods_in_different_waves() {
    let chat = |name, node| owned(name, node, 1, "ReplicaSet", "chat");
    let items = [
        gpu_node("a", 4),
        gpu_node("b", 4),
        gpu_node("spare", 8),
        chat("x", "a"),
        chat("y", "b"),
    ];
    let plan_with = |allowed| {
        complete(&[&items[..], &[budget("chat", 2, allowed)]].concat())
            .plan(r#"{"rolling": true, "drain": ["a", "b"]}"#)
    };
    assert_eq!(plan_with(2).waves, [["a", "b"]]);
    assert_eq!(plan_with(1).waves, [["a"], ["b"]]);
    let blocked = plan_with(0);
    assert_eq!(
        (left_out(&blocked), blocked.outcome),
        (vec!["a", "b"], PlanOutcome::Harmful)
    );
    assert!(blocked.undrainable[0].reason.contains("chat"));
}

#[test]
fn a_pod_that_is_evicted_twice_needs_two_retries() {
    let plan_with = |retries| {
        let mut pod = owned("x", "a", 1, "Job", "train");
        pod["metadata"]["labels"]["job-name"] = json!("train");
        rolling(&[
            gpu_node("a", 4),
            gpu_node("b", 4),
            pod,
            replica("y", "b", 2),
            job("train", retries),
        ])
    };
    assert_eq!(plan_with(2).waves, [["a"], ["b"]]);
    assert_eq!(left_out(&plan_with(1)), ["b"]);
}

#[test]
fn a_pending_pod_takes_the_room_that_a_wave_frees() {
    let mut items = vec![
        gpu_node("a", 4),
        gpu_node("b", 4),
        replica("x", "a", 1),
        replica("y", "b", 2),
    ];
    assert_eq!(rolling(&items).waves, [["a"], ["b"]]);
    items.push(replica("big", "", 4));
    let plan = rolling(&items);
    assert_eq!(
        (left_out(&plan), plan.unblocked[0].name.as_str()),
        (vec!["b"], "big")
    );
}

#[test]
fn a_node_that_was_cordoned_stays_cordoned_and_gives_no_room() {
    let mut cordoned = gpu_node("a", 4);
    cordoned["spec"]["unschedulable"] = json!(true);
    let items = [cordoned, gpu_node("b", 4), replica("x", "b", 4)];
    let plan = rolling(&items);
    assert_eq!(left_out(&plan), ["b"]);
    assert_eq!(
        plan.wave_commands[0].uncordon,
        "# Not uncordoned: 1 node was cordoned before the plan."
    );
    let plan = complete(&items).plan(r#"{"rolling": true, "uncordon": ["a"]}"#);
    assert_eq!(plan.waves, [["a"], ["b"]]);
    assert_eq!(plan.commands, ["kubectl uncordon a"]);
}

#[test]
fn a_command_has_the_flags_that_its_pods_need_and_no_name_that_a_shell_would_run() {
    let commands = |name: &str, pod: Value| {
        let changes = json!({"remove": [name]}).to_string();
        complete(&[gpu_node(name, 4), pod]).plan(&changes).commands
    };
    for (pod, flags) in [
        (replica("x", "a", 1), ""),
        (
            with_scratch(replica("x", "a", 1)),
            " --delete-emptydir-data",
        ),
        (
            with_scratch(owned("x", "a", 0, "DaemonSet", "x")),
            " --ignore-daemonsets",
        ),
        (pod("x", "a", json!({})), " --force"),
    ] {
        let drain = format!("kubectl drain a{flags}");
        assert_eq!(
            commands("a", pod),
            ["kubectl cordon a", &drain, "kubectl delete node a"]
        );
    }
    for name in ["a; echo", "--all", "$(echo)"] {
        assert_eq!(
            commands(name, replica("x", name, 1))[0],
            "kubectl cordon NAME"
        );
    }
}

fn random_cluster(random: &mut Rng) -> Vec<Value> {
    let (mut items, mut served, mut has_empty_node) = (Vec::new(), [0, 0], false);
    for number in 0..random.usize(2..8) {
        let name = format!("n{number}");
        items.push(gpu_node(&name, 8));
        let pods = random.usize(0..4);
        has_empty_node |= pods == 0;
        for index in 0..pods {
            let (id, gpus, app) = (
                format!("{name}-{index}"),
                random.i64(1..3),
                random.usize(0..2),
            );
            items.push(match random.usize(0..20) {
                0 => pod(&id, &name, json!({"nvidia.com/gpu": gpus})),
                1 => with_scratch(replica(&id, &name, gpus)),
                2..8 => owned(&id, &name, gpus, "Job", &format!("job-{app}")),
                8..14 => {
                    served[app] += 1;
                    owned(&id, &name, gpus, "ReplicaSet", &format!("app-{app}"))
                }
                _ => replica(&id, &name, gpus),
            });
        }
    }
    for (app, pods) in served.into_iter().enumerate() {
        items.push(job(&format!("job-{app}"), random.i64(0..6)));
        items.push(budget(&format!("app-{app}"), pods, random.usize(0..4)));
    }
    // A pod that has room already would start before the first wave, which no plain plan reports.
    if random.bool() && !has_empty_node {
        items.push(replica("waiting", "", 8));
    }
    items
}

fn named<'a>(items: &'a mut [Value], name: &str) -> &'a mut Value {
    items
        .iter_mut()
        .find(|it| it["metadata"]["name"] == name)
        .unwrap()
}

/// Does to the objects what a plain plan says, as the cluster would.
fn carry_out(plan: &Plan, items: &mut [Value]) {
    for pod in &plan.displaced {
        named(items, &pod.name)["spec"]["nodeName"] = json!(pod.to);
        if let Some(retry) = &pod.retry {
            let failed = &mut named(items, &retry.job)["status"]["failed"];
            *failed = json!(failed.as_i64().unwrap() + 1);
        }
    }
    for pod in &plan.unblocked {
        let started = named(items, &pod.name);
        started["spec"]["nodeName"] = json!(pod.node);
        started["status"] = ready();
    }
}

#[test]
fn each_wave_is_harmless_as_a_plain_plan_and_no_node_that_is_left_out_would_be() {
    let (mut later_waves, mut refused) = (0, 0);
    for seed in 0..150 {
        let mut items = random_cluster(&mut Rng::with_seed(seed));
        let plan = rolling(&items);
        let mut all = plan.waves.concat();
        all.extend(left_out(&plan).into_iter().map(str::to_owned));
        all.sort();
        assert_eq!(all, plan.drained, "seed {seed}");
        for wave in &plan.waves {
            for (step, is_cordoned) in [("drain", true), ("uncordon", false)] {
                let plain = complete(&items).plan(&json!({step: wave}).to_string());
                assert_eq!(
                    plain.outcome,
                    PlanOutcome::Harmless,
                    "seed {seed}: {}",
                    plain.summary
                );
                carry_out(&plain, &mut items);
                for node in wave {
                    named(&mut items, node)["spec"]["unschedulable"] = json!(is_cordoned);
                }
            }
        }
        for each in &plan.undrainable {
            let plain = complete(&items).plan(&json!({"drain": [each.node]}).to_string());
            assert_ne!(
                plain.outcome,
                PlanOutcome::Harmless,
                "seed {seed}: {each:?}"
            );
            assert_ne!(each.reason, "");
        }
        later_waves += plan.waves.len().saturating_sub(1);
        refused += plan.undrainable.len();
    }
    assert!(later_waves > 50 && refused > 50, "{later_waves}, {refused}");
}

/// The advice for a Pending pod of 8 GPUs, on three nodes of 8 GPUs.
fn advice(load: fn(&[Value]) -> Site, objects: &[Value]) -> Rearrangement {
    let mut big = replica("big", "", 8);
    big["metadata"]["creationTimestamp"] = json!("2026-01-02T00:00:00Z");
    let fixed = [gpu_node("a", 8), gpu_node("b", 8), gpu_node("c", 8), big];
    let report = load(&[&fixed, objects].concat()).explain_pod("team", "big", None);
    report.unwrap().rearrangement.unwrap()
}

/// Only the pods on node `a` can move.
fn advice_for_a(on_a: &[Value]) -> Rearrangement {
    let bare = |name| pod(&format!("on-{name}"), name, json!({"nvidia.com/gpu": 1}));
    advice(complete, &[on_a, &[bare("b"), bare("c")]].concat())
}

#[test]
fn the_moves_together_respect_budgets_and_retries() {
    let pair = |kind, limit| {
        advice_for_a(&[
            owned("x", "a", 1, kind, "app"),
            owned("y", "a", 1, kind, "app"),
            limit,
        ])
    };
    assert_eq!(pair("ReplicaSet", budget("app", 2, 2)).moves.len(), 2);
    assert_eq!(pair("ReplicaSet", budget("app", 2, 1)).moves, []);
    assert_eq!(pair("Job", job("app", 1)).moves, []);
    let retried = pair("Job", job("app", 2));
    assert_eq!(retried.moves[1].retry.as_ref().unwrap().left, 0);
    assert!(retried.summary.contains("uses up a retry"));
}

#[test]
fn a_move_that_loses_data_is_the_last_choice_and_says_so() {
    let scratch = with_scratch(replica("x", "a", 1));
    let only = advice_for_a(std::slice::from_ref(&scratch));
    assert_eq!(only.moves[0].lost_data, ["scratch"]);
    assert!(
        only.summary
            .contains("The `emptyDir` data of `team/x` is lost.")
    );
    let others = [scratch, replica("y", "b", 1), replica("z", "c", 1)];
    assert_eq!(advice(complete, &others).moves[0].name, "y");
    assert!(!advice(complete, &others).summary.contains("not loaded"));
    assert!(
        advice(|items| site("", items), &others)
            .summary
            .contains("not loaded")
    );
}

#[test]
fn a_pending_pod_that_is_ahead_in_the_queue_is_named() {
    for (priority, day, is_ahead) in [(100, 3, true), (0, 1, true), (0, 3, false), (-1, 1, false)] {
        let mut other = replica("other", "", 8);
        other["spec"]["priority"] = json!(priority);
        other["metadata"]["creationTimestamp"] = json!(format!("2026-01-0{day}T00:00:00Z"));
        let found = advice_for_a(&[replica("x", "a", 1), other]);
        assert_eq!(found.rivals.len(), usize::from(is_ahead));
        assert_eq!(found.summary.contains("`team/other`"), is_ahead);
    }
}

#[test]
fn a_way_is_found_where_the_schedulers_first_choice_leaves_a_pod_without_room() {
    let pods = [("a", 3), ("a", 2), ("a", 2), ("b", 4), ("c", 2), ("c", 3)];
    let pods = pods
        .iter()
        .enumerate()
        .map(|(index, (node, gpus))| replica(&format!("p{index}"), node, *gpus));
    let found = advice(complete, &pods.collect::<Vec<_>>());
    let mut moves: Vec<_> = found
        .moves
        .iter()
        .map(|it| (it.gpus, it.to.as_deref().unwrap()))
        .collect();
    moves.sort_unstable();
    assert_eq!(moves, [(2, "b"), (2, "b"), (3, "c")]);
    assert!(found.summary.contains("the scheduler may pick another"));
}
