"""Decide how each file writes a column of dates.

Forms are guessed from a few values and then tried on all of them; whatever is left unread suggests more.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from cubemine.sql import Engine, listed, steps
from cubemine.sql.errors import LoadError
from cubemine.warehouse.spelling.date_forms import EARLIEST, LATEST, date_reading, form_of, in_order
from cubemine.warehouse.spelling.date_setting import as_stated, stated_form
from cubemine.warehouse.spelling.habits import unanimous
from cubemine.warehouse.spelling.spelling import Column, Spelling

_SQL = steps("spelling")
_MOST_FORMS = 300
_TO_NINES = str.maketrans("012345678", "9" * 9)


@dataclass(frozen=True)
class _File:
    values: int
    day_first: int
    month_first: int
    either: int
    order_matters: bool

    @property
    def evident_order(self) -> str:
        if self.day_first == self.month_first:
            return ""
        return "dmy" if self.day_first > self.month_first else "mdy"


class DateCensus:
    def __init__(self, engine: Engine, column: Column, sample: Sequence[str], *, numbers_too: bool) -> None:
        self._engine = engine
        self._column = column
        self._numbers_too = numbers_too
        self._stated = stated_form(engine, column.source.date_format or "")
        self._forms = [self._stated] if self._stated else []
        self._grain = ""
        # Days repeat, so each is read once. Times seldom do.
        self._distinct = "DISTINCT" * (2 * len(set(sample)) < len(sample) or ":" not in "".join(sample))
        one_of_each_shape = {text.translate(_TO_NINES): text for text in sample}
        self._learn(one_of_each_shape.values(), sample[:50])
        self._files = self._counted()
        while len(self._forms) < _MOST_FORMS and self._learn(self._unread()):
            self._files = self._counted()

    @property
    def share(self) -> float:
        """Of the values, those that are dates."""
        files = self._files.values()
        return sum(file.either for file in files) / max(1, sum(file.values for file in files))

    def _learn(self, texts: Iterable[str], typical: Sequence[str] = ()) -> bool:
        """Add the forms of these values, and say whether any was new."""
        found = [form for text in texts if (form := form_of(text, numbers_too=self._numbers_too))]
        if not self._grain and found:
            usual = [form for text in typical if (form := form_of(text, numbers_too=self._numbers_too))]
            self._grain = Counter(grain for grain, _ in usual or found).most_common(1)[0][0]
        # Among days, `2024-03` is a date that was cut short.
        is_typed = bool(self._column.typed_files)
        forms = dict.fromkeys(
            as_stated(form, self._stated, is_typed=is_typed) for grain, form in found if grain == self._grain
        )
        new = [form for form in forms if form and form not in self._forms]
        self._forms += new
        return bool(new)

    def _readings(self, *, checked: bool = True) -> dict[str, str]:
        day_first, month_first = (
            date_reading(in_order(self._forms, order), "text", None, checked=checked)
            for order in ("dmy", "mdy")
        )
        return {"rows": self._column.rows, "day_first": day_first, "month_first": month_first}

    def _counted(self) -> dict[int, _File]:
        readings = self._readings(checked=False)
        if readings["month_first"] == readings["day_first"]:
            readings["month_first"] = "day_first"
        step = _SQL["dates"].fill(distinct=self._distinct, earliest=EARLIEST, latest=LATEST, **readings)
        return {file: _File(*counts) for file, *counts in self._column.counted(self._engine, step)}

    def _unread(self) -> list[str]:
        files = [number for number, file in self._files.items() if file.either < file.values]
        if not files:
            return []
        step = _SQL["unread_dates"].fill(distinct=self._distinct, files=listed(files), **self._readings())
        return [text for pair in self._engine.rows(step) for text in pair]

    def spellings(self, remembered: Collection[Spelling]) -> dict[int, Spelling]:
        self._check_year_is_last(remembered)
        known = {(each.convention, "%m." in each.pattern) for each in remembered}
        known |= {(file.evident_order, self._is_dotted(number)) for number, file in self._files.items()}
        found = dict.fromkeys(self._column.files, Spelling("date", clean=True))
        for number, file in self._files.items():
            order = file.evident_order or (self._settled_order(number, known) if file.order_matters else "")
            forms = in_order(self._forms, order)
            clean = max(file.day_first, file.month_first) == file.values
            found[number] = Spelling("date", "\n".join(forms), clean=clean, convention=order)
        return found

    def _is_dotted(self, file: int) -> bool:
        """Dotted dates come from other programs than the rest, so neither says anything about the other."""
        dotted = {"%1." in form for form in self._forms if "%1" in form}
        if len(dotted) < 2:
            return True in dotted
        return re.match(r"\d+\.", self._example(file, r"regexp_matches(text, '^\d\d?\D')")[1]) is not None

    def _settled_order(self, file: int, known: Collection[tuple[str, bool]]) -> str:
        """For a file whose dates fit both orders: its other columns, or else the source's other files."""
        dotted = self._is_dotted(file)
        likes = [order for order, is_dotted in known if is_dotted == dotted]
        if order := self._column.habits_of(file).order or unanimous(likes):
            return order
        readings = self._readings()
        line, text = self._example(file, f"{readings['day_first']} <> {readings['month_first']}")
        raise self._refusal(file, line, text, "day first or month first", ["dmy", "mdy"])

    def _check_year_is_last(self, remembered: Collection[Spelling]) -> None:
        """Read as 24 March 2015, dates such as 24-03-15 scatter over decades, which gives them away."""
        short = [form for form in self._forms if "%1" in form and "%y" in form]
        if not short or any("%y" in each.pattern for each in remembered):
            return
        forms = [form.replace("%y", "%d").replace("%1", "%y").replace("%2", "%m") for form in short]
        year_first = date_reading(forms, "text", None)
        last, first, fits = self._engine.row(
            _SQL["year_spans"].fill(year_first=year_first, **self._readings())
        )
        if fits and first is not None and last is not None and last > 10 and last > 4 * first:
            file = min(self._files)
            line, text = self._example(file, f"{year_first} IS NOT NULL")
            raise self._refusal(file, line, text, "year first or year last", ["ymd", "dmy", "mdy"])

    def _example(self, file: int, condition: str) -> tuple[int, str]:
        step = _SQL["first_where"].fill(rows=self._column.rows, file=file, condition=condition)
        line, text = self._engine.row(step)
        return line, text

    def _refusal(self, file: int, line: int, text: str, doubt: str, orders: list[str]) -> LoadError:
        written = re.search(r"\d+(\D+)\d+\D+(\d+)", text)
        mark, year = (written[1], "%y" if len(written[2]) < 4 else "%Y") if written else ("/", "%Y")
        formats = [mark.join(year if field == "y" else f"%{field}" for field in order) for order in orders]
        return LoadError(
            f"{self._column.files[file]}, line {line}: column {self._column.name!r} has {text!r}, and "
            f"its dates can be read {doubt}. "
            "Export them as 2024-03-31, or in a model, "
            f"set the source's `date_format` to {' or '.join(map(repr, formats))}."
        )
