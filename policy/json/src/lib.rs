//! Reads a few fields of large JSON, and checks the syntax of the rest at speed.
//!
//! Most of a cluster dump is fields that no rule reads. serde_json passes over them a byte at a time,
//! and the SIMD parsers build a tree or tape of them, so this crate has a scanner of its own.
//! Escapes and numbers are rare among the fields that are read, and serde_json decodes those.
//!
//! Declare the fields with [`json_structs!`], and call [`read`]. Null is read as Go reads it: as if the
//! field were absent.

mod error;
mod from_json;
mod reader;
mod scanner;

pub use error::{Error, Syntax};
pub use from_json::{FromJson, Raw};
pub use reader::Reader;

/// Reads bytes that hold one value.
pub fn read<'a, T: FromJson<'a> + Default>(bytes: &'a [u8]) -> Result<T, Error> {
    let mut reader = Reader::new(bytes);
    let value = reader.read()?;
    reader.end()?;
    Ok(value)
}

/// Computes `a == b` eight bytes at a time. WebAssembly's own comparison takes one byte at a time.
#[inline]
pub fn bytes_equal(a: &[u8], b: &[u8]) -> bool {
    if a.len() != b.len() {
        return false;
    }
    let (Some(a_end), Some(b_end)) = (a.last_chunk(), b.last_chunk()) else {
        return a.iter().zip(b).all(|(a, b)| a == b);
    };
    let same_word = |(a, b): (&[u8; 8], &[u8; 8])| u64::from_ne_bytes(*a) == u64::from_ne_bytes(*b);
    same_word((a_end, b_end)) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(same_word)
}
