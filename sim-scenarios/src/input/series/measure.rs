//! Units as dashboards write them after a number or in a heading, such as `K` or `kreq/s`.

use rustc_hash::FxHashMap;

use crate::Result;
use crate::input::table::{Cell, Column, is_number};
use crate::input::units::{parse_bytes, parse_rate, parse_time};

/// Words that multiply, as Grafana's units `short` and `percent` do.
const MULTIPLES: [(&str, f64); 5] = [
    ("k K thousand thousands Thousands", 1e3),
    ("M Mil million millions Millions", 1e6),
    ("G Bil billion billions Billions", 1e9),
    ("T Tri", 1e12),
    ("%", 0.01),
];
const PREFIXES: [(&str, f64); 5] = [("µμ", 1e-6), ("m", 1e-3), ("kK", 1e3), ("M", 1e6), ("G", 1e9)];
/// What is counted. Only a known word tells a prefix from a first letter: `mjobs` from `msgs`.
const NOUNS: &str = "p c op io rd wr req request job task app event query querie msg message packet call tx txn \
                     transaction session record row hit client user node map get key";
/// Requests, queries and the like in a period.
const ACRONYMS: [(&str, &str); 3] =
    [("rps qps tps pps cps wps eps iops reqps hz", "/s"), ("rpm qpm tpm opm cpm wpm", "/min"), ("rph qph tph", "/h")];

/// What one of something stands for.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub(super) multiple: f64,
    /// What is counted, such as `req`. It may be empty.
    pub(super) noun: String,
    /// A period such as `/min`.
    pub(crate) per: Option<String>,
}

pub(super) fn is_in(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn acronym(word: &str) -> Option<&'static str> {
    ACRONYMS.iter().find(|(names, _)| is_in(word, names)).map(|(_, per)| *per)
}

/// Whether `word` is a unit of time or of size.
pub(super) fn is_other_unit(word: &str) -> bool {
    let one = format!("1{word}");
    word.starts_with(char::is_alphabetic)
        && !is_in(word, "k")
        && (parse_time(&one).is_ok() || parse_bytes(&one).is_ok())
}

impl Default for Unit {
    fn default() -> Self {
        Self { multiple: 1.0, noun: String::new(), per: None }
    }
}

impl Unit {
    /// From a multiple such as `K`, or a known noun or acronym, with a prefix or without. `own` is the user's noun.
    pub(super) fn of_word(word: &str, own: &str) -> Option<Self> {
        if let Some(&(_, multiple)) = MULTIPLES.iter().find(|(names, _)| names.split(' ').any(|name| name == word)) {
            return Some(Self { multiple, ..Self::default() });
        }
        let known = |word: &str, multiple: f64| {
            let (noun, per) = (word.trim_end_matches('s').to_lowercase(), acronym(word).map(str::to_owned));
            (per.is_some() || is_in(&noun, NOUNS) || (noun == own && !own.is_empty())).then_some(Self {
                multiple,
                noun,
                per,
            })
        };
        let prefixed =
            |&(letters, multiple): &(&str, f64)| known(word.strip_prefix(|c| letters.contains(c))?, multiple);
        known(word, 1.0).or_else(|| PREFIXES.iter().find_map(prefixed))
    }

    /// From all that follows a number, as `K req/s` does. None if a part of it is not understood.
    pub(crate) fn parse(text: &str, own: &str) -> Option<Self> {
        let text = format!(" {text}").replace(" per ", "/");
        let (top, per) = text.split_at(text.find('/').unwrap_or(text.len()));
        let mut unit = Self { per: (!per.is_empty()).then(|| per.to_owned()), ..Self::default() };
        for word in top.split_whitespace().filter(|&word| word != "1") {
            let may_have_prefix = PREFIXES.iter().any(|prefix| word.starts_with(|c| prefix.0.contains(c)));
            let is_noun = word.chars().all(char::is_alphabetic) && (word.ends_with('s') || !per.is_empty());
            let other = || Self { noun: word.trim_end_matches('s').to_lowercase(), ..Self::default() };
            let part = Self::of_word(word, own)
                .or_else(|| (is_noun && !may_have_prefix && !is_other_unit(word)).then(other))?;
            unit = Self {
                multiple: unit.multiple * part.multiple,
                noun: unit.noun + &part.noun,
                per: unit.per.or(part.per),
            };
        }
        Some(unit)
    }

