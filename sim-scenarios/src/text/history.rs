//! A replay and an import.

use std::fmt::{self, Display};

use super::spark;
use crate::document::{Cell, Document, Documented, Provenance, Table, display_as_document};
use crate::history::Overheads;
use crate::output::format::{count, counted, number, percent};
use crate::study::replay::Cluster;
use crate::study::{Import, Replay, ReplayedJob};

/// The table shows this many jobs, those furthest off.
const SHOWN: usize = 10;

impl Replay {
    /// What it found, in a few sentences.
    fn conclusions(&self) -> Vec<String> {
        let noun = if self.clusters.is_empty() { "application" } else { "job" };
        let total = counted(self.jobs.len() as u64, noun);
        if !self.is_what_if {
            return vec![format!("Over {total}, the error of {noun} time is {}.", self.error)];
        }
        let mean = |of: fn(&ReplayedJob) -> f64| self.jobs.iter().map(of).sum::<f64>() / self.jobs.len() as f64;
        let (place, those) = match (self.clusters.first(), self.jobs.len()) {
            (Some(cluster), 1) => (counted(cluster.shape.nodes.into(), "node"), "this job"),
            (Some(cluster), _) => (counted(cluster.shape.nodes.into(), "node"), "these jobs"),
            (None, _) => ("the cluster that was set, each alone,".to_owned(), "these applications"),
        };
        vec![
            format!(
                "On {place} {those} would take {:.1} s on average, where {:.1} s was measured.",
                mean(|job| job.simulated),
                mean(|job| job.measured)
            ),
            format!(
                "On the recorded cluster the simulation gives {:.1} s, so only the difference from that is due to the \
                 change. There, over {total}, it is off by {}.",
                mean(|job| job.baseline),
                self.error
            ),
        ]
    }

    fn hadoop_tables(&self) -> [Table; 2] {
        let clusters = self.clusters.iter().map(|Cluster { id, jobs, training_jobs, shape, overheads, .. }| {
            let Overheads { job, spread, launch, reduce_launch, slow_start, gate, .. } = *overheads;
            let constants = [job, spread, launch, reduce_launch.unwrap_or(launch), slow_start].map(number);
            let cells = [id.clone(), shape.to_string(), jobs.to_string(), training_jobs.to_string()];
            cells.into_iter().chain(constants).chain([gate.map_or("none".to_owned(), number)])
        });
        let header = [
            "cluster",
            "nodes × slots",
            "jobs",
            "trained on",
            "job (s)",
            "spread (s)",
            "launch (s)",
            "of reduces (s)",
            "slow start",
            "gate (s)",
        ];
        let mut jobs: Vec<_> = self.jobs.iter().collect();
        let gap = if self.is_what_if { ReplayedJob::change } else { ReplayedJob::error };
        if jobs.len() > SHOWN {
            jobs.sort_by(|a, b| gap(b).abs().total_cmp(&gap(a).abs()));
        }
        let (many, columns): (_, &[_]) = match self.is_what_if {
            true => ("jobs that change most", &["measured", "simulated", "predicted", "change"]),
            false => ("jobs furthest off", &["measured", "simulated", "error"]),
        };
        let title = if jobs.len() > SHOWN { many } else { "job" };
        let rows = jobs.into_iter().take(SHOWN).map(|job| {
            let time = |seconds: f64, source| Cell::number(format!("{seconds:.1}"), "s", source);
            let own = [
                job.id.clone().into(),
                time(job.measured, Provenance::Measured),
                time(job.baseline, Provenance::Simulated),
            ];
            let predicted = self.is_what_if.then(|| time(job.simulated, Provenance::Simulated));
            own.into_iter().chain(predicted).chain([percent(gap(job)).into()])
        });
        let jobs = Table::new(&[&[title], columns].concat(), "l", rows);
        [Table::new(&header, "ll", clusters), jobs]
    }
}

display_as_document!(Replay);

impl Documented for Replay {
    fn document(&self) -> Document {
        if let ([only], []) = (&self.applications[..], &self.clusters[..]) {
            return spark::document(only, self.is_what_if);
        }
        let mut document = Document::answering(self.conclusions());
        let hadoop = (!self.clusters.is_empty()).then(|| self.hadoop_tables());
        hadoop.into_iter().flatten().chain([spark::table(&self.applications)]).for_each(|table| document.show(table));
        document
    }
}

impl Display for Import {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.shows_scenario { out.write_str(self.scenario.trim_end()) } else { self.document().fmt(out) }
    }
}

impl Documented for Import {
    fn document(&self) -> Document {
        let rows = self.fits.iter().map(|fit| {
            let [distance, exponential] = [fit.distance, fit.exponential_distance].map(|gap| format!("{gap:.3}"));
            let verdict = fit.verdict().to_owned();
            [fit.quantity.clone(), count(fit.samples as u64), fit.in_short(), distance, verdict, exponential]
        });
        let mut document = Document::answering(self.summary.clone());
        document.say(format_args!("Read {}.", counted(self.files.len() as u64, "file")));
        document.show(Table::new(&["quantity", "samples", "fitted", "distance", "fit", "of Exp"], "lrlrlr", rows));
        document
    }
}
