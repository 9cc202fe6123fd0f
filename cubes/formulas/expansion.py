"""Read a measure, by name or as a formula, into arithmetic over terms: aggregates that the facts can give."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from cubemine.cubes import trees
from cubemine.cubes.formulas import checks
from cubemine.cubes.formulas.checks import ARITHMETIC, MAY_BE_OUT_OF_RANGE, Kind, KindError, if_finite
from cubemine.cubes.formulas.parsing import (
    CHOICES,
    is_formula,
    measure_of,
    no_formula,
    no_such_measure,
    parse,
    parts_of,
)
from cubemine.sql.errors import QueryError, suggest
from cubemine.warehouse.aggregates import parts
from cubemine.warehouse.aggregates.parts import Part
from cubemine.warehouse.model import Measure
from cubemine.warehouse.model.suffixes import (
    CELL,
    CLOSING,
    PARENT,
    SUFFIXES,
    TOTAL,
    Step,
    Suffix,
    read_suffix,
)
from cubemine.warehouse.star import Star, StoredFact

_MOST_NODES = 20_000
_TOO_LARGE = "The formulas grow too large once their measures are put in. Ask for fewer."
_DECIMAL_SCALE = re.compile(r"DECIMAL\(18, ?(\d+)\)")

Steps = tuple[Step, ...]


@dataclass(frozen=True)
class Term:
    fact: str
    part: Part
    steps: Steps = ()
    """How a cell's days become the days to aggregate."""
    scope: str = CELL

    @property
    def closing(self) -> Steps:
        """The steps that give its measure for the cell itself: none, or for a balance its closing."""
        return tuple(step for step in self.steps if step.kind == CLOSING)


@dataclass(frozen=True)
class _Context:
    fact: StoredFact
    steps: Steps = ()
    scope: str = CELL
    is_balance: bool = False
    is_chosen_from: bool = False
    """Inside CASE or COALESCE, where DuckDB rounds full-width decimals to the smallest scale among them."""
    is_ranked: bool = False
    judges_rows: bool = False
    """In a condition or a sort key, which is about the columns that are shown."""
    within: tuple[str, ...] = ()
    """The definitions being expanded."""


