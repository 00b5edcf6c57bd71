//! The kinds that a live cluster does not give, in the words that the page and the terminal share.

use crate::Kind;

/// Why a kind is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Forbidden,
    Absent,
    Failing,
    /// It was read before, and what was read then is still in use.
    Outdated,
}

impl Gap {
    /// One line that names each kind once. `None` if there are none.
    pub fn line(gaps: &[(Kind, Gap)]) -> Option<String> {
        let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
        for (kind, gap) in gaps {
            let heading = gap.heading(*kind);
            match groups.iter_mut().find(|(known, _)| *known == heading) {
                Some((_, names)) => names.push(kind.plural()),
                None => groups.push((heading, vec![kind.plural()])),
            }
        }
        groups
            .iter()
            .map(|(heading, names)| format!("{heading}: {}.", names.join(", ")))
            .reduce(|line, sentence| format!("{line} {sentence}"))
    }

    fn heading(self, kind: Kind) -> &'static str {
        match self {
            Gap::Forbidden => "Not checked, without permission to list and watch them",
            Gap::Absent if kind.is_add_on() => "Optional add-ons not found",
            Gap::Absent => "Not checked, as the server does not offer them",
            Gap::Failing => "Not checked, as listing them failed",
            Gap::Outdated => "Out of date, until they can be read again",
        }
    }
}

#[test]
fn kinds_with_the_same_cause_share_a_sentence() {
    let gaps = [
        (Kind::ResourceQuota, Gap::Forbidden),
        (Kind::NodePool, Gap::Absent),
        (Kind::LimitRange, Gap::Forbidden),
    ];
    let line = "Not checked, without permission to list and watch them: resourcequotas, \
        limitranges. Optional add-ons not found: nodepools.";
    assert_eq!(Gap::line(&gaps).as_deref(), Some(line));
    assert_eq!(Gap::line(&[]), None);
}
