//! The least, the most and the ratio that a LimitRange holds a pod and its containers to.

use super::Admission;
use crate::admission::quantities;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::records::rules::{Limit, LimitRange};
use slotwise_cluster::wire::Amounts;
use slotwise_cluster::{Quantity, Resource, requests, wire};
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Span, YamlNode};
use slotwise_engine::scheduling::PodInfo;

const HELP: &str = "Change the amount, or ask an admin to change the LimitRange.";

/// A container, or the whole pod.
struct Holder<'a> {
    /// As the subject of a sentence.
    name: String,
    /// `Container` or `Pod`.
    kind: &'static str,
    node: &'a YamlNode,
    requests: Amounts,
    limits: Amounts,
}

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    for name in lister.unreadable_in::<LimitRange>(namespace) {
        let condition = format!(
            "the LimitRange {}, which cannot be read, lets it through",
            quote(name)
        );
        let assumption = Assumption::new("unreadable", Impact::MayNotStart, condition);
        admission.assume(
            assumption
                .at(template.namespace_span())
                .help("Mend it, and load it again."),
        );
    }
    let ranges: Vec<&LimitRange> = lister.within(namespace).collect();
    if ranges.is_empty() {
        return;
    }
    let holders = holders(template).unwrap_or_default();
    for holder in holders.iter().filter(|holder| holder.kind == "Container") {
        holder
            .above_default()
            .for_each(|finding| admission.findings.add(finding));
    }
    for finding in quantities::outgrown(template.spec()) {
        let help = "That is with the defaults of its namespace's LimitRange. Raise it, or set each container's own.";
        admission.findings.add(finding.help(help));
    }
    for range in ranges {
        for limit in &range.spec.limits {
            for holder in holders
                .iter()
                .filter(|holder| holder.kind == limit.applies_to)
            {
                holder
                    .breaches(limit, &range.metadata.name)
                    .for_each(|finding| admission.findings.add(finding));
            }
        }
    }
}

fn holders(template: &Template) -> Option<Vec<Holder<'_>>> {
    let json = template.pod.to_json();
    let wire::Object { spec, .. } = slotwise_json::read(json.as_bytes()).ok()?;
    let mut holders = Vec::new();
    let containers = spec.init_containers.iter().chain(&spec.containers);
    for (container, node) in containers.zip(super::containers(template.spec())) {
        holders.push(Holder {
            name: format!("The container {}", quote(&container.name)),
            kind: "Container",
            node,
            requests: container.requests(&[], false),
            limits: container
                .resources
                .as_ref()
                .map(|own| own.limits.clone())
                .unwrap_or_default(),
        });
    }
    holders.push(Holder {
        name: "The pod as a whole".to_owned(),
        kind: "Pod",
        node: template.spec(),
        requests: requests::requests(&spec, &wire::Status::default()),
        limits: requests::limits(&spec),
    });
    Some(holders)
}

fn shown(resource: &Resource, quantity: Quantity) -> String {
    resource.quantity(resource.amount(quantity))
}

