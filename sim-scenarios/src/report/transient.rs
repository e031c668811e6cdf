//! The cluster from a given start, and its first outage.

use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::document::Provenance;
use crate::study::OverTime;
use crate::study::over_time::{MEASURES, measures};

const LABELS: [&str; 4] = ["unavailability", "chance of an outage so far", "nodes up", "jobs in system"];

impl OverTime {
    pub(super) fn figures(&self) -> [Figure; 2] {
        let panels = LABELS.iter().enumerate().map(|(measure, label)| {
            let expected =
                self.transient.moments.iter().filter_map(|at| Some((at.time, plain(measures(at)[measure]?))));
            let checks = self.checks.iter().filter(|check| check.measure == MEASURES[measure]);
            let simulated = checks.filter_map(|check| Some((check.time?, check.simulated)));
            let series = [
                Series::new("generated chain", 2, Mark::Line, expected).of(self.source(measure == 3)),
                Series::new("simulated", 0, Mark::Points, simulated).of(Provenance::Simulated),
            ];
            Panel::new(Axis::new(*label), series.into_iter().filter(|series| !series.points.is_empty()).collect())
        });
        let bars = if self.paths > 0 { " The bars reach four standard errors." } else { "" };
        let chances = self.transient.first_outage.iter().flat_map(|outage| &outage.distribution);
        let chances =
            Series::new("", 2, Mark::Line, chances.map(|&(time, chance)| (time, plain(chance)))).of(self.source(false));
        let vlines = self.transient.first_outage.iter().map(|outage| outage.mean).collect();
        [
            Figure::new(
                "from-the-start",
                format!("The cluster from its start.{bars}"),
                Axis::new("time (s)"),
                panels.collect(),
            ),
            Figure::new(
                "first-outage",
                "The distribution of the time to the first outage. The dotted line is its mean.",
                Axis::new("time (s)"),
                vec![Panel { vlines, ..Panel::new(Axis::new(LABELS[1]), vec![chances]) }],
            ),
        ]
    }
}
