use std::fmt::{self, Display};
use std::str::FromStr;

use ron::value::RawValue;

use super::document::slip;
use crate::{Error, Result};

/// A change to a scenario, written `PATH=VALUE`: `cluster.nodes=8`, `workload.jobs[0].map.work=Exp(mean: 2)`.
#[derive(Clone, Debug, Eq)]
pub struct Setting {
    path: String,
    value: String,
    /// Where it was given, for errors.
    source: String,
}

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, &self.value) == (&other.path, &other.value)
    }
}

/// Fields whose value is text, whatever it looks like.
const TEXT_FIELDS: [&str; 7] = ["name", "path", "class", "queue", "column", "where", "time_format"];

/// The field names and list positions of a path. `jobs[0]` and `jobs.0` are the same.
pub(super) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.', '[', ']']).map(str::trim).filter(|segment| !segment.is_empty())
}

impl Setting {
    /// Sets `path` to `value`, which is RON. Text such as `15min` needs no quotes.
    pub fn new(path: &str, value: impl Display) -> Self {
        Self { path: path.trim().to_owned(), value: value.to_string().trim().to_owned(), source: "--set".to_owned() }
    }

    /// Has errors name `source`, such as a place in a file, before the setting.
    pub(crate) fn given_in(self, source: impl Display) -> Self {
        Self { source: source.to_string(), ..self }
    }

    /// The setting with where it was given.
    pub(super) fn as_given(&self) -> String {
        format!("{} {self}", self.source)
    }

    /// The path, as it was written.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The value, as it was written.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// Whether it sets the field at `path`, or a part of it.
    #[doc(hidden)]
    pub fn is_within(&self, path: &str) -> bool {
        let mut own = segments(&self.path);
        segments(path).all(|segment| own.next().is_some_and(|own| own.eq_ignore_ascii_case(segment)))
    }

    /// The value as RON. A shell drops quotes, so plain text gets them back.
    #[doc(hidden)]
    pub fn ron(&self) -> Result<String> {
        let is_list = self.value.starts_with("[\"");
        let takes_text = segments(&self.path).last().is_some_and(|field| TEXT_FIELDS.contains(&field)) && !is_list;
        // RON would take `PT5M` for a name.
        let takes_text = takes_text || (self.value.starts_with('P') && crate::parse_time(&self.value).is_ok());
        match RawValue::from_ron(&self.value) {
            Ok(value) if !takes_text || self.value.starts_with('"') => Ok(value.trim().get_ron().to_owned()),
            Err(error) if !takes_text && (self.value.is_empty() || self.value.contains(['(', '[', '"'])) => {
                let (cause, help) = match slip(&self.value, &error) {
                    Some((cause, help)) => (cause.to_owned(), help),
                    None => (error.code.to_string(), "write it as in a scenario file, and quote it for the shell"),
                };
                Err(Error::input(format_args!("the value is not valid: {cause}")).within(&self.as_given()).help(help))
            }
            _ => Ok(ron::to_string(&self.value).expect("any text can be written")),
        }
    }
}

impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A field as it stands in a file, or in a message, has a colon.
        match text.split_once(['=', ':']) {
            Some((path, value)) if segments(path).next().is_some() => Ok(Self::new(path, value)),
            _ => Err(Error::input(format_args!("`{text}` is not PATH=VALUE")).help("write it as in cluster.nodes=8")),
        }
    }
}

impl Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.path, self.value)
    }
}
