"""What the API may be asked. A request holds names and values, and never SQL or a formula."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cubemine.cubes.cube import Cube
from cubemine.cubes.filters import Filter
from cubemine.cubes.pivots import axis, outline
from cubemine.sql import quote
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.model.suffixes import SUFFIXES, read_suffix

MOST_ROWS = 10_000
_MOST_SUFFIXES = 3
_NO_NUL = r"^[^\x00]*$"

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=_NO_NUL)]
Names = Annotated[list[Name], Field(max_length=8)]
Measures = Annotated[list[Name], Field(max_length=40)]
Member = Annotated[str, Field(max_length=4_000, pattern=_NO_NUL)]
Path = Annotated[tuple[Member, ...], Field(max_length=60)]
Count = Annotated[int, Field(ge=1, le=MOST_ROWS)]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Where(Question):
    level: Name
    """A level, or `time`, where the members' spelling gives the level."""
    members: Annotated[list[Member], Field(min_length=1, max_length=1_000)]
    """Names, keys, paths such as `Ohio > Springfield`, or ranges such as `2023..2024`."""
    exclude: bool = False
    keys_first: bool = False
    """Take text that is one member's key and another's name for the key, rather than refuse it."""

    def to_filter(self) -> Filter:
        return Filter(self.level, tuple(self.members), self.exclude, self.keys_first)


class Slice(Question):
    cube: Name | None = None
    """Optional where there is only one."""
    where: Annotated[list[Where], Field(max_length=50)] = []
    """Facts must pass all of these."""


class Paged(Slice):
    limit: Count = 1_000
    """A download ignores this and `offset`."""
    offset: Annotated[int, Field(ge=0, le=1_000_000)] = 0


class Having(Question):
    measure: Name
    test: Literal["<", "<=", "=", "<>", ">=", ">"]
    value: float


class Query(Paged):
    measures: Measures = []
    """Measures, with any suffixes, as in `revenue.yoy`. By default, all."""
    by: Names = []
    having: Annotated[list[Having], Field(max_length=8)] = []
    sort: Names = []
    """Levels of `by`, or measures. One that starts with `-` descends."""
    top: Count | None = None
    """Keep this many rows by the first measure, and total the rest."""

    def asked_of(self, cube: Cube) -> Cube:
        measures = [key.removeprefix("-") for key in self.sort if key.removeprefix("-") not in self.by]
        known_measures(cube, [*self.measures, *measures, *(each.measure for each in self.having)])
        tests = (f"{quote(*each.measure.split('.'))} {each.test} {each.value!r}" for each in self.having)
        view = cube.select(self.measures).by(self.by).having(*tests).sort(self.sort)
        return view.top(self.top) if self.top else view


class Longer(Question):
    path: Path
    count: Count


class Axis(Question):
    levels: Names = []
    """The last one opens on down its hierarchy."""
    open: Annotated[list[Path], Field(max_length=500)] = []
    """The `path` of each heading whose members are wanted."""
    page: Count = 50
    """How many members to list under each heading."""
    longer: Annotated[list[Longer], Field(max_length=500)] = []
    """Headings under which to list more. The empty path is the top of the axis."""

    def to_axis(self, page: int | None = None) -> axis.Axis:
        longer = {each.path: each.count for each in self.longer}
        return axis.Axis(self.levels, frozenset(self.open), page or self.page, longer)


class Sort(Question):
    measure: Name | None = None
    """One of `measures`. Without it, rows go by name."""
    descending: bool = False
    column: Path = ()
    """The `path` of the column whose figures decide. By default, the total."""

    def to_sort(self) -> outline.Sort:
        return outline.Sort(self.measure, self.descending, self.column)


class Pivot(Slice):
    measures: Annotated[Measures, Field(min_length=1)]
    rows: Axis = Axis()
    columns: Axis = Axis()
    sort: Sort | None = None
    """By default the largest rows come first, and time keeps its order."""
    top: Count | None = None
    """Keep this many rows under each heading, and total the rest."""


class Members(Paged):
    level: Name
    search: Member = ""


class OneMeasure(Slice):
    measure: Name


class Forecast(OneMeasure):
    by: Names = []
    every: Name | None = None
    horizon: Count = 1
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.8


class Why(OneMeasure):
    before: Name
    """A period such as `2023`, or a member such as `region=West`."""
    after: Name
    top: Annotated[int, Field(ge=1, le=20)] = 5


class Rules(Slice):
    level: Name | None = None
    antecedent: Annotated[list[Member], Field(max_length=100)] = []
    """Keep the rules that start from any of these items."""
    min_support: Annotated[float, Field(gt=0, le=1)] | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    top: Count = 15


class Clusters(Slice):
    level: Name
    on: Measures = []
    k: Annotated[int, Field(ge=1, le=50)] | None = None
    """By default, the best separated of 2 to 10."""


def known_measures(cube: Cube, texts: Iterable[str]) -> list[str]:
    """The cube would take any other text for a formula, and so for a way round a role's measures."""
    facts = cube.star.facts.values()
    names = [name for fact in facts for each in fact.measures for name in (each, f"{fact.name}.{each}")]
    texts = list(dict.fromkeys(texts))
    for text in texts:
        stem, suffixes = text, 0
        while stem not in names:
            stem, dot, suffix = stem.rpartition(".")
            suffixes += 1
            if dot and stem in names and not read_suffix(suffix):
                raise QueryError(f"There is no suffix .{suffix}. {suggest(suffix, SUFFIXES)}")
            if not (dot and read_suffix(suffix)):
                hint = suggest(text, cube.star.fact(cube.fact).measures)
                raise QueryError(f"Cube {cube.fact!r} has no measure {text!r}. {hint}")
        if suffixes > _MOST_SUFFIXES:
            raise QueryError(f"{text!r} has more than {_MOST_SUFFIXES} suffixes. Define it in the model.")
    return texts
