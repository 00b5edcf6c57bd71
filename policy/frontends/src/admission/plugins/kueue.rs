//! The node selector and tolerations that Kueue adds to a pod from its ResourceFlavors.
//!
//! Kueue's controller does this, not an admission plugin. Follows Kueue 0.19.2, `pkg/podset/podset.go`.

use super::additions::AddedBy;
use super::{Admission, additions};
use crate::submission::Template;
use slotwise_cluster::stores::queues::ResourceFlavor;
use slotwise_document::words::quote;

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let lister = admission.destination.lister;
    for name in template.flavors.clone() {
        let Some(flavor) = lister.get::<ResourceFlavor>("", &name).found() else {
            continue;
        };
        for toleration in &flavor.spec.tolerations {
            additions::add_toleration(toleration, template);
        }
        let source = AddedBy {
            name: format!("ResourceFlavor {}", quote(&name)),
            span: template.queue_span,
            help: "An admin can change the ResourceFlavor.",
        };
        for (key, value) in flavor.spec.labels.iter() {
            source.add_node_selector(key, value, template, admission);
        }
    }
}
