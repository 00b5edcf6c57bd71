//! A file's documents, sorted into the workloads to judge, the objects that come with them, and the rest.

use super::judge::Entry;
use super::{own_objects, task};
use crate::advice::notes;
use crate::pools::SiteSnapshot;
use slotwise_api::{CheckOptions, FileKind};
use slotwise_cluster::records::Records;
use slotwise_document::conform::missing;
use slotwise_document::{
    Code, Finding, Findings, Source, Span, YamlNode, objects, placeholders, words,
};
use slotwise_frontends::classify::{Class, classify};
use slotwise_frontends::workloads;
use slotwise_frontends::workloads::AdaptContext;

const MAX_WORKLOADS: usize = 200;

#[derive(Default)]
pub struct Reading {
    pub entries: Vec<Entry>,
    pub skipped: Vec<Skip>,
    pub records: Records,
    /// Those about the file as a whole, and about its documents that are no workloads.
    pub findings: Findings,
}

/// A document that is not judged.
pub struct Skip {
    pub kind: String,
    pub name: String,
    pub span: Span,
    pub reason: String,
    /// It might make pods, so the file is `valid` at best.
    pub is_unknown: bool,
}

impl Reading {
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
                let message = "This file has more than 200 workloads, which is the limit.";
                reading
                    .findings
                    .add(Code::TooLarge.at(object.span, message));
                break;
            }
            reading.entries.push(entry);
        }
        // What may not run at all takes no room from the rest.
        reading.entries.sort_by_key(|entry| entry.is_foreign);
        if let Some(finding) = reading.unrendered_chart(&source.text) {
            reading = Reading {
                findings: finding.into(),
                ..Reading::default()
            };
        }
        reading
    }

    /// Whatever else is wrong with a Helm template is wrong because it is one.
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
            Class::Foreign if object.has("kind") => {
                self.skip(object, true);
                workloads::foreign::adapt(object, &mut findings)?
            }
            Class::Podless | Class::PoolConfig => {
                own_objects::add(object, &mut self.records, &mut self.findings);
                self.skip(object, false);
                return None;
            }
            Class::Foreign | Class::Misspelt(_) | Class::Unknown => {
                self.findings.add(wrong_kind(object, class));
                return None;
            }
        };
        if let Some(name) = &options.manager
            && site.cluster_of(name).is_none()
            && site.pool_set.lacks_manager(name)
        {
            findings.add(notes::unknown_manager(name, &site.pool_set.managers));
        }
        Some(Entry {
            manager: options.manager.clone(),
            is_foreign: matches!(class, Class::Foreign),
            ..Entry::new(Some(FileKind::Manifest), workload.into(), findings)
        })
    }

    fn skip(&mut self, object: &YamlNode, is_unknown: bool) {
        let reason = match is_unknown {
            true => "Slotwise does not know what pods it makes.",
            false => "It makes no pods.",
        };
        self.skipped.push(Skip {
            kind: object.get("kind").text().to_owned(),
            name: workloads::name_of(object).to_owned(),
            span: object.span,
            reason: reason.to_owned(),
            is_unknown,
        });
    }
}

fn wrong_kind(document: &YamlNode, class: Class) -> Finding {
    let kind = document.get("kind");
    match class {
        Class::Misspelt(meant) => {
            let message = format!("There is no kind {}. Did you mean `{meant}`?", words::quote(kind.text()));
            let finding = Code::InvalidValue.at(kind.span, message);
            finding.help("Kinds must match exactly.").correct(kind.text(), &[meant])
        }
        Class::Foreign => missing(document, "kind"),
        _ => Code::WrongKind
            .at(document.span, "This is no kind of config that Slotwise knows.")
            .help("Give a Determined experiment or task config, a Kubernetes manifest, or a pool config."),
    }
}
