//! A file's documents, sorted into the workloads to check, the objects that come with them, and the rest.

use super::entry::Entry;
use super::{own_objects, task};
use crate::pools::SiteSnapshot;
use slotwise_api::{CheckOptions, FileKind};
use slotwise_cluster::stores::ObjectStores;
use slotwise_document::{Code, Finding, Findings, Source, Span, YamlNode, objects, placeholders};
use slotwise_frontends::classify::{Class, classify};
use slotwise_frontends::input_errors;
use slotwise_frontends::workloads;
use slotwise_frontends::workloads::AdaptContext;

const MAX_WORKLOADS: usize = 200;

#[derive(Default)]
pub struct Reading {
    pub entries: Vec<Entry>,
    pub skipped: Vec<Skipped>,
    pub stores: ObjectStores,
    /// The findings about the file as a whole, and about its documents that are not workloads.
    pub findings: Findings,
}

/// A document that is not checked.
pub struct Skipped {
    pub kind: String,
    pub name: String,
    pub span: Span,
    /// Its kind is unknown and might create pods, so the file is `valid` at best.
    pub is_unknown: bool,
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
        neighbours: &[&YamlNode],
        options: &CheckOptions,
        findings: Findings,
    ) -> Reading {
        let mut reading = Reading {
            findings,
            ..Reading::default()
        };
        for object in objects(&source.documents) {
            let Some(entry) = reading.document(site, (object, source), neighbours, options) else {
                continue;
            };
            if reading.entries.len() == MAX_WORKLOADS {
                reading
                    .findings
                    .add(input_errors::too_many_workloads(MAX_WORKLOADS, object.span));
                break;
            }
            reading.entries.push(entry);
        }
        // A workload of a foreign kind may never run, so it goes last and takes no room from the others.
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
        neighbours: &[&YamlNode],
        options: &CheckOptions,
    ) -> Option<Entry> {
        let mut findings = Findings::default();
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
                self.skip(object, true);
                workloads::foreign::adapt(object, &mut findings)?
            }
            Class::CreatesNoPods | Class::PoolConfig => {
                own_objects::add(object, &mut self.stores, &mut self.findings);
                self.skip(object, false);
                return None;
            }
            Class::UnknownKind | Class::Misspelt(_) | Class::Unknown => {
                self.findings.add(input_errors::wrong_kind(object, class));
                return None;
            }
        };
        if let Some(name) = &options.manager
            && site.cluster_of(name).is_none()
            && site.pool_set.lacks_manager(name)
        {
            findings.add(input_errors::unknown_manager(name, &site.pool_set.managers));
        }
        Some(Entry {
            manager: options.manager.clone(),
            is_foreign: matches!(class, Class::UnknownKind),
            ..Entry::new(Some(FileKind::Manifest), workload.into(), findings)
        })
    }

    fn skip(&mut self, object: &YamlNode, is_unknown: bool) {
        self.skipped.push(Skipped {
            kind: object.get("kind").text().to_owned(),
            name: workloads::name_of(object).to_owned(),
            span: object.span,
            is_unknown,
        });
    }
}
