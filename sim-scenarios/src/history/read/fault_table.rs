//! A table with a row for each outage: its node, its start and its end.

use unicode_normalization::UnicodeNormalization;

use super::{Content, Fault};
use crate::input::source::TextStream;
use crate::input::table::{Cell, Column, Header, Table, Unread, is_among, is_gap};
use crate::input::text::TextFile;
use crate::input::timestamps::{GivenAs, Stamps, TimeColumn, TimeOptions, Timestamps, parse_zone, without_suffix};
use crate::{Error, Result};

/// How to read failure logs that are tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LogColumns {
    /// The heading of the column that names the node, if it is not a usual one.
    pub node: Option<String>,
    /// Likewise, for when the node went down.
    pub start: Option<String>,
    /// Likewise, for when it was back.
    pub end: Option<String>,
    /// Headings and values. A row is kept if, for each of these headings, it has one of the values.
    pub only: Vec<(String, String)>,
    /// The unit of times that are numbers, or the format of dates as for strftime.
    pub time_format: Option<String>,
    /// The time zone of dates that name none.
    pub zone: Option<String>,
}

/// Each column's usual headings, in the order of preference. `nodenumz` and `prob …` are LANL's.
const USUAL: [&[&str]; 3] = [
    &["node", "node_id", "node_name", "host", "hostname", "machine", "server", "nodenumz"],
    &["start", "start_time", "started", "down_at", "failed_at", "prob started", "start_date", "time_start"],
    &["end", "end_time", "ended", "up_at", "repaired_at", "prob fixed", "end_date", "time_end"],
];
/// Nodes of one name in different systems are different nodes.
const SYSTEM: &[&str] = &["system", "cluster"];

/// What logs write for the end of an outage that goes on, besides the usual marks of no value.
const STILL_DOWN: [&str; 5] = ["ongoing", "open", "still down", "infinity", "0000-00-00 00:00:00"];

impl LogColumns {
    fn names(&self) -> [Vec<&str>; 3] {
        let given = [&self.node, &self.start, &self.end];
        std::array::from_fn(|which| given[which].as_deref().map_or(USUAL[which].to_vec(), |name| vec![name]))
    }
}

fn position(titles: &[&str], names: &[&str]) -> Option<usize> {
    let by = |stem: fn(&str) -> Option<&str>| {
        let is = |title: &str, name: &str| stem(title).is_some_and(|stem| is_among(stem, &[name]));
        names.iter().find_map(|name| titles.iter().position(|title| is(title, name)))
    };
    by(|title| Some(title)).or_else(|| by(|title| Some(without_suffix(title)?.0)))
}

/// The table, if a row has at least two of the three headings.
pub(super) fn find(file: &TextFile, columns: &LogColumns) -> Result<Option<Table>> {
    let (wanted, source) = (columns.names(), TextStream::new(file.name.clone(), file.text.as_bytes())?);
    let header = Header::find(&source.head, |titles, _| {
        // The usual names count too, so that a slip in a given one is reported as that.
        let is_there = |which: &usize| position(titles, &wanted[*which]).or(position(titles, USUAL[*which])).is_some();
        (0..3).filter(is_there).count().saturating_sub(1)
    });
    header.map(|header| Unread::new(source, header)?.load(&[], |_| true)).transpose()
}

fn is_still_down(end: Cell<'_>) -> bool {
    is_gap(end.text)
        || end.text.starts_with("9999-12-31")
        || STILL_DOWN.iter().any(|word| word.eq_ignore_ascii_case(end.text))
}

pub(super) fn read(table: &Table, columns: &LogColumns, content: &mut Content) -> Result<()> {
    let all: Vec<Column<'_>> = table.columns().collect();
    let titles: Vec<_> = all.iter().map(|column| column.title).collect();
    let column = |names: &[&str], flag: &str| {
        let index = position(&titles, names).ok_or_else(|| {
            let help = format_args!("name one with {flag}: the columns are {}", titles.join(", "));
            table.error(format_args!("the header has no `{}` column", names[0])).help(help)
        })?;
        let is_twin = |other: &usize| is_among(titles[*other], &[titles[index]]);
        match (index + 1..titles.len()).find(is_twin) {
            Some(twin) => Err(all[twin].error("two columns have this name").help("rename or remove one")),
            None => Ok(all[index]),
        }
    };
    let [node, start, end] = columns.names();
    let (node, start, end) =
        (column(&node, "--node-column")?, column(&start, "--start-column")?, column(&end, "--end-column")?);
    let only = columns.only.iter().map(|(title, value)| Ok((column(&[title], "--where")?, value.as_str())));
    let only = only.collect::<Result<Vec<_>>>()?;

    let matches = |row| {
        let has = |(column, value): &(Column<'_>, &str)| column.of(row).text.eq_ignore_ascii_case(value);
        only.iter().all(|one| only.iter().any(|other| other.0.index == one.0.index && has(other)))
    };

    // Both columns are read as one, so that their dates get one spelling and one origin.
    let (start, end) = (TimeColumn::new(start), TimeColumn::new(end));
    let ending = |row| Some((&end, row)).filter(|_| !is_still_down(end.time.of(row)));
    let places: Vec<_> = table.rows().flat_map(|row| [(&start, row)].into_iter().chain(ending(row))).collect();
    let zone = columns.zone.as_deref().map(parse_zone).transpose()?;
    let options =
        TimeOptions { format: columns.time_format.clone(), zone, given_as: GivenAs::Flag, ..TimeOptions::default() };
    let timestamps = Timestamps::read(Stamps { count: places.len(), place: &|index| places[index] }, &options)?;
    content.notes.extend(timestamps.doubt.iter().map(|doubt| format!("a failure log: {doubt}")));
    let mut times = timestamps.seconds.into_iter();
    let system = position(&titles, SYSTEM).map(|index| all[index]);
    for row in table.rows() {
        let (from, to) = (times.next().unwrap_or_default(), ending(row).and_then(|_| times.next()));
        if to.is_some_and(|to| to < from) {
            return Err(end.time.of(row).error("this outage ends before it starts").help("mend the row, or remove it"));
        }
        if matches(row) {
            let name = |column: Column<'_>| column.of(row).text.nfkc().flat_map(char::to_lowercase).collect::<String>();
            content.faults.push(Fault {
                system: system.map(name).unwrap_or_default(),
                node: name(node),
                start: from,
                end: to,
            });
        }
    }
    if content.faults.is_empty() {
        return Err(table.error("no row has the values that --where asks for").help("check their spelling"));
    }
    Ok(())
}

pub(super) fn unknown(file: &TextFile) -> Error {
    let help = "mrsim reads Rumen JSON, .jhist, SLS input, the InfiniteHBD trace, and tables with the columns node, \
                start and end; --node-column, --start-column and --end-column name others";
    file.point(Error::input("this is neither a job history nor a failure log").help(help), 0..file.text.len())
}
