//! Finds the files, tells each one's format by its content, and reads it.

mod archive;
mod codec;
mod fault_events;
mod fault_table;
mod jhist;
mod rumen;
mod sls;
mod source;
mod spark;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use fault_table::LogColumns;
use source::ByteStream;

use super::facts::{FileFacts, SparkCounts};
use super::job::Job;
use super::spark::{Application, ApplicationKind};
use crate::input::table;
use crate::input::text::TextFile;
use crate::output::format::counted;
use crate::output::printable;
use crate::{Error, Result};

/// In all the files together. A job, and a task without an attempt, count as one each.
const MAX_ATTEMPTS: usize = 20_000_000;
/// In a folder, a file with one of these extensions must be readable.
const OURS: [&str; 4] = ["jhist", "json", "csv", "tsv"];

/// One node's outage, in seconds on its log's clock.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) system: String,
    /// Empty if the log does not say.
    pub(crate) node: String,
    pub(crate) start: f64,
    /// None if it was still down when the log ended.
    pub(crate) end: Option<f64>,
}

/// All that some files hold.
#[derive(Default)]
pub(crate) struct Records {
    /// In the order of submission.
    pub(crate) jobs: Vec<Job>,
    /// Spark's, in the order of their starts.
    pub(crate) applications: Vec<Application>,
    /// The faults of each failure log.
    pub(crate) logs: Vec<Vec<Fault>>,
    /// The hosts of each topology.
    topologies: Vec<HashSet<Arc<str>>>,
    pub(crate) files: Vec<FileFacts>,
    /// What was passed over.
    pub(crate) notes: Vec<String>,
}

/// What one file holds.
#[derive(Default)]
pub(super) struct Content {
    pub(super) jobs: Vec<Job>,
    pub(super) faults: Vec<Fault>,
    pub(super) racks: usize,
    notes: Vec<String>,
    pub(super) hosts: HashSet<Arc<str>>,
    /// Counts towards [`MAX_ATTEMPTS`], with those of earlier files.
    attempts: usize,
    /// With those of earlier files, since a log can have many.
    spark: spark::Logs,
    pub(super) spark_counts: Option<SparkCounts>,
    /// The bytes of event logs that it unpacked to.
    unpacked: u64,
}

fn too_many() -> Error {
    Error::input(format_args!("the histories are over the limit of {MAX_ATTEMPTS} task attempts"))
        .help("use a shorter period")
}

impl Content {
    /// One name for a host, which histories also write as `/rack/host`, with escaped dots, or with a port.
    fn host(&mut self, written: Option<&str>) -> Option<Arc<str>> {
        let written = written?;
        let name = match written.strip_prefix("tracker_") {
            Some(tracker) => tracker.split(':').next()?,
            None => written.rsplit('/').next()?,
        };
        let name: Arc<str> = name.replace('\\', "").into();
        if name.is_empty() || &*name == "UNKNOWN" {
            return None;
        }
        self.hosts.insert(name.clone());
        self.hosts.get(&name).cloned()
    }

    fn add(&mut self, job: Job) -> Result<()> {
        self.attempts += 1 + job.tasks.iter().map(|task| task.attempts.len().max(1)).sum::<usize>();
        self.jobs.push(job);
        if self.attempts > MAX_ATTEMPTS { Err(too_many()) } else { Ok(()) }
    }

    fn add_rack(&mut self, hosts: impl Iterator<Item = String>) {
        self.racks += 1;
        hosts.for_each(|host| _ = self.host(Some(&host)));
    }
}

type Reader = fn(&mut ByteStream, &mut Content) -> Result<()>;

/// A JSON file's format is that of the first of these keys in it.
const JSON_FORMATS: [(&str, &[&str], Reader); 6] = [
    ("rumen", &["jobID", "mapTasks", "submitTime", "jobProperties", "reduceTasks", "otherTasks"], rumen::jobs),
    ("rumen-topology", &["children"], rumen::topology),
    ("sls", &["job.tasks", "job.start.ms", "num.nodes"], sls::jobs),
    ("sls-synth", &["workloads", "job_classes", "nodes_per_rack", "rand_seed"], sls::synthetic),
    ("sls-nodes", &["rack"], sls::nodes),
    ("infinitehbd", &["event_time"], fault_events::read),
];

