//! Validation of one container: its image, environment variables, probes and security context.
//!
//! Follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{Validator, formats, quantities};
use foldhash::HashSet;
use slotwise_document::conform::{in_range, not_one_of, one_of};
use slotwise_document::{Code, YamlNode, words};

/// The pod fields that an environment variable's `fieldRef` may name.
const ENV_FIELD_PATHS: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

impl Validator<'_> {
    pub(super) fn check_container(&mut self, container: &YamlNode) {
        let image = container.get("image");
        if image.text().trim() != image.text() {
            let finding =
                Code::InvalidValue.at(image.span, "The image name starts or ends with a space.");
            let trimmed = Some(image.text().trim()).filter(|name| !name.is_empty());
            self.add(finding.help("Remove the space.").suggest(trimmed).safe());
        }
        self.check_app_armor(container);
        self.check_restart_rules(container);
        self.require_unique(container.get("ports").items(), "name", "port");
        self.require_unique(
            container.get("volumeMounts").items(),
            "mountPath",
            "volume mount",
        );
        self.require_unique(
            container.get("volumeDevices").items(),
            "devicePath",
            "device",
        );
        self.require_unique(
            container.get("resizePolicy").items(),
            "resourceName",
            "resize policy",
        );
        for probe in ["livenessProbe", "startupProbe"] {
            in_range(
                container.get(probe).get("successThreshold"),
                "0..1",
                "successThreshold",
                self.findings,
            );
        }
        self.forbid(
            container.get("readinessProbe"),
            "terminationGracePeriodSeconds",
            "in a readiness probe",
        );
        for mount in container.get("volumeMounts").items() {
            if mount.get("mountPropagation").text() == "Bidirectional"
                && !container.at("securityContext.privileged").is_true()
            {
                self.forbid(
                    mount,
                    "mountPropagation",
                    "to be `Bidirectional` unless the container is privileged",
                );
            }
        }
        self.require_unique(
            container
                .at("resources.claims")
                .items()
                .iter()
                .filter(|claim| !claim.has("request")),
            "name",
            "claim",
        );
        let declared: Vec<&str> = self
            .pod
            .at("spec.resourceClaims")
            .items()
            .iter()
            .map(|c| c.get("name").text())
            .collect();
        let is_declared: HashSet<&str> = declared.iter().copied().collect();
        for claim in container.at("resources.claims").items() {
            let name = claim.get("name");
            if name.str().is_some_and(|name| !is_declared.contains(name))
                && !self.findings.is_full()
            {
                // A similar name is a different claim, so the fix needs a review.
                self.add(not_one_of(name, &declared, "resourceClaims name").safe_if(false));
            }
        }
    }

    fn check_restart_rules(&mut self, container: &YamlNode) {
        let rules = container.get("restartPolicyRules");
        if !rules.is_unset() {
            self.require(container, container, "restartPolicy");
        }
        self.allow_at_most(container, "restartPolicyRules", 20);
        for rule in rules.items() {
            self.allow_at_most(rule.get("exitCodes"), "values", 255);
        }
    }

    pub(super) fn check_env_var(&mut self, variable: &YamlNode) {
        let source = variable.get("valueFrom");
        if source.is_map() {
            self.forbid(variable, "value", "together with `valueFrom`");
            self.require_exactly_one(
                source,
                &[
                    "fieldRef",
                    "resourceFieldRef",
                    "configMapKeyRef",
                    "secretKeyRef",
                    "fileKeyRef",
                ],
            );
            self.check_field_path(source.at("fieldRef.fieldPath"), &ENV_FIELD_PATHS);
        }
    }

    pub(super) fn check_divisor(&mut self, selector: &YamlNode) {
        let bytes = [
            "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
        ];
        let units: &[&str] = if selector.get("resource").text().ends_with(".cpu") {
            &["1m", "1"]
        } else {
            &bytes
        };
        let divisor = selector.get("divisor");
        let Some(amount) = quantities::of(divisor) else {
            return;
        };
        if !units
            .iter()
            .chain(&["0"])
            .any(|unit| quantities::of(&YamlNode::from(*unit)) == Some(amount))
        {
            let help = format!("Use {}.", words::list(units, "or"));
            self.add(
                Code::InvalidValue
                    .at(
                        divisor.span,
                        "The `divisor` is not a unit that this resource allows.",
                    )
                    .help(help),
            );
        }
    }

    pub(super) fn check_field_path(&mut self, path: &YamlNode, known: &[&str]) {
        let subscript = path
            .text()
            .strip_suffix("']")
            .and_then(|path| path.split_once("['"));
        let is_exempt_from_list = match subscript {
            Some(("metadata.labels", key)) => formats::is_qualified(key),
            Some(("metadata.annotations", key)) => formats::is_qualified(&key.to_ascii_lowercase()),
            _ => path.is_unset(),
        };
        if !is_exempt_from_list {
            one_of(path, known, "fieldPath", self.findings);
        }
    }

    pub(super) fn check_lifecycle_handler(&mut self, handler: &YamlNode) {
        self.require_exactly_one(handler, &["exec", "httpGet", "tcpSocket", "sleep"]);
        let grace = self
            .pod
            .at("spec.terminationGracePeriodSeconds")
            .int()
            .unwrap_or(30);
        in_range(
            handler.at("sleep.seconds"),
            &format!("0..{}", grace.max(0)),
            "seconds",
            self.findings,
        );
    }

    pub(super) fn check_security_context(&mut self, context: &YamlNode) {
        let adds_sys_admin = context
            .at("capabilities.add")
            .items()
            .iter()
            .any(|added| added.text() == "CAP_SYS_ADMIN");
        if context.get("allowPrivilegeEscalation").is_false()
            && (adds_sys_admin || context.get("privileged").is_true())
        {
            self.forbid(
                context,
                "allowPrivilegeEscalation",
                "to be false with `privileged` or `CAP_SYS_ADMIN`",
            );
        }
        if context.get("procMount").text() == "Unmasked"
            && !self.pod.at("spec.hostUsers").is_false()
        {
            self.forbid(
                context,
                "procMount",
                "to be `Unmasked` without `hostUsers: false`",
            );
        }
    }

    /// A container's `appArmorProfile` must agree with the deprecated AppArmor annotation.
    fn check_app_armor(&mut self, container: &YamlNode) {
        let profile = container.at("securityContext.appArmorProfile");
        let as_annotation = match profile.get("type").text() {
            "Unconfined" => "unconfined".to_owned(),
            "RuntimeDefault" => "runtime/default".to_owned(),
            "Localhost" => format!("localhost/{}", profile.get("localhostProfile").text()),
            _ => return,
        };
        let name = container.get("name").text();
        let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
        let annotation = self.pod.at("metadata.annotations").get(&key).str();
        if let Some(other) = annotation.filter(|named| *named != as_annotation) {
            let message = format!(
                "The container's `appArmorProfile` differs from {} in the pod's AppArmor annotation.",
                words::quote(other)
            );
            let finding = Code::InvalidValue.at(profile.get("type").span, message);
            self.add(
                finding.help("Remove the annotation. The `appArmorProfile` field replaces it."),
            );
        }
    }

    pub(super) fn check_localhost_profile(&mut self, profile: &YamlNode, may_be_empty: bool) {
        if profile.get("type").text() != "Localhost" {
            self.forbid(profile, "localhostProfile", "unless `type` is `Localhost`");
        } else if !(may_be_empty && profile.get("localhostProfile").str().is_some()) {
            self.require(profile, profile, "localhostProfile");
        }
    }
}
