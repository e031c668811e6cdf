//! Shards put together.

use std::fmt::Display;
use std::path::PathBuf;

use bytesize::ByteSize;
use serde::Serialize;
use sim_mapreduce::experiment::Results;

use super::Shard;
use super::check::{self, Named};
use super::label::{Grid, Label};
use super::part::Work;
use crate::input::text::TextFile;
use crate::study::argument::SHARD;
use crate::study::{Header, Outcome, Run, Sweep, SweepOptions};
use crate::{Error, Result};

const MAX_SIZE: ByteSize = ByteSize::gib(1);

/// What the command would have given without shards.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Merged {
    /// From [`run_shard`](super::run_shard).
    Run(Box<Run>),
    /// From [`sweep_shard`](super::sweep_shard).
    Sweep(Box<Sweep>),
}

/// Merges all the shards of one study, in any order. Each is a name for messages, and the
/// [JSON](super::Part::json) of a part. Nothing else is read.
pub fn merge(parts: impl IntoIterator<Item = (impl Display, impl AsRef<str>)>) -> Result<Merged> {
    combine(&check::complete(parts.into_iter().map(|(name, text)| Ok((name.to_string(), text))))?)
}

pub(crate) fn merge_files(paths: &[PathBuf]) -> Result<Merged> {
    combine(&check::complete(
        paths.iter().map(|path| TextFile::read(path, MAX_SIZE).map(|file| (file.name, file.text))),
    )?)
}

fn combine(parts: &[Named]) -> Result<Merged> {
    let label = &parts[0].part.label;
    let mut merged = match &label.sweep {
        None => Merged::Run(Box::new(run(label, parts)?)),
        Some(grid) => Merged::Sweep(Box::new(sweep(label, grid, parts)?)),
    };
    if label.version != Header::CURRENT.version {
        let warnings = match &mut merged {
            Merged::Run(run) => &mut run.warnings,
            Merged::Sweep(sweep) => &mut sweep.warnings,
        };
        warnings.push(format!("the shards were made by mrsim {}", crate::output::printable(&label.version)));
    }
    Ok(merged)
}

fn damaged(Named { name, part }: &Named) -> Error {
    Error::input(format_args!("cannot merge: {name} is damaged, or was changed after it was written"))
        .help(format_args!("copy it again, or run {SHARD} {}/{} again", part.label.shard, part.label.shards))
}

fn run(label: &Label, parts: &[Named]) -> Result<Run> {
    let Some(Work::Replications { scenario: Some(packed), batch, mut pictures }) = parts[0].part.work() else {
        return Err(damaged(&parts[0]));
    };
    let scenario = packed.unpack(&label.name, &label.scenario)?;
    let (model, mut culprit, mut error) = (scenario.model(), &parts[0], None);
    // One at a time, since a thousand shards' histograms would fill the memory.
    let later = parts[1..].iter().map_while(|named| {
        culprit = named;
        let Some(Work::Replications { batch, pictures: own, .. }) = named.part.work() else {
            error = Some(damaged(named));
            return None;
        };
        pictures.extend(*own);
        Some(batch)
    });
    let results = Results::from_batches(model, batch.into_iter().chain(later.flatten()));
    error.map_or(Ok(()), Err)?;
    let results = results.ok_or_else(|| {
        Error::input(format_args!("cannot merge: {} chose another length or warm-up than {}", culprit.name, parts[0].name))
            .help("run all shards with one build of mrsim, and a law that does the same each time; or set `run.until` and `run.warmup`")
    })?;
    if !model.is_random() {
        pictures.repeat(model.run.replications);
    }
    let mut run = Run::new(&scenario, results).with_exact_value();
    run.pictures = *pictures;
    Ok(run)
}

fn sweep(label: &Label, grid: &Grid, parts: &[Named]) -> Result<Sweep> {
    let mut points = Vec::new();
    for named in parts {
        let Some(Work::Points(own)) = named.part.work() else { return Err(damaged(named)) };
        points.extend(Shard::new(named.part.label.shard, label.shards)?.points(grid.points).zip(own));
    }
    points.sort_by_key(|(index, _)| *index);
    let Grid { mode, tolerance, shown, is_check, .. } = grid.clone();
    let options = SweepOptions { mode, tolerance, shown, is_check, ..SweepOptions::default() };
    let sweep = Sweep::new(&label.name, label.seed, &label.scenario, &options);
    Ok(sweep.of_points(points.into_iter().map(|(_, point)| point).collect()))
}

impl Outcome for Merged {
    fn warnings(&self) -> &[String] {
        match self {
            Self::Run(run) => run.warnings(),
            Self::Sweep(sweep) => sweep.warnings(),
        }
    }

    fn is_partial(&self) -> bool {
        matches!(self, Self::Sweep(sweep) if sweep.is_partial())
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Sweep(sweep) if sweep.has_failed())
    }
}
