//! `slotwise check --fix` and `--diff`.

use crate::files::File;
use crate::{print, secrets};
use anyhow::{Context, Result};
use similar::TextDiff;
use slotwise_policy::repair::{Allowed, Applied, Repaired, repair};
use slotwise_policy::{CheckOptions, Site};

/// Changes nothing yet.
pub fn plan(
    site: &mut Site,
    file: &File,
    options: &CheckOptions,
    allowed: Allowed,
) -> Result<Repaired> {
    let failed = || format!("cannot fix {}", file.name);
    file.ensure_whole().with_context(failed)?;
    let repaired = repair(site, &file.text, options, allowed).with_context(failed)?;
    if repaired.has_unlisted_findings() {
        print::warn(&format!(
            "{}: more findings are left than one run lists, and those past the limit are not fixed",
            file.name
        ));
    }
    Ok(repaired)
}

/// Standard input goes to standard output, changed or not.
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

/// A line for each fix. `done` says what became of it.
pub fn list(file: &File, applied: &[Applied], done: &str) -> String {
    let describe = |each: &Applied| {
        let line = each.line.map(|line| format!(":{line}")).unwrap_or_default();
        let remark = if each.fix.safe { "" } else { " (unsafe)" };
        let text = format!(
            "{}{line}: {done} {}: {}{remark}",
            file.name, each.code, each.fix.title
        );
        print::plain(&text) + "\n"
    };
    applied.iter().map(describe).collect()
}

/// A unified diff, for `patch -p0`.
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
        .any(|line| line.starts_with(' ') && secrets::may_hold_one(line))
    {
        diff = with_context(0);
    }
    print::plain_lines(&diff)
}
