//! Which document of a checked text a place belongs to, and which file that document came from.

use slotwise_api::DocumentName;
use slotwise_decide::check::FileDecision;
use slotwise_document::{Origin, Span};

/// The names of a text's documents. A text of one document without a source file has none.
#[derive(Default)]
pub struct Documents {
    /// The span, the kind and the name of each object, in the order of the text.
    objects: Vec<(Span, String, String)>,
    /// Each `# Source:` comment, as its byte offset and its file.
    sources: Vec<(usize, String)>,
}

impl Documents {
    pub fn new(file: &FileDecision, text: &str) -> Documents {
        let mut objects = Vec::new();
        for decided in &file.workloads {
            let workload = &decided.submission.workload;
            objects.push((workload.span, workload.kind.clone(), workload.name.clone()));
        }
        for skipped in &file.skipped {
            objects.push((skipped.span, skipped.kind.clone(), skipped.name.clone()));
        }
        objects.retain(|(span, ..)| span.origin == Origin::Task);
        objects.sort_by_key(|(span, ..)| span.start);
        objects.dedup_by_key(|(span, ..)| *span);
        let sources = sources(text);
        if sources.is_empty() && objects.len() < 2 {
            return Documents::default();
        }
        Documents { objects, sources }
    }

    pub fn source_file(&self, span: Span) -> Option<String> {
        if span.origin != Origin::Task {
            return None;
        }
        let after = self
            .sources
            .partition_point(|(offset, _)| *offset <= span.start);
        let (_, file) = self.sources.get(after.checked_sub(1)?)?;
        Some(file.clone())
    }

    pub fn name_at(&self, span: Span) -> Option<DocumentName> {
        if span.origin != Origin::Task {
            return None;
        }
        let source_file = self.source_file(span);
        let after = self
            .objects
            .partition_point(|(own, ..)| own.start <= span.start);
        let nearest = after.checked_sub(1).and_then(|at| self.objects.get(at));
        let (kind, name) = match nearest.filter(|(own, ..)| own.contains(span)) {
            Some((_, kind, name)) if !kind.is_empty() => (shortened(kind), shortened(name)),
            _ if source_file.is_some() => Default::default(),
            _ => return None,
        };
        Some(DocumentName {
            kind,
            name,
            source_file,
        })
    }
}

/// Helm writes `# Source: FILE` on the line after each `---`. The name holds until the next such comment.
fn sources(text: &str) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    let (mut offset, mut opens_document) = (0, true);
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches('\u{feff}').trim_end();
        if opens_document && let Some(file) = content.strip_prefix("# Source: ") {
            found.push((offset, shortened(file.trim())));
        }
        opens_document = content == "---";
        offset += line.len();
    }
    found
}

/// The names are repeated in every diagnostic, so each is cut to the length of a Kubernetes name.
fn shortened(name: &str) -> String {
    name.chars().filter(|c| !c.is_control()).take(253).collect()
}
