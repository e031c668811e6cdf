use serde::Serialize;

use crate::{Error, Result};

/// A built-in scenario: a file of `scenarios/`, embedded in the program.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its folder.
    pub topic: &'static str,
    /// The name that commands take it by.
    pub name: &'static str,
    /// Its RON text.
    pub text: &'static str,
}

impl Example {
    /// All of them, by topic and name.
    pub const ALL: &[Example] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

    /// The one with this name, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|example| example.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::input(format_args!("there is no file or built-in scenario named `{name}`"))
                .suggest(name, Self::ALL.iter().map(|example| example.name))
        })
    }

    /// What it shows: its first comment line.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().and_then(|line| line.strip_prefix("//")).unwrap_or_default().trim()
    }
}
