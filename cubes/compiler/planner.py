"""Divide a grouping's terms into blocks, so that those which read the same rows share a pass."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from cubemine.cubes.compiler.blocks import Block, Rest
from cubemine.cubes.compiler.navigator import Navigator
from cubemine.cubes.compiler.view import Slice
from cubemine.cubes.compiler.windows import Timeline, Windows
from cubemine.cubes.filters import BoundFilter, conformed, loaded_span
from cubemine.cubes.formulas.expansion import Term
from cubemine.cubes.levels import Level, Levels
from cubemine.sql.errors import QueryError
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.model import TIME
from cubemine.warehouse.model.suffixes import CELL
from cubemine.warehouse.star import StoredFact


class Planner:
    def __init__(
        self,
        slice: Slice,
        groupings: Mapping[str, Mapping[str, Level]],
        rest: Rest | None,
        terms: Mapping[Term, str],
    ) -> None:
        """`groupings` has the code columns of each scope, and `terms` the column of each term."""
        self.notes: dict[str, None] = {}
        self._slice = slice
        self._groupings = groupings
        self._rest = rest
        self._terms = terms
        self._windows: dict[tuple[str, str, str], Windows] = {}

    def blocks(self, terms: list[Term], scope: str) -> list[Block]:
        """Each kind of part finds its own best table first."""
        bundles: dict[object, list[Term]] = defaultdict(list)
        for term in (term for term in terms if term.scope == scope):
            kind = term.part if term.part.kind == parts.DISTINCT else term.part.kind in parts.ADDITIVE
            role = self._role(term)
            # Facts that lack a second date are in no window of it, yet have a row of their own.
            stays_apart = bool(term.closing if role == TIME else term.steps)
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
        levels, rest = self._conformed(fact, self._groupings[scope]), self._rest if scope == CELL else None
        rest = rest and Rest(rest.step, self._conformed(fact, rest.levels))
        navigator = Navigator(star, fact, use_aggregates=self._slice.use_aggregates)
        block = Block(star, fact, levels, self._filters(fact), navigator, rest)
        block.terms = {term: self._terms[term] for term in terms}
        if moved := next((term for term in terms if term.steps), None):
            windows = self.windows_of(moved)
            block.timeline = windows.timeline
            block.windows = {
                steps: windows.of(steps) for steps in dict.fromkeys(term.steps for term in terms)
            }
            self.notes |= windows.notes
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
        shown = [*self._groupings[CELL].values(), *(self._rest.levels.values() if self._rest else ())]
        for levels in (shown, [each.level for each in self._slice.filters]):
            if (roles := [level.role for level in levels if level.is_period]) and not term.closing:
                return TIME if TIME in roles else roles[0]
        return TIME

    def windows_of(self, term: Term) -> Windows:
        star, role = self._slice.star, self._role(term)
        fact, key = star.facts[term.fact], (term.fact, term.scope, role)
        if role not in fact.roles:
            raise QueryError(
                f"Cube {fact.name!r} has no {role!r} for a time calculation. Set it in the model."
            )
        if key not in self._windows:
            left_out = self._rest.levels if self._rest and term.scope == CELL else {}
            levels = {**self._groupings[term.scope], **left_out}
            ranges = [span for each in self._terms if (span := loaded_span(star.facts[each.fact], role))]
            loaded = (
                (min(first for first, _ in ranges), max(last for _, last in ranges)) if ranges else (1, 1)
            )
            shown = self._conformed(fact, levels).values()
            timeline = Timeline(star.calendar, role, shown, self._filters(fact), loaded)
            self._windows[key] = Windows(timeline, fact, self._slice.loaded_days)
        return self._windows[key]
