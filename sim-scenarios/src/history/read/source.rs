//! A file as a stream of bytes that knows its place.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bytesize::ByteSize;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// One job, event or fault, unpacked. Only one is held at a time, so a file may be any size.
const MAX_RECORD: ByteSize = ByteSize::gib(2);
const MAX_XZ_MEMORY_KIB: u32 = 1 << 20;
/// How much of a file's start is looked at to tell its format.
const HEAD: u64 = 1 << 16;

pub(super) const COPY_AGAIN: &str = "the file is cut short or damaged: copy it again, or leave it out";

pub(super) struct Source {
    pub(super) name: String,
    /// The first bytes, unpacked. Reading still starts before them.
    pub(super) head: Vec<u8>,
    bytes: BufReader<Box<dyn Read>>,
    pub(super) line: u64,
    pub(super) offset: u64,
    record_start: u64,
}

/// The first bytes of `stream`, and all of it.
fn peek(mut stream: impl Read, count: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(stream)))
}

impl Source {
    /// Opens a file that is plain, or packed by gzip or xz.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let (magic, file) = File::open(path)
            .and_then(|file| peek(BufReader::new(file), 6))
            .map_err(|error| Error::input(format_args!("cannot read {name}: {error}")).help("check the path"))?;
        let unpacked: Box<dyn Read> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(file)),
            [0xfd, b'7', b'z', b'X', b'Z', 0] => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, MAX_XZ_MEMORY_KIB))
            }
            _ => Box::new(file),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
        let (head, all) = peek(text, HEAD)
            .map_err(|error| Error::input(format_args!("{name}: cannot unpack it: {error}")).help(COPY_AGAIN))?;
        Ok(Self { name, head, bytes: BufReader::new(Box::new(all)), line: 1, offset: 0, record_start: 0 })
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
        self.record_start = self.offset;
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

impl BufRead for Source {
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

impl Read for Source {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
