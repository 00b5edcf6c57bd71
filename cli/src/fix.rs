//! `slotwise check --fix` and `--diff`.

use crate::files::File;
use crate::{diagnostics, print, secrets, wrap};
use anyhow::{Context, Result};
use similar::TextDiff;
use slotwise_policy::repair::{Allowed, Applied, Repaired, repair};
use slotwise_policy::{CheckOptions, Site};

/// Works out the fixed text, without writing it.
pub fn compute(
    site: &mut Site,
    file: &File,
    options: &CheckOptions,
    allowed: Allowed,
) -> Result<Repaired> {
    let failed = || format!("cannot fix {}", file.name);
    file.ensure_within_limit().with_context(failed)?;
    let repaired = repair(site, &file.text, options, allowed).with_context(failed)?;
    if repaired.has_unlisted_findings() {
        print::message(&format!(
            "{} has more diagnostics than one run can list, so some were not fixed. Correct the listed problems, and run the command again.",
            file.name
        ));
    }
    Ok(repaired)
}

/// Saves a file that has changed. Standard input is copied to standard output even if it has not.
pub fn write(file: &mut File, text: String) -> Result<()> {
    let is_changed = file.text != text;
    file.text = text;
    if file.is_stdin() {
        print::bytes(&file.bytes())
    } else if is_changed {
        file.save()
    } else {
        Ok(())
    }
}

/// Lists the fixes. `verb` is "fixed" or "would fix".
pub fn list(file: &File, fixes: &[Applied], verb: &str) -> String {
    let mut text = String::new();
    for applied in fixes {
        let position = match applied.line {
            Some(line) => format!("{}:{line}: ", file.name),
            None => format!("{}: ", file.name),
        };
        let title = diagnostics::fix_title(&applied.fix);
        text += &wrap::labelled(&position, &format!("{verb} {}: {title}", applied.code), 2);
    }
    text
}

/// Renders a unified diff for `patch -p0`, without context lines if any of them may hold a secret.
pub fn diff(file: &File, new: &str) -> String {
    let changes = TextDiff::from_lines(file.text.as_str(), new);
    let name = print::plain(&file.name);
    let with_context = |lines| {
        changes
            .unified_diff()
            .context_radius(lines)
            .header(&name, &name)
            .to_string()
    };
    let mut diff = with_context(3);
    if diff
        .lines()
        .any(|line| line.starts_with(' ') && secrets::may_hold_secret(line))
    {
        diff = with_context(0);
    }
    print::plain_lines(&diff)
}
