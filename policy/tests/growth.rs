//! Work that must not grow with the square of the cluster, and the indexes and groups that prevent it.

use crate::common::evictable::*;
use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Site, Verdict, WhyQuery};

const HOSTNAME: &str = "kubernetes.io/hostname";
const PODS_PER_NODE: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Needs {
    Nothing,
    AntiAffinity,
    Spread,
    LocalVolume,
    Devices,
}

const ALL_NEEDS: [Needs; 5] = [
    Needs::Nothing,
    Needs::AntiAffinity,
    Needs::Spread,
    Needs::LocalVolume,
    Needs::Devices,
];

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

fn classes() -> Vec<Value> {
    let mut storage = object("storage.k8s.io/v1", "StorageClass", "local", json!({}));
    storage["provisioner"] = json!("kubernetes.io/no-provisioner");
    storage["volumeBindingMode"] = json!("WaitForFirstConsumer");
    vec![
        storage,
        object("resource.k8s.io/v1", "DeviceClass", "nic", json!({})),
    ]
}

/// A node of 8 GPUs, with one free local volume and two network cards.
fn equipped_node(name: &str) -> Vec<Value> {
    let here = json!({"key": HOSTNAME, "operator": "In", "values": [name]});
    let volume = json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Ti"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}}});
    let slice = json!({"driver": "nic.example.com", "nodeName": name, "devices": [{"name": "a"}, {"name": "b"}],
        "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}});
    vec![
        node(name, 8, json!({HOSTNAME: name})),
        object("v1", "PersistentVolume", name, volume),
        object("resource.k8s.io/v1", "ResourceSlice", name, slice),
    ]
}

/// The pod, and then its claim if it has one. Only a Pending pod has a claim.
fn pod_that_needs(needs: Needs, name: &str, node: &str, gpus: i64, app: &str) -> Vec<Value> {
    let mut objects = vec![owned(name, node, gpus, "ReplicaSet", app)];
    let spec = &mut objects[0]["spec"];
    let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}});
    match needs {
        Needs::AntiAffinity => {
            spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        }
        Needs::Spread => {
            spec["topologySpreadConstraints"] = json!([term]);
            spec["topologySpreadConstraints"][0]["maxSkew"] = json!(1);
            spec["topologySpreadConstraints"][0]["whenUnsatisfiable"] = json!("DoNotSchedule");
        }
        Needs::LocalVolume if node.is_empty() => {
            spec["volumes"] =
                json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
            let claim = json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            objects.push(object("v1", "PersistentVolumeClaim", name, claim));
        }
        Needs::Devices if node.is_empty() => {
            spec["resourceClaims"] = json!([{"name": "nic", "resourceClaimName": name}]);
            let claim = json!({"devices": {"requests": [{"name": "nic", "exactly": {"deviceClassName": "nic"}}]}});
            objects.push(object("resource.k8s.io/v1", "ResourceClaim", name, claim));
        }
        _ => {}
    }
    objects
}

/// For each node, four pods run and one waits.
fn cluster_of(needs: Needs, nodes: usize) -> Vec<Value> {
    let mut objects = classes();
    for index in 0..nodes {
        objects.extend(equipped_node(&format!("n{index}")));
        objects.extend(pod_that_needs(
            needs,
            &format!("waiting-{index}"),
            "",
            8,
            "waiting",
        ));
    }
    for index in 0..nodes * PODS_PER_NODE {
        let (node, app) = (format!("n{}", index % nodes), format!("app-{}", index / 4));
        objects.extend(pod_that_needs(
            needs,
            &format!("running-{index}"),
            &node,
            1,
            &app,
        ));
    }
    objects
}

type Question = fn(&mut Site) -> Value;

