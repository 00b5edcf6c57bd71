//! Applies fixes until the text stops changing, so that a second run finds nothing to change.

use foldhash::HashSet;
use slotwise_api::{Diagnostic, Fix, Report, Severity};
use slotwise_document::Code;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

/// A round applies every listed fix that overlaps no other fix, and checks the text again.
const MAX_ROUNDS: usize = 200;

/// Which fixes may be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    Safe,
    /// Also unsafe fixes, where a finding has only one fix.
    Unsafe,
}

#[derive(Clone, Debug)]
pub struct Repaired {
    pub text: String,
    pub applied: Vec<Applied>,
    /// The report on the new text.
    pub report: Report,
}

impl Repaired {
    /// Whether more findings are left than a report lists, so that their fixes went unseen.
    pub fn has_unlisted_findings(&self) -> bool {
        count(&self.report, &[Code::TooManyFindings]) > 0
    }
}

/// A fix that was applied, and the finding that offered it.
#[derive(Clone, Debug)]
pub struct Applied {
    pub code: String,
    pub path: Option<String>,
    /// The line in the text as it was when the fix was applied.
    pub line: Option<usize>,
    pub fix: Fix,
}

/// The fixes did not come to an end, so none is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsettled;

impl fmt::Display for Unsettled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "it needs more than {MAX_ROUNDS} rounds of fixes, which is the limit"
        )
    }
}

impl std::error::Error for Unsettled {}

/// `check` gives the report on a text.
pub fn repair(
    check: &mut dyn FnMut(&str) -> Report,
    text: &str,
    allowed: Allowed,
) -> Result<Repaired, Unsettled> {
    let mut repairer = Repairer {
        check,
        allowed,
        withheld: HashSet::default(),
    };
    let start = repairer.checked(text.to_owned());
    let mut now = start.clone();
    // For each text so far, its hash and how many fixes led to it.
    let hasher = foldhash::quality::FixedState::default();
    let mut history = vec![(hasher.hash_one(text), 0)];
    for _ in 0..MAX_ROUNDS {
        let Some(mut next) = repairer.round(&now) else {
            return Ok(now);
        };
        now.applied.append(&mut next.applied);
        now = Repaired {
            applied: now.applied,
            ..next
        };
        let hash = hasher.hash_one(&now.text);
        if let Some(&(_, before)) = history.iter().find(|(earlier, _)| *earlier == hash) {
            // These fixes undo each other, as two uses of one anchor can. Start again without them.
            repairer
                .withheld
                .extend(now.applied.iter().skip(before).map(Applied::identity));
            now = start.clone();
            history.truncate(1);
        } else {
            history.push((hash, now.applied.len()));
        }
    }
    Err(Unsettled)
}

/// What identifies a fix while the text around it changes.
type Identity = (String, Option<String>, String);

impl Applied {
    fn identity(&self) -> Identity {
        (self.code.clone(), self.path.clone(), self.fix.title.clone())
    }

    /// From the start of its first edit to the end of its last.
    fn extent(&self) -> Range<usize> {
        let edits = &self.fix.edits;
        edits.first().map_or(0, |edit| edit.start)..edits.last().map_or(0, |edit| edit.end)
    }
}

struct Repairer<'a> {
    check: &'a mut dyn FnMut(&str) -> Report,
    allowed: Allowed,
    /// Fixes that turned out to do harm.
    withheld: HashSet<Identity>,
}

impl Repairer<'_> {
    fn checked(&mut self, text: String) -> Repaired {
        let report = (self.check)(&text);
        Repaired {
            text,
            applied: Vec::new(),
            report,
        }
    }

    /// The text after one batch of fixes, with only that batch as `applied`. `None` if no fix is left.
    fn round(&mut self, now: &Repaired) -> Option<Repaired> {
        let mut batch = self.batch(&now.report);
        while !batch.is_empty() {
            let next = self.checked(apply(&now.text, &batch));
            if !is_damaged(&now.report, &next.report) {
                return Some(Repaired {
                    applied: batch,
                    ..next
                });
            }
            // Two fixes that are each correct can add the same key.
            if let [only] = batch.as_slice() {
                self.withheld.insert(only.identity());
                batch = self.batch(&now.report);
            } else {
                batch.truncate(batch.len() / 2);
            }
        }
        None
    }

    /// Fixes that do not overlap, in the order of the text.
    fn batch(&self, report: &Report) -> Vec<Applied> {
        let offered = report
            .diagnostics
            .iter()
            .filter_map(|found| self.choose(found));
        let mut batch: Vec<Applied> = offered
            .filter(|each| !self.withheld.contains(&each.identity()))
            .collect();
        // A safe fix often removes the reason for an unsafe one, so the safe ones go first.
        if batch.iter().any(|each| each.fix.safe) {
            batch.retain(|each| each.fix.safe);
        }
        batch.sort_by_key(|each| each.extent().start);
        batch.dedup_by(|later, earlier| later.extent().start <= earlier.extent().end);
        batch
    }

    /// A note is not a mistake, so its fix is never applied. A choice between fixes is left to the author.
    fn choose(&self, found: &Diagnostic) -> Option<Applied> {
        if found.severity == Severity::Info {
            return None;
        }
        let fix = match found.fixes.as_deref()? {
            [only] if self.allowed == Allowed::Unsafe => only,
            fixes => fixes.iter().find(|fix| fix.safe)?,
        };
        Some(Applied {
            code: found.code.clone(),
            path: found.path.clone(),
            line: found.line,
            fix: fix.clone(),
        })
    }
}

fn apply(text: &str, batch: &[Applied]) -> String {
    let edits = batch.iter().flat_map(|each| &each.fix.edits);
    let all = Fix {
        title: String::new(),
        safe: false,
        edits: edits.cloned().collect(),
    };
    all.apply(text)
}

/// Whether a text that could be read no longer can, or has gained a repeated key.
fn is_damaged(before: &Report, after: &Report) -> bool {
    const UNREADABLE: [Code; 3] = [Code::Syntax, Code::TabIndent, Code::TooLarge];
    let has_more = |codes: &[Code]| count(after, codes) > count(before, codes);
    count(before, &UNREADABLE) == 0 && (has_more(&UNREADABLE) || has_more(&[Code::DuplicateKey]))
}

fn count(report: &Report, codes: &[Code]) -> usize {
    let is_counted = |found: &&Diagnostic| codes.iter().any(|code| code.name() == found.code);
    report.diagnostics.iter().filter(is_counted).count()
}