impl Holder<'_> {
    fn breaches(&self, limit: &Limit, range: &str) -> impl Iterator<Item = Finding> {
        let least = limit
            .min
            .0
            .iter()
            .map(|(resource, least)| self.below(resource, *least, range));
        let most = limit
            .max
            .0
            .iter()
            .map(|(resource, most)| self.above(resource, *most, range));
        let ratios = limit
            .max_ratio
            .0
            .iter()
            .map(|(resource, ratio)| self.apart(resource, *ratio, range));
        least.chain(most).chain(ratios).flatten()
    }

    fn below(&self, resource: &Resource, least: Quantity, range: &str) -> Option<Finding> {
        let rule = format!("needs at least {}", shown(resource, least));
        let list = match (self.requests.get(resource), self.limits.get(resource)) {
            (request, _) if request.is_none_or(|request| request < least) => "requests",
            (_, Some(limit)) if limit < least => "limits",
            _ => return None,
        };
        Some(self.offer(
            self.breach(list, resource, range, &rule),
            list,
            resource,
            least,
        ))
    }

    fn above(&self, resource: &Resource, most: Quantity, range: &str) -> Option<Finding> {
        let rule = format!("needs a limit of at most {}", shown(resource, most));
        let list = match (self.requests.get(resource), self.limits.get(resource)) {
            (_, limit) if limit.is_none_or(|limit| limit > most) => "limits",
            (Some(request), _) if request > most => "requests",
            _ => return None,
        };
        Some(self.offer(
            self.breach(list, resource, range, &rule),
            list,
            resource,
            most,
        ))
    }

    fn apart(&self, resource: &Resource, ratio: Quantity, range: &str) -> Option<Finding> {
        let thousandths = |amounts: &Amounts| amounts.get(resource).map_or(0, Quantity::millis);
        let (request, limit) = (thousandths(&self.requests), thousandths(&self.limits));
        // In floating point, as the API server does it.
        let list = match (request, limit) {
            (0, _) => "requests",
            (_, 0) => "limits",
            _ if limit as f64 / request as f64 * 1000.0 > ratio.millis() as f64 => "limits",
            _ => return None,
        };
        let rule = format!(
            "needs a limit of at most {} times the request",
            ratio.millis() as f64 / 1000.0
        );
        Some(self.breach(list, resource, range, &rule))
    }

    /// A request that is written, against a limit that a LimitRange gave.
    fn above_default(&self) -> impl Iterator<Item = Finding> {
        self.limits.0.iter().filter_map(|(resource, limit)| {
            let request = self.requests.get(resource)?;
            let must_be_equal = resource.is_extended() || resource.is_huge_pages();
            if request == *limit || (request < *limit && !must_be_equal) {
                return None;
            }
            let (name, asked) = (resource.name(), shown(resource, request));
            let message = format!(
                "{} requests {asked} {}, and its namespace's LimitRange gives it a limit of {}.",
                self.name,
                quote(name),
                shown(resource, *limit),
            );
            let finding = Code::LimitRange.at(self.span("requests", resource), message);
            let add = Change::set(
                self.node.get("resources").span,
                &["limits", name],
                asked.as_str().into(),
            );
            Some(
                finding
                    .help("Set a limit of your own.")
                    .fix(format!("Set the limit to {asked}"), add),
            )
        })
    }

    fn breach(&self, list: &str, resource: &Resource, range: &str, rule: &str) -> Finding {
        let (amounts, noun) = if list == "limits" {
            (&self.limits, "limit")
        } else {
            (&self.requests, "request")
        };
        let name = quote(resource.name());
        let has = match amounts.get(resource) {
            Some(amount) => format!("a {noun} of {} {name}", shown(resource, amount)),
            None => format!("no {noun} for {name}"),
        };
        let message = format!(
            "{} has {has}, and the LimitRange {} {rule}.",
            self.name,
            quote(range)
        );
        Code::LimitRange
            .at(self.span(list, resource), message)
            .help(HELP)
    }

    fn offer(
        &self,
        finding: Finding,
        list: &str,
        resource: &Resource,
        amount: Quantity,
    ) -> Finding {
        if self.written(list, resource).span.is_written() {
            return finding.suggest(Some(&shown(resource, amount)));
        }
        finding
    }

    fn written(&self, list: &str, resource: &Resource) -> &YamlNode {
        self.node.get("resources").get(list).get(resource.name())
    }

    /// The amount, or else the nearest thing to it that is written.
    fn span(&self, list: &str, resource: &Resource) -> Span {
        let amounts = [list, "limits", "requests"].map(|list| self.written(list, resource).span);
        let keys = ["resources", "name", "containers"].map(|key| self.node.key_span(key));
        amounts.into_iter().chain(keys).fold(Span::NONE, Span::or)
    }
}
