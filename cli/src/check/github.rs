//! Renders annotations as the workflow commands of GitHub Actions.

use super::annotations::Annotation;
use crate::print::plain;
use slotwise_policy::Severity;

pub fn render(annotations: &[Annotation<'_>]) -> String {
    annotations.iter().map(command).collect()
}

fn command(annotation: &Annotation<'_>) -> String {
    let level = match annotation.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let file = annotation
        .file
        .strip_prefix("./")
        .unwrap_or(annotation.file);
    let mut position = format!("file={}", escape_property(file));
    if let Some(line) = annotation.line {
        position += &format!(",line={line}");
    }
    if let Some(extent) = annotation.extent {
        // GitHub accepts columns only for an annotation on a single line.
        if Some(extent.end_line) == annotation.line {
            position += &format!(
                ",col={},endColumn={}",
                extent.start_column, extent.end_column
            );
        } else {
            position += &format!(",endLine={}", extent.end_line);
        }
    }
    format!(
        "::{level} {position},title={}::{}\n",
        escape_property(&annotation.code),
        escape_data(&annotation.message)
    )
}

/// GitHub's runner decodes only these escapes, so a general URL encoder would damage the text.
fn escape_data(text: &str) -> String {
    let escaped = text
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A");
    plain(&escaped)
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
