//! The `slotwise` command. It reads arguments, files and clusters, and prints the policy's answers.

mod api_server;
mod args;
mod check;
mod contexts;
mod default_source;
mod diagnostics;
mod diff;
mod explain;
mod files;
mod fix;
mod inputs;
mod kubeconfig;
mod master;
mod operations;
mod plan;
mod policy;
mod pools;
mod print;
mod queues;
mod remote;
mod serve;
mod snapshot;
mod summary;
mod table;
mod verbosity;
mod why;
mod wrap;

use anyhow::{Context, anyhow, ensure};
use args::{Cli, Command};
use clap::{CommandFactory, FromArgMatches};
use std::process::ExitCode;

#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `Ok(true)` is exit status 0, `Ok(false)` is 1 (a check failed), and an error is 2.
type Outcome = anyhow::Result<bool>;

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let mut parser = Cli::command();
    if default_source::is_kubectl_plugin() {
        parser = parser.bin_name("kubectl slotwise");
    }
    let cli = Cli::from_arg_matches(&parser.get_matches()).unwrap_or_else(|error| error.exit());
    match run(cli).await {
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
        !output.is_only_for_check() || matches!(command, Command::Check(_)),
        "only `check` has this output format. Use `table`, `wide`, `json` or `yaml`."
    );
    ensure!(
        output != args::Output::Markdown || matches!(command, Command::Summary { .. }),
        "only `summary` has this output format. Use `table`, `wide`, `json` or `yaml`."
    );
    inputs.namespace.take_if(|name| name.is_empty());
    remote::choose_server(&mut inputs, &command)?;
    if inputs.live {
        let current = contexts::current(&inputs).context("--live")?;
        inputs.context.push(current);
    } else if default_source::is_current_context(&command, &inputs) {
        let current = contexts::current(&inputs).map_err(|cause| {
            let or_config = match command {
                Command::Pools => " To list the pools without a cluster, pass `--config FILE`.",
                _ => "",
            };
            let flags = if remote::can_ask_server(&command) {
                "`--context NAME`, `--cluster FILE` or `--server URL`"
            } else {
                "`--context NAME` or `--cluster FILE`"
            };
            anyhow!("no cluster is loaded. Pass {flags}.{or_config} The current context was tried: {cause:#}")
        })?;
        inputs.context.push(current);
    }
    inputs.name_managers_after_contexts();
    match command {
        Command::Why(flags) => why::run(&inputs, &flags, output).await,
        Command::Summary { since } => summary::run(&inputs, since.as_deref(), output).await,
        Command::Pools => pools::run(&inputs, output).await,
        Command::Queues => queues::run(&inputs, output).await,
        Command::Diff { old, new, fail_on } => diff::run(&inputs, old, new, fail_on, output).await,
        Command::Check(options) => check::run(&inputs, &options, output).await,
        Command::Pending { all_namespaces } => {
            operations::pending(&inputs, all_namespaces, output).await
        }
        Command::Teams { group_by, manager } => {
            operations::teams(&inputs, manager.as_deref(), group_by.as_deref(), output).await
        }
        Command::Plan(flags) => plan::run(&inputs, flags, output).await,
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
