//! The `slotwise` command: arguments, files and the network around the policy crate.

mod api_server;
mod args;
mod check;
mod contexts;
mod diagnostics;
mod explain;
mod files;
mod fix;
mod inputs;
mod master;
mod operations;
mod pools;
mod print;
mod secrets;
mod serve;
mod snapshot;

use anyhow::ensure;
use args::{Cli, Command, Output};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// Whether everything that was judged passed.
type Outcome = anyhow::Result<bool>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            print::warn(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

async fn run(
    Cli {
        command,
        mut inputs,
        output,
    }: Cli,
) -> Outcome {
    ensure!(
        matches!(output, Output::Table | Output::Json) || matches!(command, Command::Check(_)),
        "only `check` has this --output; use table or json"
    );
    if inputs.live {
        inputs.context.push(contexts::current()?);
    }
    inputs.name_contexts();
    match command {
        Command::Pools => pools::list(&inputs, output).await,
        Command::Diff { old, new, fail_on } => {
            pools::diff(&inputs, old, new, fail_on, output).await
        }
        Command::Check(options) => check::run(&inputs, &options, output).await,
        Command::Pending => operations::pending(&inputs, output).await,
        Command::Teams { group_by, manager } => {
            operations::teams(&inputs, manager.as_deref(), group_by.as_deref(), output).await
        }
        Command::Plan(flags) => operations::plan(&inputs, flags, output).await,
        Command::Explain(subject) => explain::run(&inputs, &subject, output).await,
        Command::Serve(options) => serve::run(&inputs, options).await,
        Command::Snapshot => snapshot::run(&inputs).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "slotwise", &mut script);
            print::bytes(&script).map(|()| true)
        }
    }
}
