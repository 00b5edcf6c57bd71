//! Reads a text as YAML documents. After a broken document, reading continues with the next.

use crate::builder::Builder;
use crate::comments_and_aliases::CommentsAndAliases;
use crate::syntax::NoBreakSpaces;
use crate::{Code, Finding, Findings, Origin, Span, YamlNode};

/// The limit on a text to check. A rendered chart can be very large.
pub const MAX_BYTES: usize = 128 << 20;
/// The limit on any other text, such as a pool config.
const MAX_CONFIG_BYTES: usize = 4 << 20;
const MAX_BROKEN: usize = 100;

/// A text and the documents in it, including any found inside its strings.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub text: String,
    pub documents: Vec<YamlNode>,
    pub embedded: Vec<YamlNode>,
    pub(super) comments_and_aliases: CommentsAndAliases,
}

impl Source {
    /// A text that cannot be read has no documents, and a finding that says why.
    pub fn read(text: &str, origin: Origin, findings: &mut Findings) -> Source {
        let limit = match origin {
            Origin::Task => MAX_BYTES,
            _ => MAX_CONFIG_BYTES,
        };
        if text.len() > limit {
            let what = format!("is larger than {} MiB", limit >> 20);
            findings.add(too_large(Span::NONE, &what));
            return Source::default();
        }
        let mut comments_and_aliases = CommentsAndAliases::default();
        let documents =
            match parse_with_comments(text, origin, findings, None, &mut comments_and_aliases) {
                Ok(documents) if documents.is_empty() && !findings.has_errors() => {
                    findings.add(
                        Code::EmptyDocument.anywhere("This file is empty, or has only comments."),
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
            comments_and_aliases,
        }
    }
}

pub(super) fn too_large(span: Span, what: &str) -> Finding {
    Code::TooLarge
        .at(span, format!("This file {what}, which is the limit."))
        .help("Split the file into smaller files. If the file is a cluster dump, load it as a cluster instead.")
}

/// Returns the documents that are not empty. With `stream`, each document and each element of a
/// top-level `items` goes there instead, and only the limit on the values of one object holds.
pub fn parse(
    text: &str,
    origin: Origin,
    findings: &mut Findings,
    stream: Option<&mut dyn FnMut(YamlNode)>,
) -> Result<Vec<YamlNode>, Finding> {
    parse_with_comments(
        text,
        origin,
        findings,
        stream,
        &mut CommentsAndAliases::default(),
    )
}

pub(super) fn parse_with_comments(
    text: &str,
    origin: Origin,
    findings: &mut Findings,
    mut stream: Option<&mut dyn FnMut(YamlNode)>,
    comments_and_aliases: &mut CommentsAndAliases,
) -> Result<Vec<YamlNode>, Finding> {
    let mut builder = Builder::new(text, findings, comments_and_aliases);
    let (mut documents, mut broken) = (Vec::new(), 0);
    let no_break_spaces = if stream.is_some() {
        NoBreakSpaces::default()
    } else {
        NoBreakSpaces::find(text, origin)
    };
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let can_skip_documents = origin == Origin::Task && stream.is_none();
    while let Err(finding) =
        builder.read_from(start, origin, &no_break_spaces, &mut stream, &mut documents)
    {
        // A template, a bad encoding or a limit spoils the whole file. A syntax error spoils only its own document.
        let next = next_document(text, builder.reached.max(start + 1));
        if !can_skip_documents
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
