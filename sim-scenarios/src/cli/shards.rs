//! `--shard`, and the command that merges shards.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{ReportFlags, by};
use super::terminal::{Exit, show};
use crate::error::keeping;
use crate::output::file::{OutputFile, check_distinct};
use crate::study::{self, Merged, Outcome, Part, Shard};
use crate::{Error, Result, Scenario};

#[derive(Args)]
pub(super) struct ShardFlags {
    /// Do only share I of N, counting from 1, and write it as JSON for `mrsim merge`
    #[arg(long, value_name = "I/N", value_parser = by(str::parse::<Shard>))]
    pub(super) shard: Option<Shard>,
    /// Write the shard to this file, and not to stdout
    #[arg(long, value_name = "FILE.json", requires = "shard")]
    out: Option<PathBuf>,
}

impl ShardFlags {
    /// Does a shard's `work`, which may write `other_outputs`, and writes its part.
    pub(super) fn present(
        &self,
        scenario: &Scenario,
        other_outputs: &[PathBuf],
        reporting: &ReportFlags,
        json: bool,
        work: impl FnOnce() -> Result<Part>,
    ) -> Result<Exit> {
        if reporting.is_wanted() {
            return Err(Error::input("a shard has only a part of what a report needs")
                .help("give --report and --figures to `mrsim merge`"));
        }
        if self.out.is_none() && !json && std::io::stdout().is_terminal() {
            return Err(Error::input("a shard is for `mrsim merge`, and would be lost on a terminal")
                .help("name a file with --out"));
        }
        check_distinct(scenario.files(), other_outputs.iter().chain(&self.out))?;
        let file = self.out.as_deref().map(OutputFile::create).transpose()?;
        let part = work()?;
        if let Some(file) = file.filter(|_| !part.is_partial()) {
            file.finish(part.json().as_bytes())?;
        }
        show(&part, json || self.out.is_none())
    }
}

#[derive(Args)]
pub(super) struct Merge {
    /// The files that --shard wrote, in any order, or a folder whose .json files they are
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// Write a sweep's tidy table, with a row for each point, source and metric
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Merge {
    /// Folders are taken because the shells of Windows expand no `*`.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in &self.shards {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            for entry in walkdir::WalkDir::new(path).min_depth(1).max_depth(1).sort_by_file_name() {
                let entry = entry.map_err(|error| Error::input(format_args!("cannot read a folder: {error}")))?;
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                if !is_hidden && entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
                    files.push(entry.into_path());
                }
            }
        }
        Ok(files)
    }

    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let files = self.files()?;
        check_distinct(&files, self.csv.iter().chain(&self.reporting.outputs()))?;
        let merged = study::merge_files(&files)?;
        self.reporting.present(&[], &[], json, |_| {
            let written = match (&self.csv, &merged) {
                (Some(path), Merged::Sweep(sweep)) => crate::output::file::write(path, &sweep.csv()),
                (Some(_), _) => {
                    return Err(Error::input("--csv is for a sweep, and these are the shards of a run")
                        .help("use --json for a run's figures"));
                }
                (None, _) => Ok(()),
            };
            keeping(written, merged)
        })
    }
}
