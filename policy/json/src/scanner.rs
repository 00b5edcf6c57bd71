//! JSON's grammar: skips over tokens and whole values, and checks them without decoding them.
//!
//! The steps are inlined by force, so that a scanner stays in registers through a whole value.

use crate::{Error, Syntax};
use wide::u8x16;

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Object,
    Array,
}

impl Container {
    #[inline(always)]
    fn closer(self) -> u8 {
        match self {
            Container::Object => b'}',
            Container::Array => b']',
        }
    }
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub rest: &'a [u8],
}

/// A string as it is written.
pub struct Quoted<'a> {
    /// The string, with its quotes.
    pub json: &'a [u8],
    pub has_escapes: bool,
}

impl<'a> Quoted<'a> {
    #[inline(always)]
    pub fn inside(&self) -> &'a [u8] {
        &self.json[1..self.json.len() - 1]
    }
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.rest = &self.rest[bytes..];
    }

    /// The bytes that were skipped since the scanner stood at `start`.
    #[inline(always)]
    pub fn since(&self, start: Scanner<'a>) -> &'a [u8] {
        &start.rest[..start.rest.len() - self.rest.len()]
    }

    /// Skips whitespace, and returns the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Error> {
        loop {
            match *self.rest.first().ok_or(Error::CutOff)? {
                byte if byte > b' ' => return Ok(byte),
                b' ' | b'\t' | b'\r' => self.advance(1),
                b'\n' => {
                    self.advance(1);
                    self.indentation();
                }
                byte => return Ok(byte),
            }
        }
    }

    /// Over half of what kubectl prints is indentation.
    #[inline(always)]
    fn indentation(&mut self) {
        while let Some(block) = self.rest.first_chunk() {
            let spaces = u8x16::from_array(*block).simd_eq(u8x16::splat(b' '));
            let count = spaces.to_bitmask().trailing_ones() as usize;
            self.advance(count);
            if count < block.len() {
                break;
            }
        }
    }

    #[inline(always)]
    fn take(&mut self) -> Result<u8, Error> {
        let (byte, rest) = self.rest.split_first().ok_or(Error::CutOff)?;
        self.rest = rest;
        Ok(*byte)
    }

    /// Skips the next byte if it is one of these.
    #[inline(always)]
    fn take_any(&mut self, wanted: &[u8]) -> bool {
        let found = self.rest.first().is_some_and(|byte| wanted.contains(byte));
        self.advance(usize::from(found));
        found
    }

    /// Skips a string, from its opening quote.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Quoted<'a>, Error> {
        let start = *self;
        let mut has_escapes = false;
        self.advance(1);
        loop {
            self.plain_text();
            match self.take()? {
                b'"' => break,
                b'\\' => {
                    self.escape()?;
                    has_escapes = true;
                }
                0..0x20 => return Err(Syntax::ControlCharacter.into()),
                _ => {}
            }
        }
        let json = self.since(start);
        Ok(Quoted { json, has_escapes })
    }

    /// Stops at a quote, a backslash or a control character, or when less than a block is left.
    #[inline(always)]
    fn plain_text(&mut self) {
        while let Some(block) = self.rest.first_chunk() {
            let bytes = u8x16::from_array(*block);
            let special = bytes.simd_eq(u8x16::splat(b'"'))
                | bytes.simd_eq(u8x16::splat(b'\\'))
                | bytes.simd_lt(u8x16::splat(0x20));
            let found = special.to_bitmask();
            if found != 0 {
                self.advance(found.trailing_zeros() as usize);
                break;
            }
            self.advance(block.len());
        }
    }

    /// Skips what follows a backslash.
    #[inline(always)]
    fn escape(&mut self) -> Result<(), Error> {
        match self.take()? {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(()),
            b'u' => {
                let (digits, rest) = self.rest.split_first_chunk::<4>().ok_or(Error::CutOff)?;
                if !digits.iter().all(u8::is_ascii_hexdigit) {
                    return Err(Syntax::Escape.into());
                }
                self.rest = rest;
                Ok(())
            }
            _ => Err(Syntax::Escape.into()),
        }
    }

    /// Skips a number. One that reaches the end of the bytes is taken to be whole.
    #[inline(always)]
    pub fn number(&mut self) -> Result<(), Error> {
        self.take_any(b"-");
        if !self.take_any(b"0") {
            self.digits()?;
        } else if self.rest.first().is_some_and(u8::is_ascii_digit) {
            return Err(Syntax::Number.into());
        }
        if self.take_any(b".") {
            self.digits()?;
        }
        if self.take_any(b"eE") {
            self.take_any(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    /// Skips one digit or more.
    #[inline(always)]
    fn digits(&mut self) -> Result<(), Error> {
        if !self.take()?.is_ascii_digit() {
            return Err(Syntax::Number.into());
        }
        while let [b'0'..=b'9', rest @ ..] = self.rest {
            self.rest = rest;
        }
        Ok(())
    }

    /// Skips `true`, `false` or `null`.
    #[inline(always)]
    pub fn word(&mut self, word: &[u8]) -> Result<(), Error> {
        for letter in word {
            if self.take()? != *letter {
                return Err(Syntax::Value.into());
            }
        }
        Ok(())
    }

    /// Skips a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Quoted<'a>, Error> {
        if self.peek()? != b'"' {
            return Err(Syntax::Key.into());
        }
        let key = self.string()?;
        if self.peek()? != b':' {
            return Err(Syntax::Colon.into());
        }
        self.advance(1);
        Ok(key)
    }

    /// Skips an opening bracket, and returns whether a member follows. If none does, skips the closing one too.
    #[inline(always)]
    pub fn open(&mut self, container: Container) -> Result<bool, Error> {
        self.advance(1);
        if self.peek()? == container.closer() {
            self.advance(1);
            return Ok(false);
        }
        Ok(true)
    }

    /// Skips the comma or closing bracket after a member, and returns whether another follows.
    #[inline(always)]
    pub fn has_more(&mut self, container: Container) -> Result<bool, Error> {
        let byte = self.peek()?;
        self.advance(1);
        if byte == b',' {
            return Ok(true);
        }
        if byte == container.closer() {
            return Ok(false);
        }
        match container {
            Container::Object => Err(Syntax::AfterField.into()),
            Container::Array => Err(Syntax::AfterItem.into()),
        }
    }

    /// Skips one value of any depth, without recursion. `around` is scratch space for the stack of open containers.
    #[inline(always)]
    pub fn value(&mut self, around: &mut Vec<Container>) -> Result<(), Error> {
        around.clear();
        loop {
            let container = match self.scalar_or_opening()? {
                Some(opened) => {
                    around.push(opened);
                    opened
                }
                None => match self.close_finished(around)? {
                    Some(unfinished) => unfinished,
                    None => return Ok(()),
                },
            };
            if container == Container::Object {
                self.key()?;
            }
        }
    }

    /// Skips a whole value that has no members, or else opens its container and returns that.
    #[inline(always)]
    fn scalar_or_opening(&mut self) -> Result<Option<Container>, Error> {
        let first = self.peek()?;
        // Most values are strings, and a branch is cheaper than the table below.
        if first == b'"' {
            self.string()?;
            return Ok(None);
        }
        match first {
            b'{' => return Ok(self.open(Container::Object)?.then_some(Container::Object)),
            b'[' => return Ok(self.open(Container::Array)?.then_some(Container::Array)),
            b'-' | b'0'..=b'9' => self.number()?,
            b't' => self.word(b"true")?,
            b'f' => self.word(b"false")?,
            b'n' => self.word(b"null")?,
            _ => return Err(Syntax::Value.into()),
        }
        Ok(None)
    }

    /// Closes the containers that end here, and returns the innermost that goes on.
    #[inline(always)]
    fn close_finished(&mut self, around: &mut Vec<Container>) -> Result<Option<Container>, Error> {
        while let Some(&container) = around.last() {
            if self.has_more(container)? {
                return Ok(Some(container));
            }
            around.pop();
        }
        Ok(None)
    }
}
