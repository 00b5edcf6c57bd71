//! The rules that span a whole pod spec.

use super::{Check, formats, repeated};
use foldhash::HashSet;
use slotwise_document::conform::one_of;
use slotwise_document::{Code, YamlNode};

impl Check<'_> {
    pub(super) fn pod_spec(&mut self, spec: &YamlNode) {
        let (containers, starters) = (
            spec.get("containers").items(),
            spec.get("initContainers").items(),
        );
        self.unique(containers.iter().chain(starters), "name", "container");
        self.unique(spec.get("volumes").items(), "name", "volume");
        self.unique(spec.get("schedulingGates").items(), "name", "gate");
        self.unique(spec.get("resourceClaims").items(), "name", "claim");
        for action in ["DoNotSchedule", "ScheduleAnyway"] {
            let constraints = spec.get("topologySpreadConstraints").items().iter();
            self.unique(
                constraints.filter(|each| each.get("whenUnsatisfiable").text() == action),
                "topologyKey",
                "constraint",
            );
        }
        for container in containers {
            if !self.has_withheld_error(container) {
                self.forbid(container, "restartPolicy", "outside `initContainers`");
            }
        }
        for container in starters {
            if !self.has_withheld_error(container) {
                self.init_container(container);
            }
        }
        self.host_ports(spec, containers);
        self.host_namespaces(spec);
        self.dns(spec);
        self.pod_resources(spec);
        self.forbid(spec, "ephemeralContainers", "in a new pod");
        if spec.get("serviceAccountName").is_unset() && !spec.get("serviceAccount").is_unset() {
            formats::check(spec.get("serviceAccount"), "subdomain", self.findings);
        }
        if !spec.get("schedulingGates").is_unset() {
            self.forbid(spec, "nodeName", "beside `schedulingGates`");
        }
        if !spec.has("runtimeClassName") && !spec.get("overhead").entries().is_empty() {
            self.forbid(
                spec,
                "overhead",
                "without the `runtimeClassName` that sets it",
            );
        }
    }

    fn has_withheld_error(&mut self, container: &YamlNode) -> bool {
        let mark = container.get("restartPolicy");
        let is_marked = mark.text() == super::WITHHELD_ERROR;
        if is_marked {
            self.add(super::withheld_error(Code::InvalidValue, mark));
        }
        is_marked
    }

    fn init_container(&mut self, container: &YamlNode) {
        one_of(
            container.get("restartPolicy"),
            &["Always"],
            "restartPolicy",
            self.findings,
        );
        if !container.has("restartPolicy") {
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
        self.port_conflicts(std::slice::from_ref(container));
    }

    fn host_ports(&mut self, spec: &YamlNode, containers: &[YamlNode]) {
        self.port_conflicts(containers);
        let ports = containers
            .iter()
            .flat_map(|container| container.get("ports").items());
        for port in ports.filter(|_| spec.get("hostNetwork").is_true()) {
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

    fn port_conflicts(&mut self, containers: &[YamlNode]) {
        let on_host = self.pod.at("spec.hostNetwork").is_true();
        let mut taken = HashSet::default();
        for port in containers
            .iter()
            .flat_map(|container| container.get("ports").items())
        {
            let own = Some(port.get("hostPort"))
                .filter(|own| own.int().is_some_and(|number| number != 0));
            let Some(host) = own.or(on_host.then(|| port.get("containerPort"))) else {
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

    fn host_namespaces(&mut self, spec: &YamlNode) {
        for name in spec
            .at("securityContext.sysctls")
            .items()
            .iter()
            .map(|sysctl| sysctl.get("name"))
        {
            let text = name.text().replace('/', ".");
            let is_of_ipc = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."]
                .iter()
                .any(|prefix| text.starts_with(prefix));
            let shared = [
                ("hostNetwork", text.starts_with("net.")),
                ("hostIPC", is_of_ipc),
            ];
            if let Some((key, _)) = shared
                .iter()
                .find(|(key, applies)| *applies && spec.get(key).is_true())
            {
                let finding = Code::InvalidValue.at(
                    name.span,
                    format!("With `{key}`, this sysctl would change the node."),
                );
                self.add(finding.help("Leave one of the two out."));
            }
        }
        if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
            self.forbid(spec, "shareProcessNamespace", "with `hostPID`");
        }
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            if spec.get(key).is_true() && spec.get("hostUsers").is_false() {
                self.forbid(spec, key, "with `hostUsers: false`");
            }
        }
    }

    fn dns(&mut self, spec: &YamlNode) {
        if spec.get("dnsPolicy").text() == "None" && spec.at("dnsConfig.nameservers").is_unset() {
            let finding = Code::MissingField.at(
                spec.get("dnsPolicy").span,
                "`dnsPolicy: None` needs `dnsConfig.nameservers`.",
            );
            self.add(finding.help("List at least one name server."));
        }
        for (key, most) in [("nameservers", 3), ("searches", 32)] {
            if let Some(extra) = spec.get("dnsConfig").get(key).items().get(most) {
                self.add(
                    Code::InvalidValue
                        .at(extra.span, format!("`{key}` takes at most {most} entries."))
                        .help("Remove the rest."),
                );
            }
        }
    }
}
