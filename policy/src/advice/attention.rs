//! Each concern in a sentence.

use super::waste;
use crate::pools::CountedPool;
use crate::pools::waste::Wasted;
use slotwise_api::{Concern, Unscheduled, Verdict};
use slotwise_document::{Code, words};

fn verb(count: usize) -> &'static str {
    if count == 1 { "is" } else { "are" }
}

/// `all` have the one code.
pub fn lost(manager: &str, code: &str, all: &[&Wasted<'_>]) -> Concern {
    let gpus: i64 = all.iter().map(|each| each.idle).sum();
    let nodes = words::sorted(all.iter().map(|each| each.node.name.as_str()));
    let (place, node) = match nodes[..] {
        [only] => (words::quote(only), Some(only.to_owned())),
        _ => (words::count(nodes.len(), "node"), None),
    };
    let subject = match gpus as usize {
        0 => format!("{place} {}", verb(nodes.len())),
        idle => format!(
            "{} on {place} {}",
            words::count(idle, "idle GPU"),
            verb(idle)
        ),
    };
    Concern {
        code: code.to_owned(),
        manager: manager.to_owned(),
        gpus,
        message: format!("{subject} {}.", waste::predicate(code)),
        node,
        pool: None,
    }
}

/// `pods` have one manager and one verdict. `None` if there are none.
pub fn stuck(pods: &[&Unscheduled]) -> Option<Concern> {
    let first = pods.first()?;
    let (code, predicate) = match first.verdict {
        Verdict::Never => ("pending-never", "can never start".to_owned()),
        _ => (
            "pending-unexplained",
            format!(
                "{} held up by something that Slotwise does not see",
                verb(pods.len())
            ),
        ),
    };
    let gpus = pods.iter().map(|pod| pod.gpus).sum();
    let asking = match gpus {
        0 => String::new(),
        gpus => format!(", asking for {},", words::count(gpus as usize, "GPU")),
    };
    Some(Concern {
        code: code.to_owned(),
        manager: first.manager.clone(),
        gpus,
        message: format!(
            "{}{asking} {predicate}.",
            words::count(pods.len(), "Pending pod")
        ),
        node: None,
        pool: None,
    })
}

pub fn empty_pool(pool: CountedPool<'_>) -> Concern {
    Concern {
        code: Code::EmptyPool.name().to_owned(),
        manager: pool.definition.manager.clone(),
        gpus: 0,
        message: format!("The pool {} has no slots.", words::quote(pool.label)),
        node: None,
        pool: Some(pool.definition.name.clone()),
    }
}
