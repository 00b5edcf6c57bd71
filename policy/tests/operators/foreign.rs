//! Kinds that have no adapter, but have a pod template.

use super::*;

fn server(replicas: i64, pod: Value) -> Value {
    object(
        "example.com/v1",
        "Server",
        json!({"replicas": replicas, "template": pod}),
    )
}

#[test]
fn a_template_with_room_is_valid_and_says_so() {
    let report = alone(&server(4, template("c", 8)));
    assert_eq!(report.verdict, Verdict::Valid);
    for part in ["has room now for 4 pods", "exactly as they are written"] {
        assert!(report.summary.contains(part), "{}", report.summary);
    }
}

#[test]
fn too_many_replicas_are_never_under_a_stated_assumption() {
    let report = alone(&server(5, template("c", 8)));
    assert_eq!(report.verdict, Verdict::Never);
    assert!(
        report.summary.contains("all 5 `replicas`"),
        "{}",
        report.summary
    );
}

#[test]
fn a_template_waits_behind_the_known_workloads() {
    let report = judged(
        &racks(&["a", "a"]),
        &[server(1, template("c", 8)), pytorch(1)],
    );
    assert_eq!(report.verdict, Verdict::Waits, "{}", report.summary);
}

#[test]
fn a_field_that_the_operator_may_add_is_not_invalid() {
    let mut pod = template("c", 1);
    pod["spec"]["containers"][0]["readinessProbe"] = json!({"httpGet": {"path": "/"}});
    assert_eq!(alone(&server(1, pod)).verdict, Verdict::Valid);
}

#[test]
fn a_variable_that_the_operator_may_fill_in_is_not_invalid() {
    let mut pod = template("c", 1);
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = "$(params.memory)".into();
    assert_eq!(alone(&server(1, pod)).verdict, Verdict::Valid);
}
