//! Pulls values of an expected type from bytes.

use crate::scanner::{Container, Quoted, Scanner};
use crate::{Error, FromJson, Syntax};
use serde_json::Number;
use std::borrow::Cow;

type ReadField<'f, 'a> = dyn FnMut(&mut Reader<'a>, &[u8]) -> Result<(), Error> + 'f;

pub struct Reader<'a> {
    scanner: Scanner<'a>,
    /// The stack for `skip`, which is kept here so that it is allocated only once.
    containers: Vec<Container>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader {
            scanner: Scanner { rest: bytes },
            containers: Vec::new(),
        }
    }

    /// The bytes that have not been read.
    pub fn rest(&self) -> &'a [u8] {
        self.scanner.rest
    }

    /// The first byte of the next value.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Error> {
        self.scanner.peek()
    }

    /// Checks that only whitespace is left.
    pub fn end(&mut self) -> Result<(), Error> {
        match self.peek() {
            Ok(_) => Err(Syntax::TrailingText.into()),
            Err(_) => Ok(()),
        }
    }

    pub fn read<T: FromJson<'a> + Default>(&mut self) -> Result<T, Error> {
        let mut value = T::default();
        self.read_into(&mut value)?;
        Ok(value)
    }

    /// Reads the next value into `target`. Null leaves the target unchanged.
    pub fn read_into(&mut self, target: &mut impl FromJson<'a>) -> Result<(), Error> {
        if self.is_at_null()? {
            self.skip()
        } else {
            target.fill(self)
        }
    }

    #[inline(never)]
    fn is_at_null(&mut self) -> Result<bool, Error> {
        Ok(self.peek()? == b'n')
    }

    /// Skips a value. Its syntax is checked, but not whether its strings are Unicode.
    #[inline(never)]
    pub fn skip(&mut self) -> Result<(), Error> {
        let mut scanner = self.scanner;
        scanner.value(&mut self.containers)?;
        self.scanner = scanner;
        Ok(())
    }

    /// Skips a value, and returns its JSON.
    pub fn raw(&mut self) -> Result<&'a str, Error> {
        self.peek()?;
        let start = self.scanner;
        self.skip()?;
        utf8(self.scanner.since(start))
    }

    pub fn bool(&mut self) -> Result<bool, Error> {
        let first = self.peek()?;
        self.skip()?;
        match first {
            b't' => Ok(true),
            b'f' => Ok(false),
            _ => Err(Error::WrongType),
        }
    }

    pub fn number(&mut self) -> Result<Number, Error> {
        let json = self.raw()?;
        if !json.starts_with(|first| matches!(first, '-' | '0'..='9')) {
            return Err(Error::WrongType);
        }
        json.parse()
            .map_err(|_| Error::Refused("a number is out of range"))
    }

    pub fn text(&mut self) -> Result<Cow<'a, str>, Error> {
        self.expect(b'"')?;
        let mut scanner = self.scanner;
        let quoted = scanner.string()?;
        self.scanner = scanner;
        if quoted.has_escapes {
            unescape(&quoted).map(Cow::Owned)
        } else {
            utf8(quoted.inside()).map(Cow::Borrowed)
        }
    }

    /// Calls `item` for each item of an array, which it must read or skip.
    pub fn items(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.each_item(&mut item)
    }

    /// Not generic, so that the hundreds of types that are read share one copy of the scanner.
    #[inline(never)]
    fn each_item(
        &mut self,
        item: &mut dyn FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.expect(b'[')?;
        let mut has_more = self.scanner.open(Container::Array)?;
        while has_more {
            item(self)?;
            has_more = self.scanner.has_more(Container::Array)?;
        }
        Ok(())
    }

    /// Calls `field` with each key of an object, whose value it must read or skip.
    /// Keys come as bytes, because most are only compared.
    pub fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.each_field(&mut field)
    }

    #[inline(never)]
    fn each_field(&mut self, field: &mut ReadField<'_, 'a>) -> Result<(), Error> {
        self.expect(b'{')?;
        let mut has_more = self.scanner.open(Container::Object)?;
        while has_more {
            let mut scanner = self.scanner;
            let quoted = scanner.key()?;
            self.scanner = scanner;
            let unescaped;
            let key = if quoted.has_escapes {
                unescaped = unescape(&quoted)?;
                unescaped.as_bytes()
            } else {
                quoted.inside()
            };
            field(self, key)?;
            has_more = self.scanner.has_more(Container::Object)?;
        }
        Ok(())
    }

    /// As `fields`, for a map whose keys are kept.
    #[inline]
    pub fn entries(
        &mut self,
        mut entry: impl FnMut(&mut Self, &str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.fields(|reader, key| entry(reader, utf8(key)?))
    }

    /// Checks the first byte of the next value. On a mismatch, a syntax error takes precedence over a wrong type.
    #[inline(always)]
    fn expect(&mut self, first: u8) -> Result<(), Error> {
        if self.peek()? == first {
            return Ok(());
        }
        self.skip()?;
        Err(Error::WrongType)
    }
}

#[inline]
fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes).map_err(|_| Syntax::Utf8.into())
}

#[cold]
fn unescape(quoted: &Quoted<'_>) -> Result<String, Error> {
    serde_json::from_str(utf8(quoted.json)?)
        .map_err(|_| Error::Refused("a string holds half of a surrogate pair"))
}
