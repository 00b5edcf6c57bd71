//! The node selector and tolerations that Kueue adds to a pod from its ResourceFlavor.
//!
//! Kueue's controller does this, not an admission plugin. Follows Kueue 0.19.2, `pkg/podset/podset.go`.

use super::additions::AddedBy;
use super::{Admission, additions};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_document::words::quote;
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::queue::{FlavorOffer, Queue};

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let label = template.queue.clone();
    let Some(name) = label.non_empty() else {
        return;
    };
    let queue = match Queue::find(admission.destination.lister, template.namespace(), name) {
        Ok(Some(queue)) => queue,
        Ok(None) => {
            let condition = format!(
                "LocalQueue {} has enough quota for the workload, and adds no node selector or toleration",
                quote(name)
            );
            let help = "Load the cluster's `localqueues`, `clusterqueues` and `resourceflavors`.";
            let assumption = Assumption::new("not-loaded", Impact::MayChangeEitherWay, condition);
            return admission.assume(assumption.at(label.span).help(help));
        }
        Err(_) => return,
    };
    let Some(pod) = PodInfo::written(&template.pod) else {
        return;
    };
    for offers in queue.offers(&pod) {
        let flavors = offers.iter().filter_map(|offer| offer.flavor);
        for toleration in flavors.flat_map(|flavor| &flavor.spec.tolerations) {
            additions::add_toleration(toleration, template);
        }
        let may_restrict_nodes = |offer: &FlavorOffer<'_>| {
            offer
                .flavor
                .is_none_or(|flavor| !flavor.spec.labels.is_empty())
        };
        if let [
            FlavorOffer {
                flavor: Some(only), ..
            },
        ] = offers.as_slice()
        {
            let source = AddedBy {
                name: format!("ResourceFlavor {}", quote(&only.metadata.name)),
                span: label.span,
                help: "An admin can change the ResourceFlavor.",
            };
            for (key, value) in only.spec.labels.iter() {
                source.add_node_selector(key, value, template, admission);
            }
        } else if offers.iter().any(may_restrict_nodes) {
            let condition = "Kueue assigns a ResourceFlavor whose nodes can run the pod";
            let assumption =
                Assumption::new("queue", Impact::MayNotStart, condition).at(label.span);
            admission.assume(assumption.help(
                "To choose a ResourceFlavor, put its node labels in the pod's `nodeSelector`.",
            ));
        }
    }
}
