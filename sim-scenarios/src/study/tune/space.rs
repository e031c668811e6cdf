//! The fields that are searched, and how a point of the search becomes a scenario.

use serde::Serialize;
use sim_mapreduce::control::Law;

use super::range::PARAMETERS;
use super::{FieldRange, defaults};
use crate::error::nearest;
use crate::study::argument::{Argument, SET, VARY};
use crate::study::export::manifest;
use crate::{Error, Result, Scenario, Setting};

/// Points tried, if the scenario's own values are not valid in the ranges, before the ranges are refused.
const PROBES: u32 = 64;
/// A value within this share of the range from an end lies on its edge.
const EDGE: f64 = 0.03;
const TINY: f64 = 1e-6;

/// A field that was searched.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// Its path in the scenario.
    pub path: String,
    /// The least value searched.
    pub low: f64,
    /// The largest.
    pub high: f64,
    /// Its value in the first scenario. None if that leaves it to the law.
    pub start: Option<f64>,
    /// The winner's value. None if there is no winner, or the start won.
    pub tuned: Option<f64>,
    /// Whether that lies at an end of the range, past which there are valid values.
    pub at_edge: bool,
    /// Where the search starts if `start` is None.
    #[serde(skip)]
    guess: Option<f64>,
    /// Values are rounded to whole numbers of one over this.
    #[serde(skip)]
    steps: Option<f64>,
}

impl Field {
    pub(in crate::study) fn new(path: &str, low: f64, high: f64, start: Option<f64>) -> Self {
        Self { path: path.to_owned(), low, high, start, tuned: None, at_edge: false, guess: None, steps: None }
    }

    pub(super) fn near(self, guess: f64) -> Self {
        Self { guess: Some(guess), ..self }
    }

    pub(super) fn is_of_sensors(&self) -> bool {
        self.path.starts_with("sensors.")
    }

    /// Whether the range spans a factor of ten, and so is searched by ratios.
    fn is_wide(&self) -> bool {
        let ratio = self.high / self.low;
        ratio.is_normal() && ratio > 0.0 && ratio.max(1.0 / ratio) >= 10.0
    }

    /// The value at `place`, where 0 and 1 are the ends. Both are mirrors, so every place has a value.
    fn value(&self, place: f64) -> f64 {
        let (share, width) = (mirrored(place), self.high - self.low);
        let value =
            if self.is_wide() { self.low * (self.high / self.low).powf(share) } else { self.low + share * width };
        // Enough digits for a thousandth of the range, and no more, since people read them.
        let digits = 3 + (value.abs() / width).log10().ceil().max(0.0) as usize;
        match self.steps {
            Some(steps) => {
                (value * steps).round().clamp((self.low * steps).ceil(), (self.high * steps).floor()) / steps
            }
            None => format!("{value:.digits$e}").parse().unwrap_or(value).clamp(self.low, self.high),
        }
    }

    fn starting_place(&self) -> f64 {
        self.start.or(self.guess).map_or(0.5, |start| self.place(start.clamp(self.low, self.high)))
    }

    fn place(&self, value: f64) -> f64 {
        match self.is_wide() {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        }
    }

    /// Takes the winner's `value`, and finds whether `scenario` would allow one past the end that it is near.
    pub(in crate::study) fn settle(&mut self, value: f64, scenario: &Scenario) {
        let (place, step) =
            (self.place(value), self.steps.map_or(EDGE * self.low.abs().max(TINY), |steps| 1.0 / steps));
        let beyond = if place < 0.5 { self.low - step } else { self.high + step };
        // Nor is it any use to go beyond what the law's own system would take.
        let is_deployable = |wider: Scenario| manifest(&wider).is_ok() || manifest(scenario).is_err();
        let is_open = || scenario.with(&[Setting::new(&self.path, beyond)]).is_ok_and(is_deployable);
        (self.tuned, self.at_edge) = (Some(value), place.min(1.0 - place) <= EDGE && is_open());
    }
}

fn mirrored(place: f64) -> f64 {
    1.0 - (place.rem_euclid(2.0) - 1.0).abs()
}

pub(in crate::study) struct Space {
    pub(in crate::study) fields: Vec<Field>,
    /// A place that is valid in every scenario, as near to the start as the ranges allow.
    pub(super) origin: Vec<f64>,
}

