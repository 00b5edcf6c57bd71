//! Reads and writes text files. A file is written in the encoding in which it was read.

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use slotwise_document::read::MAX_BYTES;
use slotwise_policy::redact::Redactor;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct File {
    path: PathBuf,
    /// The file's name in messages.
    pub name: String,
    /// The text keeps a UTF-8 byte order mark, but not a UTF-16 byte order mark.
    pub text: String,
    /// Everything that is printed from the text passes through this.
    pub redactor: Redactor,
    encoding: &'static Encoding,
    /// If true, `text` is only the start of the file, which is enough for the policy to say that it is too large.
    is_too_large: bool,
}

impl File {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<File> {
        let name = if is_stdin(path) {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        };
        let failed = || format!("cannot read {name}");
        let mut bytes = Vec::new();
        let mut start = open(path).with_context(failed)?.take(MAX_BYTES as u64 + 4);
        start.read_to_end(&mut bytes).with_context(failed)?;

        let mut limit = MAX_BYTES;
        if Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != UTF_8) {
            // UTF-16 takes up to twice the bytes of the UTF-8 that the policy counts.
            limit *= 2;
            start.set_limit(start.limit() + MAX_BYTES as u64);
            start.read_to_end(&mut bytes).with_context(failed)?;
        }
        let is_too_large = bytes.len() > limit + 3;
        let (encoding, body) = match Encoding::for_bom(&bytes) {
            Some((encoding, mark)) if encoding != UTF_8 => (encoding, &bytes[mark..]),
            _ => (UTF_8, &bytes[..]),
        };
        let (text, is_malformed) = encoding.decode_without_bom_handling(body);
        ensure!(
            is_too_large || !is_malformed,
            "{}: the file is not valid {}",
            failed(),
            encoding.name()
        );
        Ok(File {
            path: path.to_owned(),
            name,
            redactor: Redactor::new(&text),
            text: text.into_owned(),
            encoding,
            is_too_large,
        })
    }

    /// A text that another program printed.
    pub fn generated(name: String, text: String) -> File {
        File {
            path: PathBuf::new(),
            name,
            redactor: Redactor::new(&text),
            text,
            encoding: UTF_8,
            is_too_large: false,
        }
    }

    pub fn set_text(&mut self, text: String) {
        self.redactor = Redactor::new(&text);
        self.text = text;
    }

    pub fn is_stdin(&self) -> bool {
        is_stdin(&self.path)
    }

    /// Fails if `text` is only the start of the file. Call this before writing the text anywhere.
    pub fn ensure_within_limit(&self) -> Result<()> {
        ensure!(
            !self.is_too_large,
            "the file is larger than {} MiB, which is the limit",
            MAX_BYTES >> 20
        );
        Ok(())
    }

    /// Encodes the text in the file's original encoding.
    pub fn bytes(&self) -> Vec<u8> {
        if self.encoding == UTF_8 {
            return self.text.clone().into_bytes();
        }
        let unit_to_bytes = if self.encoding == UTF_16BE {
            u16::to_be_bytes
        } else {
            u16::to_le_bytes
        };
        "\u{feff}"
            .encode_utf16()
            .chain(self.text.encode_utf16())
            .flat_map(unit_to_bytes)
            .collect()
    }

    pub fn save(&self) -> Result<()> {
        replace(&self.path, &self.bytes()).with_context(|| format!("cannot write {}", self.name))
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        Box::new(fs::File::open(path)?)
    })
}

/// Returns a file's own path, or the YAML and JSON files below a directory in the order of their names.
pub fn expand(path: &Path) -> Result<Vec<Result<PathBuf>>> {
    if !path.is_dir() {
        return Ok(vec![Ok(path.to_owned())]);
    }
    let found = below(path, usize::MAX)?.into_iter();
    Ok(found.map(|path| Ok(path?)).collect())
}

/// Returns the YAML and JSON files at most `depth` levels below a directory. Fails if there is none.
pub fn below(directory: &Path, depth: usize) -> Result<Vec<walkdir::Result<PathBuf>>> {
    let mut paths = Vec::new();
    let entries = WalkDir::new(directory)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        match entry {
            Ok(entry) if is_yaml_or_json_file(entry.path()) => paths.push(Ok(entry.into_path())),
            Ok(_) => {}
            Err(error) => paths.push(Err(error)),
        }
    }
    ensure!(
        !paths.is_empty(),
        "the directory {} has no YAML or JSON file",
        directory.display()
    );
    Ok(paths)
}

fn is_yaml_or_json_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let is_known = ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    // Kustomize also accepts this name without an extension.
    (is_known || path.ends_with("Kustomization")) && !path.is_dir()
}

/// Opens a file of any size for reading as UTF-8.
pub fn stream(path: &Path) -> io::Result<impl Read> {
    Ok(DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(open(path)?))
}

/// Writes a temporary file and renames it over the target, so that a failure leaves the target unchanged.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = fs::canonicalize(path)?;
    let old = fs::metadata(&target)?;
    ensure!(old.is_file(), "the path is not a regular file");
    // A rename needs only permission on the directory, so check that the file itself is writable.
    fs::OpenOptions::new().write(true).open(&target)?;

    let mut new = tempfile::NamedTempFile::new_in(
        target
            .parent()
            .context("the file has no parent directory")?,
    )?;
    new.as_file_mut().write_all(bytes)?;
    #[cfg(unix)]
    keep_owner(new.as_file(), &old);
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}

/// Keeps the owner and the group where possible. Errors are ignored, because only root can change an owner.
#[cfg(unix)]
fn keep_owner(new: &fs::File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, None, Some(old.gid()));
    let _ = fchown(new, Some(old.uid()), None);
}
