//! Text files in and out, in the encoding that they came in.

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Even in UTF-16, more than this is past the policy's own limit, and so is refused.
const MAX_BYTES: usize = 8 << 20;

pub struct File {
    path: PathBuf,
    /// As messages show it.
    pub name: String,
    /// With the byte order mark of UTF-8, but not that of UTF-16.
    pub text: String,
    encoding: &'static Encoding,
    /// `text` is only its start: enough for the policy to say that it is too large.
    is_too_large: bool,
}

impl File {
    /// `-` is standard input.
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

        let is_too_large = bytes.len() > MAX_BYTES;
        let (encoding, body) = match Encoding::for_bom(&bytes) {
            Some((encoding, mark)) if encoding != UTF_8 => (encoding, &bytes[mark..]),
            _ => (UTF_8, &bytes[..]),
        };
        let (text, is_malformed) = encoding.decode_without_bom_handling(body);
        ensure!(
            is_too_large || !is_malformed,
            "{}: it is not valid {}",
            failed(),
            encoding.name()
        );
        Ok(File {
            path: path.to_owned(),
            name,
            text: text.into_owned(),
            encoding,
            is_too_large,
        })
    }

    pub fn is_stdin(&self) -> bool {
        is_stdin(&self.path)
    }

    /// For whatever would pass the text on.
    pub fn ensure_whole(&self) -> Result<()> {
        ensure!(
            !self.is_too_large,
            "it is larger than 8 MiB, which is the limit"
        );
        Ok(())
    }

    /// The text, encoded as it was.
    pub fn bytes(&self) -> Vec<u8> {
        if self.encoding == UTF_8 {
            return self.text.clone().into_bytes();
        }
        let in_order = if self.encoding == UTF_16BE {
            u16::to_be_bytes
        } else {
            u16::to_le_bytes
        };
        "\u{feff}"
            .encode_utf16()
            .chain(self.text.encode_utf16())
            .flat_map(in_order)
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

/// A file of any size, as UTF-8.
pub fn stream(path: &Path) -> io::Result<impl Read> {
    Ok(DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(open(path)?))
}

/// Writes a new file beside the old one and renames it, so that a failure leaves the old one whole.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = fs::canonicalize(path)?;
    let old = fs::metadata(&target)?;
    ensure!(old.is_file(), "it is not a regular file");
    // A rename asks only for the directory's permission, so ask for the file's own.
    fs::OpenOptions::new().write(true).open(&target)?;

    let mut new = tempfile::NamedTempFile::new_in(target.parent().context("it has no directory")?)?;
    new.as_file_mut().write_all(bytes)?;
    #[cfg(unix)]
    keep_owner(new.as_file(), &old);
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}

/// As far as this user may: only root can give a file away.
#[cfg(unix)]
fn keep_owner(new: &fs::File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(new, None, Some(old.gid()));
    let _ = fchown(new, Some(old.uid()), None);
}
