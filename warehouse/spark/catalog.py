"""A model over tables in Spark's catalog. There is no load: the star is derived where the tables lie."""

from __future__ import annotations

import logging
from typing import Any

from cubemine.sql import Engine, literal
from cubemine.sql.errors import EngineError, ModelError
from cubemine.sql.spark.engine import SparkEngine
from cubemine.sql.spark.session import Frame, Session, explaining
from cubemine.sql.spark.types import spark_name
from cubemine.warehouse.etl.dimensions.calendar_table import cover_years, create_calendar
from cubemine.warehouse.etl.dimensions.members import Members
from cubemine.warehouse.etl.facts.measures import FactLayout
from cubemine.warehouse.model import TIME, Feed, Model, model_error
from cubemine.warehouse.sources.parts import folded
from cubemine.warehouse.spark.catalog_columns import Catalog, TableScope, as_source
from cubemine.warehouse.spark.catalog_facts import FactView
from cubemine.warehouse.spark.catalog_members import define_members, rows_from_facts, rows_from_source
from cubemine.warehouse.spark.cluster import ClusterStar, SparkWarehouse
from cubemine.warehouse.star import Star, dimension_table

_UTC = ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")
_log = logging.getLogger("cubemine")


def refuse_unsupported(model: Model) -> None:
    for each in model.inputs():
        if not each.source.catalog:
            raise ModelError(
                f"{each.owner!r} is not in Spark's catalog, as other sources of the model are. "
                "Give it `source: {catalog: TABLE}` too."
            )
    for dimension in model.dimensions.values():
        if dimension.parent:
            raise model_error(
                dimension.parent,
                "A parent-child hierarchy needs a load. In Spark's catalog, give each generation a column.",
            )


class CatalogWarehouse(SparkWarehouse):
    """Each operation looks whether a table has changed, and if so derives the star again."""

    def __init__(self, model: Model, spark: Any) -> None:
        super().__init__(model.folder, spark)
        self._model = model
        self._known: tuple[list[object], ClusterStar] | None = None

    def _newest(self) -> ClusterStar:
        # A new session lists each table's files afresh, and sees the user's latest views.
        session = Session(self.spark)
        names = dict.fromkeys(str(each.source.catalog) for each in self._model.inputs())
        frames = {name: self._table(session, name) for name in names}
        with explaining("catalog.changes"):
            versions = [_version(session, name, frame, self._model) for name, frame in frames.items()]
        if not (self._known and self._known[0] == versions):
            with explaining("catalog"):
                self._known = versions, _Derivation(self._model, session, frames).run()
        return self._known[1]

    def _table(self, session: Session, name: str) -> Frame:
        try:
            with explaining("statement"):
                frame = session.spark.table(name)
                types = frame.dtypes
        except EngineError as error:
            raise ModelError(f"Cannot read {name!r} from Spark's catalog. {error}") from error
        used = [column for column, kind in types if kind == "timestamp" and _is_named(column, self._model)]
        if used and not self._model.calendar.time_zone and session.users_time_zone not in _UTC:
            raise ModelError(
                f"{name}.{used[0]} holds instants, and their days depend on a time zone. Name one in the "
                f"model, as in `calendar: {{time_zone: {session.users_time_zone}}}`."
            )
        return frame


def _is_named(column: str, model: Model) -> bool:
    """Whether the model may use a column."""
    return folded(column) in folded(model.text)


def _version(session: Session, name: str, frame: Frame, model: Model) -> object:
    """Changes when the rows do. Only a table's own files can vouch for that without being read."""
    files = sorted(frame.inputFiles())
    if files and (
        name.endswith("`") or session.spark.catalog.getTable(name).tableType in ("MANAGED", "EXTERNAL")
    ):
        return frame.dtypes, files, frame.count()
    # As JSON, an empty cell keeps its place, and every type can be hashed.
    cells = ", ".join(spark_name(column) for column in frame.columns if _is_named(column, model)) or "1"
    checksum = f"sum(CAST(xxhash64(to_json(struct({cells}))) AS DECIMAL(20, 0)))"
    return frame.dtypes, frame.selectExpr("count(*)", checksum).first()


class _Derivation:
    def __init__(self, model: Model, session: Session, frames: dict[str, Frame]) -> None:
        self._model, self._frames = model, frames
        self._engine = SparkEngine(Engine.in_memory(), session, {})
        self._members = {name: Members(self._engine, each) for name, each in model.dimensions.items()}

    def run(self) -> ClusterStar:
        model, engine = self._model, self._engine
        for each in model.inputs():
            name = str(each.source.catalog)
            source = as_source(self._frames[name], list(self._frames).index(name), model.calendar.time_zone)
            engine.adopt(f"source_{each.name}", *source)
        views = [
            FactView(engine, fact, FactLayout(fact, model.facts), self._scope(fact.feed), self._members)
            for fact in model.facts.values()
        ]
        dimensions = {}
        for name, members in self._members.items():
            uses = [
                (view, role) for view in views for role, used in view.stored.roles.items() if used == name
            ]
            needed = [view.members_needed(role) for view, role in uses]
            if feed := members.dimension.feed:
                rows = rows_from_source(engine, members, self._scope(feed), needed)
                dimensions[name] = define_members(engine, members, rows)
            elif needed:
                dimensions[name] = define_members(engine, members, rows_from_facts(members, needed))
        for view in views:
            view.define()
            if view.bad_rows:
                _log.warning("%s bad rows of %s are left out.", f"{view.bad_rows:,}", view.stored.name)
        create_calendar(engine, model.calendar, exists=False)
        cover_years(engine, model.calendar, {year for view in views for year in view.years})
        engine.send(dimension_table(TIME))
        star = Star(
            model.calendar, dimensions, {view.stored.name: view.stored for view in views}, model.permits
        )
        state = ClusterStar(engine.session, star, model.text, engine.handed_over())
        files = ", ".join(f"({number}, {literal(name)}, '')" for number, name in enumerate(self._frames))
        state.database.run(f"CREATE TABLE meta.files AS FROM (VALUES {files}) AS files (file, path, part)")
        return state

    def _scope(self, feed: Feed) -> TableScope:
        zone = self._model.calendar.time_zone
        return TableScope(self._engine, Catalog(), feed, [], zone, frozen_joins=False)
