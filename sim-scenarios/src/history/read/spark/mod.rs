//! Spark's event logs: one JSON object a line, of which one line is held at a time.

mod event;
mod parts;
mod protocol;

use std::io::{self, BufRead, ErrorKind, Read};

use bytesize::ByteSize;

pub(super) use parts::Logs;
use serde::Deserialize;
use serde_json::error::Category;

use super::archive::{MAX_UNPACKED, too_large};
use super::source::ByteStream;
use super::{Content, MAX_ATTEMPTS, too_many};
use crate::{Error, Result};

pub(super) const FORMAT: &str = "spark";
/// An event that does not matter, such as a query's plan, is passed over unread if it is longer.
const LONG_LINE: ByteSize = ByteSize::mib(1);
const MAX_LINE: ByteSize = ByteSize::mib(256);
const MAX_BLANK_LINES: u32 = 100_000;

/// The first line of each of Databricks' parts.
#[derive(Deserialize)]
struct Rollover {
    #[serde(rename = "Rollover Number")]
    number: u64,
}

/// Whether any line of its head is one of Spark's events, since the first may be damaged. A later part of a log can
/// start with any event, at any length.
pub(super) fn is_log(source: &ByteStream<'_>) -> bool {
    let is_part = parts::is_part(&source.name);
    let is_event =
        |line: &str| line.starts_with('{') && line.contains("\"Event\"") && (is_part || line.contains("SparkListener"));
    String::from_utf8_lossy(&source.head).lines().any(is_event)
}

/// Whether it is what a driver or an executor prints, where most lines have one of log4j's levels.
pub(super) fn is_console_output(text: &str) -> bool {
    let has_level =
        |line: &&str| line.split(' ').take(5).any(|word| ["INFO", "WARN", "ERROR", "DEBUG"].contains(&word));
    let top = text.lines().take(100);
    2 * top.clone().filter(has_level).count() > top.count()
}

/// Whether it is a log with nothing in it yet, or the empty file that marks a rolled log's state.
pub(super) fn is_placeholder(source: &ByteStream<'_>) -> bool {
    source.head.is_empty() && parts::may_be_empty(&source.name)
}

/// Reads the next line, or leaves only a line break for a long one that does not matter. It is empty at the end.
fn next_line(source: &mut ByteStream<'_>, line: &mut Vec<u8>) -> io::Result<()> {
    line.clear();
    source.start_record();
    source.take(LONG_LINE.as_u64()).read_until(b'\n', line)?;
    if line.ends_with(b"\n") || (line.len() as u64) < LONG_LINE.as_u64() {
        return Ok(());
    }
    if event::can_be_skipped(line) {
        *line = b"\n".to_vec();
        return source.skip_until(b'\n').map(drop);
    }
    source.take(MAX_LINE.as_u64()).read_until(b'\n', line)?;
    match line.len() as u64 > MAX_LINE.as_u64() {
        true => Err(io::Error::other(format!("this event is over the size limit of {MAX_LINE}"))),
        false => Ok(()),
    }
}

/// The library's own message can quote the line, which may hold a secret.
fn damage(source: &ByteStream<'_>, line: u64, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = match (error.classify(), text.strip_prefix("missing field ")) {
        (Category::Eof, _) => "the line ends inside its event".to_owned(),
        (Category::Data, Some(field)) => format!("the event has no {}", field.split(" at line ").next().unwrap_or("")),
        (Category::Data, None) => format!("the value before column {} is of the wrong kind", error.column() + 1),
        _ => format!("the line is not JSON at column {}", error.column()),
    };
    source.error_at(line, cause).help("an event log has one event on each line: mend this one, or copy the log again")
}

pub(super) fn read(source: &mut ByteStream<'_>, content: &mut Content) -> Result<()> {
    let Some((log, part)) = content.spark.open(&source.name) else {
        content.notes.push(format!("left out {}, a second copy of a part of its log", source.name));
        return Ok(());
    };

    let (stages, tasks, held) = (log.stages.len(), log.tasks, log.records());
    let (mut line, mut blanks) = (Vec::new(), 0);
    part.cut = loop {
        let number = source.line;
        let is_cut = match next_line(source, &mut line) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => true,
            result => result.map(|()| false).map_err(|error| source.broken(error))?,
        };
        if number == 1 {
            part.number = serde_json::from_slice(&line).ok().map(|top: Rollover| top.number);
        }
        blanks = if line.trim_ascii().is_empty() { blanks + 1 } else { 0 };
        match if blanks > 0 { Ok(()) } else { event::add(&line, log) } {
            Err(error) if line.ends_with(b"\n") => return Err(damage(source, number, &error)),
            added if is_cut || added.is_err() => break Some(number),
            _ if line.is_empty() => break None,
            _ => {}
        }
        if log.is_mixed {
            return Err(source
                .error_at(number, "a second application starts here")
                .help("give each a file of its own"));
        } else if blanks > MAX_BLANK_LINES {
            return Err(source.broken(format_args!("over {MAX_BLANK_LINES} lines in a row hold no event")));
        } else if source.is_packed && content.unpacked + source.offset > MAX_UNPACKED.as_u64() {
            return Err(too_large(&source.name));
        } else if content.attempts + log.records() - held > MAX_ATTEMPTS {
            return Err(too_many().within(&format!("{}:{number}", source.name)));
        }
    };
    content.attempts += log.records() - held;
    content.unpacked += source.offset;
    let counts = content.spark_counts.get_or_insert_default();
    counts.stages += log.stages.len() - stages;
    counts.tasks += log.tasks - tasks;
    Ok(())
}
