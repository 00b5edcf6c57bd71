//! Runs `kubectl kustomize` and `helm template`. Neither contacts a cluster.

use super::owners::Tool;
use crate::files::File;
use crate::print;
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::process::{Command, Stdio};

const MAX_ERROR_CHARS: usize = 500;

/// `namespace` is the namespace of a chart's release.
pub fn render(tool: Tool, directory: &Path, namespace: Option<&str>) -> Result<File> {
    let (program, subcommand) = match tool {
        Tool::Kustomize => ("kubectl", "kustomize"),
        Tool::Helm => ("helm", "template"),
    };
    let failed = format!("cannot render {}", directory.display());
    let mut command = Command::new(program);
    // With `./` before it, a directory cannot be taken for a flag, a URL or a chart repository.
    command.arg(subcommand).arg(Path::new(".").join(directory));
    if let (Tool::Helm, Some(namespace)) = (tool, namespace) {
        command.arg(format!("--namespace={namespace}"));
    }
    let output = command.stdin(Stdio::null()).output();
    let output = output
        .with_context(|| format!("{failed}: cannot run `{program}`, which must be on PATH"))?;
    if !output.status.success() {
        let reason = reason(&String::from_utf8_lossy(&output.stderr));
        bail!("{failed}: `{program} {subcommand}` failed: {reason}");
    }
    let text = String::from_utf8(output.stdout)
        .with_context(|| format!("{failed}: the output is not UTF-8"))?;
    let name = format!("{} (rendered)", directory.display());
    Ok(File::generated(name, text))
}

/// The first line of the error. Both tools may go on to print a whole object, which may be a Secret.
fn reason(stderr: &str) -> String {
    let is_error = |line: &&str| line.starts_with("error") || line.starts_with("Error");
    let line = stderr.lines().find(is_error).or(stderr.lines().next());
    let line = line.unwrap_or("it gave no reason");
    let before_object = line.split('{').next().unwrap_or_default();
    let before_object = before_object.split("map[").next().unwrap_or_default();
    print::plain(
        &before_object
            .chars()
            .take(MAX_ERROR_CHARS)
            .collect::<String>(),
    )
}
