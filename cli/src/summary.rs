//! `slotwise summary`: physical GPUs by state, by model and by team.

use crate::args::{Inputs, Output};
use crate::policy::Policy;
use crate::table::Table;
use crate::{Outcome, print, wrap};
use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Serialize;
use slotwise_policy::{GpuState, Gpus, Severity, Site, Summary, ask};
use std::path::Path;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    #[serde(flatten)]
    now: Summary,
    /// Only if the cluster is a snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    saved_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Earlier>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Earlier {
    saved_at: Option<String>,
    #[serde(flatten)]
    summary: Summary,
}

/// A table that can be written for a terminal, or as Markdown.
struct Section {
    /// Only Markdown has this heading.
    title: &'static str,
    headers: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

pub async fn run(inputs: &Inputs, since: Option<&Path>, output: Output) -> Outcome {
    let since = since.map(earlier).transpose().context("--since")?;
    let mut policy = inputs.policy().await?;
    let saved_at = match &policy {
        Policy::Local(site) => site.saved_at().map(str::to_owned),
        Policy::Server(_) => None,
    };
    if let (
        Some(now),
        Some(Earlier {
            saved_at: Some(before),
            ..
        }),
    ) = (&saved_at, &since)
        && let (Ok(now), Ok(before)) = (now.parse::<Timestamp>(), before.parse::<Timestamp>())
    {
        ensure!(
            before <= now,
            "--since: the snapshot is of {before}, which is later than the cluster's snapshot of {now}. Swap the two files."
        );
    }
    let now = complete(policy.ask(ask::Summary {})?)?;
    let answer = Answer {
        now,
        saved_at,
        since,
    };
    if output == Output::Markdown {
        print::out(&render(&answer, output))?;
    } else {
        print::answer(&answer, output, |answer| render(answer, output))?;
    }
    Ok(true)
}

/// Fails where held GPUs would look free.
fn complete(summary: Summary) -> Result<Summary> {
    let gaps: Vec<&str> = summary
        .gaps
        .iter()
        .map(|gap| gap.message.as_str())
        .collect();
    ensure!(
        summary.usage_known,
        "{} Read the cluster with `--context`, or add them to the dump.",
        gaps.join(" ")
    );
    Ok(summary)
}

fn earlier(path: &Path) -> Result<Earlier> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
    let mut site = Site::default();
    let diagnostics = site.load_cluster(&bytes, None);
    if let Some(error) = diagnostics.iter().find(|it| it.severity == Severity::Error) {
        bail!(
            "{}: {}",
            path.display(),
            crate::diagnostics::message_with_help(error)
        );
    }
    ensure!(
        !site.pools().clusters.is_empty(),
        "`{}` holds no cluster. Make a snapshot with `slotwise snapshot > FILE`.",
        path.display()
    );
    Ok(Earlier {
        summary: complete(site.summary(None))?,
        saved_at: site.saved_at().map(str::to_owned),
    })
}

/// At most two decimals.
fn number(gpus: f64) -> String {
    ((gpus * 100.0).round() / 100.0 + 0.0).to_string()
}

/// Such as "12 (+4)".
fn with_change(now: f64, before: Option<f64>) -> String {
    match before.map(|before| now - before) {
        Some(change) if change >= 0.005 => format!("{} (+{})", number(now), number(change)),
        Some(change) if change <= -0.005 => format!("{} ({})", number(now), number(change)),
        _ => number(now),
    }
}

/// The total, and then each state.
fn state_cells(now: Gpus, before: Option<Gpus>) -> Vec<String> {
    let numbers = |gpus: Gpus| {
        [
            vec![gpus.total],
            gpus.rounded().parts().map(|(_, part)| part).to_vec(),
        ]
        .concat()
    };
    let before = before.map(numbers);
    let cell = |(index, now)| with_change(now, before.as_ref().map(|before| before[index]));
    numbers(now).into_iter().enumerate().map(cell).collect()
}

fn by_state(now: &Summary, before: Option<&Summary>) -> Section {
    let cells = state_cells(now.gpus, before.map(|it| it.gpus))
        .into_iter()
        .skip(1);
    let row = |((state, gpus), cell): ((GpuState, f64), String)| {
        let share = format!(
            "{:.0}%",
            100.0 * gpus / now.gpus.total.max(f64::MIN_POSITIVE)
        );
        vec![
            state.name().to_owned(),
            cell,
            share,
            state.meaning().to_owned(),
        ]
    };
    Section {
        title: "By state",
        headers: vec!["STATE", "GPUS", "SHARE", "MEANING"],
        rows: now.gpus.parts().into_iter().zip(cells).map(row).collect(),
    }
}

