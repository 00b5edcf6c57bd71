//! Compares an evicted pod with the template of its controller, from which the new pod is created.

use super::effects::FateCause;
use crate::why::refusal;
use slotwise_cluster::stores::controllers::Controller;
use slotwise_cluster::{Cluster, Pod, Resources};
use slotwise_engine::Destination;
use slotwise_engine::disruption::Doubt;
use std::collections::BTreeMap;

/// The label in which a StatefulSet's pod has the revision of its template.
const REVISION_LABEL: &str = "controller-revision-hash";

/// What admission makes of one controller's template.
#[derive(Default)]
struct Admitted {
    requests: Resources,
    /// Why the API server refuses the pod, for a reason other than a full quota.
    refusal: Option<String>,
}

/// The templates that have been looked at, by the controller's namespace, kind and name.
#[derive(Default)]
pub(crate) struct Templates(BTreeMap<[String; 3], Admitted>);

impl Templates {
    /// Why the controller's new pod would not simply take the place of `old`. `None` also if the controller is not loaded.
    pub fn difference(
        &mut self,
        destination: Destination<'_>,
        cluster: &Cluster,
        old: &Pod,
    ) -> Option<FateCause> {
        let owner = old.owner.as_ref()?;
        let (kind, name) = (owner.kind(), owner.name());
        let controller = cluster.stores().controller(kind, &old.namespace, name)?;
        let key = [&old.namespace, kind, name].map(str::to_owned);
        let admitted = self
            .0
            .entry(key)
            .or_insert_with(|| admit(destination, &old.namespace, controller));
        if let Some(message) = &admitted.refusal {
            return Some(FateCause::Refused(message.clone()));
        }
        let fixed_node = &controller.spec.template.spec.node_name;
        if *fixed_node == old.node_name {
            return Some(FateCause::Doubt(Doubt::Returns(fixed_node.clone())));
        }
        // Nobody edits the template of a Job, or of a Deployment's ReplicaSet. Their pods differ only by what webhooks do.
        let can_change =
            kind == "StatefulSet" || (kind == "ReplicaSet" && controller.owner().is_none());
        let requests_more = admitted
            .requests
            .iter()
            .any(|(resource, amount)| amount > old.requests.get(&resource));
        let revision = &controller.status.update_revision;
        let is_outdated = !revision.is_empty()
            && old
                .labels
                .value(REVISION_LABEL)
                .is_some_and(|own| own != revision);
        (can_change && (requests_more || is_outdated || !fixed_node.is_empty())).then(|| {
            FateCause::Doubt(Doubt::NewTemplate {
                kind: kind.to_owned(),
                name: name.to_owned(),
            })
        })
    }
}

fn admit(destination: Destination<'_>, namespace: &str, controller: &Controller) -> Admitted {
    let Some((pod_info, broken)) = refusal::admit(destination, namespace, controller) else {
        return Admitted::default();
    };
    Admitted {
        requests: pod_info.pod.requests,
        refusal: broken.map(|finding| finding.message.clone()),
    }
}
