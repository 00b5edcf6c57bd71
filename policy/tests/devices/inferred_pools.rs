//! The pool that is inferred for a DRA driver's GPUs.

use super::*;

const POOL: &str = "gpus/gpu.example.com";

/// Node `a` has three idle A100s, and node `b` has two idle T4s.
fn inferred(more: &[Value]) -> Site {
    let mut all = vec![object("DeviceClass", DRIVER, json!({}))];
    all.extend_from_slice(more);
    site("", &objects(&all))
}

fn rule(selector: Value) -> Value {
    let taint = json!({"key": "ecc", "value": "high", "effect": "NoSchedule"});
    object(
        "DeviceTaintRule",
        "r",
        json!({"deviceSelector": selector, "taint": taint}),
    )
}

#[test]
fn task_sizes_agree_with_the_verdicts_for_claims_of_those_sizes() {
    let one_tainted = rule(json!({"pool": "b", "device": "gpu-0"}));
    let two_tainted =
        rule(json!({"selectors": selectors("device.attributes['gpu.example.com'].numa == 1")}));
    for (more, largest, tasks) in [
        (vec![], 3, [5, 2, 0]),
        (vec![one_tainted], 3, [4, 1, 0]),
        (vec![two_tainted], 2, [3, 1, 0]),
    ] {
        let detail = value(&inferred(&more).explain_pool(POOL, None, None));
        assert_eq!(detail["pool"]["largest"]["inOnePod"], largest);
        for (at, slots) in [1, 2, 4].into_iter().enumerate() {
            assert_eq!(
                detail["startable"][at],
                json!({"slots": slots, "tasks": tasks[at]})
            );
            let mut objects = more.clone();
            objects.push(template(asking(json!({"count": slots}))));
            assert_eq!(judge(&objects).capacity.unwrap_or(0), tasks[at]);
        }
    }
}

#[test]
fn a_rule_that_selects_by_class_strands_the_devices_and_its_taint_is_named() {
    let mut site = inferred(&[rule(json!({"deviceClassName": "gpu"}))]);
    assert_eq!(
        slots(&mut site),
        json!({"total": 6, "used": 1, "free": 0, "stranded": 5, "offline": 0})
    );
    let cause = "the idle devices have the device taint `ecc=high:NoSchedule`";
    assert_eq!(
        value(&site.explain_node("a", None))["pools"][0]["cause"],
        cause
    );
    assert!(value(&site.waste()).to_string().contains(cause));
}

#[test]
fn a_rule_that_cannot_be_evaluated_leaves_the_pool_without_a_count() {
    let unknown = selectors("device.driver.unheardOf()");
    let mut pools = inferred(&[rule(json!({"selectors": unknown}))]).pools();
    assert_eq!(pools.clusters[0].slots.free, 0);
    let pool = pools.pools.remove(0);
    assert_eq!(pool.slots, None);
    assert!(pool.reason.unwrap().contains("DeviceTaintRule"));
    let elsewhere = rule(json!({"driver": "other.example.com", "selectors": unknown}));
    assert_eq!(slots(&mut inferred(&[elsewhere]))["free"], 5);
}
