//! Argo's Workflow, and the kinds from which Workflows are made.
//!
//! Follows Argo Workflows 4.1, `workflow/controller/operator.go` and `workflow/util/merge.go`.

mod parameters;
mod pod;
mod steps;

use super::common::operator::operator_assumption;
use super::common::template::span_if_true;
use super::{AdaptContext, Adapter};
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use crate::submission::Workload;
use parameters::Scope;
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode};

pub const GROUP: &str = "argoproj.io";

pub const WORKFLOW: Adapter = Adapter {
    kind: "Workflow",
    api_versions: &["argoproj.io/v1alpha1"],
    section: "Workflow",
    fields: FIELDS,
    workload: |object, context| workload(object, object.get("spec"), context),
};

pub const WORKFLOW_TEMPLATE: Adapter = Adapter {
    kind: "WorkflowTemplate",
    section: "WorkflowTemplate",
    fields: "WorkflowTemplate\n  +Workflow\n",
    workload: workflow_template,
    ..WORKFLOW
};

pub const CRON_WORKFLOW: Adapter = Adapter {
    kind: "CronWorkflow",
    section: "CronWorkflow",
    fields: CRON_FIELDS,
    workload: cron_workflow,
    ..WORKFLOW
};

/// Almost any value can hold a parameter, so values are checked only once they are in a pod.
const FIELDS: &str = "
Workflow
  +CustomResource
  spec WorkflowSpec required
ArgoPodFields
  activeDeadlineSeconds any
  affinity any
  automountServiceAccountToken any
  executor any
  hostAliases any
  metrics any
  nodeSelector any
  parallelism any
  podResources any
  podSpecPatch string
  resourceClaims any
  retryStrategy any
  schedulerName string
  securityContext any
  serviceAccountName string
  synchronization any
  tolerations any
  volumes [any]
WorkflowSpec versioned lenient
  +ArgoPodFields
  archiveLogs any
  arguments any
  artifactGC any
  artifactRepositoryRef any
  dnsConfig any
  dnsPolicy any
  entrypoint string
  executorPlugins any
  hooks any
  hostNetwork any
  imagePullSecrets any
  onExit string
  podDisruptionBudget any
  podGC any
  podMetadata any
  podPriorityClassName string
  priority any
  shutdown any
  suspend bool
  templateDefaults any
  templates [ArgoTemplate]
  ttlStrategy any
  volumeClaimGC any
  volumeClaimTemplates [any]
  workflowMetadata any
  workflowTemplateRef any
ArgoTemplate versioned lenient
  +ArgoPodFields
  annotations any
  archiveLocation any
  container any
  containerSet any
  daemon any
  dag any
  data any
  failFast any
  http any
  initContainers any
  inputs any
  memoize any
  metadata any
  name any
  outputs any
  pendingTimeout any
  plugin any
  priorityClassName any
  resource any
  script any
  sidecars any
  steps any
  suspend any
  timeout any
";

const CRON_FIELDS: &str = "
CronWorkflow
  +CustomResource
  spec CronWorkflowSpec required
CronWorkflowSpec open lenient
  suspend bool
  workflowSpec WorkflowSpec required
";

/// A WorkflowTemplate without an entrypoint only holds templates for other Workflows.
pub fn is_library(object: &YamlNode) -> bool {
    object.get("kind").text() == WORKFLOW_TEMPLATE.kind && object.at("spec.entrypoint").is_unset()
}

fn workflow_template(object: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut workload = workload(object, object.get("spec"), context);
    workload.assumptions.push(operator_assumption(
        Impact::MayChangeEitherWay,
        object.at("spec.entrypoint").span,
        "a Workflow is submitted from this template now, with the default parameters",
    ));
    workload
}

fn cron_workflow(object: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut workload = workload(object, object.at("spec.workflowSpec"), context);
    workload.suspended = span_if_true(object.at("spec.suspend")).or(workload.suspended);
    workload
}

fn workload(object: &YamlNode, written: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut globals = Scope::default();
    let mut spec = written.clone();
    let reference = written.get("workflowTemplateRef");
    if reference.is_map() {
        let Some(base) = referenced_spec(object, reference, context) else {
            return Workload {
                assumptions: vec![assume_template(reference)],
                ..Workload::default()
            };
        };
        globals.add_parameters("workflow", base.get("arguments"));
        spec = merge::pods(&base, written);
    }
    globals.add_parameters("workflow", written.get("arguments"));
    for key in ["name", "namespace"] {
        globals.add(&format!("workflow.{key}"), object.get("metadata").get(key));
    }
    // A workflow's parameter can use another one.
    let arguments = globals.fill(written.get("arguments"));
    globals.add_parameters("workflow", &arguments);
    let mut workload = steps::run(object, &spec, &globals, context);
    workload.suspended = span_if_true(spec.get("suspend"));
    workload.assumptions.push(
        operator_assumption(
            Impact::MayChangeEitherWay,
            object.key_span("spec"),
            "Argo's controller adds no requests and no placement rules",
        )
        .help("An admin can set these in the ConfigMap `workflow-controller-configmap`."),
    );
    workload
}

/// Returns the `spec` of the template that a `templateRef` or a `workflowTemplateRef` names.
fn referenced_spec(
    object: &YamlNode,
    reference: &YamlNode,
    context: &AdaptContext<'_>,
) -> Option<YamlNode> {
    let name = reference.get("name").text();
    let found = if reference.get("clusterScope").is_true() {
        context.neighbour("ClusterWorkflowTemplate", name)
    } else {
        let namespace = object.at("metadata.namespace").text();
        context.neighbour_in(namespace, WORKFLOW_TEMPLATE.kind, name)
    };
    Some(found?.get("spec").clone())
}

fn assume_template(reference: &YamlNode) -> Assumption {
    let name = reference.get("name");
    let condition = format!(
        "the pods of the workflow template {} fit",
        quote(name.text())
    );
    unknown(name.span, condition)
        .help("Put the template in the same file, so that Slotwise can read it.")
}

fn unknown(span: Span, condition: impl Into<String>) -> Assumption {
    operator_assumption(Impact::OutcomeUnknown, span, condition)
}
