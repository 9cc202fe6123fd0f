"""What to make of files that a source does not hold: a mistake, a choice, or just the passing of time."""

import glob
from collections.abc import Collection
from pathlib import Path

from cubemine.sql.errors import LoadError, suggest
from cubemine.warehouse.etl.planning.plan import InputPlan
from cubemine.warehouse.etl.stored.ledger import Ledger
from cubemine.warehouse.model import Input, model_error
from cubemine.warehouse.patterns import is_match


def settle_absences(plan: InputPlan, present: Collection[str], ledger: Ledger, folder: Path) -> None:
    """Refuse a source that names nothing, and drop the files that the model no longer names."""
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
        if readdressed and _is_unwanted(plan.input, path, folder):
            plan.dropped += files
    plan.matches_nothing = bool(source.paths and not present)


def forget_files(plans: list[InputPlan], patterns: Collection[str], folder: Path) -> None:
    """Drop removed files, each named by a path or a pattern that is absolute or starts from the model."""
    gone = [path for plan in plans for path in plan.absent]
    named = {path for pattern in patterns for path in _named(gone, pattern, folder)}
    for plan in plans:
        forgotten = [file for path in named.intersection(plan.absent) for file in plan.absent[path]]
        plan.dropped = sorted({*plan.dropped, *forgotten}, key=lambda file: file.file)


def _named(gone: list[str], pattern: str, folder: Path) -> list[str]:
    typed = Path(pattern).expanduser()
    # A name such as `sales [old].csv` is first taken as it stands.
    same = [path for path in gone if folder / path == folder / typed]
    whole_pattern = glob.escape(str(folder)) / typed
    if named := same or [path for path in gone if is_match(folder / path, whole_pattern)]:
        return named
    raise LoadError(
        f"Only a loaded file that has been removed can be forgotten, not {pattern}. {suggest(pattern, gone)}"
    )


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
