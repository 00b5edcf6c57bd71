//! Argo's Workflow, WorkflowTemplate and CronWorkflow.

use super::*;

fn task(name: &str, gpus: i64) -> Value {
    json!({"name": name, "container": {"image": "x", "args": ["{{pod.name}}"], "resources": {"limits": {"nvidia.com/gpu": gpus}}}})
}

fn argo(kind: &str, spec: Value) -> Value {
    object("argoproj.io/v1alpha1", kind, spec)
}

fn workflow(templates: Value) -> Value {
    argo(
        "Workflow",
        json!({"entrypoint": "main", "templates": templates}),
    )
}

fn step(template: &str) -> Value {
    json!({"name": template, "template": template})
}

#[test]
fn each_kind_is_judged_by_its_entrypoint() {
    for (gpus, verdict) in [(8, Verdict::Fits), (9, Verdict::Never)] {
        let spec = json!({"entrypoint": "main", "newField": 1, "templates": [task("main", gpus), task("unused", 99)]});
        for document in [
            argo("Workflow", spec.clone()),
            argo("WorkflowTemplate", spec.clone()),
            argo(
                "CronWorkflow",
                json!({"schedules": ["0 * * * *"], "workflowSpec": spec}),
            ),
        ] {
            let report = alone(&document);
            assert_eq!(report.verdict, verdict, "{}", report.summary);
        }
    }
}

#[test]
fn steps_that_only_fit_one_after_another_are_not_never() {
    let main = json!({"name": "main", "steps": [[step("b"), step("c")], [step("b")]]});
    let report = judged(
        &racks(&["a"]),
        &[workflow(json!([main, task("b", 8), task("c", 7)]))],
    );
    assert_eq!(report.verdict, Verdict::Fits);
    assert_eq!(sets(&report), [("b", 1), ("c", 1), ("b", 1)]);
    assert!(
        report.summary.contains("side by side"),
        "{}",
        report.summary
    );
}

#[test]
fn items_run_at_once_up_to_the_parallelism() {
    for (key, items, parallelism, pods, verdict) in [
        ("withItems", json!([1, 2, 3]), 0, 3, Verdict::Fits),
        ("withParam", json!("[1, 2]"), 0, 2, Verdict::Fits),
        (
            "withParam",
            json!("{{steps.a.outputs.result}}"),
            0,
            1,
            Verdict::Fits,
        ),
        ("withSequence", json!({"count": "5"}), 0, 5, Verdict::Waits),
        (
            "withSequence",
            json!({"start": 1, "end": 1000000}),
            4,
            4,
            Verdict::Fits,
        ),
    ] {
        let mut each = step("b");
        each[key] = items;
        let main = json!({"name": "main", "parallelism": parallelism, "steps": [[each]]});
        let report = alone(&workflow(json!([main, task("b", 8)])));
        assert_eq!(
            (sets(&report), report.verdict),
            (vec![("b", pods)], verdict),
            "{key}"
        );
    }
}

#[test]
fn a_dag_runs_in_the_order_of_its_dependencies_and_skips_false_conditions() {
    let tasks = json!([
        {"name": "c", "template": "c", "depends": "b"},
        {"name": "huge", "template": "huge", "when": "cpu == gpu"},
        step("b"),
    ]);
    let main = json!({"name": "main", "dag": {"tasks": tasks}});
    let report = alone(&workflow(json!([
        main,
        task("b", 1),
        task("c", 2),
        task("huge", 9)
    ])));
    assert_eq!(
        (sets(&report), report.verdict),
        (vec![("b", 1), ("c", 1)], Verdict::Fits)
    );
}

#[test]
fn a_patch_gets_its_parameters_and_an_unknown_value_is_an_assumption() {
    for (value, verdict) in [
        ("8", Verdict::Fits),
        ("{{workflow.parameters.many}}", Verdict::Never),
        ("{{steps.count.outputs.result}}", Verdict::Valid),
        ("{{=1 + 1}}", Verdict::Valid),
        ("{{inputs.parameters.gpus}}", Verdict::Valid),
    ] {
        let mut train = task("train", 1);
        train["inputs"] = json!({"parameters": [{"name": "gpus", "value": "1"}]});
        train["podSpecPatch"] = r#"{"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "{{inputs.parameters.gpus}}"}}}]}"#.into();
        let mut call = step("train");
        call["arguments"] = json!({"parameters": [{"name": "gpus", "value": value}]});
        let mut document = workflow(json!([{"name": "main", "steps": [[call]]}, train]));
        document["spec"]["arguments"] = json!({"parameters": [{"name": "many", "value": 9}]});
        assert_eq!(alone(&document).verdict, verdict, "{value}");
    }
}

#[test]
fn the_nearest_node_selector_replaces_the_others() {
    let mut own = task("own", 1);
    own["nodeSelector"] = json!({"rack": "b"});
    let inner = json!({"name": "inner", "nodeSelector": {"rack": "a"}, "steps": [[step("own")], [step("plain")]]});
    let main = json!({"name": "main", "steps": [[step("inner")], [step("plain")]]});
    let mut document = workflow(json!([main, inner, own, task("plain", 1)]));
    document["spec"]["nodeSelector"] = json!({"zone": "z"});
    let report = alone(&document);
    let selectors: Value = (0..3)
        .map(|set| pod_spec(&report, set)["nodeSelector"].clone())
        .collect();
    assert_eq!(
        selectors,
        json!([{"rack": "b"}, {"rack": "a"}, {"zone": "z"}])
    );
}

#[test]
fn the_containers_of_a_container_set_share_one_node() {
    let container = |name| template(name, 5)["spec"]["containers"][0].clone();
    let main =
        json!({"name": "main", "containerSet": {"containers": [container("a"), container("b")]}});
    assert_eq!(alone(&workflow(json!([main]))).verdict, Verdict::Never);
}

#[test]
fn a_referenced_template_is_read_from_the_file_or_assumed() {
    let call = json!({"name": "b", "templateRef": {"name": "a", "template": "b"}});
    let caller = workflow(json!([{"name": "main", "steps": [[call]]}]));
    let library = argo("WorkflowTemplate", json!({"templates": [task("b", 9)]}));
    assert_eq!(alone(&caller).verdict, Verdict::Valid);
    assert_eq!(
        judged(&racks(&["a"]), &[library, caller]).verdict,
        Verdict::Never
    );
}

#[test]
fn recursion_ends_and_a_missing_template_is_invalid() {
    let main = json!({"name": "main", "steps": [[step("b")], [step("main")]]});
    assert_eq!(
        alone(&workflow(json!([main, task("b", 1)]))).verdict,
        Verdict::Fits
    );
    assert_eq!(alone(&workflow(json!([main]))).verdict, Verdict::Invalid);
}

#[test]
fn a_parameter_is_judged_in_a_selector_but_not_as_a_quantity() {
    let judge = |main: Value| {
        let mut document = workflow(json!([main]));
        document["spec"]["arguments"] = json!({"parameters": [{"name": "n", "value": "1"}]});
        alone(&document).verdict
    };
    let mut main = task("main", 1);
    main["nodeSelector"] = json!({"rack": "{{workflow.parameters.n}}"});
    assert_eq!(judge(main), Verdict::Never);
    for (cpu, verdict) in [
        ("1", Verdict::Fits),
        ("{{workflow.parameters.n}}", Verdict::Valid),
    ] {
        let mut main = task("main", 1);
        main["container"]["resources"]["limits"]["cpu"] = cpu.into();
        assert_eq!(judge(main), verdict);
    }
}
