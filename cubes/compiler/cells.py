"""The cells of a grouping. Its blocks are joined on their codes, and its formulas worked out over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler.blocks import Rest
from cubemine.cubes.compiler.member_names import code_name, coded
from cubemine.cubes.compiler.planner import Planner
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.compiler.view import Slice
from cubemine.cubes.formulas.expansion import Formulas, Term
from cubemine.cubes.levels import Level, finest, with_paths
from cubemine.sql.errors import QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model.suffixes import BACK, CELL, PARENT, ROLLING, TOTAL


@dataclass(frozen=True)
class Peers:
    """The cells that a cell is compared with, by the levels whose members they share with it."""

    parent: Sequence[Level]
    """For `.share_of_parent` and `.rank_in_parent`."""
    ranked: Sequence[Level] | None = ()
    """For `.rank`. None leaves every rank empty."""

    @classmethod
    def of(cls, rows: Sequence[Level], across: Sequence[Level] = ()) -> Self:
        """Both sides are given with their paths. In a pivot, a row is compared with others in its column."""
        if not rows:
            return cls(finest(across[:-1]))
        return cls(finest([*rows[:-1], *across]), finest(across))


@dataclass
class Compilation:
    """One statement in the making."""

    slice: Slice
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The formula of each column that is shown. Others may refer to it by the column's name."""
    steps: trees.Steps = field(default_factory=trees.Steps)
    notes: dict[str, None] = field(default_factory=dict)
    scans: list[Scan] = field(default_factory=list)

    def cells(
        self,
        levels: Mapping[str, Level],
        measures: Mapping[str, str],
        *,
        peers: Peers | None = None,
        rest: Rest | None = None,
        is_total: bool = False,
    ) -> exp.Select:
        """One row for each combination of the levels' codes that has facts. The keys name the columns.

        In a total, and in the `rest`, a time calculation that has no meaning is empty.
        """
        peers = peers or Peers.of(with_paths(levels.values()))
        return _Cells(self, levels, measures, peers, rest, is_total).select()


