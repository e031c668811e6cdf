//! Declares the fields of a section once, for reading and for writing.
//!
//! A declaration is a function with a line for each field: its name, its place in the value, and its [`Kind`].
//!
//! ```text
//! fn sensors(form: &mut Form<'_, Sensors>) {
//!     form.field("period", |sensors| &mut sensors.period, TIME);
//! }
//! ```
//!
//! A field's default is what its place holds when its line is reached. Writing goes through the same lines from the
//! same start, so it leaves out just what reading would fill in.

use super::Context;
use super::kind::{Kind, Maybe, Switch, unwritable};
use super::value::Value;
use super::written::Ron;
use crate::{Error, Result};

/// A section that is being read or written.
pub(super) struct Form<'a, T> {
    /// The fields so far, and the defaults of the rest.
    pub(super) value: T,
    names: Vec<&'static str>,
    /// The first error. It waits until all names are known, since a misspelt name is the likelier cause.
    error: Option<Error>,
    task: Access<'a, T>,
}

enum Access<'a, T> {
    Read { owner: Value<'a>, parts: &'a [(&'a str, Value<'a>)], context: &'a mut Context },
    Write { source: T, parts: Vec<(&'static str, Ron)> },
}

/// Reads the fields of `owner` into `blank`.
pub(super) fn read<T>(
    owner: Value<'_>,
    blank: T,
    context: &mut Context,
    declare: impl FnOnce(&mut Form<'_, T>),
) -> Result<T> {
    let parts = owner.named_parts();
    let task = Access::Read { owner, parts: parts.as_deref().unwrap_or_default(), context };
    let mut form = Form { value: blank, names: Vec::new(), error: None, task };
    declare(&mut form);
    owner.check_names(parts.as_deref(), &form.names)?;
    form.error.map_or(Ok(form.value), Err)
}

/// Writes the fields that turn `blank` into `source`.
pub(super) fn write<T: PartialEq>(source: T, blank: T, declare: impl FnOnce(&mut Form<'_, T>)) -> Result<Ron> {
    let task = Access::Write { source, parts: Vec::new() };
    let mut form = Form { value: blank, names: Vec::new(), error: None, task };
    declare(&mut form);
    match (form.error, form.task) {
        (Some(error), _) => Err(error),
        (None, Access::Write { source, parts }) if source == form.value => Ok(Ron::group(parts)),
        _ => Err(unwritable("a value that no field stands for")),
    }
}

/// The names that a declaration has.
fn names<T: Clone>(blank: T, declare: impl FnOnce(&mut Form<'_, T>)) -> Vec<&'static str> {
    let task = Access::Write { source: blank.clone(), parts: Vec::new() };
    let mut form = Form { value: blank, names: Vec::new(), error: None, task };
    declare(&mut form);
    form.names
}

impl<'a, T> Form<'a, T> {
    /// A field that may be left out.
    pub(super) fn field<K: Kind>(&mut self, name: &'static str, at: impl Fn(&mut T) -> &mut K::Item, kind: K) {
        self.required_if(false, name, at, kind);
    }

    /// A field that is None if it is left out.
    pub(super) fn optional<K: Kind>(
        &mut self,
        name: &'static str,
        at: impl Fn(&mut T) -> &mut Option<K::Item>,
        kind: K,
    ) {
        self.field(name, at, Maybe(kind));
    }

    /// A field that must be given.
    pub(super) fn required<K: Kind>(&mut self, name: &'static str, at: impl Fn(&mut T) -> &mut K::Item, kind: K) {
        self.required_if(true, name, at, kind);
    }

    pub(super) fn required_if<K: Kind>(
        &mut self,
        is_required: bool,
        name: &'static str,
        at: impl Fn(&mut T) -> &mut K::Item,
        kind: K,
    ) {
        let item = match &mut self.task {
            Access::Read { .. } => None,
            Access::Write { source, .. } => Some(at(source)).filter(|item| is_required || *item != at(&mut self.value)),
        };
        let item = item.cloned();
        match self.loose(name, item, kind) {
            Some(item) => *at(&mut self.value) = item,
            None if is_required => self.missing(name),
            None => {}
        }
    }

    /// A field that has no place of its own in the value. Returns what was read, or else `item` once it is written.
    pub(super) fn loose<K: Kind>(&mut self, name: &'static str, item: Option<K::Item>, kind: K) -> Option<K::Item> {
        self.names.push(name);
        let given = if K::READS_NONE { self.part(name) } else { self.given(name) };
        let passed = match &mut self.task {
            _ if self.error.is_some() => return None,
            Access::Read { context, .. } => kind.read(given?, context),
            Access::Write { parts, .. } => {
                let item = item?;
                kind.write(&item).map(|ron| parts.push((name, ron))).map(|()| item).map_err(|error| error.within(name))
            }
        };
        passed.map_err(|error| self.error = Some(error)).ok()
    }

    /// A field that only sets others, such as a preset. It is never written.
    pub(super) fn shorthand(&mut self, name: &'static str, read: impl FnOnce(&mut T, Value<'a>) -> Result<()>) {
        self.names.push(name);
        if let Some(value) = self.given(name) {
            self.when_read(|own, _, _| read(own, value));
        }
    }

    /// Checks or completes what has been read so far. It is also given the section's text.
    pub(super) fn when_read(&mut self, step: impl FnOnce(&mut T, Value<'a>, &mut Context) -> Result<()>) {
        if let (None, Access::Read { owner, context, .. }) = (&self.error, &mut self.task) {
            self.error = step(&mut self.value, *owner, context).err();
        }
    }

    /// Refuses a text for want of the field `name`.
    pub(super) fn missing(&mut self, name: &str) {
        self.when_read(|_, owner, _| Err(owner.missing(name)));
    }

    /// The text of a field, if it is being read and is given.
    pub(super) fn given(&self, name: &str) -> Option<Value<'a>> {
        self.part(name).filter(|value| !value.is_none())
    }

    /// The value that is being written, if one is.
    pub(super) fn source(&self) -> Option<&T> {
        match &self.task {
            Access::Read { .. } => None,
            Access::Write { source, .. } => Some(source),
        }
    }

    fn part(&self, name: &str) -> Option<Value<'a>> {
        let Access::Read { parts, .. } = self.task else { return None };
        parts.iter().find(|part| part.0.eq_ignore_ascii_case(name)).map(|part| part.1)
    }
}

/// Fields in round brackets: the value that holds their defaults, and their declaration.
#[derive(Clone, Copy)]
pub(super) struct Section<T, D: Fn(&mut Form<'_, T>)>(pub(super) T, pub(super) D);

impl<T: Clone + PartialEq, D: Fn(&mut Form<'_, T>)> Kind for Section<T, D> {
    type Item = T;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<T> {
        if !value.text().ends_with(')') {
            return Err(value.expected_section(&names(self.0.clone(), &self.1)));
        }
        read(value, self.0.clone(), context, &self.1)
    }

    fn write(&self, item: &T) -> Result<Ron> {
        write(item.clone(), self.0.clone(), &self.1)
    }
}

/// The fields after a name, as in `Pi(kp: -0.1)`. The name may stand without brackets.
#[derive(Clone, Copy)]
pub(super) struct Fields<T, D: Fn(&mut Form<'_, T>)>(pub(super) T, pub(super) D);

impl<T: Clone + PartialEq, D: Fn(&mut Form<'_, T>)> Kind for Fields<T, D> {
    type Item = T;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<T> {
        read(value, self.0.clone(), context, &self.1)
    }

    fn write(&self, item: &T) -> Result<Ron> {
        write(item.clone(), self.0.clone(), &self.1)
    }
}

/// Fields whose defaults a name before them may change, as in `Yarn(heartbeat: 3)`.
pub(super) struct Presets<T, D: Fn(&mut Form<'_, T>), const N: usize>(
    pub(super) [(&'static str, T); N],
    pub(super) Fields<T, D>,
);

impl<T: Clone + PartialEq, D: Fn(&mut Form<'_, T>), const N: usize> Kind for Presets<T, D, N> {
    type Item = T;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<T> {
        let Self(presets, Fields(plain, declare)) = self;
        let blank = if value.text().starts_with('(') { plain } else { value.pick("setting", presets)? };
        read(value, blank.clone(), context, declare)
    }

    /// Starts from whichever leaves the fewest fields to write.
    fn write(&self, item: &T) -> Result<Ron> {
        let Self(presets, Fields(plain, declare)) = self;
        let starts = presets.iter().map(|(name, preset)| (*name, preset)).chain([("", plain)]);
        let ways = starts.map(|(name, blank)| Ok(write(item.clone(), blank.clone(), declare)?.named(name)));
        ways.min_by_key(|way| way.as_ref().map_or(usize::MAX, Ron::len)).expect("there is the plain one")
    }
}

/// `Off`, `On`, or the fields of what is on.
pub(super) fn on_or_off<T: Clone + PartialEq>(on: T, declare: fn(&mut Form<'_, T>)) -> impl Kind<Item = Option<T>> {
    // The switch reads `Off` itself. It is named here so that an error lists it.
    Switch(Presets([("On", on.clone()), ("Off", on.clone())], Fields(on, declare)))
}
