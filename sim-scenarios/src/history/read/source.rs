//! A file as a stream of bytes that knows its place.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bytesize::ByteSize;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use super::codec;
use crate::{Error, Result};

/// One job, event or fault, unpacked. Only one is held at a time, so a file may be any size.
const MAX_RECORD: ByteSize = ByteSize::gib(2);
/// How much of a file's start is looked at to tell its format.
const HEAD: u64 = 1 << 16;

pub(super) const COPY_AGAIN: &str = "the file is cut short or damaged: copy it again, or leave it out";

pub(super) struct ByteStream<'a> {
    pub(super) name: String,
    /// The first bytes, unpacked. Reading still starts before them.
    pub(super) head: Vec<u8>,
    /// Why the head could not be unpacked to its end. Reading meets this too, when it gets there.
    flaw: Option<String>,
    pub(super) is_packed: bool,
    bytes: BufReader<Box<dyn Read + 'a>>,
    pub(super) line: u64,
    pub(super) offset: u64,
    record_start: u64,
}

/// The rest of a stream, or the error that stopped it.
struct Rest<R>(R, Option<io::Error>);

impl<R: Read> Read for Rest<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match &self.1 {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => self.0.read(into),
        }
    }
}

/// The first bytes of `stream`, the error that cut them short, and all of it.
fn peek(mut stream: impl Read, count: u64) -> (Vec<u8>, Option<String>, impl Read) {
    let mut head = Vec::new();
    let error = stream.by_ref().take(count).read_to_end(&mut head).err();
    (head.clone(), error.as_ref().map(ToString::to_string), io::Cursor::new(head).chain(Rest(stream, error)))
}

fn unreadable(name: &str, cause: impl Display) -> Error {
    Error::input(format_args!("cannot read {name}: {cause}")).help("check the path")
}

impl<'a> ByteStream<'a> {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name, error))?;
        Self::new(name, file)
    }

    /// Of a file that is plain, or packed by any [`codec`].
    pub(super) fn new(name: String, file: impl Read + 'a) -> Result<Self> {
        let (magic, flaw, file) = peek(file, codec::MAGIC);
        if let Some(cause) = flaw {
            return Err(unreadable(&name, cause));
        }
        let (unpacked, is_packed) = codec::unpacked(&magic, BufReader::new(file));
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
        let (head, flaw, all) = peek(text, HEAD);
        let bytes = BufReader::with_capacity(HEAD as usize, Box::new(all) as Box<dyn Read>);
        Ok(Self { name, head, flaw, is_packed, bytes, line: 1, offset: 0, record_start: 0 })
    }

    /// Fails if the head could not be unpacked.
    pub(super) fn check_head(&self) -> Result<()> {
        let broken = |cause| Error::input(format_args!("{}: cannot unpack it: {cause}", self.name)).help(COPY_AGAIN);
        self.flaw.as_ref().map(broken).map_or(Ok(()), Err)
    }

    pub(super) fn start_record(&mut self) {
        self.record_start = self.offset;
    }

    pub(super) fn error_at(&self, line: u64, cause: impl Display) -> Error {
        Error::input(format_args!("{}:{line}: {cause}", self.name))
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        self.error_at(self.line, cause)
    }

    pub(super) fn broken(&self, error: impl Display) -> Error {
        self.error(format_args!("cannot read on: {error}")).help(COPY_AGAIN)
    }

    /// Starts a record, and gives its first byte without taking it.
    pub(super) fn next_byte(&mut self) -> Result<Option<u8>> {
        self.start_record();
        self.fill_buf().map(|bytes| bytes.first().copied()).map_err(|error| self.broken(error))
    }

    /// Likewise, after any white space.
    pub(super) fn next_token(&mut self) -> Result<Option<u8>> {
        while self.next_byte()?.is_some_and(|byte| byte.is_ascii_whitespace()) {
            self.consume(1);
        }
        self.next_byte()
    }

    /// The next JSON object and the line where it starts, unless the file ends first.
    pub(super) fn object<T: DeserializeOwned>(&mut self) -> Result<Option<(u64, T)>> {
        match self.next_token()? {
            None => return Ok(None),
            Some(b'{') => {}
            Some(b'[') => {
                let help = "write the objects one after another, with no brackets or commas, as `jq '.[]'` does";
                return Err(self.error("this is a JSON list, where an object should start").help(help));
            }
            Some(_) => return Err(self.error("a JSON object should start here").help(COPY_AGAIN)),
        }
        let line = self.line;
        let read = T::deserialize(&mut serde_json::Deserializer::from_reader(&mut *self));
        read.map(|object| Some((line, object))).map_err(|error| {
            // The library counts lines from the object's start, and we from the file's.
            let text = error.to_string();
            let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
            match error.classify() {
                serde_json::error::Category::Eof => self
                    .error(format_args!("the file ends inside the object that starts on line {line}"))
                    .help(COPY_AGAIN),
                serde_json::error::Category::Io => self.broken(cause),
                _ => self
                    .error_at(line + (error.line() as u64).saturating_sub(1), cause)
                    .help("mend this line, or export the file again"),
            }
        })
    }

    /// What is left of the file, or `limit` and one more byte of it.
    pub(super) fn rest(&mut self, limit: ByteSize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.by_ref().take(limit.as_u64() + 1).read_to_end(&mut bytes).map_err(|error| self.broken(error))?;
        Ok(bytes)
    }
}

impl BufRead for ByteStream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.offset - self.record_start > MAX_RECORD.as_u64() {
            return Err(io::Error::other(format!("one record is over the size limit of {MAX_RECORD}")));
        }
        self.bytes.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.line += self.bytes.buffer()[..count].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.offset += count as u64;
        self.bytes.consume(count);
    }
}

impl Read for ByteStream<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
