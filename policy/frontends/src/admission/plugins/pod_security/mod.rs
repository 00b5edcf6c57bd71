//! The Pod Security Standards, at the level and version that a namespace's labels set.

mod baseline;
mod restricted;

pub use baseline::is_safe_sysctl;

use super::{Admission, containers};
use crate::submission::Template;
use slotwise_cluster::records::rules::Namespace;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

const PREFIX: &str = "pod-security.kubernetes.io";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

/// One field that a level does not allow as it is.
struct Violation {
    span: Span,
    /// Words that fit after "which ".
    rule: String,
}

/// One pod against one version of the standards.
struct Audit<'a> {
    pod: &'a YamlNode,
    /// The minor version.
    version: u32,
    found: Vec<Violation>,
}

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let Some(namespace) = admission
        .destination
        .lister
        .get::<Namespace>("", template.namespace())
        .found()
    else {
        return;
    };
    let mut findings = findings(template, namespace, "enforce", "enforces");
    if findings.is_empty() {
        let warnings = self::findings(template, namespace, "warn", "warns at");
        findings = warnings.into_iter().map(Finding::warning).collect();
    }
    findings
        .into_iter()
        .for_each(|finding| admission.findings.add(finding));
}

pub fn is_enforced(namespace: &Namespace) -> bool {
    level(namespace, "enforce") > Level::Privileged
}

fn level(namespace: &Namespace, mode: &str) -> Level {
    match namespace.metadata.labels.value(&format!("{PREFIX}/{mode}")) {
        None | Some("privileged") => Level::Privileged,
        Some("baseline") => Level::Baseline,
        // The API server enforces a level that it does not know as the strictest.
        Some(other) if other == "restricted" || mode == "enforce" => Level::Restricted,
        Some(_) => Level::Privileged,
    }
}

fn findings(template: &Template, namespace: &Namespace, mode: &str, verb: &str) -> Vec<Finding> {
    let level = level(namespace, mode);
    if level == Level::Privileged {
        return Vec::new();
    }
    let version = namespace
        .metadata
        .labels
        .value(&format!("{PREFIX}/{mode}-version"));
    let minor = version.and_then(|version| version.strip_prefix("v1.")?.parse().ok());
    let mut audit = Audit {
        pod: &template.pod,
        version: minor.unwrap_or(u32::MAX),
        found: Vec::new(),
    };
    audit.baseline();
    let mut name = "baseline";
    if level == Level::Restricted {
        audit.restricted();
        name = "restricted";
    }
    let finding = |Violation { span, rule }| {
        let message = format!(
            "The namespace {} {verb} the `{name}` Pod Security level, which {rule}.",
            quote(&namespace.metadata.name)
        );
        let help = format!(
            "Change the pod, or ask an admin to change the namespace's `{PREFIX}/{mode}` label."
        );
        Code::PodSecurity
            .at(Span::or(span, template.namespace_span()), message)
            .help(help)
    };
    audit.found.into_iter().map(finding).collect()
}

impl<'a> Audit<'a> {
    fn spec(&self) -> &'a YamlNode {
        self.pod.get("spec")
    }

    /// The pod's security context, and each container's.
    fn contexts(&self) -> impl Iterator<Item = &'a YamlNode> + use<'a> {
        let spec = self.spec();
        std::iter::once(spec)
            .chain(containers(spec))
            .map(|holder| holder.get("securityContext"))
    }

    /// A field that breaks both levels is reported once.
    fn forbid(&mut self, span: Span, what: &str) {
        if !span.is_written() || self.found.iter().all(|known| known.span != span) {
            self.found.push(Violation {
                span,
                rule: format!("forbids {what}"),
            });
        }
    }

    fn require(&mut self, container: &YamlNode, what: &str) {
        let name = container.get("name");
        self.found.push(Violation {
            span: container.key_span("securityContext").or(name.span),
            rule: format!("needs {what} for the container {}", quote(name.text())),
        });
    }
}
