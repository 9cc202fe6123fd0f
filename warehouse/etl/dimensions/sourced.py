"""Build a dimension that has a source of its own, keeping the surrogate keys that facts already hold."""

from cubemine.sql import Engine, literal, quote, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse import star
from cubemine.warehouse.etl.dimensions.members import Members, seen_column
from cubemine.warehouse.etl.rows import cleaning
from cubemine.warehouse.etl.rows.expressions import Use
from cubemine.warehouse.etl.rows.refusals import refuse_bad_rows, refuse_repeats
from cubemine.warehouse.etl.rows.scope import Scope
from cubemine.warehouse.etl.rows.values import Problem
from cubemine.warehouse.etl.stored.ledger import in_files
from cubemine.warehouse.etl.stored.raw import PROBLEM
from cubemine.warehouse.model import TIME
from cubemine.warehouse.star import FILE, LINE, NATURAL_KEY

_SQL = steps("dimensions")
_NO_KEYS = (
    "SELECT 0 AS key, '' AS natural__key, NULL::TIMESTAMP AS valid__from, "
    "valid__from AS since, valid__from AS until WHERE false"
)


def natural_key(parts: list[str]) -> str:
    """SQL for one text that stands for a key of any number of columns."""
    texts = [f"coalesce({part}, '')" for part in parts]
    if len(texts) == 1:
        return texts[0]
    return " || '|' || ".join(rf"replace(replace({text}, '\', '\\'), '|', '\|')" for text in texts)


def placeholder_columns(members: Members) -> str:
    """SQL, over `natural__key`, for a member of which nothing is known but its key."""
    columns = {star.id_column(level.name): "''" if level.key else NATURAL_KEY for level in members.levels}
    leaf = members.dimension.levels[-1]
    assert members.dimension.feed
    if members.dimension.feed.key == (leaf.key,):
        columns[star.id_column(leaf.name)] = NATURAL_KEY
    columns |= {seen_column(level.name): "''" for level in members.labelled}
    return ", ".join(
        [f"true AS {star.IS_PLACEHOLDER}", *(f"{sql} AS {quote(name)}" for name, sql in columns.items())]
    )


def spans(members: Members) -> str:
    """A query for each row's key and natural key, and the time for which it applies."""
    if members.dimension.history:
        return str(_SQL["spans"].fill(key=members.key, dimension=members.table))
    return f"SELECT {members.key} AS key, {NATURAL_KEY}, NULL::TIMESTAMP AS valid__from FROM {members.table}"


def fact_moment() -> str:
    return f"({quote(star.key_column(TIME))} + to_seconds({quote(star.second_column(TIME))}))"


def gather_members(members: Members, scope: Scope, *, has_keys: bool) -> None:
    """Fill the temporary table `members` with the dimension's rows and their surrogate keys."""
    engine = members.engine
    engine.keep("previous_keys", spans(members) if has_keys else _NO_KEYS)
    _read_members(members, scope)
    engine.keep("versions", _SQL["versions"].fill(placeholder_columns=placeholder_columns(members)))
    parents = ", ".join(quote(star.id_column(level.name)) for level in members.dimension.levels[:-1])
    keyed = _SQL["keyed_versions"].fill(key=members.key, order=parents and f"ORDER BY {parents}")
    engine.keep(
        "members", _SQL["dated_versions"].fill(versions=keyed) if members.dimension.history else keyed
    )


def store_members(members: Members, users: list[tuple[str, str]]) -> None:
    """`users` are the (table, key column) of facts, whose rows follow when a member's history changes."""
    members.create_tables()
    members.insert("members")
    for level in members.labelled:
        name = f"arg_max(nullif({quote(seen_column(level.name))}, ''), (valid__from, {FILE}, {LINE}))"
        code = quote(star.code_column(level.name))
        members.rename(
            level, f"SELECT {code} AS code, {name} AS name FROM {members.with_codes('members')} GROUP BY 1"
        )
    if members.dimension.history:
        _move_facts(members.engine, members, users)


