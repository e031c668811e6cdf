//! What a sweep varies.

use std::str::FromStr;

use crate::input::units::parse_amount;
use crate::output::format::tidy;
use crate::{Error, Result, Setting};

/// The most points in a sweep.
pub(super) const MAX_POINTS: usize = 100_000;

const FORMS: &str =
    "write a list (2,4,8), a range (1..10), a range with a step (0.1..0.9:0.1) or with a factor (1..1000:x10)";

/// Values for a scenario path, written `PATH=VALUES`. With `PATH,PATH=VALUES` they move together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    paths: Vec<String>,
    values: Vec<String>,
}

impl Axis {
    /// Gives `path` each of `values` in turn.
    pub fn new(path: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { paths: vec![path.to_owned()], values: values.into_iter().map(|value| value.to_string()).collect() }
    }

    /// Every combination of the axes' values. The last axis moves fastest.
    pub fn grid(axes: &[Self]) -> Result<Vec<Vec<Setting>>> {
        if axes
            .iter()
            .try_fold(1_usize, |points, axis| points.checked_mul(axis.values.len()))
            .is_none_or(|points| points > MAX_POINTS)
        {
            return Err(too_many());
        }
        let paths: Vec<_> = axes.iter().flat_map(|axis| &axis.paths).collect();
        if let Some(twice) = (1..paths.len()).find(|&at| paths[..at].contains(&paths[at])) {
            return Err(Error::input(format_args!("`{}` is varied twice", paths[twice]))
                .help("give all its values in one list"));
        }
        Ok(axes.iter().fold(vec![Vec::new()], |points, axis| {
            let extend = |point: &[Setting], value| {
                point.iter().cloned().chain(axis.paths.iter().map(|path| Setting::new(path, value))).collect()
            };
            points.iter().flat_map(|point| axis.values.iter().map(|value| extend(point, value))).collect()
        }))
    }
}

fn too_many() -> Error {
    Error::input(format_args!("the sweep is over the limit of {MAX_POINTS} points"))
        .help("use fewer values or a larger step")
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (paths, values) = text
            .split_once('=')
            .ok_or_else(|| Error::input(format_args!("`{text}` is not PATH=VALUES")).help(FORMS))?;
        let values = values.trim();
        let list =
            values.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|_| split(values).len() == 1);
        let mut axis =
            Self { paths: paths.split(',').map(|path| path.trim().to_owned()).collect(), values: Vec::new() };
        for item in split(list.unwrap_or(values)) {
            let is_number = item.starts_with(|c: char| c.is_ascii_digit());
            match item.split_once("..") {
                Some((from, rest)) if is_number => axis.values.extend(range(from, rest.trim_start_matches('='))?),
                None if item.is_empty() || (is_number && item.contains(':')) => {
                    return Err(Error::input(format_args!("`{item}` is neither a value nor a range")).help(FORMS));
                }
                _ => axis.values.push(item.to_owned()),
            }
        }
        Ok(axis)
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn split(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let parts = text.split(|c| {
        match c {
            '"' => quoted = !quoted,
            '(' | '[' if !quoted => depth += 1,
            ')' | ']' if !quoted => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && !quoted
    });
    parts.map(str::trim).collect()
}

/// Both ends are included. Times and rates come out in seconds and per second.
fn range(from: &str, rest: &str) -> Result<Vec<String>> {
    let amount = |text: &str| parse_amount(text).map_err(|error| error.help(FORMS));
    let refuse = |why: &str| Err(Error::input(format_args!("the range {from}..{rest} {why}")).help(FORMS));
    let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step.trim())));
    let (first, last) = (amount(from)?, amount(to)?);
    let (count, nth): (f64, Box<dyn Fn(f64) -> f64>) = match step.map(|step| (step.strip_prefix(['x', '*']), step)) {
        None if from.trim().parse::<u64>().is_err() || last.fract() != 0.0 => return refuse("needs a step"),
        None => (last - first, Box::new(|n| first + n)),
        Some((Some(factor), _)) => {
            let factor = amount(factor)?;
            ((last / first).ln() / factor.ln(), Box::new(move |n| first * factor.powf(n)))
        }
        Some((None, step)) => {
            let step = amount(step)?;
            ((last - first) / step, Box::new(move |n| first + n * step))
        }
    };
    match (count + 1e-9).floor() {
        count if !count.is_finite() || count < 0.0 => refuse("never reaches its end"),
        count if count >= MAX_POINTS as f64 => Err(too_many()),
        count => Ok((0..=count as u32).map(|n| tidy(nth(n.into())).to_string()).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String> {
        format!("x={text}").parse::<Axis>().map(|axis| axis.values.join(" "))
    }

    #[test]
    fn lists_and_ranges_include_both_ends() {
        for (text, expected) in [
            ("1..3, 10", "1 2 3 10"),
            ("[Fifo, Fair]", "Fifo Fair"),
            ("0.1..0.3:0.1", "0.1 0.2 0.3"),
            ("3..1:-1", "3 2 1"),
            ("1e-3..0.1:x10", "0.001 0.01 0.1"),
            ("1h..2h:30min", "3600 5400 7200"),
            ("Exp(mean: 1),Erlang(k: 2, mean: 1)", "Exp(mean: 1) Erlang(k: 2, mean: 1)"),
        ] {
            assert_eq!(values(text).unwrap(), expected);
        }
    }

    #[test]
    fn unclear_or_endless_ranges_are_refused() {
        assert!(
            ["", "1,,2", "0.1..0.9", "1:10", "5..1", "1..5:0", "0..5:x2", "1..1e9"]
                .iter()
                .all(|text| values(text).is_err())
        );
    }

    #[test]
    fn a_grid_moves_its_last_axis_fastest_and_linked_paths_together() {
        let grid = Axis::grid(&["a=1,2".parse().unwrap(), "b,c=3,4".parse().unwrap()]).unwrap();
        assert_eq!(grid.len(), 4);
        assert_eq!(grid[1].iter().map(Setting::to_string).collect::<Vec<_>>(), ["a=1", "b=4", "c=4"]);
    }
}
