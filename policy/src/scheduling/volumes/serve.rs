//! Copies that each need a volume of their own. A volume that several nodes reach serves only one of them.

use super::need::{Need, Taken};
use super::{Demand, VolumeFit};
use crate::cluster::Machine;

impl VolumeFit {
    /// Whether the nodes together may hold fewer copies than their sum.
    pub fn is_rationed(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|demands| match demands.groups.as_slice() {
                [only] => only.needs.iter().any(Need::uses_up_volumes),
                _ => true,
            })
    }

    /// Given how many copies each node has room for, how many of them get their volumes there.
    pub fn serve(&self, rooms: &[(&Machine, i64)]) -> Vec<i64> {
        let mut left: Vec<i64> = rooms.iter().map(|(_, room)| *room).collect();
        let Some(demands) = self.0.as_ref().filter(|_| self.is_rationed()) else {
            return left;
        };
        let mut waiting: Vec<i64> = demands.groups.iter().map(|group| group.count).collect();
        let mut taken = Taken::default();
        // The copies that have their volumes have the least choice, and go first.
        for is_turn_of_new in [false, true] {
            let has_turn = |group: &Demand| group.takes_volumes() == is_turn_of_new;
            for ((machine, _), left) in rooms.iter().zip(&mut left).filter(|(_, left)| **left > 0) {
                for (at, group) in demands.near(machine) {
                    if let Some(waiting) = waiting
                        .get_mut(at)
                        .filter(|waiting| **waiting > 0 && has_turn(group))
                    {
                        let served = group.serve(machine, (*left).min(*waiting), &mut taken);
                        *left -= served;
                        *waiting -= served;
                    }
                }
            }
        }
        rooms
            .iter()
            .zip(left)
            .map(|((_, room), left)| room - left)
            .collect()
    }
}

impl Demand {
    fn takes_volumes(&self) -> bool {
        self.needs
            .iter()
            .any(|need| !need.is_shared && !matches!(need.source, super::Source::Bound(..)))
    }

    /// Finds volumes on one node for up to `most` copies, and returns for how many.
    fn serve(&self, machine: &Machine, most: i64, taken: &mut Taken) -> i64 {
        for served in 0..most {
            let (mut picked, mut own) = (Vec::new(), Vec::new());
            for need in &self.needs {
                let Ok(volume) = need.volume_on(machine, &picked, taken) else {
                    return served;
                };
                picked.extend(volume);
                own.extend(volume.filter(|_| !need.is_shared));
            }
            // It took no free volume, so the next copies fare as it did.
            if own.is_empty() {
                break;
            }
            taken.volumes.extend(own);
        }
        most
    }
}
