//! A CI log is no place for a line that may hold a secret.

const HINTS: [&str; 10] = [
    "passw",
    "secret",
    "token",
    "credential",
    "_key",
    "auth",
    "connection_string",
    "master.yaml",
    "env:",
    "\"env",
];

pub fn may_hold_one(line: &str) -> bool {
    let lowered = line.to_lowercase();
    line.contains('=') || HINTS.iter().any(|hint| lowered.contains(hint))
}

/// The line with stars for its values, if they may be secret. `path` is where it is in its file.
pub fn masked(line: &str, path: &str) -> String {
    let is_variable = path
        .strip_prefix("environment")
        .unwrap_or(path)
        .contains("env");
    match line.find([':', '=']) {
        Some(at) if is_variable || may_hold_one(line) => {
            let (key, values) = line.split_at(at + 1);
            // As wide in UTF-16 as what they hide, so that columns hold.
            let hide = |c: char| {
                if c == ' ' {
                    " ".to_owned()
                } else {
                    "*".repeat(c.len_utf16())
                }
            };
            key.to_owned() + &values.chars().map(hide).collect::<String>()
        }
        _ => line.to_owned(),
    }
}
