//! The agents of all loaded masters, by resource manager.

use super::Fleet;

#[derive(Clone)]
struct ManagerFleet {
    manager: Option<String>,
    fleet: Fleet,
}

#[derive(Clone, Default)]
pub struct Fleets(Vec<ManagerFleet>);

impl Fleets {
    /// Adds a reply. Without a manager's name, the reply is merged into the fleet with which it shares a pool.
    pub fn add(&mut self, manager: Option<&str>, fleet: Fleet) {
        let pools = fleet.pool_names();
        let is_same = |loaded: &ManagerFleet| {
            let known = loaded.fleet.pool_names();
            loaded.manager.as_deref() == manager
                && (manager.is_some()
                    || pools.is_empty()
                    || known.is_empty()
                    || pools.iter().any(|pool| known.contains(pool)))
        };
        let mut loaded = match self.0.iter().rposition(is_same) {
            Some(position) => self.0.remove(position),
            None => ManagerFleet {
                manager: manager.map(str::to_owned),
                fleet: Fleet::default(),
            },
        };
        loaded.fleet.merge(fleet);
        self.0.push(loaded);
    }

    pub fn remove(&mut self, manager: Option<&str>) {
        self.0.retain(|loaded| loaded.manager.as_deref() != manager);
    }

    pub fn get(&self, position: usize) -> Option<&Fleet> {
        self.0.get(position).map(|loaded| &loaded.fleet)
    }

    /// The fleets, oldest first, each with its position and the manager's name that it was loaded under.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, Option<&str>, &Fleet)> {
        let all = self.0.iter().enumerate();
        all.map(|(position, loaded)| (position, loaded.manager.as_deref(), &loaded.fleet))
    }
}
