use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series};
use super::run::{over_time, percentiles, quote};
use super::{Page, Report};
use crate::study::{Compared, Difference};

impl Report for Compared {
    fn page(&self) -> Page {
        let runs: Vec<_> = self.runs.iter().collect();
        let answer = self.differences.iter().map(|difference| {
            let change = quote(difference.metrics[&Metric::ResponseTime], "s");
            format!("Against {}, {} changes the mean response time by {change}.", difference.baseline, difference.name)
        });
        let figures = vec![self.changes(), percentiles(&runs, &[]), over_time(&runs)];
        Page::new(
            "A comparison".to_owned(),
            self,
            answer.collect(),
            figures,
            runs.iter().map(|run| run.scenario.clone()).collect(),
        )
    }
}

impl Compared {
    fn changes(&self) -> Figure {
        let relative = |difference: &Difference, metric: &Metric| {
            let base = self.runs[0].metrics[metric].filter(|base| base.mean > 0.0)?;
            difference.metrics[metric]
                .filter(|change| change.mean != 0.0)
                .map(|change| change.map(|change| 100.0 * change / base.mean))
        };
        let metrics: Vec<_> = Metric::all()
            .filter(|metric| self.differences.iter().any(|difference| relative(difference, metric).is_some()))
            .collect();
        let shown = self.differences.len().min(STYLES - 1) as f64;
        let series = self.differences.iter().zip(1..STYLES).map(|(difference, style)| {
            let offset = 0.6 * ((style as f64 - 0.5) / shown - 0.5);
            let points = metrics
                .iter()
                .zip(0..)
                .filter_map(|(metric, row)| Some((f64::from(row) + offset, relative(difference, metric)?)));
            Series::new(&difference.name, style, Mark::Across, points)
        });
        let y = Axis::categories("", metrics.iter().map(Metric::to_string), true);
        let caption = "Paired differences, as a share of the baseline's value. A bar that crosses the dotted line shows no change for certain.";
        Figure::new(
            "differences",
            caption,
            Axis::new("change from the baseline (%)"),
            vec![Panel { moments: vec![0.0], ..Panel::new(y, series.collect()) }],
        )
    }
}
