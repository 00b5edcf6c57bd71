//! The `slotwise` command. It reads arguments, files and clusters, and prints the policy's answers.

mod api_server;
mod args;
mod check;
mod contexts;
mod diagnostics;
mod diff;
mod explain;
mod files;
mod fix;
mod inputs;
mod kubeconfig;
mod master;
mod operations;
mod pools;
mod print;
mod queues;
mod serve;
mod snapshot;
mod table;
mod verbosity;
mod wrap;

use anyhow::ensure;
use args::{Cli, Command, Output};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// `Ok(true)` is exit status 0, `Ok(false)` is 1 (a check failed), and an error is 2.
type Outcome = anyhow::Result<bool>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            print::message(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

async fn run(
    Cli {
        command,
        mut inputs,
        output,
        verbose,
    }: Cli,
) -> Outcome {
    print::set_verbose(verbose);
    ensure!(
        matches!(output, Output::Table | Output::Json) || matches!(command, Command::Check(_)),
        "only `check` has this output format. Use `--output table` or `--output json`."
    );
    if inputs.live {
        inputs.context.push(contexts::current()?);
    }
    inputs.name_managers_after_contexts();
    match command {
        Command::Pools => pools::run(&inputs, output).await,
        Command::Queues => queues::run(&inputs, output).await,
        Command::Diff { old, new, fail_on } => diff::run(&inputs, old, new, fail_on, output).await,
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
            print::bytes(&script)?;
            Ok(true)
        }
    }
}
