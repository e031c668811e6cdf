use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, is_bound};
use super::over_time::over_time;
use super::run::percentiles;
use super::{Page, Report};
use crate::document::{Provenance, Value};
use crate::study::{Comparison, Difference, Run};
use crate::text::words::{self, promise};

impl Report for Comparison {
    fn page(&self) -> Page {
        let runs: Vec<_> = self.runs.iter().collect();
        let first = if self.ranking.is_empty() { self.changes() } else { trade_off(&runs) }.of(Provenance::Simulated);
        let rest = format!("It shows the first {STYLES} of the {} scenarios; the tables have all.", runs.len());
        let figures =
            [first, over_time(&runs), percentiles(&runs, &[])].map(|figure| figure.noting(runs.len() > STYLES, &rest));
        let scenarios = runs.iter().map(|run| run.scenario.clone()).collect();
        Page::new(self.title(), self, figures.into(), scenarios).warning_of(self.shared_warnings())
    }
}

/// Without repeats, in their first order.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

/// What each contender pays for keeping the SLO as well as it does.
fn trade_off(runs: &[&Run]) -> Figure {
    let has_price = runs.iter().all(|run| run.results.model().cluster.price.is_some());
    let cost = if has_price { Metric::Cost } else { Metric::NodeHours };
    let panel = |label: &str, value: fn(&Run) -> Value| {
        let series = runs.iter().take(STYLES).enumerate().flat_map(|(style, run)| {
            let point =
                run.metrics[&cost].map(|cost| (cost.mean, Value { source: Provenance::Simulated, ..value(run) }));
            Series::by_source(&run.name, style, Mark::Points, point.into_iter())
        });
        Panel::new(Axis::new(label), series.collect())
    };
    let budgets = distinct(runs.iter().filter_map(|run| Some(100.0 * run.results.model().slo?.budget)));
    let over = panel("over the SLO (%)", Run::share_over_the_slo);
    let panels = vec![
        Panel { hlines: budgets, hline_label: "budget".into(), ..over },
        panel("reconfigurations", |run| run.value(Metric::Reconfigurations)),
    ];
    Figure::new("ranking", "Lower and further left is better.", Axis::of(cost), panels)
}

impl Comparison {
    /// It names the scenarios and what they promise.
    fn title(&self) -> String {
        let names = distinct(&self.names);
        let subject = match names[..] {
            [name] => format!("{name}: {} variants compared", self.names.len()),
            [first, second] => format!("{first} against {second}"),
            _ => format!("{} against {} others", self.names[0], names.len() - 1),
        };
        match &distinct(self.runs.iter().map(|run| run.results.model().slo.map(promise)))[..] {
            [None] | [] => subject,
            [Some(promise)] => format!("{subject}, with an SLO of {promise}"),
            _ => format!("{subject}, with different SLOs"),
        }
    }

    /// The warnings, where one that several runs give is given once.
    fn shared_warnings(&self) -> Vec<String> {
        let is_of_a_run =
            |warning: &&String| self.runs.iter().flat_map(|run| &run.warnings).any(|own| warning.ends_with(own));
        let of_runs = distinct(self.runs.iter().flat_map(|run| &run.warnings)).into_iter().map(|warning| {
            let runs = self.runs.iter().filter(|run| run.warnings.contains(warning));
            let names: Vec<_> = runs.map(|run| run.name.as_str()).collect();
            let whose = if names.len() == self.runs.len() { "in every run".to_owned() } else { names.join(" and ") };
            format!("{whose}: {warning}")
        });
        self.warnings.iter().filter(|warning| !is_of_a_run(warning)).cloned().chain(of_runs).collect()
    }

    fn changes(&self) -> Figure {
        let relative = |difference: &Difference, metric: &Metric| {
            let base = self.runs[0].value(*metric).drawn().filter(|base| base.mean > 0.0 && !is_bound(base))?;
            let change =
                Value::of(*metric, *difference.metrics.get(metric)?).drawn().filter(|change| change.mean != 0.0)?;
            Some(change.map(|change| 100.0 * change / base.mean))
        };
        let metrics: Vec<_> = Metric::of(self.runs[0].results.model())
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
        let y = Axis::categories("", metrics.iter().map(|metric| words::name(*metric)), true);
        let caption = "Paired differences, as a share of the baseline's value. A bar that crosses the dotted line shows no change for certain.";
        Figure::new(
            "differences",
            caption,
            Axis::new("change from the baseline (%)"),
            vec![Panel { vlines: vec![0.0], ..Panel::new(y, series.collect()) }],
        )
    }
}
