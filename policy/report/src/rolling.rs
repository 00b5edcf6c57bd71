//! The waves of a rolling plan, and the nodes that are in none, in words.

use crate::units::count_with_verb;
use crate::{commands, fates};
use slotwise_api::{PlanOutcome, Undrainable, WaveCommands};
use slotwise_decide::plan::Effects;
use slotwise_decide::plan::PlanDecision;
use slotwise_decide::plan::rolling::{Rolling, Wave, is_in_trouble};
use slotwise_document::words::{count, quote};

/// A node's reason gives this many problems in full, and counts the others.
const PROBLEMS_SHOWN: usize = 2;

pub fn summary(plan: &PlanDecision, rolling: &Rolling) -> String {
    let drained: usize = rolling.waves.iter().map(|it| it.drain.nodes.len()).sum();
    let mut sentences = Vec::new();
    let (mut harmful, mut unknown) = (0, 0);
    for (_, effects) in &rolling.undrainable {
        match effects.outcome() {
            PlanOutcome::Harmful => harmful += 1,
            _ => unknown += 1,
        }
    }
    if harmful > 0 {
        let nodes = count(harmful, "node");
        sentences.push(format!("{nodes} cannot be drained without harm."));
    }
    if unknown > 0 {
        let nodes = count(unknown, "node");
        sentences.push(format!(
            "For {nodes}, Slotwise cannot tell what a drain would do."
        ));
    }
    if drained > 0 {
        let waves = count(rolling.waves.len(), "wave");
        sentences.push(if plan.not_loaded.is_empty() {
            format!(
                "{} can be drained and brought back without harm, in {waves}.",
                count(drained, "node")
            )
        } else {
            let nodes = count_with_verb(drained, "node", ["has", "have"]);
            format!("{nodes} a place in {waves}, which may still do harm.")
        });
    }
    if drained > 0 && harmful + unknown > 0 {
        sentences.push(
            "The other nodes are judged as the cluster would be after the last wave".to_owned()
                + &match plan.effects.unblocked.len() {
                    0 => ".".to_owned(),
                    pods => format!(
                        ", when {} taken room.",
                        count_with_verb(pods, "Pending pod", ["has", "have"])
                    ),
                },
        );
    }
    let pods = plan.effects.displaced.iter().map(|(pod, _)| pod);
    let retries = pods.filter(|pod| pod.retry.as_ref().is_some_and(|it| it.counted));
    match (plan.effects.displaced.len(), retries.count()) {
        (0, _) => {}
        (evictions, 0) => sentences.push(format!("The waves evict {}.", count(evictions, "pod"))),
        (evictions, retries) => sentences.push(format!(
            "The waves evict {}, and use up {} of Jobs.",
            count(evictions, "pod"),
            if retries == 1 {
                "1 retry".to_owned()
            } else {
                format!("{retries} retries")
            }
        )),
    }
    sentences.join(" ")
}

pub fn wave_commands(wave: &Wave) -> WaveCommands {
    let mut uncordon = Vec::from_iter(commands::kubectl("uncordon", &wave.uncordon));
    let kept = wave.drain.nodes.len() - wave.uncordon.len();
    if kept > 0 {
        let nodes = count_with_verb(kept, "node", ["was", "were"]);
        uncordon.push(format!(
            "# Not uncordoned: {nodes} cordoned before the plan."
        ));
    }
    WaveCommands {
        drain: commands::drain(&wave.drain).join("\n"),
        uncordon: uncordon.join("\n"),
    }
}

pub fn undrainable(node: &str, effects: &Effects) -> Undrainable {
    let harm = fates::harm(effects);
    let mut problems: Vec<String> = harm.into_iter().map(|it| it.message).collect();
    if problems.is_empty() {
        for (pod, why) in &effects.displaced {
            if is_in_trouble(pod) {
                let name = quote(&fates::name_of(pod));
                problems.push(format!("Pod {name}: {}", fates::reason(pod, why.as_ref())));
            }
        }
    }
    problems.extend(effects.risk.as_ref().map(fates::risk));
    let more = problems.len().saturating_sub(PROBLEMS_SHOWN);
    problems.truncate(PROBLEMS_SHOWN);
    if more > 0 {
        problems.push(format!(
            "A plan for this node alone lists {}.",
            count(more, "more problem")
        ));
    }
    Undrainable {
        node: node.to_owned(),
        reason: problems.join(" "),
    }
}
