//! `slotwise plan`: the harm first, then the waves, the pods, the pools and the commands.

use crate::args::{self, FailPlanOn, Inputs, Output};
use crate::operations::with_pods;
use crate::table::{Table, cells};
use crate::{Outcome, check, diagnostics, diff, print, wrap};
use anyhow::{bail, ensure};
use slotwise_policy::{NodeChanges, Plan, PlanOutcome, Unchecked, ask};

pub async fn run(inputs: &Inputs, flags: args::Plan, output: Output) -> Outcome {
    let names_no_node = flags.drain.as_ref().is_some_and(Vec::is_empty) && flags.selector.is_none();
    ensure!(
        !names_no_node || flags.rolling,
        "`--drain` needs a node's name, or `-l SELECTOR`."
    );
    let mut site = with_pods(
        inputs.policy_for_evictions().await?,
        flags.manager.as_deref(),
    )?;
    let plan = site.ask(ask::Plan {
        changes: Unchecked::new(&NodeChanges {
            manager: flags.manager,
            drain: flags.drain.unwrap_or_default(),
            selector: flags.selector,
            uncordon: flags.uncordon,
            rolling: flags.rolling,
            remove: flags.remove,
            add: flags.add,
        }),
    })?;
    if let Some(error) = plan.diagnostics.first() {
        bail!(diagnostics::message_with_help(error));
    }
    print::answer(&plan, output, |plan| {
        if flags.rolling {
            render_rolling(plan, output)
        } else {
            render(plan)
        }
    })?;
    Ok(match flags.fail_on {
        Some(FailPlanOn::Harm) => plan.outcome == PlanOutcome::Harmless,
        None => true,
    })
}

fn render(plan: &Plan) -> String {
    let heading = match plan.outcome {
        PlanOutcome::Harmless => "To carry out the plan:",
        PlanOutcome::Harmful => "To carry out the plan in spite of the harm:",
        PlanOutcome::Unknown => "To carry out the plan, which may do harm:",
    };
    print::sections(&[
        wrap::paragraph(&plan.summary) + &harm(plan),
        displaced(plan),
        unblocked(plan),
        diff::pool_changes(&plan.pools),
        commands(heading, &plan.commands),
        check::text::assumptions(&plan.assumes),
    ])
}

fn render_rolling(plan: &Plan, output: Output) -> String {
    let mut undrainable = Table::new(&["NODE IN NO WAVE", "REASON"]);
    for each in &plan.undrainable {
        undrainable.row(cells![each.node, each.reason]);
    }
    let mut sections = vec![
        wrap::paragraph(&plan.summary),
        undrainable.render(),
        commands("Before the first wave:", &plan.commands),
    ];
    for (index, (nodes, wave)) in plan.waves.iter().zip(&plan.wave_commands).enumerate() {
        let heading = format!("Wave {}, {}:", index + 1, print::count(nodes.len(), "node"));
        let work = "# Do the work on the nodes, and wait until the evicted pods are Ready.";
        sections.push(commands(&heading, &[&wave.drain, work, &wave.uncordon]));
    }
    if output == Output::Wide {
        sections.extend([displaced(plan), diff::pool_changes(&plan.pools)]);
    }
    sections.extend([unblocked(plan), check::text::assumptions(&plan.assumes)]);
    print::sections(&sections)
}

fn harm(plan: &Plan) -> String {
    let mut text = String::new();
    for harm in &plan.harm {
        text += &wrap::labelled(&format!("  {}: ", harm.kind.words()), &harm.message, 4);
    }
    text
}

fn displaced(plan: &Plan) -> String {
    let mut table = Table::new(&[
        "DISPLACED POD",
        "GPUS",
        "OTHER DEVICES",
        "FROM",
        "OUTCOME",
        "TO",
        "REASON",
    ]);
    for pod in &plan.displaced {
        let is_said_above = plan.harm.iter().any(|it| it.message.contains(&pod.reason));
        table.row(cells![
            format!("{}/{}", pod.namespace, pod.name),
            pod.gpus - pod.other_devices.unwrap_or(0),
            print::or_blank(pod.other_devices),
            pod.from,
            pod.fate.words(),
            pod.to.as_deref().unwrap_or_default(),
            if is_said_above { "" } else { &pod.reason },
        ]);
    }
    table.render()
}

fn unblocked(plan: &Plan) -> String {
    let mut table = Table::new(&["PENDING POD THAT STARTS", "NODE"]);
    for pod in &plan.unblocked {
        table.row(cells![format!("{}/{}", pod.namespace, pod.name), pod.node]);
    }
    table.render()
}

/// A command is never wrapped, so that it can be pasted.
fn commands(heading: &str, commands: &[impl AsRef<str>]) -> String {
    if commands.is_empty() {
        return String::new();
    }
    let mut text = wrap::paragraph(heading);
    for line in commands.iter().flat_map(|it| it.as_ref().lines()) {
        text += &format!("  {}\n", print::plain(line));
    }
    text
}
