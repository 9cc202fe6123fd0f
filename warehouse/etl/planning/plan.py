"""Compare what the sources hold now with what was loaded, by content, and say what to do."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from cubemine.warehouse.etl.stored.copies import is_named_as_copy
from cubemine.warehouse.etl.stored.ledger import Ledger, StoredFile
from cubemine.warehouse.model import Input, Model
from cubemine.warehouse.sources.parts import Version, content_of, folded


@dataclass(frozen=True)
class Arrival:
    """Content to read."""

    version: Version
    earlier: list[StoredFile]
    """What is loaded from the same path."""
    earlier_now_at: str | None = None
    """Another path that holds that earlier content now."""
    is_reread: bool = False
    """The content is the same, but the model reads it in another way."""


@dataclass
class InputPlan:
    input: Input
    stored_as: str
    """The name its rows are under, which differs when the model has renamed their owner."""
    arrivals: list[Arrival] = field(default_factory=list)
    moves: list[tuple[list[StoredFile], str]] = field(default_factory=list)
    absent: dict[str, list[StoredFile]] = field(default_factory=dict)
    """Loaded files that the source does not hold now, by path."""
    dropped: list[StoredFile] = field(default_factory=list)
    """Those of them whose rows are to go."""
    unchanged: int = 0
    copies: dict[str, str] = field(default_factory=dict)
    """Paths whose content is loaded from another, with that content."""
    held: list[str] = field(default_factory=list)
    matches_nothing: bool = False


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


class Planner:
    def __init__(self, plan: InputPlan, versions: Iterable[Version], ledger: Ledger) -> None:
        self._plan = plan
        self._present = {version.path: version for version in versions}
        self._held = {digest for name, digest in ledger.held if name == plan.stored_as}
        self._live: dict[str, list[StoredFile]] = defaultdict(list)
        self._known: dict[str, list[StoredFile]] = defaultdict(list)
        loads = {file.loaded_in for file in ledger.known(plan.stored_as)}
        for file in ledger.known(plan.stored_as):
            # Content that was taken out with nothing in its place is new again, under any name.
            if file.replaced_in is None or file.replaced_in in loads:
                self._known[content_of(file.digest)].append(file)
            if file.replaced_in is None:
                self._live[file.path].append(file)
        # Of `orders.csv` and `orders (1).csv`, the first is the one that will be corrected.
        likeliest_last = sorted(
            self._present, key=lambda path: (is_named_as_copy(path), len(path), path), reverse=True
        )
        self._original = {content_of(self._present[path].digest): path for path in likeliest_last}
        loaded = [(file.path, content_of(file.digest)) for file in ledger.live(plan.stored_as)]
        self._last_path_and_content = loaded[-1] if loaded else ("", "")

    def fill(self) -> None:
        plan = self._plan
        self._follow_moves()
        arrivals = list(filter(None, map(self._arrival, self._present.values())))
        held = [arrival for arrival in arrivals if arrival.version.digest in self._held]
        # Rows move between a table's stretches, so those load together or not at all.
        if plan.input.source.url and len(held) < len(arrivals):
            held = []
        plan.held = [arrival.version.path for arrival in held]
        plan.arrivals = [arrival for arrival in arrivals if arrival.version.path not in plan.held]
        plan.absent = {path: files for path, files in self._live.items() if path not in self._present}

    def _follow_moves(self) -> None:
        """Follow renamed files, so that a correction under the new name finds their rows."""
        live, moves = self._live, {}
        for path, files in live.items():
            content, now = content_of(files[-1].digest), self._present.get(path)
            target = self._original.get(content, path)
            if now and content_of(now.digest) == content:
                vacated = is_named_as_copy(path) and not is_named_as_copy(target)
            else:
                vacated = now is None or content_of(now.digest) in self._known
            if vacated and target != path:
                moves[path] = target
        moves = {path: target for path, target in moves.items() if target not in live or target in moves}
        self._plan.moves = [(live.pop(path), target) for path, target in moves.items()]
        live.update({target: files for files, target in self._plan.moves})

    def _arrival(self, version: Version) -> Arrival | None:
        content, earlier = content_of(version.digest), self._live.get(version.path, [])
        if earlier and content_of(earlier[-1].digest) == content:
            ignored = set(map(folded, self._plan.input.source.ignore))
            same = [file for file in earlier if file.loaded_in == earlier[-1].loaded_in]
            if all(
                file.digest == version.digest and ignored >= set(map(folded, file.ignored)) for file in same
            ):
                self._plan.unchanged += 1
                return None
            return Arrival(version, same, is_reread=True)
        is_new = content not in self._known and (bool(earlier) or self._original[content] == version.path)
        if not (is_new or self._is_reverted(version) or self._is_next_snapshot(version)):
            self._plan.copies[version.path] = content
            return None
        self._last_path_and_content = version.path, content
        return Arrival(
            version, earlier, self._original.get(content_of(earlier[-1].digest)) if earlier else None
        )

    def _is_reverted(self, version: Version) -> bool:
        """Whether a path has gone back to content that it had before, or the model names it again."""
        same = self._known.get(content_of(version.digest), [])
        if not any(file.path == version.path for file in same):
            return False
        still_counted = any(file.replaced_in is None for file in same)
        return not still_counted or (self._plan.input.keyed and version.path in self._live)

    def _is_next_snapshot(self, version: Version) -> bool:
        """Whether this is the newest of a series of lists, such as prices that go back to what they were."""
        content = content_of(version.digest)
        last_path, last_content = self._last_path_and_content
        if self._plan.input.holds_facts or version.path <= last_path or content == last_content:
            return False
        if content not in self._known:
            return self._original[content] < version.path
        # Content that its own path has since replaced is a stale backup.
        latest = [files[-1] for file in self._known[content] if (files := self._live.get(file.path))]
        return any(content_of(file.digest) == content for file in latest)
