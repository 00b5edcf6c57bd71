//! Device claims, and the pools that count their devices.

mod drains;
mod extended_resources;
mod inferred_pools;
mod recorded;
mod taints_and_partitions;

use crate::common::*;
use serde_json::{Value, json};
use slotwise_policy::{Report, Site, Verdict};

const DRIVER: &str = "gpu.example.com";

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name, "namespace": "team"}, "spec": spec})
}

fn selectors(expression: &str) -> Value {
    json!([{"cel": {"expression": expression}}])
}

/// Two GPUs to a NUMA node.
fn slice(node: &str, model: &str, count: usize) -> Value {
    let device = |at: usize| {
        json!({"name": format!("gpu-{at}"), "capacity": {"memory": {"value": "40Gi"}}, "attributes": {
            "model": {"string": model}, "numa": {"int": at / 2}, "uuid": {"string": format!("{node}-{at}")},
            "driverVersion": {"version": "1.10.0"}}})
    };
    let devices: Vec<Value> = (0..count).map(device).collect();
    let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
    object(
        "ResourceSlice",
        node,
        json!({"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}),
    )
}

fn request(mut choice: Value) -> Value {
    choice["deviceClassName"] = json!("gpu");
    json!({"name": "gpu", "exactly": choice})
}

fn asking(choice: Value) -> Value {
    json!({"requests": [request(choice)]})
}

fn template(devices: Value) -> Value {
    object(
        "ResourceClaimTemplate",
        "wanted",
        json!({"spec": {"devices": devices}}),
    )
}

/// A running pod, and its claim on one GPU.
fn holder(name: &str, node: &str, gpu: usize) -> [Value; 2] {
    let mut user = pod(name, node, json!({}));
    user["spec"]["resourceClaims"] =
        json!([{"name": "gpu", "resourceClaimTemplateName": "wanted"}]);
    user["status"] = json!({"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": name}]});
    let mut claim = object("ResourceClaim", name, json!({"devices": asking(json!({}))}));
    claim["status"] = json!({"reservedFor": [{"resource": "pods", "name": name}], "allocation": {
        "devices": {"results": [{"driver": DRIVER, "pool": node, "device": format!("gpu-{gpu}")}]},
        "nodeSelector": {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}}});
    [user, claim]
}

/// `a` has four A100s, of which `first` holds one. `b` has two T4s. `more` replaces objects of its names.
fn objects(more: &[Value]) -> Vec<Value> {
    let class = json!({"selectors": selectors("device.driver == 'gpu.example.com'")});
    let mut all = vec![
        node("a", 0, json!({"nvidia.com/gpu.present": "true"})),
        node("b", 0, json!({})),
        object("DeviceClass", "gpu", class),
        slice("a", "A100", 4),
        slice("b", "T4", 2),
        template(asking(json!({}))),
    ];
    all.extend(holder("first", "a", 0));
    let name = |object: &Value| (object["kind"].clone(), object["metadata"]["name"].clone());
    all.retain(|old| !more.iter().any(|new| name(new) == name(old)));
    all.extend_from_slice(more);
    all
}

fn replicas(count: i64, key: &str, name: &str) -> String {
    let spec = json!({"containers": [{"name": "main", "image": "app"}], "resourceClaims": [{"name": "gpu", key: name}]});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "train", "namespace": "team"}, "spec": {
        "replicas": count, "selector": {"matchLabels": {"app": "train"}},
        "template": {"metadata": {"labels": {"app": "train"}}, "spec": spec}}})
    .to_string()
}

fn judge(more: &[Value]) -> Report {
    check(
        &mut site("", &objects(more)),
        &replicas(1, "resourceClaimTemplateName", "wanted"),
    )
}

fn judge_named(count: i64, name: &str, more: &[Value]) -> Report {
    check(
        &mut site("", &objects(more)),
        &replicas(count, "resourceClaimName", name),
    )
}

fn selecting(expression: &str) -> Report {
    judge(&[template(asking(
        json!({"selectors": selectors(expression)}),
    ))])
}

fn assumed(report: &Report) -> Vec<&str> {
    report
        .assumes
        .iter()
        .map(|each| each.code.as_str())
        .collect()
}

