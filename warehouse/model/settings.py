"""A YAML document as located settings. Every scalar is text, so `NO` and `012` stay as typed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

import yaml

from cubemine.sql.errors import ModelError, suggest
from cubemine.warehouse.model import Located, model_error

_DURATION = re.compile(r"(\d{1,5}) *(m|minutes?|h|hours?|d|days?|w|weeks?)")
_NAME = re.compile(r"[^\W_](?:(?!__)[\w \-%/()&])*(?<![_ ])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_settings(text: str, file: str) -> Setting:
    try:
        node = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{file}, line {mark.line + 1}, column {mark.column + 1}" if mark else file
        raise ModelError(
            f"{place}: this is not valid YAML ({error.problem}). "
            "Check the indentation, and put quotes around text that holds ': ' or starts with a sign."
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ModelError(f"{file} is not valid YAML: {error}") from None
    if node is None:
        raise ModelError(f"{file} is empty. `cubemine init FILES...` writes a model.")
    return Setting(node, file, "the model")


def check_names(names: Iterable[str], kind: str, reserved: Iterable[str] = ()) -> None:
    """Names become columns and tables, where case does not count and `__` marks our own."""
    taken = set(reserved)
    for name in names:
        if not _NAME.fullmatch(name):
            raise model_error(
                name,
                f"{name!r} cannot name a {kind}. Use letters, digits, spaces and single underscores.",
            )
        if name.lower() in taken:
            raise model_error(name, f"The name {name!r} is already in use. Give this {kind} another.")
        taken.add(name.lower())


@dataclass(frozen=True)
class Setting:
    node: yaml.Node
    file: str
    name: str

    @property
    def place(self) -> str:
        mark = self.node.start_mark
        return f"{self.file}, line {mark.line + 1}, column {mark.column + 1}"

    @property
    def is_null(self) -> bool:
        return self.node.tag == "tag:yaml.org,2002:null"

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def error(self, message: str) -> ModelError:
        return ModelError(f"{self.place}: {message}")

    def text(self) -> Located:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f"{self.name} must be one piece of text, not a list or a mapping.")
        text = Located(self.node.value)
        text.place = self.place
        return text

    def items(self) -> list[Setting]:
        """The entries of a list; anything else counts as a list of one."""
        if not self.is_list:
            return [self]
        return [Setting(node, self.file, self.name) for node in self.node.value]

    def texts(self) -> tuple[Located, ...]:
        return tuple(item.text() for item in self.items())

    def entries(self) -> dict[str, Setting]:
        """A mapping whose keys the user chose."""
        if not self.is_mapping:
            raise self.error(f"{self.name} must be a mapping of `name: value` pairs.")
        entries: dict[str, Setting] = {}
        for key_node, value_node in self.node.value:
            key = Setting(key_node, self.file, "a name")
            if key.text() in entries:
                raise key.error(f"{key.text()!r} appears twice in {self.name}. Keep one.")
            entries[key.text()] = Setting(value_node, self.file, f"`{key.text()}`")
        return entries

    def fields(self, *, required: Collection[str] = (), optional: Collection[str] = ()) -> Fields:
        """A mapping whose keys are ours."""
        entries = self.entries()
        known = [*required, *optional]
        for key in entries:
            if key not in known:
                assert isinstance(key, Located)
                raise ModelError(f"{key.place}: {self.name} has no setting {key!r}. {suggest(key, known)}")
        given = Fields({key: value for key, value in entries.items() if not value.is_null})
        for key in required:
            if key not in given:
                raise self.error(f"{self.name} needs `{key}`.")
        return given

    def choice(self, options: Collection[str]) -> str:
        chosen = self.text().lower()
        if chosen not in options:
            raise self.error(f"{self.name} cannot be {self.text()!r}. Choose from: {', '.join(options)}.")
        return chosen

    def flag(self) -> bool:
        return self.choice(("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")

    def duration(self) -> timedelta:
        if match := _DURATION.fullmatch(self.text().lower()):
            return timedelta(**{_UNITS[match[2][0]]: int(match[1])})
        raise self.error(
            f"{self.name} cannot be {self.text()!r}. Write a time such as `2 days` or `6 hours`."
        )


class Fields(dict[str, Setting]):
    """The settings given in a mapping, with readers that allow for one being left out."""

    def text(self, key: str) -> Located | None:
        return self[key].text() if key in self else None

    def texts(self, key: str) -> tuple[Located, ...]:
        return self[key].texts() if key in self else ()

    def entries(self, key: str) -> dict[str, Setting]:
        return self[key].entries() if key in self else {}

    def items_of(self, key: str) -> list[Setting]:
        return self[key].items() if key in self else []

    def choice(self, key: str, options: Collection[str]) -> str | None:
        return self[key].choice(options) if key in self else None

    def flag(self, key: str) -> bool:
        return key in self and self[key].flag()
