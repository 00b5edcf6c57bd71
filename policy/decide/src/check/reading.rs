//! A file's documents, sorted into the workloads to check, the objects that come with them, and the rest.

use super::entry::Entry;
use super::{own_objects, task};
use crate::cause::Unknown;
use crate::pools::SiteSnapshot;
use slotwise_api::{CheckOptions, FileKind, NotChecked, Severity};
use slotwise_cluster::stores::ObjectStores;
use slotwise_document::{Code, Finding, Findings, Source, Span, YamlNode, objects, placeholders};
use slotwise_frontends::classify::role::{is_clearly_a_task, is_for_another_tool};
use slotwise_frontends::classify::{Class, classify};
use slotwise_frontends::input_errors;
use slotwise_frontends::neighbours::Neighbours;
use slotwise_frontends::workloads;
use slotwise_frontends::workloads::AdaptContext;
use slotwise_frontends::workloads::helm_hook::HelmHook;

const MAX_WORKLOADS: usize = 20_000;

#[derive(Default)]
pub struct Reading {
    pub entries: Vec<Entry>,
    pub skipped: Vec<Skipped>,
    pub stores: ObjectStores,
    /// The findings about the file as a whole, and about its documents that are not workloads.
    pub findings: Findings,
    /// Set if the file, or a workload in it, is not checked.
    pub not_checked: Option<NotChecked>,
}

/// A document that is not checked.
pub struct Skipped {
    pub kind: String,
    pub name: String,
    pub span: Span,
    pub reason: SkipReason,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SkipReason {
    CreatesNoPods,
    /// The kind might create pods, so the file is `valid` at best.
    UnknownKind,
    /// The document is checked as a pool config instead, so the file is `valid` at best.
    PoolConfig,
}

/// Whether the text is a pool config, and has nothing beside it that could create pods.
pub fn is_only_a_config(source: &Source, options: &CheckOptions) -> bool {
    let may_create_pods = |object: &YamlNode| {
        !is_part_of_config(object, options)
            && !matches!(classify(object, options.kind), Class::CreatesNoPods)
    };
    options.kind == Some(FileKind::Config)
        || (has_config(source, options) && !objects(&source.documents).any(may_create_pods))
}

fn has_config(source: &Source, options: &CheckOptions) -> bool {
    objects(&source.documents)
        .any(|object| matches!(classify(object, options.kind), Class::PoolConfig))
}

/// For a document in a text that has a pool config. Helm values may be split over several documents,
/// and such a part can look like anything but a Kubernetes object or a whole task.
fn is_part_of_config(object: &YamlNode, options: &CheckOptions) -> bool {
    match classify(object, options.kind) {
        Class::PoolConfig | Class::Unknown => true,
        Class::Task(_) => !is_clearly_a_task(object),
        _ => false,
    }
}

fn has_too_many_workloads(source: &Source, options: &CheckOptions) -> bool {
    let is_workload = |object: &&YamlNode| {
        matches!(
            classify(object, options.kind),
            Class::Workload(_) | Class::Task(_)
        )
    };
    objects(&source.documents).count() > MAX_WORKLOADS
        && objects(&source.documents)
            .filter(is_workload)
            .nth(MAX_WORKLOADS)
            .is_some()
}

/// A cluster does not have Slotwise's limits, so passing a limit is only a warning. Returns whether a limit was passed.
fn excuse_limits(findings: &mut Findings) -> bool {
    let mut is_past_a_limit = false;
    for finding in findings.iter_mut() {
        if finding.code == Code::TooLarge {
            finding.severity = Severity::Warning;
            is_past_a_limit = true;
        }
    }
    is_past_a_limit
}

/// Keeps only what is wrong whatever a patch adds. A patch may also set the namespace, the tolerations
/// or the number of pods, so the workload is not placed.
fn treat_as_fragment(entry: &mut Entry) {
    entry
        .findings
        .retain(|finding| !finding.is_about_an_omission());
    entry.assumptions.clear();
    entry.submission.never = None;
    entry.unknown = Some(Unknown::Fragment);
}

impl Reading {
    /// Has only the findings about the site's settings, which every result repeats.
    pub fn empty(site: SiteSnapshot<'_>) -> Reading {
        Reading {
            findings: site.settings_findings.clone(),
            ..Reading::default()
        }
    }

