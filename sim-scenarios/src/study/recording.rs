//! Everything that is taken from replications while they run.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::control::Mark;
use sim_mapreduce::experiment::{Batch, Experiment, Probe, Results};
use sim_mapreduce::model::Model;

use super::RunOptions;
use super::gantt::{GanttRecorder, Stretch};
use super::jobs_csv::{self, JobRows};
use super::series::{self, Sampler, SeriesRow};
use super::states::{self, StateClock, StateShares};
use crate::output::file::{OutputFile, Spool, check_distinct};
use crate::{Error, Result, Scenario};

/// The replications whose series a report averages.
const PICTURED: u32 = 64;

/// What a report draws besides the estimates.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PlotData {
    pub(crate) series: Vec<Vec<SeriesRow>>,
    pub(crate) gantt: Option<Stretch>,
    /// The controller's events in the first replication.
    pub(crate) marks: Vec<Mark>,
}

impl PlotData {
    /// Adds those of later replications.
    pub(super) fn extend(&mut self, later: Self) {
        self.series.extend(later.series);
        self.gantt = self.gantt.take().or(later.gantt);
        self.marks.extend(later.marks);
    }

    /// Lets the one replication that it holds stand for `replications` like it.
    pub(super) fn repeat(&mut self, replications: u32) {
        self.series = self.series.iter().cycle().take(replications.min(PICTURED) as usize).cloned().collect();
    }
}

/// The files and pictures of one run.
pub(super) struct Recording<'a> {
    model: &'a Model,
    options: &'a RunOptions,
    jobs: Option<OutputFile>,
    series: Option<OutputFile>,
    states: Option<(OutputFile, StateShares)>,
    pub(super) pictures: PlotData,
}

/// The recorders of one replication.
struct Recorders<'a> {
    jobs: Option<JobRows<'a>>,
    series: Option<(Sampler<'a>, Spool)>,
    states: Option<StateClock>,
    sketch: Option<(Sampler<'a>, Vec<SeriesRow>)>,
    gantt: Option<GanttRecorder>,
    marks: Vec<Mark>,
    time: f64,
}

impl<'a> Recording<'a> {
    pub(super) fn new(scenario: &'a Scenario, options: &'a RunOptions) -> Result<Self> {
        check_distinct(scenario.files(), &options.outputs())?;
        let start = |path: &Option<PathBuf>, header: &str| {
            let mut file = path.as_deref().map(OutputFile::create).transpose()?;
            file.iter_mut().for_each(|file| file.write(header.as_bytes()));
            Ok::<_, Error>(file)
        };
        Ok(Self {
            model: scenario.model(),
            options,
            jobs: start(&options.jobs_csv, jobs_csv::HEADER)?,
            series: start(&options.series_csv, series::HEADER)?,
            states: start(&options.states_csv, states::HEADER)?.map(|file| (file, StateShares::default())),
            pictures: PlotData::default(),
        })
    }

    pub(super) fn run(&mut self, experiment: Experiment<'_>) -> Result<Results> {
        if self.options.outputs().is_empty() && !self.options.pictures {
            return Ok(experiment.run()?);
        }
        let (classes, chosen) = (self.model.workload.class_names(), experiment.search()?);
        experiment
            .chosen(chosen.as_ref())
            .run_probed(self.attacher(&classes, chosen.as_ref())?, |recorders| self.gather(recorders))
    }

    /// Runs some of the replications. None if it was interrupted.
    pub(super) fn run_batch(&mut self, experiment: Experiment<'_>, numbers: Range<u32>) -> Result<Option<Batch>> {
        let (classes, chosen) = (self.model.workload.class_names(), experiment.search()?);
        experiment
            .chosen(chosen.as_ref())
            .run_batch(numbers, self.attacher(&classes, chosen.as_ref())?, |recorders| self.gather(recorders))
    }

    /// What gives a replication its recorders. The steps of its series suit the length that was `chosen`, if one was.
    fn attacher<'b>(
        &self,
        classes: &'b [&'b str],
        chosen: Option<&Results>,
    ) -> Result<impl Fn(u32, &mut Simulation) -> Result<Recorders<'b>> + use<'b>>
    where
        'a: 'b,
    {
        let (model, options): (&'b Model, &'b RunOptions) = (self.model, self.options);
        let watched = chosen.map_or_else(|| model.clone(), Results::watched_model);
        let (step, sketch_step) = (series::step(&watched, options.series_step)?, series::step(&watched, None)?);
        let [jobs, series] = [&self.jobs, &self.series].map(|file| file.as_ref().map(OutputFile::spooler));
        Ok(move |replication: u32, simulation: &mut Simulation| {
            let is_among_first = |count: u32| options.pictures && replication < count;
            let recorders = Recorders {
                jobs: jobs.as_ref().map(|spooler| JobRows::new(replication, classes, spooler.spool())),
                series: series.as_ref().map(|spooler| (Sampler::new(model, replication, step), spooler.spool())),
                states: options.states_csv.is_some().then(|| StateClock::new(simulation)),
                sketch: is_among_first(PICTURED).then(|| (Sampler::new(model, replication, sketch_step), Vec::new())),
                gantt: is_among_first(1).then(|| GanttRecorder::new(model, simulation)),
                marks: Vec::new(),
                time: 0.0,
            };
            if is_among_first(1) {
                simulation.keep_marks();
            }
            simulation.record(recorders.detail());
            Ok(recorders)
        })
    }

    fn gather(&mut self, recorders: Recorders<'_>) -> Result<()> {
        if let Some((file, rows)) = self.jobs.as_mut().zip(recorders.jobs) {
            file.append(rows.finish()?);
        }
        if let Some((file, (_, spool))) = self.series.as_mut().zip(recorders.series) {
            file.append(spool);
        }
        if let Some(((_, shares), clock)) = self.states.as_mut().zip(recorders.states) {
            shares.add(clock)?;
        }
        if let Some(gantt) = recorders.gantt {
            self.pictures.gantt = gantt.finish(recorders.time);
        }
        self.pictures.marks.extend(recorders.marks);
        self.pictures.series.extend(recorders.sketch.map(|(_, rows)| rows));
        Ok(())
    }

    /// Puts the files in place. A partial file would pass for a whole one, so it gets a warning instead.
    pub(super) fn finish(mut self, partial: bool) -> Result<Option<String>> {
        if partial {
            let is_missed = !self.options.outputs().is_empty();
            return Ok(is_missed.then(|| "no CSV file was written, because the run is partial".to_owned()));
        }
        if let Some((file, shares)) = &mut self.states {
            let mut spool = file.spooler().spool();
            shares.write(self.model, &mut spool)?;
            file.append(spool);
        }
        let files = [self.jobs, self.series, self.states.map(|states| states.0)];
        // One that fails must not cost the others.
        let results: Vec<_> = files.into_iter().flatten().map(OutputFile::commit).collect();
        results.into_iter().collect::<Result<()>>().map(|()| None)
    }
}

