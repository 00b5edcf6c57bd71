//! A LimitRange's `min`, `max` and `maxLimitRequestRatio` for a pod and its containers.

use super::format_amount;
use crate::admission::plugins::{Admission, containers};
use crate::admission::quantities;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::api_json::ResourceList;
use slotwise_cluster::stores::admission::{Limit, LimitRange};
use slotwise_cluster::{Quantity, Resource, api_json, requests};
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

/// What a LimitRange item applies to: one container, or the whole pod.
struct Target<'a> {
    /// The subject of a sentence, such as "Container `main`".
    name: String,
    /// `Container` or `Pod`.
    kind: &'static str,
    node: &'a YamlNode,
    requests: ResourceList,
    limits: ResourceList,
}

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    for name in lister.unreadable_in::<LimitRange>(namespace) {
        let condition = format!(
            "LimitRange {}, which cannot be read, allows the pod",
            quote(name)
        );
        let assumption = Assumption::new("unreadable", Impact::MayNotStart, condition);
        admission.assume(
            assumption
                .at(template.namespace_span())
                .help("Correct the LimitRange, and load it again."),
        );
    }
    let ranges: Vec<&LimitRange> = lister.within(namespace).collect();
    if ranges.is_empty() {
        return;
    }
    let targets = targets(template).unwrap_or_default();
    for target in targets.iter().filter(|target| target.kind == "Container") {
        for finding in target.conflicts_with_default_limits() {
            admission.findings.add(finding);
        }
    }
    for finding in quantities::pod_level_shortfalls(template.spec()) {
        let help = "The containers' amounts include the defaults of the namespace's LimitRange. Raise the pod-level amount, or set smaller amounts in each container.";
        admission.findings.add(finding.help(help));
    }
    for range in ranges {
        for limit in &range.spec.limits {
            for target in targets
                .iter()
                .filter(|target| target.kind == limit.applies_to)
            {
                target.check(limit, &range.metadata.name, &mut admission.findings);
            }
        }
    }
}

fn targets(template: &Template) -> Option<Vec<Target<'_>>> {
    let json = template.pod.to_json();
    let api_json::Object { spec, .. } = slotwise_json::read(json.as_bytes()).ok()?;
    let mut targets = Vec::new();
    let parsed = spec.init_containers.iter().chain(&spec.containers);
    for (container, node) in parsed.zip(containers(template.spec())) {
        targets.push(Target {
            name: format!("Container {}", quote(&container.name)),
            kind: "Container",
            node,
            requests: container.requests(&[], false),
            limits: container
                .resources
                .as_ref()
                .map(|resources| resources.limits.clone())
                .unwrap_or_default(),
        });
    }
    targets.push(Target {
        name: "The pod as a whole".to_owned(),
        kind: "Pod",
        node: template.spec(),
        requests: requests::requests(&spec, &api_json::Status::default()),
        limits: requests::limits(&spec),
    });
    Some(targets)
}

