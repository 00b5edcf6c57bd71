//! Shortens node names to fit on a tile, keeping the part in which the names differ.

/// The length of a name that fits, in characters.
const MAX_CHARS: usize = 18;
const SEPARATORS: [char; 2] = ['-', '.'];

/// The prefix and the suffix that all of a pool's node names share, in whole words.
#[derive(Clone, Default, PartialEq)]
pub struct SharedAffixes {
    start: String,
    end: String,
}

impl SharedAffixes {
    pub fn of<'a>(mut names: impl Iterator<Item = &'a str>) -> SharedAffixes {
        let first = names.next().unwrap_or_default();
        let mut start = first.trim_end_matches(|c| !SEPARATORS.contains(&c));
        let mut end = first.find('.').map_or("", |dot| &first[dot..]);
        for name in names {
            while !name.starts_with(start) {
                start = start[..start.len() - 1].trim_end_matches(|c| !SEPARATORS.contains(&c));
            }
            while !name.ends_with(end) {
                end = end[1..].trim_start_matches(|c| c != '.');
            }
        }
        SharedAffixes {
            start: start.to_owned(),
            end: end.to_owned(),
        }
    }

    pub fn shorten(&self, name: &str) -> String {
        let fits = |text: &str| text.chars().count() <= MAX_CHARS;
        if fits(name) {
            return name.to_owned();
        }
        let own = name.strip_suffix(&self.end).unwrap_or(name);
        if fits(own) {
            return own.to_owned();
        }
        let own: Vec<char> = own
            .strip_prefix(&self.start)
            .unwrap_or(own)
            .chars()
            .collect();
        match own.len().saturating_sub(MAX_CHARS - 1) {
            0 => format!("…{}", String::from_iter(own)),
            // Cloud providers put the unique part of a node's name last.
            excess => format!(
                "{}…{}",
                String::from_iter(&own[..5]),
                String::from_iter(&own[5 + excess..])
            ),
        }
    }
}

#[test]
fn long_names_are_told_apart() {
    let short = |names: &[&str]| {
        let affixes = SharedAffixes::of(names.iter().copied());
        names
            .iter()
            .map(|name| affixes.shorten(name))
            .collect::<Vec<_>>()
    };
    let gke = [
        "gke-research-prod-a100-pool-1f2e3d4c-x7k2",
        "gke-research-prod-a100-pool-9a8b7c6d-x7k2",
    ];
    assert_eq!(short(&gke), ["…1f2e3d4c-x7k2", "…9a8b7c6d-x7k2"]);
    let eks = ["ip-10-0-1-17.ec2.internal", "ip-10-0-2-17.ec2.internal"];
    assert_eq!(short(&eks), ["ip-10-0-1-17", "ip-10-0-2-17"]);
    assert_eq!(
        short(&["a-1", "gke-research-prod-l4-0a1b2c3d-q9zz"]),
        ["a-1", "gke-r…a1b2c3d-q9zz"]
    );
}
