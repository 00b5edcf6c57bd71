//! Searches one node for devices for the claims of one pod, in the order in which the scheduler
//! tries them.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/dynamic-resource-allocation/structured`.

use super::DeviceReason;
use super::counters::ConsumedCounters;
use super::demand::{Choice, Claim, MatchAttribute};
use slotwise_cluster::inventory::{Answer, Device, Inventory, Scalar, SliceDevices};
use slotwise_cluster::stores::devices::{DeviceTaint, MAX_PER_CLAIM};

/// One search tries at most this many devices. After that, its result is an assumption.
pub const MAX_TRIES: usize = 4096;
/// One search holds at most this many devices at once, because it recurses for each device.
const MAX_PICKS: usize = 128;

/// A device that a node can reach.
pub struct CandidateDevice<'a> {
    pub device: &'a Device,
    pub batch: &'a SliceDevices,
    pub is_taken: bool,
    /// The device's taints. They are left out to learn whether taints are why a search fails.
    pub taints: &'a [DeviceTaint],
}

/// Why a search ends without devices. Each `usize` is a claim's position in the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AllocationError {
    /// The node has too few free devices that match.
    Unmet(usize),
    /// The scheduler gives up on the pod, even if other nodes have devices.
    Aborted(usize, DeviceReason),
    /// A selector cannot be evaluated here, so the result is not known.
    UnknownSelector(usize),
    /// The search reached `MAX_TRIES` or `MAX_PICKS`, so the result is not known.
    TooManyTries(usize),
}

/// One device that the search has given to one choice of a claim.
struct Pick<'a> {
    candidate: usize,
    claim: usize,
    choice: &'a Choice,
}

/// Identifies a request by its claim's position in the search, and its own position in the claim.
#[derive(Clone, Copy)]
struct RequestIndex {
    claim: usize,
    request: usize,
}

struct Search<'a> {
    claims: &'a [&'a Claim],
    candidates: &'a [CandidateDevice<'a>],
    inventory: &'a Inventory,
    /// What was consumed before the search began, and by the devices that `pass_over` has seen.
    consumed: ConsumedCounters,
    picks: Vec<Pick<'a>>,
    tries: usize,
    /// The last claim that the search reached. A failure is reported for that claim.
    furthest: usize,
}