#[test]
fn a_count_fits_waits_or_never_runs() {
    let of = |count: i64| judge(&[template(asking(json!({"count": count})))]);
    assert_eq!((of(1).verdict, of(1).capacity), (Verdict::Fits, Some(5)));
    assert_eq!(assumed(&of(1)), [] as [&str; 0]);
    assert_eq!(of(3).nodes, ["a"]);
    assert_eq!(
        (of(4).verdict, of(4).blockers[0].name.as_str()),
        (Verdict::Waits, "first")
    );
    assert_eq!(
        of(5).summary,
        "Deployment `train` cannot start: no node that the pod can use can satisfy its device claim: ResourceClaimTemplate `wanted` requests 5 devices of DeviceClass `gpu`."
    );
}

#[test]
fn claimed_gpus_count_whether_held_or_asked_for() {
    let mut waiting = pod("waiting", "", json!({}));
    waiting["spec"]["resourceClaims"] =
        json!([{"name": "gpu", "resourceClaimTemplateName": "wanted"}]);
    for model in ["A100", "H100"] {
        let which = selectors(&format!("device.attributes['{DRIVER}'].model == '{model}'"));
        let wanted = template(asking(json!({"count": 4, "selectors": which})));
        let mut site = site("", &objects(&[wanted, waiting.clone()]));
        let team = &site.teams(None, None)[0];
        assert_eq!((team.gpus, team.pending, team.pending_pods), (1, 4, 1));
        assert_eq!(site.pending()[0].gpus, 4);
        assert_eq!(site.plan(r#"{"drain": ["a"]}"#).displaced[0].gpus, 1);
    }
}

#[test]
fn a_daemon_never_gives_its_device_back() {
    let [mut daemon, _] = holder("first", "a", 0);
    daemon["metadata"]["ownerReferences"] = json!([{"kind": "DaemonSet"}]);
    assert_eq!(
        judge(&[daemon, template(asking(json!({"count": 4})))]).verdict,
        Verdict::Never
    );
}

#[test]
fn all_takes_a_whole_node_unless_it_is_an_admin() {
    assert_eq!(
        judge(&[template(asking(json!({"allocationMode": "All"})))]).nodes,
        ["b"]
    );
    let admin = judge(&[template(asking(
        json!({"allocationMode": "All", "adminAccess": true}),
    ))]);
    assert_eq!(admin.nodes, ["a", "b"]);
    assert_eq!(assumed(&admin), ["device-admin-access"]);
}

#[test]
fn requests_compete_and_fall_back() {
    let zero = selectors("device.attributes['gpu.example.com'].numa == 0");
    // On `a`, the first request must leave GPU 1 to the second.
    let competing =
        json!({"requests": [request(json!({"count": 2})), request(json!({"selectors": zero}))]});
    assert_eq!(judge(&[template(competing)]).nodes, ["a"]);

    let tied = |count: i64| json!({"requests": [request(json!({"count": count}))], "constraints": [{"matchAttribute": "gpu.example.com/numa"}]});
    assert_eq!(judge(&[template(tied(2))]).capacity, Some(2));
    assert_eq!(judge(&[template(tied(3))]).verdict, Verdict::Never);

    let ways = json!([{"name": "many", "deviceClassName": "gpu", "count": 3}, {"name": "few", "deviceClassName": "gpu", "count": 2}]);
    let report = judge(&[template(
        json!({"requests": [{"name": "gpu", "firstAvailable": ways}]}),
    )]);
    assert_eq!((report.nodes.len(), report.capacity), (2, Some(2)));
}

#[test]
fn a_search_past_its_limit_is_an_assumption() {
    let first =
        json!({"selectors": selectors("device.attributes['gpu.example.com'].uuid == 'b-31'")});
    let requests = [json!({"count": 12}), first.clone(), first].map(request);
    let report = judge(&[
        slice("b", "T4", 32),
        template(json!({"requests": requests})),
    ]);
    assert_eq!(
        (report.verdict, assumed(&report)),
        (Verdict::Valid, vec!["device-search"])
    );
}

#[test]
fn selectors_have_what_kubernetes_adds() {
    for (expression, nodes) in [
        ("OWN.model == 'T4'", vec!["b"]),
        (
            "OWN['model'] in ['A100', 'H100'] && OWN.numa > 0",
            vec!["a"],
        ),
        (
            "cel.bind(own, OWN, own.model.lowerAscii().matches('^.*a100.*$'))",
            vec!["a"],
        ),
        ("OWN.model.matches('^A10$|^T')", vec!["b"]),
        (
            "OWN.exists(name, name == 'uuid') && size(OWN) == 4",
            vec!["a", "b"],
        ),
        (
            "!has(device.attributes['other.example.com'].model) && 'numa' in OWN",
            vec!["a", "b"],
        ),
        (
            "OWN.?colour.orValue('red') == 'red' && OWN.?model.orValue('') != 'T4'",
            vec!["a"],
        ),
        (
            "OWN.driverVersion.isGreaterThan(semver('1.9.0'))",
            vec!["a", "b"],
        ),
        (
            "OWN.driverVersion.compareTo(semver('1.10.0-rc.1')) <= 0",
            vec![],
        ),
        (
            "device.capacity[device.driver].memory == quantity('40960Mi')",
            vec!["a", "b"],
        ),
        (
            "device.capacity[device.driver].memory.isLessThan(quantity('40G'))",
            vec![],
        ),
        (
            "OWN.colour == 'red' || OWN.uuid.split('-')[1] != ''",
            vec!["a", "b"],
        ),
    ] {
        let report = selecting(&expression.replace("OWN", "device.attributes['gpu.example.com']"));
        assert_eq!(
            report.nodes.to_vec(),
            nodes,
            "{expression}: {}",
            report.summary
        );
        assert_eq!(assumed(&report), [] as [&str; 0], "{expression}");
    }
}

#[test]
fn a_selector_that_fails_on_one_node_stops_the_pod_everywhere() {
    let report = selecting(
        "device.attributes[device.driver].model == 'T4' || device.attributes[device.driver].colour == 'red'",
    );
    assert_eq!((report.verdict, report.nodes.len()), (Verdict::Never, 0));
    assert!(
        report.summary.contains("fails on a device"),
        "{}",
        report.summary
    );
}

#[test]
fn a_selector_beyond_us_is_never_guessed() {
    let doubling = (0..20).fold("size(x) > 0".to_owned(), |body, _| {
        format!("cel.bind(x, x + x + x + x, {body})")
    });
    let loops = (0..9).fold("true".to_owned(), |body, _| {
        format!("[1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, {body})")
    });
    for expression in [
        "device.driver ==".to_owned(),
        "quantity('1.5Gi').isInteger()".to_owned(),
        "device.driver.matches('[[a]]')".to_owned(),
        "url(device.driver).getHost() == ''".to_owned(),
        "device.attributes[device.driver].driverVersion == '1.10.0'".to_owned(),
        format!("cel.bind(x, 'text', {doubling})"),
        loops,
        "(".repeat(590),
        format!("1{} > 0", " + 1".repeat(590)),
        format!("device{}", ".a".repeat(5000)),
        format!("{}true", "true ? true : ".repeat(590)),
    ] {
        let report = selecting(&expression);
        assert_eq!(
            (report.verdict, assumed(&report)),
            (Verdict::Valid, vec!["device-selector"]),
            "{expression}"
        );
    }
    assert_eq!(
        selecting(&format!("1{} > 0", " + 1".repeat(22))).verdict,
        Verdict::Fits
    );
}

#[test]
fn no_selector_breaks_the_check() {
    let tokens: Vec<&str> = "device . .? attributes driver [ [? ] ( ) { } , : ? ! - + / % * == < && || in 'é' \"\\u12\" '\\777' r' b'x' ''' \\ ` 0 1u 0x 1e999 \
        9223372036854775807 true null x has( cel.bind(x, .all(x, .map(x, .substring( quantity( size( é //"
        .split_whitespace()
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut site = site("", &objects(&[]));
    let manifest = replicas(1, "resourceClaimTemplateName", "wanted");
    for _ in 0..1500 {
        let expression: String = (0..random.usize(1..8))
            .map(|_| tokens[random.usize(..tokens.len())])
            .collect();
        let event = json!({"type": "MODIFIED", "object": template(asking(json!({"selectors": selectors(&expression)})))});
        site.apply_event(event.to_string().as_bytes(), None);
        assert_ne!(
            check(&mut site, &manifest).verdict,
            Verdict::Invalid,
            "{expression}"
        );
    }
}

#[test]
fn a_named_claim_holds_its_pods_to_one_node() {
    assert_eq!(judge_named(3, "first", &[]).nodes, ["a"]);
    let shared = [object(
        "ResourceClaim",
        "shared",
        json!({"devices": asking(json!({}))}),
    )];
    assert_eq!(judge_named(100, "shared", &shared).verdict, Verdict::Fits);
    assert_eq!(judge_named(200, "shared", &shared).verdict, Verdict::Never);
    assert_eq!(judge_named(1, "absent", &[]).verdict, Verdict::Never);

    let [_, mut deleted] = holder("first", "a", 0);
    deleted["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    assert!(
        judge_named(1, "first", &[deleted])
            .summary
            .contains("being deleted")
    );
}

#[test]
fn only_the_newest_generation_counts() {
    let mut newer = slice("b", "T4", 1);
    newer["metadata"]["name"] = json!("b-newer");
    newer["spec"]["pool"] = json!({"name": "b", "generation": 2, "resourceSliceCount": 2});
    assert_eq!(judge(&[newer.clone()]).capacity, Some(4));
    let all = judge(&[newer, template(asking(json!({"allocationMode": "All"})))]);
    assert_eq!((all.verdict, all.nodes.len()), (Verdict::Waits, 0));
}

#[test]
fn what_is_not_loaded_or_not_modelled_is_assumed() {
    for kind in [
        "DeviceClass",
        "ResourceSlice",
        "ResourceClaim",
        "ResourceClaimTemplate",
    ] {
        let mut rest = objects(&[]);
        rest.retain(|object| object["kind"] != kind);
        let report = check(
            &mut site("", &rest),
            &replicas(1, "resourceClaimTemplateName", "wanted"),
        );
        assert_eq!(
            (report.verdict, assumed(&report)),
            (Verdict::Fits, vec!["not-loaded"]),
            "{kind}"
        );
    }
    // An older snapshot kept only the number of taints.
    let mut tainted = slice("b", "T4", 2);
    tainted["spec"]["devices"][0]["taints"] = json!([{}]);
    assert_eq!(assumed(&judge(&[tainted])), ["device-feature"]);
}

#[test]
fn an_old_or_malformed_object_is_named_and_left_out() {
    let mut old = slice("b", "T4", 1);
    old["spec"]["devices"] = json!([{"name": "gpu-0", "basic": {"attributes": {}}}]);
    let mut site = Site::default();
    let diagnostics = site.load_cluster(&list(&objects(&[old])), None);
    let message = &find(&diagnostics, "bad-object").message;
    assert!(
        message.contains("`b`") && message.contains("v1beta1"),
        "{message}"
    );
    assert_eq!(
        check(
            &mut site,
            &replicas(1, "resourceClaimTemplateName", "wanted")
        )
        .nodes,
        ["a"]
    );
}

#[test]
fn a_quota_is_charged_for_devices() {
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus", "namespace": "team"},
        "spec": {"hard": {"gpu.deviceclass.resource.k8s.io/devices": "2"}}});
    let report = judge(&[quota, template(asking(json!({"count": 2})))]);
    assert_eq!(value(&report.waits_for), json!(["quota"]));
}

