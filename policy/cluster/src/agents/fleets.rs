//! The loaded fleets. One that came without a manager's name goes to a manager by its pools.

use super::Fleet;

struct Held {
    manager: Option<String>,
    fleet: Fleet,
}

#[derive(Default)]
pub struct Fleets(Vec<Held>);

impl Fleets {
    /// A reply with no manager's name adds to the fleet that it shares a pool with.
    pub fn add(&mut self, manager: Option<&str>, fleet: Fleet) {
        let pools = fleet.pool_names();
        let is_same = |held: &Held| {
            let known = held.fleet.pool_names();
            held.manager.as_deref() == manager
                && (manager.is_some()
                    || pools.is_empty()
                    || known.is_empty()
                    || pools.iter().any(|pool| known.contains(pool)))
        };
        let mut held = match self.0.iter().rposition(is_same) {
            Some(position) => self.0.remove(position),
            None => Held {
                manager: manager.map(str::to_owned),
                fleet: Fleet::default(),
            },
        };
        held.fleet.merge(fleet);
        self.0.push(held);
    }

    pub fn remove(&mut self, manager: Option<&str>) {
        self.0.retain(|held| held.manager.as_deref() != manager);
    }

    pub fn get(&self, position: usize) -> Option<&Fleet> {
        self.0.get(position).map(|held| &held.fleet)
    }

    /// Oldest first, each with the manager's name that it was loaded under.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, Option<&str>, &Fleet)> {
        let all = self.0.iter().enumerate();
        all.map(|(position, held)| (position, held.manager.as_deref(), &held.fleet))
    }
}
