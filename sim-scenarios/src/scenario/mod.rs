//! Scenario files: found, changed by settings, read once, and turned into a model; or written from one.

mod cache;
mod cluster;
mod control;
mod design;
mod document;
mod draft;
mod examples;
mod form;
mod formula;
mod hadoop;
mod kind;
mod law;
pub(crate) mod lesson;
mod level;
mod links;
mod outline;
mod packed;
mod params;
mod patience;
pub(crate) mod plant_model;
mod policy;
mod quantities;
mod recorded;
mod rewrite;
mod root;
mod run;
mod setting;

mod value;
mod workload;
mod written;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytesize::ByteSize;
use document::RonDocument;
pub(crate) use draft::Draft;
pub use examples::Example;
pub(crate) use packed::Packed;
pub(crate) use quantities::spelling;
pub use setting::Setting;
use sim_mapreduce::control::Law;
use sim_mapreduce::model::{Model, Spec};
use value::Value;

use crate::input::reading::Reading;
use crate::input::text::TextFile;
use crate::policy::Policy;
use crate::{Error, Result};

/// The newest version of the scenario language.
const FORMAT: u64 = 1;
const MAX_SIZE: ByteSize = ByteSize::mib(16);

/// A scenario that was read and found valid.
#[derive(Clone, Debug)]
pub struct Scenario {
    name: String,
    model: Model,
    document: RonDocument,
    context: Context,
    /// Its own file and others that are read with it, each with what was passed over there.
    sources: Vec<(PathBuf, Vec<String>)>,
}

/// What reading a scenario needs and finds besides its text.
#[derive(Clone, Debug, Default)]
struct Context {
    /// Where its paths start. Without one, it may read no file.
    folder: Option<PathBuf>,
    /// The files that it names.
    files: Vec<PathBuf>,
    /// Where each is, by the name that it has in the text. One entered beforehand is not looked for.
    places: BTreeMap<String, PathBuf>,
    /// The files that levels were read from, each with the seconds that it covers.
    recordings: Vec<(String, f64)>,
    /// How each table was read.
    readings: Vec<Reading>,
    notes: Vec<String>,
    /// The cores of a node, by which a policy file may state its target.
    cores: u32,
    /// The policy file that the law was read from.
    policy: Option<Arc<Policy>>,
    law: LawSource,
    memory: cache::SharedCache,
}

/// Where the law of a `control` section comes from.
#[derive(Clone, Debug, Default)]
enum LawSource {
    #[default]
    Text,
    /// The text, which may leave it out.
    Awaited,
    Given(Box<Law>),
}

impl Scenario {
    /// Reads the file at `source`, or else the built-in scenario of that name, with `settings` applied.
    pub fn load(source: impl AsRef<Path>, settings: &[Setting]) -> Result<Self> {
        Self::find(source.as_ref(), LawSource::Text, settings)
    }

    /// Like [`Self::load`], ahead of [`Self::with_law`]: `control` may give bounds alone. Until it gets
    /// a law, such a cluster keeps its starting size.
    pub fn load_for_law(source: impl AsRef<Path>, settings: &[Setting]) -> Result<Self> {
        Self::find(source.as_ref(), LawSource::Awaited, settings)
    }

    fn find(path: &Path, law: LawSource, settings: &[Setting]) -> Result<Self> {
        let is_bare_name = path.extension().is_none() && path.components().count() == 1;
        if is_bare_name && !path.is_file() {
            return Self::example(&path.to_string_lossy(), law, settings);
        }
        let context = Context { folder: path.parent().map(Path::to_owned), law, ..Context::default() };
        let mut scenario = Self::read(RonDocument::new(TextFile::read(path, MAX_SIZE)?)?, context, settings)?;
        scenario.add_source(path, Vec::new());
        Ok(scenario)
    }

    /// A built-in scenario, whose paths start at the current folder.
    pub(crate) fn built_in(name: &str, settings: &[Setting]) -> Result<Self> {
        Self::example(name, LawSource::Text, settings)
    }

    fn example(name: &str, law: LawSource, settings: &[Setting]) -> Result<Self> {
        let example = Example::named(name)?;
        let file = TextFile { name: example.name.to_owned(), text: example.text.to_owned() };
        Self::read(
            RonDocument::new(file)?,
            Context { folder: Some(PathBuf::new()), law, ..Context::default() },
            settings,
        )
    }