class Formulas:
    """The formulas of one grouping. Their trees refer to `terms` by name."""

    def __init__(
        self,
        star: Star,
        fact: StoredFact,
        aliases: Mapping[str, str],
        peers: Mapping[str, Iterable[str]] | None = None,
    ) -> None:
        """`peers` has, by scope, the columns that rows ranked together share. None leaves ranks empty."""
        self.terms: dict[Term, str] = {}
        self.scopes: set[str] = set()
        """Those of the suffixes that compare a row with others."""
        self._star = star
        self._fact = fact
        self._aliases = aliases
        self._peers = peers
        self._nodes = 0
        self._kinds: dict[str, Kind] = {}

    def tree(self, text: str) -> exp.Expr:
        try:
            tree = self._typed(text, _Context(self._fact, judges_rows=text not in self._aliases.values()))
            checks.checked_kind(tree, self._kinds)
        except RecursionError:
            raise QueryError(f"{text[:60]!r} is nested too deeply. Write it more simply.") from None
        except KindError as error:
            raise QueryError(f"{text!r} {error}") from None
        return tree

    def name_of(self, term: Term) -> str:
        part = term.part
        title = "_".join(filter(None, (part.kind, part.column or part.level)))
        return self.terms.setdefault(term, f"{title}__{len(self.terms) + 1}")

    def format_of(self, text: str) -> str | None:
        """The display format of a measure with its suffixes. Other formulas have none."""
        found = self._reference(text.split("."), _Context(self._fact))
        if found is None:
            return None
        _, measure, words = found
        formats = [measure.format, *(suffix.format for suffix in map(read_suffix, words) if suffix)]
        return next(filter(None, reversed(formats)), None)

    def _typed(self, text: str, context: _Context) -> exp.Expr:
        # A measure's name may hold spaces and signs, so try it as a name before reading it as SQL.
        words = text.strip().split(".")
        found = self._reference(words, context)
        if found and all(map(read_suffix, found[2])):
            return self._dotted(words, context)
        tree = parse(text)
        if tree is None or not is_formula(tree):
            raise no_formula(context.fact, text)
        return self._expand(tree, context)

    def _reference(self, words: list[str], context: _Context) -> tuple[StoredFact, Measure, list[str]] | None:
        """The fact and measure that dotted words start with, and the words that are left."""
        first, *rest = words
        other = self._star.facts.get(first)
        if other and rest and (measure := measure_of(other, rest[0])):
            return other, measure, rest[1:]
        if measure := measure_of(context.fact, first):
            return context.fact, measure, rest
        owners = [(fact, each) for fact in self._star.facts.values() if (each := measure_of(fact, first))]
        if owners[1:]:
            options = " or ".join(f"{fact.name}.{first}" for fact, _ in owners)
            raise QueryError(f"Measure {first!r} is ambiguous. Write {options}.")
        return (*owners[0], rest) if owners else None

    def _expand(self, node: exp.Expr, context: _Context) -> exp.Expr:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise QueryError(_TOO_LARGE)
        if isinstance(node, exp.Column):
            return self._dotted([part.name for part in node.parts], context)
        if isinstance(node, exp.Dot):
            return self._suffixed(node.this, [node.expression.name], context)
        if isinstance(node, exp.AggFunc | exp.Filter):
            return self._aggregate(node, context)
        if isinstance(node, CHOICES):
            context = replace(context, is_chosen_from=True)
        if isinstance(node, exp.Add | exp.Sub):
            return self._added(node, context)
        built = type(node)(**{key: self._expand_argument(value, context) for key, value in node.args.items()})
        return self._calculated(built) if isinstance(built, ARITHMETIC) else built

    def _calculated(self, built: exp.Expr) -> exp.Expr:
        """What has no answer, such as a division by zero, is empty."""
        if isinstance(built, exp.Div | exp.IntDiv | exp.Mod):
            built.set("expression", trees.unless_zero(built.expression))
        if not isinstance(built, MAY_BE_OUT_OF_RANGE):
            return built
        self._nodes += sum(1 for _ in built.walk())
        if self._nodes > _MOST_NODES:
            raise QueryError(_TOO_LARGE)
        return if_finite(built)

    def _expand_argument(self, value: object, context: _Context) -> object:
        if isinstance(value, list):
            return [self._expand_argument(each, context) for each in value]
        return self._expand(value, context) if isinstance(value, exp.Expr) else value

    def _added(self, node: exp.Expr, context: _Context) -> exp.Expr:
        """Between totals of different facts, one that has no rows counts as zero: sales less no returns."""
        sides = [self._expand(side, context) for side in (node.this, node.expression)]
        terms = {name: term for term, name in self.terms.items()}
        used = [
            [terms[each.name] for each in side.find_all(exp.Column) if each.name in terms] for side in sides
        ]
        left, right = ({term.fact for term in each} for each in used)
        are_totals = all(
            term.part.kind in (parts.SUM, parts.COUNT, parts.ROWS) for each in used for term in each
        )
        if not (left and right and left != right and are_totals) or any(side.find(exp.Div) for side in sides):
            return type(node)(this=sides[0], expression=sides[1])
        either = trees.any_of([trees.not_null(exp.Paren(this=side.copy())) for side in sides])
        first, second = (trees.coalesce(side, trees.number(0)) for side in sides)
        return trees.case(either, type(node)(this=first, expression=second))

    def _means_alias(self, words: list[str], context: _Context) -> bool:
        """As in SQL, a column that takes a measure's name hides it only from conditions and sort keys."""
        first, *rest = words
        if first not in self._aliases or first in context.within:
            return False
        facts = self._star.facts
        if first in facts and rest and measure_of(facts[first], rest[0]):
            return False
        if context.judges_rows and not context.within:
            return True
        return not any(measure_of(fact, first) for fact in facts.values())

    def _dotted(self, words: list[str], context: _Context) -> exp.Expr:
        if self._means_alias(words, context):
            inner = replace(context, within=(*context.within, words[0]))
            return self._suffixed(self._aliases[words[0]], words[1:], inner)
        found = self._reference(words, context)
        if found is None:
            fact = self._star.facts.get(words[0], context.fact) if words[1:] else context.fact
            name = words[0] if fact is context.fact and words[0] != fact.name else words[-1]
            raise no_such_measure(self._star, fact, name)
        fact, measure, suffixes = found
        return self._suffixed(measure, suffixes, replace(context, fact=fact))

    def _suffixed(self, base: Measure | exp.Expr | str, words: list[str], context: _Context) -> exp.Expr:
        if not words:
            return self._base(base, context)
        suffix = read_suffix(words[-1])
        if suffix is None:
            raise QueryError(f"There is no suffix .{words[-1]}. {suggest(words[-1], SUFFIXES)}")
        _refuse_misplaced(suffix, words[-1], context)
        if not suffix.step:
            self.scopes.add(suffix.scope)

        def value(**changes: object) -> exp.Expr:
            return self._suffixed(base, words[:-1], replace(context, **changes))  # type: ignore[arg-type]

        if suffix.ranks:
            return self._rank(value(is_ranked=True), suffix)
        if not suffix.step:
            return exp.Paren(
                this=exp.Div(this=value(), expression=trees.unless_zero(value(scope=suffix.scope)))
            )
        moved = value(steps=(*context.steps, suffix.step))
        if not suffix.compares:
            return moved
        # Dividing by the size keeps a smaller loss a rise.
        gain = exp.Paren(this=exp.Sub(this=value(), expression=moved.copy()))
        return exp.Paren(this=exp.Div(this=gain, expression=trees.unless_zero(exp.Abs(this=moved))))

    def _rank(self, value: exp.Expr, suffix: Suffix) -> exp.Expr:
        if self._peers is None:
            return trees.cast(exp.Null(), exp.DType.BIGINT)
        peers = map(trees.ref, self._peers[suffix.scope])
        place = trees.over(exp.Rank(), peers, [trees.ordered(value.copy(), descending=True)])
        return trees.case(trees.not_null(value), place)

    def _base(self, base: Measure | exp.Expr | str, context: _Context) -> exp.Expr:
        if isinstance(base, Measure):
            label = f"{context.fact.name}.{base.name}"
            if label in context.within:
                raise QueryError(f"Measure {label} is defined by itself. Correct the model.")
            is_balance = context.is_balance or bool(base.over_time)
            tree = parse(base.sql)
            assert tree
            built = self._expand(
                tree, replace(context, is_balance=is_balance, within=(*context.within, label))
            )
        else:
            built = self._typed(base, context) if isinstance(base, str) else self._expand(base, context)
        return built if isinstance(built, exp.Column | exp.Paren) else exp.Paren(this=built)

    def _aggregate(self, node: exp.Expr, context: _Context) -> exp.Expr:
        steps = (*context.steps, Step(CLOSING)) if context.is_balance else context.steps
        values: list[exp.Expr] = []
        for part in parts_of(node, self._star, context.fact):
            value: exp.Expr = trees.ref(self.name_of(Term(context.fact.name, part, steps, context.scope)))
            self._kinds[value.name] = checks.kind_of_part(part, context.fact)
            scale = _DECIMAL_SCALE.fullmatch(context.fact.columns.get(part.column or "", ""))
            if context.is_chosen_from and part.kind == parts.SUM and scale:
                value = exp.cast(value, f"DECIMAL({min(22 + int(scale[1]), 38)}, {scale[1]})")
            values.append(if_finite(value) if node.find(*MAY_BE_OUT_OF_RANGE) else value)
        if values[1:]:
            return exp.Paren(this=exp.Div(this=values[0], expression=trees.unless_zero(values[1])))
        return values[0]


def _refuse_misplaced(suffix: Suffix, word: str, context: _Context) -> None:
    if suffix.ranks and (context.steps or context.scope != CELL or context.is_ranked):
        raise QueryError(f"Nothing can be derived from .{word}. Make it the last suffix.")
    if suffix.scope in (TOTAL, PARENT) and (context.steps or context.scope != CELL):
        raise QueryError(
            f"Only .rank can follow .{word}. Put the other suffix first, as in .last_year.{word}."
        )
