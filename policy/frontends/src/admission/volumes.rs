//! Volumes, and the mounts that name them.

use super::{Check, formats};
use slotwise_document::{Code, Entry, Mistake, YamlNode, words};

impl<'a> Check<'a> {
    pub(super) fn enter_pod(&mut self, pod: &'a YamlNode) {
        self.pod = pod;
        self.volumes = self.named_volumes().rev().collect();
    }

    fn named_volumes(&self) -> impl DoubleEndedIterator<Item = (&'a str, &'a YamlNode)> + use<'a> {
        let own = self.pod.at("spec.volumes").items().iter();
        let own = own.map(|volume| (volume.get("name").text(), volume));
        let claims = self.claims.iter();
        own.chain(claims.map(|claim| (claim.at("metadata.name").text(), claim)))
    }

    /// A volume with no source at all is an `emptyDir`.
    pub(super) fn one_source(&mut self, volume: &YamlNode) {
        let sources: Vec<&Entry> = volume
            .entries()
            .iter()
            .filter(|entry| entry.value.is_map())
            .collect();
        self.at_most_one(volume, &sources);
    }

    /// Reports a name that no volume has.
    fn known_volume(&mut self, name: &YamlNode) {
        let Some(wanted) = name.non_empty() else {
            return;
        };
        if self.volumes.contains_key(wanted) {
            return;
        }
        let known: Vec<&str> = self.named_volumes().map(|(name, _)| name).collect();
        let help = format!(
            "Add it under `volumes`. The pod's volumes: {}.",
            words::list(&known, "and")
        );
        let finding = Code::InvalidValue.at(
            name.span,
            format!("No volume is named {}.", words::quote(wanted)),
        );
        self.add(
            finding
                .because(Mistake::UnknownVolume)
                .help(help)
                .suggest(words::nearest(wanted, &known)),
        );
    }

    pub(super) fn mount(&mut self, mount: &YamlNode) {
        self.known_volume(mount.get("name"));
        if !mount.get("subPath").is_unset() {
            self.forbid(mount, "subPathExpr", "beside `subPath`");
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

    pub(super) fn device(&mut self, device: &YamlNode) {
        let name = device.get("name");
        self.known_volume(name);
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
            let finding =
                Code::InvalidValue.at(name.span, "A block device must come from a volume claim.");
            self.add(finding.help(
                "Name a `persistentVolumeClaim` or `ephemeral` volume, or use `volumeMounts`.",
            ));
        }
    }

    pub(super) fn csi_secret(&mut self, volume: &YamlNode) {
        let secret = volume.get("nodePublishSecretRef");
        if secret.is_map() && secret.get("name").is_unset() {
            self.require(secret, volume, "name");
        } else if secret.is_map() {
            formats::check(secret.get("name"), "subdomain", self.findings);
        }
    }

    pub(super) fn projected_paths(&mut self, volume: &YamlNode) {
        let sources = volume
            .get("sources")
            .items()
            .iter()
            .flat_map(YamlNode::entries);
        self.unique(
            sources.flat_map(|source| source.value.get("items").items()),
            "path",
            "file",
        );
    }

    pub(super) fn downward_file(&mut self, file: &YamlNode) {
        self.exactly_one(file, &["fieldRef", "resourceFieldRef"]);
        let fields = [
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.labels",
            "metadata.annotations",
        ];
        self.field_path(file.at("fieldRef.fieldPath"), &fields);
        if file.has("resourceFieldRef") {
            self.require(file.get("resourceFieldRef"), file, "containerName");
        }
    }
}
