//! Gathers the files of a log that Spark or Databricks rolled over.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use crate::history::read::source::COPY_AGAIN;
use crate::history::spark::log::Log;
use crate::{Error, Result};

/// A file's place in its log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// Spark's `events_<number>_<application>`, and whether it was compacted from all up to that number.
    Numbered(u64, bool),
    /// Databricks' `eventlog-<date>--<hour>-<minute>`.
    Dated(String),
    /// Databricks' `eventlog`, or a log in one file.
    Last,
}

/// The log that a file of this name is a part of, among those of its folder, and its place there.
fn part(name: &str) -> Option<(&str, Place)> {
    const ENDINGS: [&str; 8] = ["gz", "xz", "zstd", "lz4", "lzf", "snappy", "compact", "inprogress"];
    let mut pieces = name.split('.');
    let stem = pieces.next().filter(|_| pieces.all(|ending| ENDINGS.contains(&ending)))?;
    if let Some((number, application)) = stem.strip_prefix("events_").and_then(|rest| rest.split_once('_')) {
        return Some((application, Place::Numbered(number.parse().ok()?, name.ends_with(".compact"))));
    }
    match stem.strip_prefix("eventlog")? {
        "" => Some(("", Place::Last)),
        date if date.contains("--") && date.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()) => {
            Some(("", Place::Dated(date.to_owned())))
        }
        _ => None,
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

pub(super) fn is_part(path: &str) -> bool {
    part(file_name(path)).is_some()
}

/// Whether Spark may not have written to a file of this name yet, or never will.
pub(super) fn may_be_empty(path: &str) -> bool {
    is_part(path) || file_name(path).starts_with("appstatus_") || path.ends_with(".inprogress")
}

/// One file that was read.
pub(super) struct Part {
    name: String,
    /// The line in which it stops short, if it does.
    pub(super) cut: Option<u64>,
    /// The count that Databricks writes at its top.
    pub(super) number: Option<u64>,
}

#[derive(Default)]
struct LogParts {
    log: Log,
    parts: BTreeMap<Place, Part>,
}

/// The logs that were begun. The order in which their files are read does not matter.
#[derive(Default)]
pub(in crate::history::read) struct Logs {
    all: Vec<LogParts>,
    /// Where the rolled ones are, by their folder and name.
    rolled: HashMap<(PathBuf, String), usize>,
}

impl Logs {
    /// The log that the file at `path` belongs to. None if this part was read, as from a packed copy.
    pub(super) fn open(&mut self, path: &str) -> Option<(&mut Log, &mut Part)> {
        let (index, place) = match part(file_name(path)) {
            Some((log, place)) => {
                let folder = std::path::absolute(path).unwrap_or_else(|_| path.into()).with_file_name("");
                (*self.rolled.entry((folder, log.to_owned())).or_insert(self.all.len()), place)
            }
            None => (self.all.len(), Place::Last),
        };
        self.all.resize_with(self.all.len().max(index + 1), LogParts::default);
        let LogParts { log, parts } = &mut self.all[index];
        if parts.contains_key(&place) {
            return None;
        }
        let part = parts.entry(place).or_insert(Part { name: path.to_owned(), cut: None, number: None });
        Some((log, part))
    }

    /// The logs, unless one has a hole: that would pass for time in which the driver was busy.
    pub(in crate::history::read) fn finish(self, notes: &mut Vec<String>) -> Result<Vec<Log>> {
        self.all.into_iter().map(|gathered| gathered.finish(notes)).collect()
    }
}

impl LogParts {
    fn finish(mut self, notes: &mut Vec<String>) -> Result<Log> {
        let number = |(place, part): (&Place, &Part)| match *place {
            Place::Numbered(number, _) => Some(number),
            _ => part.number,
        };
        for (earlier, later) in self.parts.iter().zip(self.parts.iter().skip(1)) {
            let Part { name, cut, .. } = earlier.1;
            if let Some(line) = cut {
                return Err(Error::input(format_args!("{name}:{line}: it stops short, and later parts follow"))
                    .help(COPY_AGAIN));
            }
            if number(earlier).zip(number(later)).is_some_and(|(earlier, later)| later > earlier.saturating_add(1)) {
                return Err(Error::input(format_args!("a part is missing between {name} and {}", later.1.name))
                    .help("copy the whole folder of the log"));
            }
        }
        if let Some((_, part)) = self.parts.iter().find(|part| matches!(part.0, Place::Numbered(_, true))) {
            return Err(Error::input(format_args!("{}: compaction has dropped this log's finished jobs", part.name))
                .help("use a log that was kept whole: see spark.history.fs.eventLog.rolling.maxFilesToRetain"));
        }
        if let Some(Part { name, cut, .. }) = self.parts.into_values().next_back() {
            notes.extend(cut.map(|line| format!("{name}:{line}: the log stops short, and was read up to this line")));
            self.log.source = name;
        }
        Ok(self.log)
    }
}
