//! The RuntimeClass admission plugin, which adds a class's overhead, node selector and tolerations to a pod.
//!
//! Follows Kubernetes 1.34, `plugin/pkg/admission/runtimeclass/admission.go`.

use super::additions::AddedBy;
use super::{Admission, additions};
use crate::admission::quantities;
use crate::assumption::Impact;
use crate::submission::Template;
use slotwise_cluster::Kind;
use slotwise_cluster::api_json::ResourceList;
use slotwise_cluster::stores::Lookup;
use slotwise_cluster::stores::admission::RuntimeClass;
use slotwise_document::words::quote;
use slotwise_document::{Code, words};

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let class_name = template.spec().get("runtimeClassName");
    let Some(name) = class_name.non_empty() else {
        return;
    };
    let lister = admission.destination.lister;
    let source = AddedBy {
        name: format!("RuntimeClass {}", quote(name)),
        span: class_name.span,
        help: "An admin can change the RuntimeClass.",
    };
    match lister.get::<RuntimeClass>("", name) {
        Lookup::Found(class) => {
            add_overhead(&class.overhead.fixed, &source, template, admission);
            for (key, value) in class.scheduling.node_selector.iter() {
                source.add_node_selector(key, value, template, admission);
            }
            for toleration in &class.scheduling.tolerations {
                additions::add_toleration(toleration, template);
            }
        }
        Lookup::Missing => {
            let names: Vec<&str> = lister
                .all::<RuntimeClass>()
                .map(|each| each.metadata.name.as_str())
                .collect();
            let finding = Code::UnknownClass
                .at(
                    class_name.span,
                    format!("RuntimeClass {} does not exist in the cluster.", quote(name)),
                )
                .help(format!(
                    "Use an existing class, or ask an admin to create this class. The cluster's RuntimeClasses: {}.",
                    words::list(&names, "and")
                ));
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
        }
        Lookup::Unknown => {
            let condition = format!(
                "RuntimeClass {} exists, and adds no overhead, node selector or toleration",
                quote(name)
            );
            admission.assume_unloaded(
                Kind::RuntimeClass,
                &condition,
                Impact::MayChangeEitherWay,
                class_name.span,
            );
        }
    }
}

fn add_overhead(
    overhead: &ResourceList,
    source: &AddedBy,
    template: &mut Template,
    admission: &mut Admission<'_>,
) {
    let written = template.spec().get("overhead");
    if !written.entries().is_empty() {
        let is_same = written.entries().len() == overhead.0.len()
            && overhead.0.iter().all(|(resource, amount)| {
                quantities::of(written.get(resource.name())) == Some(*amount)
            });
        if !is_same {
            let message = format!(
                "{} has a different overhead than the pod's `overhead`.",
                source.name
            );
            let finding = Code::ClusterConflict.at(template.spec().key_span("overhead"), message);
            admission
                .findings
                .add(finding.help("Remove `overhead`.").removable());
        }
        return;
    }
    let mut added = Vec::new();
    for (resource, amount) in &overhead.0 {
        let amount = resource.quantity(resource.amount(*amount));
        template.pod.set_at(
            &["spec", "overhead", resource.name()],
            amount.as_str().into(),
        );
        added.push(format!("{}: {amount}", resource.name()));
    }
    if !added.is_empty() {
        admission
            .mutations
            .push(source.mutation(&format!("an overhead of {}", words::list_of(added, "and"))));
    }
}
