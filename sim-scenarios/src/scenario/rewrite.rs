//! What a study needs of a scenario's text to write a changed copy of it.

use std::path::Path;

use super::document::RonDocument;
use super::setting::segments;
use super::value::Value;
use super::written::Ron;
use super::{Scenario, Setting, outline};
use crate::{Error, Result};

impl Scenario {
    /// The number, time or rate that the text gives at `path`, if it gives one.
    pub(crate) fn number_at(&self, path: &str) -> Option<f64> {
        let value = self.value_at(path)?;
        value.time().or_else(|_| value.rate()).ok()
    }

    /// Whether the text gives the field at `path`.
    pub(crate) fn gives(&self, path: &str) -> bool {
        self.value_at(path).is_some_and(|value| !value.is_none())
    }

    /// This scenario on the rows of its tables from one date until before another.
    pub(crate) fn between(&self, from: &str, to: &str) -> Result<Self> {
        let mut settings = Vec::new();
        for path in tables(self.document.root(), "") {
            let ends = [("from", from), ("to", to)].into_iter().filter(|(_, date)| !date.is_empty());
            settings.extend(ends.map(|(end, date)| {
                Setting::new(&format!("{path}.{end}"), Ron::text(date).on_one_line(usize::MAX).unwrap_or_default())
            }));
        }
        if settings.is_empty() {
            return Err(Error::input("it reads no table with dates")
                .within(self.name())
                .help("give it a level such as `rate: Csv(path: …)`"));
        }
        settings.push(Setting::new("name", format_args!("{} {from}..{to}", self.name())));
        self.with(&settings)
    }

    fn value_at(&self, path: &str) -> Option<Value<'_>> {
        segments(path).try_fold(self.document.root(), |value, segment| value.child(segment))
    }

    /// Its text for a file at `destination`, with each relative path still leading to the same file.
    pub(crate) fn text_for(&self, destination: &Path) -> Result<String> {
        let mut text = self.text().to_owned();
        let Some(home) = self.context.folder.as_ref().filter(|_| !self.data_files().is_empty()) else {
            return Ok(text);
        };
        let real = |folder: &Path| Path::new(".").join(folder).canonicalize().ok();
        let new_home = destination.parent().and_then(real);
        if new_home == real(home) {
            return Ok(text);
        }
        // From the last to the first, so that the earlier places stay true.
        for literal in strings(&self.document).into_iter().rev() {
            let Ok(written) = ron::from_str::<String>(literal) else { continue };
            let file = home.join(&written);
            if Path::new(&written).is_relative() && self.data_files().contains(&file) {
                let moved = || pathdiff::diff_paths(real(file.parent()?)?.join(file.file_name()?), new_home.as_ref()?);
                let moved = moved().and_then(|path| ron::to_string(&portable(&path)?).ok()).ok_or_else(|| {
                    Error::input(format_args!("{} cannot be named from {}", file.display(), destination.display()))
                        .help("write the new scenario beside the old one")
                })?;
                text.replace_range(self.document.span(literal), &moved);
            }
        }
        Ok(text)
    }
}

/// The paths of the `Csv` levels in `value`, which is at `path`.
fn tables(value: Value<'_>, path: &str) -> Vec<String> {
    if value.is("Csv") {
        return vec![path.to_owned()];
    }
    let parts = value.parts().unwrap_or_default().into_iter().enumerate();
    let inner = |(index, (name, part)): (usize, (&str, Value<'_>))| match name {
        "" => tables(part, &format!("{path}.{index}")),
        _ => tables(part, &format!("{path}.{name}")),
    };
    parts.flat_map(inner).collect()
}

/// A relative path with slashes, which every system reads.
fn portable(path: &Path) -> Option<String> {
    let text = path.to_str()?;
    Some(if path.is_relative() { text.replace(std::path::MAIN_SEPARATOR, "/") } else { text.to_owned() })
}

/// The strings of a document that may be paths or formulas, in order.
pub(super) fn strings(document: &RonDocument) -> Vec<&str> {
    let (mut found, mut waiting) = (Vec::new(), vec![document.root().text()]);
    while let Some(value) = waiting.pop() {
        if value.ends_with([')', ']']) {
            let is_label = |field: &str| ["name", "class"].iter().any(|label| label.eq_ignore_ascii_case(field));
            waiting.extend(outline::parts(value).into_iter().rev().filter(|part| !is_label(part.0)).map(|part| part.1));
        } else if value.ends_with(['"', '#']) {
            found.push(value);
        }
    }
    found
}
