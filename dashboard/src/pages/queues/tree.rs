//! A cohort's members for one resource of one flavor, and what each borrows or has spare.

use slotwise_api::Queue;

/// A ClusterQueue, or a cohort with its members.
#[derive(Clone, Default, PartialEq)]
pub struct Member {
    pub name: String,
    /// For a cohort, this includes the quotas of its members.
    pub nominal: f64,
    pub used: f64,
    /// The unused quota that other queues may borrow. It is negative for a member that borrows.
    pub spare: f64,
    /// The quota that a Cohort has on top of the quotas of its members.
    pub own_nominal: f64,
    pub lending_limit: Option<f64>,
    /// Those that borrow most come first, and then those that have most to lend. A ClusterQueue has none.
    pub members: Vec<Member>,
}

impl Member {
    fn queue(queue: &Queue) -> Member {
        let unused = queue.nominal - queue.used;
        Member {
            name: queue.name.clone(),
            nominal: queue.nominal,
            used: queue.used,
            spare: unused.min(queue.lending_limit.unwrap_or(unused)),
            lending_limit: queue.lending_limit,
            ..Member::default()
        }
    }

    /// The cohort `name`, from the rows of all queues below it.
    pub fn cohort(name: &str, queues: &[&Queue]) -> Option<Member> {
        let cohort = queues.first()?.cohorts.iter().find(|it| it.name == name)?;
        let mut members = Vec::new();
        let mut nested: Vec<(&str, Vec<&Queue>)> = Vec::new();
        for queue in queues {
            match queue.cohorts.iter().take_while(|it| it.name != name).last() {
                Some(child) => add_to_group(&mut nested, &child.name, queue),
                None => members.push(Member::queue(queue)),
            }
        }
        members.extend(
            nested
                .iter()
                .filter_map(|(child, below)| Member::cohort(child, below)),
        );
        let rank = |member: &Member| (member.spare >= 0.0, -member.spare.abs());
        let mut ranked: Vec<Member> = Vec::new();
        // Inserting makes a smaller download than a sort does.
        for member in members {
            ranked.insert(
                ranked.partition_point(|it| rank(it) <= rank(&member)),
                member,
            );
        }
        // Quota that a lending limit holds back is unused, but is not spare.
        let held_back: f64 = ranked
            .iter()
            .map(|it| it.nominal - it.used - it.spare)
            .sum();
        Some(Member {
            name: name.to_owned(),
            nominal: cohort.total_nominal,
            used: cohort.used,
            spare: rounded(cohort.total_nominal - cohort.used - held_back),
            own_nominal: cohort.nominal,
            lending_limit: None,
            members: ranked,
        })
    }

    pub fn is_cohort(&self) -> bool {
        !self.members.is_empty()
    }
}

/// Quotas are whole thousandths. Without rounding, a sum of cores could seem to borrow a tiny amount.
fn rounded(amount: f64) -> f64 {
    (amount * 1000.0).round() / 1000.0
}

/// Groups keep the order in which their keys first came.
pub fn add_to_group<'a, K: PartialEq>(
    groups: &mut Vec<(K, Vec<&'a Queue>)>,
    key: K,
    queue: &'a Queue,
) {
    match groups.iter_mut().rfind(|(known, _)| *known == key) {
        Some((_, group)) => group.push(queue),
        None => groups.push((key, vec![queue])),
    }
}

#[test]
fn a_nested_cohort_borrows_what_a_lending_limit_keeps_from_its_members() {
    let cohort = |name: &str, total_nominal| slotwise_api::QueueCohort {
        name: name.to_owned(),
        nominal: 0.0,
        total_nominal,
        used: 4.0,
    };
    let queue = |name: &str, nominal, used, lending_limit, cohorts| Queue {
        name: name.to_owned(),
        nominal,
        used,
        lending_limit,
        cohorts,
        ..Queue::default()
    };
    let nested = vec![cohort("inner", 10.0), cohort("root", 16.0)];
    let queues = [
        queue("outside", 6.0, 0.0, None, vec![cohort("root", 16.0)]),
        queue("limited", 10.0, 0.0, Some(1.0), nested.clone()),
        queue("borrower", 0.0, 4.0, None, nested),
    ];
    let root = Member::cohort("root", &Vec::from_iter(&queues)).unwrap();
    let spare = |cohort: &Member| {
        Vec::from_iter(
            cohort
                .members
                .iter()
                .map(|it| format!("{} {}", it.name, it.spare)),
        )
    };
    assert_eq!(spare(&root), ["inner -3", "outside 6"]);
    assert_eq!(spare(&root.members[0]), ["borrower -4", "limited 1"]);
    assert_eq!(root.spare, 3.0);
}
