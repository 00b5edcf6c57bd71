//! The Spark operator's SparkApplication and ScheduledSparkApplication.
//!
//! Follows kubeflow/spark-operator 2.5, `internal/controller/sparkapplication/submission.go` and
//! `internal/webhook/sparkpod_defaulter.go`.

mod resources;

use super::common::operator::{
    add_claim, add_container, add_init_container, forbid_field, operator_assumption,
};
use super::common::template::{conform_leniently, pod_set_under, span_if_true};
use super::{AdaptContext, Adapter};
use crate::assumption::{Assumption, Impact};
use crate::submission::{PodSet, Workload};
use slotwise_document::{Findings, NULL, YamlNode};

pub const APPLICATION: Adapter = Adapter {
    kind: "SparkApplication",
    api_versions: &["sparkoperator.k8s.io/v1beta2"],
    section: "SparkApplication",
    fields: FIELDS,
    workload: |object, context| workload(object, object.get("spec"), context),
};

pub const SCHEDULED_APPLICATION: Adapter = Adapter {
    kind: "ScheduledSparkApplication",
    section: "ScheduledSparkApplication",
    fields: SCHEDULED_FIELDS,
    workload: scheduled,
    ..APPLICATION
};

const FIELDS: &str = "
SparkApplication
  +CustomResource
  spec SparkSpec required
SparkSpec versioned lenient
  arguments any
  batchScheduler string
  batchSchedulerOptions any
  deps any
  driver SparkRole
  driverIngressOptions any
  driverPodDisruptionBudget any
  dynamicAllocation SparkAllocation
  executor SparkRole
  failureRetries any
  hadoopConf any
  hadoopConfigMap any
  image any
  imagePullPolicy any
  imagePullSecrets any
  mainApplicationFile any
  mainClass any
  memoryOverheadFactor string
  mode string
  monitoring any
  nodeSelector {string}
  proxyUser any
  pythonVersion any
  restartPolicy any
  retryInterval any
  sparkConf {string}
  sparkConfigMap any
  sparkUIOptions any
  sparkVersion any
  suspend bool
  timeToLiveSeconds any
  type string
  volumes [Volume]
SparkAllocation open
  enabled bool
  initialExecutors int32
  maxExecutors int32
  minExecutors int32
SparkRole versioned lenient
  affinity Affinity
  annotations any
  configMaps any
  coreLimit string
  coreRequest string
  cores int32:1..
  deleteOnTermination any
  dnsConfig any
  env any
  envFrom any
  envSecretKeyRefs any
  envVars any
  gpu SparkGpu
  hostAliases any
  hostNetwork bool
  image any
  initContainers [Container]
  instances int32
  javaOptions any
  kubernetesMaster any
  labels {string}
  lifecycle any
  memory string
  memoryLimit string
  memoryOverhead string
  nodeSelector {string}
  podName any
  podSecurityContext any
  ports any
  priorityClassName string
  schedulerName string
  secrets any
  securityContext any
  serviceAccount string
  serviceAnnotations any
  serviceLabels any
  shareProcessNamespace any
  sidecars [Container]
  template {any}
  terminationGracePeriodSeconds any
  tolerations [Toleration]
  volumeMounts [any]
SparkGpu open
  name string required
  quantity int required
";

const SCHEDULED_FIELDS: &str = "
ScheduledSparkApplication
  +CustomResource
  spec SparkSchedule required
SparkSchedule open lenient
  suspend bool
  template SparkSpec required
";

/// The driver or the executors.
struct Role<'a> {
    name: &'static str,
    application: &'a YamlNode,
}

fn scheduled(object: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut workload = workload(object, object.at("spec.template"), context);
    workload.suspended = span_if_true(object.at("spec.suspend")).or(workload.suspended);
    workload
}

