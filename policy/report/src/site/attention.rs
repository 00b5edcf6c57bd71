//! Each thing that an admin should look at, in a sentence.

use super::waste;
use crate::subject::sentence;
use crate::units::{IS, count, count_with_verb};
use crate::{moves, pending};
use slotwise_api::{Concern, Queue, Verdict, WaitingPod};
use slotwise_decide::pools::waste::WasteTotal;
use slotwise_decide::scattered::Scattered;
use slotwise_document::Code;
use slotwise_document::words::{self, quote};

pub fn lost_gpus(manager: &str, total: &WasteTotal) -> Concern {
    let node = match total.nodes.as_slice() {
        [only] => Some(only.clone()),
        _ => None,
    };
    Concern {
        code: waste::code(total.kind).to_owned(),
        manager: manager.to_owned(),
        gpus: total.idle,
        message: sentence(&waste::clause(total, total.idle, "idle ")),
        node,
        pool: None,
        pod: None,
    }
}

/// For the Pending pods of one manager that have the verdict `never`, or else `valid`.
pub fn stuck_pods(manager: &str, verdict: Verdict, pods: usize, gpus: i64) -> Concern {
    let (code, mut message) = if verdict == Verdict::Never {
        (
            "pending-never",
            format!("{} can never start.", words::count(pods, "Pending pod")),
        )
    } else {
        let pods = count_with_verb(pods, "Pending pod", IS);
        (
            "pending-unexplained",
            format!("{pods} held back by something that Slotwise cannot see."),
        )
    };
    if gpus > 0 {
        let who = if pods == 1 {
            "The pod requests"
        } else {
            "Together the pods request"
        };
        message += &format!(" {who} {}.", count(gpus, "GPU"));
    }
    Concern {
        code: code.to_owned(),
        manager: manager.to_owned(),
        gpus,
        message,
        node: None,
        pool: None,
        pod: None,
    }
}

pub fn scattered_gpus(manager: &str, found: &Scattered<'_, '_>) -> Concern {
    let oldest = found.oldest;
    let pod = WaitingPod {
        namespace: oldest.pod.namespace.clone(),
        name: oldest.pod.name.clone(),
        since: oldest.since().map(str::to_owned),
    };
    let name = quote(&format!("{}/{}", pod.namespace, pod.name));
    let mut message = match found.pods {
        1 => format!("Pod {name} is Pending beside idle GPUs. "),
        pods => format!(
            "Pod {name} and {} more like it are Pending beside idle GPUs. ",
            pods - 1
        ),
    };
    message += &pending::summary(oldest.check.as_deref(), &oldest.decision);
    if let Some(advice) = &found.moves {
        message += &format!(" {}", moves::in_brief(advice));
    }
    Concern {
        code: "pending-scattered".to_owned(),
        manager: manager.to_owned(),
        gpus: found.gpus,
        message,
        node: None,
        pool: None,
        pod: Some(pod),
    }
}

pub fn empty_pool(manager: &str, name: &str, label: &str) -> Concern {
    Concern {
        code: Code::EmptyPool.name().to_owned(),
        manager: manager.to_owned(),
        gpus: 0,
        message: format!("Pool {} has no slots.", quote(label)),
        node: None,
        pool: Some(name.to_owned()),
        pod: None,
    }
}

/// `None` unless the ClusterQueue admits nothing.
pub fn blocked_queue(queue: &Queue) -> Option<Concern> {
    Some(Concern {
        code: "queue-blocked".to_owned(),
        manager: queue.manager.clone(),
        gpus: 0,
        message: queue.blocked.clone()?,
        node: None,
        pool: None,
        pod: None,
    })
}
