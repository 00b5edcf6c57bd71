//! What the `restricted` level adds to `baseline`.

use super::{Audit, containers};
use slotwise_document::YamlNode;
use slotwise_document::words::quote;

const VOLUME_SOURCES: [&str; 9] = [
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

impl Audit<'_> {
    pub(super) fn restricted(&mut self) {
        let spec = self.spec();
        for source in spec
            .get("volumes")
            .items()
            .iter()
            .flat_map(YamlNode::entries)
        {
            if source.key != "name"
                && !source.value.is_null()
                && !VOLUME_SOURCES.contains(&&*source.key)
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
        let is_exempt = self.version >= 25 && spec.at("os.name").text() == "windows";
        for container in containers(spec) {
            if !self.is_set_for(container, "runAsNonRoot") {
                self.require(container, "`runAsNonRoot: true`");
            }
            if !is_exempt {
                self.on_linux(container);
            }
        }
    }

    fn on_linux(&mut self, container: &YamlNode) {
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

    /// By the container, or by its pod.
    fn is_set_for(&self, container: &YamlNode, key: &str) -> bool {
        [container, self.spec()]
            .iter()
            .any(|holder| holder.get("securityContext").has(key))
    }
}
