//! Files that appear whole or not at all.

use std::fmt::Display;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::{SpooledTempFile, TempPath};

use crate::{Error, Result};

/// A file being written beside its destination. Dropping it leaves the destination as it was.
pub(crate) struct OutputFile {
    path: PathBuf,
    file: File,
    /// None for a device or a pipe, which is written directly and must not be replaced.
    draft: Option<TempPath>,
}

/// The file that `path` means, following links, whether or not it exists yet.
fn resolve(path: &Path) -> PathBuf {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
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
    let mut file = OutputFile::create(path)?;
    file.write(bytes)?;
    file.commit()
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
            return Ok(Self { path: path.to_owned(), file: OpenOptions::new().write(true).open(path)?, draft: None });
        }
        let path = resolve(path);
        let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
        // Creating it ourselves gives it the usual permissions, not a temporary file's.
        let draft = tempfile::Builder::new()
            .prefix(".mrsim-")
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        Ok(Self { path, file, draft: Some(draft) })
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| unwritable(&self.path, error))
    }

    /// Where replications keep their rows until their turn comes.
    pub(crate) fn spooler(&self) -> Spooler {
        let folder =
            self.path.parent().filter(|_| self.draft.is_some()).map_or_else(std::env::temp_dir, Path::to_owned);
        Spooler { folder, destination: self.path.clone() }
    }

    pub(crate) fn append(&mut self, spool: Spool) -> Result<()> {
        let copy = || {
            let mut rows = spool.rows.into_inner().map_err(csv::IntoInnerError::into_error)?;
            rows.rewind()?;
            io::copy(&mut rows, &mut self.file)
        };
        copy().map(drop).map_err(|error| unwritable(&self.path, error))
    }

    /// Puts the finished file in its place.
    pub(crate) fn commit(self) -> Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        let finish = || {
            self.file.sync_all()?;
            if let Ok(old) = fs::metadata(&self.path) {
                self.file.set_permissions(old.permissions())?;
            }
            drop(self.file);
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
        let store = tempfile::spooled_tempfile_in(1 << 20, &self.folder);
        let rows = csv::WriterBuilder::new().has_headers(false).buffer_capacity(1 << 16).from_writer(store);
        Spool { rows, destination: self.destination.clone() }
    }
}

/// One replication's CSV rows, in memory while they are few and on disk after that.
pub(crate) struct Spool {
    rows: csv::Writer<SpooledTempFile>,
    destination: PathBuf,
}

impl Spool {
    pub(crate) fn push(&mut self, row: impl Serialize) -> Result<()> {
        self.rows.serialize(row).map_err(|error| unwritable(&self.destination, error))
    }
}
