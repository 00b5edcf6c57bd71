//! PodDisruptionBudgets.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/api/policy/v1/types.go`.

use super::controllers::ControllerCondition;
use super::{NameAndNamespace, Validate};
use crate::constraints::LabelSelector;
use serde::{Serialize, Serializer};
use slotwise_json::{Error, FromJson, Reader};

api_structs! {
    struct PodDisruptionBudget {
        "metadata" metadata: NameAndNamespace,
        "spec" spec: BudgetSpec,
        "status" status: BudgetStatus,
    }

    struct BudgetSpec {
        "selector" selector: Option<LabelSelector>,
        "minAvailable" min_available: Option<PodCount>,
        "maxUnavailable" max_unavailable: Option<PodCount>,
        "unhealthyPodEvictionPolicy" unhealthy_pod_policy: String,
    }

    struct BudgetStatus {
        "observedGeneration" observed_generation: i64,
        "disruptionsAllowed" disruptions_allowed: i64,
        "currentHealthy" current_healthy: i64,
        "desiredHealthy" desired_healthy: i64,
        "expectedPods" expected_pods: i64,
        "conditions" conditions: Vec<ControllerCondition>,
    }
}

impl Validate for PodDisruptionBudget {}

/// A number of pods, or a percentage of them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PodCount {
    value: i64,
    is_percent: bool,
}

impl PodCount {
    /// A percentage is rounded up.
    pub fn out_of(self, pods: i64) -> i64 {
        if self.is_percent {
            self.value.saturating_mul(pods).saturating_add(99) / 100
        } else {
            self.value
        }
    }
}

impl<'a> FromJson<'a> for PodCount {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.is_percent = reader.peek()? == b'"';
        if !self.is_percent {
            return self.value.fill(reader);
        }
        let percent = reader
            .text()?
            .strip_suffix('%')
            .and_then(|it| it.parse().ok());
        self.value = percent.ok_or(Error::Refused(
            "a budget is neither a number nor a percentage",
        ))?;
        Ok(())
    }
}

impl Serialize for PodCount {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.is_percent {
            out.collect_str(&format_args!("{}%", self.value))
        } else {
            out.serialize_i64(self.value)
        }
    }
}
