//! One config that holds several platforms: Determined, and a JupyterHub.

mod accelerators;

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Verdict, read_spawn};

const HUB_VALUES: &str = include_str!("../../examples/site/hub-values.yaml");
const HUB_PROFILES: &str = "\
profiles:
  - {name: base, resources: {mem_limit: 1Gi, cpu_limit: 1}}
  - {name: ml, users: [ada], node_tolerations: [{key: team, value: ml}]}
sizes:
  - {name: Small, resources: {requests: {cpu: 1, memory: 1Gi}}}
";

/// The two documents as one text, in both orders.
fn in_both_orders(first: &str, second: &str) -> [String; 2] {
    [
        format!("{first}---\n{second}"),
        format!("{second}---\n{first}"),
    ]
}

/// Determined's example config, with a name for its resource manager.
fn with_manager_named(name: &str) -> String {
    CONFIG.replace(
        "  type: kubernetes\n",
        &format!("  type: kubernetes\n  cluster_name: {name}\n"),
    )
}

fn pools(site: &mut Site) -> Vec<Value> {
    site.pools().pools.iter().map(value).collect()
}

fn experiment(site: &mut Site, pool: &str, slots: i64) -> Report {
    let text = format!(
        "entrypoint: train\nsearcher: {{name: single, metric: loss}}\n\
         resources: {{resource_pool: {pool}, slots_per_trial: {slots}}}\n"
    );
    check(site, &text)
}

fn spawn(site: &mut Site, spawn: Value) -> Report {
    site.check_spawn(&read_spawn(&spawn.to_string()).unwrap())
}

fn gpu_notebook(site: &mut Site) -> Report {
    spawn(
        site,
        json!({"profile": "gpu", "options": {"model": "a100"}}),
    )
}

/// The verdict, the manager and the pool.
fn outcome(report: &Report) -> (Verdict, &str, &str) {
    let pool = report.pool.as_ref().unwrap();
    (report.verdict, &pool.manager, &pool.name)
}

#[test]
fn both_platforms_pools_are_listed_with_the_counts_that_each_has_alone() {
    for hub in [HUB_VALUES, HUB_PROFILES] {
        let mut alone = [CONFIG, hub].map(|config| pools(&mut site(config, &cluster())));
        // Only a hub without Determined is followed by the inferred pools.
        assert_eq!(alone[1].pop().unwrap()["name"], "gpus");
        assert!(alone.iter().all(|pools| pools.len() > 1));
        for config in in_both_orders(CONFIG, hub) {
            assert_eq!(pools(&mut site(&config, &cluster())), alone.concat());
        }
    }
}

#[test]
fn a_task_and_a_spawn_each_go_to_their_own_platforms_pool() {
    let task_alone = experiment(&mut site(CONFIG, &cluster()), "t4", 1);
    let notebook_alone = gpu_notebook(&mut site(HUB_VALUES, &cluster()));
    for config in in_both_orders(CONFIG, HUB_VALUES) {
        let mut site = site(&config, &cluster());
        let task = experiment(&mut site, "t4", 1);
        assert_eq!(outcome(&task), (Verdict::Fits, "default", "t4"));
        assert_eq!(task.pod, task_alone.pod);
        let notebook = gpu_notebook(&mut site);
        assert_eq!(outcome(&notebook), (Verdict::Fits, "default", "GPU, A100"));
        assert_eq!(notebook.pod, notebook_alone.pod);
    }
}

#[test]
fn a_task_cannot_name_a_hubs_pool_and_is_not_offered_one() {
    let mut alone = site(CONFIG, &cluster());
    let offers = |report: &Report| -> Vec<String> {
        let fixes = report
            .diagnostics
            .iter()
            .flat_map(|found| found.fixes.iter().flatten());
        fixes.map(|fix| fix.title.clone()).collect()
    };
    for config in in_both_orders(CONFIG, HUB_VALUES) {
        let mut site = site(&config, &cluster());
        let report = experiment(&mut site, "CPU only", 1);
        assert_eq!(codes(&report.diagnostics), ["unknown-pool"]);
        for (pool, slots) in [("a100", 3), ("a100", 8), ("t4", 8), ("cpu", 16)] {
            assert_eq!(
                offers(&experiment(&mut site, pool, slots)),
                offers(&experiment(&mut alone, pool, slots))
            );
        }
    }
}

