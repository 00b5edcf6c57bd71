//! The one place where a verdict is decided.

use crate::assumption::Assumption;
use crate::cause::Cause;
use foldhash::HashSet;
use slotwise_api::{Blocker, Verdict, WaitsFor};
use slotwise_frontends::assumption::Impact;
use std::sync::Arc;

/// A verdict, and everything that it rests on.
///
/// The fields are private, so every verdict comes from `verdict_of`.
#[derive(Clone, Debug)]
pub struct Decision {
    verdict: Verdict,
    causes: Vec<Cause>,
    waits_for: Vec<WaitsFor>,
    /// Shared, because a large task has thousands, and a decision is copied often.
    blockers: Arc<Vec<Blocker>>,
    assumptions: Vec<Assumption>,
}

/// The worst cause gives the verdict, and pods with no cause against them fit. An assumption that
/// leaves the outcome unknown turns any verdict but `invalid` into `valid`.
fn verdict_of(causes: &[Cause], assumptions: &[Assumption]) -> Verdict {
    let mut verdict = Verdict::Fits;
    for cause in causes {
        verdict = verdict.max(match cause {
            Cause::Unknown(_) => Verdict::Valid,
            Cause::Waits(_) => Verdict::Waits,
            Cause::Never(_) => Verdict::Never,
            Cause::Refused => Verdict::Invalid,
        });
    }
    let is_outcome_unknown = assumptions.iter().any(Assumption::leaves_outcome_unknown);
    if is_outcome_unknown && verdict != Verdict::Invalid {
        return Verdict::Valid;
    }
    verdict
}

/// Whether a wrong assumption with this impact could change the verdict.
fn could_change(impact: Impact, verdict: Verdict) -> bool {
    match (impact, verdict) {
        (Impact::MayBeAdmitted, verdict) => verdict == Verdict::Invalid,
        (_, Verdict::Invalid) => false,
        (Impact::MayNotStart, verdict) => verdict != Verdict::Never,
        (Impact::MayStartSooner, verdict) => verdict != Verdict::Fits,
        (Impact::MayChangeWait, verdict) => verdict == Verdict::Waits,
        (Impact::MayChangeEitherWay | Impact::OutcomeUnknown, _) => true,
    }
}

impl Decision {
    /// The main cause comes first. Only the assumptions that could change the verdict are kept.
    pub(crate) fn new(
        causes: Vec<Cause>,
        blockers: Vec<Blocker>,
        mut assumptions: Vec<Assumption>,
    ) -> Decision {
        let if_assumptions_hold = verdict_of(&causes, &[]);
        assumptions.retain(|assumption| could_change(assumption.impact(), if_assumptions_hold));
        let mut waits_for = Vec::new();
        for cause in &causes {
            if let Cause::Waits(wait) = cause {
                waits_for.extend(wait.waits_for());
            }
        }
        waits_for.sort_unstable();
        waits_for.dedup();
        Decision {
            verdict: verdict_of(&causes, &assumptions),
            causes,
            waits_for,
            blockers: Arc::new(blockers),
            assumptions,
        }
    }

    pub fn because(cause: Cause) -> Decision {
        Decision::new(vec![cause], Vec::new(), Vec::new())
    }

    /// The same decision with more causes and assumptions, decided again.
    pub(crate) fn with(&self, causes: Vec<Cause>, assumptions: Vec<Assumption>) -> Decision {
        Decision {
            waits_for: self.waits_for.clone(),
            blockers: self.blockers.clone(),
            ..Decision::new(
                [self.causes.clone(), causes].concat(),
                Vec::new(),
                [self.assumptions.clone(), assumptions].concat(),
            )
        }
    }