/// Finds devices for all of the claims, and marks those devices as taken.
pub fn allocate(
    claims: &[&Claim],
    candidates: &mut [CandidateDevice<'_>],
    consumed: &mut ConsumedCounters,
    inventory: &Inventory,
) -> Result<(), AllocationError> {
    let mut search = Search {
        claims,
        candidates,
        inventory,
        consumed: consumed.clone(),
        picks: Vec::new(),
        tries: 0,
        furthest: 0,
    };
    search.check_without_search()?;
    if !search.satisfy(RequestIndex {
        claim: 0,
        request: 0,
    })? {
        return Err(AllocationError::Unmet(search.position(search.furthest)));
    }
    let kept = search.picks.iter().filter(|pick| !pick.choice.is_admin);
    for at in kept.map(|pick| pick.candidate).collect::<Vec<_>>() {
        if let Some(candidate) = candidates.get_mut(at) {
            candidate.is_taken = true;
            consumed.add(candidate.device);
        }
    }
    Ok(())
}

impl<'a> Search<'a> {
    fn position(&self, claim: usize) -> usize {
        self.claims.get(claim).map_or(0, |claim| claim.position)
    }

    /// Finds the failures that need no search: errors in a request for all devices, and counts that
    /// are too large for the node.
    fn check_without_search(&self) -> Result<(), AllocationError> {
        let mut is_clear = self
            .candidates
            .iter()
            .all(|candidate| candidate.batch.is_valid);
        for (at, claim) in self.claims.iter().enumerate() {
            for choice in claim.requests.iter().flatten() {
                is_clear &= choice.is_clear();
                if choice.count.is_none()
                    && self.all_matching(at, choice)?.len() > MAX_PER_CLAIM
                    && claim.requests.iter().all(|ways| ways.len() == 1)
                {
                    return Err(AllocationError::Aborted(
                        claim.position,
                        DeviceReason::TooMany,
                    ));
                }
            }
        }
        if !is_clear {
            return Ok(());
        }
        let mut left = self
            .candidates
            .iter()
            .filter(|candidate| !candidate.is_taken)
            .count();
        for claim in self.claims {
            for choices in &claim.requests {
                let possible = choices.iter().filter(|choice| self.has_enough_for(choice));
                let needs = possible.map(|choice| {
                    if choice.is_admin {
                        0
                    } else {
                        choice.count.unwrap_or(1)
                    }
                });
                left = needs
                    .min()
                    .and_then(|least| left.checked_sub(least))
                    .ok_or(AllocationError::Unmet(claim.position))?;
            }
        }
        Ok(())
    }

    fn has_enough_for(&self, choice: &Choice) -> bool {
        let usable = self
            .candidates
            .iter()
            .filter(|candidate| self.is_usable(choice, candidate));
        usable
            .filter(|candidate| choice.answer(candidate.device) == Answer::Yes)
            .count()
            >= choice.count.unwrap_or(1)
    }

    /// Satisfies this request and all later requests. If that fails, `picks` is left as it was.
    fn satisfy(&mut self, mut request_index: RequestIndex) -> Result<bool, AllocationError> {
        let choices = loop {
            let Some(claim) = self.claims.get(request_index.claim) else {
                return Ok(true);
            };
            match claim.requests.get(request_index.request) {
                Some(choices) => break choices,
                None => {
                    request_index = RequestIndex {
                        claim: request_index.claim + 1,
                        request: 0,
                    }
                }
            }
        };
        self.furthest = self.furthest.max(request_index.claim);
        for choice in choices {
            let is_met = match choice.count {
                Some(count) => {
                    self.has_room(request_index, count)
                        && self.pick_some(request_index, choice, count, 0)?
                }
                None => self.pick_all(request_index, choice)?,
            };
            if is_met {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn satisfy_next(&mut self, request_index: RequestIndex) -> Result<bool, AllocationError> {
        self.satisfy(RequestIndex {
            request: request_index.request + 1,
            ..request_index
        })
    }

    /// Whether the claim can hold `more` devices without exceeding the API's limit.
    fn has_room(&self, request_index: RequestIndex, more: usize) -> bool {
        self.picks
            .iter()
            .filter(|pick| pick.claim == request_index.claim)
            .count()
            + more
            <= MAX_PER_CLAIM
    }

    /// Picks `count` devices, starting at the candidate with the position `first`, and then
    /// satisfies the later requests.
    fn pick_some(
        &mut self,
        request_index: RequestIndex,
        choice: &'a Choice,
        count: usize,
        first: usize,
    ) -> Result<bool, AllocationError> {
        if count == 0 {
            return self.satisfy_next(request_index);
        }
        for (at, candidate) in self.candidates.iter().enumerate().skip(first) {
            if !candidate.batch.is_valid {
                return Err(AllocationError::Aborted(
                    self.position(request_index.claim),
                    DeviceReason::InvalidPool,
                ));
            }
            if !(self.is_free(request_index, choice, at)
                && self.matches(request_index.claim, choice, candidate)?
                && self.has_counters_for(candidate))
            {
                continue;
            }
            if !choice.tolerates(candidate.taints) || !self.agrees(request_index, choice, candidate)
            {
                self.pass_over(candidate);
                continue;
            }
            if choice.is_clear() && self.count_compatible(choice, at, count) < count {
                continue;
            }
            self.pick(request_index, choice, at)?;
            if self.pick_some(request_index, choice, count - 1, at + 1)? {
                return Ok(true);
            }
            self.picks.pop();
        }
        Ok(false)
    }

    /// Counts the candidates from `first` on that could be allocated together with `first`, up to
    /// `enough`.
    fn count_compatible(&self, choice: &Choice, first: usize, enough: usize) -> usize {
        let Some(rest @ [own, ..]) = self.candidates.get(first..) else {
            return 0;
        };
        let suits = |other: &&CandidateDevice<'_>| {
            let value =
                |candidate: &CandidateDevice<'_>, attribute| self.value(candidate, attribute);
            self.is_usable(choice, other)
                && choice.answer(other.device) == Answer::Yes
                && choice
                    .match_attributes
                    .iter()
                    .all(|attribute| value(own, attribute) == value(other, attribute))
        };
        rest.iter().filter(suits).take(enough).count()
    }

    fn pick_all(
        &mut self,
        request_index: RequestIndex,
        choice: &'a Choice,
    ) -> Result<bool, AllocationError> {
        let (all, before) = (
            self.all_matching(request_index.claim, choice)?,
            self.picks.len(),
        );
        if all.is_empty() || !self.has_room(request_index, all.len()) {
            return Ok(false);
        }
        for (at, candidate) in all {
            if !self.is_free(request_index, choice, at)
                || !self.has_counters_for(candidate)
                || !choice.tolerates(candidate.taints)
            {
                self.picks.truncate(before);
                return Ok(false);
            }
            if !self.agrees(request_index, choice, candidate) {
                return Err(AllocationError::Aborted(
                    self.position(request_index.claim),
                    DeviceReason::AllDisagree,
                ));
            }
            self.pick(request_index, choice, at)?;
        }
        let is_met = self.satisfy_next(request_index)?;
        if !is_met {
            self.picks.truncate(before);
        }
        Ok(is_met)
    }

    fn all_matching(
        &self,
        claim: usize,
        choice: &Choice,
    ) -> Result<Vec<(usize, &'a CandidateDevice<'a>)>, AllocationError> {
        let mut all = Vec::new();
        for (at, candidate) in self.candidates.iter().enumerate() {
            if !candidate.batch.is_complete {
                return Err(AllocationError::Aborted(
                    self.position(claim),
                    DeviceReason::IncompletePool,
                ));
            }
            if !candidate.batch.is_valid {
                return Err(AllocationError::Aborted(
                    self.position(claim),
                    DeviceReason::InvalidPool,
                ));
            }
            if self.matches(claim, choice, candidate)? {
                all.push((at, candidate));
            }
        }
        Ok(all)
    }

    fn pick(
        &mut self,
        request_index: RequestIndex,
        choice: &'a Choice,
        candidate: usize,
    ) -> Result<(), AllocationError> {
        self.tries += 1;
        if self.tries > MAX_TRIES || self.picks.len() == MAX_PICKS {
            return Err(AllocationError::TooManyTries(
                self.position(request_index.claim),
            ));
        }
        self.picks.push(Pick {
            candidate,
            claim: request_index.claim,
            choice,
        });
        Ok(())
    }

    /// Whether the choice could have the device if the search picked no other device.
    fn is_usable(&self, choice: &Choice, candidate: &CandidateDevice<'_>) -> bool {
        (choice.is_admin || !candidate.is_taken)
            && choice.tolerates(candidate.taints)
            && self.consumed.has_room_for(candidate.device, self.inventory)
    }

    /// The scheduler takes a device's counters before it looks at taints and constraints. If those
    /// rule the device out, it does not give the counters back until the search on this node ends.
    fn pass_over(&mut self, candidate: &CandidateDevice<'_>) {
        self.consumed.add(candidate.device);
    }

    /// Whether the device's counters suffice beside the picks so far.
    fn has_counters_for(&self, candidate: &CandidateDevice<'_>) -> bool {
        if candidate.device.consumes.is_empty() {
            return true;
        }
        let mut consumed = self.consumed.clone();
        for picked in self
            .picks
            .iter()
            .filter_map(|it| self.candidates.get(it.candidate))
        {
            consumed.add(picked.device);
        }
        consumed.has_room_for(candidate.device, self.inventory)
    }

    fn is_free(&self, request_index: RequestIndex, choice: &Choice, at: usize) -> bool {
        let mut same_device = self.picks.iter().filter(|pick| pick.candidate == at);
        if choice.is_admin {
            return same_device.all(|pick| pick.claim != request_index.claim);
        }
        self.candidates
            .get(at)
            .is_some_and(|candidate| !candidate.is_taken)
            && same_device.next().is_none()
    }

    fn matches(
        &self,
        claim: usize,
        choice: &Choice,
        candidate: &CandidateDevice<'_>,
    ) -> Result<bool, AllocationError> {
        match choice.answer(candidate.device) {
            Answer::Yes => Ok(true),
            Answer::No => Ok(false),
            Answer::Error => Err(AllocationError::Aborted(
                self.position(claim),
                DeviceReason::SelectorFails,
            )),
            Answer::Unknown => Err(AllocationError::UnknownSelector(self.position(claim))),
        }
    }

    /// Whether the device has each `matchAttribute` attribute, with the same value as the devices
    /// that are already picked.
    fn agrees(
        &self,
        request_index: RequestIndex,
        choice: &Choice,
        candidate: &CandidateDevice<'_>,
    ) -> bool {
        choice.match_attributes.iter().all(|attribute| {
            let has_same_constraint = |pick: &&Pick<'_>| {
                pick.claim == request_index.claim
                    && pick
                        .choice
                        .match_attributes
                        .iter()
                        .any(|other| other.constraint == attribute.constraint)
            };
            let earlier = self
                .picks
                .iter()
                .find(has_same_constraint)
                .and_then(|pick| self.candidates.get(pick.candidate));
            let own = self.value(candidate, attribute);
            own.is_some() && earlier.is_none_or(|earlier| self.value(earlier, attribute) == own)
        })
    }

    fn value(
        &self,
        candidate: &CandidateDevice<'_>,
        attribute: &MatchAttribute,
    ) -> Option<&'a Scalar> {
        self.inventory
            .attribute(candidate.device, &attribute.domain, &attribute.name)
    }
}
