//! Pods without GPUs on GPU nodes, and the config that keeps them off.

use slotwise_api::{CpuPreference, Drift, Drifter, PreferencePatch};
use slotwise_cluster::{Cluster, Resource};
use slotwise_decide::pools::drift::{cpu_placement, has_drifted, stranded_on};
use slotwise_decide::pools::{SiteSnapshot, gpu_label};
use slotwise_document::diagnostic::Files;
use slotwise_document::edit::line_end;
use slotwise_document::{Entry, Findings, Origin, Source, Style, YamlNode, emit};
use slotwise_frontends::admission::plugins::cpu_preference;
use slotwise_frontends::platforms::{Config, Patch, Platform, shared};
use slotwise_frontends::submission::empty_pod;
use slotwise_privacy::WITHHELD;
use slotwise_report::site::notes::wrong_gpu_label;

pub fn drift(site: SiteSnapshot<'_>) -> Drift {
    let preference = site.settings.prefer_cpu_nodes.clone().unwrap_or_default();
    let pools = 0..site.pool_set.pools.len();
    let mut drift = Drift {
        pools: pools
            .filter_map(|pool| cpu_placement(site, pool, &preference))
            .collect(),
        patch: patch(site, &preference),
        preference,
        ..Drift::default()
    };
    for (manager, cluster) in site.clusters() {
        list_pods(site, manager, cluster, &mut drift);
    }
    let clusters = site.clusters().map(|(_, cluster)| cluster);
    if let Some(wrong) = gpu_label::check(&drift.preference, clusters) {
        drift.diagnostics = Files::NONE.resolve(wrong_gpu_label(&wrong).into());
        drift.suggestion = wrong.better;
    }
    drift
}

fn list_pods(site: SiteSnapshot<'_>, manager: &str, cluster: &Cluster, drift: &mut Drift) {
    for (index, node, usage) in cluster.nodes_with_usage() {
        if !node.allocatable.has_gpu() {
            continue;
        }
        let stranded_on_node = stranded_on(site, manager, index, node, usage);
        drift.stranded += stranded_on_node;
        for pod in usage.pods.iter().filter(|pod| has_drifted(pod)) {
            drift.pods.push(Drifter {
                manager: manager.to_owned(),
                namespace: pod.namespace.clone(),
                name: pod.name.clone(),
                node: node.name.clone(),
                cpu: Resource::CPU.number(pod.requests.get(&Resource::CPU)),
                memory: Resource::MEMORY.number(pod.requests.get(&Resource::MEMORY)),
                stranded_on_node,
            });
        }
    }
}

fn patch(site: SiteSnapshot<'_>, preference: &CpuPreference) -> PreferencePatch {
    // An encoded file has no lines to edit, so its decoded text is patched.
    let read = |text: String| Config::read(&text, site.settings, &mut Findings::default());
    let decoded = site.pool_set.config.decoded().map(read);
    let config = decoded.as_ref().unwrap_or(&site.pool_set.config);
    let patch_of =
        |platform: &dyn Platform| platform.prefer_cpu(preference, &config.source, site.settings);
    let patches = config.platforms.iter().map(|it| patch_of(&**it));
    // With several platforms, the first that lacks the preference is patched first.
    let Some(patch) = patches.min_by_key(|patch| patch.yaml.is_empty()) else {
        return for_a_pod("Add this to each pod that needs no GPU.", preference);
    };
    if patch.replaces_sections && !patch.yaml.is_empty() && shared::is_reduced(&config.source.text)
    {
        let place = "Add this to the pod spec of tasks without GPUs. This config is a copy without its private values, so load your own \
                     file to get whole sections to paste.";
        return for_a_pod(place, preference);
    }
    if site.withholds_config {
        return withheld(patch, &config.shareable(), preference);
    }
    let files = Files {
        config: Some(&config.source),
        ..site.pool_set.files()
    };
    let fix = files.fix(String::new(), &patch.change);
    let edited = fix.map(|fix| fix.apply(&config.source.text));
    let sections = match &edited {
        Some(edited) if patch.replaces_sections => changed_sections(&config.source, edited),
        _ => None,
    };
    PreferencePatch {
        place: patch.place,
        yaml: sections.unwrap_or(patch.yaml),
        config: edited,
    }
}

fn for_a_pod(place: &str, preference: &CpuPreference) -> PreferencePatch {
    let mut pod = YamlNode::map([]);
    cpu_preference::add_to(preference, &mut pod);
    PreferencePatch {
        place: place.to_owned(),
        yaml: emit::yaml(&pod),
        config: None,
    }
}

/// The patch without the edited config, and with no private value in its YAML.
fn withheld(mut patch: Patch, shareable: &str, preference: &CpuPreference) -> PreferencePatch {
    // Any other patch holds nothing but node affinity.
    if patch.replaces_sections && !patch.yaml.is_empty() {
        let read = |text| Source::read(text, Origin::Config, &mut Findings::default()).documents;
        let mut added = empty_pod();
        cpu_preference::add_to(preference, &mut added);
        let mut public = read(shareable);
        public.push(added);
        let mut sections = read(&patch.yaml).pop().unwrap_or_default();
        shared::mask_all_but(&mut sections, YamlNode::list(public));
        patch.yaml = emit::yaml(&sections);
        if patch.yaml.contains(WITHHELD) {
            patch.place += " Where a value reads `withheld`, keep the value that your file has.";
        }
    }
    PreferencePatch {
        place: patch.place,
        yaml: patch.yaml,
        config: None,
    }
}

/// The top-level sections of the edited text that differ, as they are written. `None` for a
/// config inside another object, or one that is not block YAML.
fn changed_sections(old: &Source, edited: &str) -> Option<String> {
    let new = Source::read(edited, Origin::Config, &mut Findings::default());
    let ([before], [after]) = (old.documents.as_slice(), new.documents.as_slice()) else {
        return None;
    };
    if after.style != Style::Block || after.has("kind") {
        return None;
    }
    let changed = after
        .entries()
        .iter()
        .filter(|it| it.value != *before.get(&it.key));
    let text = |entry: &Entry| {
        let section = edited.get(entry.key_span.start..line_end(edited, entry.end))?;
        Some(format!("{}\n", section.trim_end()))
    };
    changed.map(text).collect()
}
