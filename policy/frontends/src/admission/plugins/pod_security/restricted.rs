//! The rules that the `restricted` level adds to `baseline`.
//!
//! Follows Kubernetes 1.34, the checks in `staging/src/k8s.io/pod-security-admission/policy`.

use super::{Evaluation, containers};
use slotwise_document::YamlNode;
use slotwise_document::words::quote;

const ALLOWED_VOLUME_SOURCES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

impl Evaluation<'_> {
    pub(super) fn check_restricted(&mut self) {
        let spec = self.spec();
        for source in spec
            .get("volumes")
            .items()
            .iter()
            .flat_map(YamlNode::entries)
        {
            if source.key != "name"
                && !source.value.is_null()
                && !ALLOWED_VOLUME_SOURCES.contains(&&*source.key)
            {
                self.forbid(source.key_span, &format!("{} volumes", quote(&source.key)));
            }
        }
        for context in self.contexts() {
            if context.get("runAsNonRoot").is_false() {
                self.forbid(context.get("runAsNonRoot").span, "`runAsNonRoot: false`");
            }
            if self.version >= 23 && context.get("runAsUser").int() == Some(0) {
                self.forbid(context.get("runAsUser").span, "`runAsUser: 0`");
            }
        }
        let skips_linux_rules = self.version >= 25 && spec.at("os.name").text() == "windows";
        for container in containers(spec) {
            if !self.is_set_for(container, "runAsNonRoot") {
                self.require(container, "`runAsNonRoot: true`");
            }
            if !skips_linux_rules {
                self.check_linux_container(container);
            }
        }
    }

    fn check_linux_container(&mut self, container: &YamlNode) {
        let context = container.get("securityContext");
        if self.version >= 8 && !context.get("allowPrivilegeEscalation").is_false() {
            self.require(container, "`allowPrivilegeEscalation: false`");
        }
        if self.version >= 19 && !self.is_set_for(container, "seccompProfile") {
            self.require(
                container,
                "a `seccompProfile` of type `RuntimeDefault` or `Localhost`",
            );
        }
        if self.version < 22 {
            return;
        }
        if !context
            .at("capabilities.drop")
            .items()
            .iter()
            .any(|dropped| dropped.text() == "ALL")
        {
            self.require(container, "`capabilities.drop: [ALL]`");
        }
        for added in context.at("capabilities.add").items() {
            if added.text() != "NET_BIND_SERVICE" {
                self.forbid(
                    added.span,
                    &format!("the capability {}", quote(added.text())),
                );
            }
        }
    }

    /// Whether the container's or the pod's `securityContext` sets the key.
    fn is_set_for(&self, container: &YamlNode, key: &str) -> bool {
        [container, self.spec()]
            .iter()
            .any(|holder| holder.get("securityContext").has(key))
    }
}