const QUESTIONS: [(&str, Question); 7] = [
    ("pools", |site| value(&site.pools())),
    ("summary", |site| value(&site.summary(None))),
    ("pending", |site| value(&site.pending())),
    ("attention", |site| value(&site.attention())),
    ("why", |site| value(&site.why(&WhyQuery::default()))),
    ("one pod", |site| {
        value(&site.explain_pod("team", "waiting-1", None))
    }),
    ("plan", |site| {
        value(&site.plan(r#"{"drain": ["n0", "n5"]}"#))
    }),
];

#[test]
fn ten_times_the_cluster_takes_at_most_twenty_times_the_work() {
    for needs in ALL_NEEDS {
        let [tenth, whole] = [20, 200].map(|nodes| {
            let mut site = complete(&cluster_of(needs, nodes));
            QUESTIONS.map(|(_, ask)| {
                let before = slotwise_engine::work::steps();
                ask(&mut site);
                slotwise_engine::work::steps() - before
            })
        });
        assert!(
            !cfg!(debug_assertions) || whole.iter().sum::<u64>() > 200,
            "nothing was counted"
        );
        for (((name, _), tenth), whole) in QUESTIONS.iter().zip(tenth).zip(whole) {
            assert!(
                whole <= 20 * tenth,
                "{name} with {needs:?}: {tenth} steps, and then {whole}"
            );
        }
    }
}

#[test]
fn after_any_events_each_answer_equals_that_of_a_fresh_load() {
    let mut random = fastrand::Rng::with_seed(26);
    for needs in ALL_NEEDS {
        let objects = cluster_of(needs, 8);
        let mut site = complete(&objects);
        let mut exists = vec![true; objects.len()];
        for turn in 0..60 {
            let position = random.usize(classes().len()..objects.len());
            exists[position] ^= true;
            let action = if exists[position] { "ADDED" } else { "DELETED" };
            let event = json!({"type": action, "object": objects[position]});
            site.apply_event(event.to_string().as_bytes(), None);
            site.counts();
            if turn % 6 == 0 {
                let mut fresh = reopened(&site);
                for (name, ask) in QUESTIONS {
                    assert_eq!(
                        ask(&mut site),
                        ask(&mut fresh),
                        "{name} with {needs:?}, at event {turn}"
                    );
                }
            }
        }
    }
}

#[test]
fn an_answer_that_pods_share_names_no_claim_of_another_pod() {
    let with_large_claim = |name| {
        let mut objects = pod_that_needs(Needs::LocalVolume, name, "", 1, "db");
        objects[1]["spec"]["resources"]["requests"]["storage"] = json!("9Ti");
        objects
    };
    let others = [
        classes(),
        equipped_node("a"),
        pod_that_needs(Needs::LocalVolume, "db-small", "", 1, "db"),
    ]
    .concat();
    let alone = complete(&[others.clone(), with_large_claim("db-0")].concat()).pending();
    assert!(
        alone[0].summary.contains("PersistentVolumeClaim `db-0`"),
        "{}",
        alone[0].summary
    );

    let rows =
        complete(&[others, with_large_claim("db-0"), with_large_claim("db-1")].concat()).pending();
    let verdicts: Vec<_> = rows.iter().map(|row| (&*row.name, row.verdict)).collect();
    assert_eq!(
        verdicts,
        [
            ("db-0", Verdict::Never),
            ("db-1", Verdict::Never),
            ("db-small", Verdict::Fits)
        ]
    );
    assert!(
        rows[1]
            .summary
            .contains("the PersistentVolumeClaim of volume `data`"),
        "{}",
        rows[1].summary
    );
}

#[test]
fn a_plan_gives_each_device_and_each_free_volume_to_one_pod() {
    for (needs, expected) in [(Needs::Devices, 2), (Needs::LocalVolume, 1)] {
        let mut objects = [classes(), equipped_node("a")].concat();
        objects[classes().len()]["spec"]["unschedulable"] = json!(true);
        for index in 0..5 {
            objects.extend(pod_that_needs(
                needs,
                &format!("waiting-{index}"),
                "",
                1,
                "waiting",
            ));
        }
        let plan = complete(&objects).plan(r#"{"uncordon": ["a"]}"#);
        assert_eq!(plan.unblocked.len(), expected, "{needs:?}");
    }
}

#[test]
fn free_gpus_are_not_counted_on_nodes_that_have_no_volume_for_the_pod() {
    let objects = [
        classes(),
        equipped_node("a"),
        vec![
            gpu_node("diskless", 8),
            replica("x", "a", 6),
            replica("y", "diskless", 5),
        ],
        pod_that_needs(Needs::LocalVolume, "db", "", 4, "db"),
    ];
    let mut site = complete(&objects.concat());
    let summary = site.pending().remove(0).summary;
    assert!(summary.contains("Only 2 GPUs are free"), "{summary}");
    let summary = site.plan(r#"{"add": [{"count": 1, "like": "a"}]}"#).summary;
    assert!(
        summary.contains("local volumes may also start"),
        "{summary}"
    );
}
