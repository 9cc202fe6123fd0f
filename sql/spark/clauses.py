"""Spell out DuckDB's shorthands for whole queries. Each step leaves a statement that DuckDB still binds."""

import re

from sqlglot import exp

from cubemine.sql.spark.binding import Binder


def _name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def _select(columns: list[exp.Expr], query: exp.Expr) -> exp.Select:
    return exp.Select(expressions=columns, from_=exp.From(this=exp.Subquery(this=query)))


def spell_out(tree: exp.Expr, binder: Binder) -> None:
    """The root must be a SELECT without shorthands of its own."""
    for select in list(tree.find_all(exp.Select)):
        _with_named_windows_inline(select)
    for select in list(tree.find_all(exp.Select)):
        _without_patterns(select, binder)
        _with_numbered_groups(select, binder)
    for union in list(tree.find_all(exp.Union)):
        if union.args.get("by_name"):
            _by_position(union, binder)
    for select in list(tree.find_all(exp.Select)):
        if select.args.get("qualify"):
            _without_qualify(select, binder)


def _without_patterns(select: exp.Select, binder: Binder) -> None:
    """COLUMNS(...), REPLACE, and a star whose columns Spark would order or count otherwise."""
    joins_by_name = any(join.args.get("using") for join in select.args.get("joins") or ())
    unnests = any(each.find(exp.Explode) for each in select.expressions)
    spelled: list[exp.Expr] = []
    for value in select.expressions:
        star = value.this if isinstance(value, exp.Column) else value
        if isinstance(star, exp.Star) and (joins_by_name or unnests or star.args.get("replace")):
            replaced = {each.alias.lower(): each for each in star.args.get("replace") or ()}
            spelled += [
                replaced.get(name.lower()) or exp.column(_name(name), value.args.get("table"))
                for name, _ in binder.over_sources(select, [value])
            ]
        elif patterns := _own(value, exp.Columns):
            names = [name for name, _ in binder.over_sources(select, patterns[:1])]
            spelled += [_for_column(value, patterns[0], name) for name in names]
        else:
            spelled.append(value)
    select.set("expressions", spelled)


def _own(value: exp.Expr, *kinds: type[exp.Expr]) -> list[exp.Expr]:
    """The nodes of some kinds in a value, leaving out its subqueries."""
    return [
        each for each in value.walk(prune=lambda node: isinstance(node, exp.Query)) if isinstance(each, kinds)
    ]


def _for_column(value: exp.Expr, pattern: exp.Expr, column: str) -> exp.Expr:
    single = value.unalias().transform(
        lambda node: exp.Column(this=_name(column)) if isinstance(node, exp.Columns) else node
    )
    match = re.search(pattern.this.name, column) if pattern.this.is_string else None
    alias = match.expand(value.alias) if match and value.alias else value.alias
    return exp.Alias(this=single, alias=_name(alias or column))


def _with_named_windows_inline(select: exp.Select) -> None:
    named = {window.name: window for window in select.args.get("windows") or ()}
    select.set("windows", None)
    for window in list(select.find_all(exp.Window)) if named else ():
        if definition := named.get(window.alias):
            window.set("alias", None)
            for key in ("partition_by", "order", "spec"):
                window.set(key, window.args.get(key) or definition.copy().args.get(key))


def _with_numbered_groups(select: exp.Select, binder: Binder) -> None:
    """Spark's GROUP BY ALL also groups by constants, and then gives no row for no rows."""
    group = select.args.get("group")
    if not (group and group.args.get("all")) or any(each.is_star for each in select.expressions):
        return
    places = [
        exp.Literal.number(place)
        for place, value in enumerate(select.expressions, 1)
        if _own(value, exp.Column) and not _own(value, exp.AggFunc, exp.Window)
    ]
    select.set("group", exp.Group(expressions=places) if places else None)


def _by_position(union: exp.Union, binder: Binder) -> None:
    wanted = binder.columns(union)
    sides = {
        key: [name.lower() for name, _ in binder.columns(union.args[key])] for key in ("this", "expression")
    }
    for key, present in sides.items():
        if present != [name.lower() for name, _ in wanted]:
            columns: list[exp.Expr] = [
                exp.Column(this=_name(name))
                if name.lower() in present
                else exp.Alias(this=exp.cast(exp.Null(), kind, dialect="duckdb"), alias=_name(name))
                for name, kind in wanted
            ]
            union.set(key, _select(columns, union.args[key]))
    union.set("by_name", None)


def _without_qualify(select: exp.Select, binder: Binder) -> None:
    names = [name for name, _ in binder.columns(select)]
    outer = exp.Select(expressions=[exp.Column(this=_name(name)) for name in names])
    select.replace(outer)
    for key in ("order", "limit", "offset", "distinct"):
        outer.set(key, select.args.get(key))
        select.set(key, None)
    select.append("expressions", exp.Alias(this=select.args["qualify"].this, alias=_name("__qualifies")))
    select.set("qualify", None)
    outer.set("from_", exp.From(this=exp.Subquery(this=select)))
    outer.set("where", exp.Where(this=exp.Column(this=_name("__qualifies"))))


def with_lateral_views(tree: exp.Expr) -> None:
    """DuckDB unnests lists anywhere in a SELECT, and several side by side. After this it cannot bind."""
    for select in list(tree.find_all(exp.Select)):
        unnested = [each for value in select.expressions for each in _own(value, exp.Explode)]
        if not unnested:
            continue
        names = [_name(f"__unnested_{place}") for place in range(len(unnested))]
        for node, name in zip(unnested, names, strict=True):
            node.replace(exp.Column(this=name.copy()))
        lists = [node.this for node in unnested]
        rows = exp.Anonymous(this="inline", expressions=[exp.Anonymous(this="arrays_zip", expressions=lists)])
        select.append(
            "laterals",
            exp.Lateral(
                this=rows if lists[1:] else exp.Anonymous(this="explode", expressions=lists),
                view=True,
                alias=exp.TableAlias(this=_name("__unnested"), columns=names),
            ),
        )
        if not select.args.get("from_"):
            select.set("from_", exp.From(this=exp.Subquery(this=exp.select("1"))))
