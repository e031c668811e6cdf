//! The report of a back-test.

use sim_core::stats::Estimate;

use super::figure::{Axis, Mark, Panel, Series, plain};
use super::over_time::timeline_from;
use super::{Page, Report};
use crate::document::Provenance;
use crate::study::Backtest;
use crate::study::backtest::Overlay;

/// A line has at most this many points, each the mean of some rows.
const MAX_POINTS: usize = 400;

impl Backtest {
    fn line(&self, value: impl Fn(usize) -> Option<[f64; 3]>, has_band: bool) -> Vec<(f64, Estimate)> {
        let rows: Vec<_> = (0..self.times.len()).collect();
        let point = |rows: &[usize]| {
            let values: Vec<_> = rows.iter().filter_map(|&row| value(row)).collect();
            let [mean, low, high] =
                [0, 1, 2].map(|at| values.iter().map(|it| it[at]).sum::<f64>() / values.len() as f64);
            let is_banded = has_band && !values.is_empty();
            let estimate = if is_banded { Estimate { mean, low: Some(low), high: Some(high) } } else { plain(mean) };
            (self.times[rows[rows.len() - 1]], estimate)
        };
        rows.chunks(rows.len().div_ceil(MAX_POINTS)).map(point).collect()
    }

    fn panel(&self, Overlay { quantity, unit, measured, simulated }: &Overlay) -> Panel {
        let name = quantity.replace('_', " ");
        let axis = Axis::new(if unit.is_empty() { name } else { format!("{name} ({unit})") });
        let measured = self.line(|row| measured[row].map(|value| [value; 3]), false);
        let series = vec![
            Series::new("simulated", 0, Mark::Line, self.line(|row| simulated[row], true)).of(Provenance::Simulated),
            Series::new("measured", 1, Mark::Line, measured).of(Provenance::Measured),
        ];
        let vlines = self.fitted.iter().map(|period| self.times[period.rows - 1]).collect();
        Panel { vlines, vline_label: "end of the fit".to_owned(), ..Panel::new(axis, series) }
    }
}

impl Report for Backtest {
    fn page(&self) -> Page {
        let caption = "What was measured, over the mean of the simulations. The band runs from the least of them to the \
                       largest.";
        let panels = self.series.iter().map(|overlay| self.panel(overlay)).collect();
        let figure = timeline_from(self.origin.as_ref(), "backtest", caption, panels)
            .noting(self.fitted.is_some(), "The fit saw only the rows before the dotted line.")
            .noting(self.times.len() > MAX_POINTS, "Each point is the mean of several rows.");
        Page::new(format!("{}: simulated against measured", self.name), self, vec![figure], vec![self.scenario.clone()])
    }
}
