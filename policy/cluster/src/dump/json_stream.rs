//! Reads a JSON list that arrives in chunks, and hands over one item at a time, so that only one item is ever in
//! memory. Commas between the items are not checked.

use super::kubectl_output::{KubectlOutput, Skipped};
use crate::api_json;
use slotwise_json::{Error, Reader, Syntax};

pub const MAX_OBJECT_BYTES: usize = 16 << 20;
/// The fewest bytes that are copied from a chunk to finish an item that began in the previous chunk.
const MIN_COPY: usize = 8 << 10;

pub trait ItemSink {
    fn item(&mut self, object: api_json::Object<'_>, json: &[u8]);
    /// Receives an item that is valid JSON, but does not have the shape of a node or a pod.
    fn other_item(&mut self, json: &str, cause: Error);
    /// Receives the fields of a top-level object that come before its `items`.
    fn begin_items(&mut self, header: &str);
    /// Receives all the fields of a top-level object other than `items`.
    fn end_object(&mut self, header: &str, has_items: bool);
    /// Receives the lines between the top-level values.
    fn kubectl_output(&mut self) -> &mut KubectlOutput;
}

pub enum StreamError {
    Syntax { byte: u64, cause: Error },
    Truncated,
    TooLarge,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    #[default]
    Nothing,
    Object,
    /// The `items` of a top-level object.
    Items,
    /// A top-level array.
    Array,
}

#[derive(Default)]
pub struct JsonStream {
    position: Position,
    /// The start of an item or field whose end has not arrived.
    pending: Vec<u8>,
    /// Retrying an unfinished item only once `pending` has doubled keeps the work linear.
    retry_at: usize,
    consumed: u64,
    /// A copy of the top-level object's fields other than `items`, with commas between them. The values are copied as
    /// text, because a dump may be thousands of top-level pods, and each should be parsed no more than needed.
    header: String,
    has_items: bool,
}

impl JsonStream {
    pub fn push(&mut self, mut chunk: &[u8], sink: &mut impl ItemSink) -> Result<(), StreamError> {
        while !self.pending.is_empty() && !chunk.is_empty() {
            let taken = self.resume(chunk, sink)?;
            chunk = chunk.get(taken..).unwrap_or_default();
        }
        let rest = self.drain(chunk, sink)?;
        self.pending.extend_from_slice(rest);
        Ok(())
    }

    /// Reads the remaining bytes, which must end a document.
    pub fn finish(&mut self, sink: &mut impl ItemSink) -> Result<(), StreamError> {
        self.drain_pending(sink)?;
        if self.position == Position::Nothing {
            // kubectl's last line may lack its line break.
            self.pending.push(b'\n');
            self.drain_pending(sink)?;
        }
        if self.position == Position::Nothing && !sink.kubectl_output().is_in_log() {
            Ok(())
        } else {
            Err(StreamError::Truncated)
        }
    }

    /// Tries to finish the pending item with the start of the chunk. Returns how many bytes of the chunk were used.
    fn resume(&mut self, chunk: &[u8], sink: &mut impl ItemSink) -> Result<usize, StreamError> {
        let copy = chunk
            .get(..self.pending.len().max(MIN_COPY))
            .unwrap_or(chunk);
        self.pending.extend_from_slice(copy);
        if self.pending.len() < self.retry_at {
            return Ok(copy.len());
        }
        self.drain_pending(sink)?;
        let unread = self.pending.len();
        if unread > copy.len() {
            return Ok(copy.len());
        }
        // All unread bytes came from this chunk, so they can be read from the chunk without a copy.
        self.pending.clear();
        Ok(copy.len() - unread)
    }

    fn drain_pending(&mut self, sink: &mut impl ItemSink) -> Result<(), StreamError> {
        let mut pending = std::mem::take(&mut self.pending);
        let unread = self.drain(&pending, sink)?.len();
        pending.drain(..pending.len() - unread);
        self.retry_at = unread * 2;
        self.pending = pending;
        Ok(())
    }

