//! The selector and tolerations that Kueue gives a pod along with a flavor.

use super::additions::Source;
use super::{Admission, additions};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_document::words::quote;
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::queue::{Offer, Queue};

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let label = template.queue.clone();
    let Some(name) = label.non_empty() else {
        return;
    };
    let queue = match Queue::find(admission.destination.lister, template.namespace(), name) {
        Ok(Some(queue)) => queue,
        Ok(None) => {
            let condition = format!(
                "the queue {} has the quota for it, and adds no selector or toleration",
                quote(name)
            );
            return admission.assume_unloaded(&condition, Impact::MayChangeEitherWay, label.span);
        }
        Err(_) => return,
    };
    let Some(pod) = PodInfo::written(&template.pod) else {
        return;
    };
    for offers in queue.offers(&pod) {
        let flavors = offers.iter().filter_map(|offer| offer.flavor);
        for toleration in flavors.flat_map(|flavor| &flavor.spec.tolerations) {
            additions::tolerate(toleration, template);
        }
        let narrows = |offer: &Offer<'_>| {
            offer
                .flavor
                .is_none_or(|flavor| flavor.spec.labels.len() > 0)
        };
        if let [
            Offer {
                flavor: Some(only), ..
            },
        ] = offers.as_slice()
        {
            let source = Source {
                name: format!("Kueue's flavor {}", quote(&only.metadata.name)),
                span: label.span,
                help: "An admin can change the flavor.",
            };
            for (key, value) in only.spec.labels.iter() {
                source.select(key, value, template, admission);
            }
        } else if offers.iter().any(narrows) {
            let condition = "Kueue gives it a flavor whose nodes take it";
            let assumption =
                Assumption::new("queue", Impact::MayNotStart, condition).at(label.span);
            admission.assume(assumption.help("Select one flavor's node labels to settle it."));
        }
    }
}
