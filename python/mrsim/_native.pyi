from pathlib import Path
from typing import Any, TypedDict, final, type_check_only

from ._control import Law
from ._decisions import IdentifyArguments, SizeArguments
from ._histories import ImportArguments, Logs
from ._requests import Grid, Recording, RunArguments, SolveArguments, SweepArguments, TuneArguments
from ._scenario import FilePath, Source

__all__ = [
    "MAX_NODES",
    "VERSION",
    "Episodes",
    "LiveLaw",
    "command_line",
    "compare",
    "count_points",
    "examples",
    "export",
    "identify",
    "import_",
    "merge",
    "replay",
    "ron",
    "run",
    "size",
    "solve",
    "sweep",
    "sweep_shard",
    "text",
    "tune",
    "validate",
]

MAX_NODES: int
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

@final
class LiveLaw:
    def __new__(cls, source: Source, checkpoint: FilePath | None) -> LiveLaw: ...
    def answer(self, line: str) -> str: ...

def command_line(arguments: list[str]) -> int: ...
def examples() -> list[tuple[str, str]]: ...
def ron(field: str, text: str) -> str: ...
def text(source: Source) -> str: ...
def run(source: Source, simulation: RunArguments, recording: Recording) -> Outcome: ...
def solve(source: Source, arguments: SolveArguments, plots: bool) -> Outcome: ...
def validate(
    source: Source, simulation: RunArguments, tolerance: str, predictions: Path | None, is_table: bool
) -> Outcome: ...
def count_points(simulation: RunArguments, arguments: SweepArguments) -> int: ...
def sweep(source: Source, simulation: RunArguments, arguments: SweepArguments) -> Outcome: ...
def sweep_shard(
    source: Source, simulation: RunArguments, arguments: SweepArguments, number: int, count: int, stop: str
) -> str: ...
def merge(parts: list[tuple[str, str]], plots: bool) -> Outcome: ...
def tune(sources: list[Source], held_out: list[Source], arguments: TuneArguments) -> Outcome: ...
def compare(sources: list[Source], grid: Grid, laws: list[Law], simulation: RunArguments) -> Outcome: ...
def size(source: Source, arguments: SizeArguments, plots: bool) -> Outcome: ...
def identify(sources: list[Source], arguments: IdentifyArguments, plots: bool) -> Outcome: ...
def export(source: Source, out: FilePath | None) -> Outcome: ...
def replay(logs: Logs, train: list[FilePath], plots: bool) -> Outcome: ...
def import_(logs: Logs, arguments: ImportArguments, plots: bool) -> Outcome: ...
