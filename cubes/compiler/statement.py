"""A whole query as one statement: cells, conditions on them, the top few and the rest, names and order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler.blocks import Rest
from cubemine.cubes.compiler.cells import Compilation, Peers, Slice, coded
from cubemine.cubes.compiler.member_names import id_name, name_name, path_order, with_names
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.formulas.expansion import Formulas
from cubemine.cubes.formulas.parsing import is_condition
from cubemine.cubes.levels import Level, Levels, finest, with_paths
from cubemine.sql.errors import QueryError

OTHER = "Other"
_IS_OTHER, _RANKED_BY = "is__other", "ranked__by"


@dataclass(frozen=True)
class Top:
    count: int
    by: str | None = None
    """A measure. None stands for the first."""
    within: tuple[str, ...] = ()
    other: bool = True
    largest: bool = True


@dataclass(frozen=True)
class View:
    levels: Sequence[Level]
    measures: Mapping[str, str]
    """The formula of each column."""
    conditions: Sequence[str] = ()
    order: Sequence[tuple[str, bool]] = ()
    """Measures or levels, each with whether it descends."""
    top: Top | None = None
    is_total: bool = False
    """Whether it leaves out levels that were asked for, so that a time calculation may lack its period."""
    stands_alone: bool = False
    """Whether it is a pivot's last row, which has no others to be compared with."""


@dataclass(frozen=True)
class Statement:
    tree: exp.Select
    levels: Sequence[Level]
    columns: tuple[str, ...]
    formats: tuple[str | None, ...]
    notes: tuple[str, ...]
    scans: Sequence[Scan]
    has_other: bool
    hides_codes: bool
    is_counted: bool = False
    """Whether each row ends with the count of all."""

    @cached_property
    def sql(self) -> str:
        return self.tree.sql(trees.DIALECT, copy=False)

    def readable(self) -> str:
        return trees.readable(self.tree, hide_codes=self.hides_codes)


def compile_view(slice: Slice, view: View, limit: int | None = None) -> Statement:
    """The rows of a view: each shown level's name, then each measure.

    With a `limit`, the statement gives the first rows and counts the rest, which it need not sort.
    """
    compiler = _ViewCompiler(slice, view, ())
    tree = compiler.tree(with_keys=False)
    if limit is not None:
        count = trees.select({"count": exp.Count(this=exp.Star())}, tree.args["from_"].this.copy())
        tree.append("expressions", exp.Alias(this=trees.subquery(count), alias=trees.name("row__count")))
        tree.set("limit", exp.Limit(expression=trees.number(limit)))
    return replace(compiler.statement(tree), is_counted=limit is not None)


def compile_cross(slice: Slice, view: View, across: Sequence[Level]) -> Statement:
    """A view's rows with each level's id, divided by further levels without changing which rows there are.

    The members of those come last, in `heading_columns`, since a level may be on both sides.
    """
    compiler = _ViewCompiler(slice, view, across)
    return compiler.statement(compiler.tree(with_keys=True))


def heading_columns(level: Level) -> tuple[str, str]:
    """The columns for the name and the id of a level that runs across."""
    return f"{level.field}__heading", f"{level.field}__heading_id"


def _is_kept() -> exp.Expr:
    return exp.Not(this=trees.ref(_IS_OTHER))


