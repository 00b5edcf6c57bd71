//! Small pieces of messages: quoting, lists, counts and suggestions for typos.

/// The user's text in backticks, cut short and kept on one line.
pub fn quote(text: &str) -> String {
    let mut shown: String = text
        .chars()
        .take(80)
        .map(|c| if c.is_control() { '\u{fffd}' } else { c })
        .collect();
    if text.chars().nth(80).is_some() {
        shown.push('…');
    }
    format!("`{shown}`")
}

/// Quotes a key, up to any `:` or `=`. Without a space, `password:hunter2` parses as one key, and holds a secret.
pub fn key(text: &str) -> String {
    match text.split_once([':', '=']) {
        Some((name, _)) => quote(&format!("{name}:…")),
        None => quote(text),
    }
}

/// Lists quoted names, as in "`a`, `b` and 3 more".
pub fn list(names: &[&str], joiner: &str) -> String {
    const SHOWN: usize = 8;
    let mut shown: Vec<String> = names.iter().take(SHOWN).map(|name| quote(name)).collect();
    if names.len() > SHOWN {
        shown.push(format!("{} more", names.len() - SHOWN));
    }
    match shown.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} {joiner} {last}", rest.join(", ")),
        None => "none".to_owned(),
    }
}

/// As `list`, for anything that can be shown.
pub fn list_of(items: impl IntoIterator<Item = impl ToString>, joiner: &str) -> String {
    let names: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    list(&Vec::from_iter(names.iter().map(String::as_str)), joiner)
}

/// A message's first sentence, for use inside another sentence. The first letter becomes lowercase, unless the first
/// word is a name.
pub fn clause(message: &str) -> String {
    let mut clause = first_sentence(message).to_owned();
    if !starts_with_a_name(&clause)
        && let Some(first_letter) = clause.get_mut(..1)
    {
        first_letter.make_ascii_lowercase();
    }
    clause
}

/// The first sentence, without its full stop. A full stop between backticks ends no sentence.
fn first_sentence(message: &str) -> &str {
    for (end, _) in message.match_indices(". ") {
        let sentence = message.get(..end).unwrap_or_default();
        if sentence.matches('`').count().is_multiple_of(2) {
            return sentence.trim_end_matches('.');
        }
    }
    message.trim_end_matches('.')
}

fn starts_with_a_name(sentence: &str) -> bool {
    /// Products and kinds that have no other meaning here. Names with a second capital letter need no entry.
    const NAMES: [&str; 18] = [
        "Argo",
        "Azure",
        "Deployment",
        "Determined",
        "Google",
        "Helm",
        "Job",
        "Karpenter",
        "Knative",
        "Kubeflow",
        "Kubernetes",
        "Kueue",
        "Linux",
        "Ray",
        "Slotwise",
        "Slurm",
        "Volcano",
        "Windows",
    ];
    /// Kinds that are also everyday words. They are names only before an object's name, as in "Pod `a`".
    const EVERYDAY_KINDS: [&str; 6] = ["Namespace", "Node", "Notebook", "Pod", "Secret", "Service"];

    let word_end = sentence
        .find(|c: char| !c.is_ascii_alphanumeric())
        .unwrap_or(sentence.len());
    let (word, rest) = sentence.split_at(word_end);
    let singular = word.strip_suffix('s').unwrap_or(word);
    // This covers PersistentVolumeClaim, JupyterHub, GPUs and H100.
    let has_later_capital_or_digit = word.bytes().skip(1).any(|byte| !byte.is_ascii_lowercase());
    has_later_capital_or_digit
        || NAMES.contains(&word)
        || NAMES.contains(&singular)
        || (EVERYDAY_KINDS.contains(&singular) && rest.starts_with(" `"))
        || sentence.starts_with("Pod Security")
}

/// A number with its noun, as in "1 node" or "2 nodes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Removes what a typo often changes: upper case, and the separators between words.
fn normalised(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    letters.extend(text.chars().filter(|c| !matches!(c, '_' | '-' | ' ')));
    letters.make_ascii_lowercase();
    letters
}

