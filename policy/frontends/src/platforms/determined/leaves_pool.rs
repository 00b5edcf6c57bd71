//! Warns when a task's `pod_spec` moves the task out of its pool. That happens by accident, because
//! the task's lists replace the pool's lists.
//!
//! Follows the strategic merge patch in `master/pkg/schemas/expconf/environment_config.go`.

use slotwise_document::{Change, Code, Finding, Origin, YamlNode, words};
use slotwise_engine::scheduling::node_affinity::TERMS;

/// Joining two node affinities makes one term for each pair of their terms. No fix is offered above
/// this number of terms.
const MAX_JOINED_TERMS: usize = 64;

/// One way in which a task's pod may use other nodes than its pool's pod.
pub struct PoolDeparture {
    pub finding: Finding,
    /// Whether the task drops one of the pool's constraints. If false, the task only adds
    /// tolerations.
    pub replaces: bool,
}

/// Compares the `spec` of the pool's default pod with the `spec` of the task's merged pod.
pub fn departures(pool: &YamlNode, task: &YamlNode) -> Vec<PoolDeparture> {
    let mut found = Vec::new();
    found.extend(tolerations(pool, task));
    if let Some(finding) = affinity(pool, task) {
        found.push(PoolDeparture {
            finding,
            replaces: true,
        });
    }
    for finding in selectors(pool, task) {
        found.push(PoolDeparture {
            finding,
            replaces: true,
        });
    }
    found
}

fn tolerations(pool: &YamlNode, task: &YamlNode) -> Option<PoolDeparture> {
    let (inherited, own) = (pool.get("tolerations"), task.get("tolerations"));
    let lost = inherited
        .items()
        .iter()
        .filter(|toleration| !own.items().contains(toleration));
    let lost: Vec<YamlNode> = lost.cloned().collect();
    if !lost.is_empty() {
        let message =
            "The task's `tolerations` replace the pool's tolerations, and are not added to them.";
        let finding = Code::LeavesPool
            .at(own.span.or(task.span), message)
            .help("Copy the pool's tolerations into the task's list.")
            .fix(
                "Add the pool's tolerations",
                Change::append(own.span, &[], lost),
            );
        return Some(PoolDeparture {
            finding,
            replaces: true,
        });
    }
    if own == inherited || own.span.origin != Origin::Task {
        return None;
    }
    let finding = Code::LeavesPool
        .at(
            own.span,
            "The task's `tolerations` let it run on nodes outside its pool.",
        )
        .help("Choose the pool that has the nodes that you want, or remove the tolerations.");
    Some(PoolDeparture {
        finding,
        replaces: false,
    })
}

fn affinity(pool: &YamlNode, task: &YamlNode) -> Option<Finding> {
    let path = TERMS.join(".");
    let (inherited, own) = (pool.at(&path).items(), task.at(&path));
    let narrows = |term: &YamlNode| {
        inherited
            .iter()
            .any(|pool_term| missing_requirements(term, pool_term).next().is_none())
    };
    if inherited.is_empty() || (!own.is_unset() && own.items().iter().all(narrows)) {
        return None;
    }
    let message =
        "The task's node affinity replaces the pool's node affinity, and is not added to it.";
    let finding = Code::LeavesPool
        .at(own.span.or(task.span), message)
        .help("Copy the pool's requirements into each item of the task's `nodeSelectorTerms`.");
    if inherited.len() * own.items().len() > MAX_JOINED_TERMS {
        return Some(finding);
    }
    let mut terms = Vec::new();
    for pool_term in inherited {
        terms.extend(own.items().iter().map(|term| joined(term, pool_term)));
    }
    let change = Change::Replace(own.span, YamlNode::list(terms));
    Some(finding.fix("Add the pool's requirements", change))
}

/// The requirements of `pool_term` that `term` does not have, each with the key of its list.
fn missing_requirements<'a>(
    term: &YamlNode,
    pool_term: &'a YamlNode,
) -> impl Iterator<Item = (&'a str, &'a YamlNode)> {
    let all = pool_term.entries().iter().flat_map(|list| {
        list.value
            .items()
            .iter()
            .map(|requirement| (list.key.as_str(), requirement))
    });
    all.filter(|(list, requirement)| !term.get(list).items().contains(requirement))
}

fn joined(term: &YamlNode, pool_term: &YamlNode) -> YamlNode {
    let mut both = term.clone();
    for (list, requirement) in missing_requirements(term, pool_term) {
        both.push_at(&[list], requirement.clone());
    }
    both
}

fn selectors(pool: &YamlNode, task: &YamlNode) -> Vec<Finding> {
    let mut found = Vec::new();
    for entry in pool.get("nodeSelector").entries() {
        let own = task.get("nodeSelector").get(&entry.key);
        if *own == entry.value {
            continue;
        }
        let label = words::quote(&format!("{}={}", entry.key, entry.value.text()));
        let finding = Code::LeavesPool
            .at(
                own.span.or(task.span),
                format!("The task's `nodeSelector` replaces the pool's selector {label}."),
            )
            .help("Choose the pool that has the nodes that you want, or remove the selector.");
        found.push(if own.is_null() {
            finding
        } else {
            finding.removable()
        });
    }
    found
}
