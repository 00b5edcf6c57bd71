//! The kinds that cannot be read from a live cluster, described for the page and the terminal.

use crate::Kind;

/// Why a kind cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnreadReason {
    Forbidden,
    Absent,
    Failing,
    /// The kind was read earlier, and those objects are still in use.
    Outdated,
}

impl UnreadReason {
    /// Whether the kind belongs to an add-on that is not installed, which needs no action.
    pub fn is_missing_add_on(self, kind: Kind) -> bool {
        self == UnreadReason::Absent && kind.is_add_on()
    }

    /// Writes one line that names each kind once. Returns `None` for an empty list.
    pub fn line(unread_kinds: &[(Kind, UnreadReason)]) -> Option<String> {
        let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
        for (kind, unread_reason) in unread_kinds {
            let heading = unread_reason.heading(*kind);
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
            UnreadReason::Forbidden => {
                "Not checked, because Slotwise has no permission to list and watch"
            }
            UnreadReason::Absent if kind.is_add_on() => "Optional add-ons not found",
            UnreadReason::Absent => "Not checked, because the server does not have",
            UnreadReason::Failing => "Not checked, because the server failed to list",
            UnreadReason::Outdated => "Out of date, because Slotwise cannot watch",
        }
    }
}

#[test]
fn kinds_with_the_same_cause_share_a_sentence() {
    let unread_kinds = [
        (Kind::ResourceQuota, UnreadReason::Forbidden),
        (Kind::NodePool, UnreadReason::Absent),
        (Kind::LimitRange, UnreadReason::Forbidden),
    ];
    let line = "Not checked, because Slotwise has no permission to list and watch: \
        resourcequotas, limitranges. Optional add-ons not found: nodepools.";
    assert_eq!(UnreadReason::line(&unread_kinds).as_deref(), Some(line));
    assert_eq!(UnreadReason::line(&[]), None);
}
