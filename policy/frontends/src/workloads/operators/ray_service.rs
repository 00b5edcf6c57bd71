//! KubeRay's RayService.

use super::parts::check_service_name;
use super::ray_cluster;
use super::ray_cluster::{API_VERSIONS, CLUSTER};
use crate::submission::{Strategy, Update, Workload};
use crate::workloads::template::if_true;
use crate::workloads::{AdaptContext, Adapter, name_of};
use slotwise_document::{Change, SuggestedFix, YamlNode};
use slotwise_engine::placement::rollout::{OldPods, Surge};

pub const ADAPTER: Adapter = Adapter {
    kind: "RayService",
    api_versions: API_VERSIONS,
    section: "RayService",
    workload,
};

fn workload(service: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_service_name(service, 47, context.findings);
    let spec = service.get("spec");
    let cluster = ray_cluster::of_spec(service, spec.get("rayClusterConfig"), context.findings);
    let old = OldPods::Generated {
        label: CLUSTER,
        from: name_of(service).to_owned(),
    };
    Workload {
        suspended: if_true(spec.get("suspend")),
        update: Some(Update {
            old,
            strategy: strategy(spec),
        }),
        ..cluster
    }
}

/// By default a whole new cluster must be ready before the old one goes.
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
            title: "Replace its pods by hand, with `upgradeStrategy.type: None`".to_owned(),
            changes: vec![change],
            safe: false,
        }),
    }
}
