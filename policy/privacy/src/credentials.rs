//! Recognises a credential by its name or by its shape.

/// A key or a variable holds a credential if its name has one of these endings.
const NAME_ENDINGS: [&str; 19] = [
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "keyid",
    "credential",
    "credentials",
    "creds",
    "auth",
    "authorization",
    "connectionstring",
    "dsn",
    "webhook",
    "webhookurl",
    "signature",
];
/// These are too short to be endings, so they count only as the last word of a name.
const LAST_WORDS: [&str; 3] = ["pw", "pat", "sig"];
/// A name or a last word that is one typo away from these counts too.
const OFTEN_MISSPELT: [&str; 8] = [
    "password",
    "secret",
    "token",
    "credential",
    "accesskey",
    "apikey",
    "secretkey",
    "connectionstring",
];
/// Kubernetes fields and plain words that have such an ending, but hold no credential.
const HARMLESS: [&str; 5] = [
    "key",
    "topologykey",
    "automountserviceaccounttoken",
    "serviceaccounttoken",
    "bypass",
];
/// The prefixes of well-known tokens.
const TOKEN_PREFIXES: [&str; 14] = [
    "hf_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "sk-",
    "AKIA",
    "ASIA",
    "AIza",
    "eyJ",
    "-----BEGIN",
];
/// The length of an AWS key id. A shorter word with a token's prefix may well be a name, such as `sk-learn-job`.
const CERTAIN_TOKEN_LENGTH: usize = 20;
const POSSIBLE_TOKEN_LENGTH: usize = 10;
/// Anyone who knows a URL with one of these parts can post to it.
const WEBHOOK_PARTS: [&str; 4] = ["hooks.", "/hooks/", "webhook", "chat.googleapis.com"];

/// Whether `typed` is the name, with at most one typo, or two in a long name. Case does not count.
pub fn is_typo_of(typed: &str, name: &str) -> bool {
    let typos = 1 + name.len() / 12;
    let ends = |text: &str| {
        [text.bytes().next(), text.bytes().last()].map(|end| end.map(|it| it.to_ascii_lowercase()))
    };
    // Comparing the lengths and the ends is far quicker, and rules out nearly every key.
    let ([first, last], [name_first, name_last]) = (ends(typed), ends(name));
    typed.len().abs_diff(name.len()) <= typos
        && (first == name_first || last == name_last)
        && strsim::osa_distance(&typed.to_ascii_lowercase(), &name.to_ascii_lowercase()) <= typos
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    let joined = name.replace(['_', '-'], "");
    let is_misspelt = |word: &&str| {
        last_word != "tokens" && (is_typo_of(last_word, word) || is_typo_of(&joined, word))
    };
    !HARMLESS.contains(&joined.as_str())
        && (NAME_ENDINGS.iter().any(|ending| joined.ends_with(ending))
            || LAST_WORDS.contains(&last_word)
            || OFTEN_MISSPELT.iter().any(is_misspelt))
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Each word, with the offset at which it starts.
fn words(text: &str) -> Vec<(usize, &str)> {
    let (mut words, mut start) = (Vec::new(), 0);
    for piece in text.split_inclusive(|c| !is_word_character(c)) {
        let word = piece.trim_end_matches(|c| !is_word_character(c));
        if !word.trim_matches('-').is_empty() {
            words.push((start, word));
        }
        start += piece.len();
    }
    words
}

fn is_token(word: &str, least_length: usize) -> bool {
    word.len() >= least_length && TOKEN_PREFIXES.iter().any(|it| word.starts_with(it))
}

/// `rest` is the text after a URL's `://`.
fn is_secret_url(rest: &str) -> bool {
    let url = rest.split(char::is_whitespace).next().unwrap_or_default();
    let host = url.split('/').next().unwrap_or_default();
    host.contains('@') || WEBHOOK_PARTS.iter().any(|part| url.contains(part))
}

/// The offset of the first credential in a value: a token, a secret URL, or what follows a name as in `DB_PWD=…`,
/// `token: …` or `--password …`.
pub fn secret_start(text: &str) -> Option<usize> {
    for (start, word) in words(text) {
        let after = text.get(start + word.len()..).unwrap_or_default();
        if is_token(word, CERTAIN_TOKEN_LENGTH) || word == "-----BEGIN" {
            return Some(start);
        }
        if let Some(rest) = after.strip_prefix("://") {
            if is_secret_url(rest) {
                return Some(text.len() - rest.len());
            }
            continue;
        }
        let is_assigned = after
            .trim_start_matches(['"', '\'', '\\', ' '])
            .starts_with(['=', ':']);
        let is_given = after.starts_with(' ') && (start == 0 || word.starts_with("--"));
        if (is_assigned || is_given) && is_secret_name(word) {
            let value = after.trim_start_matches(['"', '\'', '\\', ' ', '=', ':']);
            if !value.is_empty() {
                return Some(text.len() - value.len());
            }
        }
    }
    None
}

/// Whether a line is worth a warning before it is shared. When in doubt, it is.
pub fn may_hold_a_secret(line: &str) -> bool {
    let words = words(line);
    let mut previous = "";
    for (position, (_, word)) in words.iter().enumerate() {
        // The value follows a name on its line. A flag's value, or a variable's, may be on the next line.
        let has_value = position + 1 < words.len()
            || word.starts_with("--")
            || matches!(previous, "name" | "kind");
        if is_token(word, POSSIBLE_TOKEN_LENGTH) || (has_value && is_secret_name(word)) {
            return true;
        }
        previous = word;
    }
    secret_start(line).is_some()
}