    /// `neighbours` are the objects of all the files that are applied together.
    pub fn new(
        site: SiteSnapshot<'_>,
        source: &Source,
        neighbours: &Neighbours<'_>,
        options: &CheckOptions,
        findings: Findings,
    ) -> Reading {
        let mut reading = Reading {
            findings,
            ..Reading::default()
        };
        if options.kind.is_none()
            && !reading.findings.has_errors()
            && let Some(first) = objects(&source.documents).next()
            && objects(&source.documents).all(is_for_another_tool)
        {
            reading
                .findings
                .add(input_errors::unrecognised(first).warning());
            reading.not_checked = Some(NotChecked::UnknownFile);
            return reading;
        }
        if has_too_many_workloads(source, options) {
            reading
                .findings
                .add(input_errors::too_many_workloads(MAX_WORKLOADS));
        }
        if excuse_limits(&mut reading.findings) {
            reading.not_checked = Some(NotChecked::TooLarge);
            return reading;
        }
        let has_config = has_config(source, options);
        for object in objects(&source.documents) {
            if has_config && is_part_of_config(object, options) {
                reading.skip(object, SkipReason::PoolConfig);
                continue;
            }
            let Some(entry) = reading.document(site, (object, source), neighbours, options) else {
                continue;
            };
            reading.entries.push(entry);
        }
        reading.entries.sort_by_key(|entry| entry.is_foreign);
        if let Some(finding) = reading.unrendered_chart(&source.text) {
            reading = Reading {
                findings: finding.into(),
                ..Reading::default()
            };
        }
        reading
    }

    /// A Helm template gets one finding that says so, since all its other errors follow from that.
    fn unrendered_chart(&self, text: &str) -> Option<Finding> {
        let of_entries = self.entries.iter().flat_map(|entry| entry.findings.iter());
        let mut templates = self
            .findings
            .iter()
            .chain(of_entries)
            .filter(|finding| finding.code == Code::Template);
        let is_helm = |finding: &&Finding| {
            text.get(finding.span.range())
                .is_some_and(placeholders::is_helm)
        };
        templates
            .find(is_helm)
            .map(|first| placeholders::template(first.span))
    }

    /// `None` for a document that makes no pods.
    fn document(
        &mut self,
        site: SiteSnapshot<'_>,
        (object, source): (&YamlNode, &Source),
        neighbours: &Neighbours<'_>,
        options: &CheckOptions,
    ) -> Option<Entry> {
        let mut findings = Findings::default();
        own_objects::add_generated(object, &mut self.stores);
        let class = classify(object, options.kind);
        let workload = match class {
            Class::Task(kind) => {
                return Some(task::read(site, object, &source.text, kind, options));
            }
            Class::Workload(adapter) => {
                let findings = &mut findings;
                adapter.adapt(
                    object,
                    &mut AdaptContext {
                        neighbours,
                        findings,
                    },
                )
            }
            Class::UnknownKind if object.has("kind") => {
                self.skip(object, SkipReason::UnknownKind);
                workloads::foreign::adapt(object, &mut findings)?
            }
            Class::CreatesNoPods | Class::PoolConfig => {
                own_objects::add(object, &mut self.stores, &mut self.findings);
                self.skip(object, SkipReason::CreatesNoPods);
                return None;
            }
            Class::UnknownKind | Class::Misspelt(_) | Class::Unknown => {
                self.findings.add(input_errors::wrong_kind(object, class));
                return None;
            }
        };
        if let Some(name) = &options.manager
            && site.cluster_of(name).is_none()
        {
            let loaded: Vec<&str> = site.clusters().map(|(manager, _)| manager).collect();
            if site.pool_set.lacks_manager(name) {
                findings.add(input_errors::unknown_manager(name, &site.pool_set.managers));
            } else if !site.pool_set.managers.contains(name) && !loaded.is_empty() {
                findings.add(input_errors::unknown_cluster(name, &loaded));
            }
        }
        let mut entry = Entry {
            manager: options.manager.clone(),
            hook: HelmHook::of(object),
            is_foreign: matches!(class, Class::UnknownKind),
            ..Entry::new(Some(FileKind::Manifest), workload.into(), findings)
        };
        if options.fragment {
            treat_as_fragment(&mut entry);
        }
        if excuse_limits(&mut entry.findings) {
            entry.unknown = Some(Unknown::NotChecked(NotChecked::TooLarge));
            self.not_checked = Some(NotChecked::TooLarge);
        }
        Some(entry)
    }

    fn skip(&mut self, object: &YamlNode, reason: SkipReason) {
        self.skipped.push(Skipped {
            kind: object.get("kind").text().to_owned(),
            name: workloads::name_of(object).to_owned(),
            span: object.span,
            reason,
        });
    }
}
