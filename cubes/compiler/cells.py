"""The cells of a grouping. Terms that can share a pass become a block, and blocks join on their codes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.compiler.blocks import Block, Rest
from cubemine.cubes.compiler.navigator import Navigator
from cubemine.cubes.compiler.scans import Scan
from cubemine.cubes.compiler.windows import Steps, Timeline, Windows
from cubemine.cubes.filters import BoundFilter, conformed, loaded_span
from cubemine.cubes.formulas.expansion import Formulas, Term
from cubemine.cubes.levels import Level, Levels, finest, with_paths
from cubemine.sql.errors import QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model import TIME
from cubemine.warehouse.model.suffixes import BACK, CELL, CLOSING, PARENT, ROLLING, TOTAL
from cubemine.warehouse.star import Star, StoredFact


@dataclass(frozen=True)
class Slice:
    """All that the compiler knows."""

    star: Star
    fact: StoredFact
    filters: Sequence[BoundFilter]
    loaded_days: Callable[[StoredFact], Sequence[int]]
    use_aggregates: bool = True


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
        return _Cells(self, levels, peers, rest, is_total).select(measures)


def code_name(level: Level) -> str:
    return f"{level.field}__code"


def coded(levels: Sequence[Level]) -> dict[str, Level]:
    return {code_name(level): level for level in levels}


class _Cells:
    def __init__(
        self,
        into: Compilation,
        levels: Mapping[str, Level],
        peers: Peers,
        rest: Rest | None,
        is_total: bool,
    ) -> None:
        self._into = into
        self._slice = into.slice
        self._wanted = levels
        self._peers = {CELL: coded(peers.ranked or ()), PARENT: coded(peers.parent), TOTAL: {}}
        self._rest = rest
        self._is_detail = not (is_total or rest)
        ranked = None if peers.ranked is None else self._peers
        self._formulas = Formulas(self._slice.star, self._slice.fact, into.aliases, ranked)
        self._levels = coded(list(levels.values()))
        self._windows: dict[tuple[str, str, str], Windows] = {}

    def select(self, measures: Mapping[str, str]) -> exp.Select:
        values = {name: self._formulas.tree(text) for name, text in measures.items()}
        for scope in sorted(self._formulas.scopes):
            self._levels |= self._peers[scope]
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

    @property
    def _terms(self) -> dict[Term, str]:
        return self._formulas.terms

    def _markers(self) -> list[str]:
        """Terms that tell whether a cell has facts of its own, where the others may not."""
        if not any(term.scope == CELL and self._can_place(term) for term in self._terms):
            self._formulas.name_of(Term(self._slice.fact.name, Part(parts.ROWS)))
        own = [term for term in self._terms if term.scope == CELL]
        if not self._levels or all(term.steps == _closing(term) for term in own):
            return []
        facts = dict.fromkeys((term.fact, _closing(term)) for term in own)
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
            exp.Sum(this=trees.ref(self._terms[own])), map(trees.ref, self._grouping(term.scope))
        )

    def _grouping(self, scope: str) -> dict[str, Level]:
        return self._levels if scope == CELL else self._peers[scope]

    def _joined(self, terms: list[Term], derived: Mapping[str, exp.Expr]) -> exp.Table:
        """A step with the codes and every term."""
        steps = self._into.steps
        blocks = [(scope, block) for scope in (CELL, PARENT, TOTAL) for block in self._blocks(terms, scope)]
        self._into.scans += [scan for _, block in blocks for scan in block.scans]
        named = [
            (scope, steps.add(f"{block.fact.name} by {scope}", block.select(steps)))
            for scope, block in blocks
        ]
        own, *others = [name for scope, name in named if scope == CELL]
        if others:
            every = trees.union(
                [trees.select({"*": exp.Star()}, trees.table(name)) for name in (own, *others)]
            )
            values: dict[str, exp.Expr] = {
                self._terms[term]: exp.Max(this=trees.ref(self._terms[term]))
                for term in terms
                if term.scope == CELL
            }
            columns = trees.refs(self._levels) | values
            side_by_side = trees.select(columns, trees.subquery(every, "blocks"), groups=len(self._levels))
            if self._rest and not self._levels:
                trees.only_with_rows(side_by_side)
            own = steps.add("side by side", side_by_side)
        joins = [
            trees.join(trees.table(name), trees.same_columns(own, name, self._grouping(scope)), "LEFT")
            for scope, name in named
            if scope != CELL
        ]
        if joins or derived:
            columns = {name: trees.column(own, name) for name in self._levels}
            columns |= trees.refs(self._terms[term] for term in terms)
            own = steps.add("terms", trees.select(columns, trees.table(own), joins=joins))
            every_term = {"*": exp.Star(), **derived}
            own = steps.add("all terms", trees.select(every_term, trees.table(own))) if derived else own
        return trees.table(own)

    def _blocks(self, terms: list[Term], scope: str) -> list[Block]:
        """Each kind of part finds its own best table. Those that read the same rows share a pass."""
        bundles: dict[object, list[Term]] = defaultdict(list)
        for term in (term for term in terms if term.scope == scope):
            kind = term.part if term.part.kind == parts.DISTINCT else term.part.kind in parts.ADDITIVE
            role = self._role(term)
            # Facts that lack a second date are in no window of it, yet have a row of their own.
            stays_apart = bool(_closing(term) if role == TIME else term.steps)
            bundles[term.fact, role, stays_apart, kind].append(term)
        passes: dict[object, list[Block]] = defaultdict(list)
        for bundle in bundles.values():
            block = self._block(bundle)
            moved = block.timeline and block.timeline.role
            passes[block.scans[0].table, moved, frozenset(block.windows)].append(block)
        return [
            self._block([term for block in same for term in block.terms]) if same[1:] else same[0]
            for same in passes.values()
        ]

    def _block(self, terms: list[Term]) -> Block:
        star, scope = self._slice.star, terms[0].scope
        fact = star.facts[terms[0].fact]
        levels, rest = self._conformed(fact, self._grouping(scope)), self._rest if scope == CELL else None
        rest = rest and Rest(rest.step, self._conformed(fact, rest.levels))
        navigator = Navigator(star, fact, use_aggregates=self._slice.use_aggregates)
        block = Block(star, fact, levels, self._filters(fact), navigator, rest)
        block.terms = {term: self._terms[term] for term in terms}
        if moved := next((term for term in terms if term.steps), None):
            windows = self._windows_of(moved)
            block.timeline = windows.timeline
            block.windows = {
                steps: windows.of(steps) for steps in dict.fromkeys(term.steps for term in terms)
            }
            self._into.notes |= windows.notes
        return block

    def _conformed(self, fact: StoredFact, levels: Mapping[str, Level]) -> dict[str, Level]:
        theirs = Levels.of(self._slice.star, fact)
        if fact.name != self._slice.fact.name:
            levels = {name: theirs.counterpart(level) for name, level in levels.items()}
        theirs.refuse_too_fine(levels.values())
        return dict(levels)

    def _filters(self, fact: StoredFact) -> Sequence[BoundFilter]:
        if fact.name == self._slice.fact.name:
            return self._slice.filters
        theirs = Levels.of(self._slice.star, fact)
        filters = conformed(self._slice.filters, theirs)
        theirs.refuse_too_fine(each.level for each in filters)
        return filters

    def _role(self, term: Term) -> str:
        """The date that a term's suffixes move: one that is shown, or else filtered; the fact's own first."""
        shown = [*self._levels.values(), *(self._rest.levels.values() if self._rest else ())]
        for levels in (shown, [each.level for each in self._slice.filters]):
            if (roles := [level.role for level in levels if level.is_period]) and not _closing(term):
                return TIME if TIME in roles else roles[0]
        return TIME

    def _windows_of(self, term: Term) -> Windows:
        star, role = self._slice.star, self._role(term)
        fact, key = star.facts[term.fact], (term.fact, term.scope, role)
        if role not in fact.roles:
            raise QueryError(
                f"Cube {fact.name!r} has no {role!r} for a time calculation. Set it in the model."
            )
        if key not in self._windows:
            levels = self._grouping(term.scope) | dict(
                self._rest.levels if self._rest and term.scope == CELL else {}
            )
            ranges = [span for each in self._terms if (span := loaded_span(star.facts[each.fact], role))]
            loaded = (
                (min(first for first, _ in ranges), max(last for _, last in ranges)) if ranges else (1, 1)
            )
            shown = self._conformed(fact, levels).values()
            timeline = Timeline(star.calendar, role, shown, self._filters(fact), loaded)
            self._windows[key] = Windows(timeline, fact, self._slice.loaded_days)
        return self._windows[key]

    def _can_place(self, term: Term) -> bool:
        """Whether the term's windows have a meaning here. In the rows that were asked for, they must."""
        if not term.steps:
            return True
        windows = self._windows_of(term)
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


def _closing(term: Term) -> Steps:
    """The steps that give a term's measure for the cell itself: none, or for a balance its closing."""
    return tuple(step for step in term.steps if step.kind == CLOSING)
