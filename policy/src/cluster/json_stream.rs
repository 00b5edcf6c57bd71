//! Walks the outer layer of a JSON list that arrives in pieces, and hands over one item at a time.
//! serde_json parses everything inside, so each byte is read once and only one item is ever held.

use super::wire::{self, Text};
use slotwise_json::{Raw, Target};

pub const MAX_OBJECT_BYTES: usize = 16 << 20;

pub trait Sink {
    fn item(&mut self, object: wire::Object<'_>);
    /// An item that is JSON, but not of the expected shape.
    fn bad_item(&mut self, json: &str, cause: &str);
    /// A top-level object's fields other than `items`: when `items` begins, and again at its end.
    fn head(&mut self, json: &str, has_items: bool, complete: bool);
}

pub enum Fault {
    Syntax { byte: u64, cause: String },
    Truncated,
    TooLarge,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expect {
    #[default]
    Document,
    Field,
    /// Inside `items`, or with `false` inside a top-level array.
    Item(bool),
}

#[derive(Default)]
pub struct JsonStream {
    expect: Expect,
    pending: Vec<u8>,
    /// Retrying an unfinished item only once `pending` has doubled keeps the work linear.
    retry_at: usize,
    consumed: u64,
    head: String,
    has_items: bool,
}

/// A value and its length, or `None` if the bytes end first.
fn value<'a, T: Target<'a> + Default>(bytes: &'a [u8]) -> Result<Option<(T, usize)>, String> {
    let mut value = T::default();
    Ok(slotwise_json::read_first(bytes, &mut value)?.map(|length| (value, length)))
}

impl JsonStream {
    pub fn push(&mut self, chunk: &[u8], sink: &mut dyn Sink) -> Result<(), Fault> {
        if self.pending.is_empty() {
            let used = self.drain(chunk, sink)?;
            self.pending
                .extend_from_slice(chunk.get(used..).unwrap_or_default());
        } else {
            self.pending.extend_from_slice(chunk);
            if self.pending.len() >= self.retry_at {
                self.flush(sink)?;
            }
        }
        if self.pending.len() > 2 * MAX_OBJECT_BYTES {
            Err(Fault::TooLarge)
        } else {
            Ok(())
        }
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<(), Fault> {
        let mut pending = std::mem::take(&mut self.pending);
        let used = self.drain(&pending, sink)?;
        pending.drain(..used);
        self.retry_at = pending.len() * 2;
        self.pending = pending;
        Ok(())
    }

    /// Reads what is left, which must end a document.
    pub fn finish(&mut self, sink: &mut dyn Sink) -> Result<(), Fault> {
        self.flush(sink)?;
        match (self.expect, self.pending.trim_ascii().first()) {
            (Expect::Document, None) => Ok(()),
            (Expect::Document, Some(byte)) if !b"{[".contains(byte) => {
                Err(self.fault("text after the end of the list"))
            }
            _ => Err(Fault::Truncated),
        }
    }

    fn fault(&self, cause: &str) -> Fault {
        Fault::Syntax {
            byte: self.consumed,
            cause: cause.to_owned(),
        }
    }

    fn drain(&mut self, bytes: &[u8], sink: &mut dyn Sink) -> Result<usize, Fault> {
        // Stopping at a bracket means that no number or escape is ever cut in two.
        let end = bytes
            .iter()
            .rposition(|byte| matches!(byte, b'}' | b']'))
            .map_or(0, |last| last + 1);
        let mut rest = bytes.get(..end).unwrap_or_default();
        while let Some(used) = self.step(rest, sink).map_err(|cause| self.fault(&cause))? {
            if used > MAX_OBJECT_BYTES {
                return Err(Fault::TooLarge);
            }
            self.consumed += used as u64;
            rest = rest.get(used..).unwrap_or_default();
        }
        Ok(end - rest.len())
    }

    /// Returns the bytes used, or `None` if more are needed.
    fn step(&mut self, bytes: &[u8], sink: &mut dyn Sink) -> Result<Option<usize>, String> {
        let Some(first) = bytes.first() else {
            return Ok(None);
        };
        self.expect = match (self.expect, first) {
            (expect, b' ' | b'\t' | b'\r' | b'\n') => expect,
            (Expect::Field | Expect::Item(_), b',') => self.expect,
            (Expect::Document, b'[') => Expect::Item(false),
            (Expect::Document, b'{') => {
                (self.head, self.has_items) = (String::new(), false);
                Expect::Field
            }
            (Expect::Document, _) => return Err("text after the end of the list".to_owned()),
            (Expect::Field, b'}') => {
                sink.head(&format!("{{{}}}", self.head), self.has_items, true);
                Expect::Document
            }
            (Expect::Field, _) => return self.field(bytes, sink),
            (Expect::Item(in_object), b']') => {
                if in_object {
                    Expect::Field
                } else {
                    Expect::Document
                }
            }
            (Expect::Item(_), _) => return item(bytes, sink),
        };
        Ok(Some(1))
    }

    fn field(&mut self, bytes: &[u8], sink: &mut dyn Sink) -> Result<Option<usize>, String> {
        let Some((key, length)) = value::<Text<'_>>(bytes)? else {
            return Ok(None);
        };
        let rest = match bytes.get(length..).unwrap_or_default().trim_ascii_start() {
            [] => return Ok(None),
            [b':', rest @ ..] => rest.trim_ascii_start(),
            _ => return Err("expected `:`".to_owned()),
        };
        let start = bytes.len() - rest.len();
        if &*key == "items" && rest.starts_with(b"[") {
            (self.expect, self.has_items) = (Expect::Item(true), true);
            sink.head(&format!("{{{}}}", self.head), true, false);
            return Ok(Some(start + 1));
        }
        let Some((_, length)) = value::<Raw<'_>>(rest)? else {
            return Ok(None);
        };
        if self.head.len() > MAX_OBJECT_BYTES {
            return Err("an object of more than 16 MiB".to_owned());
        }
        self.head += if self.head.is_empty() { "" } else { "," };
        self.head += &String::from_utf8_lossy(bytes.get(..start + length).unwrap_or_default());
        Ok(Some(start + length))
    }
}

fn item(bytes: &[u8], sink: &mut dyn Sink) -> Result<Option<usize>, String> {
    match value::<wire::Object<'_>>(bytes) {
        Ok(parsed) => Ok(parsed.map(|(object, length)| {
            sink.item(object);
            length
        })),
        Err(error) => Ok(value::<Raw<'_>>(bytes)?.map(|(json, length)| {
            sink.bad_item(json.0, &error);
            length
        })),
    }
}
