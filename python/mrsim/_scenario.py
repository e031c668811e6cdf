"""A scenario as a caller names it, and Python's values as its language."""

from __future__ import annotations

import datetime
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from . import _native
from ._control import Controller, Law
from ._errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Source:
    """The file or built-in scenario `name`. With a `text`, that is read in its place, as if it lay in `folder`."""

    name: str
    text: str | None
    folder: str
    settings: list[tuple[str, str]]
    law: Law | None

    @staticmethod
    def of(
        scenario: FilePath,
        settings: Settings | None,
        seed: int | None,
        controller: Controller | None = None,
        replications: int | None = None,
    ) -> Source:
        run = {"run.seed": seed, "run.replications": replications}
        pairs = written({} if settings is None else settings)
        pairs += written({path: value for path, value in run.items() if value is not None})
        law = None if controller is None else Law(controller)
        if isinstance(scenario, str) and _is_text(scenario):
            return Source("scenario", scenario, "", pairs, law)
        return Source(os.fsdecode(scenario), None, "", pairs, law)

    def portable(self) -> Source:
        """The same for a process in another folder. It is read now, so a later edit of the file is not seen."""
        folder = os.path.join(os.getcwd(), os.path.dirname(self.name))
        return replace(self, text=_native.text(self), folder=folder, settings=[])


def _is_text(scenario: str) -> bool:
    return "\n" in scenario or (scenario.lstrip().startswith("(") and not scenario.lower().endswith(".ron"))


def written(settings: Settings) -> list[tuple[str, str]]:
    """Each path and its value, as `--set` takes them."""
    if not isinstance(settings, Mapping):
        raise TypeError(f"expected a dict of paths and values, as in {{'cluster.nodes': 8}}, not {settings!r}")
    return [(checked_path(path), word(value)) for path, value in settings.items()]


def checked_path(path: str) -> str:
    if not isinstance(path, str) or not path.strip(".[] "):
        raise InputError(f"{path!r} is not a path; write it as in 'cluster.nodes'")
    return path


def word(value: object) -> str:
    """A value as one would type it on the command line."""
    if isinstance(value, str):
        return value
    return os.fsdecode(value) if isinstance(value, os.PathLike) else _ron(value, "")


def _ron(value: object, field: str) -> str:
    if hasattr(value, "tolist"):  # NumPy's and pandas's arrays and scalars
        if getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M"):
            raise TypeError("NumPy's times lose their unit here; give seconds or a datetime.timedelta")
        value = value.tolist()
    match value:
        case None:
            return "None"
        case bool():
            return str(value).lower()
        case numbers.Integral():
            return str(int(value))
        case numbers.Real():
            return repr(float(value))
        case datetime.timedelta():
            return repr(value.total_seconds())
        case str() | os.PathLike():
            return _native.ron(field, os.fsdecode(value))
        case Mapping():
            return _fields(value)
        case tuple():
            return f"({', '.join(_ron(item, field) for item in value)})"
        case Iterable() if not isinstance(value, bytes | set | frozenset):
            return f"[{', '.join(_ron(item, field) for item in value)}]"
    raise TypeError(f"a scenario cannot hold {value!r}; use numbers, text, lists, tuples and dicts")


def _fields(fields: Mapping[str, object]) -> str:
    match list(fields.items()):
        case [(str(form), inner)] if form[:1].isupper():
            return form + (_ron(inner, "") if isinstance(inner, Mapping | tuple) else f"({_ron(inner, '')})")
        case pairs:
            return f"({', '.join(f'{name}: {_ron(value, str(name))}' for name, value in pairs)})"
