//! Theory between the points of a sweep, so that its figures show a curve and no corners.

use super::{Mode, Plan, Point, Sweep, SweepOptions};
use crate::{Scenario, Setting};

/// With more nodes than this that break down, a model can take seconds.
const MOST_FAILING_NODES: u32 = 32;

/// Solves a sweep's scenario at further settings.
pub(crate) struct CurveSolver(Scenario);

impl CurveSolver {
    /// None if the sweep has no theory, or if its text does not say all: a merged one has no more than that.
    pub(crate) fn of(sweep: &Sweep) -> Option<Self> {
        (sweep.mode != Mode::Simulate && sweep.files.is_empty()).then_some(())?;
        let scenario = Scenario::parse(&sweep.scenario).ok().filter(|it| it.data_files().is_empty())?;
        let further = sweep.shown.iter().copied().filter(|metric| metric.further_percent().is_some());
        scenario.measuring(further).ok().map(Self)
    }

    /// Points between two that differ only at `path`, at these `values`, or at the whole numbers nearest to them if it
    /// takes no others. There are none unless both have a steady state and a model.
    pub(crate) fn points(&self, ends: [&Point; 2], path: &str, values: &[f64]) -> Vec<Point> {
        let best =
            |point: &Point| point.models.first().filter(|_| point.divergent.is_empty()).map(|it| it.model.clone());
        let others = || ends[0].set.keys().filter(|other| *other != path);
        if ends.iter().any(|end| best(end).is_none())
            || others().any(|other| ends[0].value(other) != ends[1].value(other))
        {
            return Vec::new();
        }
        let plan = |value: f64| {
            let own = |other: &String| if other == path { value.to_string() } else { ends[0].value(other) };
            Plan::from(Vec::from_iter(ends[0].set.keys().map(|other| Setting::new(other, own(other)))))
        };
        let is_valid = |&value: &f64| self.0.with(&plan(value).settings).is_ok();
        let mut values = values.to_vec();
        if !values.iter().all(is_valid) {
            values.iter_mut().for_each(|value| *value = value.round());
            values.dedup();
            values.retain(|value| ends.iter().all(|end| end.value(path).parse() != Ok(*value)));
        }
        let solve = |value: f64| {
            let (plan, options) = (plan(value), SweepOptions { mode: Mode::Solve, ..SweepOptions::default() });
            let scenario = self.0.with(&plan.settings).ok().filter(is_quick)?;
            Point::evaluate(&scenario, &plan, &options, &()).ok()?
        };
        // A user's own model comes first at the ends, and is known only there.
        values.into_iter().filter_map(solve).filter(|point| ends.iter().any(|end| best(end) == best(point))).collect()
    }
}

fn is_quick(scenario: &Scenario) -> bool {
    let model = scenario.model();
    model.run.max_states.is_none()
        && (model.failures.breakdowns.is_none() || model.size_range().1 <= MOST_FAILING_NODES)
}
