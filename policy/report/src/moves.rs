//! Advice on moving pods, in words.

use crate::assumptions::assume;
use crate::fates::{OLD_SNAPSHOT, name_of};
use crate::plan::not_loaded;
use crate::units::plain_list;
use slotwise_api::{PodMove, Rearrangement};
use slotwise_decide::moves::{MoveAdvice, Moves};
use slotwise_decide::values::{MAX_FROM_A_NODE, NoMoves};
use slotwise_document::words::{self, count, quote};

pub fn rearrangement(moves: Moves) -> Rearrangement {
    match moves {
        Ok(advice) => Rearrangement {
            summary: summary(&advice),
            moves: advice.moves,
            rivals: advice.rivals,
        },
        Err(why) => Rearrangement {
            summary: why_none(why),
            moves: Vec::new(),
            rivals: Vec::new(),
        },
    }
}

fn why_none(why: NoMoves) -> String {
    match why {
        NoMoves::NoWay => format!(
            "Slotwise found no way to make room by moving running pods. The search tries up to {MAX_FROM_A_NODE} pods from one node, \
             and only pods that would surely run again."
        ),
        NoMoves::CutShort => {
            "There are too many ways to move running pods, so Slotwise did not try them all."
                .to_owned()
        }
        NoMoves::RulesUnknown => OLD_SNAPSHOT.to_owned(),
    }
}

fn summary(advice: &MoveAdvice) -> String {
    let pods = count(advice.moves.len(), "running pod");
    let nodes = words::sorted(advice.moves.iter().map(|pod| pod.from.as_str()));
    let mut sentences = vec![match rivals(advice) {
        Some(rivals) => format!("Moving {pods} makes room, but {rivals}."),
        None => format!("There is room if you move {pods}."),
    }];
    sentences.push(format!(
        "Cordon {}, evict the listed pods in order, and uncordon once they run on other nodes. \
         An evicted pod starts again from its last checkpoint.",
        words::list(&nodes, "and")
    ));
    sentences.extend(warnings(advice));
    sentences.join(" ")
}

/// The advice with each move spelt out, for a list of problems.
pub fn in_brief(advice: &MoveAdvice) -> String {
    let moves: Vec<String> = advice.moves.iter().map(one_move).collect();
    let mut sentences = vec![format!("To make room, move {}.", plain_list(&moves, "and"))];
    sentences.extend(rivals(advice).map(|rivals| format!("But {rivals}.")));
    sentences.extend(warnings(advice));
    sentences.join(" ")
}

/// "`llm/chat` from `a` to `b`".
fn one_move(pod: &PodMove) -> String {
    let (name, to) = (name_of(pod), pod.to.as_deref().unwrap_or_default());
    format!(
        "{} from {} to {}",
        quote(&name),
        quote(&pod.from),
        quote(to)
    )
}

fn rivals(advice: &MoveAdvice) -> Option<String> {
    let (noun, verb) = match advice.rivals.len() {
        0 => return None,
        1 => ("pod", "is"),
        _ => ("pods", "are"),
    };
    let names = advice.rivals.iter();
    let names = words::list_of(
        names.map(|it| format!("{}/{}", it.namespace, it.name)),
        "and",
    );
    Some(format!(
        "Pending {noun} {names} {verb} ahead in the scheduler's queue, and would take the room first"
    ))
}

fn warnings(advice: &MoveAdvice) -> Vec<String> {
    let mut sentences = Vec::new();
    if advice.needs_steering {
        sentences.push(
            "Each pod must go to the node that is named, and the scheduler may pick another. \
             While a pod moves, also cordon the other nodes that have room for the pod."
                .to_owned(),
        );
    }
    let (mut losing_data, mut retried) = (Vec::new(), Vec::new());
    for pod in &advice.moves {
        if !pod.lost_data.is_empty() {
            losing_data.push(name_of(pod));
        }
        if pod.retry.as_ref().is_some_and(|retry| retry.counted) {
            retried.push(name_of(pod));
        }
    }
    if !losing_data.is_empty() {
        let pods = words::list_of(losing_data, "and");
        sentences.push(format!("The `emptyDir` data of {pods} is lost."));
    }
    if !retried.is_empty() {
        let each = if retried.len() > 1 { "each of " } else { "" };
        let pods = words::list_of(retried, "and");
        sentences.push(format!(
            "Evicting {each}{pods} uses up a retry of its Job, and may stop the Job's other pods."
        ));
    }
    sentences.extend(advice.not_loaded.iter().map(|it| not_loaded(*it)));
    for assumption in &advice.assumptions {
        let message = assume(assumption.code, &assumption.condition, "")
            .public()
            .message;
        if !sentences.contains(&message) {
            sentences.push(message);
        }
    }
    sentences
}
