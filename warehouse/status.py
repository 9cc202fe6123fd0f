"""How fresh the warehouse is, and what has been loaded into it."""

import json
import os
from dataclasses import asdict, dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from cubemine.sql import Engine
from cubemine.warehouse.access import FORMAT_VERSION, read_model_text
from cubemine.warehouse.locate import locate_warehouse
from cubemine.warehouse.model import Model
from cubemine.warehouse.model.file import MODEL_FILE, parse_model
from cubemine.warehouse.star import Star

_LOADS_SHOWN = 10
_REJECTS_SHOWN = 10


@dataclass
class FactStatus:
    rows: int
    first_day: date | None
    last_day: date | None
    rejected: int


@dataclass
class PastLoad:
    load: int
    finished: str
    files: int
    loaded: int
    removed: int
    rejected: int
    undone: bool


@dataclass(repr=False)
class Status:
    warehouse: str
    format_version: int
    facts: dict[str, FactStatus]
    stale: list[str]
    """Failed freshness checks."""
    loads: list[PastLoad]
    """The latest first."""
    held: list[str]
    rejects: list[str]
    """The latest few. The view `rejects` in the warehouse has them all."""
    results: dict[str, str]
    """Each saved result, as `current` or `stale`."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        lines = [f"{self.warehouse} (format {self.format_version})"]
        for name, fact in self.facts.items():
            days = f", {fact.first_day} to {fact.last_day}" if fact.first_day else ""
            rejected = f"; {fact.rejected:,} rejected" if fact.rejected else ""
            lines.append(f"{name}: {fact.rows:,} rows{days}{rejected}")
        sections = {
            f"Loads ({len(self.loads):,}), the latest first": list(
                map(_load_line, self.loads[:_LOADS_SHOWN])
            ),
            "Held back since an undo, until they change or `load --retry`": self.held,
            "Latest rejected rows (all are in the view `rejects`)": self.rejects,
            "Saved results": [f"result_{name}: {state}" for name, state in self.results.items()],
        }
        lines += self.stale
        for heading, entries in sections.items():
            if entries:
                lines += ["", f"{heading}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def _load_line(load: PastLoad) -> str:
    return (
        f"{load.load:>4}  {load.finished}  files {load.files:,}, rows in {load.loaded:,}, "
        f"out {load.removed:,}, rejected {load.rejected:,}{'  (undone)' if load.undone else ''}"
    )


def status(target: str | os.PathLike[str] = MODEL_FILE) -> Status:
    """The state of a warehouse, named by its model or its own path."""
    warehouse = locate_warehouse(target)
    with warehouse.snapshot() as snapshot:
        engine = snapshot.engine
        rejected = dict(engine.rows("SELECT fact, count(*) FROM meta.rejects GROUP BY 1"))
        rejects = f"SELECT file, line, reason FROM rejects ORDER BY load DESC, 1, 2 LIMIT {_REJECTS_SHOWN}"
        loads = "SELECT load, finished, receipt, undone FROM meta.loads ORDER BY 1 DESC"
        results = engine.rows("SELECT name, stale FROM meta.results ORDER BY 1")
        return Status(
            warehouse=warehouse.path.name,
            format_version=FORMAT_VERSION,
            facts={
                name: FactStatus(fact.rows, fact.first_day, fact.last_day, rejected.get(name, 0))
                for name, fact in snapshot.star.facts.items()
            },
            stale=stale_facts(stored_model(engine), snapshot.star),
            loads=[_past_load(*row) for row in engine.rows(loads)],
            held=engine.column("SELECT DISTINCT path FROM meta.held ORDER BY 1"),
            rejects=[f"{file}, line {line}, {reason}" for file, line, reason in engine.rows(rejects)],
            results={name: "stale" if stale else "current" for name, stale in results},
        )


def _past_load(load: int, finished: str, receipt_json: str, undone: bool) -> PastLoad:
    receipt = json.loads(receipt_json)
    counts = (
        sum(fact[key] for fact in receipt["facts"].values()) for key in ("loaded", "removed", "rejected")
    )
    loaded, removed, rejected = counts
    files = len(receipt["files"]["added"]) + len(receipt["files"]["changed"])
    return PastLoad(load, finished, files, loaded, removed, rejected, undone)


def stored_model(engine: Engine) -> Model:
    return parse_model(read_model_text(engine), Path(MODEL_FILE))


def stale_facts(model: Model, star: Star) -> list[str]:
    """The freshness checks that fail today."""
    zone = model.calendar.time_zone
    now = datetime.now(ZoneInfo(zone) if zone else None)
    stale = []
    for name, fact in model.facts.items():
        last_day = star.facts[name].last_day if name in star.facts else None
        if fact.freshness is not None and (last_day is None or last_day < (now - fact.freshness).date()):
            newest = f"its newest row is from {last_day}" if last_day else "it has no rows"
            stale.append(
                f"{name} is stale: {newest}, and `freshness` asks for {(now - fact.freshness).date()}."
            )
    return stale
