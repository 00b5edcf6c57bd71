//! Node names that fit on a tile, and keep the part in which they differ.

/// In characters.
const ROOM: usize = 18;
const SEPARATORS: [char; 2] = ['-', '.'];

/// What all of a pool's names start and end with, in whole words.
#[derive(Clone, Default, PartialEq)]
pub struct Common {
    start: String,
    end: String,
}

impl Common {
    pub fn of<'a>(mut names: impl Iterator<Item = &'a str>) -> Common {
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
        Common {
            start: start.to_owned(),
            end: end.to_owned(),
        }
    }

    pub fn shorten(&self, name: &str) -> String {
        let fits = |text: &str| text.chars().count() <= ROOM;
        let own = name
            .strip_suffix(&self.end)
            .filter(|_| !fits(name))
            .unwrap_or(name);
        if fits(own) {
            return own.to_owned();
        }
        let own: Vec<char> = own
            .strip_prefix(&self.start)
            .unwrap_or(own)
            .chars()
            .collect();
        match own.len().saturating_sub(ROOM - 1) {
            0 => format!("…{}", String::from_iter(own)),
            // Clouds put a node's own letters last.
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
        let common = Common::of(names.iter().copied());
        names
            .iter()
            .map(|name| common.shorten(name))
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
