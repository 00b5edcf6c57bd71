//! A task's `pod_spec` replaces lists whole, so it can leave its pool by accident.

use slotwise_document::{Change, Code, Finding, Origin, YamlNode, words};
use slotwise_engine::scheduling::node_affinity::TERMS;

/// Joining two affinities makes a term for each pair of theirs. Past this many, no fix is offered.
const MAX_JOINED_TERMS: usize = 64;

/// Where a task's pod lacks something that keeps the pool's pod in its pool.
pub struct Departure {
    pub finding: Finding,
    /// It drops something of the pool's, and does not only add its own.
    pub replaces: bool,
}

/// Both arguments are pod specs.
pub fn departures(pool: &YamlNode, task: &YamlNode) -> Vec<Departure> {
    let replacing = affinity(pool, task)
        .into_iter()
        .chain(selectors(pool, task));
    let replacing = replacing.map(|finding| Departure {
        finding,
        replaces: true,
    });
    tolerations(pool, task)
        .into_iter()
        .chain(replacing)
        .collect()
}

fn tolerations(pool: &YamlNode, task: &YamlNode) -> Option<Departure> {
    let (inherited, own) = (pool.get("tolerations"), task.get("tolerations"));
    let lost = inherited
        .items()
        .iter()
        .filter(|each| !own.items().contains(each));
    let lost: Vec<YamlNode> = lost.cloned().collect();
    if !lost.is_empty() {
        let message = "These tolerations replace the pool's, and are not added to them.";
        let finding = Code::LeavesPool
            .at(own.span.or(task.span), message)
            .help("Repeat the pool's tolerations beside your own.")
            .fix(
                "Add the pool's tolerations",
                Change::append(own.span, &[], lost),
            );
        return Some(Departure {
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
            "These tolerations let the task onto nodes outside its pool.",
        )
        .help("Choose the pool that has those nodes, or remove the tolerations.");
    Some(Departure {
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
            .any(|wide| lacking(term, wide).next().is_none())
    };
    if inherited.is_empty() || (!own.is_unset() && own.items().iter().all(narrows)) {
        return None;
    }
    let message = "This node affinity replaces the pool's, and does not narrow it.";
    let finding = Code::LeavesPool
        .at(own.span.or(task.span), message)
        .help("Repeat the pool's requirements in each of your terms.");
    if inherited.len() * own.items().len() > MAX_JOINED_TERMS {
        return Some(finding);
    }
    let mut terms = Vec::new();
    for wide in inherited {
        terms.extend(own.items().iter().map(|term| joined(term, wide)));
    }
    let change = Change::Replace(own.span, YamlNode::list(terms));
    Some(finding.fix("Add the pool's requirements", change))
}

/// The requirements of `wide` that `term` does not have, each with the key of its list.
fn lacking<'a>(
    term: &YamlNode,
    wide: &'a YamlNode,
) -> impl Iterator<Item = (&'a str, &'a YamlNode)> {
    let all = wide.entries().iter().flat_map(|list| {
        list.value
            .items()
            .iter()
            .map(|each| (list.key.as_str(), each))
    });
    all.filter(|(list, each)| !term.get(list).items().contains(each))
}

fn joined(term: &YamlNode, wide: &YamlNode) -> YamlNode {
    let mut both = term.clone();
    for (list, requirement) in lacking(term, wide) {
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
                format!("This replaces the pool's selector {label}."),
            )
            .help("Choose the pool that has those nodes, or remove the selector.");
        found.push(if own.is_null() {
            finding
        } else {
            finding.removable()
        });
    }
    found
}
