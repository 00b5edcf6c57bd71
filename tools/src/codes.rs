//! The reference of diagnostic codes.

const INTRO: &str = "\
# Diagnostic codes

<!-- Generated from policy/document/src/codes.rs by `npm run generate`. -->

A code never changes; messages may. Any error makes the verdict `invalid`. The causes of `never` are warnings, and
those of `waits` are infos.

| code | usual severity | meaning |
| --- | --- | --- |
";

pub fn generate() -> String {
    let row = |(code, severity, meaning): &(&str, _, &str)| {
        format!(
            "| `{code}` | {} | {meaning} |\n",
            format!("{severity:?}").to_lowercase()
        )
    };
    slotwise_policy::CODES
        .iter()
        .map(row)
        .fold(INTRO.to_owned(), |page, row| page + &row)
}
