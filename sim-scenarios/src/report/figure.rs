//! What a figure shows. `svg.rs` draws it.

use plotters::style::RGBColor;
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use crate::document::{Absence, Provenance, Value};
use crate::text::words;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, then a grey.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(130, 130, 130),
];

/// The style of what belongs to no contender.
pub(crate) const BLACK: usize = 6;

/// How many series can be told apart.
pub(crate) const STYLES: usize = PALETTE.len();

pub(crate) fn colour(style: usize) -> RGBColor {
    PALETTE[style % STYLES]
}

/// Panels stacked over one horizontal axis.
#[derive(Clone, Debug)]
pub(crate) struct Figure {
    /// Its file's name, without the extension.
    pub(crate) name: String,
    pub(crate) caption: String,
    pub(crate) x: Axis,
    pub(crate) panels: Vec<Panel>,
    /// What kind of number its tiles show.
    pub(super) source: Option<Provenance>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Axis {
    pub(crate) label: String,
    pub(crate) log: bool,
    /// Exactly this range, in place of one that fits the data.
    pub(crate) range: Option<(f64, f64)>,
    /// These ticks, in place of round numbers.
    pub(crate) ticks: Vec<(f64, String)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Panel {
    pub(crate) y: Axis,
    pub(crate) series: Vec<Series>,
    pub(crate) tiles: Vec<Tile>,
    /// What their shades stand for, if the legend is to say it.
    pub(crate) tile_label: String,
    /// Dotted lines at these heights, and at these places along the horizontal axis.
    pub(crate) hlines: Vec<f64>,
    pub(crate) vlines: Vec<f64>,
    /// Their entries in the legend, if not empty.
    pub(crate) hline_label: String,
    pub(crate) vline_label: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// Its entry in the legend, if not empty. Entries with one label are merged.
    pub(crate) label: String,
    pub(crate) style: usize,
    pub(crate) mark: Mark,
    /// It decides the kind of line or marker. An input or a guide has none.
    pub(crate) source: Option<Provenance>,
    /// A place and a value. A value that is NaN leaves a gap, and one whose interval is open at one end is a bound: see
    /// [`Value::drawn`].
    pub(crate) points: Vec<(f64, Estimate)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// A line, in a band if its values have intervals.
    Line,
    /// A thin line that only leads the eye.
    Dotted,
    /// Markers with error bars.
    Points,
    /// Likewise, with the value along the horizontal axis.
    Across,
    /// Short upright strokes, for instants.
    Ticks,
    /// Places that have no value, for this reason.
    Void { reason: Absence, is_across: bool },
}

impl Mark {
    /// Whether its values lie along the horizontal axis.
    pub(super) fn is_across(self) -> bool {
        matches!(self, Self::Across | Self::Void { is_across: true, .. })
    }
}

/// A filled rectangle.
#[derive(Clone, Debug)]
pub(crate) struct Tile {
    pub(crate) x: (f64, f64),
    pub(crate) y: (f64, f64),
    pub(crate) fill: RGBColor,
    /// Written on it.
    pub(crate) text: String,
    /// Its entry in the legend, if not empty.
    pub(crate) label: String,
}

/// A value without an interval.
pub(crate) fn plain(mean: f64) -> Estimate {
    Estimate { mean, low: None, high: None }
}

/// Whether the interval is open at one end.
pub(super) fn is_bound(value: &Estimate) -> bool {
    value.low.is_some() != value.high.is_some()
}

impl Figure {
    pub(crate) fn new(name: impl Into<String>, caption: impl Into<String>, x: Axis, panels: Vec<Panel>) -> Self {
        let panels: Vec<_> =
            panels.into_iter().filter(|panel| !panel.tiles.is_empty() || panel.values().next().is_some()).collect();
        let has_zero = |panel: &Panel| {
            let is_log = |mark| (mark == Mark::Points && panel.y.log) || (mark == Mark::Across && x.log);
            panel
                .series
                .iter()
                .any(|series| is_log(series.mark) && series.points.iter().any(|point| point.1.mean == 0.0))
        };
        let has_zero = panels.iter().any(has_zero);
        Self { name: name.into(), caption: caption.into(), x, panels, source: None }
            .noting(has_zero, "A logarithmic axis has no 0, so a marker for 0 sits on its edge.")
    }

    /// With `source` for its tiles, and for every series of values that has none.
    pub(crate) fn of(mut self, source: Provenance) -> Self {
        let series = self.panels.iter_mut().flat_map(|panel| &mut panel.series);
        for series in series.filter(|series| matches!(series.mark, Mark::Line | Mark::Points | Mark::Across)) {
            series.source.get_or_insert(source);
        }
        Self { source: Some(source), ..self }
    }

    /// With `sentence` added to the caption, if it `applies`.
    pub(super) fn noting(mut self, applies: bool, sentence: &str) -> Self {
        if applies {
            self.caption = format!("{} {sentence}", self.caption).trim_start().to_owned();
        }
        self
    }

    pub(super) fn has_content(&self) -> bool {
        !self.panels.is_empty()
    }
}

impl Axis {
    pub(crate) fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Named as the metric is in a paper, with its unit.
    pub(crate) fn of(metric: Metric) -> Self {
        let (name, unit) = (words::name(metric), metric.unit());
        Self::new(if unit.is_empty() || metric == Metric::NodeHours { name } else { format!("{name} ({unit})") })
    }

    pub(super) fn percent_over_the_slo() -> Self {
        Self::new("time over the SLO (%)")
    }

    /// For the values of [`telling`](crate::study::telling).
    pub(crate) fn telling(metric: Metric) -> Self {
        if metric.is_availability() { Self::new(format!("1 − {}", Self::of(metric).label)) } else { Self::of(metric) }
    }

    /// A row or column for each name, at 0, 1, 2, …; `downwards` puts the first at the top.
    pub(crate) fn categories(label: &str, names: impl IntoIterator<Item = String>, downwards: bool) -> Self {
        let ticks: Vec<_> = (0..).map(f64::from).zip(names).collect();
        let (first, last) = (-0.5, ticks.len() as f64 - 0.5);
        Self { range: Some(if downwards { (last, first) } else { (first, last) }), ticks, ..Self::new(label) }
    }

    pub(crate) fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Logarithmic if the positive `values` span more than a linear axis can show.
    pub(crate) fn log_if_wide(self, values: impl Iterator<Item = f64>) -> Self {
        let (least, most) = values
            .filter(|&value| value > 0.0)
            .fold((f64::INFINITY, 0.0_f64), |span, x| (span.0.min(x), span.1.max(x)));
        Self { log: most / least >= 40.0, ..self }
    }
}

impl Panel {
    pub(crate) fn new(y: Axis, series: Vec<Series>) -> Self {
        Self { y, series, ..Self::default() }
    }

    /// With a logarithmic axis if its values need one.
    pub(crate) fn fitted(y: Axis, series: Vec<Series>) -> Self {
        let panel = Self::new(y, series);
        Self { y: panel.y.clone().log_if_wide(panel.values()), ..panel }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.series.iter().flat_map(|series| &series.points).map(|point| point.1.mean).filter(|value| value.is_finite())
    }
}

impl Series {
    pub(crate) fn new(
        label: impl Into<String>,
        style: usize,
        mark: Mark,
        points: impl IntoIterator<Item = (f64, Estimate)>,
    ) -> Self {
        Self { label: label.into(), style, mark, source: None, points: points.into_iter().collect() }
    }

    pub(crate) fn of(self, source: Provenance) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Markers for `values`, in a series for each source and for each reason to have no value.
    pub(super) fn by_source(
        label: &str,
        style: usize,
        mark: Mark,
        values: impl Iterator<Item = (f64, Value)>,
    ) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (place, value) in values {
            let next = match value.amount {
                Ok(amount) => Self::new(label, style, mark, [(place, *amount)]).of(value.source),
                Err(reason) => {
                    Self::new("", style, Mark::Void { reason, is_across: mark.is_across() }, [(place, plain(f64::NAN))])
                }
            };
            match all.iter_mut().find(|series| (series.mark, series.source) == (next.mark, next.source)) {
                Some(series) => series.points.extend(next.points),
                None => all.push(next),
            }
        }
        all
    }

    /// The number of points in each stretch between its gaps.
    pub(super) fn stretches(&self) -> impl Iterator<Item = usize> {
        self.points.split(|point| point.1.mean.is_nan()).map(<[_]>::len)
    }
}
