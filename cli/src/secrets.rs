//! Keeps secrets out of the source lines that are printed, because the output may go to a CI log.

/// A line that contains any of these strings may hold a secret.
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

pub fn may_hold_secret(line: &str) -> bool {
    let lowered = line.to_lowercase();
    line.contains('=') || HINTS.iter().any(|hint| lowered.contains(hint))
}

/// Replaces the line's values with stars if they may be secret. `path` is the line's field path.
pub fn masked(line: &str, path: &str) -> String {
    let is_environment_variable = path
        .strip_prefix("environment")
        .unwrap_or(path)
        .contains("env");
    let Some(separator) = line.find([':', '=']) else {
        return line.to_owned();
    };
    if !is_environment_variable && !may_hold_secret(line) {
        return line.to_owned();
    }
    let (key, values) = line.split_at(separator + 1);
    let mut masked = key.to_owned();
    for c in values.chars() {
        if c == ' ' {
            masked.push(' ');
        } else {
            // One star for each UTF-16 unit keeps the diagnostic's columns correct.
            masked += &"*".repeat(c.len_utf16());
        }
    }
    masked
}
