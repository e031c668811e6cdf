//! Everything that is taken from replications while they run.

use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::experiment::{Experiment, Probe, Results};
use sim_mapreduce::model::Model;

use super::RunOptions;
use super::jobs_csv::{self, JobRows};
use super::series::{self, Sampler};
use super::states::{self, StateClock, StateShares};
use crate::output::file::{OutputFile, Spool, check_distinct};
use crate::{Error, Result, Scenario};

/// The files of one run.
pub(super) struct Recording<'a> {
    model: &'a Model,
    series_step: f64,
    jobs: Option<OutputFile>,
    series: Option<OutputFile>,
    states: Option<(OutputFile, StateShares)>,
}

/// The recorders of one replication.
struct Recorders<'a> {
    jobs: Option<JobRows<'a>>,
    series: Option<(Sampler<'a>, Spool)>,
    states: Option<StateClock>,
}

impl<'a> Recording<'a> {
    pub(super) fn new(scenario: &'a Scenario, options: &RunOptions) -> Result<Self> {
        check_distinct(
            scenario.files(),
            [&options.jobs_csv, &options.series_csv, &options.states_csv].into_iter().flatten(),
        )?;
        let start = |path: &Option<std::path::PathBuf>, header: &str| {
            let mut file = path.as_deref().map(OutputFile::create).transpose()?;
            file.iter_mut().try_for_each(|file| file.write(header.as_bytes())).map(|()| file)
        };
        Ok(Self {
            model: scenario.model(),
            series_step: series::step(scenario.model(), options.series_step)?,
            jobs: start(&options.jobs_csv, jobs_csv::HEADER)?,
            series: start(&options.series_csv, series::HEADER)?,
            states: start(&options.states_csv, states::HEADER)?.map(|file| (file, StateShares::default())),
        })
    }

    pub(super) fn run(&mut self, experiment: Experiment<'_>) -> Result<Results> {
        if self.jobs.is_none() && self.series.is_none() && self.states.is_none() {
            return Ok(experiment.run()?);
        }
        let (model, step, classes) = (self.model, self.series_step, self.model.workload.class_names());
        let [jobs, series] = [&self.jobs, &self.series].map(|file| file.as_ref().map(OutputFile::spooler));
        let states = self.states.is_some();
        let attach = |replication: u32, simulation: &mut Simulation| {
            simulation.record(if jobs.is_some() || states { Detail::Jobs } else { Detail::Off });
            Ok(Recorders {
                jobs: jobs.as_ref().map(|spooler| JobRows::new(replication, &classes, spooler.spool())),
                series: series.as_ref().map(|spooler| (Sampler::new(model, replication, step), spooler.spool())),
                states: states.then(|| StateClock::new(simulation)),
            })
        };
        experiment.run_probed(attach, |recorders| self.gather(recorders))
    }

    fn gather(&mut self, recorders: Recorders<'_>) -> Result<()> {
        if let Some((file, rows)) = self.jobs.as_mut().zip(recorders.jobs) {
            file.append(rows.finish()?)?;
        }
        if let Some((file, (_, spool))) = self.series.as_mut().zip(recorders.series) {
            file.append(spool)?;
        }
        if let Some(((_, shares), clock)) = self.states.as_mut().zip(recorders.states) {
            shares.add(clock)?;
        }
        Ok(())
    }

    /// Puts the files in place. A partial file would pass for a whole one, so it gets a warning instead.
    pub(super) fn finish(mut self, partial: bool) -> Result<Option<String>> {
        if let Some((file, shares)) = self.states.as_mut().filter(|_| !partial) {
            let mut spool = file.spooler().spool();
            shares.write(self.model, &mut spool)?;
            file.append(spool)?;
        }
        let files: Vec<_> =
            [self.jobs, self.series, self.states.map(|states| states.0)].into_iter().flatten().collect();
        if partial {
            return Ok((!files.is_empty()).then(|| "no CSV file was written, because the run is partial".to_owned()));
        }
        files.into_iter().try_for_each(OutputFile::commit).map(|()| None)
    }
}

impl Probe<Error> for Recorders<'_> {
    fn next_look(&self) -> f64 {
        self.series.as_ref().map_or(f64::INFINITY, |(sampler, _)| sampler.next_time())
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<()> {
        for event in simulation.take_events() {
            self.jobs.as_mut().map_or(Ok(()), |jobs| jobs.note(&event))?;
            self.states.as_mut().map_or(Ok(()), |states| states.note(&event))?;
        }
        if let Some(states) = self.states.as_mut().filter(|_| simulation.is_over()) {
            states.advance(simulation.time())?;
        }
        if let Some((sampler, spool)) = &mut self.series
            && let Some(row) = sampler.sample(simulation)?
        {
            spool.push(row)?;
        }
        Ok(())
    }
}
