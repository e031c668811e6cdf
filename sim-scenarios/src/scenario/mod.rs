//! Scenario files: found, changed by settings, read once, and turned into a model.

mod cluster;
mod document;
mod examples;
mod quantities;
mod run;
mod setting;
mod value;
mod workload;

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use document::Document;
pub use examples::Example;
pub use setting::Setting;
use sim_mapreduce::model::{Model, Spec};
use value::Value;

use crate::input::text::TextFile;
use crate::{Error, Result};

/// The newest version of the scenario language.
const FORMAT: u64 = 1;
const MAX_SIZE: ByteSize = ByteSize::mib(16);

/// A scenario that was read and found valid.
#[derive(Clone, Debug)]
pub struct Scenario {
    name: String,
    model: Model,
    document: Document,
    context: Context,
}

/// What reading a scenario needs and finds besides its text.
#[derive(Clone, Debug, Default)]
struct Context {
    /// Where its paths start. Without one, it may read no file.
    folder: Option<PathBuf>,
    files: Vec<PathBuf>,
    notes: Vec<String>,
}

impl Scenario {
    /// Reads the file at `source`, or else the built-in scenario of that name, with `settings` applied.
    pub fn load(source: impl AsRef<Path>, settings: &[Setting]) -> Result<Self> {
        let path = source.as_ref();
        let is_bare_name = path.extension().is_none() && path.components().count() == 1;
        if is_bare_name && !path.is_file() {
            let example = Example::named(&path.to_string_lossy())?;
            let file = TextFile { name: example.name.to_owned(), text: example.text.to_owned() };
            return Self::read(
                Document::new(file)?,
                Context { folder: Some(PathBuf::new()), ..Context::default() },
                settings,
            );
        }
        let context =
            Context { folder: path.parent().map(Path::to_owned), files: vec![path.to_owned()], notes: Vec::new() };
        Self::read(Document::new(TextFile::read(path, MAX_SIZE)?)?, context, settings)
    }

    /// Reads a scenario from RON text. It can name no file.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() as u64 > MAX_SIZE.as_u64() {
            return Err(Error::input(format_args!("the scenario is over the size limit of {MAX_SIZE}")));
        }
        Self::read(
            Document::new(TextFile { name: "scenario".to_owned(), text: text.to_owned() })?,
            Context::default(),
            &[],
        )
    }

    /// This scenario with further settings applied.
    pub fn with(&self, settings: &[Setting]) -> Result<Self> {
        Self::read(self.document.clone(), Context { notes: Vec::new(), ..self.context.clone() }, settings)
    }

    fn read(mut document: Document, mut context: Context, settings: &[Setting]) -> Result<Self> {
        settings.iter().try_for_each(|setting| document.apply(setting))?;
        let root = document.root();
        check_format(root)?;
        let [_, name, workload, cluster, failures, admission, run] =
            root.fields(["format", "name", "workload", "cluster", "failures", "admission", "run"])?;
        let (arrivals, jobs, scale) = workload::read(workload.required()?, &mut context)?;
        let mut spec = Spec::new(arrivals, jobs, sim_core::Level::fixed(0));
        spec.workload.scale = scale;
        cluster::read(cluster.required()?, &mut spec.cluster)?;
        failures.read_into(&mut spec.failures, cluster::failures)?;
        admission.read_into(&mut spec.admission, cluster::admission)?;
        spec.run = run.or(spec.run, |value| run::read(value, spec.run.until))?;
        let model = Model::new(spec)
            .map_err(|error| root.nearest(&error.path).error_in(&error.path, error.reason).help(error.help))?;
        context.notes.extend(cluster::notes(&model));
        let stem = Path::new(document.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name: name.or(stem, Value::string)?, model, document, context })
    }

    /// Its `name`, or else that of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it describes.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Its RON text, with the settings written in.
    pub fn text(&self) -> &str {
        self.document.text()
    }

    /// What was valid but is probably not what was meant.
    pub fn warnings(&self) -> &[String] {
        &self.context.notes
    }

    /// The files it was read from.
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.context.files
    }
}

/// Comes before all other checks, since a newer format may have fields that are unknown here.
fn check_format(root: Value<'_>) -> Result<()> {
    let Some(value) = root.child("format") else { return Ok(()) };
    match value.count::<u64>()? {
        1..=FORMAT => Ok(()),
        0 => Err(value.error("there is no format 0").help("leave `format` out, or use 1")),
        newer => Err(value
            .error(format_args!("this file is in format {newer}, but this mrsim reads only up to format {FORMAT}"))
            .help("install a newer mrsim")),
    }
}
