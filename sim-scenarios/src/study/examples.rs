use std::fmt::{self, Display};

use serde::Serialize;

use super::{Header, Outcome};
use crate::output::format;
use crate::{Example, Result};

/// Built-in scenarios. They display as a list, or as the text of the one that was asked for.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Examples {
    /// The output's version.
    #[serde(flatten)]
    pub(crate) header: Header,
    /// The scenarios.
    pub(crate) examples: Vec<Example>,
}

/// The built-in scenario called `name`, or all of them.
pub(crate) fn examples(name: Option<&str>) -> Result<Examples> {
    let examples = name.map_or(Ok(Example::ALL.to_vec()), |name| Example::named(name).map(|example| vec![example]))?;
    Ok(Examples { header: Header::CURRENT, examples })
}

impl Outcome for Examples {}

impl Display for Examples {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.examples[..] {
            return out.write_str(only.text.trim_end());
        }
        let rows =
            self.examples.iter().map(|example| [example.name, example.topic, example.summary()].map(str::to_owned));
        writeln!(out, "{}\n", format::table(&["name", "topic", "what it shows"], "lll", rows))?;
        write!(out, "Run one with `mrsim run NAME`, or copy it with `mrsim examples NAME > mine.ron`.")
    }
}