#[test]
fn a_hubs_pools_are_on_determineds_first_kubernetes_manager() {
    let additional = |name: &str| {
        format!(
            "  - resource_manager: {{type: kubernetes, cluster_name: {name}, max_slots_per_pod: 8,\n      \
             no_default_resource_pools: true}}\n    resource_pools: [{{pool_name: in-{name}}}]\n"
        )
    };
    let more = "additional_resource_managers:\n";
    let kubernetes_first = [&with_manager_named("east"), more, &additional("west")].concat();
    let agents = "resource_manager: {type: agent, cluster_name: lab}\n";
    let agents_first = [agents, more, &additional("east"), &additional("west")].concat();
    let mut alone = site(HUB_VALUES, &cluster()).counts();
    alone.pop().expect("the inferred pool");
    for master in [kubernetes_first, agents_first] {
        for config in in_both_orders(&master, HUB_VALUES) {
            let mut site = site(&config, &cluster());
            assert_eq!(site.managers(), ["east", "west"]);
            let pools = site.pools().pools;
            let of_hub = &pools[pools.len() - alone.len()..];
            for (pool, slots) in of_hub.iter().zip(&alone) {
                assert_eq!(pool.manager, "east");
                assert_eq!(value(&pool.slots), value(slots));
            }
            assert_eq!(
                outcome(&gpu_notebook(&mut site)),
                (Verdict::Fits, "east", "GPU, A100")
            );
        }
    }
}

#[test]
fn a_snapshot_reopens_with_both_platforms() {
    let master = with_manager_named("east");
    let hubs = [
        (HUB_VALUES, json!({"profile": "gpu"}), "GPU, T4"),
        (HUB_PROFILES, json!({"user": "ada", "gpus": 1}), "ml"),
    ];
    for (hub, picked, pool) in hubs {
        for config in in_both_orders(&master, hub) {
            let mut site = site(&config, &cluster());
            let mut opened = reopened(&site);
            assert_eq!(pools(&mut opened), pools(&mut site));
            assert_eq!(
                outcome(&experiment(&mut opened, "t4", 1)),
                (Verdict::Fits, "east", "t4")
            );
            assert_eq!(
                outcome(&spawn(&mut opened, picked.clone())),
                (Verdict::Fits, "east", pool)
            );
        }
    }
}

#[test]
fn the_order_of_the_documents_changes_no_answer() {
    let [first, second] = in_both_orders(CONFIG, HUB_VALUES).map(|config| {
        let mut site = site(&config, &cluster());
        json!([
            site.shareable_config(),
            pools(&mut site),
            codes(&site.pools().diagnostics),
            site.spawn_choices(),
            experiment(&mut site, "a100", 8).summary,
            gpu_notebook(&mut site).summary,
        ])
    });
    assert_eq!(first, second);
}

#[test]
fn an_error_in_one_platforms_config_does_not_stop_the_other_platform() {
    let load = |config: &str| {
        let mut site = site("", &cluster());
        assert!(!errors(&site.load_config(config)).is_empty(), "{config}");
        site
    };
    let broken_masters = [
        CONFIG.replace("  max_slots_per_pod: 8\n", ""),
        format!("{CONFIG}unheard_of: 1\n"),
        format!("{CONFIG}port: 1\nport: 2\n"),
    ];
    for master in broken_masters {
        for config in in_both_orders(&master, HUB_VALUES) {
            assert_eq!(
                gpu_notebook(&mut load(&config)).verdict,
                Verdict::Fits,
                "{config}"
            );
        }
    }
    for config in in_both_orders(CONFIG, &format!("{HUB_VALUES}  uid: root\n")) {
        let mut site = load(&config);
        assert_eq!(gpu_notebook(&mut site).verdict, Verdict::Invalid);
        assert_eq!(experiment(&mut site, "t4", 1).verdict, Verdict::Fits);
    }
}

#[test]
fn only_one_hub_is_loaded_and_the_other_gets_a_warning() {
    let alone = pools(&mut site(HUB_PROFILES, &cluster()));
    for config in in_both_orders(HUB_PROFILES, HUB_VALUES) {
        let mut site = site("", &cluster());
        let diagnostics = site.load_config(&config);
        let warning = find(&diagnostics, "ignored-key");
        assert!(underlined(&config, warning).starts_with("singleuser"));
        assert_eq!(pools(&mut site), alone);
    }
}

#[test]
fn a_hubs_pool_with_the_name_of_one_of_determineds_is_told_apart() {
    let master = "resource_manager: {type: kubernetes, max_slots_per_pod: 8}\n";
    let mut site = site(&format!("{master}---\n{HUB_PROFILES}"), &cluster());
    let names: Vec<String> = site
        .pools()
        .pools
        .into_iter()
        .map(|pool| pool.label)
        .collect();
    assert_eq!(names[..2], ["default", "hub/default"]);
    assert!(site.explain_pool("default", None, None).is_some());
    assert_eq!(
        spawn(&mut site, json!({})).pool.unwrap().name,
        "hub/default"
    );
}
