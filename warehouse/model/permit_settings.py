"""Read the model's `roles`. A setting that is left blank is refused, as it would otherwise limit nothing."""

from cubemine.warehouse.model import Permit
from cubemine.warehouse.model.settings import Setting


def parse_permit(name: str, setting: Setting) -> Permit:
    if setting.is_null:
        raise setting.error(f"Role {name!r} is empty. Give it `where` or `measures`, or `{{}}` to see all.")
    given = setting.fields(optional=["where", "exclude", "measures", "shared"])
    for key, entry in setting.entries().items():
        if entry.is_null or not entry.node.value:
            raise entry.error(f"`{key}` is empty in role {name!r}. Fill it in, or take it out.")
    if "shared" in given and not ("where" in given or "exclude" in given):
        raise given["shared"].error("`shared` needs `where` or `exclude`.")
    return Permit(
        name,
        where={level: _members(entry) for level, entry in given.entries("where").items()},
        exclude={level: _members(entry) for level, entry in given.entries("exclude").items()},
        measures=given.texts("measures"),
        shared=given.texts("shared"),
    )


def _members(setting: Setting) -> tuple[str, ...]:
    if not setting.items() or any(item.is_null for item in setting.items()):
        raise setting.error(f"{setting.name} needs one or more members. The empty member is ''.")
    return setting.texts()
