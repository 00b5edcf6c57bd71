//! CSV that a spreadsheet shows and never runs.

/// A leading apostrophe makes a spreadsheet take a would-be formula as text.
pub fn text(cell: &str) -> String {
    let is_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!(
        "\"{}{}\"",
        if is_formula { "'" } else { "" },
        cell.replace('"', "\"\"")
    )
}

#[test]
fn formulas_stay_text() {
    assert_eq!(text(" =1+1"), "\"' =1+1\"");
    assert_eq!(text("@SUM(A1)"), "\"'@SUM(A1)\"");
    assert_eq!(text("a,\"b\"\n"), "\"a,\"\"b\"\"\n\"");
}
