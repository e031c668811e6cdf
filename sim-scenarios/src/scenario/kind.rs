//! The kinds of value that a field can hold, each with its reader and its writer.

use std::fmt::Display;

use super::Context;
use super::value::Value;
use super::written::Ron;
use crate::{Error, Result};

/// How a value is spelt. Reading what was written gives the value back.
pub(super) trait Kind {
    type Item: Clone + PartialEq;

    /// Whether it gives `None` a meaning. Otherwise that is the same as leaving the field out.
    const READS_NONE: bool = false;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item>;

    fn write(&self, item: &Self::Item) -> Result<Ron>;
}

pub(super) fn unwritable(what: impl Display) -> Error {
    Error::input(format_args!("{what} cannot be written in a scenario"))
}

/// A value without parts.
pub(super) struct Scalar<T> {
    pub(super) read: fn(Value<'_>) -> Result<T>,
    pub(super) write: fn(&T) -> Ron,
}

impl<T> Clone for Scalar<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Scalar<T> {}

impl<T: Clone + PartialEq> Kind for Scalar<T> {
    type Item = T;

    fn read(&self, value: Value<'_>, _: &mut Context) -> Result<T> {
        (self.read)(value)
    }

    fn write(&self, item: &T) -> Result<Ron> {
        Ok((self.write)(item))
    }
}

/// One of some names that take no arguments: what it is a choice of, and each name with its value.
pub(super) struct Choice<T: 'static>(pub(super) &'static str, pub(super) &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Kind for Choice<T> {
    type Item = T;

    fn read(&self, value: Value<'_>, _: &mut Context) -> Result<T> {
        value.choice(self.0, self.1)
    }

    fn write(&self, item: &T) -> Result<Ron> {
        let choice = self.1.iter().find(|choice| choice.1 == *item);
        choice.map(|choice| Ron::word(choice.0)).ok_or_else(|| unwritable(format_args!("this {}", self.0)))
    }
}

pub(super) struct List<K>(pub(super) K);

impl<K: Kind> Kind for List<K> {
    type Item = Vec<K::Item>;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        value.list(|item| self.0.read(item, context))
    }

    fn write(&self, items: &Self::Item) -> Result<Ron> {
        items.iter().map(|item| self.0.write(item)).collect::<Result<_>>().map(Ron::list)
    }
}

/// What is there only if its field is.
pub(super) struct Maybe<K>(pub(super) K);

impl<K: Kind> Kind for Maybe<K> {
    type Item = Option<K::Item>;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        self.0.read(value, context).map(Some)
    }

    fn write(&self, item: &Self::Item) -> Result<Ron> {
        self.0.write(item.as_ref().ok_or_else(|| unwritable("the lack of it"))?)
    }
}

/// What can be `Off`. So can `None` here, since it must be able to undo a preset.
pub(super) struct Switch<K>(pub(super) K);

impl<K: Kind> Kind for Switch<K> {
    type Item = Option<K::Item>;
    const READS_NONE: bool = true;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        match value.is("Off") || value.is("None") {
            true => value.tuple("Off").map(|[]| None),
            false => self.0.read(value, context).map(Some),
        }
    }

    fn write(&self, item: &Self::Item) -> Result<Ron> {
        item.as_ref().map_or(Ok(Ron::word("Off")), |item| self.0.write(item))
    }
}