    /// As a user gives it, whose last word before the period is a noun unless it is known for something else.
    pub(crate) fn given(text: &str) -> Option<Self> {
        let last = text.split('/').next()?.split_whitespace().last().filter(|word| Self::of_word(word, "").is_none());
        Self::parse(text, &last.unwrap_or_default().trim_end_matches('s').to_lowercase())
    }

    /// In ones, or in ones a second.
    pub(crate) fn size(&self) -> Result<f64> {
        Ok(self.multiple * self.per.as_ref().map_or(Ok(1.0), |per| parse_rate(&format!("1{per}")))?)
    }
}

/// A number and what follows it.
fn parts(text: &str) -> Option<(&str, &str)> {
    let top = Some(text).filter(|text| !text.ends_with(|c: char| c.is_ascii_digit()))?.split('/').next()?;
    let number = top.trim_end_matches(|c: char| !c.is_ascii_digit());
    (is_number(number) && !is_number(text)).then(|| text.split_at(number.len()))
}

/// Whether `text` is a number, with a unit or without.
pub(super) fn is_measure(text: &str) -> bool {
    is_number(text) || parts(text).is_some_and(|(_, unit)| Unit::parse(unit, "").is_some())
}

/// The period in a cell's own unit.
pub(super) fn period_in(text: &str, own: &str) -> Option<String> {
    Unit::parse(parts(text)?.1, own)?.per
}

/// Reads the cells of a column, which must agree on what they count.
pub(crate) struct UnitReader<'a> {
    /// The column's, for cells without one of their own.
    unit: Unit,
    takes_rates: bool,
    noun: String,
    /// The size of each unit that a cell has had.
    sizes: FxHashMap<&'a str, f64>,
}

impl<'a> UnitReader<'a> {
    pub(super) fn new(unit: Unit, takes_rates: bool) -> Self {
        Self { unit, takes_rates, noun: String::new(), sizes: FxHashMap::default() }
    }

    /// For plain amounts, whose heading may give a multiple.
    pub(crate) fn under(column: Column<'_>) -> Self {
        Self::new(super::naming::unit(column.title), false)
    }

    /// The amount, or the amount a second.
    pub(crate) fn read(&mut self, cell: Cell<'a>) -> Result<f64> {
        let (number, unit) = parts(cell.text).unwrap_or((cell.text, ""));
        let size = match self.sizes.get(unit) {
            Some(&size) => size,
            None => self.size(unit, cell)?,
        };
        Ok(cell.part(number).number()? * size)
    }

    fn size(&mut self, text: &'a str, cell: Cell<'a>) -> Result<f64> {
        let refusal = |cause: &str, help: &str| cell.error(format_args!("{:?} {cause}", cell.text)).help(help);
        let plain = "export plain numbers: in Grafana, turn off \"Formatted data\"";
        let mut unit = Unit::parse(text, &self.unit.noun).ok_or_else(|| {
            refusal(
                "is not a number in a known unit",
                &format!("name what is counted, as with `unit: \"widgets/s\"`, or {plain}"),
            )
        })?;
        if unit.per.is_some() && !self.takes_rates {
            return Err(refusal("is a rate", "leave `values` out, or choose a column of plain numbers"));
        } else if self.noun.is_empty() {
            self.noun.clone_from(&unit.noun);
        } else if !unit.noun.is_empty() && unit.noun != self.noun {
            return Err(refusal("is in another unit than the rows before it", plain));
        }
        if unit.per.is_none() {
            unit.per = self.unit.per.clone().filter(|_| self.takes_rates);
            unit.multiple = if unit.multiple == 1.0 { self.unit.multiple } else { unit.multiple };
        }
        Ok(*self.sizes.entry(text).or_insert(unit.size().map_err(|error| cell.locate(error))?))
    }
}