/// The edit distance between `typed`, which is already normalised, and a name.
fn distance(typed: &str, name: &str) -> usize {
    /// No name in Kubernetes is longer, and the cost is the product of the lengths.
    const LONGEST: usize = 317;
    if typed.len().max(name.len()) > LONGEST {
        return usize::MAX;
    }
    strsim::osa_distance(typed, &normalised(name))
}

/// The names that `typed` could be a typo for, with their distances, the closest first.
fn near<'a>(typed: &str, known: &[&'a str]) -> Vec<(usize, &'a str)> {
    let allowed = (typed.len() / 4).clamp(usize::from(typed.len() > 2), 3);
    let letters = normalised(typed);
    let length = letters.chars().count();
    let mut near = Vec::new();
    for &name in known.iter().filter(|name| **name != typed) {
        if normalised(name).chars().count().abs_diff(length) <= allowed {
            near.push((distance(&letters, name), name));
        }
    }
    near.retain(|(distance, _)| *distance <= allowed);
    near.sort_unstable();
    near.dedup();
    near
}

/// The name that `typed` is most likely a typo for, if any name is close.
pub fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    near(typed, known).first().map(|(_, name)| *name)
}

/// Whether one text contains the other, or at least half of the typed letters are right.
pub fn is_similar(typed: &str, name: &str) -> bool {
    let (letters, other) = (normalised(typed), normalised(name));
    other.contains(&letters)
        || letters.contains(&other)
        || distance(&letters, name) <= letters.len() / 2
}

/// Whether only the nearest name can have been meant. A different digit never counts as a typo.
pub fn is_obvious_typo(typed: &str, known: &[&str]) -> bool {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    match near(typed, known)[..] {
        [(_, name)] | [(0, name), (1.., _), ..] => digits(name) == digits(typed),
        _ => false,
    }
}

/// The one name that was clearly meant, or else up to three names to choose from.
pub fn candidates<'a>(typed: &str, known: &[&'a str]) -> Vec<&'a str> {
    let mut best = closest(typed, known, 3);
    if let [first, second, ..] = best[..]
        && nearest(typed, known).is_some()
        && distance(&normalised(typed), first) < distance(&normalised(typed), second)
    {
        best.truncate(1);
    }
    best
}

/// Up to `most` names, the closest first.
pub fn closest<'a>(typed: &str, known: &[&'a str], most: usize) -> Vec<&'a str> {
    let typed = normalised(typed);
    let mut scored: Vec<(usize, &str)> = known
        .iter()
        .map(|name| (distance(&typed, name), *name))
        .collect();
    scored.sort_unstable();
    scored.dedup();
    scored
        .into_iter()
        .take(most)
        .map(|(_, name)| name)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::clause;

    #[test]
    fn a_clause_is_the_first_sentence_with_a_lowercase_start() {
        for (message, expected) in [
            ("The key is set twice. Remove one.", "the key is set twice"),
            (
                "A name such as `a. b` is invalid. Fix it.",
                "a name such as `a. b` is invalid",
            ),
            (
                "Pod affinity rules out every node.",
                "pod affinity rules out every node",
            ),
            ("Nodes are missing.", "nodes are missing"),
            ("Jobless nodes exist.", "jobless nodes exist"),
            ("`Replicas` is unknown.", "`Replicas` is unknown"),
            ("Überall.", "Überall"),
            ("", ""),
        ] {
            assert_eq!(clause(message), expected);
        }
    }

    #[test]
    fn a_clause_keeps_the_capital_of_a_name() {
        for sentence in [
            "PersistentVolumeClaim `data` does not exist",
            "ResourceQuota `gpus` is full",
            "Job `train` has no containers",
            "Deployments need a selector",
            "Pod `a` has no containers",
            "Node `h100-11` is cordoned",
            "Pod Security forbids `hostPID`",
            "Determined's master refuses the key",
            "Kubernetes refuses the key",
            "JupyterHub ignores the key",
            "GPUs cannot be shared",
            "H100 nodes are full",
        ] {
            assert_eq!(clause(&format!("{sentence}.")), sentence);
        }
    }
}
