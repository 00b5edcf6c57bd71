//! For a queued workload that does not start now: another LocalQueue, or a smaller size, with which it would.
//!
//! Quota alone picks the candidates, because that is cheap. A full check of the edited object confirms each offer.

use super::entry::Entry;
use super::{Detail, place};
use crate::note::{QueueOffer, WorkloadNote};
use crate::pools::SiteSnapshot;
use slotwise_api::{FileKind, Verdict};
use slotwise_cluster::stores::ObjectStores;
use slotwise_cluster::stores::queues::LocalQueue;
use slotwise_document::{Change, Findings, Span, YamlNode};
use slotwise_engine::Destination;
use slotwise_engine::kueue::{LocalQueueState, Snapshot, find_queue};
use slotwise_engine::scheduling::ClusterView;
use slotwise_frontends::assumption::Impact;
use slotwise_frontends::kueue::{Integration, queueing};
use slotwise_frontends::neighbours::Neighbours;
use slotwise_frontends::submission::Workload;
use slotwise_frontends::workloads::{AdaptContext, adapter_for};

/// How many full checks the search for another queue may cost. The search for a smaller size gets as many.
const FULL_CHECKS: usize = 2;
const MAX_QUEUES: usize = 20;

/// `entry` must be the only workload that is checked, because an edit would change what the others get.
pub fn add(
    site: SiteSnapshot<'_>,
    own: &ObjectStores,
    neighbours: &Neighbours<'_>,
    entry: &mut Entry,
) {
    let (Some(queue), settings) = (&entry.queue, &entry.submission.workload.kueue) else {
        return;
    };
    if starts_now(entry) || entry.findings.has_errors() || settings.pod_group.is_some() {
        return;
    }
    let manager = entry.manager_in(site);
    let destination = site.destination(&manager).with(own);
    let Some(cluster) = destination.cluster else {
        return;
    };
    let mut search = Search {
        site,
        destination,
        neighbours,
        object: &settings.object,
        snapshot: Snapshot::new(ClusterView::now(cluster).with(destination.lister)),
        checks_left: FULL_CHECKS,
    };
    let Some(written) = search.adapt(&settings.object) else {
        return;
    };
    let mut offers = Vec::from_iter(search.other_queue(&written));
    search.checks_left = FULL_CHECKS;
    offers.extend(
        search
            .fewer_pods(&written)
            .or_else(|| search.fewer_gpus(&written)),
    );
    let span = queue.queue.span;
    for (offer, changes) in offers {
        entry.notes.push(WorkloadNote::StartsInQueue {
            offer,
            changes,
            span,
        });
    }
}

fn starts_now(entry: &Entry) -> bool {
    let mut verdicts = entry.pod_sets.iter().map(|set| set.decision.verdict());
    !entry.pod_sets.is_empty()
        && verdicts.all(|verdict| verdict == Verdict::Fits)
        && !entry.findings.has_errors()
        && !entry
            .assumptions
            .iter()
            .any(|it| it.impact == Impact::OutcomeUnknown)
}

type Offer = (QueueOffer, Vec<Change>);

struct Search<'a> {
    site: SiteSnapshot<'a>,
    destination: Destination<'a>,
    neighbours: &'a Neighbours<'a>,
    object: &'a YamlNode,
    snapshot: Snapshot<'a>,
    checks_left: usize,
}

