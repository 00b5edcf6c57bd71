//! Properties that must hold for any cluster and any config. The inputs are seeded, so a failure can be repeated.

use crate::common::*;
use fastrand::Rng;
use serde_json::{Value, json};
use slotwise_policy::{Site, Verdict};

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn anti_affinity(random: &mut Rng) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": pick(random, &["a", "b"])}}, "namespaceSelector": {}, "topologyKey": pick(random, &["zone", "host"])});
    json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

fn object(random: &mut Rng) -> Value {
    let name = format!("n-{}", random.u8(..8));
    if random.bool() {
        let mut pod = pod(
            &format!("p-{}", random.u8(..20)),
            &name,
            json!({"cpu": random.u8(..14), "nvidia.com/gpu": random.u8(..4)}),
        );
        pod["metadata"]["labels"] = json!({"app": pick(random, &["a", "b", "c"])});
        pod["spec"]["affinity"] = if random.u8(..8) == 0 {
            anti_affinity(random)
        } else {
            Value::Null
        };
        return pod;
    }
    let node = node(
        &name,
        random.i64(..9).rem_euclid(9),
        json!({"zone": pick(random, &["x", "y"]), "host": name}),
    );
    let mut node = if random.u8(..3) == 0 {
        tainted(
            node,
            pick(random, &["team", "node.kubernetes.io/not-ready"]),
            "",
            "NoSchedule",
        )
    } else {
        node
    };
    node["spec"]["unschedulable"] = json!(random.u8(..8) == 0);
    node
}

fn config(random: &mut Rng) -> String {
    let slot_type = pick(random, &["cuda", "cuda", "cpu"]);
    let pool = |number: usize| {
        let mut spec = json!({"containers": [{"name": "determined-container", "resources": {"requests": {"cpu": random.u8(..9), "memory": format!("{}Gi", random.u8(1..70))}}}]});
        let spread = json!([{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "a"}}}]);
        let extras = [
            ("nodeSelector", json!({"zone": "x"})),
            ("tolerations", json!([{"key": "team"}])),
            ("affinity", anti_affinity(random)),
            ("topologySpreadConstraints", spread),
        ];
        for (key, value) in extras {
            if random.u8(..4) == 0 {
                spec[key] = value;
            }
        }
        json!({"pool_name": format!("p{number}"), "task_container_defaults": {pick(random, &["cpu_pod_spec", "gpu_pod_spec"]): {"metadata": {"labels": {"app": "a"}}, "spec": spec}}})
    };
    let manager = json!({"type": "kubernetes", "max_slots_per_pod": 4, "slot_type": slot_type, "slot_resource_requests": {"cpu": 2.5}});
    json!({"resource_manager": manager, "resource_pools": Value::from_iter((0..3).map(pool))})
        .to_string()
}

fn fits(site: &mut Site, pool: &str, slots: i64) -> bool {
    check(
        site,
        &format!("resources: {{resource_pool: {pool}, slots_per_trial: {slots}}}"),
    )
    .verdict
        == Verdict::Fits
}

#[test]
fn counts_add_up_and_agree_with_verdicts() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let mut site = site(
            &config(random),
            &(0..24).map(|_| object(random)).collect::<Vec<_>>(),
        );
        for pool in site.pools().pools {
            let (slots, largest) = (pool.slots.unwrap(), pool.largest.unwrap());
            assert!(
                [slots.used, slots.free, slots.stranded, slots.offline]
                    .iter()
                    .all(|count| *count >= 0),
                "{seed}"
            );
            assert_eq!(
                slots.total,
                slots.used + slots.free + slots.stranded + slots.offline,
                "{seed}"
            );
            assert_eq!(
                fits(&mut site, &pool.name, 1),
                slots.free > 0,
                "{seed} {pool:?}"
            );
            for size in [2, 3, 4, 8, 12] {
                let most = if size > 4 {
                    largest.in_several_pods
                } else {
                    largest.in_one_pod
                };
                assert_eq!(
                    fits(&mut site, &pool.name, size),
                    size <= most,
                    "{seed} {size} {pool:?}"
                );
            }
        }
    }
}

#[test]
fn following_events_equals_a_full_recount() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let config = config(random);
        let mut followed = site(
            &config,
            &[node("n-0", 4, json!({})), pod("p-0", "n-0", json!({}))],
        );
        for _ in 0..60 {
            let event = json!({"type": pick(random, &["ADDED", "MODIFIED", "MODIFIED", "DELETED"]), "object": object(random)});
            followed.apply_event(event.to_string().as_bytes(), None);
            if random.bool() {
                let mut fresh = site(&config, &[]);
                fresh.load_cluster(followed.snapshot("").collect::<String>().as_bytes(), None);
                assert_eq!(followed.counts(), fresh.counts(), "{seed} {event}");
            }
        }
    }
}
