use super::figure::{Axis, BLACK, Figure, Mark, Panel, Series, plain};
use super::over_time::timeline;
use super::{Page, Report};
use crate::document::Provenance;
use crate::study::Identified;
use crate::study::identify::Record;

impl Report for Identified {
    fn page(&self) -> Page {
        let records = self.records.iter().zip(1..).map(|(record, number)| {
            let caption = match record.training_share {
                0.0 => "steps and random numbers that the model was not fitted to.",
                1.0 => "the mean of the replications, and the model fitted to it.",
                _ => "the model was fitted to the samples left of the dotted line.",
            };
            self.record_figure(&format!("record-{number}"), &format!("{}: {caption}", record.name), record)
        });
        Page::new(
            format!("{}: a linear model", self.name),
            self,
            records.chain(self.saturation()).collect(),
            self.scenario.iter().cloned().collect(),
        )
    }
}

impl Identified {
    /// A record's inputs, and its outputs beside the model's.
    pub(crate) fn record_figure(&self, name: &str, caption: &str, record: &Record) -> Figure {
        let series = |label: &str, style, mark, signal: &[Option<f64>]| {
            let points = (0..).zip(signal).map(|(sample, value)| (f64::from(sample), plain(value.unwrap_or(f64::NAN))));
            Series::new(label, style, mark, points.map(|(sample, value)| (sample * self.model.period, value)))
        };
        let input = |label: &str, signal: &[Option<f64>]| {
            let varies = signal.iter().any(|value| Some(value) != signal.first());
            varies.then(|| Panel::new(Axis::new(label), vec![series("", BLACK, Mark::Line, signal)]))
        };
        let split = record.training_share.fract() * record.response.len() as f64 * self.model.period;
        let output = |label: &str, measured, predicted| {
            let source = if self.scenario.is_some() { Provenance::Simulated } else { Provenance::Measured };
            let lines = vec![
                series("cluster", 0, Mark::Line, measured).of(source),
                series("model", 1, Mark::Line, predicted).of(Provenance::Approximate),
            ];
            Panel { vlines: Vec::from_iter((split > 0.0).then_some(split)), ..Panel::new(Axis::new(label), lines) }
        };
        let panels = [
            input("nodes", &record.nodes),
            input("clients", &record.clients),
            input("proxy's limit", &record.max_jobs),
            Some(output("response (s)", &record.response, &record.predicted[0])),
            record.steps_the_excess().then(|| output("availability (%)", &record.availability, &record.predicted[1])),
        ];
        timeline(name, caption, panels.into_iter().flatten().collect())
    }

    fn saturation(&self) -> Option<Figure> {
        let survey = self.survey.as_ref()?;
        let points = survey.throughputs.iter().map(|&(nodes, rate)| (nodes.into(), plain(rate)));
        let series = [Mark::Dotted, Mark::Points].map(|mark| Series::new("", 0, mark, points.clone()));
        let vlines = survey.saturation_nodes.into_iter().map(f64::from).collect();
        let panel = Panel { vlines, ..Panel::new(Axis::new("throughput (jobs/s)"), series.into()) };
        Some(
            Figure::new(
                "saturation",
                "The upright line is where throughput starts to saturate.",
                Axis::new("nodes"),
                vec![panel],
            )
            .of(Provenance::Simulated),
        )
    }
}
