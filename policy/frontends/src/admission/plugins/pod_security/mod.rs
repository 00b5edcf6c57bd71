//! The PodSecurity admission plugin, which applies the Pod Security Standards at the level and version
//! that a namespace's labels set.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/pod-security-admission/admission/admission.go`.

mod baseline;
mod restricted;

pub use baseline::is_safe_sysctl;

use super::{Admission, containers};
use crate::submission::Template;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

const LABEL_PREFIX: &str = "pod-security.kubernetes.io";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

/// One field that breaks a rule of the level.
struct Violation {
    span: Span,
    /// The rule, in words that follow "which", such as "forbids host ports".
    rule: String,
}

/// Collects the violations of one pod against one version of the standards.
struct Evaluation<'a> {
    pod: &'a YamlNode,
    /// The minor version of Kubernetes, such as 34.
    version: u32,
    violations: Vec<Violation>,
}

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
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
        let warnings = self::findings(template, namespace, "warn", "warns about pods that break");
        findings = warnings.into_iter().map(Finding::warning).collect();
    }
    for finding in findings {
        admission.findings.add(finding);
    }
}

pub fn is_enforced(namespace: &Namespace) -> bool {
    level(namespace, "enforce") > Level::Privileged
}

fn level(namespace: &Namespace, mode: &str) -> Level {
    match namespace
        .metadata
        .labels
        .value(&format!("{LABEL_PREFIX}/{mode}"))
    {
        None | Some("privileged") => Level::Privileged,
        Some("baseline") => Level::Baseline,
        // The API server enforces an unknown level as `restricted`.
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
        .value(&format!("{LABEL_PREFIX}/{mode}-version"));
    let minor = version.and_then(|version| version.strip_prefix("v1.")?.parse().ok());
    let mut evaluation = Evaluation {
        pod: &template.pod,
        version: minor.unwrap_or(u32::MAX),
        violations: Vec::new(),
    };
    evaluation.check_baseline();
    let mut name = "baseline";
    if level == Level::Restricted {
        evaluation.check_restricted();
        name = "restricted";
    }
    let finding = |Violation { span, rule }| {
        let message = format!(
            "Namespace {} {verb} the `{name}` Pod Security level, which {rule}.",
            quote(&namespace.metadata.name)
        );
        let help = format!(
            "Change the pod, or ask an admin to change the namespace's `{LABEL_PREFIX}/{mode}` label."
        );
        Code::PodSecurity
            .at(Span::or(span, template.namespace_span()), message)
            .help(help)
    };
    evaluation.violations.into_iter().map(finding).collect()
}

impl<'a> Evaluation<'a> {
    fn spec(&self) -> &'a YamlNode {
        self.pod.get("spec")
    }

    /// Returns the security context of the pod, and of each container.
    fn contexts(&self) -> impl Iterator<Item = &'a YamlNode> + use<'a> {
        let spec = self.spec();
        std::iter::once(spec)
            .chain(containers(spec))
            .map(|holder| holder.get("securityContext"))
    }

    /// A field that breaks both levels is reported once.
    fn forbid(&mut self, span: Span, what: &str) {
        if !span.is_written() || self.violations.iter().all(|known| known.span != span) {
            self.violations.push(Violation {
                span,
                rule: format!("forbids {what}"),
            });
        }
    }

    fn require(&mut self, container: &YamlNode, what: &str) {
        let name = container.get("name");
        self.violations.push(Violation {
            span: container.key_span("securityContext").or(name.span),
            rule: format!("requires {what} in container {}", quote(name.text())),
        });
    }
}