fn claiming_pool() -> String {
    let claims =
        json!({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "wanted"}]});
    json!({"singleuser": {"cpu": {"guarantee": 12}, "storage": {"type": "none"}, "extraPodConfig": claims},
           "hub": {"config": {"KubeSpawner": {"namespace": "team"}}}})
    .to_string()
}

fn slots(site: &mut Site) -> Value {
    value(&site.pools().pools[0].slots)
}

#[test]
fn a_pool_counts_claimed_devices_and_follows_them() {
    let mut cordoned = node("b", 0, json!({}));
    cordoned["spec"]["unschedulable"] = json!(true);
    let mut site = site(&claiming_pool(), &objects(&[cordoned]));
    assert_eq!(
        slots(&mut site),
        json!({"total": 6, "used": 1, "free": 2, "stranded": 1, "offline": 2})
    );
    assert_eq!(site.pools().clusters[0].gpus, 6);
    assert_eq!(value(&site.waste()), json!([]));
    let name = site.pools().pools[0].name.clone();
    let detail = value(&site.explain_pool(&name, None, None));
    assert_eq!(
        detail["stranded"],
        json!([{"name": "not enough `cpu`", "slots": 1.0}])
    );
    assert_eq!(
        (&detail["holders"][0]["pod"], &detail["nodes"][0]["model"]),
        (&json!("first"), &json!("A100"))
    );

    for object in [holder("second", "a", 1), holder("third", "a", 2)].concat() {
        site.apply_event(
            json!({"type": "ADDED", "object": object})
                .to_string()
                .as_bytes(),
            None,
        );
        site.pools();
    }
    assert_eq!(
        slots(&mut site),
        json!({"total": 6, "used": 3, "free": 1, "stranded": 0, "offline": 2})
    );
}