/// A kind whose text must first pass a check.
pub(super) struct Guarded<K>(pub(super) fn(Value<'_>) -> Result<()>, pub(super) K);

impl<K: Kind> Kind for Guarded<K> {
    type Item = K::Item;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<K::Item> {
        (self.0)(value).and_then(|()| self.1.read(value, context))
    }

    fn write(&self, item: &K::Item) -> Result<Ron> {
        self.1.write(item)
    }
}

/// One unnamed value after a name: an example such as `Shared(4)`, and the value's kind.
pub(super) struct Wrapped<K>(pub(super) &'static str, pub(super) K);

impl<K: Kind> Kind for Wrapped<K> {
    type Item = K::Item;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<K::Item> {
        value.tuple(self.0).and_then(|[inner]| self.1.read(inner, context))
    }

    fn write(&self, item: &K::Item) -> Result<Ron> {
        Ok(Ron::group(vec![("", self.1.write(item)?)]))
    }
}

/// Two unnamed values: an example such as `(0, 5)`, and their kinds.
pub(super) struct Pair<A, B>(pub(super) &'static str, pub(super) A, pub(super) B);

impl<A: Kind, B: Kind> Kind for Pair<A, B> {
    type Item = (A::Item, B::Item);

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        let [first, second] = value.tuple(self.0)?;
        Ok((self.1.read(first, context)?, self.2.read(second, context)?))
    }

    fn write(&self, (first, second): &Self::Item) -> Result<Ron> {
        Ok(Ron::group(vec![("", self.1.write(first)?), ("", self.2.write(second)?)]))
    }
}

/// Two required fields after a name, as in `Split(map: 3, reduce: 1)`.
pub(super) struct Both<A, B>(pub(super) (&'static str, A), pub(super) (&'static str, B));

impl<A: Kind, B: Kind> Kind for Both<A, B> {
    type Item = (A::Item, B::Item);

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        let Self((first, of_first), (second, of_second)) = self;
        let [first, second] = value.fields([first, second])?;
        Ok((of_first.read(first.required()?, context)?, of_second.read(second.required()?, context)?))
    }

    fn write(&self, item: &Self::Item) -> Result<Ron> {
        let Self((first, of_first), (second, of_second)) = self;
        Ok(Ron::group(vec![(first, of_first.write(&item.0)?), (second, of_second.write(&item.1)?)]))
    }
}

/// Nothing after a name.
pub(super) struct Nothing;

impl Kind for Nothing {
    type Item = ();

    fn read(&self, value: Value<'_>, _: &mut Context) -> Result<()> {
        value.tuple(value.name()).map(|[]| ())
    }

    fn write(&self, (): &()) -> Result<Ron> {
        Ok(Ron::group(Vec::new()))
    }
}

/// An enum: what it is called in an error, and its cases.
pub(super) struct OneOf<T>(pub(super) &'static str, pub(super) Vec<Case<T>>);

type Reader<T> = dyn Fn(Value<'_>, &mut Context) -> Result<T>;
/// None for a value that belongs to another case.
type Writer<T> = dyn Fn(&T) -> Option<Result<Ron>>;

/// One case of an enum. Without a name, it is the case of a bare number.
pub(super) struct Case<T> {
    name: &'static str,
    read: Box<Reader<T>>,
    write: Box<Writer<T>>,
}

impl<T: 'static> Case<T> {
    /// `wrap` makes the enum's value from what `kind` reads, and `unwrap` undoes that.
    pub(super) fn new<K: Kind + 'static>(
        name: &'static str,
        kind: K,
        wrap: fn(K::Item) -> T,
        unwrap: fn(&T) -> Option<K::Item>,
    ) -> Self {
        let kind = std::rc::Rc::new(kind);
        let reader = kind.clone();
        Self {
            name,
            read: Box::new(move |value, context| reader.read(value, context).map(wrap)),
            write: Box::new(move |item| Some(kind.write(&unwrap(item)?).map(|ron| ron.named(name)))),
        }
    }

    /// A case that is written as another, as a trace is written as its jobs.
    pub(super) fn read_only(name: &'static str, read: fn(Value<'_>, &mut Context) -> Result<T>) -> Self {
        Self { name, read: Box::new(read), write: Box::new(|_| None) }
    }
}

/// A [`Case`] whose value is both a pattern and an expression: `case!("Shared", kind, n => Slots::Shared(n))`.
macro_rules! case {
    ($name:literal, $kind:expr, $parts:tt => $($value:tt)+) => {
        $crate::scenario::kind::Case::new($name, $kind, |$parts| $($value)+, |item| match Clone::clone(item) {
            $($value)+ => Some($parts),
            _ => None,
        })
    };
}
pub(super) use case;

impl<T: Clone + PartialEq> Kind for OneOf<T> {
    type Item = T;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<T> {
        let Self(what, cases) = self;
        let case = match cases.iter().find(|case| case.name.is_empty()) {
            Some(bare) if value.is_bare() => bare,
            _ => {
                let named = cases.iter().filter(|case| !case.name.is_empty()).map(|case| (case.name, case));
                *value.pick(what, &named.collect::<Vec<_>>())?
            }
        };
        (case.read)(value, context)
    }

    fn write(&self, item: &T) -> Result<Ron> {
        let written = self.1.iter().find_map(|case| (case.write)(item));
        written.unwrap_or_else(|| Err(unwritable(format_args!("this {}", self.0))))
    }
}
