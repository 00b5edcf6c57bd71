//! The requests and limits that stock KServe, and its stock runtimes, give a server. A site can change them.

use crate::admission::quantities;
use crate::assumption::{Assumption, Impact};
use crate::workloads::operators::parts::assumed;
use slotwise_document::{Change, Code, Finding, Findings, Span, YamlNode};

const STOCK: [(&str, &str); 2] = [("cpu", "1"), ("memory", "2Gi")];

pub fn fill_in(
    container: &mut YamlNode,
    component: Span,
    findings: &mut Findings,
    assumptions: &mut Vec<Assumption>,
) {
    for (resource, stock) in STOCK {
        for (side, other) in [("requests", "limits"), ("limits", "requests")] {
            let resources = container.get("resources");
            if resources.get(side).has(resource) {
                continue;
            }
            let (written, default) = (resources.get(other).get(resource), YamlNode::from(stock));
            let (request, limit) = match side {
                "requests" => (&default, written),
                _ => (written, &default),
            };
            let amounts = quantities::of(request).zip(quantities::of(limit));
            if !written.is_null() && amounts.is_some_and(|(request, limit)| request > limit) {
                findings.add(clash(resources, side, resource, stock, written));
                let condition = format!("this site's KServe has other default {side} than stock");
                assumptions.push(
                    assumed(Impact::OutcomeUnknown, written.span, condition).already_reported(),
                );
                continue;
            }
            container.set_at(&["resources", side, resource], default);
            let condition = "KServe's default of 1 CPU and 2Gi is unchanged";
            let assumption = assumed(Impact::MayChangeEitherWay, component, condition);
            assumptions.push(assumption.help("Write both requests and limits."));
        }
    }
}

fn clash(
    resources: &YamlNode,
    side: &'static str,
    resource: &'static str,
    stock: &str,
    written: &YamlNode,
) -> Finding {
    let (what, relation) = match side {
        "limits" => ("limit", "below this request"),
        _ => ("request", "above this limit"),
    };
    let message = format!(
        "Stock KServe fills in a default {resource} {what} of {stock}, which is {relation}, so the pod is refused."
    );
    let change = Change::set(resources.span, &[side, resource], written.clone());
    Code::RequestAboveLimit
        .at(written.span, message)
        .warning()
        .help(format!("Write the {what} too."))
        .fix(format!("Add the same {what}"), change)
}
