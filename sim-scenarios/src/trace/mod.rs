//! Recorded workloads: SWIM files, and tables of jobs.

mod bytes;
mod classes;
mod job_table;
mod swim;

use std::path::Path;

pub(crate) use bytes::Conversion;
pub(crate) use classes::{ListBuilder, size_name};
use sim_mapreduce::model::JobList;

use crate::input::table;
use crate::input::text::TextFile;
use crate::{Error, Result};

/// Reads the jobs in the file at `path`. Anything it passes over is added to `notes`.
pub(crate) fn read(path: &Path, conversion: &Conversion, notes: &mut Vec<String>) -> Result<JobList> {
    let file = table::read(path)?;
    if let Some(table) = job_table::find(&file)? {
        return job_table::read(&table, conversion, notes);
    }
    match swim::find(&file)? {
        Some(table) => swim::read(&table, conversion),
        None => {
            let help = "a table of jobs has a header such as `submit,maps,map_work,reduces,reduce_work` or \
                        `submit,input_bytes,shuffle_bytes,output_bytes`; a SWIM file has six columns and no header";
            Err(file
                .point(Error::input("this is neither a table of jobs nor a SWIM file").help(help), 0..file.text.len()))
        }
    }
}

/// Whether `file` looks like something that [`read`] takes.
pub(crate) fn is_trace(file: &TextFile) -> bool {
    [job_table::find(file), swim::find(file)].iter().any(|table| matches!(table, Ok(Some(_))))
}