impl Space {
    /// The `ranges` given, or else the usual ones of `law`. There is at least one scenario.
    pub(super) fn new(
        scenarios: &[&Scenario],
        law: &Law,
        ranges: &[FieldRange],
        is_first_release: bool,
    ) -> Result<Self> {
        let promised = |scenario: &&Scenario| scenario.model().slo.and_then(|slo| slo.response_time);
        let first = scenarios[0];
        let slo = promised(&first).filter(|&slo| scenarios.iter().all(|other| promised(other) == Some(slo)));
        let usual = defaults::fields(first, law, slo, is_first_release);
        let named = ranges.iter().map(|range| field(range, &usual, first)).collect::<Result<Vec<_>>>()?;
        let fields = if named.is_empty() { usual } else { named };
        if fields.is_empty() {
            return Err(Error::input(format_args!("{} has no usual fields to tune", law.name())).help(format_args!(
                "name some, as in {VARY} control.parameters.gain=0.1..2 or control.max_nodes=20..60"
            )));
        }
        Self::of(fields, scenarios, VARY, |path| {
            defaults::deployable_steps(first, law, path).filter(|_| !is_first_release)
        })
    }

    /// `fields` as `argument` gave them. One that is no count may still move by `steps`, so many to the unit.
    pub(in crate::study) fn of(
        mut fields: Vec<Field>,
        scenarios: &[&Scenario],
        argument: Argument,
        steps: impl Fn(&str) -> Option<f64>,
    ) -> Result<Self> {
        let first = scenarios[0];
        for index in 0..fields.len() {
            let Field { ref path, low, high, .. } = fields[index];
            if fields[..index].iter().any(|earlier| earlier.path == *path) {
                return Err(Error::input(format_args!("`{path}` is varied twice")).help("keep one range"));
            }
            // Only the scenario's reader knows which fields are counts.
            let is_whole = first.with(&[Setting::new(path, 0.5)]).is_err_and(|error| error.wants_count());
            if is_whole && low.ceil() >= high.floor() {
                return Err(Error::input(format_args!("`{path}` is a count, and its range holds fewer than two"))
                    .help(format_args!("widen it, or use {SET}")));
            }
            let deployable = steps(path).filter(|steps| (low * steps).ceil() < (high * steps).floor());
            fields[index].steps = is_whole.then_some(1.0).or(deployable);
        }
        let mut space = Self { origin: fields.iter().map(Field::starting_place).collect(), fields };
        space.find_origin(scenarios, argument)?;
        Ok(space)
    }

    fn find_origin(&mut self, scenarios: &[&Scenario], argument: Argument) -> Result<()> {
        let refusal = |place: &[f64]| {
            let values = self.values(place);
            scenarios.iter().find_map(|scenario| self.apply(scenario, Some(&values)).err())
        };
        let Some(error) = refusal(&self.origin) else { return Ok(()) };
        self.origin = (0..PROBES).map(|n| self.probe(n)).find(|place| refusal(place).is_none()).ok_or_else(|| {
            Error::input(format_args!("no value in the ranges is valid: {}", reason(&error)))
                .help(format_args!("correct the paths and the ranges of {argument}"))
        })?;
        Ok(())
    }

    /// One of a sequence of places: the start, the upper ends, and then what irrational strides spread over the ranges.
    pub(in crate::study) fn probe(&self, number: u32) -> Vec<f64> {
        if number < 2 {
            return if number == 0 { self.origin.clone() } else { vec![1.0; self.fields.len()] };
        }
        let stride = |axis: usize| ((axis + 1) as f64 / (self.fields.len() + 1) as f64).exp2();
        (0..self.fields.len()).map(|axis| (f64::from(number) * stride(axis)).fract()).collect()
    }

    /// The place this `share` of the way from one to another.
    pub(in crate::study) fn between(&self, from: &[f64], to: &[f64], share: f64) -> Vec<f64> {
        from.iter().zip(to).map(|(&from, &to)| (1.0 - share) * mirrored(from) + share * mirrored(to)).collect()
    }

    pub(in crate::study) fn values(&self, place: &[f64]) -> Vec<f64> {
        self.fields.iter().zip(place).map(|(field, &place)| field.value(place)).collect()
    }

    /// `scenario` with `values` in the fields, or as it is without any.
    pub(in crate::study) fn apply(&self, scenario: &Scenario, values: Option<&[f64]>) -> Result<Scenario> {
        values.map_or_else(|| Ok(scenario.clone()), |values| scenario.with(&self.settings(scenario, values)))
    }

