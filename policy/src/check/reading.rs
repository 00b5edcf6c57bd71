//! A file's documents, sorted into the workloads to judge, the objects that come with them, and the rest.

use super::judge::Entry;
use super::{own_objects, task};
use crate::advice::notes;
use crate::classify::{Class, classify};
use crate::cluster::records::Records;
use crate::document::{Code, Finding, Findings, Node, Source, Span, objects};
use crate::pools::Census;
use crate::workloads::{self, Making};
use slotwise_api::{CheckOptions, FileKind};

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
        census: Census<'_>,
        source: &Source,
        neighbours: &[&Node],
        options: &CheckOptions,
        findings: Findings,
    ) -> Reading {
        let mut reading = Reading {
            findings,
            ..Reading::default()
        };
        for object in objects(&source.documents) {
            let Some(entry) = reading.document(census, object, neighbours, options) else {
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
        reading
    }

    /// `None` for a document that makes no pods.
    fn document(
        &mut self,
        census: Census<'_>,
        object: &Node,
        neighbours: &[&Node],
        options: &CheckOptions,
    ) -> Option<Entry> {
        match classify(object, options.kind) {
            Class::Task(kind) => return Some(task::read(census, object, kind)),
            Class::Workload(adapter) => {
                let mut findings = Findings::default();
                if let Some(name) = &options.manager
                    && census.cluster_of(name).is_none()
                    && census.layout.lacks_manager(name)
                {
                    findings.add(notes::unknown_manager(name, &census.layout.managers));
                }
                let workload = adapter.adapt(
                    object,
                    &mut Making {
                        neighbours,
                        findings: &mut findings,
                    },
                );
                let mut entry = Entry::new(Some(FileKind::Manifest), workload.into(), findings);
                entry.manager.clone_from(&options.manager);
                return Some(entry);
            }
            Class::Unknown => self.findings.add(unknown_kind(object)),
            Class::Object | Class::PoolConfig => {
                own_objects::add(object, &mut self.records, &mut self.findings);
                self.skipped.push(Skip {
                    kind: object.get("kind").text().to_owned(),
                    name: workloads::name_of(object).to_owned(),
                    span: object.span,
                    reason: "It makes no pods.".to_owned(),
                    is_unknown: false,
                });
            }
        }
        None
    }
}

fn unknown_kind(document: &Node) -> Finding {
    Code::WrongKind
        .at(
            document.span,
            "This is no kind of config that Slotwise knows.",
        )
        .help(
            "Give a Determined experiment or task config, a Kubernetes manifest, or a pool config.",
        )
}
