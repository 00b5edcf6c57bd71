//! Keeps the private values of a file out of what is printed about the file: excerpts, diffs, messages and edits.
//! `slotwise_privacy` decides which values those are.

use slotwise_api::{Diagnostic, Fix, Report, Role, Settings};
use slotwise_document::{Findings, Origin, Source, YamlNode};
use slotwise_frontends::classify::role::role_of;
use slotwise_frontends::platforms::Config;
use slotwise_privacy::{Audience, WITHHELD, masked};
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// A shorter word says nothing about a secret, and would match other words by chance.
const LEAST_WORD_LENGTH: usize = 3;

/// A file's text. Its private values are found only when they are first needed.
pub struct Redactor {
    text: String,
    masked: OnceLock<Masked>,
}

struct Masked {
    lines: Vec<String>,
    /// Each word of a private value in lower case, in the order of the text.
    words: Vec<PrivateWord>,
}

struct PrivateWord {
    line: usize,
    /// In UTF-16 units, as edits count.
    offset: usize,
    word: String,
}

/// Masks the versions of one file, such as before and after its fixes. A value of a pool config that is shared in any
/// version is shown in all of them.
pub fn masked_versions<const N: usize>(versions: [&str; N]) -> [String; N] {
    let (mut shared, mut is_config) = (BTreeSet::new(), false);
    for text in versions {
        // The last version has the fewest mistakes, so it decides.
        let role = role_of(text);
        is_config = role == Role::Config;
        if role == Role::Task {
            continue;
        }
        let config = Config::read(text, &Settings::default(), &mut Findings::default());
        is_config |= config.is_loaded();
        let reduced = Source::read(
            &config.shareable(),
            Origin::Config,
            &mut Findings::default(),
        );
        for document in &reduced.documents {
            collect_values(document, &mut shared);
        }
    }
    let audience = if is_config {
        Audience::Everyone(&shared)
    } else {
        Audience::Author
    };
    versions.map(|text| masked(text, audience))
}

fn collect_values(node: &YamlNode, values: &mut BTreeSet<String>) {
    values.extend(node.scalar());
    let entries = node.entries().iter().map(|entry| &entry.value);
    for child in node.items().iter().chain(entries) {
        collect_values(child, values);
    }
}

impl Masked {
    fn of(text: &str) -> Masked {
        let [masked] = masked_versions([text]);
        let mut words = Vec::new();
        let (mut line, mut word) = (1, String::new());
        let units = text.encode_utf16().zip(masked.encode_utf16());
        for (offset, (unit, shown)) in units.chain([(0, 0)]).enumerate() {
            let letter = char::from_u32(unit.into()).filter(|c| c.is_alphanumeric());
            if let Some(letter) = letter
                && unit != shown
            {
                word.push(letter.to_ascii_lowercase());
            } else if word.len() >= LEAST_WORD_LENGTH {
                let (offset, word) = (offset - 1, std::mem::take(&mut word));
                words.push(PrivateWord { line, offset, word });
            } else {
                word.clear();
            }
            line += usize::from(unit == u16::from(b'\n'));
        }
        let lines = masked.trim_start_matches('\u{feff}').lines();
        let lines = lines.map(str::to_owned).collect();
        Masked { lines, words }
    }
}

impl Redactor {
    pub fn new(text: &str) -> Redactor {
        Redactor {
            text: text.to_owned(),
            masked: OnceLock::new(),
        }
    }

    fn masked(&self) -> &Masked {
        self.masked.get_or_init(|| Masked::of(&self.text))
    }

    /// A line with stars for its private values. The first line is number 1.
    pub fn line(&self, number: usize) -> &str {
        let index = number.checked_sub(1);
        let line = index.and_then(|index| self.masked().lines.get(index));
        line.map_or("", String::as_str)
    }

    /// Withholds each quotation in a message that repeats a private value of the line that the message is about.
    pub fn message(&self, message: &mut String, line: usize) {
        let words = &self.masked().words;
        let from_line = words
            .iter()
            .skip(words.partition_point(|it| it.line < line));
        let private: Vec<&PrivateWord> = from_line.take_while(|it| it.line == line).collect();
        let mut pieces: Vec<&str> = message.split('`').collect();
        for quotation in pieces.iter_mut().skip(1).step_by(2) {
            if !self.line(line).contains(*quotation) && repeats(quotation, &private) {
                *quotation = WITHHELD;
            }
        }
        *message = pieces.join("`");
    }

    /// Whether a fix moves or rewrites a private value, so that its edits hold the value.
    fn is_revealing(&self, fix: &Fix) -> bool {
        let words = &self.masked().words;
        let mut replaced = Vec::new();
        for edit in &fix.edits {
            let from_edit = words
                .iter()
                .skip(words.partition_point(|it| it.offset < edit.start));
            replaced.extend(from_edit.take_while(|it| it.offset < edit.end));
        }
        fix.edits.iter().any(|edit| repeats(&edit.text, &replaced))
    }

    /// Redacts a diagnostic that points into this text. A fix that holds a private value is left out.
    fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        let Some(line) = diagnostic.line else { return };
        self.message(&mut diagnostic.message, line);
        if let Some(help) = &mut diagnostic.help {
            self.message(help, line);
        }
        let mut fixes = diagnostic.fixes.take().unwrap_or_default();
        fixes.retain(|fix| !self.is_revealing(fix));
        for fix in &mut fixes {
            self.message(&mut fix.title, line);
        }
        diagnostic.fixes = Some(fixes).filter(|fixes| !fixes.is_empty());
    }

    pub fn diagnostics(&self, diagnostics: &mut [Diagnostic]) {
        for diagnostic in diagnostics {
            self.diagnostic(diagnostic);
        }
    }

    /// Redacts the report on this text. `config` is the loaded pool config.
    pub fn report(&self, report: &mut Report, config: &Redactor) {
        for diagnostic in &mut report.diagnostics {
            let source = if diagnostic.file.is_some() {
                config
            } else {
                self
            };
            let before = diagnostic.message.clone();
            source.diagnostic(diagnostic);
            // A summary repeats the first error.
            if let Some(line) = diagnostic.line
                && before != diagnostic.message
            {
                source.message(&mut report.summary, line);
                for workload in &mut report.workloads {
                    source.message(&mut workload.summary, line);
                }
            }
        }
    }
}

/// Whether the text has one of the words. A long quotation ends in `…`, perhaps in the middle of a word.
fn repeats(text: &str, private: &[&PrivateWord]) -> bool {
    let text = text.to_ascii_lowercase();
    let is_cut = text.ends_with('…');
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    words.any(|word| {
        let is_start = |whole: &str| is_cut && !word.is_empty() && whole.starts_with(word);
        private
            .iter()
            .any(|it| it.word == word || is_start(&it.word))
    })
}
