//! Compares the reader with serde_json on any bytes. The tests and the fuzzer both call this.

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use slotwise_json::{Error, FromJson, Raw, Reader, read};

/// Any value, read through the calls that `FromJson` types use.
#[derive(Default)]
struct Tree(Value);

impl<'a> FromJson<'a> for Tree {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.0 = match reader.peek()? {
            b'"' => reader.text()?.into(),
            b't' | b'f' => reader.bool()?.into(),
            b'[' => {
                let items: Vec<Tree> = reader.read()?;
                items.into_iter().map(|item| item.0).collect()
            }
            b'{' => {
                let mut fields = serde_json::Map::new();
                reader.entries(|reader, key| {
                    fields.insert(key.to_owned(), reader.read::<Tree>()?.0);
                    Ok(())
                })?;
                fields.into()
            }
            _ => reader.number()?.into(),
        };
        Ok(())
    }
}

pub fn skip(bytes: &[u8]) -> Result<(), Error> {
    let mut reader = Reader::new(bytes);
    reader.skip()?;
    reader.end()
}

fn is_cut_off(bytes: &[u8]) -> bool {
    let ends_early = |bytes: &[u8]| match serde_json::from_slice::<IgnoredAny>(bytes) {
        Ok(_) => false,
        Err(error) => error.is_eof(),
    };
    let is_whole = |bytes: &[u8]| serde_json::from_slice::<IgnoredAny>(bytes).is_ok();
    // serde_json calls a number invalid if it ends where a digit must follow.
    let with_digit = [bytes, b"0"].concat();
    !is_whole(bytes) && (ends_early(bytes) || ends_early(&with_digit) || is_whole(&with_digit))
}

/// Panics unless skipping the bytes, keeping them raw and reading them all go as in serde_json.
pub fn check(bytes: &[u8]) {
    let shown = bytes.escape_ascii();

    let skipped = skip(bytes);
    let expected = serde_json::from_slice::<IgnoredAny>(bytes);
    assert_eq!(skipped.is_ok(), expected.is_ok(), "skipping {shown}");
    assert_eq!(
        skipped == Err(Error::CutOff),
        is_cut_off(bytes),
        "the end of {shown}"
    );

    let raw = read::<Raw<'_>>(bytes).map(|raw| if raw.is_set() { raw.0 } else { "null" });
    let expected = serde_json::from_slice::<&RawValue>(bytes).map(RawValue::get);
    assert_eq!(raw.ok(), expected.ok(), "keeping {shown}");

    // `Tree` recurses, and serde_json builds nothing deeper than this.
    if bytes.iter().filter(|byte| b"[{".contains(byte)).count() < 128 {
        let tree = read::<Tree>(bytes).map(|tree| tree.0);
        let expected = serde_json::from_slice::<Value>(bytes);
        assert_eq!(tree.ok(), expected.ok(), "reading {shown}");
    }
}
