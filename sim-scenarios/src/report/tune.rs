use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, Series, plain};
use super::{Page, Report};
use crate::document::{Provenance, Value};
use crate::study::{Candidate, Judgement, Metrics, Tuning};
use crate::text::words::the;

const FEASIBLE: usize = 5;
const PAST_THE_LINE: usize = 7;
const MISSES_ANOTHER: usize = 4;
const FRONT: usize = 0;
const START: usize = 3;
const TUNED: usize = 1;

type Side = (&'static str, usize, fn(&Judgement) -> &Metrics);
const SIDES: [Side; 2] = [("start", START, |of| &of.start), ("tuned", TUNED, |of| &of.tuned)];

fn drawn(metrics: &Metrics, metric: Metric) -> Option<Estimate> {
    Value::of(metric, *metrics.get(&metric)?).drawn()
}

impl Report for Tuning {
    fn page(&self) -> Page {
        let searched = (!self.candidates.is_empty()).then(|| [self.front_figure(), self.search_figure()]);
        let mut figures = Vec::from_iter(searched.into_iter().flatten());
        if self.judgements.len() > 1 {
            figures.extend([self.cost, self.front_metric].map(|metric| self.by_scenario(metric)));
        }
        let scenarios = self.scenarios.iter().map(|scenario| scenario.text().to_owned()).collect();
        Page::new(
            format!("{}: tuning {}", self.name, self.law),
            self,
            figures.into_iter().map(|figure| figure.of(Provenance::Simulated)).collect(),
            scenarios,
        )
    }
}

impl Tuning {
    fn seen(&self) -> impl Iterator<Item = &Judgement> {
        self.judgements.iter().filter(|judgement| !judgement.held_out)
    }

    /// The average over the scenarios that were tuned on. Their seeds are shared, so only a lone one has an interval.
    fn fresh(&self, side: fn(&Judgement) -> &Metrics, metric: Metric) -> Option<Estimate> {
        match &self.seen().map(|of| drawn(side(of), metric)).collect::<Option<Vec<_>>>()?[..] {
            [] => None,
            [only] => Some(*only),
            all => Some(plain(all.iter().map(|estimate| estimate.mean).sum::<f64>() / all.len() as f64)),
        }
    }

    /// The average of the scenarios' bounds on `metric`.
    fn bounds(&self, metric: Metric) -> Vec<f64> {
        let bound = |of: &Judgement| {
            Some(
                of.targets
                    .iter()
                    .find(|ruling| ruling.target.metric == metric && ruling.target.class.is_none())?
                    .target
                    .over(of.seconds)
                    .bound,
            )
        };
        let bounds: Vec<_> = self.seen().filter_map(bound).collect();
        Vec::from_iter((!bounds.is_empty()).then(|| bounds.iter().sum::<f64>() / bounds.len() as f64))
    }

    /// The style of a candidate, by the target's line as it is drawn. The search may have aimed below that line.
    fn style(&self, candidate: &Candidate) -> usize {
        let rulings = self.seen().flat_map(|of| &of.targets).map(|ruling| ruling.target);
        let target = rulings.filter(|target| target.class.is_none()).find(|target| target.metric == self.front_metric);
        let (line, value) = (self.bounds(self.front_metric).pop(), candidate.metrics.get(&self.front_metric));
        match target.zip(line).zip(value) {
            Some(((target, line), &value)) if (value > line) == target.at_most && value != line => PAST_THE_LINE,
            Some(_) if candidate.misses_another => MISSES_ANOTHER,
            Some(_) => FEASIBLE,
            None if candidate.feasible => FEASIBLE,
            None => MISSES_ANOTHER,
        }
    }

    /// The candidates at `point`, where they have one.
    fn cloud(&self, point: impl Fn(usize, &Candidate) -> Option<(f64, f64)>) -> Vec<Series> {
        let series = |(label, style)| {
            let chosen = self.candidates.iter().enumerate().filter(|(_, candidate)| self.style(candidate) == style);
            let points = chosen.filter_map(|(at, candidate)| point(at, candidate)).map(|(x, y)| (x, plain(y)));
            Series::new(label, style, Mark::Points, points)
        };
        let another = if self.bounds(self.front_metric).is_empty() { "misses a target" } else { "misses another" };
        let kinds = [("past the target", PAST_THE_LINE), (another, MISSES_ANOTHER), ("meets all", FEASIBLE)];
        kinds.into_iter().map(series).filter(|series| !series.points.is_empty()).collect()
    }

    fn front_figure(&self) -> Figure {
        let (cost, against) = (self.cost, self.front_metric);
        let point = |candidate: &Candidate| Some((*candidate.metrics.get(&against)?, *candidate.metrics.get(&cost)?));
        let marked = SIDES.map(|side| self.fresh(side.2, against).zip(self.fresh(side.2, cost)));
        // A few wild candidates, or many that are far past a target, would squeeze the others into a corner.
        let reach = |metric: Metric| {
            let mut values: Vec<_> = self.candidates.iter().filter_map(|of| of.metrics.get(&metric).copied()).collect();
            values.sort_by(f64::total_cmp);
            let far = self.bounds(metric).into_iter().find(|&bound| bound > 0.0).map_or(f64::INFINITY, |at| 8.0 * at);
            let most = values.get(values.len() * 9 / 10).map(|most| most.min(far));
            let fresh = SIDES.iter().filter_map(|side| Some(self.fresh(side.2, metric)?.mean));
            1.1 * fresh.chain(most).chain(self.bounds(metric)).fold(0.0, f64::max)
        };
        let (right, top) = (reach(against), reach(cost));
        let in_view = |candidate: &Candidate| point(candidate).filter(|&(x, y)| x <= right && y <= top);
        let mut series = self.cloud(|_, candidate| in_view(candidate));
        let curve = self.curve.iter().filter_map(|finalist| finalist.metrics[&against].zip(finalist.metrics[&cost]));
        let curve = curve.filter(|(x, y)| x.mean <= right && y.mean <= top).map(|(x, y)| (x.mean, y.estimate));
        series.push(Series::new("best finalists", FRONT, Mark::Line, curve));
        for ((label, style, _), (x, y)) in SIDES.into_iter().zip(marked).filter_map(|(side, at)| Some((side, at?))) {
            series.push(Series::new(label, style, Mark::Points, [(x.mean, y)]));
            series.push(Series::new(label, style, Mark::Across, [(y.mean, x)]));
        }
        let hidden = self.candidates.iter().filter(|candidate| in_view(candidate).is_none()).count();
        let caption = format!(
            "Each candidate, on its few replications and averaged over the scenarios. Out of view or failed: \
             {hidden} of {}. The line joins the finalists, on more replications, that none beats in both; they may miss other targets. \
             The start and the tuned law are on fresh seeds.",
            self.candidates.len()
        );
        let panel =
            Panel { vlines: self.bounds(against), vline_label: "target".into(), ..Panel::new(Axis::of(cost), series) };
        self.in_the_terms_of_the_budget(against, Figure::new("front", caption, Axis::of(against), vec![panel]))
    }

    /// With a time over the SLO, on the horizontal axis, as a share of the time that was measured.
    fn in_the_terms_of_the_budget(&self, metric: Metric, mut figure: Figure) -> Figure {
        let seconds = self.seen().map(|of| of.seconds).sum::<f64>() / self.seen().count() as f64;
        if metric != Metric::SloViolationTime || !seconds.is_normal() {
            return figure;
        }
        let percent = |time: f64| 100.0 * time / seconds;
        for panel in &mut figure.panels {
            panel.vlines.iter_mut().for_each(|time| *time = percent(*time));
            for series in &mut panel.series {
                for (place, value) in &mut series.points {
                    if series.mark.is_across() { *value = value.map(percent) } else { *place = percent(*place) }
                }
            }
        }
        Figure { x: Axis::percent_over_the_slo(), ..figure }
    }

    fn search_figure(&self) -> Figure {
        let series = self.cloud(|at, candidate| Some(((at + 1) as f64, *candidate.metrics.get(&self.cost)?)));
        let caption = "The candidates in the order of the search. If the cost is still falling at the end, a larger budget would help.";
        Figure::new("search", caption, Axis::new("candidate"), vec![Panel::new(Axis::of(self.cost), series)])
    }

    fn by_scenario(&self, metric: Metric) -> Figure {
        let is_time = metric == Metric::SloViolationTime;
        let series = SIDES.into_iter().zip([-0.15, 0.15]).map(|((label, style, side), offset)| {
            let point = |(row, of): (u32, &Judgement)| {
                let size = if is_time { of.seconds / 100.0 } else { 1.0 };
                Some((f64::from(row) + offset, drawn(side(of), metric)?.map(|value| value / size)))
            };
            Series::new(label, style, Mark::Across, (0..).zip(&self.judgements).filter_map(point))
        });
        let name = |of: &Judgement| if of.held_out { format!("{} (held out)", of.name) } else { of.name.clone() };
        let panel = Panel::new(Axis::categories("", self.judgements.iter().map(name), true), series.collect());
        let x = if is_time { Axis::percent_over_the_slo() } else { Axis::of(metric) };
        Figure::new(metric.name(), format!("In each scenario, {} on fresh seeds.", the(metric)), x, vec![panel])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scenario;
    use crate::study::{TuneOptions, tune};

    #[test]
    fn a_candidate_is_marked_by_the_side_of_the_line_that_it_is_drawn_on() {
        let scenario = Scenario::parse(
            "(workload: (arrivals: Poisson(rate: 0.1), jobs: [(map: (tasks: 1, work: 10))]), cluster: (nodes: 4),
              slo: (response_time: 60), control: (law: Hpa, max_nodes: 8), run: (until: Time(1000)))",
        );
        let targets = vec!["slo_violation_time<=100".parse().unwrap()];
        let options = TuneOptions { targets, budget: 12, replications: 1, final_replications: 2, ..Default::default() };
        let tuning = tune(&[scenario.unwrap()], &options, &()).unwrap();
        // `feasible` is the verdict of the search, whose own bound need not be the line.
        for (time, feasible, misses_another, style) in
            [(90.0, false, false, FEASIBLE), (90.0, false, true, MISSES_ANOTHER), (110.0, true, false, PAST_THE_LINE)]
        {
            let mut candidate = tuning.candidates[0].clone();
            candidate.metrics.insert(Metric::SloViolationTime, time);
            (candidate.feasible, candidate.misses_another) = (feasible, misses_another);
            assert_eq!(tuning.style(&candidate), style);
        }
    }
}