    /// Reads a scenario from RON text. It can name no file.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() as u64 > MAX_SIZE.as_u64() {
            return Err(Error::input(format_args!("the scenario is over the size limit of {MAX_SIZE}")));
        }
        Self::read(
            RonDocument::new(TextFile { name: "scenario".to_owned(), text: text.to_owned() })?,
            Context::default(),
            &[],
        )
    }

    /// For the Python package: [`Self::load`], or [`Self::load_for_law`], as if `text` were the file
    /// `name` in `folder`.
    #[doc(hidden)]
    pub fn from_text(text: &str, name: &str, folder: &Path, awaits_law: bool, settings: &[Setting]) -> Result<Self> {
        let document = RonDocument::new(TextFile::decode(name.to_owned(), text.as_bytes(), MAX_SIZE)?)?;
        let law = if awaits_law { LawSource::Awaited } else { LawSource::Text };
        Self::read(document, Context { folder: Some(folder.to_owned()), law, ..Context::default() }, settings)
    }

    /// This scenario with further settings applied. A law from [`Self::with_law`] stays.
    pub fn with(&self, settings: &[Setting]) -> Result<Self> {
        if let LawSource::Given(law) = &self.context.law
            && let Some(setting) = settings.iter().find(|setting| setting.is_within("control.law"))
        {
            return Err(control::replaced(law).within(&setting.to_string()));
        }
        self.read_again(self.context.law.clone(), settings)
    }

    /// This scenario under another law, such as one's own, within the bounds of its `control` section.
    ///
    /// Its text then names no law, so it cannot pass for a run of the one replaced.
    pub fn with_law(&self, law: Law) -> Result<Self> {
        let has_own = self.document.root().child("control").and_then(|control| control.child("law")).is_some();
        self.read_again(
            LawSource::Given(Box::new(law)),
            has_own.then(|| Setting::new("control.law", "None")).as_slice(),
        )
    }

    /// Whether its law came from [`Self::with_law`], so that its text does not decide its results.
    pub(crate) fn has_given_law(&self) -> bool {
        matches!(self.context.law, LawSource::Given(_))
    }

    fn read_again(&self, law: LawSource, settings: &[Setting]) -> Result<Self> {
        let Context { folder, memory, .. } = &self.context;
        let context = Context { folder: folder.clone(), law, memory: memory.clone(), ..Context::default() };
        let mut scenario = Self::read(self.document.clone(), context, settings)?;
        self.sources.iter().for_each(|(path, notes)| scenario.add_source(path, notes.clone()));
        Ok(scenario)
    }

    fn read(mut document: RonDocument, mut context: Context, settings: &[Setting]) -> Result<Self> {
        settings.iter().try_for_each(|setting| document.apply(setting))?;
        check_format(document.root())?;
        let filled = params::filled(&document, &mut context.notes)?;
        let root = filled.as_ref().unwrap_or(&document).root();
        let mut name = None;
        let spec = form::read(root, root::blank(), &mut context, |form| name = root::declare(form, None))?;
        let model = checked(spec, root)?;
        let law = root.child("control").and_then(|control| control.child("law")).filter(|law| !law.is_none());
        let model = law.and_then(|law| design::designed(&model, law)).unwrap_or(model);
        context.notes.extend(context.recordings.iter().filter_map(|(file, end)| run::overrun(&model, file, *end)));
        context.notes.extend(cluster::notes(&model));
        context.notes.extend(model.instability().as_ref().map(ToString::to_string));
        context.notes.extend(model.law_doubts());
        let stem = Path::new(document.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name: name.unwrap_or(stem), model, document, context, sources: Vec::new() })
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

    /// The policy file that its law was read from.
    pub(crate) fn policy(&self) -> Option<&Policy> {
        self.context.policy.as_deref()
    }

    /// How each table that it names was read.
    pub(crate) fn readings(&self) -> &[Reading] {
        &self.context.readings
    }

    /// Counts another file among the inputs, so that no output replaces it and its notes are shown.
    pub(crate) fn add_source(&mut self, path: &Path, notes: Vec<String>) {
        self.context.notes.extend(notes.iter().cloned());
        self.sources.push((path.to_owned(), notes));
    }

    /// An error that points at the field with this path, or at the nearest that encloses it.
    pub(crate) fn error_at(&self, path: &str, cause: String) -> Error {
        self.document.root().nearest(path).error_in(path, cause)
    }

    /// Every file that was read.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().map(|source| &source.0).chain(self.data_files())
    }

    /// The files that the scenario names.
    pub(crate) fn data_files(&self) -> &[PathBuf] {
        &self.context.files
    }
}

fn checked(spec: Spec, root: Value<'_>) -> Result<Model> {
    Model::new(spec).map_err(|error| root.nearest(&error.path).error_in(&error.path, error.reason).help(error.help))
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
