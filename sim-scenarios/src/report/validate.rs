use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use super::{Page, Report, run};
use crate::document::Provenance;
use crate::output::format::percent;
use crate::study::{OverTime, Validation, Verdict};

/// Errors are drawn up to this many tolerances; larger ones sit at the edge, with their size in words.
const REACH: f64 = 5.0;

impl Report for Validation {
    fn page(&self) -> Page {
        let over_time = self.over_time.iter().flat_map(OverTime::figures);
        let figures = [self.response_times(), self.errors()]
            .into_iter()
            .chain(over_time)
            .chain(run::figures(&self.run, &self.models))
            .collect();
        Page::new(
            format!("{}: theory against simulation", self.run.name),
            self,
            figures,
            vec![self.run.scenario.clone()],
        )
    }
}

impl Validation {
    fn response_times(&self) -> Figure {
        let simulated = self.run.value(Metric::ResponseTime).drawn();
        let predicted = self
            .models
            .iter()
            .filter_map(|model| Some((model.model.as_str(), model.exact, *model.metrics.get(&Metric::ResponseTime)?)));
        super::solve::by_model(Metric::ResponseTime, simulated, predicted.collect())
    }

    fn errors(&self) -> Figure {
        let checks: Vec<_> = self
            .models
            .iter()
            .flat_map(|model| model.checks.iter().filter_map(move |check| Some((model, check, self.error(check)?))))
            .collect();
        let edge = REACH * self.tolerance;
        let names = checks.iter().map(|(model, check, error)| {
            let beyond = if error.abs() > edge { format!(" ({})", percent(*error)) } else { String::new() };
            format!(
                "{}: {}{}{beyond}",
                model.model,
                if check.metric.is_availability() { "1 − " } else { "" },
                check.metric
            )
        });
        let series =
            [(Verdict::Agrees, 0), (Verdict::Differs, 1), (Verdict::Inconclusive, 7)].map(|(verdict, style)| {
                let points = (0..).map(f64::from).zip(&checks).filter(|(_, check)| check.1.verdict == verdict).map(
                    |(row, &(_, check, mean))| {
                        let error = check.error_low.map_or(plain(mean), |low| Estimate {
                            mean,
                            low: Some(low),
                            high: check.error_high.or(Some(edge)),
                        });
                        (row, error.map(|error| 100.0 * error.clamp(-edge, edge)))
                    },
                );
                Series::new(verdict.to_string(), style, Mark::Across, points).of(Provenance::Simulated)
            });
        let panel = Panel {
            vlines: vec![-100.0 * self.tolerance, 100.0 * self.tolerance],
            ..Panel::new(Axis::categories("", names, true), series.into())
        };
        let x = Axis { range: Some((-106.0 * edge, 106.0 * edge)), ..Axis::new("error of the prediction (%)") };
        Figure::new(
            "errors",
            "Each prediction's error. It agrees if its whole bar lies between the dotted lines. Larger errors sit at the edge.",
            x,
            vec![panel],
        )
    }
}
