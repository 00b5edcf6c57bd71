//! Why a Kueue queue never admits a workload, in words.

use crate::subject::Subject;
use slotwise_decide::cause::KueueRefusal;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding};

pub fn refusal(refusal: &KueueRefusal, subject: Subject<'_>) -> Finding {
    let template = &subject.set.template;
    let namespace = quote(template.namespace());
    let title = |queue| format!("Kueue's ClusterQueue {}", quote(queue));
    let mut span = template.queue.span;
    let message = match refusal {
        KueueRefusal::NoLocalQueue => format!(
            "Kueue has no LocalQueue {} in namespace {namespace}.",
            quote(template.queue.text())
        ),
        KueueRefusal::NoClusterQueue(queue) => format!("{} does not exist.", title(queue)),
        KueueRefusal::NamespaceNotSelected(queue) => format!(
            "{} admits nothing from namespace {namespace}.",
            title(queue)
        ),
        KueueRefusal::ResourceNotCovered { queue, resource } => {
            if let Some(written) = subject.set.largest_request(resource) {
                span = written.amount.span;
            }
            format!(
                "{} does not cover {}.",
                title(queue),
                quote(resource.name())
            )
        }
        KueueRefusal::NoFlavor { queue, resource } => format!(
            "{} has no ResourceFlavor for {} that matches the pod's selector and tolerations.",
            title(queue),
            quote(resource.name())
        ),
        KueueRefusal::AboveQuota {
            queue,
            resource,
            requested,
            most,
        } => format!(
            "{} allows at most {} of {}, but the workload needs {} at once.",
            title(queue),
            resource.quantity(*most),
            quote(resource.name()),
            resource.quantity(*requested)
        ),
    };
    Code::QueueRefuses
        .at(span, message)
        .help("Use another queue, request less, or ask an admin to change the queue.")
}
