//! Finds lines that may hold a secret, before a text is shared. When in doubt, a line is reported.

/// A key or a variable is suspect if its name has one of these endings.
const SECRET_NAME_ENDINGS: [&str; 10] = [
    "password",
    "passwd",
    "pass",
    "secret",
    "token",
    "key",
    "credential",
    "credentials",
    "auth",
    "connectionstring",
];
/// Kubernetes fields and plain words that have such an ending, but hold no secret.
const HARMLESS: [&str; 4] = [
    "key",
    "topologykey",
    "automountserviceaccounttoken",
    "bypass",
];
/// The prefixes of well-known tokens.
const TOKEN_PREFIXES: [&str; 9] = [
    "hf_",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "sk-",
    "AKIA",
    "eyJ",
    "-----BEGIN",
];

/// Returns the numbers of the suspect lines, starting at 1.
pub fn lines_like_secrets(text: &str) -> Vec<usize> {
    let numbered = text.lines().zip(1..);
    numbered
        .filter(|(line, _)| may_hold_a_secret(line))
        .map(|(_, number)| number)
        .collect()
}

fn may_hold_a_secret(line: &str) -> bool {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    let words: Vec<&str> = words
        .filter(|word| !word.trim_matches('-').is_empty())
        .collect();
    let is_token = |word: &&str| {
        TOKEN_PREFIXES
            .iter()
            .any(|start| word.starts_with(start) && word.len() >= 10)
    };
    // A name is followed by its value, or is itself the value of a variable's `name`.
    let names_a_secret = |pair: &[&str]| {
        is_secret_name(pair[0]) || (matches!(pair[0], "name" | "kind") && is_secret_name(pair[1]))
    };
    let has_login = |url: &str| {
        url.split('/')
            .next()
            .and_then(|host| host.split_once('@'))
            .is_some_and(|(user, _)| user.contains(':'))
    };
    words.iter().any(is_token)
        || words.windows(2).any(names_a_secret)
        || line.split("://").skip(1).any(has_login)
}

fn is_secret_name(word: &str) -> bool {
    let word = word.to_ascii_lowercase().replace(['_', '-'], "");
    SECRET_NAME_ENDINGS.iter().any(|name| word.ends_with(name))
        && !HARMLESS.contains(&word.as_str())
}

#[test]
fn secrets_are_found_and_references_to_secrets_are_not() {
    for line in [
        "password: hunter2",
        "  - WANDB_API_KEY=0123",
        "- name: HF_TOKEN",
        "kind: Secret",
        r#"{"secret_key":"a"}"#,
        "args: [--hub, hf_abcdefghijkl]",
        "url: postgres://ada:pw@db/x",
    ] {
        assert_eq!(lines_like_secrets(&format!("a: b\n{line}")), [2], "{line}");
    }
    let harmless = "- {key: nvidia.com/gpu, operator: Exists}\nmax_tokens: 5\nsecretName: a\n\
        topologyKey: zone\nimage: https://a.example/b@sha256:1";
    assert_eq!(lines_like_secrets(harmless), [0; 0]);
}
