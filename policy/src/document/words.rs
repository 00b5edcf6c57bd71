//! Small pieces of messages: quoting, lists, counts and near misses.

/// The user's text in backticks, cut short and kept on one line.
pub fn quote(text: &str) -> String {
    let mut shown: String = text.chars().take(80).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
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

fn distance(typed: &str, known: &str) -> usize {
    let fold = |text: &str| -> String {
        text.chars().take(100).filter(|c| !"_- ".contains(*c)).map(|c| c.to_ascii_lowercase()).collect()
    };
    strsim::osa_distance(&fold(typed), &fold(known))
}

/// The name that `typed` is most likely a slip for, if any is close.
pub fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let allowed = (typed.len() / 4).clamp(usize::from(typed.len() > 2), 3);
    let scored = known.iter().filter(|name| **name != typed).map(|name| (distance(typed, name), *name));
    scored.min().filter(|(distance, _)| *distance <= allowed).map(|(_, name)| name)
}

/// Up to `most` names, the closest first.
pub fn closest<'a>(typed: &str, known: &[&'a str], most: usize) -> Vec<&'a str> {
    let mut left = known.to_vec();
    let mut best = Vec::new();
    while let Some(name) = left.iter().copied().min_by_key(|name| distance(typed, name)).filter(|_| best.len() < most) {
        left.retain(|other| *other != name);
        best.push(name);
    }
    best
}
