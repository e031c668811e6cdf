use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use bytesize::ByteSize;

use crate::{Error, Result};

/// A file's name and text, for errors that point into it.
#[derive(Clone, Debug)]
pub(crate) struct TextFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl TextFile {
    /// Reads UTF-8, or UTF-16 with a byte-order mark, of at most `limit` bytes.
    pub(crate) fn read(path: &Path, limit: ByteSize) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = |error| Error::input(format_args!("cannot read {name}: {error}")).help("check the path");
        let file = File::open(path).map_err(unreadable)?;
        let stated_size = file.metadata().map_err(unreadable)?.len();
        let mut bytes = Vec::new();
        if stated_size <= limit.as_u64() {
            file.take(limit.as_u64() + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        }
        if stated_size.max(bytes.len() as u64) > limit.as_u64() {
            return Err(
                Error::input(format_args!("{name} is over the size limit of {limit}")).help("use a smaller file")
            );
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self { name, text: text.into_owned() };
        match file.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(at) => {
                Err(file
                    .point(Error::input("this is not UTF-8 text").help("save the file as plain text in UTF-8"), at..at))
            }
            None => Ok(file),
        }
    }

    /// Gives `error` a place in this file.
    pub(crate) fn point(&self, error: Error, span: Range<usize>) -> Error {
        error.at(&self.name, &self.text, span)
    }
}