impl Target<'_> {
    fn check(&self, limit: &Limit, range: &str, findings: &mut Findings) {
        for (resource, min) in &limit.min.0 {
            if let Some(finding) = self.check_min(resource, *min, range) {
                findings.add(finding);
            }
        }
        for (resource, max) in &limit.max.0 {
            if let Some(finding) = self.check_max(resource, *max, range) {
                findings.add(finding);
            }
        }
        for (resource, ratio) in &limit.max_ratio.0 {
            if let Some(finding) = self.check_ratio(resource, *ratio, range) {
                findings.add(finding);
            }
        }
    }

    fn check_min(&self, resource: &Resource, min: Quantity, range: &str) -> Option<Finding> {
        let rule = format!("requires at least {}", format_amount(resource, min));
        let list = match (self.requests.get(resource), self.limits.get(resource)) {
            (request, _) if request.is_none_or(|request| request < min) => "requests",
            (_, Some(limit)) if limit < min => "limits",
            _ => return None,
        };
        Some(self.with_fix(
            self.violation(list, resource, range, &rule),
            list,
            resource,
            min,
        ))
    }

    fn check_max(&self, resource: &Resource, max: Quantity, range: &str) -> Option<Finding> {
        let rule = format!(
            "requires a limit of at most {}",
            format_amount(resource, max)
        );
        let list = match (self.requests.get(resource), self.limits.get(resource)) {
            (_, limit) if limit.is_none_or(|limit| limit > max) => "limits",
            (Some(request), _) if request > max => "requests",
            _ => return None,
        };
        Some(self.with_fix(
            self.violation(list, resource, range, &rule),
            list,
            resource,
            max,
        ))
    }

    fn check_ratio(&self, resource: &Resource, ratio: Quantity, range: &str) -> Option<Finding> {
        let thousandths =
            |amounts: &ResourceList| amounts.get(resource).map_or(0, Quantity::millis);
        let (request, limit) = (thousandths(&self.requests), thousandths(&self.limits));
        // The API server compares the ratio in floating point, so Slotwise does too.
        let list = match (request, limit) {
            (0, _) => "requests",
            (_, 0) => "limits",
            _ if limit as f64 / request as f64 * 1000.0 > ratio.millis() as f64 => "limits",
            _ => return None,
        };
        let rule = format!(
            "requires a limit of at most {} times the request",
            ratio.millis() as f64 / 1000.0
        );
        Some(self.violation(list, resource, range, &rule))
    }

    /// Reports each request that the user wrote and that conflicts with a LimitRange's default limit.
    fn conflicts_with_default_limits(&self) -> impl Iterator<Item = Finding> {
        self.limits.0.iter().filter_map(|(resource, limit)| {
            let request = self.requests.get(resource)?;
            let must_be_equal = resource.is_extended() || resource.is_huge_pages();
            if request == *limit || (request < *limit && !must_be_equal) {
                return None;
            }
            let (name, requested) = (resource.name(), format_amount(resource, request));
            let message = format!(
                "{} requests {requested} {}, but the namespace's LimitRange gives it a default limit of {}.",
                self.name,
                quote(name),
                format_amount(resource, *limit),
            );
            let finding = Code::LimitRange.at(self.span("requests", resource), message);
            let add = Change::set(
                self.node.get("resources").span,
                &["limits", name],
                requested.as_str().into(),
            );
            Some(
                finding
                    .help("Set the limit in the container's `resources.limits`.")
                    .fix(format!("Set the limit to {requested}"), add),
            )
        })
    }

    fn violation(&self, list: &str, resource: &Resource, range: &str, rule: &str) -> Finding {
        let (amounts, noun) = if list == "limits" {
            (&self.limits, "limit")
        } else {
            (&self.requests, "request")
        };
        let name = quote(resource.name());
        let has = match amounts.get(resource) {
            Some(amount) => format!("a {noun} of {} {name}", format_amount(resource, amount)),
            None => format!("no {noun} for {name}"),
        };
        let message = format!(
            "{} has {has}, but LimitRange {} {rule}.",
            self.name,
            quote(range)
        );
        Code::LimitRange
            .at(self.span(list, resource), message)
            .help("Change the amount, or ask an admin to change the LimitRange.")
    }

    /// Adds a fix that sets the allowed amount, if the user wrote the amount that is wrong.
    fn with_fix(
        &self,
        finding: Finding,
        list: &str,
        resource: &Resource,
        amount: Quantity,
    ) -> Finding {
        if self.written(list, resource).span.is_written() {
            return finding.suggest(Some(&format_amount(resource, amount)));
        }
        finding
    }

    fn written(&self, list: &str, resource: &Resource) -> &YamlNode {
        self.node.get("resources").get(list).get(resource.name())
    }

    /// Returns the place of the amount, or else of the nearest field that the user wrote.
    fn span(&self, list: &str, resource: &Resource) -> Span {
        let amounts = [list, "limits", "requests"].map(|list| self.written(list, resource).span);
        let keys = ["resources", "name", "containers"].map(|key| self.node.key_span(key));
        amounts.into_iter().chain(keys).fold(Span::NONE, Span::or)
    }
}