    /// If the sensors change, the SLO is given their old settings as its own. The cluster starts with at least `min_nodes`.
    pub(super) fn settings(&self, scenario: &Scenario, values: &[f64]) -> Vec<Setting> {
        let nodes = f64::from(scenario.model().cluster.nodes.initial());
        let least =
            self.fields.iter().zip(values).find(|&(field, &least)| field.path == "control.min_nodes" && least > nodes);
        let start = least.map(|(_, least)| Setting::new("cluster.nodes", least));
        let judge =
            scenario.model().slo_sensors().filter(|_| self.fields.iter().any(Field::is_of_sensors)).map(|judge| {
                [
                    Setting::new("slo.statistic", format_args!("{:?}", judge.statistic)),
                    Setting::new("slo.window", judge.window),
                    Setting::new("slo.period", judge.period),
                ]
            });
        // A new field is written first, so going backwards leaves them in order.
        let own = self.fields.iter().zip(values).rev().map(|(field, value)| Setting::new(&field.path, value));
        own.chain(start).chain(judge.into_iter().flatten()).collect()
    }
}

/// Why a scenario refused some values, which came from no setting of the caller's.
pub(super) fn reason(error: &Error) -> String {
    error.on_one_line().trim_start_matches(&format!("{SET} ")).to_owned()
}

fn field(FieldRange { path, ends }: &FieldRange, usual: &[Field], scenario: &Scenario) -> Result<Field> {
    let paths: Vec<_> = usual.iter().map(|field| field.path.as_str()).collect();
    let known = usual.iter().find(|field| field.path.eq_ignore_ascii_case(path));
    let path = known.map_or(path, |field| &field.path);
    if known.is_none() && !["control.", "sensors."].iter().any(|section| path.starts_with(section)) {
        let meant = paths
            .iter()
            .copied()
            .find(|known| known.rsplit('.').next().is_some_and(|name| name.eq_ignore_ascii_case(path)));
        let help = meant.or_else(|| nearest(path, &paths)).map_or_else(
            || "name a field of `control` or `sensors`; `mrsim sweep` varies the others".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        return Err(Error::input(format_args!("`{path}` is no field of the law, its bounds or its sensors")).help(help));
    }
    if path.starts_with(PARAMETERS) && !scenario.has_given_law() {
        return Err(Error::input(format_args!("only an agent or a controller of your own reads `{path}`"))
            .help("name one, or vary a field of `control.law`"));
    }
    let (low, high) = ends.or(known.map(|field| (field.low, field.high))).ok_or_else(|| {
        Error::input(format_args!("`{path}` has no usual range"))
            .help(format_args!("write {path}=LOW..HIGH, or name one of: {}", paths.join(", ")))
    })?;
    let setup = scenario.model().setup();
    let start = match path.as_str() {
        "control.min_nodes" => Some(setup.min_nodes.into()),
        "sensors.period" => Some(setup.period),
        "sensors.window" => Some(setup.window),
        _ => known.and_then(|field| field.start).or_else(|| scenario.number_at(path)),
    };
    Ok(Field { guess: known.and_then(|field| field.guess), ..Field::new(path, low, high, start) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_ranges_go_by_ratios_and_both_ends_are_mirrors() {
        let gain = Field::new("kp", -1.0, -0.01, Some(-0.1));
        assert_eq!([0.0, 0.5, 1.0, 1.5, -0.5].map(|place| gain.value(place)), [-1.0, -0.1, -0.01, -0.1, -0.1]);
        assert!((gain.starting_place() - 0.5).abs() < 1e-12);
        let narrow = Field::new("availability", 0.9999, 1.0, None);
        assert_eq!(narrow.value(0.25), 0.999_925);
    }

    #[test]
    fn no_range_is_to_be_widened_beyond_what_kubernetes_takes() {
        let scenario = Scenario::built_in("open-day", &[Setting::new("control.law", "Hpa")]).unwrap();
        for (high, at_edge) in [(1800.0, true), (3600.0, false)] {
            let mut field = Field { steps: Some(1.0), ..Field::new("control.law.stabilization", 30.0, high, None) };
            field.settle(high, &scenario);
            assert_eq!(field.at_edge, at_edge);
        }
    }
}
