"""Judge each row: whether the filter keeps it, and what, if anything, is wrong with it."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from cubemine.sql import listed, literal
from cubemine.warehouse.etl.rows import expressions
from cubemine.warehouse.etl.rows.expressions import DIALECT, Use
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.rows.values import Expression, Problem, described
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import Check, model_error

UNREADABLE = Problem(f"{PROBLEM} IS NOT NULL", PROBLEM)


def first_problem(always: Iterable[Problem], unless: str, otherwise: Iterable[Problem]) -> str:
    """SQL for the reason that a row is bad, or null. A row that meets `unless` is spared the second kind."""

    def cases(problems: Iterable[Problem]) -> str:
        return "".join(f"\n  WHEN {each.condition} THEN {each.message}" for each in dict.fromkeys(problems))

    return f"CASE{cases([UNREADABLE, *always])}\n  WHEN {unless} THEN NULL{cases(otherwise)}\nEND"


def condition(scope: Scope, sql: str | None, default: bool) -> Expression:
    """A row filter, which is never null."""
    if sql is None:
        return Expression(exp.Boolean(this=default), "BOOLEAN", ())
    compiled = scope.compile(expressions.parse(sql), Use.FLAG, sql)
    if compiled.sql_type != "BOOLEAN":
        raise model_error(sql, f"{sql!r} must be true or false for each row, as in Status <> 'Test'.")
    return Expression(exp.Coalesce(this=compiled.tree, expressions=[exp.false()]), "BOOLEAN", compiled.cells)


def moment(scope: Scope, column: str, *, required: bool) -> tuple[str, list[Problem]]:
    """SQL for a column as a local timestamp, and what can be wrong with it."""
    value = scope.named(column, Use.DATE)
    sql, problems = value.sql, value.problems
    if value.sql_type != "TIMESTAMP":
        sql = f"TRY_CAST({value.sql} AS TIMESTAMP)"
        message = described(column, f"CAST({value.sql} AS VARCHAR)", " is not a date")
        problems.append(Problem(f"{sql} IS NULL AND {value.sql} IS NOT NULL", message))
    if required:
        unmatched = [problem for cell in value.cells if (problem := scope.unmatched(cell))]
        problems += [Problem(f"{sql} IS NULL AND {each.condition}", each.message) for each in unmatched]
        problems.append(
            Problem(f"{sql} IS NULL", literal(f"column {column!r} is empty, but a date is needed"))
        )
    return sql, problems


def gaps(scope: Scope, node: exp.Expr, measure: str, when: str = "true") -> list[Problem]:
    """Rows that would silently add nothing to a total, though they hold part of its value."""
    terms = expressions.operands(node)
    problems = []
    for term in terms:
        empty = f"({when}) AND {term.sql(DIALECT)} IS NULL"
        if cell := scope.cell_of(term):
            if unmatched := scope.unmatched(cell):
                problems.append(Problem(f"{empty} AND {unmatched.condition}", unmatched.message))
            if others := [f"{other.sql(DIALECT)} IS NOT NULL" for other in terms if other is not term]:
                message = f"column {cell.column!r} is empty, so measure {measure!r} cannot be computed"
                problems.append(Problem(f"{empty} AND ({' OR '.join(others)})", literal(message)))
        elif isinstance(term, exp.Case | exp.If):
            for branch, taken in _branches(term):
                problems += gaps(scope, branch, measure, f"({when}) AND {taken}")
        elif isinstance(term, exp.Nullif):
            problems += gaps(scope, term.this, measure, when)
    return problems


def _branches(case: exp.Expr) -> list[tuple[exp.Expr, str]]:
    """Each result of a CASE or an IF, with the condition under which it is taken."""
    tests = case.args["ifs"] if isinstance(case, exp.Case) else [case]
    subject = case.this.sql(DIALECT) if isinstance(case, exp.Case) and case.this else ""
    whens = " ".join(f"WHEN {test.this.sql(DIALECT)} THEN {number}" for number, test in enumerate(tests))
    results = [*(test.args["true"] for test in tests), case.args.get("default") or case.args.get("false")]
    chosen = f"CASE {subject} {whens} ELSE {len(tests)} END"
    return [(result, f"{chosen} = {number}") for number, result in enumerate(results) if result]


def check_problems(scope: Scope) -> list[Problem]:
    return [problem for check in scope.feed.checks for problem in _check_problems(scope, check)]


def _check_problems(scope: Scope, check: Check) -> list[Problem]:
    column = check.column
    text = scope.text(scope.named(column, Use.TEXT))
    problems = text.problems
    if check.not_null:
        problems.append(
            Problem(f"{text.sql} IS NULL", literal(f"column {column!r} is empty (check not_null)"))
        )
    if check.accepted is not None:
        complaint = f" is not an accepted value ({', '.join(check.accepted[:10])})"
        problems.append(
            Problem(f"{text.sql} NOT IN {listed(check.accepted)}", described(column, text.sql, complaint))
        )
    for bound, beyond, word in (
        (check.minimum, "<", "below the minimum"),
        (check.maximum, ">", "above the maximum"),
    ):
        if bound is not None:
            value, limit, unread = _comparable(scope, column, bound)
            problems += [
                *unread,
                Problem(f"{value} {beyond} {limit}", described(column, text.sql, f" is {word}, {bound}")),
            ]
    return problems


def _comparable(scope: Scope, column: str, bound: str) -> tuple[str, str, list[Problem]]:
    """SQL for a column and for its bound, as numbers or as days."""
    try:
        limit = Decimal(bound)
        if limit.is_finite():
            value = scope.named(column, Use.NUMBER)
            return value.sql, literal(limit), value.problems
    except InvalidOperation:
        pass
    try:
        day = date.fromisoformat(bound)
    except ValueError:
        raise model_error(
            bound, f"A bound must be a number or a date like 2024-03-01, not {bound!r}."
        ) from None
    sql, problems = moment(scope, column, required=False)
    return f"CAST({sql} AS DATE)", literal(day), problems
