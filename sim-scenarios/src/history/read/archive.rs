//! Zip archives, as Spark's history server and people hand logs over.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use bytesize::ByteSize;

use super::source::{ByteStream, COPY_AGAIN};
use crate::{Error, Result};

/// What an archive, or a packed event log, may unpack to.
pub(super) const MAX_UNPACKED: ByteSize = ByteSize::gib(16);
pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) fn too_large(name: &str) -> Error {
    Error::input(format_args!("{name} unpacks to more than the size limit of {MAX_UNPACKED}"))
        .help("unpack it yourself: a plain file may be any size")
}

/// What macOS and Hadoop's file system put beside a file.
pub(super) fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("._") || name == ".DS_Store" || (name.starts_with('.') && name.ends_with(".crc"))
}

/// Hands each file in the archive at `path` to `read`.
pub(super) fn each_member(path: &Path, mut read: impl FnMut(ByteStream<'_>) -> Result<()>) -> Result<()> {
    let name = path.display().to_string();
    let broken = |cause: &dyn Display| Error::input(format_args!("{name}: cannot unpack it: {cause}")).help(COPY_AGAIN);
    let file = BufReader::new(File::open(path).map_err(|error| broken(&error))?);
    let mut archive = zip::ZipArchive::new(file).map_err(|error| broken(&error))?;
    let mut left = MAX_UNPACKED.as_u64();
    for index in 0..archive.len() {
        let size = archive.by_index_raw(index).map_err(|error| broken(&error))?.size();
        left = left.checked_sub(size).ok_or_else(|| too_large(&name))?;
    }
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(|error| broken(&error).help("unpack it yourself"))?;
        let inner = format!("{name}/{}", String::from_utf8_lossy(member.name_raw()).replace('\\', "/"));
        if member.is_file() && !is_litter(Path::new(&inner)) {
            // One byte more, so that the reader gets to its end and checks its sum.
            let stated = member.size() + 1;
            let mut source = ByteStream::new(inner, member.take(stated))?;
            source.is_packed = true;
            read(source)?;
        }
    }
    Ok(())
}
