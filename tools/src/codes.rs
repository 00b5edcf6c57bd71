//! Generates the table of diagnostic codes at the end of `docs/diagnostics.md`.
//!
//! The text above the marker stays as it is, so it can be edited in the page itself, and
//! `tests/docs.test.ts` can rewrite the output of its commands.

const PAGE: &str = include_str!("../../docs/diagnostics.md");
const MARKER: &str =
    "<!-- `npm run generate` writes the rest of this page from policy/document/src/codes.rs. -->";

pub fn generate() -> String {
    let (introduction, _) = PAGE
        .split_once(MARKER)
        .unwrap_or_else(|| panic!("docs/diagnostics.md must have the line {MARKER}"));
    let mut page = format!("{introduction}{MARKER}\n\n");
    page += "| code | usual severity | meaning |\n| --- | --- | --- |\n";
    for (code, severity, meaning) in slotwise_policy::CODES {
        let severity = format!("{severity:?}").to_lowercase();
        page += &format!("| `{code}` | {severity} | {meaning} |\n");
    }
    page
}
