"""What a load did, in figures that reconcile with the source."""

from dataclasses import asdict, dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Self

from cubemine.warehouse.star import StoredFact

_FILES_NAMED = 3


@dataclass
class Total:
    """One summed measure."""

    read: Decimal
    """Over all rows read in this load, whatever became of them."""
    loaded: Decimal
    before: Decimal | None
    """Over the whole fact before the load, if it had the measure."""
    after: Decimal


@dataclass
class FactReceipt:
    """`read` = `loaded` + `replaced` + `rejected` + `filtered` + `skipped`, always."""

    read: int = 0
    loaded: int = 0
    replaced: int = 0
    """Rows that a later one with the same key overrode, and rows that only say to delete."""
    rejected: int = 0
    filtered: int = 0
    skipped: int = 0
    """Titles, blank lines and totals."""
    removed: int = 0
    """Rows of earlier loads that this one corrected or deleted."""
    rows_before: int = 0
    rows: int = 0
    rebuilt: bool = False
    first_day: date | None = None
    last_day: date | None = None
    totals: dict[str, Total] = field(default_factory=dict)

    @classmethod
    def unchanged(cls, fact: StoredFact) -> Self:
        return cls(rows_before=fact.rows, rows=fact.rows, first_day=fact.first_day, last_day=fact.last_day)


@dataclass
class Files:
    """What became of the files, by path."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    """Content that is already loaded under another name."""
    held: list[str] = field(default_factory=list)
    """Content that was undone."""
    unchanged: int = 0


@dataclass
class Receipt:
    warehouse: str
    status: str
    """`loaded`, `unchanged`, `dry run` or `undone`."""
    load: int | None = None
    files: Files = field(default_factory=Files)
    facts: dict[str, FactReceipt] = field(default_factory=dict)
    dimensions: dict[str, int] = field(default_factory=dict)
    """The number of rows in each dimension that was built."""
    stale: list[str] = field(default_factory=list)
    """Failed freshness checks."""
    notes: list[str] = field(default_factory=list)
    in_place: bool = False
    seconds: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        lines = [self._headline(), *self._file_lines()]
        if self.dimensions:
            lines.append(
                "dimensions: " + ", ".join(f"{name} {rows:,}" for name, rows in self.dimensions.items())
            )
        for name, fact in self.facts.items():
            lines += _fact_lines(name, fact)
        return "\n".join([*lines, *self.stale, *self.notes])

    def _headline(self) -> str:
        if self.status == "dry run" and self.load:
            return f"Dry run: undo would take load {self.load} back from {self.warehouse}."
        return {
            "loaded": f"Load {self.load} published to {self.warehouse} in {self.seconds:.1f} s.",
            "unchanged": f"Nothing to load: {self.warehouse} is up to date.",
            "dry run": f"Dry run: nothing was published to {self.warehouse}.",
            "undone": f"Load {self.load} was taken back from {self.warehouse}.",
        }[self.status]

    def _file_lines(self) -> list[str]:
        files = self.files
        kinds = {
            "new": files.added,
            "changed": files.changed,
            "taken out": files.removed,
            "already loaded under another name": files.copies,
            "held back since an undo": files.held,
        }
        # One workbook may serve several sources.
        distinct = {kind: list(dict.fromkeys(paths)) for kind, paths in kinds.items() if paths}
        pieces = [f"{len(paths):,} {kind} ({_some(paths)})" for kind, paths in distinct.items()]
        if files.unchanged:
            pieces.append(f"{files.unchanged:,} unchanged")
        return ["files: " + "; ".join(pieces)] if pieces else []


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:_FILES_NAMED]) + (", ..." if len(paths) > _FILES_NAMED else "")


def _fact_lines(name: str, fact: FactReceipt) -> list[str]:
    days = f", {fact.first_day} to {fact.last_day}" if fact.first_day else ""
    rebuilt = " (rebuilt from stored rows)" if fact.rebuilt and fact.rows_before else ""
    lines = [f"{name}: {fact.rows:,} rows{days}{rebuilt}"]
    if fact.read:
        lines.append(
            f"  read {fact.read:,} = loaded {fact.loaded:,} + replaced {fact.replaced:,} + "
            f"rejected {fact.rejected:,} + filtered {fact.filtered:,} + skipped {fact.skipped:,}"
        )
    if fact.removed:
        lines.append(f"  {fact.removed:,} earlier rows taken out")
    if fact.rejected:
        lines.append("  `cubemine status` lists the rejected rows")
    for measure, total in fact.totals.items():
        line = f"  {measure}: {total.after:,f}"
        if fact.rows_before and total.before is not None and total.before != total.after:
            line += f", {total.after - total.before:+,f} from {total.before:,f}"
        if fact.read:
            line += f" (source rows {total.read:,f}, loaded {total.loaded:,f})"
        lines.append(line)
    return lines
