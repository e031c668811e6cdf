//! Files that appear whole or not at all.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;
use serde::Serialize;
use tempfile::{SpooledTempFile, TempPath};

use crate::{Error, Result};

const DRAFT: &str = ".part";

/// A file being written beside its destination. Dropping it leaves the destination as it was.
pub(crate) struct OutputFile {
    path: PathBuf,
    file: LateFailing<File>,
    /// None for a device or a pipe, which is written directly and must not be replaced.
    draft: Option<TempPath>,
}

/// Keeps its first failure for the end, and drops what follows, so that a full disk does not stop the work.
struct LateFailing<W> {
    inner: W,
    failure: Option<io::Error>,
}

impl<W: Write> LateFailing<W> {
    fn new(inner: W) -> Self {
        Self { inner, failure: None }
    }

    fn attempt(&mut self, work: impl FnOnce(&mut W) -> io::Result<()>) {
        self.failure = self.failure.take().or_else(|| work(&mut self.inner).err());
    }

    fn finish(self) -> io::Result<W> {
        self.failure.map_or(Ok(self.inner), Err)
    }
}

impl<W: Write> Write for LateFailing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|inner| inner.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

/// The file that `path` means, following links, whether or not it exists yet.
fn resolve(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

/// Removes the drafts of one file that killed commands left behind, which can be large. A draft in use is locked.
fn remove_abandoned(folder: &Path, prefix: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_draft = entry.file_name().to_str().is_some_and(|name| name.starts_with(prefix) && name.ends_with(DRAFT));
        if is_draft && OpenOptions::new().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Refuses outputs that would overwrite an input or each other.
pub(crate) fn check_distinct<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken: Vec<_> = inputs.into_iter().map(|path| resolve(path)).collect();
    for output in outputs.into_iter().filter(|path| path.is_file() || !path.exists()) {
        if taken.contains(&resolve(output)) {
            let cause = format_args!("{} is an input or another output of this command", output.display());
            return Err(Error::input(cause).help("choose another name"));
        }
        taken.push(resolve(output));
    }
    Ok(())
}

/// Writes a whole file.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    OutputFile::create(path)?.finish(bytes)
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| {
        Error::input(format_args!("cannot make the folder {}: {error}", path.display())).help("name another")
    })
}

impl OutputFile {
    /// Fails now, before any work is done, if `path` cannot be written.
    pub(crate) fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| {
            Error::input(format_args!("cannot write {}: {}", path.display(), error.kind()))
                .help("name a file in a folder that exists and can be written")
        })
    }

    fn open(path: &Path) -> io::Result<Self> {
        if path.exists() && !path.is_file() {
            let file = LateFailing::new(OpenOptions::new().write(true).open(path)?);
            return Ok(Self { path: path.to_owned(), file, draft: None });
        }
        let path = resolve(path);
        let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
        // A hash, since the name itself may be as long as a name can be.
        let prefix = format!(".mrsim-{:08x}-", FxBuildHasher.hash_one(path.file_name()) as u32);
        remove_abandoned(folder, &prefix);
        // Creating it ourselves gives it the usual permissions, not a temporary file's.
        let draft =
            tempfile::Builder::new().prefix(&prefix).suffix(DRAFT).make_in(folder, |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        // Where files cannot be locked, no draft is taken for abandoned either.
        _ = file.try_lock();
        Ok(Self { path, file: LateFailing::new(file), draft: Some(draft) })
    }

    /// Any failure is reported by [`Self::commit`].
    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.file.attempt(|file| file.write_all(bytes));
    }

    /// Where replications keep their rows until their turn comes.
    pub(crate) fn spooler(&self) -> Spooler {
        let folder =
            self.path.parent().filter(|_| self.draft.is_some()).map_or_else(std::env::temp_dir, Path::to_owned);
        Spooler { folder, destination: self.path.clone() }
    }

    pub(crate) fn append(&mut self, spool: Spool) {
        self.file.attempt(|file| {
            let mut rows = spool.rows.into_inner().map_err(csv::IntoInnerError::into_error)?.finish()?;
            rows.rewind()?;
            io::copy(&mut rows, file).map(drop)
        });
    }

    /// Writes the last of the file, and puts it in its place.
    pub(crate) fn finish(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes);
        self.commit()
    }

    /// Puts the finished file in its place.
    pub(crate) fn commit(self) -> Result<()> {
        let Some(draft) = self.draft else {
            let help = "whatever reads from there has only a part of the file";
            return self.file.finish().map(drop).map_err(|error| unwritable(&self.path, error).help(help));
        };
        let finish = || {
            let file = self.file.finish()?;
            file.sync_all()?;
            if let Ok(old) = fs::metadata(&self.path) {
                file.set_permissions(old.permissions())?;
            }
            drop(file);
            draft.persist(&self.path).map_err(|error| error.error)
        };
        finish().map_err(|error| unwritable(&self.path, error))
    }
}

fn unwritable(path: &Path, error: impl Display) -> Error {
    Error::run(format_args!("cannot write {}: {error}", path.display()))
        .help("check the free space; the file was left as it was")
}

/// Makes [`Spool`]s for one file.
pub(crate) struct Spooler {
    folder: PathBuf,
    destination: PathBuf,
}

impl Spooler {
    pub(crate) fn spool(&self) -> Spool {
        let store = LateFailing::new(tempfile::spooled_tempfile_in(1 << 20, &self.folder));
        let rows = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 16).from_writer(store);
        Spool { rows, destination: self.destination.clone() }
    }
}

/// One replication's CSV rows, in memory while they are few and on disk after that.
pub(crate) struct Spool {
    rows: csv::Writer<LateFailing<SpooledTempFile>>,
    destination: PathBuf,
}

impl Spool {
    pub(crate) fn push(&mut self, row: impl Serialize) -> Result<()> {
        self.rows.serialize(row).map_err(|error| unwritable(&self.destination, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_draft_is_removed_and_one_in_use_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        let in_use = OutputFile::create(&path).unwrap();
        let abandoned = OutputFile::create(&path).unwrap().draft.unwrap().keep().unwrap();
        write(&folder.path().join("b.csv"), b"other").unwrap();
        assert!(abandoned.exists());
        write(&path, b"first").unwrap();
        assert!(!abandoned.exists());
        in_use.finish(b"second").unwrap();
        assert_eq!(fs::read(path).unwrap(), b"second");
    }
}
