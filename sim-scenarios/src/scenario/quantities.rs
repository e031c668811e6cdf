//! Numbers, times, rates, distributions and levels.

use std::marker::PhantomData;

use sim_core::{Distribution, Family, Level, ParameterError};

use super::Context;
use super::kind::{Both, Case, Choice, Guarded, Kind, List, OneOf, Pair, Scalar, Wrapped, case};
use super::level::{Count, Factor, Quantity, Rate};
use super::value::Value;
use super::written::Ron;
use crate::Result;
use crate::input::units::{parse_rate, parse_time};

pub(super) const BOOLEAN: Choice<bool> = Choice("switch", &[("true", true), ("false", false)]);
pub(super) const TEXT: Scalar<String> = Scalar { read: |value| value.string(), write: |text| Ron::text(text) };
pub(super) const COUNT: Scalar<u32> = Scalar { read: |value| value.count(), write: |count| Ron::word(count) };
pub(super) const LARGE_COUNT: Scalar<u64> = Scalar { read: |value| value.count(), write: |count| Ron::word(count) };
pub(super) const NUMBER: Scalar<f64> = Scalar { read: |value| value.number(), write: |&number| Ron::number(number) };
pub(super) const FRACTION: Scalar<f64> = Scalar { read: |value| value.fraction(), ..NUMBER };
pub(super) const RATE: Scalar<f64> = Scalar { read: |value| value.rate(), write: |&rate| written_rate(rate) };
pub(super) const TIME: Scalar<f64> = Scalar { read: |value| value.time(), write: |&time| written_time(time) };
/// A time that is written without a unit, since it stands among others.
pub(super) const SECONDS: Scalar<f64> = Scalar { read: |value| value.time(), ..NUMBER };

/// A distribution of times.
pub(super) const DURATION: DistributionOf = DistributionOf(SECONDS);
/// A distribution of plain numbers.
pub(super) const FACTOR: DistributionOf = DistributionOf(NUMBER);
/// A distribution of counts. Draws are rounded, but a bare `2.5` is more likely a slip.
pub(super) const DRAWN_COUNT: Guarded<DistributionOf> =
    Guarded(|value| if value.name().is_empty() { value.count::<u64>().map(drop) } else { Ok(()) }, FACTOR);

pub(super) const COUNT_LEVEL: LevelOf<Count> = LevelOf(COUNT, PhantomData);
pub(super) const RATE_LEVEL: LevelOf<Rate> = LevelOf(RATE, PhantomData);
pub(super) const FACTOR_LEVEL: LevelOf<Factor> = LevelOf(NUMBER, PhantomData);

const UNITS: [(&str, f64); 3] = [("days", 86_400.0), ("h", 3600.0), ("min", 60.0)];

/// In the longest unit of which it is a whole number above 1.
fn written_time(time: f64) -> Ron {
    let whole = UNITS.iter().filter(|(_, length)| time % length == 0.0 && time > *length);
    let mut texts = whole.map(|(unit, length)| format!("{}{unit}", time / length));
    texts
        .find(|text| parse_time(text).is_ok_and(|read| read == time))
        .map_or(Ron::number(time), |text| Ron::text(&text))
}

/// As a whole number in some unit, if that is exact and shorter.
fn written_rate(rate: f64) -> Ron {
    let mut texts = UNITS.iter().rev().map(|(unit, length)| format!("{}/{unit}", (rate * length).round()));
    let suits = |text: &String| text.len() + 2 < rate.to_string().len() && parse_rate(text).is_ok_and(|r| r == rate);
    texts.find(suits).map_or(Ron::number(rate), |text| Ron::text(&text))
}

