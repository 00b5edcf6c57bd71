//! Device taints, shared counters, and attributes of newer types.

use super::*;

fn pool_of_case(name: &str) -> Value {
    let mut site = Site::default();
    site.load_cluster(
        fixture(&format!("cases/{name}/cluster.json")).as_bytes(),
        None,
    );
    slots(&mut site)
}

#[test]
fn a_pool_has_no_free_slot_on_a_tainted_or_divided_gpu() {
    assert_eq!(
        pool_of_case("k8s-dra-device-taint"),
        json!({"total": 2, "used": 0, "free": 0, "stranded": 2, "offline": 0})
    );
    assert_eq!(
        pool_of_case("k8s-dra-partitions"),
        json!({"total": 1, "used": 1, "free": 0, "stranded": 0, "offline": 0})
    );
}

#[test]
fn a_taint_is_named_unless_it_is_tolerated_or_only_informs() {
    let with = |effect: &str, tolerations: Value| {
        let mut tainted = slice("a", "A100", 4);
        tainted["spec"]["devices"][3]["taints"] =
            json!([{"key": "ecc", "value": "high", "effect": effect}]);
        judge(&[
            tainted,
            template(asking(json!({"count": 4, "tolerations": tolerations}))),
        ])
    };
    assert_eq!(with("None", json!([])).verdict, Verdict::Waits);
    assert_eq!(
        with("NoSchedule", json!([{"key": "ecc", "value": "high"}])).verdict,
        Verdict::Waits
    );
    assert_eq!(
        with("NoSchedule", json!([])).summary,
        "Deployment `train` cannot start: the devices for ResourceClaimTemplate `wanted` have the device taint `ecc=high:NoSchedule`."
    );
}

#[test]
fn a_list_attribute_is_an_assumption_only_where_it_is_read() {
    let mut listed = slice("b", "T4", 2);
    listed["spec"]["devices"][0]["attributes"]["numa"] = json!({"ints": [0, 1]});
    let with = |devices: Value| judge(&[listed.clone(), template(devices)]);
    let unread = with(asking(json!({})));
    assert_eq!((unread.capacity, assumed(&unread)), (Some(5), vec![]));
    let reading = selectors("device.attributes['gpu.example.com'].numa == 7");
    assert_eq!(
        assumed(&with(asking(json!({"selectors": reading})))),
        ["device-selector"]
    );
    let matching = json!({"requests": [request(json!({"count": 2}))], "constraints": [{"matchAttribute": "gpu.example.com/numa"}]});
    assert_eq!(assumed(&with(matching)), ["device-feature"]);
}

#[test]
fn a_device_taint_rule_taints_the_devices_that_it_selects() {
    let with = |selector: Value| {
        let rule = json!({"apiVersion": "resource.k8s.io/v1beta2", "kind": "DeviceTaintRule", "metadata": {"name": "r"},
            "spec": {"deviceSelector": selector, "taint": {"key": "ecc", "effect": "NoSchedule"}}});
        judge(&[rule, template(asking(json!({})))])
    };
    let untainted = with(Value::Null).capacity;
    assert!(untainted > Some(0));
    assert_eq!(
        with(json!({"driver": "other.example.com"})).capacity,
        untainted
    );
    assert_eq!(with(json!({})).verdict, Verdict::Never);
    let by_class = with(json!({"deviceClassName": "gpu"}));
    assert_eq!(
        (by_class.verdict, assumed(&by_class)),
        (Verdict::Never, vec![])
    );
    assert_eq!(
        with(json!({"deviceClassName": "absent"})).capacity,
        untainted
    );
    let by_cel = |test: &str| {
        with(json!({"selectors": selectors(&format!("device.attributes['{DRIVER}'].{test}"))}))
    };
    assert_eq!(by_cel("model == 'A100'").nodes, ["b"]);
    let failing = by_cel("colour == 'red'");
    assert_eq!((failing.capacity, assumed(&failing)), (untainted, vec![]));
    assert_eq!(assumed(&by_cel("model.unheardOf()")), ["device-feature"]);
}
