//! Finds devices on one node for the claims of one pod, in the order in which the scheduler tries them.

use super::DeviceReason;
use super::demand::{Choice, Claim, Tie};
use slotwise_cluster::inventory::{Answer, Batch, Device, Inventory, Scalar};
use slotwise_cluster::records::devices::MAX_PER_CLAIM;

/// The devices that one search may try. Past this, the result is an assumption.
pub const MAX_TRIES: usize = 4096;
/// The devices of one pod that a search may hold. It recurses for each.
const MAX_PICKS: usize = 128;

/// A device that a node can reach.
pub struct Offer<'a> {
    pub device: &'a Device,
    pub batch: &'a Batch,
    pub is_taken: bool,
}

/// Why a search ends without devices. A number is a claim's position in the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Unmet(usize),
    /// The scheduler gives up on the pod, whatever other nodes have.
    Aborted(usize, DeviceReason),
    UnknownSelector(usize),
    TooManyTries(usize),
}

/// One device, given to one choice of a claim.
struct Pick<'a> {
    offer: usize,
    claim: usize,
    choice: &'a Choice,
}

/// A request, by the positions of its claim in the search and of itself in the claim.
#[derive(Clone, Copy)]
struct Place {
    claim: usize,
    request: usize,
}

struct Search<'a> {
    claims: &'a [&'a Claim],
    offers: &'a [Offer<'a>],
    inventory: &'a Inventory,
    picks: Vec<Pick<'a>>,
    tries: usize,
    /// The last claim that was reached.
    furthest: usize,
}