fn plugin_pod(gpus: i64) -> String {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "train", "namespace": "team"},
           "spec": {"containers": [{"name": "main", "image": "app", "resources": {"limits": {"nvidia.com/gpu": gpus}}}]}})
    .to_string()
}

#[test]
fn gpus_that_are_offered_both_ways_count_once() {
    let both = [
        node("a", 4, json!({})),
        pod("old", "a", json!({"nvidia.com/gpu": 1})),
    ];
    let mut plugin = site(
        "resource_manager: {type: kubernetes, max_slots_per_pod: 4}",
        &objects(&both),
    );
    assert_eq!(
        slots(&mut plugin),
        json!({"total": 4, "used": 2, "free": 2, "stranded": 0, "offline": 0})
    );
    assert_eq!(plugin.pools().clusters[0].gpus, 6);
    let rows = plugin.explain_node("a", None).unwrap().resources;
    let gpus = rows.iter().filter(|row| row.name.contains("gpu"));
    assert_eq!(
        Vec::from_iter(gpus.map(|row| (row.allocatable, row.requested))),
        [(4.0, 2.0)]
    );
    assert_eq!(
        assumed(&check(&mut plugin, &plugin_pod(3))),
        ["gpus-offered-twice"]
    );

    assert_eq!(
        slots(&mut site(&claiming_pool(), &objects(&both)))["used"],
        2
    );
    assert_eq!(assumed(&judge(&both)), ["gpus-offered-twice"]);
}

