//! Whether the Eviction API refuses a pod.
//!
//! Follows Kubernetes 1.34, `pkg/registry/core/pod/storage/eviction.go`, and `pkg/controller/disruption` for a budget
//! that has no status yet.

use crate::scheduling::selectors::selects;
use foldhash::HashMap;
use slotwise_cluster::stores::disruption::{BudgetStatus, PodDisruptionBudget};
use slotwise_cluster::{Cluster, Pod, Readiness};

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The Eviction API refuses a pod that more than one budget selects.
    SeveralBudgets(Vec<String>),
    TooFewHealthy {
        budget: String,
        healthy: i64,
        desired: i64,
    },
    /// The budget's status allows no disruption although enough pods are healthy, as when its pods' owner has no
    /// `scale` subresource.
    NoneAllowed { budget: String },
}

impl Refusal {
    pub fn budgets(&self) -> &[String] {
        match self {
            Refusal::SeveralBudgets(names) => names,
            Refusal::TooFewHealthy { budget, .. } | Refusal::NoneAllowed { budget } => {
                std::slice::from_ref(budget)
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Health {
    healthy: i64,
    desired: i64,
    /// The disruptions that are allowed. Below zero, this many pods must become healthy first.
    spare: i64,
}

/// The budgets that have changed, by namespace and name.
#[derive(Clone, Default)]
pub struct Budgets(HashMap<(String, String), Health>);

impl Budgets {
    pub fn refusal_of(&self, cluster: &Cluster, pod: &Pod) -> Option<Refusal> {
        if pod.terminating || pod.readiness == Readiness::NotStarted {
            return None;
        }
        let budgets: Vec<&PodDisruptionBudget> = selecting(cluster, pod).collect();
        let [budget] = budgets.as_slice() else {
            let names: Vec<String> = budgets.iter().map(|it| it.metadata.name.clone()).collect();
            return (!names.is_empty()).then_some(Refusal::SeveralBudgets(names));
        };
        let Health {
            healthy,
            desired,
            spare,
        } = self.health_of(cluster, &pod.namespace, budget);
        let lets_unhealthy_go = budget.spec.unhealthy_pod_policy == "AlwaysAllow"
            || (healthy >= desired && desired > 0);
        if spare > 0 || (pod.readiness == Readiness::NotReady && lets_unhealthy_go) {
            return None;
        }
        let budget = budget.metadata.name.clone();
        Some(if healthy > desired || desired == 0 {
            Refusal::NoneAllowed { budget }
        } else {
            Refusal::TooFewHealthy {
                budget,
                healthy,
                desired,
            }
        })
    }

    pub fn add_healthy(&mut self, cluster: &Cluster, pod: &Pod, change: i64) {
        if !is_healthy(pod) {
            return;
        }
        for budget in selecting(cluster, pod) {
            let mut health = self.health_of(cluster, &pod.namespace, budget);
            health.healthy = health.healthy.saturating_add(change);
            health.spare = health.spare.saturating_add(change);
            self.0.insert(
                (pod.namespace.clone(), budget.metadata.name.clone()),
                health,
            );
        }
    }

    fn health_of(
        &self,
        cluster: &Cluster,
        namespace: &str,
        budget: &PodDisruptionBudget,
    ) -> Health {
        if let Some(health) = self
            .0
            .get(&(namespace.to_owned(), budget.metadata.name.clone()))
        {
            return *health;
        }
        let status = &budget.status;
        if *status == BudgetStatus::default() {
            return from_spec(cluster, namespace, budget);
        }
        let (healthy, desired) = (status.current_healthy, status.desired_healthy);
        let spare = match status.disruptions_allowed {
            allowed @ 1.. => allowed,
            _ => healthy.saturating_sub(desired).min(0),
        };
        Health {
            healthy,
            desired,
            spare,
        }
    }
}

fn is_healthy(pod: &Pod) -> bool {
    pod.readiness == Readiness::Ready && !pod.terminating && !pod.ended && !pod.node_name.is_empty()
}

fn selecting<'a>(
    cluster: &'a Cluster,
    pod: &'a Pod,
) -> impl Iterator<Item = &'a PodDisruptionBudget> {
    let budgets = cluster
        .stores()
        .table::<PodDisruptionBudget>()
        .within(&pod.namespace);
    budgets.filter(|budget| selects(budget.spec.selector.as_ref(), &pod.labels))
}

fn from_spec(cluster: &Cluster, namespace: &str, budget: &PodDisruptionBudget) -> Health {
    let (mut expected, mut healthy) = (0_i64, 0_i64);
    for pod in cluster.pods_in(namespace) {
        if !pod.ended && !pod.terminating && selects(budget.spec.selector.as_ref(), &pod.labels) {
            expected += 1;
            healthy += i64::from(is_healthy(pod));
        }
    }
    let desired = match (budget.spec.max_unavailable, budget.spec.min_available) {
        (Some(most), _) => expected.saturating_sub(most.out_of(expected)).max(0),
        (None, Some(least)) => least.out_of(expected),
        // The controller expects no pods for such a budget, and so allows no disruption.
        (None, None) => healthy,
    };
    Health {
        healthy,
        desired,
        spare: healthy.saturating_sub(desired),
    }
}
