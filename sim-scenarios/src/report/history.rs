//! The reports of a replay and of an import.

use sim_core::Distribution;

use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use super::{Page, Report, spark};
use crate::document::Provenance;
use crate::history::fit::Fit;
use crate::study::{Import, Replay, ReplayedJob};

/// A picture holds about this many jobs at most, evenly spread.
const MAX_POINTS: usize = 2000;
/// A page shows this many fits at most, those with the most samples.
const MAX_FITS: usize = 12;
/// A page shows the sizes of this many applications at most, the earliest.
const MAX_APPLICATIONS: usize = 12;
/// So few jobs make no cloud and no distribution.
const FEW_JOBS: usize = 4;

/// A row for each job, on an axis that starts at 0 so that a small error looks small.
fn side_by_side(jobs: &[ReplayedJob]) -> Figure {
    let series = |style, source: Provenance, shift: f64, time: fn(&ReplayedJob) -> f64| {
        let points = (0..).zip(jobs).map(|(row, job)| (f64::from(row) + shift, plain(time(job))));
        Series::new(source.name(), style, Mark::Across, points).of(source)
    };
    let series = vec![
        series(1, Provenance::Measured, -0.15, |job| job.measured),
        series(0, Provenance::Simulated, 0.15, |job| job.simulated),
    ];
    let longest = jobs.iter().flat_map(|job| [job.measured, job.simulated]).fold(f64::MIN_POSITIVE, f64::max);
    let x = Axis { range: Some((0.0, 1.05 * longest)), ..Axis::new("time (s)") };
    let rows = Axis::categories("", jobs.iter().map(|job| job.id.clone()), true);
    Figure::new("job-times", "Each job's time from submission to finish.", x, vec![Panel::new(rows, series)])
}

fn job_figures(jobs: &[ReplayedJob]) -> Vec<Figure> {
    if (1..=FEW_JOBS).contains(&jobs.len()) {
        return vec![side_by_side(jobs)];
    }
    let shown = jobs.iter().step_by(jobs.len().div_ceil(MAX_POINTS).max(1));
    let times = shown.clone().flat_map(|job| [job.measured, job.simulated]).filter(|&time| time > 0.0);
    let ends = [times.clone().fold(f64::INFINITY, f64::min), times.fold(0.0, f64::max)];
    let axis = |label| Axis { log: ends[1] > 10.0 * ends[0], ..Axis::new(label) };
    let diagonal = ends.into_iter().filter(|_| !jobs.is_empty()).map(|time| (time, plain(time)));
    let series = vec![
        Series::new("equal times", 7, Mark::Dotted, diagonal),
        Series::new("job", 0, Mark::Points, shown.map(|job| (job.measured, plain(job.simulated))))
            .of(Provenance::Simulated),
    ];
    let mut errors: Vec<_> = jobs.iter().map(|job| 100.0 * job.error()).collect();
    errors.sort_by(f64::total_cmp);
    let share = |rank: usize| plain(rank as f64 / errors.len() as f64);
    let ranked = errors.iter().enumerate().step_by(errors.len().div_ceil(MAX_POINTS).max(1));
    let curve = ranked.flat_map(|(rank, &error)| [(error, share(rank)), (error, share(rank + 1))]);
    let spread =
        Panel::new(Axis::new("share of jobs"), vec![Series::new("", 0, Mark::Line, curve).of(Provenance::Simulated)]);
    vec![
        Figure::new(
            "job-times",
            "Each job's time from submission to finish. A job below the line was faster in the simulation.",
            axis("measured time (s)"),
            vec![Panel::new(axis("simulated time (s)"), series)],
        ),
        Figure::new(
            "errors",
            "The share of jobs whose error is at most each value.",
            Axis::new("error of the simulated time (%)"),
            vec![Panel { vlines: vec![0.0], ..spread }],
        ),
    ]
}

/// On another cluster the differences are no errors, so only the times are drawn.
fn changes(jobs: &[ReplayedJob]) -> Vec<Figure> {
    let caption = "Each job's time as measured, and as simulated on the cluster that was set.";
    let mut figures = job_figures(jobs);
    figures.truncate(1);
    figures[0].caption = caption.to_owned();
    figures
}

fn fit_figure((index, fit): (usize, &Fit)) -> Figure {
    let steps = || fit.steps.iter().filter(|step| step.value > 0.0);
    let x = Axis::new(fit.label()).log_if_wide(steps().map(|step| step.value));
    let curve =
        |of: &Distribution| steps().map(|step| (step.value, plain(of.survival(step.value)))).collect::<Vec<_>>();
    let exponential = Distribution::exponential(fit.mean).map(|exponential| curve(&exponential));
    let series = vec![
        Series::new("recorded", 6, Mark::Line, steps().map(|step| (step.value, plain(step.reaching))))
            .of(Provenance::Measured),
        Series::new("fitted", 0, Mark::Line, curve(&fit.fitted)).of(Provenance::Approximate),
        Series::new("exponential", 1, Mark::Line, exponential.unwrap_or_default()).of(Provenance::Approximate),
    ];
    let caption = format!("{}: {}, at a distance of {:.3}.", fit.quantity, fit.in_short(), fit.distance);
    Figure::new(format!("fit-{}", index + 1), caption, x, vec![Panel::new(Axis::new("share at least this"), series)])
}

impl Report for Replay {
    fn page(&self) -> Page {
        let scenarios = self.clusters.iter().map(|cluster| cluster.scenario.clone()).collect();
        let (title, figures) = match &self.applications[..] {
            [only] if self.clusters.is_empty() => {
                (format!("{}: time and cost against executors", only.id), spark::figures(only, self.is_what_if).into())
            }
            all if self.is_what_if && self.clusters.is_empty() => {
                let figures = all.iter().take(MAX_APPLICATIONS).enumerate().map(spark::numbered_sizes);
                ("Time and cost against executors".to_owned(), figures.collect())
            }
            _ if self.is_what_if => ("Predicted against measured job times".to_owned(), changes(&self.jobs)),
            _ => ("Simulated against measured job times".to_owned(), job_figures(&self.jobs)),
        };
        Page::new(title, self, figures, scenarios)
    }
}

impl Report for Import {
    fn page(&self) -> Page {
        let mut fits: Vec<_> = self.fits.iter().enumerate().filter(|(_, fit)| fit.steps.len() > 2).collect();
        fits.sort_by_key(|(_, fit)| std::cmp::Reverse(fit.samples));
        fits.truncate(MAX_FITS);
        fits.sort_by_key(|&(index, _)| index);
        let of_jobs = self
            .application
            .as_ref()
            .map_or_else(|| job_figures(&self.jobs), |only| spark::figures(only, false).into());
        let figures = of_jobs.into_iter().chain(fits.into_iter().map(fit_figure)).collect();
        let title = format!("{}: how the scenario matches the records", self.name);
        Page::new(title, self, figures, vec![self.scenario.clone()])
    }
}
