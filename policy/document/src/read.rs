//! Reads a text as YAML documents, and goes on past one that is broken.

use crate::builder::Builder;
use crate::marks::Marks;
use crate::syntax::NoBreakSpaces;
use crate::{Code, Finding, Findings, Origin, Span, YamlNode};

pub const MAX_BYTES: usize = 4 << 20;
const MAX_BROKEN: usize = 100;

/// A text and the documents in it, including any found inside its strings.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub text: String,
    pub documents: Vec<YamlNode>,
    pub embedded: Vec<YamlNode>,
    pub(super) marks: Marks,
}

impl Source {
    /// A text that cannot be read has no documents, and a finding that says why.
    pub fn read(text: &str, origin: Origin, findings: &mut Findings) -> Source {
        if text.len() > MAX_BYTES {
            findings.add(too_large(Span::NONE, "is larger than 4 MiB"));
            return Source::default();
        }
        let mut marks = Marks::default();
        let documents = match parse_marking(text, origin, findings, None, &mut marks) {
            Ok(documents) if documents.is_empty() && !findings.has_errors() => {
                findings.add(
                    Code::EmptyDocument.anywhere("There is nothing here but blanks or comments."),
                );
                documents
            }
            Ok(documents) => documents,
            Err(finding) => {
                findings.add(finding);
                Vec::new()
            }
        };
        Source {
            text: text.to_owned(),
            documents,
            embedded: Vec::new(),
            marks,
        }
    }
}

pub(super) fn too_large(span: Span, what: &str) -> Finding {
    Code::TooLarge
        .at(span, format!("This file {what}, which is the limit."))
        .help("Real configs are far smaller. A cluster dump loads as a cluster.")
}

/// Returns the documents that are not empty. With `stream`, each document and each element of a
/// top-level `items` goes there instead, and the limit on values holds for each of them alone.
pub fn parse(
    text: &str,
    origin: Origin,
    findings: &mut Findings,
    stream: Option<&mut dyn FnMut(YamlNode)>,
) -> Result<Vec<YamlNode>, Finding> {
    parse_marking(text, origin, findings, stream, &mut Marks::default())
}

pub(super) fn parse_marking(
    text: &str,
    origin: Origin,
    findings: &mut Findings,
    mut stream: Option<&mut dyn FnMut(YamlNode)>,
    marks: &mut Marks,
) -> Result<Vec<YamlNode>, Finding> {
    let mut builder = Builder::new(text, findings, marks);
    let (mut documents, mut broken) = (Vec::new(), 0);
    let pasted = if stream.is_some() {
        NoBreakSpaces::default()
    } else {
        NoBreakSpaces::find(text, origin)
    };
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let goes_on = origin == Origin::Task && stream.is_none();
    while let Err(finding) = builder.read_from(start, origin, &pasted, &mut stream, &mut documents)
    {
        // A template or a limit spoils the whole file, and a slip only its own document.
        let next = next_document(text, builder.reached.max(start + 1));
        if !goes_on
            || matches!(
                finding.code,
                Code::Template | Code::TooLarge | Code::Encoding
            )
            || (next.is_none() && documents.is_empty())
        {
            return Err(finding);
        }
        builder.abandon(finding);
        broken += 1;
        match next {
            Some(_) if broken == MAX_BROKEN => {
                return Err(too_large(
                    Span::NONE,
                    "has 100 documents that cannot be read",
                ));
            }
            Some(next) => start = next,
            None => break,
        }
    }
    builder.finish();
    Ok(documents)
}

/// Where the first `---` line at or after `from` starts.
fn next_document(text: &str, from: usize) -> Option<usize> {
    let starts = text.match_indices("\n---").map(|(at, _)| at + 1);
    starts.filter(|at| *at >= from).find(|at| {
        let after = text.get(at + 3..).unwrap_or_default();
        after.chars().next().is_none_or(char::is_whitespace)
    })
}