impl Search<'_> {
    fn other_queue(&mut self, written: &Workload) -> Option<Offer> {
        let own = queueing(written, self.destination)?;
        let queues = self.destination.lister.within::<LocalQueue>(&own.namespace);
        let mut names: Vec<&str> = queues.map(|it| it.metadata.name.as_str()).collect();
        names.sort_unstable();
        names.retain(|name| *name != own.local_queue);
        for name in names.into_iter().take(MAX_QUEUES) {
            if self.checks_left == 0 {
                break;
            }
            let change = if own.span.is_written() {
                Change::Replace(own.span, name.into())
            } else if written.kueue.integration == Integration::OnlyItsPods {
                break;
            } else {
                Change::set(
                    self.object.span,
                    written.kueue.queue_label_path(),
                    name.into(),
                )
            };
            let changes = vec![change];
            if self.has_quota(&changes) && self.starts(&changes) {
                return Some((QueueOffer::Queue(name.to_owned()), changes));
            }
        }
        None
    }

    fn fewer_pods(&mut self, written: &Workload) -> Option<Offer> {
        let sets = written.pod_sets.iter();
        let set = sets
            .filter(|set| set.places.count.is_written())
            .max_by_key(|set| set.count)?;
        let (count, changes) = self.largest_below(set.count, &[set.places.count])?;
        Some((
            QueueOffer::Pods {
                count,
                role: set.name.clone(),
            },
            changes,
        ))
    }

    /// Only for a workload in which one container asks for GPUs.
    fn fewer_gpus(&mut self, written: &Workload) -> Option<Offer> {
        let mut asking = Vec::new();
        for set in &written.pod_sets {
            for container in set.template.spec().get("containers").items() {
                let sides =
                    ["resources.limits", "resources.requests"].map(|side| container.at(side));
                let entries = sides.into_iter().flat_map(YamlNode::entries);
                let gpus = entries.filter(|entry| entry.key.ends_with("/gpu"));
                let amounts: Vec<&YamlNode> = gpus.map(|entry| &entry.value).collect();
                if !amounts.is_empty() {
                    asking.push(amounts);
                }
            }
        }
        let [amounts] = asking.as_slice() else {
            return None;
        };
        let mut spans: Vec<Span> = amounts.iter().map(|amount| amount.span).collect();
        spans.dedup();
        if !spans.iter().all(|span| span.is_written()) {
            return None;
        }
        let asked = amounts.first()?.scalar()?.parse().ok()?;
        let (count, changes) = self.largest_below(asked, &spans)?;
        Some((QueueOffer::Gpus(count), changes))
    }

    /// The largest number that the quota allows in `spans`. If nodes have no room for that, half of it is tried.
    fn largest_below(&mut self, asked: i64, spans: &[Span]) -> Option<(i64, Vec<Change>)> {
        let edit = |number: i64| {
            Vec::from_iter(
                spans
                    .iter()
                    .map(|span| Change::Replace(*span, number.into())),
            )
        };
        let (mut allowed, mut refused) = (0, asked);
        while refused - allowed > 1 {
            let middle = allowed + (refused - allowed) / 2;
            if self.has_quota(&edit(middle)) {
                allowed = middle;
            } else {
                refused = middle;
            }
        }
        while allowed > 0 && self.checks_left > 0 {
            if self.starts(&edit(allowed)) {
                return Some((allowed, edit(allowed)));
            }
            allowed /= 2;
        }
        None
    }

    fn adapt(&self, object: &YamlNode) -> Option<Workload> {
        let mut findings = Findings::default();
        let mut context = AdaptContext {
            neighbours: self.neighbours,
            findings: &mut findings,
        };
        if object.is_null() {
            return None;
        }
        let workload = adapter_for(object)?.adapt(object, &mut context);
        (!findings.has_errors()).then_some(workload)
    }

    fn edited(&self, changes: &[Change]) -> Option<Workload> {
        let mut object = self.object.clone();
        for change in changes {
            match change {
                Change::Replace(span, value) => replace(&mut object, *span, value),
                Change::Set(_, path, value) => {
                    object.set_at(
                        &Vec::from_iter(path.iter().map(String::as_str)),
                        value.clone(),
                    );
                }
                _ => return None,
            }
        }
        self.adapt(&object)
    }

    /// Whether the queue would admit all pods as one Workload, without evicting any other.
    fn has_quota(&mut self, changes: &[Change]) -> bool {
        let Some(queueing) = self
            .edited(changes)
            .and_then(|it| queueing(&it, self.destination))
        else {
            return false;
        };
        let LocalQueueState::Found { queue, .. } = find_queue(
            self.destination.lister,
            &queueing.namespace,
            &queueing.local_queue,
        ) else {
            return false;
        };
        let (Some(id), Some(first)) = (
            self.snapshot.tree.find_queue(&queue.metadata.name),
            queueing.units.first(),
        ) else {
            return false;
        };
        if self.snapshot.why_inactive(id).is_some() || !self.snapshot.knows_usage(id) {
            return false;
        }
        let mut all = first.workload.clone();
        all.pod_sets.clear();
        for unit in &queueing.units {
            for mut set in unit.workload.pod_sets.iter().cloned() {
                set.count = set.count.saturating_mul(unit.copies);
                all.pod_sets.push(set);
            }
        }
        self.snapshot
            .submit(id, &all)
            .is_ok_and(|admitted| admitted.victims.is_empty())
    }

    fn starts(&mut self, changes: &[Change]) -> bool {
        let (Some(workload), 1..) = (self.edited(changes), self.checks_left) else {
            return false;
        };
        self.checks_left -= 1;
        let mut entry = Entry::new(
            Some(FileKind::Manifest),
            workload.into(),
            Findings::default(),
        );
        place::on_one_cluster(
            self.site,
            self.destination,
            &mut [&mut entry],
            Detail::DecisionOnly,
        );
        starts_now(&entry)
    }
}

fn replace(node: &mut YamlNode, span: Span, value: &YamlNode) {
    if node.span == span && node.scalar().is_some() {
        *node = value.clone().with_span(span);
    } else {
        node.change_children(&mut |child| replace(child, span, value));
    }
}