    /// The decision on the pod sets of a workload, which must all run.
    ///
    /// The causes are those of the part at `worst`. If that part can start, the whole also waits for
    /// and assumes everything that the other parts do.
    pub(crate) fn of_parts(parts: &[&Decision], worst: usize) -> Option<Decision> {
        let mut whole = Decision::clone(parts.get(worst)?);
        if !matches!(whole.if_assumptions_hold(), Verdict::Fits | Verdict::Waits) {
            return Some(whole);
        }
        let (mut assumptions, mut listed) = (Vec::new(), HashSet::default());
        if parts.len() > 1 {
            listed.extend(parts.get(worst)?.blockers.iter());
        }
        for (position, other) in parts.iter().enumerate() {
            if position == worst {
                continue;
            }
            assumptions.extend_from_slice(&other.assumptions);
            whole.waits_for.extend(&other.waits_for);
            for blocker in other.blockers.iter() {
                if listed.insert(blocker) {
                    Arc::make_mut(&mut whole.blockers).push(blocker.clone());
                }
            }
        }
        whole.waits_for.sort_unstable();
        whole.waits_for.dedup();
        Some(whole.with(Vec::new(), assumptions))
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The verdict that the causes alone give.
    pub fn if_assumptions_hold(&self) -> Verdict {
        verdict_of(&self.causes, &[])
    }

    pub fn causes(&self) -> &[Cause] {
        &self.causes
    }

    /// Empty unless the verdict is `waits`.
    pub fn waits_for(&self) -> &[WaitsFor] {
        if self.verdict == Verdict::Waits {
            &self.waits_for
        } else {
            &[]
        }
    }

    /// The pods that must end or be evicted. Empty unless the verdict is `waits`.
    pub fn blockers(&self) -> &[Blocker] {
        if self.verdict == Verdict::Waits {
            &self.blockers
        } else {
            &[]
        }
    }

    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cause::{Never, Unknown, Wait};
    use slotwise_frontends::assumption::Assumption as Stated;

    const GATED: Cause = Cause::Waits(Wait::SchedulingGates);
    const NEVER: Cause = Cause::Never(Never::NoNodeEvenIfIdle);
    const UNKNOWN: Cause = Cause::Unknown(Unknown::NoCluster);

    fn decision(causes: Vec<Cause>, impacts: &[Impact]) -> Decision {
        let assume = |impact: &Impact| Stated::new("code", *impact, "a condition").into();
        Decision::new(causes, Vec::new(), impacts.iter().map(assume).collect())
    }

    #[test]
    fn the_worst_cause_decides_unless_the_outcome_is_unknown() {
        use Impact::*;
        // The causes, the assumptions, the verdict, and how many assumptions are kept.
        let table: [(Vec<Cause>, &[Impact], Verdict, usize); 10] = [
            (vec![], &[], Verdict::Fits, 0),
            (vec![], &[MayNotStart, MayStartSooner], Verdict::Fits, 1),
            (vec![], &[OutcomeUnknown], Verdict::Valid, 1),
            (vec![UNKNOWN], &[], Verdict::Valid, 0),
            (vec![GATED, UNKNOWN], &[MayChangeWait], Verdict::Waits, 1),
            (vec![GATED], &[OutcomeUnknown], Verdict::Valid, 1),
            (vec![GATED, NEVER], &[MayNotStart], Verdict::Never, 0),
            (vec![NEVER], &[OutcomeUnknown], Verdict::Valid, 1),
            (
                vec![NEVER, Cause::Refused],
                &[OutcomeUnknown],
                Verdict::Invalid,
                0,
            ),
            (vec![Cause::Refused], &[MayBeAdmitted], Verdict::Invalid, 1),
        ];
        for (causes, impacts, verdict, kept) in table {
            let decided = decision(causes, impacts);
            assert_eq!(
                (decided.verdict(), decided.assumptions().len()),
                (verdict, kept),
                "{decided:?}"
            );
            assert_eq!(decided.waits_for().is_empty(), verdict != Verdict::Waits);
        }
    }

    #[test]
    fn a_whole_that_can_start_rests_on_all_its_parts() {
        let fits = decision(vec![], &[Impact::MayNotStart]);
        let gated = decision(vec![GATED], &[]);
        let preempts = decision(vec![Cause::Waits(Wait::Preemption(Vec::new()))], &[]);
        let whole = Decision::of_parts(&[&fits, &gated, &preempts], 1).unwrap();
        assert_eq!(whole.waits_for(), [WaitsFor::Preemption, WaitsFor::Queue]);
        assert_eq!((whole.causes().len(), whole.assumptions().len()), (1, 1));

        let never = Decision::of_parts(&[&fits, &decision(vec![NEVER], &[])], 1).unwrap();
        assert_eq!(
            (never.verdict(), never.assumptions().len()),
            (Verdict::Never, 0)
        );
    }
}
