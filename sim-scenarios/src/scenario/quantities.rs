//! Numbers, times, rates and distributions.

use sim_core::{Distribution, Family, ParameterError};

use super::value::Value;
use crate::Result;
use crate::input::units::{parse_rate, parse_time};

const DISTRIBUTIONS: &[&str] =
    &["Exp", "Erlang", "HyperExp", "LogNormal", "Uniform", "Weibull", "Pareto", "Empirical", "Mix"];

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
            _ => return Err(self.expected("a whole number of at least 0", "12, 1_000 or 1e6")),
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
        self.distribution(Self::time)
    }

    /// A distribution of plain numbers.
    pub(super) fn factor(self) -> Result<Distribution> {
        self.distribution(Self::number)
    }

    fn distribution(self, amount: fn(Self) -> Result<f64>) -> Result<Distribution> {
        let is_bare = self.name().is_empty() || self.is("inf") || self.is("nan");
        let family = if is_bare { Family::Fixed(amount(self)?) } else { self.family(amount)? };
        Distribution::new(family).map_err(|error| self.refuse(&error))
    }

    fn family(self, amount: fn(Self) -> Result<f64>) -> Result<Family> {
        let with_mean = |other: &'static str| -> Result<(f64, Self)> {
            let [mean, other] = self.fields(["mean", other])?;
            Ok((amount(mean.required()?)?, other.required()?))
        };
        let with_number = |other| with_mean(other).and_then(|(mean, other)| Ok((mean, other.number()?)));
        match self.variant("distribution", DISTRIBUTIONS)? {
            "Exp" => match self.fields(["mean", "rate"])?.map(|field| field.value) {
                [Some(mean), None] => Ok(Family::Exp { mean: amount(mean)? }),
                [None, Some(rate)] => Ok(Family::Exp { mean: 1.0 / rate.positive(Self::rate)? }),
                _ => Err(self
                    .error("Exp takes either `mean` or `rate`")
                    .help("write it as in Exp(mean: 10) or Exp(rate: 0.1)")),
            },
            "Erlang" => with_mean("k").and_then(|(mean, k)| Ok(Family::Erlang { k: k.count()?, mean })),
            "HyperExp" => with_number("cv").map(|(mean, cv)| Family::HyperExp { mean, cv }),
            "LogNormal" => with_number("cv").map(|(mean, cv)| Family::LogNormal { mean, cv }),
            "Weibull" => with_number("shape").map(|(mean, shape)| Family::Weibull { shape, mean }),
            "Pareto" => with_number("shape").map(|(mean, shape)| Family::Pareto { shape, mean }),
            "Uniform" => {
                let [low, high] = self.fields(["low", "high"])?;
                Ok(Family::Uniform { low: amount(low.required()?)?, high: amount(high.required()?)? })
            }
            "Empirical" => {
                self.tuple("Empirical([3, 5, 8])").and_then(|[values]| values.list(amount)).map(Family::Empirical)
            }
            _ => {
                let [parts] = self.tuple("Mix([(9, Exp(mean: 1)), (1, 60)])")?;
                let part = |part: Self| {
                    let [weight, distribution] = part.tuple("(9, Exp(mean: 1)): a weight, then a distribution")?;
                    Ok((weight.number()?, distribution.distribution(amount)?))
                };
                parts.list(part).map(Family::Mix)
            }
        }
    }
}
