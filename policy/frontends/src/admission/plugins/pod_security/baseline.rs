//! The `baseline` level, which forbids known privilege escalations.
//!
//! Follows Kubernetes 1.34, the checks in `staging/src/k8s.io/pod-security-admission/policy`.

use super::{Evaluation, containers};
use slotwise_document::YamlNode;
use slotwise_document::words::quote;

const ALLOWED_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// The allowed sysctls, each with the first minor version of Kubernetes that allows it.
const ALLOWED_SYSCTLS: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

const ALLOWED_SELINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

const HANDLERS: [&str; 5] = [
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
    "lifecycle.postStart",
    "lifecycle.preStop",
];

/// Whether the sysctl is in the safe set, which a kubelet allows by default.
pub fn is_safe_sysctl(name: &str) -> bool {
    is_allowed(&ALLOWED_SYSCTLS, name, u32::MAX)
}

fn is_allowed(list: &[(&str, u32)], name: &str, version: u32) -> bool {
    list.iter()
        .any(|(allowed, since)| *allowed == name && *since <= version)
}

impl Evaluation<'_> {
    pub(super) fn check_baseline(&mut self) {
        let spec = self.spec();
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            if spec.get(key).is_true() {
                self.forbid(spec.get(key).span, &format!("`{key}`"));
            }
        }
        for volume in spec
            .get("volumes")
            .items()
            .iter()
            .filter(|volume| volume.has("hostPath"))
        {
            self.forbid(volume.key_span("hostPath"), "`hostPath` volumes");
        }
        for container in containers(spec) {
            self.check_host_access(container);
        }
        for context in self.contexts() {
            self.check_privileges(context);
            self.check_profiles(context);
        }
        self.check_annotations();
    }

    fn check_host_access(&mut self, container: &YamlNode) {
        for port in container
            .get("ports")
            .items()
            .iter()
            .map(|port| port.get("hostPort"))
        {
            if port.int().is_some_and(|number| number != 0) {
                self.forbid(port.span, "host ports");
            }
        }
        for handler in HANDLERS.map(|path| container.at(path)) {
            for host in [handler.at("httpGet.host"), handler.at("tcpSocket.host")] {
                if self.version >= 34 && !host.is_unset() {
                    self.forbid(host.span, "`host` in a probe or a lifecycle hook");
                }
            }
        }
    }

    fn check_privileges(&mut self, context: &YamlNode) {
        for path in ["privileged", "windowsOptions.hostProcess"] {
            if context.at(path).is_true() {
                self.forbid(context.at(path).span, &format!("`{path}`"));
            }
        }
        for added in context.at("capabilities.add").items() {
            if !ALLOWED_CAPABILITIES.contains(&added.text()) {
                self.forbid(
                    added.span,
                    &format!("the capability {}", quote(added.text())),
                );
            }
        }
        for name in context
            .get("sysctls")
            .items()
            .iter()
            .map(|sysctl| sysctl.get("name"))
        {
            if !is_allowed(&ALLOWED_SYSCTLS, name.text(), self.version) {
                self.forbid(name.span, &format!("the sysctl {}", quote(name.text())));
            }
        }
    }

    fn check_profiles(&mut self, context: &YamlNode) {
        let mount = context.get("procMount");
        if mount.text() == "Unmasked" {
            self.forbid(mount.span, "an unmasked `/proc`");
        }
        for (profile, since) in [("appArmorProfile", 0), ("seccompProfile", 19)] {
            let kind = context.get(profile).get("type");
            if self.version >= since && kind.text() == "Unconfined" {
                self.forbid(kind.span, &format!("an unconfined `{profile}`"));
            }
        }
        let options = context.get("seLinuxOptions");
        let kind = options.get("type");
        if !is_allowed(&ALLOWED_SELINUX_TYPES, kind.text(), self.version) {
            self.forbid(
                kind.span,
                &format!("the SELinux type {}", quote(kind.text())),
            );
        }
        for key in ["user", "role"]
            .into_iter()
            .filter(|key| !options.get(key).is_unset())
        {
            self.forbid(options.get(key).span, &format!("an SELinux `{key}`"));
        }
    }

    /// Checks the deprecated annotations that set AppArmor and seccomp profiles.
    fn check_annotations(&mut self) {
        for entry in self.pod.at("metadata.annotations").entries() {
            let value = entry.value.text();
            let is_confined = ["", "runtime/default", "docker/default"].contains(&value)
                || value.starts_with("localhost/");
            let sets_a_profile = entry
                .key
                .starts_with("container.apparmor.security.beta.kubernetes.io/")
                || (self.version < 19
                    && entry.key.contains("seccomp.security.alpha.kubernetes.io/"));
            if sets_a_profile && !is_confined {
                self.forbid(entry.value.span, &format!("the profile {}", quote(value)));
            }
        }
    }
}
