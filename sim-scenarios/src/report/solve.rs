use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::theory::FailedNodes;

use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use super::{Page, Report};
use crate::document::Provenance;
use crate::study::{OverTime, Solved};
use crate::text::solve::ELASTICITY;
use crate::text::words;

impl Report for Solved {
    fn page(&self) -> Page {
        let models = &self.solutions.models;
        let metric = self.chief_metric();
        let values: Vec<_> =
            models.iter().filter_map(|model| Some((model.model, model.exact, *model.metrics.get(&metric)?))).collect();
        let mut figures = vec![by_model(metric, None, values), self.by_failed_nodes(), self.by_rate()];
        figures.extend(self.over_time.iter().flat_map(OverTime::figures));
        Page::new(format!("{}: the long run, in theory", self.name), self, figures, vec![self.scenario.clone()])
    }
}

/// One metric as the simulation and each (model, whether it is exact, value) have it.
pub(super) fn by_model(metric: Metric, simulated: Option<Estimate>, predicted: Vec<(&str, bool, f64)>) -> Figure {
    let simulated = simulated.map(|estimate| ("simulation", 0, estimate));
    let rows: Vec<_> = simulated
        .into_iter()
        .chain(predicted.into_iter().map(|(model, exact, value)| (model, if exact { 2 } else { 1 }, plain(value))))
        .collect();
    let series =
        [(0, Provenance::Simulated), (2, Provenance::Exact), (1, Provenance::Approximate)].map(|(style, source)| {
            let points =
                (0..).map(f64::from).zip(&rows).filter(|row| row.1.1 == style).map(|(place, row)| (place, row.2));
            Series::new(source.name(), style, Mark::Across, points).of(source)
        });
    let y = Axis::categories("", rows.iter().map(|row| row.0.to_owned()), true);
    let panel = Panel { vlines: simulated.iter().map(|row| row.2.mean).collect(), ..Panel::new(y, series.into()) };
    let x = Axis::of(metric).log_if_wide(rows.iter().map(|row| row.2.mean));
    Figure::new("models", format!("What each model gives for {}.", words::the(metric)), x, vec![panel])
}

impl Solved {
    fn by_rate(&self) -> Figure {
        let shown =
            [Metric::ResponseTime, Metric::Throughput, Metric::ServiceAvailability, Metric::ClusterAvailability];
        let panels = self.sensitive_metrics().filter(|metric| shown.contains(metric)).map(|metric| {
            let (rates, values): (Vec<_>, Vec<_>) = self.elasticities_of(metric).into_iter().unzip();
            let series = Series::new("", 2, Mark::Across, (0..).map(f64::from).zip(values.into_iter().map(plain)));
            let name =
                format!("{}{}", if metric.is_availability() { "1 − " } else { "" }, metric.name().replace('_', " "));
            Panel { vlines: vec![0.0], ..Panel::new(Axis::categories(&name, rates, true), vec![series]) }
        });

        Figure::new("sensitivities", ELASTICITY, Axis::new("elasticity to the rate"), panels.collect())
            .of(self.chain_source())
    }

    fn by_failed_nodes(&self) -> Figure {
        let panel = |name: &str, value: fn(&FailedNodes) -> Option<f64>| {
            let models = self.solutions.models.iter().filter(|model| model.by_failed_nodes.len() > 1);
            let series = models.enumerate().flat_map(|(style, model)| {
                let points =
                    model.by_failed_nodes.iter().map(|row| (row.failed.into(), plain(value(row).unwrap_or(f64::NAN))));
                [Mark::Line, Mark::Points].map(|mark| {
                    Series::new(model.model, style, mark, points.clone()).of(Provenance::of_model(model.exact))
                })
            });
            Panel::fitted(Axis::new(name), series.collect())
        };
        let panels = vec![
            panel("share of time", |row| Some(row.probability)),
            panel("throughput (jobs/s)", |row| Some(row.throughput)),
            panel("jobs in system", |row| Some(row.jobs_in_system)),
            panel("turnaround (s)", |row| row.turnaround),
        ];
        Figure::new(
            "by-failed-nodes",
            "The cluster while each number of nodes is down.",
            Axis::new("failed nodes"),
            panels,
        )
    }
}
