"""Rows that a new version of a file repeats from its earlier ones."""

from cubemine.sql import Engine, quote, steps
from cubemine.warehouse.etl.planning.plan import Arrival
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile, in_files

_SQL = steps("ledger")


def keep_join_dates(
    engine: Engine, ledger: Ledger, arrivals: list[Arrival], staged: list[StoredFile]
) -> None:
    """A row that comes again unchanged, as in an export that grows, keeps what it first joined."""
    if _pair_rows(engine, ledger, arrivals, staged):
        engine.keep("kept_join_dates", _SQL["kept_join_dates"])
        ledger.raw.set_since("kept_join_dates")


def skip_known_rows(
    engine: Engine, ledger: Ledger, arrivals: list[Arrival], staged: list[StoredFile]
) -> None:
    """Keep only the new rows of versions that add to their earlier ones."""
    adding = [each for each in arrivals if each.version.adds_rows and not each.is_reread]
    if _pair_rows(engine, ledger, adding, staged):
        ledger.raw.drop_rows("recurring_rows")
        known = dict(engine.rows("SELECT __file, count(*) FROM recurring_rows GROUP BY 1"))
        for file in staged:
            file.rows -= known.get(file.file, 0)
            file.skipped += known.get(file.file, 0)


def _pair_rows(engine: Engine, ledger: Ledger, arrivals: list[Arrival], staged: list[StoredFile]) -> bool:
    """Fill `recurring_rows`. Returns whether there are any."""
    old = [file for arrival in arrivals for file in arrival.earlier if file.rows]
    paths = {file.path for file in old}
    new = [file for file in staged if file.path in paths and file.rows]
    if not new:
        return False
    shared = [column for column in new[0].columns if all(column in file.columns for file in old + new)]
    step = _SQL["recurring_rows"].fill(
        rows=ledger.rows(new[0].input, old + new),
        cells=", ".join(["0", *map(quote, shared)]),
        new=in_files(new),
    )
    engine.keep(
        "file_paths",
        _SQL["file_paths"],
        files=[file.file for file in old + new],
        paths=[file.path for file in old + new],
        loads=[file.loaded_in for file in old + new],
    )
    return bool(engine.keep("recurring_rows", step))