fn streamed_format(head: &[u8]) -> Option<(&'static str, Reader)> {
    let text = String::from_utf8_lossy(head);
    match head.trim_ascii_start() {
        _ if head.starts_with(jhist::JSON) => Some(("jhist-json", jhist::read)),
        _ if head.starts_with(jhist::BINARY) => Some(("jhist-binary", jhist::read)),
        [b'{' | b'[', ..] => {
            let first = |keys: &[&str]| keys.iter().filter_map(|key| text.find(&format!("\"{key}\""))).min();
            let found = JSON_FORMATS.iter().filter_map(|&(name, keys, reader)| Some((first(keys)?, (name, reader))));
            found.min_by_key(|found| found.0).map(|found| found.1)
        }
        _ => None,
    }
}

/// Reads a file of any format but a table, and names the format.
fn read_stream(source: &mut ByteStream<'_>, content: &mut Content) -> Result<Option<&'static str>> {
    if spark::is_log(source) {
        return spark::read(source, content).map(|()| Some(spark::FORMAT));
    } else if !spark::is_placeholder(source) {
        source.check_head()?;
    }
    streamed_format(&source.head).map(|(name, reader)| reader(source, content).map(|()| name)).transpose()
}

/// Reads all that it knows in a zip archive, and names the format of the first.
fn read_archive(path: &Path, content: &mut Content) -> Result<Option<&'static str>> {
    let (mut format, mut foreign) = (None, Vec::new());
    archive::each_member(path, |mut member| {
        match read_stream(&mut member, content)? {
            Some(found) => format = format.or(Some(found)),
            None => foreign.extend((!member.head.is_empty()).then_some(member.name)),
        }
        Ok(())
    })?;
    content.notes.extend((!foreign.is_empty()).then(|| format!("passed over {}", some_of("file", &foreign))));
    Ok(format)
}

/// Reads a file that may be a table, which prose can pass for. It is one that must be readable.
fn read_table(mut source: ByteStream<'_>, columns: &LogColumns, content: &mut Content) -> Result<&'static str> {
    if [&b"Meta VERSION=\""[..], b"Job JOBID=\""].iter().any(|start| source.head.starts_with(start)) {
        let help = "convert it with Rumen, as in `hadoop org.apache.hadoop.tools.rumen.TraceBuilder trace.json \
                    topology.json FOLDER`, and give mrsim those two files";
        return Err(source
            .error_at(1, "this is a job history in Hadoop 1's own format, which mrsim does not read")
            .help(help));
    }
    // Otherwise the commas of JSON would pass for a table's.
    let breaks = (0..source.head.len()).filter(|&at| source.head[at] == b'\n');
    if breaks.take(100).any(|at| streamed_format(&source.head[at..]).is_some()) {
        return Err(source.error_at(1, "there is text above the JSON").help("remove it: JSON has no comments"));
    }
    let bytes = source.rest(table::MAX_SIZE)?;
    let file = TextFile::decode(source.name, &bytes, table::MAX_SIZE)?;
    match fault_table::find(&file, columns)? {
        Some(table) => fault_table::read(&table, columns, content).map(|()| "failure-table"),
        None if file.text.trim().is_empty() => {
            Err(Error::input(format_args!("{} is empty", file.name)).help("copy it again"))
        }
        None if spark::is_console_output(&file.text) => {
            Err(Error::input(format_args!("{}: this is no event log, but the text that a program printed", file.name))
                .help("Spark writes an event log into spark.eventLog.dir, if spark.eventLog.enabled is true"))
        }
        None if crate::trace::is_trace(&file) => {
            Err(Error::input(format_args!("{} is a trace: it has no task attempts to import or replay", file.name))
                .help(format_args!("name it in a scenario, as `arrivals: Trace(path: {:?})`", file.name)))
        }
        None => Err(fault_table::unknown(&file)),
    }
}

/// Each file at or under `path`, and whether it must be readable.
fn files_at(path: &Path) -> impl Iterator<Item = Result<(PathBuf, bool)>> {
    let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let is_no_file = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() || (entry.depth() > 0 && archive::is_litter(entry.path()))
    };
    entries.filter(move |entry| !entry.as_ref().is_ok_and(is_no_file)).map(move |entry| {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
            Error::input(format_args!("cannot read {}: {cause}", error.path().unwrap_or(path).display()))
                .help("check the path")
        })?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let extension = name.trim_end_matches(".gz").trim_end_matches(".xz").rsplit('.').next().unwrap_or_default();
        let is_needed = entry.depth() == 0 || (OURS.contains(&extension) && !name.starts_with('.'));
        Ok((entry.into_path(), is_needed))
    })
}