class _Cells:
    def __init__(
        self,
        into: Compilation,
        levels: Mapping[str, Level],
        measures: Mapping[str, str],
        peers: Peers,
        rest: Rest | None,
        is_total: bool,
    ) -> None:
        self._into = into
        self._slice = into.slice
        self._wanted = levels
        self._rest = rest
        self._is_detail = not (is_total or rest)
        self._peers = {CELL: coded(peers.ranked or ()), PARENT: coded(peers.parent), TOTAL: {}}
        ranked = None if peers.ranked is None else self._peers
        self._formulas = Formulas(self._slice.star, self._slice.fact, into.aliases, ranked)
        self._values = {name: self._formulas.tree(text) for name, text in measures.items()}
        self._terms = self._formulas.terms
        self._levels = coded(list(levels.values()))
        for scope in sorted(self._formulas.scopes):
            self._levels |= self._peers[scope]
        self._groupings = self._peers | {CELL: self._levels}
        self._planner = Planner(self._slice, self._groupings, rest, self._terms)

    def select(self) -> exp.Select:
        values = self._values
        markers = self._markers()
        derived = {name: value for term, name in self._terms.items() if (value := self._derived(term))}
        terms = self._joined([term for term, name in self._terms.items() if name not in derived], derived)
        codes: dict[str, exp.Expr] = {
            name: trees.ref(code_name(level)) for name, level in self._wanted.items()
        }
        if not markers:
            return trees.select(codes | values, terms)
        # A window may give a cell where nothing happened now. It stays if it has something to show.
        every = self._into.steps.add("every cell", trees.select(codes | values | trees.refs(markers), terms))
        filled = trees.any_of([trees.not_null(trees.ref(name)) for name in (*markers, *values)])
        return trees.select(trees.refs([*codes, *values]), trees.table(every), where=[filled])

    def _markers(self) -> list[str]:
        """Terms that tell whether a cell has facts of its own, where the others may not."""
        if not any(term.scope == CELL and self._can_place(term) for term in self._terms):
            self._formulas.name_of(Term(self._slice.fact.name, Part(parts.ROWS)))
        own = [term for term in self._terms if term.scope == CELL]
        if not self._levels or all(term.steps == term.closing for term in own):
            return []
        facts = dict.fromkeys((term.fact, term.closing) for term in own)
        return [self._formulas.name_of(Term(fact, Part(parts.ROWS), steps)) for fact, steps in facts]

    def _derived(self, term: Term) -> exp.Expr | None:
        """A term that takes no pass over the rows."""
        if not self._can_place(term):
            return trees.cast(exp.Null(), exp.DType.BIGINT)
        own = replace(term, scope=CELL)
        adds_up = term.part.kind in (parts.SUM, parts.COUNT, parts.ROWS) and not term.steps
        if term.scope == CELL or not adds_up or self._rest or own not in self._terms:
            return None
        return trees.over(
            exp.Sum(this=trees.ref(self._terms[own])), map(trees.ref, self._groupings[term.scope])
        )

    def _joined(self, terms: list[Term], derived: Mapping[str, exp.Expr]) -> exp.Table:
        """A step with the codes and every term."""
        steps = self._into.steps
        blocks = [
            (scope, block) for scope in (CELL, PARENT, TOTAL) for block in self._planner.blocks(terms, scope)
        ]
        self._into.notes |= self._planner.notes
        self._into.scans += [scan for _, block in blocks for scan in block.scans]
        named = [
            (scope, steps.add(f"{block.fact.name} by {scope}", block.select(steps)))
            for scope, block in blocks
        ]
        own, *others = [name for scope, name in named if scope == CELL]
        if others:
            own = steps.add("side by side", self._side_by_side([own, *others], terms))
        joins = [
            trees.join(trees.table(name), trees.same_columns(own, name, self._groupings[scope]), "LEFT")
            for scope, name in named
            if scope != CELL
        ]
        if joins or derived:
            columns: dict[str, exp.Expr] = {name: trees.column(own, name) for name in self._levels}
            columns |= trees.refs(self._terms[term] for term in terms)
            own = steps.add("terms", trees.select(columns, trees.table(own), joins=joins))
            every_term = {"*": exp.Star(), **derived}
            own = steps.add("all terms", trees.select(every_term, trees.table(own))) if derived else own
        return trees.table(own)

    def _side_by_side(self, blocks: list[str], terms: list[Term]) -> exp.Select:
        """A full join of the blocks on their codes."""
        every = trees.union([trees.select({"*": exp.Star()}, trees.table(name)) for name in blocks])
        names = [self._terms[term] for term in terms if term.scope == CELL]
        columns = trees.refs(self._levels) | {name: exp.Max(this=trees.ref(name)) for name in names}
        query = trees.select(columns, trees.subquery(every, "blocks"), groups=len(self._levels))
        if self._rest and not self._levels:
            trees.only_with_rows(query)
        return query

    def _can_place(self, term: Term) -> bool:
        """Whether the term's windows have a meaning here. In the rows that were asked for, they must."""
        if not term.steps:
            return True
        windows = self._planner.windows_of(term)
        windows.refuse_too_fine(term.steps)
        if not windows.timeline.can_place(term.steps):
            if self._is_detail and term.scope == CELL:
                raise QueryError(
                    "A time calculation such as .yoy needs a period to start from. "
                    "Group by a level of time, or filter on one, as in year=2024."
                )
            return False
        if (
            self._rest
            and term.scope == CELL
            and not set(windows.timeline.levels) <= set(self._levels.values())
        ):
            # The rest of the periods can be moved as one, but has no end to count up to.
            return all(step.kind == BACK for step in term.steps)
        return self._is_detail or self._rest is not None or all(step.kind != ROLLING for step in term.steps)
