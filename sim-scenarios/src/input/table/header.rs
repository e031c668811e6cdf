//! Where a table starts in its file, and how its lines part into cells.

use std::io::{Chain, Read};

use csv::StringRecord;

use super::{MAX_COLUMNS, is_gap};
use crate::input::text::TextFile;
use crate::input::timestamps::is_date;
use crate::input::units::{parse_bytes, parse_time};

/// How far down the header is looked for.
const MAX_PREAMBLE: usize = 100;

/// How a line parts into cells.
#[derive(Clone)]
pub(crate) enum Split {
    At(u8),
    /// At any run of spaces and tabs.
    Blanks,
    /// At these bytes, where the dashes of a ruler under the header start.
    Ruled(Vec<usize>),
}

/// A row that starts a table.
pub(crate) struct Header {
    pub(crate) split: Split,
    pub(crate) cells: Vec<String>,
    pub(crate) above: Vec<Vec<String>>,
    pub(crate) line: u32,
}

/// The rows of a text that are not empty.
pub(super) struct Rows<R> {
    reader: csv::Reader<Chain<R, &'static [u8]>>,
    split: Split,
}

/// A cell's value. Quotes are still there if a space came before them.
pub(super) fn tidy(cell: &str) -> &str {
    if let [b'#'..=b'~', .., b'#'..=b'~'] = cell.as_bytes() {
        return cell;
    }
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Whether a row under a header could only give its units, as `s,jobs/min` does.
pub(super) fn are_units<'a>(mut cells: impl Iterator<Item = &'a str>) -> bool {
    cells.all(|cell| {
        let is_named = parse_time(&format!("1{cell}")).is_ok() || parse_bytes(&format!("1{cell}")).is_ok();
        let is_word = cell.starts_with(char::is_alphabetic) || cell.starts_with("1/");
        let is_unit = is_word && (is_named || cell.contains('/') || cell == "UTC");
        is_gap(cell) || ((is_unit || cell.starts_with(['(', '[', '/', '%'])) && !is_date(cell))
    })
}

impl Split {
    fn ruled(line: &str) -> Option<Self> {
        let starts: Vec<_> = [0].into_iter().chain(line.match_indices(" -").map(|(at, _)| at + 1)).collect();
        (starts.len() > 1 && line.starts_with('-') && line.chars().all(|c| "- ".contains(c)))
            .then_some(Self::Ruled(starts))
    }

    /// Of a whole line. One that does not keep to its ruler stays whole.
    fn cells(&self, line: &str) -> StringRecord {
        let Self::Ruled(starts) = self else { return line.split_whitespace().collect() };
        if starts[1..].iter().any(|&start| line.as_bytes().get(start - 1).is_some_and(|&before| before != b' ')) {
            return [line].into_iter().collect();
        }
        let ends = starts[1..].iter().copied().chain([line.len()]);
        starts.iter().zip(ends).map(|(&start, end)| line.get(start..end.min(line.len())).unwrap_or("")).collect()
    }
}

impl<R: Read> Rows<R> {
    pub(super) fn new(text: R, split: Split, has_quoting: bool) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).terminator(csv::Terminator::Any(b'\n'));
        match split {
            Split::At(separator) => builder.delimiter(separator).quoting(has_quoting),
            _ => builder.delimiter(b'\r').quoting(false),
        };
        Self { reader: builder.from_reader(text.chain(&b"\n"[..])), split }
    }

    /// The number of the last line that was read.
    pub(super) fn line(&self) -> u32 {
        self.reader.position().line() as u32 - 1
    }

    /// Whether there was another. Rulers count as empty.
    pub(super) fn next(&mut self, record: &mut StringRecord) -> csv::Result<bool> {
        while self.reader.read_record(record)? {
            if !matches!(self.split, Split::At(_)) {
                *record = self.split.cells(&record[0]);
            }
            if record.iter().any(|cell| !tidy(cell).trim_start_matches(['-', '+', ':']).is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Header {
    /// The row with the best `score`, which also sees the row below; the earliest among equals. Every way to part the
    /// lines is tried. None if no row scores above 0.
    pub(crate) fn find(head: &TextFile, score: impl Fn(&[&str], &[&str]) -> usize) -> Option<Self> {
        let ruled = head.text.lines().take(MAX_PREAMBLE).find_map(Split::ruled);
        let splits = ruled.into_iter().chain(b",;\t| ".map(Split::At)).chain([Split::Blanks]);
        splits
            .rev()
            .filter_map(|split| Self::find_by(head, split, &score))
            .max_by_key(|found| found.0)
            .map(|found| found.1)
    }

    /// Likewise for one `split`, and with the score.
    pub(crate) fn find_by(
        head: &TextFile,
        split: Split,
        score: impl Fn(&[&str], &[&str]) -> usize,
    ) -> Option<(usize, Self)> {
        let (mut rows, mut record) = (Rows::new(head.text.as_bytes(), split.clone(), true), StringRecord::new());
        let mut top = Vec::<(u32, StringRecord)>::new();
        while top.len() <= MAX_PREAMBLE && rows.next(&mut record).ok()? {
            let heads =
                |above: &StringRecord| above.len() == record.len() && above.iter().skip(1).any(|cell| !cell.is_empty());
            if !(top.last().is_some_and(|above| heads(&above.1)) && are_units(record.iter().map(tidy))) {
                top.push((rows.line(), record.clone()));
            }
        }
        let cells: Vec<Vec<_>> = top.iter().map(|row| row.1.iter().take(MAX_COLUMNS).map(tidy).collect()).collect();
        let points = |index: usize| (score(&cells[index], cells.get(index + 1).map_or(&[], Vec::as_slice)), index);
        let (points, index) = (0..top.len().min(MAX_PREAMBLE)).rev().map(points).max_by_key(|found| found.0)?;
        let mut above: Vec<Vec<_>> =
            top[..=index].iter().map(|row| row.1.iter().map(|cell| tidy(cell).to_owned()).collect()).collect();
        (points > 0).then_some((points, Self { split, cells: above.pop()?, above, line: top[index].0 }))
    }

    /// For a format without headings, whose data start at `line`.
    pub(crate) fn above(line: u32, split: Split, titles: &[&str]) -> Self {
        Self { split, cells: titles.iter().map(|&title| title.to_owned()).collect(), above: Vec::new(), line: line - 1 }
    }
}
