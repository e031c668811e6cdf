use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a controller has to say about one run, besides its actions.
///
/// The default journal counts marks but does not keep them, so it never grows with the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    counters: BTreeMap<String, u64>,
    warnings: Vec<String>,
    marks: Option<Vec<Mark>>,
}

/// An instant worth showing on a plot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    /// Seconds since the start.
    pub time: f64,
    /// The counter that went up then, or `resizes` for a change of the size.
    pub name: String,
}

impl Journal {
    /// Keeps the marks from here on.
    pub fn keep_marks(&mut self) {
        self.marks.get_or_insert_default();
    }

    /// Adds the counters and the warnings of another run.
    pub(crate) fn absorb(&mut self, other: &Self) {
        other.counters.iter().for_each(|(name, count)| *self.counters.entry(name.clone()).or_default() += count);
        other.warnings.iter().for_each(|warning| self.warn(warning));
    }

    /// Adds one to a counter.
    pub fn count(&mut self, name: &str) {
        match self.counters.get_mut(name) {
            Some(count) => *count += 1,
            None => _ = self.counters.insert(name.to_owned(), 1),
        }
    }

    /// Adds one to a counter, and marks the instant.
    pub fn mark(&mut self, name: &str, time: f64) {
        self.count(name);
        self.note(name, time);
    }

    /// Marks an instant without counting it.
    pub(crate) fn note(&mut self, name: &str, time: f64) {
        if let Some(marks) = &mut self.marks {
            marks.push(Mark { time, name: name.to_owned() });
        }
    }

    /// Adds a warning for the user, unless the same words are there already.
    pub fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|known| known == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// The counters that are above 0, by name.
    pub fn counters(&self) -> &BTreeMap<String, u64> {
        &self.counters
    }

    /// The warnings, oldest first.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The marks, oldest first, if they are kept.
    pub fn marks(&self) -> &[Mark] {
        self.marks.as_deref().unwrap_or_default()
    }
}
