//! A table's file as a stream of text, so that only what is kept of it takes memory.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::table::MAX_SIZE;
use super::text::{self, TextFile};
use crate::{Error, Result};

/// The most bytes in a line, and so all that a header needs.
const MAX_LINE: usize = 1 << 20;

/// Reads as UTF-8 in which every line ends with `\n`, whether it is gzipped or UTF-16.
pub(crate) struct TextStream<'a> {
    /// Its first lines, which tell its format.
    pub(crate) head: TextFile,
    /// JSON's lines may have any length.
    pub(crate) is_json: bool,
    bytes: Box<dyn Read + 'a>,
    size: u64,
    line_length: usize,
    is_after_return: bool,
}

impl<'a> TextStream<'a> {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let source = Self::new(path.display().to_string(), BufReader::new(text::open(path, MAX_SIZE)?))?;
        match source.head.text.trim().is_empty() {
            true => Err(Error::input(format_args!("{} is empty", source.head.name)).help("export it again")),
            false => Ok(source),
        }
    }

    pub(crate) fn new(name: String, mut bytes: impl BufRead + 'a) -> Result<Self> {
        let is_packed = bytes.fill_buf().map_err(|error| broken(&name, error))?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read> = if is_packed { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        let mut bytes = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut start = Vec::new();
        bytes.by_ref().take(MAX_LINE as u64).read_to_end(&mut start).map_err(|error| broken(&name, error))?;
        // The last character may be cut in two.
        let end = if start.len() < MAX_LINE { start.len() } else { start.iter().rposition(u8::is_ascii).unwrap_or(0) };
        let mut head = TextFile::decode(name, &start[..end], MAX_SIZE)?;
        head.text = head.text.replace("\r\n", "\n").replace('\r', "\n");
        let opening: String = head.text.split_whitespace().flat_map(str::chars).take(2).collect();
        let (is_json, bytes) = (["{\"", "[{", "[]"].contains(&&*opening), Box::new(Cursor::new(start).chain(bytes)));
        Ok(Self { head, is_json, bytes, size: 0, line_length: 0, is_after_return: false })
    }
}

pub(super) fn broken(name: &str, error: impl std::fmt::Display) -> Error {
    Error::input(format_args!("cannot read {name}: {error}")).help("export it again, or a part of it")
}

impl Read for TextStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        let mut kept = count;
        if self.is_after_return || buffer[..count].contains(&b'\r') {
            kept = 0;
            for index in 0..count {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.is_after_return));
                self.is_after_return = byte == b'\r';
            }
        }
        self.line_length =
            buffer[..kept].iter().rev().position(|&byte| byte == b'\n').unwrap_or(self.line_length + kept);
        self.size += count as u64;
        match kept {
            _ if self.size > MAX_SIZE.as_u64() => Err(io::Error::other(format!("it is over the limit of {MAX_SIZE}"))),
            _ if self.line_length > MAX_LINE && !self.is_json => {
                Err(io::Error::other("a line is over the limit of 1 MiB"))
            }
            0 if count > 0 => self.read(buffer),
            _ => Ok(kept),
        }
    }
}