impl Recorders<'_> {
    fn detail(&self) -> Detail {
        match &self.gantt {
            Some(gantt) if !gantt.is_done() => Detail::Tasks,
            _ if self.jobs.is_some() || self.states.is_some() => Detail::Jobs,
            _ => Detail::Off,
        }
    }
}

impl Probe<Error> for Recorders<'_> {
    fn next_look(&self) -> f64 {
        let samplers = self.series.iter().map(|series| &series.0).chain(self.sketch.iter().map(|sketch| &sketch.0));
        samplers.map(Sampler::next_time).fold(f64::INFINITY, f64::min)
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<()> {
        for event in simulation.take_events() {
            self.jobs.as_mut().map_or(Ok(()), |jobs| jobs.note(&event))?;
            self.states.as_mut().map_or(Ok(()), |states| states.note(&event))?;
            self.gantt.iter_mut().for_each(|gantt| gantt.note(&event));
        }
        simulation.record(self.detail());
        self.time = simulation.time();
        if let Some(journal) = simulation.journal().filter(|_| simulation.is_over()) {
            self.marks = journal.marks().to_vec();
        }
        if let Some(states) = self.states.as_mut().filter(|_| simulation.is_over()) {
            states.advance(self.time)?;
        }
        if let Some((sampler, spool)) = &mut self.series {
            sampler.sample(simulation)?.map_or(Ok(()), |row| spool.push(row))?;
        }
        if let Some((sampler, rows)) = &mut self.sketch {
            rows.extend(sampler.sample(simulation)?);
            // The step is a guess, and the run may last far longer than was thought.
            if rows.len() == series::MOST_PICTURED_ROWS {
                sampler.stop();
            }
        }
        Ok(())
    }
}
