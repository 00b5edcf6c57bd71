//! Validation rules that compare fields across a whole pod spec.
//!
//! Follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`.

use super::{Validator, formats, repeated};
use foldhash::HashSet;
use slotwise_document::{Code, YamlNode};

impl Validator<'_> {
    pub(super) fn check_pod_spec(&mut self, spec: &YamlNode) {
        let (containers, init_containers) = (
            spec.get("containers").items(),
            spec.get("initContainers").items(),
        );
        self.require_unique(
            containers.iter().chain(init_containers),
            "name",
            "container",
        );
        self.require_unique(spec.get("volumes").items(), "name", "volume");
        self.require_unique(
            spec.get("schedulingGates").items(),
            "name",
            "scheduling gate",
        );
        self.require_unique(spec.get("resourceClaims").items(), "name", "claim");
        for action in ["DoNotSchedule", "ScheduleAnyway"] {
            let constraints = spec.get("topologySpreadConstraints").items().iter();
            self.require_unique(
                constraints.filter(|each| each.get("whenUnsatisfiable").text() == action),
                "topologyKey",
                "topology spread constraint",
            );
        }
        for container in init_containers {
            self.check_init_container(container);
        }
        self.allow_at_most(spec, "evictionResponders", 10);
        self.require_unique(
            spec.get("evictionResponders").items(),
            "name",
            "eviction responder",
        );
        self.check_host_ports(spec, containers);
        self.check_host_namespaces(spec);
        self.check_dns(spec);
        self.check_pod_level_resources(spec);
        self.forbid(spec, "ephemeralContainers", "in a new pod");
        if spec.get("serviceAccountName").is_unset() && !spec.get("serviceAccount").is_unset() {
            formats::check(spec.get("serviceAccount"), "subdomain", self.findings);
        }
        if !spec.get("schedulingGates").is_unset() {
            self.forbid(spec, "nodeName", "together with `schedulingGates`");
        }
        if !spec.has("runtimeClassName") && !spec.get("overhead").entries().is_empty() {
            self.forbid(
                spec,
                "overhead",
                "without the `runtimeClassName` that sets it",
            );
        }
    }

    fn check_init_container(&mut self, container: &YamlNode) {
        let policy = container.get("restartPolicy").text();
        if policy == super::WITHHELD_ERROR {
            return;
        }
        if matches!(policy, "" | "Never" | "OnFailure") {
            for key in [
                "lifecycle",
                "livenessProbe",
                "readinessProbe",
                "startupProbe",
            ] {
                self.forbid(
                    container,
                    key,
                    "in an init container without `restartPolicy: Always`",
                );
            }
        }
        self.check_port_conflicts(std::slice::from_ref(container));
    }

    fn check_host_ports(&mut self, spec: &YamlNode, containers: &[YamlNode]) {
        self.check_port_conflicts(containers);
        if !spec.get("hostNetwork").is_true() {
            return;
        }
        for port in containers
            .iter()
            .flat_map(|container| container.get("ports").items())
        {
            if port
                .get("hostPort")
                .int()
                .is_some_and(|host| host != 0 && Some(host) != port.get("containerPort").int())
            {
                self.forbid(
                    port,
                    "hostPort",
                    "to differ from `containerPort` with `hostNetwork`",
                );
            }
        }
    }

    fn check_port_conflicts(&mut self, containers: &[YamlNode]) {
        let uses_host_network = self.pod.at("spec.hostNetwork").is_true();
        let mut taken = HashSet::default();
        for port in containers
            .iter()
            .flat_map(|container| container.get("ports").items())
        {
            let host_port = Some(port.get("hostPort"))
                .filter(|host_port| host_port.int().is_some_and(|number| number != 0));
            let Some(host) = host_port.or(uses_host_network.then(|| port.get("containerPort")))
            else {
                continue;
            };
            let (number, protocol) = (
                host.int().unwrap_or(0),
                port.get("protocol").non_empty().unwrap_or("TCP"),
            );
            if !taken.insert(format!("{}/{protocol}/{number}", port.get("hostIP").text())) {
                self.add(repeated(
                    host,
                    &format!("Host port {number} is already used in this pod."),
                ));
            }
        }
    }

    fn check_host_namespaces(&mut self, spec: &YamlNode) {
        for name in spec
            .at("securityContext.sysctls")
            .items()
            .iter()
            .map(|sysctl| sysctl.get("name"))
        {
            let text = name.text().replace('/', ".");
            let is_ipc_sysctl = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."]
                .iter()
                .any(|prefix| text.starts_with(prefix));
            let host_namespaces = [
                ("hostNetwork", text.starts_with("net.")),
                ("hostIPC", is_ipc_sysctl),
            ];
            if let Some((key, _)) = host_namespaces
                .iter()
                .find(|(key, applies)| *applies && spec.get(key).is_true())
            {
                let finding = Code::InvalidValue.at(
                    name.span,
                    format!("This sysctl is not allowed with `{key}: true`, because it would change the node."),
                );
                self.add(finding.help(format!("Remove the sysctl or `{key}`.")));
            }
        }
        if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
            self.forbid(spec, "shareProcessNamespace", "with `hostPID`");
        }
        for key in ["hostPID", "hostIPC"] {
            if spec.get(key).is_true() && spec.get("hostUsers").is_false() {
                self.forbid(spec, key, "with `hostUsers: false`");
            }
        }
    }

    fn check_dns(&mut self, spec: &YamlNode) {
        if spec.get("dnsPolicy").text() == "None" && spec.at("dnsConfig.nameservers").is_unset() {
            let finding = Code::MissingField.at(
                spec.get("dnsPolicy").span,
                "`dnsPolicy: None` needs `dnsConfig.nameservers`.",
            );
            self.add(finding.help("List at least one name server."));
        }
        for (key, max) in [("nameservers", 3), ("searches", 32)] {
            self.allow_at_most(spec.get("dnsConfig"), key, max);
        }
    }
}
