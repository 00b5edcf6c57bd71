//! Validation of volumes, and of the mounts and devices that refer to them.
//!
//! Follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{Validator, formats};
use slotwise_document::{Code, Entry, Mistake, YamlNode, words};

impl<'a> Validator<'a> {
    pub(super) fn enter_pod(&mut self, pod: &'a YamlNode) {
        self.pod = pod;
        self.volumes = self.named_volumes().rev().collect();
    }

    fn named_volumes(&self) -> impl DoubleEndedIterator<Item = (&'a str, &'a YamlNode)> + use<'a> {
        let volumes = self.pod.at("spec.volumes").items().iter();
        let volumes = volumes.map(|volume| (volume.get("name").text(), volume));
        let claims = self.claim_templates.iter();
        volumes.chain(claims.map(|claim| (claim.at("metadata.name").text(), claim)))
    }

    /// A volume with no source at all is an `emptyDir`.
    pub(super) fn check_single_source(&mut self, volume: &YamlNode) {
        let sources: Vec<&Entry> = volume
            .entries()
            .iter()
            .filter(|entry| entry.value.is_map())
            .collect();
        self.allow_at_most_one(volume, &sources);
    }

    /// Reports a name that no volume has.
    fn check_volume_exists(&mut self, name: &YamlNode) {
        let Some(wanted) = name.non_empty() else {
            return;
        };
        if self.volumes.contains_key(wanted) {
            return;
        }
        let known: Vec<&str> = self.named_volumes().map(|(name, _)| name).collect();
        let help = format!(
            "Add the volume under `volumes`, or correct the name. The pod's volumes: {}.",
            words::list(&known, "and")
        );
        let finding = Code::InvalidValue.at(
            name.span,
            format!("The pod has no volume named {}.", words::quote(wanted)),
        );
        self.add(
            finding
                .because(Mistake::UnknownVolume)
                .help(help)
                .suggest(words::nearest(wanted, &known)),
        );
    }

    pub(super) fn check_volume_mount(&mut self, mount: &YamlNode) {
        self.check_volume_exists(mount.get("name"));
        if !mount.get("subPath").is_unset() {
            self.forbid(mount, "subPathExpr", "together with `subPath`");
        }
        let propagates = matches!(
            mount.get("mountPropagation").text(),
            "HostToContainer" | "Bidirectional"
        );
        if matches!(
            mount.get("recursiveReadOnly").text(),
            "Enabled" | "IfPossible"
        ) && (propagates || !mount.get("readOnly").is_true())
        {
            self.forbid(
                mount,
                "recursiveReadOnly",
                "without `readOnly: true`, or with mount propagation",
            );
        }
    }

    pub(super) fn check_volume_device(&mut self, device: &YamlNode) {
        let name = device.get("name");
        self.check_volume_exists(name);
        // A claim template has `metadata` where a volume has its source.
        let is_claim = |volume: &YamlNode| {
            ["persistentVolumeClaim", "ephemeral", "metadata"]
                .iter()
                .any(|key| volume.has(key))
        };
        if self
            .volumes
            .get(name.text())
            .is_some_and(|volume| !is_claim(volume))
        {
            let finding = Code::InvalidValue.at(
                name.span,
                "A block device must come from a PersistentVolumeClaim.",
            );
            self.add(finding.help(
                "Name a `persistentVolumeClaim` or `ephemeral` volume, or use `volumeMounts`.",
            ));
        }
    }

    pub(super) fn check_csi_secret(&mut self, volume: &YamlNode) {
        let secret = volume.get("nodePublishSecretRef");
        if secret.is_map() && secret.get("name").is_unset() {
            self.require(secret, volume, "name");
        } else if secret.is_map() {
            formats::check(secret.get("name"), "subdomain", self.findings);
        }
    }

    pub(super) fn check_projected_paths(&mut self, volume: &YamlNode) {
        let sources = volume
            .get("sources")
            .items()
            .iter()
            .flat_map(YamlNode::entries);
        self.require_unique(
            sources.flat_map(|source| source.value.get("items").items()),
            "path",
            "file",
        );
    }

    pub(super) fn check_downward_api_file(&mut self, file: &YamlNode) {
        self.require_exactly_one(file, &["fieldRef", "resourceFieldRef"]);
        let fields = [
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.labels",
            "metadata.annotations",
        ];
        self.check_field_path(file.at("fieldRef.fieldPath"), &fields);
        if file.has("resourceFieldRef") {
            self.require(file.get("resourceFieldRef"), file, "containerName");
        }
    }
}