fn by_model(now: &Summary, before: Option<&Summary>) -> Section {
    let find = |summary: &Summary, model: &str| {
        let found = summary.models.iter().find(|it| it.model == model);
        found.map(|it| it.gpus).unwrap_or_default()
    };
    let mut rows: Vec<Vec<String>> = Vec::new();
    for each in now
        .models
        .iter()
        .chain(before.iter().flat_map(|it| &it.models))
    {
        if rows.iter().all(|row| row[0] != each.model) {
            let cells = state_cells(
                find(now, &each.model),
                before.map(|it| find(it, &each.model)),
            );
            rows.push([vec![each.model.clone()], cells].concat());
        }
    }
    Section {
        title: "By model",
        headers: vec![
            "MODEL",
            "TOTAL",
            "WORKING",
            "STUCK",
            "FREE",
            "STRANDED",
            "OFFLINE",
            "UNHEALTHY",
        ],
        rows,
    }
}

fn by_team(now: &Summary, before: Option<&Summary>) -> Section {
    let find = |summary: &Summary, name: &str, model: &str| {
        let found = summary
            .teams
            .iter()
            .find(|it| it.name == name && it.model == model);
        found.map_or(0.0, |it| it.gpus)
    };
    let gone = before
        .iter()
        .flat_map(|it| &it.teams)
        .filter(|it| find(now, &it.name, &it.model) == 0.0);
    let mut rows = Vec::new();
    for team in now.teams.iter().chain(gone) {
        let held = |summary| find(summary, &team.name, &team.model);
        rows.push(vec![
            team.name.clone(),
            team.model.clone(),
            with_change(held(now), before.map(held)),
        ]);
    }
    Section {
        title: "By team",
        headers: vec!["TEAM", "MODEL", "GPUS HELD"],
        rows,
    }
}

fn usual_pods(now: &Summary) -> Section {
    let row =
        |it: &slotwise_policy::ModelGpus| vec![it.model.clone(), it.usual_pod.description.clone()];
    Section {
        title: "Pods of the usual size",
        headers: vec!["MODEL", "POD OF THE USUAL SIZE"],
        rows: now.models.iter().map(row).collect(),
    }
}

fn render(
    Answer {
        now,
        saved_at,
        since,
    }: &Answer,
    output: Output,
) -> String {
    let before = since.as_ref().map(|it| &it.summary);
    let paragraph = |text: &str| match output {
        Output::Markdown => format!("{}\n", markdown_text(text)),
        _ => wrap::paragraph(text),
    };
    let total = with_change(now.gpus.total, before.map(|it| it.gpus.total));
    let mut lead = format!(
        "Physical GPUs: {total}. A MIG partition or a time slice counts as its fraction of a card."
    );
    if let Some(time) = saved_at {
        lead += &format!(" The numbers are those of {time}.");
    }
    if let Some(Earlier { saved_at, .. }) = since {
        lead += &format!(
            " Brackets give the change since {}.",
            saved_at.as_deref().unwrap_or("the earlier file")
        );
    }
    let mut sections = Vec::new();
    if output == Output::Markdown {
        sections.push("# GPU report\n".to_owned());
    }
    sections.push(paragraph(&lead));
    sections.extend(now.gaps.iter().map(|gap| paragraph(&gap.message)));
    for section in [
        by_state(now, before),
        by_model(now, before),
        by_team(now, before),
        usual_pods(now),
    ] {
        sections.push(match output {
            Output::Markdown => section.markdown(),
            _ => section.table(),
        });
    }
    print::sections(&sections)
}

impl Section {
    fn table(self) -> String {
        let mut table = Table::new(&self.headers);
        for row in self.rows {
            table.row(row);
        }
        table.render()
    }

    fn markdown(self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let heading = |header: &&str| {
            format!("{}{}", &header[..1], header[1..].to_lowercase()).replace("Gpus", "GPUs")
        };
        let mut text = format!("## {}\n\n", self.title);
        text += &line(self.headers.iter().map(heading).collect());
        text += &line(vec!["---".to_owned(); self.headers.len()]);
        for row in &self.rows {
            text += &line(row.iter().map(|cell| markdown_text(cell)).collect());
        }
        text
    }
}

/// Escapes whatever could start a link, a tag, a cell or a style.
fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in print::plain(text).chars() {
        if "\\`*_[]<>|~&#@$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
