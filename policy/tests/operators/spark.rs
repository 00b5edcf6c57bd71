//! SparkApplication and ScheduledSparkApplication.

use super::*;

fn spark(spec: Value) -> Value {
    object("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)
}

#[test]
fn an_executor_requests_its_heap_and_its_overhead() {
    for (spec, memory) in [
        (json!({"type": "Scala"}), "1408Mi"),
        (
            json!({"type": "Scala", "executor": {"memory": "10g"}}),
            "11264Mi",
        ),
        (
            json!({"type": "Python", "executor": {"memory": "10g"}}),
            "14336Mi",
        ),
        (
            json!({"executor": {"memory": "10g", "memoryOverhead": "100"}}),
            "10340Mi",
        ),
        (
            json!({"memoryOverheadFactor": "0.5", "sparkConf": {"spark.executor.memory": "1001m"}}),
            "1501Mi",
        ),
        (
            json!({"type": "Python", "sparkConf": {"spark.executor.pyspark.memory": "1g"}}),
            "2457Mi",
        ),
    ] {
        let report = alone(&spark(spec));
        assert_eq!(
            pod_spec(&report, 1)["containers"][0]["resources"]["requests"]["memory"],
            memory
        );
    }
}

#[test]
fn gpus_come_from_the_field_or_from_the_settings() {
    for (gpus, verdict) in [(8, Verdict::Fits), (9, Verdict::Never)] {
        let field = json!({"executor": {"instances": 4, "gpu": {"name": "nvidia.com/gpu", "quantity": gpus}}});
        let settings = json!({"sparkConf": {"spark.executor.resource.gpu.amount": gpus.to_string(), "spark.executor.resource.gpu.vendor": "nvidia.com"}});
        let scheduled = json!({"schedule": "@daily", "template": field});
        for document in [
            spark(field),
            spark(settings),
            object(
                "sparkoperator.k8s.io/v1beta2",
                "ScheduledSparkApplication",
                scheduled,
            ),
        ] {
            let report = alone(&document);
            assert_eq!(report.verdict, verdict, "{}", report.summary);
        }
    }
}

#[test]
fn dynamic_allocation_starts_the_largest_count_and_extra_executors_only_wait() {
    let report = alone(&spark(json!({
        "dynamicAllocation": {"enabled": true, "initialExecutors": 2, "minExecutors": 5, "maxExecutors": 50},
        "executor": {"instances": 3, "gpu": {"name": "nvidia.com/gpu", "quantity": 8}},
    })));
    assert_eq!(sets(&report), [("driver", 1), ("executor", 5)]);
    assert_eq!(report.verdict, Verdict::Waits);
}

#[test]
fn only_what_the_operator_refuses_is_invalid() {
    for (spec, verdict) in [
        (
            json!({"nodeSelector": {"rack": "a"}, "driver": {"nodeSelector": {"rack": "a"}}}),
            Verdict::Invalid,
        ),
        (
            json!({"newField": 1, "driver": {"runtimeClassName": "x"}}),
            Verdict::Fits,
        ),
        (json!({"driver": {"memory": "4Gi"}}), Verdict::Valid),
    ] {
        let report = alone(&spark(spec));
        assert_eq!(report.verdict, verdict, "{}", report.summary);
    }
}
