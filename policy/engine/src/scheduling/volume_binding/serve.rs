//! Copies that each need a volume of their own. A volume that several nodes reach serves only one of them.

use super::need::{Need, Source, Taken};
use super::{Demand, Demands, VolumeFilter};
use foldhash::HashMap;
use slotwise_cluster::Node;

impl VolumeFilter {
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
    pub fn serve(&self, rooms: &[(&Node, i64)]) -> Vec<i64> {
        let mut left: Vec<i64> = rooms.iter().map(|(_, room)| *room).collect();
        let Some(demands) = self.0.as_ref().filter(|_| self.is_rationed()) else {
            return left;
        };
        let mut taken = Taken::default();
        // The copies that have their volumes have the least choice, and go first.
        for is_turn_of_new in [false, true] {
            let groups = demands.groups.iter().enumerate();
            let mut waiting: HashMap<usize, i64> = groups
                .filter(|(_, group)| group.takes_volumes() == is_turn_of_new)
                .map(|(at, group)| (at, group.count))
                .collect();
            for ((node, _), left) in rooms.iter().zip(&mut left) {
                if *left > 0 && !waiting.is_empty() {
                    *left -= demands.serve(node, *left, &mut waiting, &mut taken);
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

impl Demands {
    /// Fills one node's room from the copies that are `waiting`, by group. Returns how many it took.
    fn serve(
        &self,
        node: &Node,
        room: i64,
        waiting: &mut HashMap<usize, i64>,
        taken: &mut Taken,
    ) -> i64 {
        let mut total = 0;
        for (at, group) in self.near(node) {
            let Some(count) = waiting.get_mut(&at) else {
                continue;
            };
            let served = group.serve(node, (room - total).min(*count), taken);
            total += served;
            *count -= served;
            if *count == 0 {
                waiting.remove(&at);
            }
        }
        total
    }
}

impl Demand {
    fn takes_volumes(&self) -> bool {
        self.needs
            .iter()
            .any(|need| !need.is_shared && !matches!(need.source, Source::Bound(..)))
    }

    /// Finds volumes on one node for up to `most` copies, and returns for how many.
    fn serve(&self, node: &Node, most: i64, taken: &mut Taken) -> i64 {
        for served in 0..most {
            let (mut picked, mut own) = (Vec::new(), Vec::new());
            for need in &self.needs {
                let Ok(volume) = need.volume_on(node, &picked, taken) else {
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