class _ViewCompiler:
    def __init__(self, slice: Slice, view: View, across: Sequence[Level]) -> None:
        self._view = view
        self._slice = slice
        self._across = across
        self._levels = Levels.of(slice.star, slice.fact)
        self._compilation = Compilation(slice, view.measures)
        self._within = [self._levels.find(name) for name in view.top.within] if view.top else []
        self._rows = with_paths([*self._within, *view.levels])
        self._shown = with_paths([*self._rows, *across])
        self._values = {f"value__{number}": text for number, text in enumerate(view.measures.values(), 1)}
        self._sorters = {
            f"sorter__{number}": view.measures.get(key, key)
            for number, (key, _) in enumerate(view.order)
            if not self._sorts_by_level(key)
        }

    def tree(self, with_keys: bool) -> exp.Select:
        view = self._view
        if clash := {level.field.lower() for level in self._shown} & {name.lower() for name in view.measures}:
            raise QueryError(f"{min(clash)!r} would name two columns. Rename the measure with `as NAME`.")
        rows = self._named_rows()
        columns = {level.field: self._label(level) for level in self._rows}
        columns |= {name: trees.ref(value) for name, value in zip(view.measures, self._values, strict=True)}
        if with_keys:
            columns |= {id_name(level): self._id(level) for level in self._rows}
        for level in with_paths(self._across):
            name, key = heading_columns(level)
            columns |= {name: trees.ref(name_name(level)), key: trees.ref(id_name(level))}
        return self._compilation.steps.before(trees.select(columns, trees.table(rows), order=self._order()))

    def statement(self, tree: exp.Select) -> Statement:
        star, measures = self._slice.star, self._view.measures
        formulas = Formulas(star, self._slice.fact, {})
        return Statement(
            tree,
            levels=self._rows,
            columns=(*(level.field for level in self._rows), *measures),
            formats=(*[None] * len(self._rows), *map(formulas.format_of, measures.values())),
            notes=tuple(self._compilation.notes),
            scans=self._compilation.scans,
            has_other=self._has_other,
            hides_codes=star.is_limited,
        )

    @property
    def _has_other(self) -> bool:
        return bool(self._view.top and self._view.top.other)

    def _sorts_by_level(self, key: str) -> bool:
        level = None if key in self._view.measures else self._levels.get(key)
        if level and level not in self._shown:
            raise QueryError(f"Cannot sort by {key}, which is not among the levels shown. Group by it too.")
        return level is not None

    def _grouping(self, levels: Sequence[Level]) -> list[Level]:
        return list(dict.fromkeys([*finest(levels), *finest(self._within)]))

    def _cells(
        self, title: str, measures: Mapping[str, str], across: Sequence[Level] = (), rest: Rest | None = None
    ) -> str:
        """A step with the codes and values of the rows, or of what they leave, divided by some levels."""
        rows, across = with_paths(self._within) if rest else self._rows, with_paths(across)
        shown = with_paths([*rows, *across])
        # Kept rows are matched by their own codes, even where a level that runs across is finer.
        is_cut = bool(self._view.top or self._view.conditions) and not rest
        levels = coded(self._grouping(shown) + self._grouping(self._rows) * is_cut)
        peers = Peers(finest(shown), None) if rest or self._view.stands_alone else Peers.of(rows, across)
        cells = self._compilation.cells(
            levels, measures, peers=peers, rest=rest, is_total=self._view.is_total
        )
        return self._compilation.steps.add(title, cells)

    def _named(
        self,
        title: str,
        step: str,
        shown: Sequence[Level],
        where: Sequence[exp.Expr] = (),
        kept: str | None = None,
    ) -> str:
        columns, joins = with_names(self._slice.star.calendar, step, self._grouping(shown), shown)
        if kept:
            same = trees.same_columns(step, kept, coded(self._grouping(self._rows)))
            joins.append(trees.join(trees.table(kept), same, "SEMI"))
        columns["*"] = exp.Column(this=exp.Star(), table=trees.name(step))
        return self._compilation.steps.add(
            title, trees.select(columns, trees.table(step), joins=joins, where=where)
        )

    def _named_rows(self) -> str:
        """A step with the names, ids and values of the rows to show."""
        view, measures = self._view, self._values | self._sorters
        if not (view.top or view.conditions):
            return self._named("named", self._cells("cells", measures, self._across), self._shown)
        kept = rows = self._kept({} if self._across else measures)
        if view.top:
            measures[_RANKED_BY] = self._ranked_by(view.top)
        if self._across:
            rows = self._named("named", self._cells("cells", measures, self._across), self._shown, kept=kept)
        if not self._has_other:
            return rows
        above = with_paths([*self._within, *self._across])
        rest = Rest(kept, coded(self._grouping(self._rows)))
        other = self._named("other", self._cells("the rest", measures, self._across, rest), above)
        marked = [
            trees.select({"*": exp.Star(), _IS_OTHER: exp.Boolean(this=step == other)}, trees.table(step))
            for step in (rows, other)
        ]
        return self._compilation.steps.add("kept and other", trees.union(marked))

    def _ranked_by(self, top: Top) -> str:
        measures = self._view.measures
        return measures.get(top.by, top.by) if top.by else next(iter(measures.values()))

    def _kept(self, measures: Mapping[str, str]) -> str:
        """A step with the rows that meet the conditions and are among the top."""
        view, steps = self._view, self._compilation.steps
        tests = {f"test__{number}": text for number, text in enumerate(view.conditions, 1)}
        for text in (text for text in view.conditions if not is_condition(text)):
            raise QueryError(f"{text!r} is not a condition on measures. Write one as `revenue > 1000`.")
        ranking = {_RANKED_BY: self._ranked_by(view.top)} if view.top else {}
        cells = self._cells("cells", {**measures, **tests, **ranking})
        passing: list[exp.Expr] = [trees.ref(name) for name in tests]
        if not view.top:
            return self._named("kept", cells, self._rows, passing)
        if set(self._rows) <= {each for level in self._within for each in (*level.ancestors, level)}:
            raise QueryError("There are no members to rank. Group by a level, other than those of `within`.")
        passing.append(trees.not_null(trees.ref(_RANKED_BY)))
        ranked = steps.add("ranked", trees.select({"*": exp.Star()}, trees.table(cells), where=passing))
        named = self._named(
            "leaders", steps.add("tied or better", self._leading(ranked, view.top)), self._rows
        )
        # Codes carry no order, so ties are broken only once the names are on.
        order = [trees.ordered(trees.ref(_RANKED_BY), descending=view.top.largest), *path_order(self._rows)]
        return steps.add("kept", self._first(named, exp.RowNumber(), order, view.top.count))

    def _leading(self, step: str, top: Top) -> exp.Select:
        order = [trees.ordered(trees.ref(_RANKED_BY), descending=top.largest)]
        if self._within:
            return self._first(step, exp.Rank(), order, top.count)
        # Finding the last value that makes the cut needs no sort of all the cells.
        first = trees.select(trees.refs([_RANKED_BY]), trees.table(step), order=order)
        first.set("limit", exp.Limit(expression=trees.number(top.count)))
        extreme, reaches = (exp.Min, exp.GTE) if top.largest else (exp.Max, exp.LTE)
        cut = trees.select({"cut": extreme(this=trees.ref(_RANKED_BY))}, trees.subquery(first, "first"))
        enough = reaches(this=trees.ref(_RANKED_BY), expression=trees.subquery(cut))
        return trees.select({"*": exp.Star()}, trees.table(step), where=[enough])

    def _first(self, step: str, numbering: exp.Expr, order: list[exp.Ordered], count: int) -> exp.Select:
        place = trees.over(numbering, map(trees.ref, coded(finest(self._within))), order)
        query = trees.select({"*": exp.Star()}, trees.table(step))
        query.set("qualify", exp.Qualify(this=exp.LTE(this=place, expression=trees.number(count))))
        return query

    def _is_ranked(self, level: Level) -> bool:
        """Whether the row "Other" gathers several of the level's members."""
        return self._has_other and level not in with_paths(self._within)

    def _label(self, level: Level) -> exp.Expr:
        name = trees.ref(name_name(level))
        if not self._is_ranked(level):
            return name
        is_namesake = trees.all_of([exp.EQ(this=name.copy(), expression=trees.string(OTHER)), _is_kept()])
        is_taken = trees.over(exp.LogicalOr(this=is_namesake))
        other = trees.case(is_taken, trees.string(f"({OTHER})"), trees.string(OTHER))
        return trees.case(_is_kept(), name, other)

    def _id(self, level: Level) -> exp.Expr:
        key = trees.ref(id_name(level))
        return trees.case(_is_kept(), key) if self._is_ranked(level) else key

    def _order(self) -> list[exp.Ordered]:
        view = self._view
        asked: list[exp.Ordered] = []
        for number, (key, descending) in enumerate(view.order):
            sorter = f"sorter__{number}"
            if sorter in self._sorters:
                asked.append(trees.ordered(trees.ref(sorter), descending=descending))
            else:
                by_path = path_order([self._levels.find(key)])
                asked += [
                    trees.ordered(each.this, descending=descending, empty_first=not descending)
                    for each in by_path
                ]
        if not view.top:
            return [*asked, *path_order(self._shown)]
        last = [trees.ordered(trees.ref(_IS_OTHER))] if self._has_other else []
        by_rank = trees.ordered(trees.ref(_RANKED_BY), descending=view.top.largest)
        return [*path_order(with_paths(self._within)), *last, *asked, by_rank, *path_order(self._shown)]