/// `3 files (a, b, c)`, naming only the first few.
pub(crate) fn some_of(noun: &str, names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(3).map(|name| printable(name.as_ref())).collect();
    let more = if names.len() > shown.len() { ", …" } else { "" };
    format!("{} ({}{more})", counted(names.len() as u64, noun), shown.join(", "))
}

impl Records {
    /// Reads files, and folders with all that is under them. Spark's applications are taken to be of `kind`, if given.
    pub(crate) fn read(paths: &[PathBuf], columns: &LogColumns, kind: Option<ApplicationKind>) -> Result<Self> {
        let (mut records, mut attempts, mut spark) = (Self::default(), 0, spark::Logs::default());
        let (mut foreign, mut seen) = (Vec::new(), HashSet::new());
        for path in paths {
            let (earlier, mut is_excused, mut refusal) = (records.files.len(), false, None);
            for file in files_at(path) {
                let (file, is_needed) = file?;
                if !seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
                    is_excused = true;
                    continue;
                }
                let mut content = Content { attempts, spark, ..Content::default() };
                let mut source = ByteStream::open(&file)?;
                let is_placeholder = spark::is_placeholder(&source);
                let format = if source.head.starts_with(archive::MAGIC) {
                    read_archive(&file, &mut content)?
                } else if let Some(format) = read_stream(&mut source, &mut content)? {
                    Some(format)
                } else if is_needed && !is_placeholder {
                    read_table(source, columns, &mut content).map_err(|error| _ = refusal.get_or_insert(error)).ok()
                } else {
                    None
                };
                (attempts, spark) = (content.attempts, std::mem::take(&mut content.spark));
                match format {
                    Some(format) => records.take(file, format, content),
                    None if is_placeholder => is_excused |= paths.len() > 1,
                    None => foreign.push(file.display().to_string()),
                }
            }
            // Platforms leave files of their own beside event logs.
            let found = &records.files[earlier..];
            if let Some(error) = refusal.filter(|_| found.iter().all(|file| file.format != spark::FORMAT)) {
                return Err(error);
            }
            if found.is_empty() && !is_excused {
                let cause = format_args!("{} holds no job history and no failure log", path.display());
                return Err(Error::input(cause).help("name one of its files to see why"));
            }
        }
        records.applications = Application::all(spark.finish(&mut records.notes)?, kind, &mut records.notes);
        if !foreign.is_empty() {
            records.notes.push(format!(
                "passed over {} of other formats; name one to have it read as a table",
                some_of("file", &foreign)
            ));
        }
        records.order_jobs();
        Ok(records)
    }

    fn take(&mut self, path: PathBuf, format: &'static str, mut content: Content) {
        self.files.push(FileFacts::of(path, format, &content));
        self.jobs.append(&mut content.jobs);
        self.logs.extend((!content.faults.is_empty()).then_some(content.faults));
        self.topologies.extend((content.racks > 0).then_some(content.hosts));
        self.notes.append(&mut content.notes);
    }

    fn order_jobs(&mut self) {
        self.jobs.sort_by_key(|job| job.submit);
        let (mut seen, mut repeats) = (HashSet::new(), Vec::new());
        self.jobs.retain(|job| {
            let is_new = seen.insert((job.cluster.clone(), job.id.clone(), job.submit));
            repeats.extend((!is_new).then(|| job.id.clone()));
            is_new
        });
        if !repeats.is_empty() {
            self.notes.push(format!("left out the second copy of {}", some_of("job", &repeats)));
        }
        let untimed = self.jobs.iter().flat_map(Job::attempts).filter(|(_, attempt)| attempt.span.is_none()).count();
        if untimed > 0 {
            self.notes.push(format!("left out {} without usable times", counted(untimed as u64, "task attempt")));
        }
    }

    /// The size that the files state for the cluster of `jobs`. A topology must have one of their hosts, if they
    /// name any.
    pub(crate) fn stated_nodes(&self, jobs: &[&Job]) -> Option<u32> {
        let own = super::shape::hosts(jobs);
        let theirs = self.topologies.iter().filter(|all| own.is_empty() || own.iter().any(|&host| all.contains(host)));
        let listed = theirs.map(|all| all.len().max(own.len()) as u32).max();
        jobs.iter().find_map(|job| job.stated.nodes).or(listed)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path)
    }
}
