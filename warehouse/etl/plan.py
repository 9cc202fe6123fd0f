"""Compare what the sources hold now with what was loaded, by content, and say what to do."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cubemine.sql.errors import LoadError
from cubemine.warehouse.etl.ledger import Ledger, StoredFile
from cubemine.warehouse.model import Input, Model, model_error
from cubemine.warehouse.sources.parts import Version


@dataclass(frozen=True)
class Arrival:
    """Content to read."""

    version: Version
    earlier: list[StoredFile]
    """What is loaded from the same path."""
    earlier_now_at: str | None
    """Another path that holds that earlier content now."""


@dataclass
class InputPlan:
    input: Input
    stored_as: str
    """The name its rows are under, which differs when the model has renamed their owner."""
    arrivals: list[Arrival] = field(default_factory=list)
    moves: list[tuple[list[StoredFile], str]] = field(default_factory=list)
    dropped: list[StoredFile] = field(default_factory=list)
    """Files that are still there, but that the model no longer names."""
    unchanged: int = 0
    copies: dict[str, str] = field(default_factory=dict)
    held: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def empty_plans(model: Model, ledger: Ledger) -> list[InputPlan]:
    """A plan for each input. A renamed fact or dimension inherits its rows, whose files may be gone."""
    plans = [InputPlan(each, each.name) for each in model.inputs()]
    in_use = {plan.stored_as for plan in plans}
    orphans = {name: address for name, address in ledger.addresses.items() if name not in in_use}
    for plan in plans:
        if plan.stored_as in ledger.addresses:
            continue
        for name, address in orphans.items():
            if address == plan.input.source.address or name.lower() == plan.input.name.lower():
                plan.stored_as = name
                del orphans[name]
                break
    return plans


def plan_input(plan: InputPlan, versions: Iterable[Version], ledger: Ledger, folder: Path) -> None:
    present = {version.path: version for version in versions}
    known = ledger.known(plan.stored_as)
    source = plan.input.source
    if not present:
        _note_absence(plan, bool(known))
    live: dict[str, list[StoredFile]] = defaultdict(list)
    for file in ledger.live(plan.stored_as):
        live[file.path].append(file)
    path_of = {version.digest: version.path for version in reversed(present.values())}
    seen_at = {file.digest: file.path for file in known}
    moved = _plan_moves(plan, present, live, path_of, seen_at)
    for path, version in present.items():
        earlier = live.get(path, [])
        if earlier and earlier[-1].digest == version.digest:
            plan.unchanged += 1
        elif (plan.stored_as, version.digest) in ledger.held:
            plan.held.append(path)
        elif version.digest not in seen_at or _is_reverted(plan.input, version, earlier, known):
            elsewhere = path_of.get(earlier[-1].digest) if earlier else None
            plan.arrivals.append(Arrival(version, earlier, elsewhere))
            seen_at[version.digest] = path
        else:
            plan.copies[path] = seen_at[version.digest]
    if ledger.addresses.get(plan.stored_as, source.address) != source.address:
        unnamed = [path for path in live if path not in present and path not in moved]
        plan.dropped = [
            file for path in unnamed if _is_dropped(plan.input, path, folder) for file in live[path]
        ]


def _is_dropped(source: Input, path: str, folder: Path) -> bool:
    """Whether to take out the rows of a path that a changed model does not name."""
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


def _note_absence(plan: InputPlan, loaded_before: bool) -> None:
    source = plan.input.source
    if source.url:
        return
    if source.paths and loaded_before:
        plan.notes.append(f"No file matches {', '.join(source.paths)}; the rows loaded earlier stay.")
    elif source.paths:
        message = f"No file matches {', '.join(source.paths)}. Paths are relative to the model file."
        raise model_error(source.paths[0], message)
    elif not loaded_before:
        owner = plan.input.owner
        raise LoadError(f"{owner!r} has no `source`. Name one in the model, or pass its rows to load().")


def _plan_moves(
    plan: InputPlan,
    present: dict[str, Version],
    live: dict[str, list[StoredFile]],
    path_of: dict[str, str],
    seen_at: dict[str, str],
) -> set[str]:
    """Follow renamed files, so that a correction under the new name finds their rows."""
    moves = {}
    for path, files in live.items():
        digest = files[-1].digest
        now = present.get(path)
        vacated = now is None or (now.digest != digest and now.digest in seen_at)
        target = path_of.get(digest)
        if vacated and target:
            moves[path] = target
    moves = {path: target for path, target in moves.items() if target not in live or target in moves}
    plan.moves = [(live.pop(path), target) for path, target in moves.items()]
    live.update({target: files for files, target in plan.moves})
    return set(moves.values())


def _is_reverted(source: Input, version: Version, earlier: list[StoredFile], known: list[StoredFile]) -> bool:
    """Whether known content should load again: a path went back to it, or the model names it again."""
    same = [file for file in known if file.digest == version.digest]
    if not any(file.path == version.path for file in same):
        return False
    still_counted = any(file.replaced_in is None for file in same)
    return not still_counted or (source.keyed and bool(earlier))