#[test]
fn a_pod_that_asks_for_the_resource_is_told_of_claims() {
    let report = check(&mut site("", &objects(&[])), &plugin_pod(1));
    let message = &find(&report.diagnostics, "request-too-large").message;
    assert!(
        message.contains("2 nodes offer GPUs only to a ResourceClaim"),
        "{message}"
    );
    assert_eq!(
        value(find(&report.diagnostics, "request-too-large"))["help"],
        "Request the GPUs through a ResourceClaimTemplate, under `resourceClaims`."
    );
}

#[test]
fn a_pod_that_names_its_node_gets_no_devices() {
    let mut manifest: Value =
        serde_json::from_str(&replicas(1, "resourceClaimTemplateName", "wanted")).unwrap();
    manifest["spec"]["template"]["spec"]["nodeName"] = json!("b");
    let report = check(&mut site("", &objects(&[])), &manifest.to_string());
    assert_eq!(report.verdict, Verdict::Never);
    assert!(
        report.summary.contains("skips the scheduler"),
        "{}",
        report.summary
    );
}

#[test]
fn devices_that_every_node_reaches_are_not_counted_twice_in_silence() {
    let mut fabric = slice("b", "T4", 2);
    fabric["spec"]["nodeName"] = Value::Null;
    fabric["spec"]["allNodes"] = json!(true);
    let mut site = site("", &objects(&[fabric]));
    let mut of = |count| {
        check(
            &mut site,
            &replicas(count, "resourceClaimTemplateName", "wanted"),
        )
    };
    assert_eq!((of(1).nodes.len(), of(1).assumes.len()), (2, 0));
    assert_eq!(assumed(&of(7)), ["device-count"]);
}

#[test]
fn a_snapshot_keeps_the_devices_and_drops_opaque_config() {
    let mut devices = asking(json!({"count": 4}));
    devices["config"] = json!([{"opaque": {"driver": DRIVER, "parameters": {"token": "private"}}}]);
    let mut before = site("", &objects(&[template(devices)]));
    let snapshot: String = before.snapshot("2026-01-01T00:00:00Z").collect();
    assert!(!snapshot.contains("private"));
    let mut after = Site::default();
    after.load_cluster(snapshot.as_bytes(), None);
    let manifest = replicas(1, "resourceClaimTemplateName", "wanted");
    assert_eq!(
        value(&check(&mut after, &manifest)),
        value(&check(&mut before, &manifest))
    );
}