fn workload(object: &YamlNode, application: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let mut workload = Workload {
        suspended: span_if_true(application.get("suspend")),
        ..Workload::default()
    };
    let [driver, executor] = ["driver", "executor"].map(|name| Role { name, application });
    if driver.spec().has("nodeSelector") || executor.spec().has("nodeSelector") {
        let when = "if the driver or the executor has its own `nodeSelector`";
        forbid_field(application, "nodeSelector", when, context.findings);
    }
    if application.get("mode").text() != "client" {
        let set = driver.pod_set(object, &mut workload.assumptions, context.findings);
        workload.pod_sets.push(set);
    }
    let mut set = executor.pod_set(object, &mut workload.assumptions, context.findings);
    set.count = executor.initial_executors();
    // Spark works with the executors that it gets, unless a gang scheduler holds them all back.
    if application.get("batchScheduler").is_unset() {
        set.least = Some(1);
    }
    let instances = executor.spec().get("instances");
    if instances.int() == Some(set.count) {
        (set.places.size, set.places.count) = (instances.span, instances.span);
    }
    workload.pod_sets.push(set);
    workload
}

fn first_set<const N: usize>(values: [&YamlNode; N]) -> &YamlNode {
    values
        .into_iter()
        .find(|value| !value.is_unset())
        .unwrap_or(&NULL)
}

