//! Assigns free volumes to copies that each need their own. A volume that several nodes can reach
//! is given to only one copy.

use super::need::{ClaimNeed, TakenVolumes, VolumeOrigin};
use super::{GroupNeeds, VolumeFilter, VolumeState};
use foldhash::HashMap;
use slotwise_cluster::Node;

impl VolumeFilter {
    /// Whether the nodes together may hold fewer copies than the sum of what each node holds alone.
    pub fn copies_compete_for_volumes(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|state| match state.groups.as_slice() {
                [only] => only.needs.iter().any(ClaimNeed::uses_up_volumes),
                _ => true,
            })
    }

    /// Takes how many copies each node has room for, and returns how many of those copies get their
    /// volumes.
    pub fn assign_volumes(&self, rooms: &[(&Node, i64)]) -> Vec<i64> {
        let mut left: Vec<i64> = rooms.iter().map(|(_, room)| *room).collect();
        let state = match &self.0 {
            Some(state) if self.copies_compete_for_volumes() => state,
            _ => return left,
        };
        let mut taken = TakenVolumes::default();
        // Copies whose volumes are already bound have the fewest nodes to choose from, so they go
        // first.
        for needs_new_volumes in [false, true] {
            let groups = state.groups.iter().enumerate();
            let mut waiting: HashMap<usize, i64> = groups
                .filter(|(_, group)| group.takes_volumes() == needs_new_volumes)
                .map(|(at, group)| (at, group.count))
                .collect();
            for ((node, _), left) in rooms.iter().zip(&mut left) {
                if *left > 0 && !waiting.is_empty() {
                    *left -= state.assign_volumes(node, *left, &mut waiting, &mut taken);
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

impl VolumeState {
    /// Fills one node's room with `waiting` copies, which are counted by group. Returns how many
    /// copies the node took.
    fn assign_volumes(
        &self,
        node: &Node,
        room: i64,
        waiting: &mut HashMap<usize, i64>,
        taken: &mut TakenVolumes,
    ) -> i64 {
        let mut total = 0;
        for (at, group) in self.groups_for(node) {
            let Some(count) = waiting.get_mut(&at) else {
                continue;
            };
            let assigned = group.assign_volumes(node, (room - total).min(*count), taken);
            total += assigned;
            *count -= assigned;
            if *count == 0 {
                waiting.remove(&at);
            }
        }
        total
    }
}

impl GroupNeeds {
    fn takes_volumes(&self) -> bool {
        self.needs
            .iter()
            .any(|need| !need.is_shared && !matches!(need.origin, VolumeOrigin::Bound(..)))
    }

    /// Finds volumes on one node for up to `most` copies, and returns how many copies got them.
    fn assign_volumes(&self, node: &Node, most: i64, taken: &mut TakenVolumes) -> i64 {
        for assigned in 0..most {
            let (mut picked, mut own) = (Vec::new(), Vec::new());
            for need in &self.needs {
                let Ok(volume) = need.volume_on(node, &picked, taken) else {
                    return assigned;
                };
                picked.extend(volume);
                if !need.is_shared {
                    own.extend(volume);
                }
            }
            // This copy took no free volume, so all later copies succeed in the same way.
            if own.is_empty() {
                break;
            }
            taken.volumes.extend(own);
        }
        most
    }
}