    /// Reads every complete item, and returns the remaining bytes.
    fn drain<'a>(
        &mut self,
        mut bytes: &'a [u8],
        sink: &mut impl ItemSink,
    ) -> Result<&'a [u8], StreamError> {
        loop {
            let rest = match self.step(bytes, sink) {
                Ok(rest) => rest,
                Err(Error::CutOff) if bytes.len() > MAX_OBJECT_BYTES => {
                    return Err(StreamError::TooLarge);
                }
                Err(Error::CutOff) => return Ok(bytes),
                Err(cause) => {
                    let byte = self.consumed;
                    return Err(StreamError::Syntax { byte, cause });
                }
            };
            let used = bytes.len() - rest.len();
            if used.max(self.header.len()) > MAX_OBJECT_BYTES {
                return Err(StreamError::TooLarge);
            }
            self.consumed += used as u64;
            bytes = rest;
        }
    }

    /// Reads one punctuation mark, field or item, and returns the bytes after it.
    fn step<'a>(&mut self, bytes: &'a [u8], sink: &mut impl ItemSink) -> Result<&'a [u8], Error> {
        let (first, rest) = bytes.split_first().ok_or(Error::CutOff)?;
        match (self.position, first) {
            (_, b' ' | b'\t' | b'\r' | b'\n') => {}
            (Position::Nothing, _)
                if sink.kubectl_output().is_in_log() || !matches!(first, b'[' | b'{') =>
            {
                return match sink.kubectl_output().skip(bytes) {
                    Skipped::Until(rest) => Ok(rest),
                    Skipped::NeedsMoreBytes => Err(Error::CutOff),
                    Skipped::Nothing => Err(Error::Refused("text after the end of the list")),
                };
            }
            (Position::Nothing, b'[') => self.position = Position::Array,
            (Position::Nothing, _) => {
                self.header.clear();
                self.has_items = false;
                self.position = Position::Object;
            }
            (_, b',') => {}
            (Position::Object, b'}') => {
                sink.end_object(&format!("{{{}}}", self.header), self.has_items);
                self.position = Position::Nothing;
            }
            (Position::Object, _) => return self.field(bytes, sink),
            (Position::Items, b']') => self.position = Position::Object,
            (Position::Array, b']') => self.position = Position::Nothing,
            (Position::Items | Position::Array, _) => return item(bytes, sink),
        }
        Ok(rest)
    }

    fn field<'a>(&mut self, bytes: &'a [u8], sink: &mut impl ItemSink) -> Result<&'a [u8], Error> {
        let mut reader = Reader::new(bytes);
        if reader.peek()? != b'"' {
            return Err(Syntax::Key.into());
        }
        let key = reader.text()?;
        reader.peek()?;
        let after_colon = reader.rest().strip_prefix(b":").ok_or(Syntax::Colon)?;
        let mut reader = Reader::new(after_colon);
        reader.peek()?;
        if key == "items"
            && let Some(items) = reader.rest().strip_prefix(b"[")
        {
            self.position = Position::Items;
            self.has_items = true;
            sink.begin_items(&format!("{{{}}}", self.header));
            return Ok(items);
        }
        // A Determined master's list of agents can be as long as a list of nodes.
        if key == "agents"
            && let Some(agents) = reader.rest().strip_prefix(b"[")
        {
            self.position = Position::Items;
            self.add_to_header(&key, "[]");
            return Ok(agents);
        }
        let value = whole_value(&mut reader)?;
        self.add_to_header(&key, value);
        Ok(reader.rest())
    }

    fn add_to_header(&mut self, key: &str, value: &str) {
        if !self.header.is_empty() {
            self.header.push(',');
        }
        self.header += &format!("{}:{value}", serde_json::Value::from(key));
    }
}

fn item<'a>(bytes: &'a [u8], sink: &mut impl ItemSink) -> Result<&'a [u8], Error> {
    let mut reader = Reader::new(bytes);
    match reader.read() {
        Ok(object) => {
            let length = bytes.len() - reader.rest().len();
            sink.item(object, bytes.get(..length).unwrap_or_default());
        }
        Err(cause @ (Error::CutOff | Error::Broken(_))) => return Err(cause),
        Err(cause) => {
            reader = Reader::new(bytes);
            sink.other_item(whole_value(&mut reader)?, cause);
        }
    }
    Ok(reader.rest())
}

/// Reads a value that is certainly complete. A number at the end of the bytes may continue in the next chunk.
fn whole_value<'a>(reader: &mut Reader<'a>) -> Result<&'a str, Error> {
    let json = reader.raw()?;
    if reader.rest().is_empty() {
        return Err(Error::CutOff);
    }
    Ok(json)
}