impl Value<'_> {
    pub(super) fn string(self) -> Result<String> {
        ron::from_str(self.text()).map_err(|_| self.expected("text in quotes", "\"text\""))
    }

    /// A finite number.
    pub(super) fn number(self) -> Result<f64> {
        let number = ron::from_str::<f64>(self.text()).ok().filter(|number| number.is_finite());
        number.map(|number| number + 0.0).ok_or_else(|| self.expected("a finite number", "12, 0.5 or 1e6"))
    }

    /// A share of a whole.
    pub(super) fn fraction(self) -> Result<f64> {
        let share = self.number().ok().filter(|share| (0.0..=1.0).contains(share));
        share.ok_or_else(|| self.expected("a fraction from 0 to 1", "0.95 for 95%"))
    }

    /// A whole number of at least 0, which may be written as `1e6`.
    pub(super) fn count<T: TryFrom<u64>>(self) -> Result<T> {
        let count = match (ron::from_str::<u64>(self.text()), self.number()) {
            (Ok(count), _) => Some(count),
            (_, Ok(number)) if number >= 0.0 && number.fract() == 0.0 => {
                (number < u64::MAX as f64).then_some(number as u64)
            }
            _ => return Err(self.expected("a whole number of at least 0", "12, 1_000 or 1e6").of_count()),
        };
        let over = || self.error(format_args!("{} is over the limit", self.text())).help("use a smaller number");
        count.and_then(|count| T::try_from(count).ok()).ok_or_else(over)
    }

    /// A number, or a string that `parse` reads with its unit.
    pub(super) fn with_unit(self, parse: fn(&str) -> Result<f64>) -> Result<f64> {
        match self.text().starts_with('"') {
            true => parse(&self.string()?).map_err(|error| self.locate(error)),
            false => self.number(),
        }
    }

    /// Seconds.
    pub(super) fn time(self) -> Result<f64> {
        self.with_unit(parse_time)
    }

    /// Events a second.
    pub(super) fn rate(self) -> Result<f64> {
        self.with_unit(parse_rate)
    }

    /// What `read` gives, which must be above 0.
    pub(super) fn positive(self, read: impl Fn(Self) -> Result<f64>) -> Result<f64> {
        let value = read(self)?;
        if value > 0.0 {
            Ok(value)
        } else {
            Err(self.error(format_args!("{} is too low", self.text())).help("use a value above 0"))
        }
    }

    pub(super) fn refuse(self, error: &ParameterError) -> crate::Error {
        let place = self.child(&error.parameter).unwrap_or(self);
        place.error(&error.reason).help(&error.help)
    }

    /// A distribution of times.
    pub(super) fn duration(self) -> Result<Distribution> {
        DURATION.read(self, &mut Context::default())
    }
}

/// A distribution of amounts of this kind.
#[derive(Clone, Copy)]
pub(super) struct DistributionOf(Scalar<f64>);

impl DistributionOf {
    fn families(self) -> OneOf<Family> {
        let amount = self.0;
        let with_mean = |other| Both((other, NUMBER), ("mean", amount));
        let with_cv = || Both(("mean", amount), ("cv", NUMBER));
        let part = Pair("(9, Exp(mean: 1)): a weight, then a distribution", NUMBER, self);
        let phases = Both(("start", List(NUMBER)), ("rates", List(List(NUMBER))));
        let cases: Vec<Case<Family>> = vec![
            case!("", amount, value => Family::Fixed(value)),
            case!("Exp", MeanOrRate(amount), mean => Family::Exp { mean }),
            case!("Erlang", Both(("k", COUNT), ("mean", amount)), (k, mean) => Family::Erlang { k, mean }),
            case!("HyperExp", with_cv(), (mean, cv) => Family::HyperExp { mean, cv }),
            case!("LogNormal", with_cv(), (mean, cv) => Family::LogNormal { mean, cv }),
            case!("Uniform", Both(("low", amount), ("high", amount)), (low, high) => Family::Uniform { low, high }),
            case!("Weibull", with_mean("shape"), (shape, mean) => Family::Weibull { shape, mean }),
            case!("Pareto", with_mean("shape"), (shape, mean) => Family::Pareto { shape, mean }),
            case!("BoundedPareto", BoundedPareto(amount), (shape, low, high) => Family::BoundedPareto { shape, low, high }),
            case!("Gamma", with_mean("shape"), (shape, mean) => Family::Gamma { shape, mean }),
            case!("PhaseType", phases, (start, rates) => Family::PhaseType { start, rates }),
            case!("Empirical", Wrapped("Empirical([3, 5, 8])", List(amount)), values => Family::Empirical(values)),
            case!("Mix", Wrapped("Mix([(9, Exp(mean: 1)), (1, 60)])", List(part)), parts => Family::Mix(parts)),
        ];
        OneOf("distribution", cases)
    }
}

