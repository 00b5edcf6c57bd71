//! The overhead, selector and tolerations that a pod gets from its runtime class.

use super::additions::Source;
use super::{Admission, additions};
use crate::admission::quantities;
use crate::assumption::Impact;
use crate::submission::Template;
use slotwise_cluster::records::Lookup;
use slotwise_cluster::records::rules::RuntimeClass;
use slotwise_cluster::wire::Amounts;
use slotwise_document::words::quote;
use slotwise_document::{Code, words};

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let named = template.spec().get("runtimeClassName");
    let Some(name) = named.non_empty() else {
        return;
    };
    let lister = admission.destination.lister;
    let source = Source {
        name: format!("The runtime class {}", quote(name)),
        span: named.span,
        help: "An admin can change the class.",
    };
    match lister.get::<RuntimeClass>("", name) {
        Lookup::Found(class) => {
            add_overhead(&class.overhead.fixed, &source, template, admission);
            for (key, value) in class.scheduling.node_selector.iter() {
                source.select(key, value, template, admission);
            }
            for toleration in &class.scheduling.tolerations {
                additions::tolerate(toleration, template);
            }
        }
        Lookup::Missing => {
            let names: Vec<&str> = lister
                .all::<RuntimeClass>()
                .map(|each| each.metadata.name.as_str())
                .collect();
            let finding = Code::UnknownClass
                .at(
                    named.span,
                    format!("The cluster has no runtime class {}.", quote(name)),
                )
                .help(format!(
                    "Only an admin can create one. It has {}.",
                    words::list(&names, "and")
                ));
            admission
                .findings
                .add(finding.suggest(words::nearest(name, &names)));
        }
        Lookup::Unknown => {
            let condition = format!(
                "the runtime class {} exists, and adds no overhead, selector or toleration",
                quote(name)
            );
            admission.assume_unloaded(&condition, Impact::MayChangeEitherWay, named.span);
        }
    }
}

fn add_overhead(
    overhead: &Amounts,
    source: &Source,
    template: &mut Template,
    admission: &mut Admission<'_>,
) {
    let own = template.spec().get("overhead");
    if !own.entries().is_empty() {
        let is_same = own.entries().len() == overhead.0.len()
            && overhead.0.iter().all(|(resource, amount)| {
                quantities::of(own.get(resource.name())) == Some(*amount)
            });
        if !is_same {
            let message = format!("{} has another overhead than this.", source.name);
            let finding = Code::ClusterConflict.at(template.spec().key_span("overhead"), message);
            admission
                .findings
                .add(finding.help("Leave `overhead` out.").removable());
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
            .push(source.imposes(&format!("an overhead of {}", words::list_of(added, "and"))));
    }
}
