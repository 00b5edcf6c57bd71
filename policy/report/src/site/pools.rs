//! Why a pool has the slots that it has, and why a node is in it, in words.

use crate::causes::{quota, scale_up, unmatched};
use crate::node_reasons;
use crate::subject::sentence;
use crate::units::{amount, count, label};
use slotwise_api::PoolLimit;
use slotwise_decide::pools::faults::{Miscount, MiscountCause};
use slotwise_decide::pools::limit::{Limit, LimitCause};
use slotwise_decide::pools::membership::MembershipReason;
use slotwise_decide::site_notes::EmptyBecause;
use slotwise_decide::values::{AddedNodes, AgentState, Resource, toleration_for};
use slotwise_document::words::{self, quote};
use slotwise_document::{Change, Code, Finding, Span};
use slotwise_frontends::platforms::determined::stock;

/// Why a pool has no counts.
pub const NO_AGENTS: &str = "No agents are loaded for this pool.";
pub const NO_NODES: &str = "No nodes are loaded for this pool.";
pub const INVALID_POD_SPEC: &str = "The pool's pod spec is invalid.";
pub const UNKNOWN_SELECTOR: &str = "Slotwise cannot evaluate a selector of the pool's ResourceClaim, or of a DeviceTaintRule for its devices.";

/// With `is_harmless`, the pool is meant for tasks without slots, and has nodes for them.
pub(crate) fn empty(pool: &str, span: Span, why: &EmptyBecause, is_harmless: bool) -> Finding {
    let says = format!("Pool {} has no slots.", quote(pool));
    let (why, help) = match why {
        EmptyBecause::Unmatched(part, spec) => {
            let mut finding = unmatched::finding(part, spec);
            finding.code = Code::EmptyPool;
            finding.span = finding.span.or(span);
            finding.message = format!("{says} {}", finding.message);
            return finding;
        }
        EmptyBecause::Untolerated(taint) => (
            format!(
                "The pool's pod spec does not tolerate the taint {}.",
                quote(&taint.to_string())
            ),
            "If those nodes are meant for the pool, add the toleration to its pod spec.",
        ),
        EmptyBecause::NoWholeSlot(unit) => (
            format!(
                "No node that the pool selects has a whole slot of {}.",
                quote(unit)
            ),
            "Only tasks without slots can run in this pool.",
        ),
    };
    let finding = Code::EmptyPool.at(span, format!("{says} {why}")).help(help);
    if is_harmless { finding.info() } else { finding }
}

pub(crate) fn miscount(miscount: &Miscount) -> Finding {
    let size = |(slots, nodes)| {
        format!(
            "{} on {}",
            count(slots, "slot"),
            words::count(nodes, "node")
        )
    };
    let whole = match miscount.cause {
        MiscountCause::TemporaryTaint(_) => "the pool has",
        _ => "its tasks can use",
    };
    let does = format!(
        "shows {} for pool {}, but {whole} {}",
        size(miscount.shown),
        quote(&miscount.pool),
        size(miscount.usable)
    );
    let finding = stock::differs(miscount.span, &does);
    match &miscount.cause {
        MiscountCause::InheritedSelector => finding.help("Determined ignores the selectors of a pod spec that the pool inherits. Repeat the spec in the pool."),
        MiscountCause::MixedSpecs => finding.help(
            "Determined adds the top-level tolerations to the pool's, and reads only the pool's own selectors. Give the pool a complete pod spec.",
        ),
        MiscountCause::TemporaryTaint(taint) => finding.info().help(format!(
            "Determined leaves out a node for as long as the node has the taint {}.",
            quote(&taint.to_string())
        )),
        MiscountCause::Taint { taint, own_spec } => {
            let finding = finding.help(format!(
                "Determined leaves out nodes with the taint {} unless the pool's own pod spec tolerates it.",
                quote(&taint.to_string())
            ));
            let Some(spec) = own_spec else { return finding };
            let add = Change::append(*spec, &["spec", "tolerations"], vec![toleration_for(taint)]);
            finding.fix("Add the toleration", add)
        }
    }
}

/// The name of a slot of this many bytes, such as "8Gi of memory".
pub fn memory_slot(bytes: i64) -> String {
    amount(&Resource::MEMORY, &Resource::MEMORY.rounded(bytes), false)
}

pub fn limit(limit: &Limit) -> PoolLimit {
    let message = match &limit.cause {
        LimitCause::Refused(why) => format!("The cluster refuses the pool's pods. {why}"),
        LimitCause::Quota(shortage) => {
            let slots = match limit.slots {
                0 => "None".to_owned(),
                some => format!("Only {some}"),
            };
            format!(
                "{slots} of the free slots can be used: {} for {}.",
                quota::what_is_left(shortage),
                quote(&shortage.key)
            )
        }
    };
    PoolLimit {
        slots: limit.slots,
        message,
    }
}

/// What an autoscaler could add to a pool that has no nodes.
pub fn growth(addition: &AddedNodes) -> String {
    let mut clause = format!(
        "{} can scale up and add nodes",
        scale_up::title(&addition.group)
    );
    let assumptions = addition
        .uncertainties
        .iter()
        .map(|it| scale_up::assumes_new_node(&addition.group, it));
    let conditions: Vec<String> = assumptions.map(|it| it.condition).collect();
    if !conditions.is_empty() {
        clause += &format!(", if {}", conditions.join(", and "));
    }
    format!("The pool has no nodes now. {}", sentence(&clause))
}

/// `slots` is the size of one new agent, if that is known.
pub fn agent_growth(agents: i64, slots: Option<i64>) -> String {
    let size = slots.map(|slots| format!(" of {}", count(slots, "slot")));
    format!(
        "The pool's provider can add {}{}.",
        count(agents, "agent"),
        size.unwrap_or_default()
    )
}

pub fn why_agent_is_offline(state: AgentState) -> &'static str {
    match state {
        AgentState::Enabled => "slots are disabled or draining",
        AgentState::Draining => "the agent is draining or reconnecting",
        AgentState::Disabled => "the agent is disabled",
    }
}

pub fn agent_membership(is_in: bool) -> &'static str {
    if is_in {
        "the master lists the agent in this pool"
    } else {
        "the master does not list the agent in this pool"
    }
}

pub fn membership(reason: &MembershipReason) -> String {
    let node_has = |actual: &Option<String>| match actual {
        Some(value) => format!("the node has {}", quote(value)),
        None => "the node has no such label".to_owned(),
    };
    match reason {
        MembershipReason::HasLabel { key, value } => format!("the node has {}", label(key, value)),
        MembershipReason::Meets(requirement) => {
            format!("the node meets {}", quote(&requirement.to_string()))
        }
        MembershipReason::PoolHasNoSelector => "the pool has no selector".to_owned(),
        MembershipReason::Tolerates(taint) => {
            format!("the pool tolerates {}", quote(&taint.to_string()))
        }
        MembershipReason::LacksLabel { key, value, actual } => format!(
            "the pool selects {}, but {}",
            label(key, value),
            node_has(actual)
        ),
        MembershipReason::FailsAffinity(terms) => {
            let unmet = terms.iter().map(|(it, actual)| {
                format!("{}, but {}", quote(&it.to_string()), node_has(actual))
            });
            format!(
                "the pool's affinity requires {}",
                Vec::from_iter(unmet).join("; or ")
            )
        }
        MembershipReason::Rejects(reason) => node_reasons::describe(reason),
        MembershipReason::NoWholeSlot(unit) => {
            format!("the node has no whole slot of {}", quote(unit))
        }
    }
}
