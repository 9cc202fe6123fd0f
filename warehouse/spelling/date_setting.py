"""The `date_format` setting: check it, and let it overrule the forms that values suggest."""

import re

from cubemine.sql import Engine, literal
from cubemine.sql.errors import EngineError
from cubemine.warehouse.model import model_error

_SPREADSHEET_CODES = {
    "yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d",
}  # fmt: skip
_THREE_NUMBERS = re.compile(r"%[dm12Yy](\W+)%[dm12Yy](\W+)%[dm12Yy]")
_RUN_TOGETHER = re.compile(r"(%?[^\W\d_])+|=\w+")
_YEARS = ("%Y", "%y")


def stated_form(engine: Engine, setting: str) -> str:
    """The setting as a strptime format. It may be written as a spreadsheet would, as in DD/MM/YYYY."""
    form = setting
    if "%" not in form:
        form = re.sub("y+|m+|d+", lambda code: _SPREADSHEET_CODES.get(code[0], "%?"), form.lower())
    if form and not _is_format(engine, form):
        raise model_error(setting, f"`date_format` cannot be {setting!r}. Write one like '%d/%m/%Y'.")
    return form


def _is_format(engine: Engine, form: str) -> bool:
    try:
        engine.run(f"SELECT try_strptime('', {literal(form)})")
    except EngineError:
        return False
    return bool(re.search("%[YyGcx]", form)) and not re.search("%[12]|[@\n]", form)


def as_stated(form: str, stated: str, *, is_typed: bool) -> str:
    """A form with its fields in the stated order, or nothing if it would compete with the stated form."""
    wanted, found = _THREE_NUMBERS.search(stated), _THREE_NUMBERS.search(form)
    if not (wanted and found):
        return "" if _RUN_TOGETHER.fullmatch(stated) and _RUN_TOGETHER.fullmatch(form) else form
    fields, year = re.findall("%.", wanted[0]), "%y" if "%y" in found[0] else "%Y"
    # A year of four digits shows where it stands, and real dates always come in ISO order.
    if found[0].startswith("%Y"):
        is_exempt = fields[0] != "%Y" or is_typed
    else:
        is_exempt = fields[0] in _YEARS and year == "%Y"
    first, second, third = (year if field in _YEARS else field for field in fields)
    return form if is_exempt else form.replace(found[0], first + found[1] + second + found[2] + third)
