"""A whole query as one statement: cells, conditions on them, the top few and the rest, names and order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler import ranking
from cubemine.cubes.compiler.blocks import Rest
from cubemine.cubes.compiler.cells import Compilation, Peers
from cubemine.cubes.compiler.member_names import (
    coded,
    heading_columns,
    id_name,
    name_name,
    path_order,
    with_names,
)
from cubemine.cubes.compiler.ranking import IS_OTHER, RANKED_BY
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.compiler.view import Slice, Top, View
from cubemine.cubes.formulas.expansion import Formulas
from cubemine.cubes.formulas.parsing import is_condition
from cubemine.cubes.levels import Level, Levels, finest, with_paths
from cubemine.sql.errors import QueryError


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
            measures[RANKED_BY] = self._ranked_by(view.top)
        if self._across:
            rows = self._named("named", self._cells("cells", measures, self._across), self._shown, kept=kept)
        if not self._has_other:
            return rows
        above = with_paths([*self._within, *self._across])
        rest = Rest(kept, coded(self._grouping(self._rows)))
        other = self._named("other", self._cells("the rest", measures, self._across, rest), above)
        return self._compilation.steps.add("kept and other", ranking.kept_and_other(rows, other))

    def _ranked_by(self, top: Top) -> str:
        measures = self._view.measures
        return measures.get(top.by, top.by) if top.by else next(iter(measures.values()))

    def _kept(self, measures: Mapping[str, str]) -> str:
        """A step with the rows that meet the conditions and are among the top."""
        view, steps = self._view, self._compilation.steps
        tests = {f"test__{number}": text for number, text in enumerate(view.conditions, 1)}
        for text in (text for text in view.conditions if not is_condition(text)):
            raise QueryError(f"{text!r} is not a condition on measures. Write one as `revenue > 1000`.")
        ranker = {RANKED_BY: self._ranked_by(view.top)} if view.top else {}
        cells = self._cells("cells", {**measures, **tests, **ranker})
        passing: list[exp.Expr] = [trees.ref(name) for name in tests]
        if not view.top:
            return self._named("kept", cells, self._rows, passing)
        if set(self._rows) <= {each for level in self._within for each in (*level.ancestors, level)}:
            raise QueryError("There are no members to rank. Group by a level, other than those of `within`.")
        passing.append(trees.not_null(trees.ref(RANKED_BY)))
        ranked = steps.add("ranked", trees.select({"*": exp.Star()}, trees.table(cells), where=passing))
        leading = steps.add("tied or better", ranking.tied_or_better(ranked, view.top, self._within))
        named = self._named("leaders", leading, self._rows)
        return steps.add("kept", ranking.with_ties_broken(named, view.top, self._within, self._rows))

    def _is_ranked(self, level: Level) -> bool:
        """Whether the row "Other" gathers several of the level's members."""
        return self._has_other and level not in with_paths(self._within)

    def _label(self, level: Level) -> exp.Expr:
        name = trees.ref(name_name(level))
        return ranking.name_or_other(name) if self._is_ranked(level) else name

    def _id(self, level: Level) -> exp.Expr:
        key = trees.ref(id_name(level))
        return ranking.if_kept(key) if self._is_ranked(level) else key

    def _order(self) -> list[exp.Ordered]:
        view = self._view
        asked: list[exp.Ordered] = []
        for number, (key, descending) in enumerate(view.order):
            sorter = f"sorter__{number}"
            if sorter in self._sorters:
                asked.append(trees.ordered(trees.ref(sorter), descending=descending))
            else:
                asked += path_order([self._levels.find(key)], descending=descending)
        if not view.top:
            return [*asked, *path_order(self._shown)]
        last = [trees.ordered(trees.ref(IS_OTHER))] if self._has_other else []
        by_rank = ranking.by_rank(view.top)
        return [*path_order(with_paths(self._within)), *last, *asked, by_rank, *path_order(self._shown)]