impl Role<'_> {
    fn spec(&self) -> &YamlNode {
        self.application.get(self.name)
    }

    /// Reads `spark.KEY` from `sparkConf`. A `*` in the key stands for the role.
    fn conf(&self, key: &str) -> &YamlNode {
        let key = format!("spark.{}", key.replace('*', self.name));
        self.application.get("sparkConf").get(&key)
    }

    /// Returns the settings whose keys start with `spark.PREFIX`, with the rest of each key.
    fn conf_under(&self, prefix: &str) -> impl Iterator<Item = (&str, &YamlNode)> {
        let prefix = format!("spark.{}", prefix.replace('*', self.name));
        let entries = self.application.get("sparkConf").entries().iter();
        entries
            .filter_map(move |entry| Some((entry.key.strip_prefix(prefix.as_str())?, &entry.value)))
    }

    /// The operator passes a field to `spark-submit` after `sparkConf`, so the field wins.
    fn setting(&self, field: &str, key: &str) -> &YamlNode {
        first_set([self.spec().get(field), self.conf(key)])
    }

    /// An application that starts with no executors still needs one to do any work.
    fn initial_executors(&self) -> i64 {
        let number = |value: &YamlNode| value.int().or_else(|| value.text().parse().ok());
        let mut count = number(self.setting("instances", "*.instances")).unwrap_or(1);
        let allocation = self.application.get("dynamicAllocation");
        if allocation.get("enabled").is_true()
            || self.conf("dynamicAllocation.enabled").text() == "true"
        {
            for key in ["initialExecutors", "minExecutors"] {
                let value = first_set([
                    allocation.get(key),
                    self.conf(&format!("dynamicAllocation.{key}")),
                ]);
                count = count.max(number(value).unwrap_or(0));
            }
        }
        count.max(1)
    }

    fn pod_set(
        &self,
        object: &YamlNode,
        assumptions: &mut Vec<Assumption>,
        findings: &mut Findings,
    ) -> PodSet {
        let role = self.spec();
        let mut holder = YamlNode::map([]);
        holder.set(
            "template",
            conform_leniently(role.get("template"), "PodTemplateSpec", findings),
        );
        let mut set = pod_set_under(object, &holder, "template", &NULL);
        self.name.clone_into(&mut set.name);
        set.places.size = self.application.key_span(self.name).or(object.span);
        set.template.labels = vec![("spark-role", self.name.to_owned())];
        let file = self.conf("kubernetes.*.podTemplateFile");
        if !file.is_unset() && !role.has("template") {
            let condition = format!("the {}'s `podTemplateFile` lets its pod start", self.name);
            let help = "Slotwise cannot read the file. Put its content in `template`.";
            assumptions
                .push(operator_assumption(Impact::OutcomeUnknown, file.span, condition).help(help));
        }
        self.complete_main_container(&mut set, assumptions);
        self.add_placement(&mut set);
        self.add_volumes(&mut set);
        for sidecar in role.get("sidecars").items() {
            add_container(&mut set, sidecar.clone());
        }
        for container in role.get("initContainers").items() {
            add_init_container(&mut set, container.clone());
        }
        // Spark adds volumes of its own, so a mount without a volume proves no mistake.
        for key in ["containers", "initContainers"] {
            if set.template.spec().has(key) {
                set.template.pod.change(&["spec", key], &mut |list| {
                    list.change_children(&mut |each| each.remove("volumeMounts"))
                });
            }
        }
        set
    }

    /// Spark's container is the template's container with Spark's name, or else the first container.
    fn complete_main_container(&self, set: &mut PodSet, assumptions: &mut Vec<Assumption>) {
        let name = format!("spark-kubernetes-{}", self.name);
        let wanted = self
            .conf("kubernetes.*.podTemplateContainerName")
            .non_empty()
            .unwrap_or(&name);
        let mut containers = set.template.spec().get("containers").items().to_vec();
        let position = containers
            .iter()
            .position(|each| each.get("name").text() == wanted);
        let mut main = if containers.is_empty() {
            YamlNode::map([])
        } else {
            containers.remove(position.unwrap_or(0))
        };
        main.set("name", name.as_str().into());
        main.set("image", "spark".into());
        if self.spec().has("securityContext") {
            main.set(
                "securityContext",
                self.spec().get("securityContext").clone(),
            );
        }
        resources::apply(self, &mut main, assumptions);
        containers.insert(0, main);
        set.template
            .pod
            .set_at(&["spec", "containers"], YamlNode::list(containers));
    }

    fn add_placement(&self, set: &mut PodSet) {
        let (role, pod) = (self.spec(), &mut set.template.pod);
        let scheduler = [
            self.application.get("batchScheduler"),
            self.setting("schedulerName", "kubernetes.*.scheduler.name"),
            self.conf("kubernetes.scheduler.name"),
        ];
        for (key, value) in [
            ("affinity", role.get("affinity")),
            ("hostNetwork", role.get("hostNetwork")),
            ("priorityClassName", role.get("priorityClassName")),
            ("schedulerName", first_set(scheduler)),
            ("securityContext", role.get("podSecurityContext")),
            (
                "serviceAccountName",
                self.setting(
                    "serviceAccount",
                    "kubernetes.authenticate.*.serviceAccountName",
                ),
            ),
        ] {
            if !value.is_unset() {
                pod.set_at(&["spec", key], value.clone());
            }
        }
        for (prefix, holder) in [
            ("kubernetes.node.selector.", self.application),
            ("kubernetes.*.node.selector.", role),
        ] {
            let written = holder.get("nodeSelector").entries().iter();
            for (key, value) in self
                .conf_under(prefix)
                .chain(written.map(|it| (it.key.as_str(), &it.value)))
            {
                pod.set_at(&["spec", "nodeSelector", key], value.clone());
            }
        }
        for toleration in role.get("tolerations").items() {
            pod.push_at(&["spec", "tolerations"], toleration.clone());
        }
        let labels = role.get("labels").entries().iter();
        for (key, value) in self
            .conf_under("kubernetes.*.label.")
            .chain(labels.map(|it| (it.key.as_str(), &it.value)))
        {
            pod.set_at(&["metadata", "labels", key], value.clone());
        }
    }

    /// A pod gets only the volumes that it mounts. Spark itself creates a claim that is named `OnDemand`.
    fn add_volumes(&self, set: &mut PodSet) {
        let mounts = self.spec().get("volumeMounts").items();
        for volume in self.application.get("volumes").items() {
            let is_mounted = mounts
                .iter()
                .any(|mount| mount.get("name") == volume.get("name"));
            if is_mounted && volume.at("persistentVolumeClaim.claimName").text() != "OnDemand" {
                set.template
                    .pod
                    .push_at(&["spec", "volumes"], volume.clone());
            }
        }
        for (key, claim) in self.conf_under("kubernetes.*.volumes.persistentVolumeClaim.") {
            if let Some(volume) = key.strip_suffix(".options.claimName")
                && claim.text() != "OnDemand"
                && !claim.text().contains("SPARK_EXECUTOR_ID")
            {
                add_claim(set, volume, claim.clone());
            }
        }
    }
}