def member_columns(members: Members, scope: Scope) -> tuple[str, dict[str, str]]:
    """SQL for the columns of `source_members`, and which of them holds each column that must be unique."""
    feed = scope.feed
    problems: list[Problem] = []

    def text(column: str) -> str:
        value = scope.text(scope.named(column, Use.TEXT))
        problems.extend(value.problems)
        return value.sql

    parts = [text(column) for column in feed.key]
    keyless = " AND ".join(f"{part} IS NULL" for part in parts)
    problems.append(Problem(keyless, literal(f"the key ({', '.join(feed.key)}) is empty")))
    columns = {NATURAL_KEY: natural_key(parts), star.VALID_FROM: "NULL::TIMESTAMP"}
    if members.dimension.history:
        # A member that has never changed often has no date: its row is the first version.
        changed, unread = cleaning.moment(scope, members.dimension.history, required=False)
        columns[star.VALID_FROM] = f"coalesce({changed}, TIMESTAMP '0001-01-01')"
        problems += unread
    for level in members.levels:
        columns[star.id_column(level.name)] = (
            f"coalesce({text(level.key)}, '')" if level.key else natural_key(parts)
        )
        if level.label:
            columns[seen_column(level.name)] = f"coalesce({text(level.label)}, '')"
    if members.dimension.parent:
        columns["parent__key"] = text(members.dimension.parent)
    unique = {check.column: f"unique__{number}" for number, check in enumerate(feed.checks) if check.unique}
    columns |= {name: text(column) for column, name in unique.items()}
    kept = cleaning.condition(scope, feed.filter, default=True)
    columns["__kept"] = kept.sql
    columns[PROBLEM] = cleaning.first_problem(
        kept.problems, f"NOT {kept.sql}", problems + cleaning.check_problems(scope)
    )
    return ", ".join(f"{sql} AS {quote(name)}" for name, sql in columns.items()), unique


def _read_members(members: Members, scope: Scope) -> None:
    """Fill `source_members` with the clean rows of every file, or refuse."""
    selected, unique = member_columns(members, scope)
    live = scope.ledger.live(scope.feed.name)
    scope.engine.keep("source_members", f"SELECT {FILE}, {LINE}, {selected} FROM {scope.cells(live)}")
    if len(live) > 1:
        _settle_older_rows(scope, dated=bool(members.dimension.history))
    refuse_bad_rows(scope.engine, scope.ledger, "source_members")
    _refuse_conflicts(scope, dated=bool(members.dimension.history))
    latest = (
        f"(SELECT * FROM source_members QUALIFY __kept AND row_number() OVER "
        f"(PARTITION BY {NATURAL_KEY} ORDER BY valid__from DESC, {FILE} DESC) = 1)"
    )
    for column, name in unique.items():
        refuse_repeats(scope.engine, scope.ledger, latest, name, column)


def _settle_older_rows(scope: Scope, *, dated: bool) -> None:
    """Rows that have been overridden or overwritten are past correcting, so they never refuse a load."""
    engine, name = scope.engine, scope.feed.name
    current = in_files(scope.ledger.current(name))
    if dated:
        engine.run(_SQL["forget_corrected_dates"])
    else:
        scope.ledger.drop_superseded(engine, name, "source_members", NATURAL_KEY)
    engine.run(_SQL["forget_overridden"].fill(is_new=in_files(scope.new_files), is_current=current))
    engine.run(f"UPDATE source_members SET {PROBLEM} = NULL WHERE {PROBLEM} IS NOT NULL AND NOT {current}")


def _refuse_conflicts(scope: Scope, *, dated: bool) -> None:
    for file, key, first, last in scope.engine.rows(_SQL["conflicting_rows"]):
        remedy = "give them different times" if dated else "set `history` if they are versions"
        raise LoadError(
            f"{scope.ledger.numbered(file).name}, lines {first} and {last}: key {', '.join(scope.feed.key)} "
            f"{key!r} has two different rows. Keep one of them, or {remedy}."
        )


def _move_facts(engine: Engine, members: Members, users: list[tuple[str, str]]) -> None:
    if engine.keep("moved_spans", _SQL["moved_spans"].fill(spans=spans(members))):
        for table, key in users:
            engine.run(_SQL["move_facts"].fill(fact=table, key=key, moment=fact_moment()))
