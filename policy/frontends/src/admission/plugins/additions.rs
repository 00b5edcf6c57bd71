//! Helpers for the steps that add node selectors and tolerations to a pod.

use super::{Admission, Mutation};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::constraints::Toleration;
use slotwise_document::words::quote;
use slotwise_document::{Code, Span, YamlNode};

/// The cluster object that adds something to the pod.
pub struct AddedBy {
    /// The object's kind and name, as the subject of a sentence: "Namespace `lab`".
    pub name: String,
    /// The line in the user's file that refers to the object.
    pub span: Span,
    /// A sentence that says who can change the object.
    pub help: &'static str,
}

impl AddedBy {
    pub fn mutation(&self, what: &str) -> Mutation {
        Mutation {
            span: self.span,
            message: format!("{} adds {what} to the pod.", self.name),
            help: self.help.to_owned(),
        }
    }

    /// Adds `key=value` to the pod's `nodeSelector`. Refuses a pod that selects a different value.
    pub fn add_node_selector(
        &self,
        key: &str,
        value: &str,
        template: &mut Template,
        admission: &mut Admission<'_>,
    ) {
        let label = quote(&format!("{key}={value}"));
        let existing = template.spec().get("nodeSelector").get(key);
        if existing.is_null() {
            template
                .pod
                .set_at(&["spec", "nodeSelector", key], value.into());
            admission
                .mutations
                .push(self.mutation(&format!("the node selector {label}")));
        } else if existing.text() != value {
            let message = format!(
                "{} requires the node selector {label}, but the pod selects a different value.",
                self.name
            );
            let finding = Code::ClusterConflict.at(existing.span.or(self.span), message);
            admission.findings.add(finding.help(format!(
                "Remove this entry from `nodeSelector`. {}",
                self.help
            )));
        }
    }
}

/// Assumes something about an admission plugin that is off by default.
pub fn optional_plugin_assumption(impact: Impact, condition: String, span: Span) -> Assumption {
    Assumption::new("admission-plugin", impact, condition)
        .at(span)
        .help("Slotwise cannot see which admission plugins are enabled. Ask an admin.")
}

/// Adds a toleration to the pod, unless the pod already has it.
pub fn add_toleration(toleration: &Toleration, template: &mut Template) {
    let Toleration {
        key,
        operator,
        value,
        effect,
    } = toleration;
    let mut written = YamlNode::map([]);
    for (field, text) in [
        ("key", key),
        ("operator", operator),
        ("value", value),
        ("effect", effect),
    ] {
        if !text.is_empty() {
            written.set(field, text.as_str().into());
        }
    }
    if !template
        .spec()
        .get("tolerations")
        .items()
        .contains(&written)
    {
        template.pod.push_at(&["spec", "tolerations"], written);
    }
}
