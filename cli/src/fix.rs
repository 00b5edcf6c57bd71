//! `slotwise check --fix` and `--diff`.

use crate::files::File;
use crate::policy::Policy;
use crate::{diagnostics, print, wrap};
use anyhow::{Context, Result};
use similar::{ChangeTag, DiffableStr, TextDiff};
use slotwise_policy::redact::{Redactor, masked_versions};
use slotwise_policy::repair::{Allowed, Applied, Repaired, repair};
use slotwise_policy::{CheckOptions, Report, ask};

const CONTEXT_LINES: usize = 3;

/// Works out the fixed text, without writing it.
pub fn compute(
    site: &mut Policy,
    file: &File,
    options: &CheckOptions,
    allowed: Allowed,
) -> Result<Repaired> {
    let failed = || format!("cannot fix {}", file.name);
    file.ensure_within_limit().with_context(failed)?;
    let mut first_error = None;
    let mut check = |text: &str| {
        let question = ask::CheckFiles {
            texts: vec![text.to_owned()],
            options: options.clone(),
        };
        match site.ask(question) {
            Ok(mut reports) => reports.pop().unwrap_or_default(),
            Err(error) => {
                first_error.get_or_insert(error);
                Report::default()
            }
        }
    };
    let repaired = repair(&mut check, &file.text, allowed);
    if let Some(error) = first_error {
        return Err(error.context(failed()));
    }
    let mut repaired = repaired.with_context(failed)?;
    let fixed = Redactor::new(&repaired.text);
    for Applied { fix, line, .. } in &mut repaired.applied {
        // Earlier fixes may have moved the line, so both versions are consulted.
        for redactor in [&file.redactor, &fixed] {
            redactor.message(&mut fix.title, line.unwrap_or(1));
        }
    }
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
    file.set_text(text);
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

/// Renders a unified diff for `patch -p0`, without context lines if any of them has a private value.
///
/// If a changed line has a private value, the diff is masked. `patch` would write the stars into the file, so every line
/// of such a diff is a comment.
pub fn diff(file: &File, new: &str) -> String {
    let name = print::plain(&file.name);
    let render = |old: &str, new: &str, context: usize| {
        let changes = TextDiff::from_lines(old, new);
        let mut unified = changes.unified_diff();
        print::plain_lines(
            &unified
                .context_radius(context)
                .header(&name, &name)
                .to_string(),
        )
    };
    if file.text == new {
        return String::new();
    }
    let [masked_old, masked_new] = masked_versions([&file.text, new]);
    let (old_lines, new_lines) = (masked_old.tokenize_lines(), masked_new.tokenize_lines());
    let changes = TextDiff::from_lines(file.text.as_str(), new);
    let mut context = CONTEXT_LINES;
    for operation in changes.grouped_ops(CONTEXT_LINES).iter().flatten() {
        for line in changes.iter_changes(operation) {
            let old = line.old_index().and_then(|index| old_lines.get(index));
            let new = line.new_index().and_then(|index| new_lines.get(index));
            if old
                .into_iter()
                .chain(new)
                .all(|masked| *masked == line.value())
            {
                continue;
            }
            if line.tag() != ChangeTag::Equal {
                print::message(&format!(
                    "{name}: a fix changes a line with a private value, so the diff is masked and `patch` skips it. Use `--fix` to apply the fixes."
                ));
                let masked = render(&masked_old, &masked_new, 0);
                return masked.lines().map(|line| format!("# {line}\n")).collect();
            }
            context = 0;
        }
    }
    render(&file.text, new, context)
}
