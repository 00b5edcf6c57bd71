//! The selector and tolerations that Kueue gives a pod along with a flavor.

use super::Admission;
use super::additions::{self, Source};
use crate::assumption::{Assumption, Bearing};
use crate::document::words::quote;
use crate::scheduling::Candidate;
use crate::scheduling::queue::{Offer, Queue};
use crate::submission::Template;

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let label = template.queue.clone();
    let Some(name) = label.non_empty() else {
        return;
    };
    let queue = match Queue::find(admission.to.catalog, template.namespace(), name) {
        Ok(Some(queue)) => queue,
        Ok(None) => {
            let condition = format!(
                "the queue {} has the quota for it, and adds no selector or toleration",
                quote(name)
            );
            return admission.assume_unloaded(&condition, Bearing::Either, label.span);
        }
        Err(_) => return,
    };
    let Some(pod) = Candidate::written(&template.pod) else {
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
            let assumption = Assumption::new("queue", Bearing::Stops, condition).at(label.span);
            admission.assume(assumption.help("Select one flavor's node labels to settle it."));
        }
    }
}
