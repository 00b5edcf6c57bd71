//! KubeRay's RayService.
//!
//! Follows KubeRay 1.7.0, `ray-operator/controllers/ray/rayservice_controller.go`.

use super::common::names::check_limited_name;
use super::common::operator::{forbid_field, invalid_value};
use super::common::template::span_if_true;
use super::ray_cluster;
use super::ray_cluster::{API_VERSIONS, CLUSTER_LABEL};
use super::{AdaptContext, Adapter, name_of};
use crate::submission::{Strategy, Update, Workload};
use slotwise_document::conform::missing;
use slotwise_document::{Change, Findings, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::{OldPods, Surge};

pub const ADAPTER: Adapter = Adapter {
    kind: "RayService",
    api_versions: API_VERSIONS,
    section: "RayService",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
RayService
  +CustomResource
  spec RayServiceSpec required
RayServiceSpec versioned
  deploymentUnhealthySecondThreshold int32
  excludeHeadPodFromServeSvc bool
  managedBy RayManager
  rayClusterConfig RayClusterSpec required
  rayClusterDeletionDelaySeconds int32:0..
  serveConfigV2 string
  serveService {any}
  serviceUnhealthySecondThreshold int32
  suspend bool
  upgradeStrategy RayServiceUpgrade
RayServiceUpgrade versioned
  clusterUpgradeOptions {any}
  type (NewCluster,NewClusterWithIncrementalUpgrade,None)
";

fn workload(service: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_limited_name(service, 47, context.findings);
    let spec = service.get("spec");
    check(spec, context.findings);
    let cluster =
        ray_cluster::workload_from_spec(service, spec.get("rayClusterConfig"), context.findings);
    let old = OldPods::Generated {
        label: CLUSTER_LABEL,
        from: name_of(service).to_owned(),
    };
    Workload {
        suspended: span_if_true(spec.get("suspend")),
        update: Some(Update {
            old,
            strategy: strategy(spec),
        }),
        ..cluster
    }
}

/// Follows `ValidateRayServiceSpec` in `ray-operator/controllers/ray/utils/validation.go`.
fn check(spec: &YamlNode, findings: &mut Findings) {
    let (cluster, upgrade) = (spec.get("rayClusterConfig"), spec.get("upgradeStrategy"));
    let head_service = cluster.at("headGroupSpec.headService.metadata");
    forbid_field(
        head_service,
        "name",
        "in a RayService's `headService`",
        findings,
    );
    if upgrade.get("type").text() != "NewClusterWithIncrementalUpgrade" {
        return;
    }
    if !cluster.get("enableInTreeAutoscaling").is_true() {
        findings.add(invalid_value(
            upgrade.get("type").span,
            "An incremental upgrade needs Ray's autoscaler.",
            "Set `enableInTreeAutoscaling` to `true` in `rayClusterConfig`.",
        ));
    }
    if !upgrade.has("clusterUpgradeOptions") {
        findings.add(missing(upgrade, "clusterUpgradeOptions"));
    }
}

/// By default, a whole new Ray cluster must be ready before the old cluster is deleted.
fn strategy(spec: &YamlNode) -> Strategy {
    let kind = spec.at("upgradeStrategy.type");
    if kind.text() == "None" {
        return Strategy::OnDelete(kind.span);
    }
    let change = Change::set(spec.span, &["upgradeStrategy", "type"], "None".into());
    Strategy::Surges {
        span: kind.span.or(spec.key_span("rayClusterConfig")),
        by: Surge::AllPods,
        fix: Some(SuggestedFix {
            title: "Set `upgradeStrategy.type` to `None`, and replace the pods yourself".to_owned(),
            changes: vec![change],
            safe: false,
        }),
    }
}
