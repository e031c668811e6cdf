//! Which rows of a table a user wants.

use super::timestamps::{TimeOptions, Timestamps};
use crate::{Error, Result};

/// The most values that a message lists.
pub(super) const MOST_LISTED: usize = 10;

/// The settings that levels and traces share.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// The heading of the times.
    pub(crate) time: Option<String>,
    pub(crate) times: TimeOptions,
    pub(crate) from: Option<String>,
    pub(crate) to: Option<String>,
    /// Headings and values. A row is wanted if, under each of these headings, it has one of the values.
    pub(crate) only: Vec<(String, String)>,
}

/// The first few different `names`, with commas.
pub(crate) fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut seen = Vec::<String>::new();
    for name in names {
        match seen.iter().any(|other| other == name.as_ref()) {
            true => {}
            false if seen.len() == MOST_LISTED => return seen.join(", ") + ", …",
            false => seen.push(name.as_ref().to_owned()),
        }
    }
    seen.join(", ")
}

impl Selection {
    /// From the first of `timestamps` that is in the range, to the range's end, which may be infinite.
    pub(crate) fn range(&self, timestamps: &Timestamps, file: &str) -> Result<std::ops::Range<f64>> {
        let bound = |text: &Option<String>, name, default| {
            text.as_ref()
                .map_or(Ok(default), |text| timestamps.find(text).map_err(|error| error.within(name).within(file)))
        };
        let range = bound(&self.from, "from", f64::NEG_INFINITY)?..bound(&self.to, "to", f64::INFINITY)?;
        let times = || timestamps.seconds.iter().copied();
        let first = times().filter(|time| range.contains(time)).reduce(f64::min).ok_or_else(|| {
            let [first, last] = [f64::min, f64::max].map(|pick| timestamps.show(times().reduce(pick).unwrap_or(0.0)));
            Error::input(format_args!("no row of {file} is at or after `from` and before `to`"))
                .help(format_args!("its rows run from {first} to {last}"))
        })?;
        Ok(first..range.end)
    }
}
