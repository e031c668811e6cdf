from pathlib import Path
from typing import Any, TypedDict, final, type_check_only

from ._requests import Design, Effort, Recording, Search
from ._scenario import Source

__all__ = [
    "VERSION",
    "Episodes",
    "command_line",
    "count_points",
    "examples",
    "merge",
    "ron",
    "run",
    "solve",
    "sweep",
    "sweep_shard",
    "text",
    "tune",
    "validate",
]

VERSION: str

@type_check_only
class Page(TypedDict):
    title: str
    answer: list[str]
    figures: list[tuple[str, str, str]]
    html: str

@type_check_only
class Outcome(TypedDict):
    json: str
    table: str
    page: Page | None

@final
class Episodes:
    def __new__(cls, source: Source) -> Episodes: ...
    @property
    def warnings(self) -> list[str]: ...
    def setup(self) -> dict[str, Any]: ...
    def reset(self, seed: int, replication: int) -> None: ...
    def step(self, nodes: int) -> tuple[float, float, float, int, bool, bool]: ...
    def reading(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]: ...

def command_line(arguments: list[str]) -> int: ...
def examples() -> list[tuple[str, str]]: ...
def ron(field: str, text: str) -> str: ...
def text(source: Source) -> str: ...
def run(source: Source, effort: Effort, recording: Recording) -> Outcome: ...
def solve(source: Source, plots: bool) -> Outcome: ...
def validate(source: Source, effort: Effort, tolerance: str, predictions: Path | None, is_table: bool) -> Outcome: ...
def count_points(effort: Effort, design: Design) -> int: ...
def sweep(source: Source, effort: Effort, design: Design) -> Outcome: ...
def sweep_shard(source: Source, effort: Effort, design: Design, number: int, count: int, stop: str) -> str: ...
def merge(parts: list[tuple[str, str]], plots: bool) -> Outcome: ...
def tune(sources: list[Source], held_out: list[Source], search: Search) -> Outcome: ...
