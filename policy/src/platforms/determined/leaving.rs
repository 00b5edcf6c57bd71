//! A task's `pod_spec` replaces lists whole, so it can leave its pool by accident.

use crate::document::{Change, Code, Finding, Node, Origin, words};

pub const TERMS: [&str; 4] = [
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

/// Where the task's pod lacks something that keeps the pool's pod in its pool. Each comes with
/// whether it matters even before a cluster shows which nodes it gains or loses.
pub fn departures(pool_pod: &Node, task_pod: &Node) -> Vec<(Finding, bool)> {
    let (theirs, ours) = (pool_pod.get("spec"), task_pod.get("spec"));
    let mut found = Vec::new();
    let (inherited, own) = (theirs.get("tolerations"), ours.get("tolerations"));
    let lost: Vec<Node> = inherited
        .items()
        .iter()
        .take(200)
        .filter(|each| !own.items().contains(each))
        .cloned()
        .collect();
    if !lost.is_empty() {
        let finding = Code::LeavesPool.at(
            own.span.or(ours.span),
            "These tolerations replace the pool's, and are not added to them.",
        );
        found.push((
            finding
                .help("Repeat the pool's tolerations beside your own.")
                .fix(
                    "Add the pool's tolerations",
                    Change::append(own.span, &[], lost),
                ),
            true,
        ));
    } else if own != inherited && own.span.origin == Origin::Task {
        let finding = Code::LeavesPool.at(
            own.span,
            "These tolerations let the task onto nodes outside its pool.",
        );
        found.push((
            finding.help("Choose the pool that has those nodes, or remove the tolerations."),
            false,
        ));
    }

    let (inherited, own) = (theirs.at(&TERMS.join(".")), ours.at(&TERMS.join(".")));
    let narrows = |term: &Node| {
        inherited.items().iter().take(50).any(|wide| {
            requirements(wide).all(|(side, each)| term.get(side).items().contains(each))
        })
    };
    if !inherited.is_unset() && (own.is_unset() || !own.items().iter().take(50).all(narrows)) {
        let both = |(wide, term): (&Node, &Node)| {
            let mut both = term.clone();
            requirements(wide)
                .filter(|(side, each)| !term.get(side).items().contains(each))
                .for_each(|(side, each)| both.push_at(&[side], each.clone()));
            both
        };
        let pairs = inherited
            .items()
            .iter()
            .take(8)
            .flat_map(|wide| own.items().iter().take(8).map(move |term| (wide, term)));
        let finding = Code::LeavesPool.at(
            own.span.or(ours.span),
            "This node affinity replaces the pool's, and does not narrow it.",
        );
        let change = Change::Replace(own.span, Node::list(pairs.map(both).collect()));
        found.push((
            finding
                .help("Repeat the pool's requirements in each of your terms.")
                .fix("Add the pool's requirements", change),
            true,
        ));
    }

    for entry in theirs.get("nodeSelector").entries().iter().take(200) {
        let own = ours.get("nodeSelector").get(&entry.key);
        if *own != entry.value {
            let message = format!(
                "This replaces the pool's selector {}.",
                words::quote(&format!("{}={}", entry.key, entry.value.text()))
            );
            let finding = Code::LeavesPool
                .at(own.span.or(ours.span), message)
                .help("Choose the pool that has those nodes, or remove the selector.");
            found.push((
                if own.is_null() {
                    finding
                } else {
                    finding.removable()
                },
                true,
            ));
        }
    }
    found
}

fn requirements(term: &Node) -> impl Iterator<Item = (&str, &Node)> {
    term.entries().iter().flat_map(|side| {
        side.value
            .items()
            .iter()
            .take(50)
            .map(|each| (side.key.as_str(), each))
    })
}