/// Marks the devices that the claims get as taken.
pub fn allocate(
    claims: &[&Claim],
    offers: &mut [Offer<'_>],
    inventory: &Inventory,
) -> Result<(), Failure> {
    let mut search = Search {
        claims,
        offers,
        inventory,
        picks: Vec::new(),
        tries: 0,
        furthest: 0,
    };
    search.rule_out()?;
    if !search.meet(Place {
        claim: 0,
        request: 0,
    })? {
        return Err(Failure::Unmet(search.position(search.furthest)));
    }
    let kept = search.picks.iter().filter(|pick| !pick.choice.is_admin);
    for at in kept.map(|pick| pick.offer).collect::<Vec<_>>() {
        if let Some(offer) = offers.get_mut(at) {
            offer.is_taken = true;
        }
    }
    Ok(())
}

impl<'a> Search<'a> {
    fn position(&self, claim: usize) -> usize {
        self.claims.get(claim).map_or(0, |claim| claim.position)
    }

    /// What shows without a search: faults of a request for all devices, and counts that cannot be reached.
    fn rule_out(&self) -> Result<(), Failure> {
        let mut is_clear = self.offers.iter().all(|offer| offer.batch.is_valid);
        for (at, claim) in self.claims.iter().enumerate() {
            for choice in claim.requests.iter().flatten() {
                is_clear &= choice.is_clear();
                if choice.count.is_none()
                    && self.all_matching(at, choice)?.len() > MAX_PER_CLAIM
                    && claim.requests.iter().all(|ways| ways.len() == 1)
                {
                    return Err(Failure::Aborted(claim.position, DeviceReason::TooMany));
                }
            }
        }
        if !is_clear {
            return Ok(());
        }
        let mut left = self.offers.iter().filter(|offer| !offer.is_taken).count();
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
                    .ok_or(Failure::Unmet(claim.position))?;
            }
        }
        Ok(())
    }

    fn has_enough_for(&self, choice: &Choice) -> bool {
        let usable = self
            .offers
            .iter()
            .filter(|offer| choice.is_admin || !offer.is_taken);
        usable
            .filter(|offer| choice.answer(offer.device) == Answer::Yes)
            .count()
            >= choice.count.unwrap_or(1)
    }

    /// Meets this request and all after it. Unless it does, it leaves the picks as they were.
    fn meet(&mut self, mut place: Place) -> Result<bool, Failure> {
        let choices = loop {
            let Some(claim) = self.claims.get(place.claim) else {
                return Ok(true);
            };
            match claim.requests.get(place.request) {
                Some(choices) => break choices,
                None => {
                    place = Place {
                        claim: place.claim + 1,
                        request: 0,
                    }
                }
            }
        };
        self.furthest = self.furthest.max(place.claim);
        for choice in choices {
            let is_met = match choice.count {
                Some(count) => {
                    self.has_room(place, count) && self.pick_some(place, choice, count, 0)?
                }
                None => self.pick_all(place, choice)?,
            };
            if is_met {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn meet_next(&mut self, place: Place) -> Result<bool, Failure> {
        self.meet(Place {
            request: place.request + 1,
            ..place
        })
    }

    fn has_room(&self, place: Place, more: usize) -> bool {
        self.picks
            .iter()
            .filter(|pick| pick.claim == place.claim)
            .count()
            + more
            <= MAX_PER_CLAIM
    }

    /// Picks `count` of the offers from `first` on.
    fn pick_some(
        &mut self,
        place: Place,
        choice: &'a Choice,
        count: usize,
        first: usize,
    ) -> Result<bool, Failure> {
        if count == 0 {
            return self.meet_next(place);
        }
        for (at, offer) in self.offers.iter().enumerate().skip(first) {
            if !offer.batch.is_valid {
                return Err(Failure::Aborted(
                    self.position(place.claim),
                    DeviceReason::InvalidPool,
                ));
            }
            if !(self.is_free(place, choice, at)
                && self.matches(place.claim, choice, offer)?
                && self.agrees(place, choice, offer))
            {
                continue;
            }
            if choice.is_clear() && self.companions(choice, at, count) < count {
                continue;
            }
            self.pick(place, choice, at)?;
            if self.pick_some(place, choice, count - 1, at + 1)? {
                return Ok(true);
            }
            self.picks.pop();
        }
        Ok(false)
    }

    /// How many offers from this one on could go with it, up to `enough`.
    fn companions(&self, choice: &Choice, first: usize, enough: usize) -> usize {
        let Some(rest @ [own, ..]) = self.offers.get(first..) else {
            return 0;
        };
        let suits = |other: &&Offer<'_>| {
            let value = |offer: &Offer<'_>, tie| self.value(offer, tie);
            (choice.is_admin || !other.is_taken)
                && choice.answer(other.device) == Answer::Yes
                && choice
                    .ties
                    .iter()
                    .all(|tie| value(own, tie) == value(other, tie))
        };
        rest.iter().filter(suits).take(enough).count()
    }

    fn pick_all(&mut self, place: Place, choice: &'a Choice) -> Result<bool, Failure> {
        let (all, before) = (self.all_matching(place.claim, choice)?, self.picks.len());
        if all.is_empty() || !self.has_room(place, all.len()) {
            return Ok(false);
        }
        for (at, offer) in all {
            if !self.is_free(place, choice, at) {
                self.picks.truncate(before);
                return Ok(false);
            }
            if !self.agrees(place, choice, offer) {
                return Err(Failure::Aborted(
                    self.position(place.claim),
                    DeviceReason::AllDisagree,
                ));
            }
            self.pick(place, choice, at)?;
        }
        let is_met = self.meet_next(place)?;
        if !is_met {
            self.picks.truncate(before);
        }
        Ok(is_met)
    }

    fn all_matching(
        &self,
        claim: usize,
        choice: &Choice,
    ) -> Result<Vec<(usize, &'a Offer<'a>)>, Failure> {
        let mut all = Vec::new();
        for (at, offer) in self.offers.iter().enumerate() {
            if !offer.batch.is_complete {
                return Err(Failure::Aborted(
                    self.position(claim),
                    DeviceReason::IncompletePool,
                ));
            }
            if !offer.batch.is_valid {
                return Err(Failure::Aborted(
                    self.position(claim),
                    DeviceReason::InvalidPool,
                ));
            }
            if self.matches(claim, choice, offer)? {
                all.push((at, offer));
            }
        }
        Ok(all)
    }

    fn pick(&mut self, place: Place, choice: &'a Choice, offer: usize) -> Result<(), Failure> {
        self.tries += 1;
        if self.tries > MAX_TRIES || self.picks.len() == MAX_PICKS {
            return Err(Failure::TooManyTries(self.position(place.claim)));
        }
        self.picks.push(Pick {
            offer,
            claim: place.claim,
            choice,
        });
        Ok(())
    }

    fn is_free(&self, place: Place, choice: &Choice, at: usize) -> bool {
        let mut rivals = self.picks.iter().filter(|pick| pick.offer == at);
        if choice.is_admin {
            return rivals.all(|pick| pick.claim != place.claim);
        }
        self.offers.get(at).is_some_and(|offer| !offer.is_taken) && rivals.next().is_none()
    }

    fn matches(&self, claim: usize, choice: &Choice, offer: &Offer<'_>) -> Result<bool, Failure> {
        match choice.answer(offer.device) {
            Answer::Yes => Ok(true),
            Answer::No => Ok(false),
            Answer::Error => Err(Failure::Aborted(
                self.position(claim),
                DeviceReason::SelectorFails,
            )),
            Answer::Unknown => Err(Failure::UnknownSelector(self.position(claim))),
        }
    }

    /// The device has each tied attribute, with the value of the devices before it.
    fn agrees(&self, place: Place, choice: &Choice, offer: &Offer<'_>) -> bool {
        choice.ties.iter().all(|tie| {
            let is_tied = |pick: &&Pick<'_>| {
                pick.claim == place.claim
                    && pick
                        .choice
                        .ties
                        .iter()
                        .any(|other| other.constraint == tie.constraint)
            };
            let earlier = self
                .picks
                .iter()
                .find(is_tied)
                .and_then(|pick| self.offers.get(pick.offer));
            let own = self.value(offer, tie);
            own.is_some() && earlier.is_none_or(|earlier| self.value(earlier, tie) == own)
        })
    }

    fn value(&self, offer: &Offer<'_>, tie: &Tie) -> Option<&'a Scalar> {
        self.inventory
            .attribute(offer.device, &tie.domain, &tie.name)
    }
}
