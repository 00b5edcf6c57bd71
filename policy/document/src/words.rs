//! Small pieces of messages: quoting, lists, counts and near misses.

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

/// A key. `password:hunter2`, without the space, parses as one key, so stop at the colon.
pub fn key(text: &str) -> String {
    match text.split_once([':', '=']) {
        Some((name, _)) => quote(&format!("{name}:…")),
        None => quote(text),
    }
}

/// "`a`, `b` and 3 more".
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

/// A message's first sentence, to stand inside another.
pub fn clause(message: &str) -> String {
    let ends = message.match_indices(". ").map(|(at, _)| at);
    let mut outside_quotes = ends
        .filter_map(|at| message.get(..at))
        .filter(|before| before.matches('`').count() % 2 == 0);
    let mut letters = outside_quotes
        .next()
        .unwrap_or(message)
        .trim_end_matches('.')
        .chars();
    let is_name = [
        "Determined",
        "Stock",
        "JupyterHub",
        "Kueue",
        "KubeSpawner",
        "CPU",
        "YAML",
    ]
    .iter()
    .any(|name| message.starts_with(name));
    letters
        .next()
        .map(|first| {
            if is_name {
                first
            } else {
                first.to_ascii_lowercase()
            }
        })
        .into_iter()
        .chain(letters)
        .collect()
}

/// "1 node", "2 nodes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Without what a slip often changes: case, and the marks between words.
fn folded(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    letters.extend(text.chars().filter(|c| !matches!(c, '_' | '-' | ' ')));
    letters.make_ascii_lowercase();
    letters
}

/// How many edits lie between a folded text and a name.
fn distance(typed: &str, name: &str) -> usize {
    /// No name in Kubernetes is longer, and the cost is the product of the lengths.
    const LONGEST: usize = 317;
    if typed.len().max(name.len()) > LONGEST {
        return usize::MAX;
    }
    strsim::osa_distance(typed, &folded(name))
}

/// The names that `typed` could be a slip for, with their distances, the closest first.
fn near<'a>(typed: &str, known: &[&'a str]) -> Vec<(usize, &'a str)> {
    let allowed = (typed.len() / 4).clamp(usize::from(typed.len() > 2), 3);
    let letters = folded(typed);
    let length = letters.chars().count();
    let mut near = Vec::new();
    for &name in known.iter().filter(|name| **name != typed) {
        if folded(name).chars().count().abs_diff(length) <= allowed {
            near.push((distance(&letters, name), name));
        }
    }
    near.retain(|(distance, _)| *distance <= allowed);
    near.sort_unstable();
    near.dedup();
    near
}

/// The name that `typed` is most likely a slip for, if any is close.
pub fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    near(typed, known).first().map(|(_, name)| *name)
}

/// Whether only the nearest name can have been meant. Another digit is never taken for a slip.
pub fn is_evident(typed: &str, known: &[&str]) -> bool {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    match near(typed, known)[..] {
        [(_, name)] | [(0, name), (1.., _), ..] => digits(name) == digits(typed),
        _ => false,
    }
}

/// The name that was meant if that is evident, or else up to three to choose from.
pub fn candidates<'a>(typed: &str, known: &[&'a str]) -> Vec<&'a str> {
    let mut best = closest(typed, known, 3);
    if let [first, second, ..] = best[..]
        && nearest(typed, known).is_some()
        && distance(&folded(typed), first) < distance(&folded(typed), second)
    {
        best.truncate(1);
    }
    best
}

/// Up to `most` names, the closest first.
pub fn closest<'a>(typed: &str, known: &[&'a str], most: usize) -> Vec<&'a str> {
    let typed = folded(typed);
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
