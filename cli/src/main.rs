//! The `slotwise` command: arguments, files and the network around the policy crate.

mod args;
mod check;
mod contexts;
mod diagnostics;
mod explain;
mod files;
mod fix;
mod inputs;
mod pools;
mod print;
mod secrets;
mod serve;

use args::{Cli, Command};
use clap::Parser;
use std::process::ExitCode;

/// Whether everything that was judged passed.
type Outcome = anyhow::Result<bool>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli {
        command,
        inputs,
        output,
    } = Cli::parse();
    let outcome = match command {
        Command::Pools => pools::list(&inputs, output).await,
        Command::Diff { old, new } => pools::diff(&inputs, old, new, output).await,
        Command::Check(options) => check::run(&inputs, &options, output).await,
        Command::Explain(subject) => explain::run(&inputs, &subject, output).await,
        Command::Serve(options) => serve::run(&inputs, options).await,
    };
    match outcome {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            print::warn(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
