//! Walks the outer layer of a JSON list that arrives in pieces, and hands over one item at a time,
//! so that only one is ever held. Commas between the items are not checked.

use crate::wire;
use slotwise_json::{Error, Reader, Syntax};

pub const MAX_OBJECT_BYTES: usize = 16 << 20;
/// The least that is copied from a chunk, to finish an item that began in the one before.
const MIN_COPY: usize = 8 << 10;

pub trait Sink {
    fn item(&mut self, object: wire::Object<'_>, json: &[u8]);
    /// An item that is JSON, but has not the shape of a node or a pod.
    fn other_item(&mut self, json: &str, cause: Error);
    /// The fields of a top-level object that stand before its `items`.
    fn begin_items(&mut self, head: &str);
    /// All the fields of a top-level object other than `items`.
    fn end_object(&mut self, head: &str, has_items: bool);
}

pub enum Fault {
    Syntax { byte: u64, cause: Error },
    Truncated,
    TooLarge,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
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
    within: Within,
    /// The start of an item or field whose end has not arrived.
    pending: Vec<u8>,
    /// Retrying an unfinished item only once `pending` has doubled keeps the work linear.
    retry_at: usize,
    consumed: u64,
    /// The top-level object's fields other than `items`, with commas between them.
    head: String,
    has_items: bool,
}

impl JsonStream {
    pub fn push(&mut self, mut chunk: &[u8], sink: &mut impl Sink) -> Result<(), Fault> {
        while !self.pending.is_empty() && !chunk.is_empty() {
            let taken = self.resume(chunk, sink)?;
            chunk = chunk.get(taken..).unwrap_or_default();
        }
        let rest = self.drain(chunk, sink)?;
        self.pending.extend_from_slice(rest);
        Ok(())
    }

    /// Reads what is left, which must end a document.
    pub fn finish(&mut self, sink: &mut impl Sink) -> Result<(), Fault> {
        self.drain_pending(sink)?;
        if self.within == Within::Nothing {
            Ok(())
        } else {
            Err(Fault::Truncated)
        }
    }

    /// Tries to finish what is pending with the start of the chunk. Returns how many bytes that took.
    fn resume(&mut self, chunk: &[u8], sink: &mut impl Sink) -> Result<usize, Fault> {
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
        // All that is unread came from this chunk, and can be read there.
        self.pending.clear();
        Ok(copy.len() - unread)
    }

    fn drain_pending(&mut self, sink: &mut impl Sink) -> Result<(), Fault> {
        let mut pending = std::mem::take(&mut self.pending);
        let unread = self.drain(&pending, sink)?.len();
        pending.drain(..pending.len() - unread);
        self.retry_at = unread * 2;
        self.pending = pending;
        Ok(())
    }

    /// Reads all that is whole, and returns the rest.
    fn drain<'a>(&mut self, mut bytes: &'a [u8], sink: &mut impl Sink) -> Result<&'a [u8], Fault> {
        loop {
            let rest = match self.step(bytes, sink) {
                Ok(rest) => rest,
                Err(Error::CutOff) if bytes.len() > MAX_OBJECT_BYTES => {
                    return Err(Fault::TooLarge);
                }
                Err(Error::CutOff) => return Ok(bytes),
                Err(cause) => {
                    let byte = self.consumed;
                    return Err(Fault::Syntax { byte, cause });
                }
            };
            let used = bytes.len() - rest.len();
            if used.max(self.head.len()) > MAX_OBJECT_BYTES {
                return Err(Fault::TooLarge);
            }
            self.consumed += used as u64;
            bytes = rest;
        }
    }

    /// Reads one mark, field or item, and returns what follows it.
    fn step<'a>(&mut self, bytes: &'a [u8], sink: &mut impl Sink) -> Result<&'a [u8], Error> {
        let (first, rest) = bytes.split_first().ok_or(Error::CutOff)?;
        match (self.within, first) {
            (_, b' ' | b'\t' | b'\r' | b'\n') => {}
            (Within::Nothing, b'[') => self.within = Within::Array,
            (Within::Nothing, b'{') => {
                self.head.clear();
                self.has_items = false;
                self.within = Within::Object;
            }
            (Within::Nothing, _) => return Err(Error::Refused("text after the end of the list")),
            (_, b',') => {}
            (Within::Object, b'}') => {
                sink.end_object(&format!("{{{}}}", self.head), self.has_items);
                self.within = Within::Nothing;
            }
            (Within::Object, _) => return self.field(bytes, sink),
            (Within::Items, b']') => self.within = Within::Object,
            (Within::Array, b']') => self.within = Within::Nothing,
            (Within::Items | Within::Array, _) => return item(bytes, sink),
        }
        Ok(rest)
    }

    fn field<'a>(&mut self, bytes: &'a [u8], sink: &mut impl Sink) -> Result<&'a [u8], Error> {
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
            self.within = Within::Items;
            self.has_items = true;
            sink.begin_items(&format!("{{{}}}", self.head));
            return Ok(items);
        }
        // A Determined master's list of agents can be as long as a list of nodes.
        if key == "agents"
            && let Some(agents) = reader.rest().strip_prefix(b"[")
        {
            self.within = Within::Items;
            self.add_to_head(&key, "[]");
            return Ok(agents);
        }
        let value = whole_value(&mut reader)?;
        self.add_to_head(&key, value);
        Ok(reader.rest())
    }

    fn add_to_head(&mut self, key: &str, value: &str) {
        if !self.head.is_empty() {
            self.head.push(',');
        }
        self.head += &format!("{}:{value}", serde_json::Value::from(key));
    }
}

fn item<'a>(bytes: &'a [u8], sink: &mut impl Sink) -> Result<&'a [u8], Error> {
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

/// A number that ends with the bytes may go on in the next chunk, so something must follow the value.
fn whole_value<'a>(reader: &mut Reader<'a>) -> Result<&'a str, Error> {
    let json = reader.raw()?;
    if reader.rest().is_empty() {
        return Err(Error::CutOff);
    }
    Ok(json)
}