impl Kind for DistributionOf {
    type Item = Distribution;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Distribution> {
        Distribution::new(self.families().read(value, context)?).map_err(|error| value.refuse(&error))
    }

    fn write(&self, distribution: &Distribution) -> Result<Ron> {
        self.families().write(distribution.family())
    }
}

/// A shape, and the least and the greatest amount.
struct BoundedPareto(Scalar<f64>);

impl Kind for BoundedPareto {
    type Item = (f64, f64, f64);

    fn read(&self, value: Value<'_>, _: &mut Context) -> Result<Self::Item> {
        let [shape, low, high] = value.fields(["shape", "low", "high"])?;
        Ok((shape.required()?.number()?, (self.0.read)(low.required()?)?, (self.0.read)(high.required()?)?))
    }

    fn write(&self, &(shape, low, high): &Self::Item) -> Result<Ron> {
        Ok(Ron::group(vec![
            ("shape", Ron::number(shape)),
            ("low", self.0.write(&low)?),
            ("high", self.0.write(&high)?),
        ]))
    }
}

/// The mean of an exponential distribution.
struct MeanOrRate(Scalar<f64>);

impl Kind for MeanOrRate {
    type Item = f64;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<f64> {
        match value.fields(["mean", "rate"])?.map(|field| field.value) {
            [Some(mean), None] => self.0.read(mean, context),
            [None, Some(rate)] => Ok(1.0 / rate.positive(Value::rate)?),
            _ => Err(value
                .error("Exp takes either `mean` or `rate`")
                .help("write it as in Exp(mean: 10) or Exp(rate: 0.1)")),
        }
    }

    fn write(&self, mean: &f64) -> Result<Ron> {
        Ok(Ron::group(vec![("mean", self.0.write(mean)?)]))
    }
}

/// A level of some quantity. One that was read from a file is written as its steps.
pub(super) struct LevelOf<Q: Quantity>(Scalar<Q::Amount>, PhantomData<Q>);

impl<Q: Quantity> Kind for LevelOf<Q> {
    type Item = Level<Q::Amount>;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        value.level::<Q>(context)
    }

    fn write(&self, level: &Self::Item) -> Result<Ron> {
        let list = |steps: Vec<_>| List(Pair("", TIME, self.0)).write(&steps);
        Ok(match level.parts() {
            (&[(_, only)], None) => self.0.write(&only)?,
            (steps, None) => Ron::group(vec![("", list(steps.to_vec())?)]).named("Steps"),
            (steps, Some(period)) if level.is_random() => {
                let ends = steps[1..].iter().map(|step| step.0).chain([period]);
                let stays = steps.iter().zip(ends).map(|(&(start, value), end)| (end - start, value));
                Ron::group(vec![("", list(stays.collect())?)]).named("Markov")
            }
            (steps, Some(period)) => {
                Ron::group(vec![("period", TIME.write(&period)?), ("steps", list(steps.to_vec())?)]).named("Cycle")
            }
        })
    }
}

/// A distribution as a scenario has it, on one line.
pub(crate) fn spelling(distribution: &Distribution) -> Option<String> {
    FACTOR.write(distribution).ok()?.on_one_line(usize::MAX)
}
