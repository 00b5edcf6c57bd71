//! The default requests and limits that KServe and its bundled runtimes give to a model server. A site
//! can change these defaults.
//!
//! Follows KServe 0.20.0, `pkg/apis/serving/v1beta1/inference_service_defaults.go`.

use crate::admission::quantities;
use crate::assumption::{Assumption, Impact};
use crate::workloads::common::operator::operator_assumption;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};

const DEFAULTS: [(&str, &str); 2] = [("cpu", "1"), ("memory", "2Gi")];

pub fn apply(
    container: &mut YamlNode,
    component: Span,
    findings: &mut Findings,
    assumptions: &mut Vec<Assumption>,
) {
    for (resource, default_amount) in DEFAULTS {
        for (side, other) in [("requests", "limits"), ("limits", "requests")] {
            let resources = container.get("resources");
            if resources.get(side).has(resource) {
                continue;
            }
            let (written, default) = (
                resources.get(other).get(resource),
                YamlNode::from(default_amount),
            );
            let (request, limit) = match side {
                "requests" => (&default, written),
                _ => (written, &default),
            };
            let amounts = quantities::of(request).zip(quantities::of(limit));
            if !written.is_null() && amounts.is_some_and(|(request, limit)| request > limit) {
                findings.add(default_conflict(
                    resources,
                    side,
                    resource,
                    default_amount,
                    written,
                ));
                let condition = format!("this site has changed KServe's default {side}");
                assumptions.push(
                    operator_assumption(Impact::OutcomeUnknown, written.span, condition)
                        .already_reported(),
                );
                continue;
            }
            container.set_at(&["resources", side, resource], default);
            let condition = "this site uses KServe's default resources of 1 CPU and 2Gi of memory";
            let assumption = operator_assumption(Impact::MayChangeEitherWay, component, condition);
            assumptions
                .push(assumption.help("Set both requests and limits for `cpu` and `memory`."));
        }
    }
}

fn default_conflict(
    resources: &YamlNode,
    side: &'static str,
    resource: &'static str,
    default_amount: &str,
    written: &YamlNode,
) -> Finding {
    let (what, relation) = match side {
        "limits" => ("limit", "below this request"),
        _ => ("request", "above this limit"),
    };
    let message = format!(
        "By default KServe adds a `{resource}` {what} of {default_amount}, which is {relation}, so the API server refuses the pod."
    );
    let change = Change::set(resources.span, &[side, resource], written.clone());
    Code::RequestAboveLimit
        .at(written.span, message)
        .warning()
        .help(format!("Set the `{resource}` {what} too."))
        .fix(format!("Add an equal `{resource}` {what}"), change)
}
