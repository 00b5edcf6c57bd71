//! Which sizes of task start in a pool now.

use super::{CountedPool, limit};
use slotwise_api::{Largest, Startable};

/// How many pods of this many slots the namespace lets in, and the nodes take.
fn pods_of(pool: CountedPool<'_>, slots: i64) -> i64 {
    pool.counts
        .pods_of(slots, pool.cluster)
        .min(limit::pods_of(pool, slots))
}

/// The most slots of a task in one pod, on a node that has room for a pod of `room` slots.
pub fn in_one_pod(pool: CountedPool<'_>, room: i64) -> i64 {
    let most = pool.definition.max_slots_per_pod.unwrap_or(i64::MAX);
    room.min(limit::widest_pod(pool)).min(most.max(1))
}

pub fn largest(pool: CountedPool<'_>) -> Largest {
    let members = pool.counts.members.iter();
    let most_on_one_node = members.map(|member| member.largest).max().unwrap_or(0);
    let in_one_pod = in_one_pod(pool, most_on_one_node);
    let mut in_several_pods = 0;
    if in_one_pod > 0 && pool.definition.max_slots_per_pod == Some(in_one_pod) {
        let full_pods = pods_of(pool, in_one_pod);
        if full_pods > 1 {
            in_several_pods = in_one_pod.saturating_mul(full_pods);
        }
    }
    Largest {
        in_one_pod,
        in_several_pods,
    }
}

/// Powers of two up to one full pod, and then doublings of that.
pub fn startable(pool: CountedPool<'_>) -> Vec<Startable> {
    let CountedPool {
        counts, definition, ..
    } = pool;
    let widest = counts.members.iter().map(|member| member.slots.total).max();
    let most = definition.max_slots_per_pod.or(widest).unwrap_or(1).max(1);
    let doublings = |from: i64| std::iter::successors(Some(from), |slots| slots.checked_mul(2));

    let mut sizes = Vec::new();
    for slots in doublings(1).take_while(|slots| *slots < most) {
        sizes.push(Startable {
            slots,
            tasks: pods_of(pool, slots),
        });
    }
    let can_span = definition.max_slots_per_pod > Some(0);
    let ceiling = if can_span {
        counts.slots.total.max(most)
    } else {
        most
    };
    let full_pods = pods_of(pool, most);
    for slots in doublings(most).take_while(|slots| *slots <= ceiling) {
        sizes.push(Startable {
            slots,
            tasks: full_pods / (slots / most),
        });
    }
    sizes
}

/// False if the pool's counts alone show that a task of this many slots does not start now.
pub fn may_start(pool: CountedPool<'_>, slots: i64) -> bool {
    let per_pod = slots.min(pool.definition.max_slots_per_pod.unwrap_or(slots));
    let room = pool.counts.members.iter().map(|member| member.largest);
    room.filter(|largest| *largest >= per_pod).sum::<i64>() >= slots
}
