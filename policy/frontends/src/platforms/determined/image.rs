//! Chooses a task's image, and reports the `image` settings that the master mishandles.
//!
//! Follows `RuntimeItem` in `master/pkg/model/environment_config.go`, and `Merge` and
//! `MergeIntoExpConfig` in `master/pkg/model/task_container_defaults.go`.

use super::master::{Master, Pool};
use super::pod::TaskOverrides;
use super::stock;
use slotwise_cluster::Resource;
use slotwise_document::{Code, Finding, Findings, YamlNode, words};
use slotwise_engine::counts::Slot;

const CONFIGURED: &str = "task_container_defaults.image";
const KEYS: [&str; 3] = ["cpu", "cuda", "rocm"];
const DEFAULT_IMAGE: &str = "determinedai/pytorch-ngc:0.38.1";
const DEFAULT_ROCM_IMAGE: &str =
    "determinedai/environments:rocm-5.6-pytorch-1.3-tf-2.10-rocm-mpich-0736b6d";

/// The key of an `image` map that a task with these slots reads.
pub(super) fn key_for(slot: &Slot, slots: i64) -> &'static str {
    match slot.resource {
        _ if slots == 0 => "cpu",
        Resource::CPU => "cpu",
        Resource::AMD => "rocm",
        _ => "cuda",
    }
}

/// The image that Determined uses when no config names one.
pub(super) fn built_in(key: &str) -> YamlNode {
    if key == "rocm" {
        DEFAULT_ROCM_IMAGE.into()
    } else {
        DEFAULT_IMAGE.into()
    }
}

/// `setting` is an image's name, or a map from devices to names. `gpu` is the old name of `cuda`.
pub(super) fn named_in<'a>(setting: &'a YamlNode, key: &str) -> Option<&'a YamlNode> {
    let old_key = if key == "cuda" { "gpu" } else { key };
    [setting.get(key), setting.get(old_key), setting]
        .into_iter()
        .find(|image| image.non_empty().is_some())
}

/// Fills in the devices that the task's `own` map of images leaves out, from a template's setting.
pub(super) fn with_template(own: &YamlNode, template: &YamlNode, is_experiment: bool) -> YamlNode {
    let mut merged = own.clone();
    for key in KEYS {
        let has_own = if is_experiment {
            named_in(own, key).is_some()
        } else {
            own.has(key)
        };
        let image = if is_experiment || template.str().is_some() {
            named_in(template, key)
        } else {
            template.entry(key).map(|entry| &entry.value)
        };
        if !has_own && let Some(image) = image {
            merged.set(key, image.clone());
        }
    }
    // In a command, the first `gpu` image that the master reads stays, and that is the template's.
    if !is_experiment && template.has("gpu") {
        merged.set("gpu", template.get("gpu").clone());
    }
    merged
}

/// Rewrites an `image` that is one name as a map from devices, which is the form that is shared.
/// `level` is the whole config or a pool.
pub(super) fn write_as_map(level: &mut YamlNode) {
    let name = level.at(CONFIGURED).clone();
    if name.str().is_some() {
        let images = YamlNode::map(KEYS.map(|key| (key, name.clone())));
        level.set_at(&["task_container_defaults", "image"], images);
    }
}

impl Master {
    /// Returns `None` if the config sets `image` for other devices only, and the task sets none.
    pub(super) fn image(
        &self,
        pool: &Pool,
        task: TaskOverrides<'_>,
        key: &str,
    ) -> Option<YamlNode> {
        let own = task.config.at("environment.image");
        let default = self.default_image(pool, key);
        if default.is_some() && ignores_gpu_key(task, key) {
            return default;
        }
        named_in(own, key).cloned().or(default)
    }

    fn default_image(&self, pool: &Pool, key: &str) -> Option<YamlNode> {
        let settings = [pool.node.at(CONFIGURED), self.root.at(CONFIGURED)];
        if let Some(image) = settings.iter().find_map(|setting| named_in(setting, key)) {
            return Some(image.clone());
        }
        // The Helm chart writes an image for every device.
        let has_built_in = self.is_helm || settings.iter().all(|setting| setting.is_null());
        has_built_in.then(|| built_in(key))
    }

    /// A shared config does not say that it came from Helm values. So if the values set any image,
    /// `root` gets the other images that the chart writes.
    pub(super) fn add_chart_images(&self, root: &mut YamlNode) {
        let mut levels = self.pools.iter().map(|pool| &pool.node).chain([&self.root]);
        if !self.is_helm || levels.all(|level| level.at(CONFIGURED).is_null()) {
            return;
        }
        for key in KEYS {
            if named_in(self.root.at(CONFIGURED), key).is_none() {
                root.set_at(&["task_container_defaults", "image", key], built_in(key));
            }
        }
    }

    /// Reports a task that gets no image, or not the image that it names.
    pub(super) fn check_image(
        &self,
        pool: &Pool,
        task: TaskOverrides<'_>,
        key: &str,
        stock: bool,
        findings: &mut Findings,
    ) {
        let own = task.config.at("environment.image");
        if self.image(pool, task, key).is_none() {
            let span = pool.node.at(CONFIGURED).span;
            let finding = stock::differs(
                span.or(self.root.at(CONFIGURED).span),
                &format!(
                    "gives this task no image, because the master's `image` has no `{key}`, so \
                     Kubernetes refuses the task's Job"
                ),
            );
            let finding = finding.help(format!(
                "Set `environment.image` in the task, or add `{key}` to the master's `image`."
            ));
            findings.add(if stock { finding.error() } else { finding });
        } else if ignores_gpu_key(task, key) && self.default_image(pool, key).is_some() {
            let message = "A notebook, shell or command ignores the image under `gpu`, and runs \
                 the default image.";
            let finding = Code::Overridden.at(own.key_span("gpu"), message);
            findings.add(finding.help("Use the key `cuda`.").rename("cuda"));
        }
    }

    /// The master fails to merge a pool's `image` if there is no top-level `image` to merge it into.
    pub(super) fn unmergeable_image(&self, pool: &Pool, is_error: bool) -> Option<Finding> {
        let own = pool.node.at(CONFIGURED);
        if own.is_null() || self.is_helm || !self.root.at(CONFIGURED).is_null() {
            return None;
        }
        let what = format!(
            "every task in the pool {}, because the pool sets `image` and the top-level \
             `task_container_defaults` does not",
            words::quote(&pool.name)
        );
        let finding = stock::refuses(own.span, &what, is_error);
        Some(
            finding.help(
                "In the master config, set the top-level `task_container_defaults.image` too.",
            ),
        )
    }
}

/// A task other than an experiment reads the old key `gpu` only if it has no CUDA image yet.
fn ignores_gpu_key(task: TaskOverrides<'_>, key: &str) -> bool {
    let own = task.config.at("environment.image");
    !task.is_trial && key == "cuda" && own.has("gpu") && !own.has("cuda")
}
