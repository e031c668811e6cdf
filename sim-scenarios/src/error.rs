use std::any::Any;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use sim_mapreduce::cluster::{Halt, HaltCause};
use sim_mapreduce::model::ModelError;

use crate::printable::printable;

/// The most names that are listed beside a likely one.
const MOST_OFFERED: usize = 16;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to try. It displays as a message for people.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or an argument is wrong.
    Input,
    /// The input is sound, but the work could not be finished.
    Run,
}

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    cause: String,
    note: Option<String>,
    help: Option<String>,
    place: Option<Place>,
    /// Whether it refuses a value for being no count.
    wants_count: bool,
    /// The outcome of a study that failed only to write its files.
    outcome: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line_number: usize,
    line: String,
    span: Range<usize>,
}

impl Error {
    /// Bad input.
    #[doc(hidden)]
    pub fn input(cause: impl Display) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    /// Work that could not be finished.
    #[doc(hidden)]
    pub fn run(cause: impl Display) -> Self {
        Self::new(ErrorKind::Run, cause)
    }

    fn new(kind: ErrorKind, cause: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            cause: shortened(cause.to_string()),
            note: None,
            help: None,
            place: None,
            wants_count: false,
            outcome: None,
        }))
    }

    /// Adds what to try.
    #[doc(hidden)]
    #[must_use]
    pub fn help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Names the field or column that the cause is about.
    #[must_use]
    pub(crate) fn within(mut self, field: &str) -> Self {
        if !field.is_empty() {
            self.0.cause = format!("{field}: {}", self.0.cause);
        }
        self
    }

    /// Suggests the known name nearest to `found`, and lists them all.
    #[must_use]
    pub(crate) fn suggest<'a>(self, found: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let ending = format!("_{}", found.trim().to_lowercase());
        let kinds: Vec<_> = known.iter().copied().filter(|name| name.ends_with(&ending)).collect();
        match nearest(found, &known) {
            _ if kinds.len() > 1 => self.help(format_args!("say which: {}", kinds.join(", "))),
            Some(name) if known.len() == 1 || known.len() > MOST_OFFERED => {
                self.help(format_args!("did you mean `{name}`?"))
            }
            Some(name) => self.help(format_args!("did you mean `{name}`? The choices are {}", known.join(", "))),
            None => self.help(format_args!("expected one of: {}", known.join(", "))),
        }
    }

    /// Points at some bytes of a file's text, unless the error has a place already.
    #[must_use]
    pub(crate) fn at(mut self, file: &str, text: &str, span: Range<usize>) -> Self {
        let before = &text[..span.start];
        let start = before.rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let end = text[span.start..].find(['\n', '\r']).map_or(text.len(), |at| span.start + at);
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        self.0.place.get_or_insert_with(|| Place {
            file: file.to_owned(),
            line_number: breaks + 1,
            line: text[start..end].to_owned(),
            span: span.start - start..span.end.min(end) - start,
        });
        self
    }

    /// Likewise, for one `line` of a file.
    #[must_use]
    pub(crate) fn on_line(mut self, file: &str, line_number: u32, line: String, span: Range<usize>) -> Self {
        self.0.place.get_or_insert(Place { file: file.to_owned(), line_number: line_number as usize, line, span });
        self
    }

    /// Marks it as the refusal of a value that is no count.
    #[must_use]
    pub(crate) fn of_count(mut self) -> Self {
        self.0.wants_count = true;
        self
    }

    pub(crate) fn wants_count(&self) -> bool {
        self.0.wants_count
    }

    /// The outcome that [`keeping`] left with it.
    pub(crate) fn outcome<T: Any>(&self) -> Option<&T> {
        self.0.outcome.as_ref()?.downcast_ref()
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// All its text but the leading `error:`, for those who have a label of their own.
    #[doc(hidden)]
    pub fn unlabelled(&self) -> String {
        self.to_string().trim_start_matches("error: ").to_owned()
    }

    /// The cause and what to try, without the source line.
    pub(crate) fn on_one_line(&self) -> String {
        [Some(&self.0.cause), self.0.note.as_ref(), self.0.help.as_ref()]
            .into_iter()
            .flatten()
            .map(|part| part.replace('\n', " "))
            .collect::<Vec<_>>()
            .join("; ")
    }

    /// The line that it points at, from 1, and the text there before and at the fault.
    pub(crate) fn position(&self) -> Option<(usize, &str, &str)> {
        let Place { line_number, line, span, .. } = self.0.place.as_ref()?;
        Some((*line_number, &line[..span.start], &line[span.clone()]))
    }

    /// The cause alone, on one line.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

/// `outcome` if its files were `written`, and otherwise the error, which holds it so that it can still be shown.
pub(crate) fn keeping<T: Any + Send + Sync>(written: Result<()>, outcome: T) -> Result<T> {
    let Err(mut error) = written else { return Ok(outcome) };
    error.0.outcome = Some(Arc::new(outcome));
    Err(error)
}

/// The known name that `found` is most likely a slip for.
pub(crate) fn nearest<'a>(found: &str, known: &[&'a str]) -> Option<&'a str> {
    let found = found.chars().take(100).collect::<String>().to_lowercase();
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&found, &name.to_lowercase()), *name));
    scored.filter(|(score, _)| *score > 0.78).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// A cause can quote the input, which can be any length.
fn shortened(cause: String) -> String {
    match cause.len() > 600 {
        true => format!(
            "{} … {}",
            &cause[..cause.floor_char_boundary(200)],
            &cause[cause.floor_char_boundary(cause.len() - 200)..]
        ),
        false => cause,
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.0.cause));
        if let Some(place) = &self.0.place {
            let snippet = Snippet::source(&place.line).path(&place.file).line_start(place.line_number);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(place.span.clone())));
        }
        let group = group.elements(self.0.note.iter().map(|note| Level::NOTE.message(note)));
        let help = self.0.help.iter().map(|help| Level::HELP.message(printable(help)));
        formatter.write_str(&Renderer::plain().render(&[group.elements(help)]))
    }
}

impl std::error::Error for Error {}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::input(error.reason).within(&error.path).help(error.help)
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        let mut error = Self::run(&halt).help(halt.cause.help());
        if let HaltCause::Controller(failure) = &halt.cause {
            error.0.note = failure.note().map(|note| note.lines().map(printable).collect::<Vec<_>>().join("\n"));
        }
        error
    }
}
