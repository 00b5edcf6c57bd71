//! What is wrong with a pool, on its line of the config.

use super::{causes, mismatch, quota};
use crate::pools::CountedPool;
use crate::pools::faults::{Emptiness, Miscount, MiscountCause};
use crate::pools::limit::{Limit, LimitCause};
use crate::pools::pending::{Holdup, MAX_TRIED};
use slotwise_api::PoolLimit;
use slotwise_cluster::Pod;
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, NULL, Span, words};
use slotwise_engine::scheduling::PodInfo;
use slotwise_engine::scheduling::taint_toleration::toleration_for;
use slotwise_frontends::platforms::determined::stock;
use slotwise_frontends::platforms::{Offering, Size};

/// With `is_harmless`, the pool has nodes for the tasks without slots that it is meant for.
pub fn empty(pool: CountedPool<'_>, emptiness: &Emptiness<'_>, is_harmless: bool) -> Finding {
    let says = format!("The pool {} has no slots.", quote(pool.label));
    let (why, help) = match emptiness {
        Emptiness::Unmatched(part) => {
            let spec = pool
                .definition
                .pod
                .as_ref()
                .map_or(&NULL, |(template, _)| template.spec());
            let mut finding = mismatch::explain(*part, spec, &pool.counts.pod, pool.cluster);
            finding.code = Code::EmptyPool;
            finding.span = finding.span.or(pool.definition.span);
            finding.message = format!("{says} {}", finding.message);
            return finding;
        }
        Emptiness::Untolerated(taint) => (
            format!(
                "It does not tolerate the taint {}.",
                quote(&taint.to_string())
            ),
            "Add the toleration to its pod spec, if those nodes are meant for it.",
        ),
        Emptiness::NoWholeSlot => (
            format!(
                "None of the nodes that it selects has a whole slot of `{}`.",
                pool.counts.unit()
            ),
            "Only a task that asks for no slot could run there.",
        ),
    };
    let finding = Code::EmptyPool
        .at(pool.definition.span, format!("{says} {why}"))
        .help(help);
    if is_harmless { finding.info() } else { finding }
}

/// `own_spec` is where the pool's own pod spec is written.
pub fn miscount(pool: CountedPool<'_>, miscount: &Miscount<'_>, own_spec: Option<Span>) -> Finding {
    let does = format!(
        "shows {} on {} for {}, whose tasks can use {} on {}",
        words::count(miscount.slots as usize, "slot"),
        words::count(miscount.nodes, "node"),
        quote(&pool.definition.name),
        pool.counts.slots.total,
        pool.counts.members.len(),
    );
    let finding = stock::differs(pool.definition.span, &does);
    match miscount.cause {
        MiscountCause::InheritedSelector => finding.help(
            "It ignores the selectors of a spec that the pool inherits. Repeat the spec in the pool.",
        ),
        MiscountCause::MixedSpecs => finding.help(
            "It adds top-level tolerations to the pool's, and reads only the pool's own selectors. \
             Give the pool a complete spec.",
        ),
        MiscountCause::Taint(taint) => {
            let finding = finding.help(format!(
                "It leaves out nodes with the taint {} unless the pool's own spec tolerates it.",
                quote(&taint.to_string())
            ));
            let Some(spec) = own_spec else { return finding };
            let add = Change::append(spec, &["spec", "tolerations"], vec![toleration_for(taint)]);
            finding.fix("Tolerate the taint", add)
        }
    }
}

pub fn stray_setting(manager: &str, managers: &[String]) -> Finding {
    let message = format!(
        "A setting is for the manager {}, which the config lacks, so it has no effect.",
        quote(manager)
    );
    let help = format!("The managers are {}.", words::list_of(managers, "and"));
    Code::UnknownManager.anywhere(message).warning().help(help)
}

/// `summary` is that of its spawn's report.
pub fn never_starts(offering: &Offering, summary: &str) -> Finding {
    let message = format!(
        "A user who picks {} gets no notebook. {summary}",
        quote(&offering.name)
    );
    Code::ProfileNeverStarts
        .at(offering.span, message)
        .help("Change or remove it. Checking its spawn gives every reason.")
}

pub fn oversized(size: &Size) -> Finding {
    let message = format!(
        "No node can hold a notebook of size {}, even when idle.",
        quote(&size.name)
    );
    Code::SizeTooLarge
        .at(size.span, message)
        .help("Lower its requests, or add larger nodes.")
}

pub fn holdup(holdup: &Holdup<'_>, pod: &Pod) -> String {
    match holdup {
        Holdup::Gated => "It has scheduling gates.".to_owned(),
        Holdup::Refused(rejections) => {
            let pod = PodInfo::admitted(pod.clone());
            format!("No node takes it: {}.", causes::commonest(rejections, &pod))
        }
        Holdup::HasRoom(nodes) => format!(
            "It fits on {} now, so it is new, or waits for a volume or another scheduler.",
            words::count(*nodes, "node")
        ),
        Holdup::NotTried => format!("Not tried: the limit is {MAX_TRIED} different Pending pods."),
    }
}

pub fn limit(pool: CountedPool<'_>, limit: &Limit<'_>) -> PoolLimit {
    let message = match &limit.cause {
        LimitCause::Refused(why) => format!("The cluster refuses its pods. {why}"),
        LimitCause::Quota(quota_limit) => format!(
            "{} of its free slots can be taken: {}.",
            match limit.slots {
                0 => "None".to_owned(),
                some => format!("Only {some}"),
            },
            quota::standing(quota_limit, &pool.counts.pod.pod.namespace)
        ),
    };
    PoolLimit {
        slots: limit.slots,
        message,
    }
}
