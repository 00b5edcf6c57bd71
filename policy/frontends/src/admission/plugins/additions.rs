//! Selectors and tolerations that a gate merges into a pod.

use super::{Admission, Mutation};
use crate::submission::Template;
use slotwise_cluster::constraints::Toleration;
use slotwise_document::words::quote;
use slotwise_document::{Code, Span, YamlNode};

/// The object that adds them.
pub struct Source {
    /// As the subject of a sentence: "The namespace `lab`".
    pub name: String,
    /// The user's line that brings it in.
    pub span: Span,
    /// Who can change it.
    pub help: &'static str,
}

impl Source {
    pub fn imposes(&self, what: &str) -> Mutation {
        Mutation {
            span: self.span,
            message: format!("{} adds {what}.", self.name),
            help: self.help.to_owned(),
        }
    }

    /// A pod that selects another value for the key is refused.
    pub fn select(
        &self,
        key: &str,
        value: &str,
        template: &mut Template,
        admission: &mut Admission<'_>,
    ) {
        let label = quote(&format!("{key}={value}"));
        let own = template.spec().get("nodeSelector").get(key);
        if own.is_null() {
            template
                .pod
                .set_at(&["spec", "nodeSelector", key], value.into());
            admission
                .mutations
                .push(self.imposes(&format!("the selector {label}")));
        } else if own.text() != value {
            let message = format!("{} selects {label}, which this contradicts.", self.name);
            let finding = Code::ClusterConflict.at(own.span.or(self.span), message);
            admission
                .findings
                .add(finding.help(format!("Leave this out. {}", self.help)));
        }
    }
}

pub fn tolerate(toleration: &Toleration, template: &mut Template) {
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
