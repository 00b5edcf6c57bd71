use super::*;
use crate::testing::*;
use DeviceReason::{Missing, MissingClass, SelectorFails, TooMany, Unmet};

const API: &str = "resource.k8s.io/v1";

/// Node `a` has two A100s and an L4, and node `b` has one L4.
fn objects(devices: Value) -> Vec<Value> {
    let slice = |node: &str, models: &[&str]| {
        let mut devices = Vec::new();
        for (number, model) in models.iter().enumerate() {
            let attributes = json!({"model": {"string": model}});
            devices.push(json!({"name": format!("gpu-{number}"), "attributes": attributes}));
        }
        object(API, "ResourceSlice", node)
            .with(
                "spec",
                json!({"driver": "gpu.example.com", "nodeName": node}),
            )
            .with(
                "spec.pool",
                json!({"name": node, "generation": 1, "resourceSliceCount": 1}),
            )
            .with("spec.devices", devices)
    };
    vec![
        node("a"),
        node("b"),
        slice("a", &["a100", "a100", "l4"]),
        slice("b", &["l4"]),
        object(API, "DeviceClass", "gpu"),
        namespaced(API, "ResourceClaimTemplate", "gpus").with("spec.spec.devices", devices),
    ]
}

fn count(count: i64) -> Value {
    json!({"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": count}})
}

fn pod_with_template(name: &str) -> Value {
    let claim = json!({"name": "gpus", "resourceClaimTemplateName": name});
    pod("new").with("spec.resourceClaims", json!([claim]))
}

fn on_each_node(reasons: [Option<DeviceReason>; 2]) -> [Vec<Rejection<'static>>; 2] {
    reasons.map(|reason| Vec::from_iter(reason.map(|reason| Rejection::Device(reason.of(0)))))
}

#[test]
fn rejects_a_node_without_matching_devices() {
    let selecting = |test: &str| {
        let expression = format!("device.attributes['gpu.example.com'].{test}");
        count(1).with(
            "exactly.selectors",
            json!([{"cel": {"expression": expression}}]),
        )
    };
    let cases = [
        (count(1), [None, None]),
        (count(3), [None, Some(Unmet)]),
        (count(4), [Some(Unmet); 2]),
        (count(33), [Some(TooMany); 2]),
        (
            count(1).with("exactly.deviceClassName", "tpu"),
            [Some(MissingClass); 2],
        ),
        (selecting("model == 'a100'"), [None, Some(Unmet)]),
        (selecting("colour == 'red'"), [Some(SelectorFails); 2]),
    ];
    for (request, expected) in cases {
        let objects = objects(json!({"requests": [request]}));
        assert_rejections(
            &request.to_string(),
            &objects,
            &pod_with_template("gpus"),
            &on_each_node(expected),
        );
    }
}

#[test]
fn applies_match_attribute() {
    for (gpus, expected) in [(2, [None, Some(Unmet)]), (3, [Some(Unmet); 2])] {
        let constraint = json!({"matchAttribute": "gpu.example.com/model"});
        let objects = objects(json!({"requests": [count(gpus)], "constraints": [constraint]}));
        assert_rejections(
            &gpus.to_string(),
            &objects,
            &pod_with_template("gpus"),
            &on_each_node(expected),
        );
    }
}

#[test]
fn rejects_every_node_if_the_template_is_missing() {
    let objects = objects(json!({"requests": [count(1)]}));
    assert_rejections(
        "typo",
        &objects,
        &pod_with_template("typo"),
        &on_each_node([Some(Missing); 2]),
    );
}
