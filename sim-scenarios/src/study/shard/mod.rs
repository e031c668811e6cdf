//! A run or a sweep in shards, which are done apart and merged into the very same result.

mod check;
pub(crate) mod label;
mod merge;
mod part;
#[cfg(all(test, feature = "reports"))]
mod stored;

use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use label::{Grid, Label};
pub(crate) use merge::merge_files;
pub use merge::{Merged, merge};
pub use part::Part;
use part::Work;
use sim_mapreduce::experiment::{Experiment, Progress};

use super::recording::Recording;
use super::{Plan, RunOptions, SweepOptions, sweep};
use crate::output::format::counted;
use crate::study::argument::CSV;
use crate::{Error, Result, Scenario};

/// One of several shares of a study, written `I/N` with I from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// Shard `number` of `count`, counting from 1.
    pub fn new(number: u32, count: u32) -> Result<Self> {
        if (1..=count).contains(&number) {
            return Ok(Self { number, count });
        }
        Err(Error::input(format_args!("there is no shard {number} of {count}"))
            .help("count shards from 1 to N, as a job array with --array=1-N does"))
    }

    /// Its consecutive share of `total` replications. The first shard always has the first.
    fn replications(self, total: u32) -> Range<u32> {
        let start = |before: u32| (u64::from(before) * u64::from(total)).div_ceil(self.count.into()) as u32;
        start(self.number - 1)..start(self.number)
    }

    /// Its points. They are dealt out in turn, since neighbours cost about the same.
    fn points(self, total: usize) -> impl ExactSizeIterator<Item = usize> {
        (self.number as usize - 1..total).step_by(self.count as usize)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, count)| (number.trim().parse(), count.trim().parse())) {
            Some((Ok(number), Ok(count))) => Self::new(number, count),
            _ => Err(Error::input(format_args!("`{text}` is not I/N")).help("write the third of eight shards as 3/8")),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}

/// Simulates one shard's replications of a scenario, with the pictures that a report needs.
///
/// ```
/// use sim_scenarios::study::{self, Merged, RunOptions, Shard};
///
/// let scenario = sim_scenarios::Scenario::load("mm1", &["run.until=Jobs(1000)".parse()?])?;
/// let mut parts = Vec::new();
/// for number in 1..=3 {
///     let shard = Shard::new(number, 3)?;
///     parts.push((shard.to_string(), study::run_shard(&scenario, shard, &())?.json()));
/// }
/// let Merged::Run(merged) = study::merge(parts)? else { panic!("they are shards of a run") };
/// assert_eq!(merged.metrics, study::run(&scenario, &RunOptions::default(), &())?.metrics);
/// # Ok::<(), sim_scenarios::Error>(())
/// ```
pub fn run_shard(scenario: &Scenario, shard: Shard, progress: &dyn Progress) -> Result<Part> {
    let (model, label) = (scenario.model(), Label::new(scenario, shard, None)?);
    let packed = (shard.number == 1).then(|| scenario.pack()).transpose()?;
    // Without chance every replication is the same, so the first stands for all.
    let numbers = shard.replications(if model.is_random() { model.run.replications } else { 1 });
    let summary = counted(numbers.len() as u64, "replication");
    let options = RunOptions { pictures: true, ..RunOptions::default() };
    let mut recording = Recording::new(scenario, &options)?;
    let batch = match numbers.is_empty() {
        true => None,
        false => match recording.run_batch(Experiment::new(model).progress(progress), numbers)? {
            None => return Ok(Part::interrupted(label, None)),
            batch => batch,
        },
    };
    let work = Work::Replications { scenario: packed, batch, pictures: Box::new(recording.pictures) };
    Ok(Part::new(label, work, summary, Vec::new()))
}

/// Does one shard's points of a sweep. Every shard is given all the `plans`.
pub fn sweep_shard(
    scenario: &Scenario,
    plans: &[Plan],
    options: &SweepOptions,
    shard: Shard,
    progress: &dyn Progress,
) -> Result<Part> {
    if options.csv.is_some() {
        return Err(
            Error::input("a shard has only a part of the table").help(format_args!("give {CSV} to `mrsim merge`"))
        );
    }
    let mut label = Label::new(scenario, shard, Some(Grid::new(plans, options)))?;
    sweep::refuse_if_all_bad(scenario, plans)?;
    let own: Vec<_> = shard.points(plans.len()).map(|index| plans[index].clone()).collect();
    let done = sweep::sweep_as_given(scenario, &own, options, progress)?;
    if done.partial {
        return Ok(Part::interrupted(label, options.checkpoint.as_deref()));
    }
    label.add_files(&done.files)?;
    let summary = counted(own.len() as u64, "point");
    Ok(Part::new(label, Work::Points(done.points), summary, done.warnings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_out_all_the_work_evenly() {
        for (total, count) in [(16, 1), (16, 5), (3, 8), (1, 4), (1_000_000, 9999)] {
            let shards = || (1..=count).map(|number| Shard { number, count });
            assert!(shards().flat_map(|shard| shard.replications(total)).eq(0..total));
            assert!(shards().all(|shard| shard.replications(total).len() as u32 <= total.div_ceil(count)));
            let mut points: Vec<_> = shards().flat_map(|shard| shard.points(total as usize)).collect();
            points.sort_unstable();
            assert!(points.into_iter().eq(0..total as usize));
        }
    }
}
