//! Recorded workloads: SWIM files, the Standard Workload Format, and tables of jobs.

mod bytes;
mod classes;
mod headings;
mod run_table;
mod schedulers;
mod swf;
mod swim;
mod work_table;

use std::path::Path;

pub(crate) use bytes::Conversion;
pub(crate) use classes::{ListBuilder, size_name};
pub(crate) use headings::Named;
use sim_mapreduce::model::JobList;

use crate::input::reading::{Reading, usual_step};
use crate::input::selection::Selection;
use crate::input::source::TextStream;
use crate::input::table::{Column, Header, Unread};
use crate::input::timestamps::{TimeColumn, Timestamps};

use crate::{Error, Result};

/// How to make jobs of a file.
#[derive(Default)]
pub(crate) struct TraceOptions {
    pub(crate) selection: Selection,
    pub(crate) named: Named,
    pub(crate) conversion: Conversion,
    /// Whether the user says that it is SWIM's, whatever its gaps.
    pub(crate) is_swim: bool,
}

/// The jobs of a file.
pub(crate) struct Trace {
    /// On the clock of `timestamps`.
    pub(crate) list: JobList,
    pub(crate) timestamps: Timestamps,
    /// The time of the earliest.
    pub(crate) first: f64,
    pub(crate) reading: Reading,
}

impl Trace {
    /// Has `add` make a job of each of the `timestamps` that is in the selected range, given its number and its time.
    fn new(
        time: TimeColumn<'_>,
        timestamps: Timestamps,
        selection: &Selection,
        mut add: impl FnMut(&mut ListBuilder, usize, f64) -> Result<()>,
    ) -> Result<Self> {
        let name = &time.time.table.name;
        let (range, mut builder, mut times) = (selection.range(&timestamps, name)?, ListBuilder::default(), Vec::new());
        for (index, &at) in timestamps.seconds.iter().enumerate().filter(|(_, at)| range.contains(at)) {
            add(&mut builder, index, at)?;
            times.push(at);
        }
        times.sort_by(f64::total_cmp);
        let (first, last) = (range.start, times[times.len() - 1]);
        let reading = Reading {
            rows: times.len() as u64,
            step: usual_step(times.iter().copied()),
            mean: (last > first).then(|| (times.len() - 1) as f64 / (last - first)),
            unit: "/s",
            ..Reading::new(name, time.title(), &timestamps, [first, last])
        };
        Ok(Self { list: builder.list, timestamps, first, reading })
    }

    /// Says which `columns` made the jobs, and how.
    fn made_of<'a>(mut self, columns: impl IntoIterator<Item = Column<'a>>, values: &str) -> Self {
        self.reading.columns = columns.into_iter().map(|column| column.title.to_owned()).collect();
        self.reading.values = values.to_owned();
        self
    }
}

impl TraceOptions {
    /// Reads the jobs in the file at `path`. Anything it passes over is added to `notes`.
    pub(crate) fn read(&self, path: &Path, notes: &mut Vec<String>) -> Result<Trace> {
        let source = TextStream::open(path)?;
        let (head, has_names) = (&source.head, self.selection.time.is_some() || self.named.all().next().is_some());
        let without_header = |format: &str| match has_names {
            true => Err(Error::input(format_args!("{} is in {format}, which has no headings", head.name))
                .help("leave out `time` and the other names of columns")),
            false => Ok(()),
        };
        schedulers::refuse_lists_without_times(head)?;
        let header = headings::find(head, self).filter(|_| !self.is_swim);
        let trace = if source.is_json {
            self.read_table(Unread::json(source)?, notes)?
        } else if let Some(start) = swf::find(head) {
            without_header("the Standard Workload Format")?;
            swf::read(Unread::new(source, start)?, &self.selection, notes)?
        } else if let Some(start) = swim::find(head, self.is_swim).filter(|_| header.is_none()) {
            without_header("SWIM's format")?;
            swim::read(Unread::new(source, start)?, self)?
        } else if let Some(header) = header.or_else(|| Header::find(head, headings::of_any_header)) {
            self.read_table(Unread::new(source, header)?, notes)?
        } else {
            let help = "a table of jobs has a header such as `submit,run_time,processors`; a SWIM file has six columns \
                        and no header, and an SWF file has 18";
            let error = Error::input("this is neither a table of jobs, nor a SWIM or SWF file").help(help);
            return Err(head.point(error, 0..head.text.len()));
        };
        notes.extend(trace.timestamps.doubt.iter().map(|doubt| format!("{}: {doubt}", trace.reading.path)));
        Ok(trace)
    }

    fn read_table(&self, unread: Unread<'_>, notes: &mut Vec<String>) -> Result<Trace> {
        match self.named.run_time.is_none() && self.named.end.is_none() && work_table::is_one(&unread.top) {
            true => work_table::read(unread, self, notes),
            false => run_table::read(unread, self, notes),
        }
    }
}

/// Whether `file` has the marks of something that [`TraceOptions::read`] takes.
#[cfg(feature = "histories")]
pub(crate) fn is_trace(file: &crate::input::text::TextFile) -> bool {
    let Ok(source) = TextStream::new(file.name.clone(), file.text.as_bytes()) else { return false };
    let (head, options) = (&source.head, TraceOptions::default());
    match (swf::find(head), headings::find(head, &options), swim::find(head, false)) {
        (Some(_), ..) => true,
        (_, Some(header), _) => {
            Unread::new(source, header).is_ok_and(|unread| unread.top.first_of(headings::SUBMIT).is_some())
        }
        (.., start) => start
            .is_some_and(|start| Unread::new(source, start).and_then(|unread| swim::read(unread, &options)).is_ok()),
    }
}
