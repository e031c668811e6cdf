//! Everything that is taken from replications while they run.

use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::experiment::{Experiment, Probe, Results};
use sim_mapreduce::model::Model;

use super::RunOptions;
use super::jobs_csv::{self, JobRows};
use super::series::{self, Sampler};
use crate::output::file::{OutputFile, Spool, check_distinct};
use crate::{Error, Result, Scenario};

/// The files of one run.
pub(super) struct Recording<'a> {
    model: &'a Model,
    series_step: f64,
    jobs: Option<OutputFile>,
    series: Option<OutputFile>,
}

/// The recorders of one replication.
struct Recorders<'a> {
    jobs: Option<JobRows<'a>>,
    series: Option<(Sampler<'a>, Spool)>,
}

impl<'a> Recording<'a> {
    pub(super) fn new(scenario: &'a Scenario, options: &RunOptions) -> Result<Self> {
        check_distinct(scenario.files(), [&options.jobs_csv, &options.series_csv].into_iter().flatten())?;
        let start = |path: &Option<std::path::PathBuf>, header: &str| {
            let mut file = path.as_deref().map(OutputFile::create).transpose()?;
            file.iter_mut().try_for_each(|file| file.write(header.as_bytes())).map(|()| file)
        };
        Ok(Self {
            model: scenario.model(),
            series_step: series::step(scenario.model(), options.series_step)?,
            jobs: start(&options.jobs_csv, jobs_csv::HEADER)?,
            series: start(&options.series_csv, series::HEADER)?,
        })
    }

    pub(super) fn run(&mut self, experiment: Experiment<'_>) -> Result<Results> {
        if self.jobs.is_none() && self.series.is_none() {
            return Ok(experiment.run()?);
        }
        let (model, step, classes) = (self.model, self.series_step, self.model.workload.class_names());
        let [jobs, series] = [&self.jobs, &self.series].map(|file| file.as_ref().map(OutputFile::spooler));
        let attach = |replication: u32, simulation: &mut Simulation| {
            simulation.record(if jobs.is_some() { Detail::Jobs } else { Detail::Off });
            Ok(Recorders {
                jobs: jobs.as_ref().map(|spooler| JobRows::new(replication, &classes, spooler.spool())),
                series: series.as_ref().map(|spooler| (Sampler::new(model, replication, step), spooler.spool())),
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
        Ok(())
    }

    /// Puts the files in place. A partial file would pass for a whole one, so it gets a warning instead.
    pub(super) fn finish(self, partial: bool) -> Result<Option<String>> {
        let files: Vec<_> = [self.jobs, self.series].into_iter().flatten().collect();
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
        if let Some(jobs) = &mut self.jobs {
            simulation.take_events().try_for_each(|event| jobs.note(&event))?;
        }
        if let Some((sampler, spool)) = &mut self.series
            && let Some(row) = sampler.sample(simulation)?
        {
            spool.push(row)?;
        }
        Ok(())
    }
}
