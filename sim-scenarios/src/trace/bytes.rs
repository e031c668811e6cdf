//! Turns the bytes that a job moved into tasks and work.

use sim_core::MAX_TIME;
use sim_mapreduce::model::{ListedJob, ListedStage, TaskList, limits};

use crate::Result;
use crate::input::table::Table;

/// The parameters of `Trace(…)`, in bytes and seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    pub(crate) block_size: f64,
    pub(crate) reduce_size: f64,
    pub(crate) max_reduces: u32,
    pub(crate) throughput: f64,
    pub(crate) startup: f64,
    pub(crate) scale: f64,
}

impl Default for Conversion {
    fn default() -> Self {
        const MIB: f64 = 1024.0 * 1024.0;
        Self {
            block_size: 64.0 * MIB,
            reduce_size: 1024.0 * MIB,
            max_reduces: 1000,
            throughput: 16.0 * MIB,
            startup: 2.0,
            scale: 1.0,
        }
    }
}

impl Conversion {
    /// The job on `row`, from its input, shuffle and output bytes.
    pub(super) fn job(&self, table: &Table, row: usize, at: f64, bytes: [f64; 3]) -> Result<ListedJob> {
        let [input, shuffle, output] = bytes.map(|bytes| bytes * self.scale);
        let maps = (input / self.block_size).ceil().max(1.0);
        if maps > limits::TASKS.into() || (input + shuffle + output) / self.throughput + self.startup > MAX_TIME {
            let cause =
                format_args!("this job is over the limit of {} map tasks or {MAX_TIME:e} s of work", limits::TASKS);
            return Err(table
                .row_error(row, cause)
                .help("check the row, or raise the trace's `block_size` or lower its `scale`"));
        }
        let share = |count: f64, startup: f64, bytes: f64| TaskList::Equal {
            count: count as u32,
            work: startup + bytes / count / self.throughput,
        };
        if shuffle == 0.0 {
            return Ok(ListedJob::new(at, vec![ListedStage::map(share(maps, self.startup, input + output))]));
        }
        let reduces = ((shuffle + output) / self.reduce_size).round().clamp(1.0, self.max_reduces.into());
        let (shuffle, reduce) = (share(reduces, self.startup, shuffle), share(reduces, 0.0, output));
        Ok(ListedJob::new(at, ListedStage::map_and_reduce(share(maps, self.startup, input), shuffle, reduce)))
    }
}
