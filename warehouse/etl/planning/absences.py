"""What to make of files that a source does not hold: a mistake, a choice, or just the passing of time."""

import glob
from collections.abc import Collection
from pathlib import Path

from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.stored.ledger import Ledger
from cubemine.warehouse.model import Input, model_error


def settle_absences(
    plan: InputPlan, present: Collection[str], ledger: Ledger, folder: Path, forget: set[str]
) -> None:
    """Refuse a source that names nothing, and drop the files that the user no longer wants."""
    source = plan.input.source
    known = {file.path for file in ledger.known(plan.stored_as)}
    readdressed = ledger.addresses.get(plan.stored_as) != source.address
    for path in source.paths:
        names_nothing = not glob.has_magic(path) and Path(path).expanduser().as_posix() not in {
            *present,
            *known,
        }
        if readdressed and (names_nothing or not present):
            raise model_error(path, f"No file matches {path}. Paths are relative to the model file.")
    if not (present or known or source.url or source.paths):
        raise LoadError(
            f"{plan.input.owner!r} has no `source`. Name one in the model, or pass its rows to load()."
        )
    for path, files in plan.absent.items():
        if path in forget or (readdressed and _is_unwanted(plan.input, path, folder)):
            plan.dropped += files
    if source.paths and not present and not plan.dropped:
        plan.notes.append(f"No file matches {', '.join(source.paths)}; the rows loaded earlier stay.")


def _is_unwanted(source: Input, path: str, folder: Path) -> bool:
    """Whether a changed model has stopped naming something that is still there."""
    if not (source.source.url and path.startswith("<")):
        return (folder / path).is_file()
    if source.source.names_table(path) or source.on_change == "append":
        return False
    if source.on_change is None:
        raise LoadError(
            f"{source.owner!r} now reads {source.source.table_name}, but holds rows from {path}, which the "
            "database may no longer have. Set `on_change: replace` to drop them, or `append` to keep them."
        )
    return True
